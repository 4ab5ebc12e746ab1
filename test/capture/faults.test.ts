import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, it, vi } from "vitest";
import { memorySink } from "../../src/model/sink.ts";
import { openFile } from "../../src/node/files.ts";
import { captureProgram } from "../../src/vulkan/capture-program.ts";
import { bundledLayerPath, launch } from "../../src/vulkan/process/platform.ts";
import { CLI, rayscope, rayscopeJson, run, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, programPath, vulkanEnvironment } from "../support/vulkan.ts";

const scratch = scratchFolder();
const env = vulkanEnvironment();
const NO_DRIVER = { ...env, VK_DRIVER_FILES: scratch("none.json") };
const BUILDS_ONLY = [programPath("known-answer"), "--no-trace"];
const example = (...more) => [
  programPath("path-tracer"),
  "--triangles",
  "5000",
  "--output",
  scratch("out.png"),
  ...more,
];

const ownLines = (stderr) => stderr.split("\n").filter((line) => line.startsWith("rayscope:"));

/** Resolves once the stream has shown the text, and goes on collecting into `log.text`. */
function watch(stream, log, text) {
  return new Promise((resolve) =>
    stream.on("data", (bytes) => {
      log.text += bytes;
      if (log.text.includes(text)) resolve();
    }),
  );
}

describeWithVulkan("a capture that cannot be made", () => {
  it.each([
    ["a missing program", ["./absent"], env, 2, /\.\/absent: no such program/],
    ["a file that is no program", [import.meta.filename], env, 2, /it is not executable/],
    [
      "a program without Vulkan",
      ["true"],
      env,
      2,
      /created no Vulkan device with ray tracing, although this machine has one/,
    ],
    ["a program that fails at once", ["sh", "-c", "exit 5"], env, 5, /which exited with status 5/],
    ["no driver", BUILDS_ONLY, NO_DRIVER, undefined, /the Vulkan loader found no driver\. Install/],
    [
      "a disabled layer",
      BUILDS_ONLY,
      { ...env, RAYSCOPE_DISABLE: "1" },
      2,
      /the loader did not load it\. Unset RAYSCOPE_DISABLE/,
    ],
    [
      "a missing TMPDIR",
      BUILDS_ONLY,
      { ...env, TMPDIR: "/absent" },
      2,
      /\/absent: cannot keep temporary files there.*Set TMPDIR/,
    ],
    [
      "a program that traces nothing",
      BUILDS_ONLY,
      env,
      2,
      /built acceleration structures but traced no rays/,
    ],
  ])("ends in one message and keeps the old file: %s", async (name, command, variables, status, message) => {
    const folder = scratch(name);
    mkdirSync(folder);
    writeFileSync(`${folder}/old.rayscope`, "precious");
    const result = await rayscope(["capture", "-o", `${folder}/old.rayscope`, "--", ...command], {
      env: variables,
    });
    expect(ownLines(result.stderr)).toEqual([expect.stringMatching(message)]);
    if (status) expect(result.status).toBe(status);
    else expect(result.status).not.toBe(0);
    expect([readdirSync(folder), readFileSync(`${folder}/old.rayscope`, "utf8")]).toEqual([
      ["old.rayscope"],
      "precious",
    ]);
  });

  it.each([
    ["absent/x.rayscope", /cannot write it: no such file or directory/],
    [".", /it is not a regular file/],
    ["x.rra", /capture writes \.rayscope files/],
  ])("refuses the output %s before it runs the program", async (output, message) => {
    const { status, stderr } = await rayscope([
      "capture",
      "-o",
      scratch(output),
      "--",
      "touch",
      scratch("ran"),
    ]);
    expect([status, ownLines(stderr), existsSync(scratch("ran"))]).toEqual([
      2,
      [expect.stringMatching(message)],
      false,
    ]);
  });
});

