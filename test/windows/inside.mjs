// The parts of the tests that must run on Windows: `node inside.mjs INSTALLATION TASK ARG...`.

import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const [installation, task, ...args] = process.argv.slice(2);
const load = (path) => import(pathToFileURL(join(installation, "dist", path)));
const koffi = createRequire(join(installation, "package.json"))("koffi");
const [kernel32, advapi32, user32] = ["kernel32", "advapi32", "user32"].map((name) =>
  koffi.load(`${name}.dll`),
);
const print = (value) => writeSync(1, `${JSON.stringify(value)}\n`);
const openHandle = (path, access, sharing) =>
  kernel32.func("intptr CreateFileW(str16, uint32, uint32, void *, uint32, uint32, void *)")(
    path,
    access,
    sharing,
    null,
    3,
    0x2000000,
    null,
  );

async function until(isDone) {
  while (!isDone()) await setTimeout(50);
}

function runCommandLine(words) {
  process.argv.splice(1, Number.POSITIVE_INFINITY, join(installation, "dist/cli/main.js"), ...words);
  return load("cli/main.js");
}

async function capture(command, path, options) {
  const [{ captureProgram }, { createCaptureFile }] = await Promise.all(
    ["node/capture.js", "node/capture-file.js"].map(load),
  );
  const file = await createCaptureFile(path);
  try {
    const { status, problem } = await captureProgram(command, file, options);
    return { status, problem };
  } finally {
    file.discard();
  }
}

const TASKS = {
  /** Many captures in one process, which spares its start. A line of JSON ends the output of each. */
  async captures(listPath) {
    for (const { command, path, options } of JSON.parse(readFileSync(listPath, "utf8")))
      print({ ended: await capture(command, path, options) });
  },

  /** A launcher that passes on no handles, and is gone before its game starts. */
  launcher(...command) {
    const later = "setTimeout(() => child_process.spawnSync(process.argv[1], process.argv.slice(2)), 500)";
    spawn(process.execPath, ["-e", later, ...command], { detached: true, stdio: "ignore" }).unref();
  },

  /** Starts each command in the list as `capture` would. */
  async start(listPath) {
    const { system } = await load("vulkan/process/platform.js");
    for (const command of JSON.parse(readFileSync(listPath, "utf8"))) {
      try {
        const tree = system.start({ command, environment: { ...process.env, Größe: "日本" } });
        await tree.programEnded;
        tree.release();
      } catch (error) {
        print(error.message);
      }
    }
  },

  /** Asks a program with a window to end, until it has. */
  async close(...command) {
    const { system } = await load("vulkan/process/platform.js");
    const tree = system.start({ command, environment: process.env });
    const asking = setInterval(() => tree.stop(), 200);
    print(await tree.programEnded);
    clearInterval(asking);
    tree.release();
  },

  /** The command line, with a user who presses F12 until two frames are saved, and then does `ending`. */
  async user(ending, ...words) {
    let frameCount = 0;
    const write = process.stderr.write.bind(process.stderr);
    process.stderr.write = (text) => {
      if (text.includes("captured frame")) frameCount++;
      return write(text);
    };
    void runCommandLine(words);
    const sendKey = user32.func("void keybd_event(uint8, uint8, uint32, intptr)");
    while (frameCount < 2) {
      for (const upOrDown of [0, 2]) {
        sendKey(0x7b, 0, upOrDown, 0);
        await setTimeout(150);
      }
    }
    if (ending === "kill") process.kill(process.pid, "SIGKILL");
    // A console delivers its events so: on a new thread, to this function.
    const library = kernel32.func("void *GetModuleHandleW(str16)")("kernelbase.dll");
    const routine = kernel32.func("void *GetProcAddress(void *, str)")(library, "CtrlRoutine");
    const event = { "Ctrl-C": 0, "Ctrl-Break": 1, "closed console": 2 }[ending];
    kernel32.func("intptr CreateThread(void *, size_t, void *, intptr, uint32, void *)")(
      null,
      0,
      routine,
      event,
      0,
      null,
    );
  },

  /** Who may use a capture's folder and its pipe. */
  async access() {
    const { makePrivateFolder, system } = await load("vulkan/process/platform.js");
    const { removeAtEnd } = await load("vulkan/process/janitor.js");
    const folder = makePrivateFolder();
    const { server, address } = system.listen(folder, (socket) => socket.destroy());
    const rulesOf = (path) => {
      const [descriptor, text] = [Buffer.alloc(1024), [""]];
      const handle = openHandle(path, 0x20000, 7);
      advapi32.func("int GetKernelObjectSecurity(intptr, uint32, void *, uint32, _Out_ uint32 *)")(
        handle,
        4,
        descriptor,
        1024,
        [0],
      );
      kernel32.func("int CloseHandle(intptr)")(handle);
      advapi32.func(
        "int ConvertSecurityDescriptorToStringSecurityDescriptorW(void *, uint32, uint32, _Out_ str16 *, void *)",
      )(descriptor, 1, 4, text, null);
      return text[0];
    };
    print({ folder: rulesOf(folder), pipe: rulesOf(address) });
    server.close();
    removeAtEnd(folder)();
  },

  async replace() {
    const { fileSource } = await load("node/files.js");
    const { writeFileAtomically } = await load("node/pending-file.js");
    const folder = mkdtempSync("replace");
    const [viewed, locked] = ["viewed", "locked"].map((name) => join(folder, name));
    for (const path of [viewed, locked]) writeFileSync(path, "old");
    const replace = (path) => writeFileAtomically(path, async (file) => file.write(Buffer.from("new")));
    const source = fileSource(viewed);
    await replace(viewed);
    openHandle(locked, 0x80000000, 1);
    const refusal = await replace(locked).catch((error) => error.message);
    const texts = [await source.read(0, 3), readFileSync(viewed), readFileSync(locked)].map((bytes) =>
      Buffer.from(bytes).toString(),
    );
    print({ folder, texts, refusal });
  },

  /** `view`, until a browser has written down the address. */
  async view(notePath, ...words) {
    void runCommandLine(["view", ...words]);
    await until(() => existsSync(notePath) && readFileSync(notePath).length > 0);
    process.exit();
  },
};

await TASKS[task](...args);