describeWithVulkan("processes", () => {
  it("leaves standard input and output to the program", async () => {
    const { stdout } = await rayscope(["capture", "-o", scratch("cat.rayscope"), "--", "cat"], {
      env,
      input: "typed",
    });
    expect(stdout).toBe("typed");
  });

  it("follows a launcher that ends before its program starts", async () => {
    const launcher = ["sh", "-c", '(sleep 1; "$0" "$1") & exit 0', ...BUILDS_ONLY];
    const { status } = await rayscope(
      ["capture", "-o", scratch("late.rayscope"), "--frame", "0", "--", ...launcher],
      { env },
    );
    expect(status).toBe(0);
    expect((await rayscopeJson(["info", scratch("late.rayscope")])).summary.tlasCount).toBe(2);
  });

  it("follows a launcher that passes on no streams, and whose own device traces nothing", async () => {
    const script = '"$0" "$1"; (sleep 1; "$0") </dev/null >/dev/null 2>&1 3>&- & exit 0';
    const output = scratch("detached.rayscope");
    const { status, stderr } = await rayscope(
      ["capture", "-o", output, "--", "sh", "-c", script, ...BUILDS_ONLY],
      { env },
    );
    expect([status, stderr]).toEqual([0, expect.stringContaining("(54 rays")]);
  });

  it.each([".", "a:b"])("follows a launcher into another folder, from the TMPDIR %s", async (TMPDIR) => {
    mkdirSync(scratch(TMPDIR), { recursive: true });
    const launcher = ["sh", "-c", 'cd /; exec "$0"', programPath("known-answer")];
    const { status, stderr } = await rayscope(["capture", "-o", "moved.rayscope", "--", ...launcher], {
      env: { ...env, TMPDIR },
      cwd: scratch(),
    });
    expect([status, stderr]).toEqual([0, expect.stringContaining("(54 rays")]);
  });

  it("ends the program if the interruption came before its start", async () => {
    const result = await captureProgram(["sleep", "20"], memorySink(), { signal: AbortSignal.abort() });
    expect(result).toMatchObject({ stopped: true, signal: "SIGTERM" });
  });

  it("records the programs of a script one after another", async () => {
    const script = ["sh", "-c", '"$0" "$1" && "$0" "$1"', ...BUILDS_ONLY];
    await rayscope(["capture", "-o", scratch("two.rayscope"), "--frame", "0", "--", ...script], { env });
    expect((await rayscopeJson(["info", scratch("two.rayscope")])).summary.tlasCount).toBe(4);
  });

  it("lets the program finish when the host is killed", async () => {
    const program = [
      "sh",
      "-c",
      '"$@"; echo "ended $?" >&2',
      "sh",
      ...example("--size", "16x9", "--frames", "200"),
    ];
    const host = spawn(
      process.execPath,
      [CLI, "capture", "--headless", "-o", scratch("killed.rayscope"), "--", ...program],
      {
        env: { ...process.env, ...env, TMPDIR: scratch() },
      },
    );
    const log = { text: "" };
    await watch(host.stderr, log, "captured frame 0");
    host.kill("SIGKILL");
    await watch(host.stderr, { text: log.text }, "ended");
    expect(log.text).toMatch(/the program runs on without it\.\nended 0/);
    const leftovers = () => readdirSync(scratch()).filter((name) => name.startsWith("rayscope-"));
    await vi.waitFor(() => expect(leftovers()).toEqual([]), 60_000);
  });

  it("says that the layer timed out, where a stopped host kept it from its shaders", async () => {
    const script = 'kill -STOP $PPID; "$@"; kill -CONT $PPID';
    const { status, stderr } = await rayscope(
      [
        "capture",
        "-o",
        scratch("asleep.rayscope"),
        "--",
        "sh",
        "-c",
        script,
        "sh",
        ...example("--size", "16x9"),
      ],
      { env: { ...env, RAYSCOPE_TIMEOUT_MS: "300" } },
    );
    expect([status, ...ownLines(stderr)]).toEqual([
      2,
      expect.stringContaining("the program runs on without it"),
      expect.stringMatching(/nothing was captured.*the layer timed out/),
    ]);
  });

  it("ends no process that it did not start, whatever number a device reports", async () => {
    const stranger = spawn("sleep", ["600"]);
    const program = launch({
      command: ["sleep", "600"],
      folder: scratch(),
      environment: process.env,
      layerPath: bundledLayerPath(),
      onLingering() {},
    });
    program.stop(stranger.pid);
    expect((await program.ended).signal).toBe("SIGTERM");
    program.close();
    stranger.kill("SIGINT");
    expect(stranger.signalCode ?? (await once(stranger, "exit"))[1]).toBe("SIGINT");
  });

  it("saves the capture when interrupted", async () => {
    const args = [
      CLI,
      "capture",
      "--headless",
      "-o",
      scratch("stopped.rayscope"),
      "--",
      ...example("--size", "16x9", "--frames", "100000"),
    ];
    const host = spawn(process.execPath, args, { env: { ...process.env, ...env } });
    await watch(host.stderr, { text: "" }, "captured frame 0");
    host.kill("SIGINT");
    expect(await once(host, "exit")).toEqual([0, null]);
    expect((await openFile(scratch("stopped.rayscope"))).dispatches[0].rayCount).toBeGreaterThan(16 * 9);
  });

  it("keeps the captured frame, and lets the program finish, when the host fails later", async () => {
    const onNote = () => {
      throw new RangeError("out of memory");
    };
    const command = ["sh", "-c", '"$@" >/dev/null 2>&1', "sh", programPath("zoo"), "rebuilds"];
    const environment = { ...process.env, ...env };
    const { status, saved } = await captureProgram(command, memorySink(), { environment, onNote });
    expect([status, saved.dispatches.map((it) => it.rayCount)]).toEqual([0, [8]]);
    expect(saved.warnings).toContainEqual(
      expect.objectContaining({ code: "capture-failed", message: expect.stringContaining("out of memory") }),
    );
  });

  it("waits for a host that is busy writing a large scene", async () => {
    const sink = memorySink();
    const slow = {
      ...sink,
      writeInstances(...args) {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, args[0] < 3 ? 5000 : 0);
        sink.writeInstances(...args);
      },
    };
    const command = ["sh", "-c", '"$@" >/dev/null 2>&1', "sh", programPath("zoo"), "rebuilds"];
    const environment = { ...process.env, ...env, RAYSCOPE_TIMEOUT_MS: "2000" };
    // The program waits for the answer to this in each frame.
    const requests = [() => true];
    const { saved } = await captureProgram(command, slow, { environment, trigger: { requests } });
    expect(saved.dispatches.map((it) => it.frame)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  });

  it("keeps what fitted when the file cannot grow, and names the cause", async () => {
    // A limit on the size of files stands in for a full disk. The program gets its own limit back.
    const program = ["sh", "-c", 'ulimit -S -f unlimited; exec "$@"', "sh", ...example("--size", "160x90")];
    const limited = ["-c", 'ulimit -S -f 2000; exec "$@"', "bash", process.execPath, CLI];
    const { status, stderr } = await run(
      "bash",
      [...limited, "capture", "-o", scratch("full.rayscope"), "--", ...program],
      { env },
    );
    expect(status, stderr).toBe(0);
    const { summary, warnings } = await rayscopeJson(["info", scratch("full.rayscope")]);
    expect(warnings[0]).toMatchObject({
      code: "disk-full",
      message: expect.stringContaining("file too large"),
    });
    expect(Math.min(summary.rayCount, summary.lostRayCount)).toBeGreaterThan(0);
    expect(warnings.filter(({ code }) => code === "rays-lost")).toMatchObject([
      { count: summary.lostRayCount, message: expect.stringContaining("did not fit on the disk") },
    ]);
    const { agreement } = await rayscopeJson(["replay", scratch("full.rayscope")]);
    expect(agreement.compared).toBe(summary.rayCount);
  });
});

describeWithVulkan("--validate", () => {
  const validate = (...command) =>
    rayscope(["capture", "-o", scratch("valid.rayscope"), "--validate", "--frame", "0", "--", ...command], {
      env,
    });

  it("passes a sound scene, and fails one whose instance names a destroyed BLAS", async () => {
    expect(await validate(...BUILDS_ONLY)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("the structures are valid"),
    });
    expect(await validate(programPath("zoo"), "destroyed-blas")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("[stale-blas]"),
    });
  });
});

describeWithVulkan("doctor", () => {
  it("finds the loader, a ray tracing driver and a working layer", async () => {
    const { canCapture, checks, devices } = await rayscopeJson(["doctor"], { env });
    expect([canCapture, checks.at(-1).name]).toEqual([true, "layer loads"]);
    expect(devices).toMatchObject([
      { name: expect.stringContaining("llvmpipe"), rayTracingPipelines: true, rayQueries: true },
    ]);
  });

  it("does not rule out programs that bring their own loader", async () => {
    const broken = scratch("libvulkan.so.1");
    writeFileSync(broken, "");
    const { stdout } = await rayscope(["doctor"], { env: { ...env, LD_LIBRARY_PATH: dirname(broken) } });
    expect(stdout).toMatch(/FAILED +loader .*Only a program that brings its own loader can be captured/s);
    expect(stdout).not.toContain("will not work");
  });

  it("gives the remedy for the first thing that is missing", async () => {
    const { status, stdout } = await rayscope(["doctor"], { env: NO_DRIVER });
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /FAILED +drivers +the Vulkan loader found no driver\n +Install your GPU's Vulkan driver/,
    );
  });
});
