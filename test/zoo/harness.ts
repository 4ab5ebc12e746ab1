// Runs a case without and with capture, and checks all that every case must meet.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { buildLayer } from "../../scripts/build/layer.ts";
import { fromRoot } from "../../scripts/paths.ts";
import { memorySink } from "../../src/model/sink.ts";
import { openFile } from "../../src/node/files.ts";
import { captureProgram } from "../../src/vulkan/capture-program.ts";
import { checkCapture } from "./check.ts";

export const ZOO = fromRoot("build/programs/zoo");
const EXIT_UNSUPPORTED = 77;
const LAYER_NAME = "VK_LAYER_RAYSCOPE_capture";
const VALIDATION = "VK_LAYER_KHRONOS_validation";
const MOCK = "VK_LAYER_RAYSCOPE_mock_driver";
const MOCK_EXTENSIONS = [
  "VK_EXT_shader_module_identifier",
  "VK_KHR_pipeline_binary",
  "VK_EXT_opacity_micromap",
  "VK_KHR_opacity_micromap",
  "VK_NV_ray_tracing_invocation_reorder",
  "VK_NV_ray_tracing_motion_blur",
];
// Ends a run that hangs, well before the layer's own patience with the GPU would.
const TIMEOUT_SECONDS = 100;

export class Unsupported extends Error {}

/** The layer built with AddressSanitizer and UBSan, and the variables that it needs. Nothing without their runtime. */
export function sanitizedLayer(compiler) {
  const runtime = execFileSync(compiler, ["-print-file-name=libasan.so"], { encoding: "utf8" }).trim();
  if (!isAbsolute(runtime)) return undefined;
  const flags = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
  return {
    path: buildLayer(fromRoot("build/sanitized-layer"), flags),
    // The driver and the validation layer leak.
    variables: [`LD_PRELOAD=${runtime}`, `ASAN_OPTIONS=${process.env.ASAN_OPTIONS ?? "detect_leaks=0"}`],
  };
}

function writeManifest(folder, layer) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${layer.name}.json`), JSON.stringify({ file_format_version: "1.2.0", layer }));
}

export function layerVariables(folder, test, { environment, validationLayer }) {
  const variables = { ...environment, VK_LOADER_DEBUG: "layer", ZOO_TRIGGER_FILE: join(folder, "trigger") };
  const explicit = environment.VK_INSTANCE_LAYERS ? [environment.VK_INSTANCE_LAYERS] : [];
  if (test.mock) {
    const library_path = fromRoot("build/programs/mock-driver.so");
    const versions = { api_version: "1.4.0", implementation_version: "1" };
    const device_extensions = MOCK_EXTENSIONS.map((name) => ({ name, spec_version: "1" }));
    writeManifest(folder, {
      name: MOCK,
      type: "GLOBAL",
      description: "mock",
      library_path,
      device_extensions,
      ...versions,
    });
    variables.VK_ADD_LAYER_PATH = [environment.VK_ADD_LAYER_PATH, folder].join(delimiter);
    explicit.push(MOCK);
  }
  if (test.belowValidation) {
    // Implicit layers come first, and the loader finds those of this folder before rayscope's.
    const { layer } = JSON.parse(readFileSync(validationLayer, "utf8"));
    const library = layer.library_path;
    writeManifest(join(folder, "vulkan/implicit_layer.d"), {
      ...layer,
      library_path: library.includes("/") ? resolve(dirname(validationLayer), library) : library,
      disable_environment: { ZOO_NO_VALIDATION: "1" },
    });
    variables.XDG_CONFIG_DIRS = folder;
    variables.VK_ADD_LAYER_PATH = folder;
    explicit.shift();
  }
  return { ...process.env, ...variables, VK_INSTANCE_LAYERS: explicit.join(delimiter) };
}

/** The command that runs a case with its output in files, and a reader of those. */
function prepareRun(path, name, test, variables = []) {
  const program = [ZOO, name, ...(test.tracer === "pipeline" ? ["--pipeline"] : [])];
  const redirect = ["sh", "-c", 'exec "$@" >"$0.out" 2>"$0.err"', path];
  const timeout = [
    "timeout",
    "--foreground",
    "--signal=KILL",
    String(test.timeoutSeconds ?? TIMEOUT_SECONDS),
  ];
  const log = `VK_KHRONOS_VALIDATION_LOG_FILENAME=${path}.log`;
  const read = (extension) => (existsSync(path + extension) ? readFileSync(path + extension, "utf8") : "");
  return {
    command: [...redirect, ...timeout, "env", log, ...variables, ...program],
    output: (status) => ({
      status,
      stdout: read(".out").replace(/^Validation Layer Info.*\n/gm, ""),
      stderr: read(".err"),
      validation: read(".log"),
    }),
  };
}

async function statusOf([program, ...args], env) {
  const [status, signal] = await once(spawn(program, args, { env, stdio: "ignore" }), "exit");
  return status ?? signal;
}

async function runPlain(folder, test, environment) {
  const run = prepareRun(join(folder, "plain"), test.beginsLike ?? test.name, test);
  const plain = run.output(await statusOf(run.command, environment));
  checkRun(plain, test, "without capture");
  rmSync(environment.ZOO_TRIGGER_FILE, { force: true });
  return plain;
}

async function runCaptured(folder, test, environment, { layer, headless }) {
  const path = join(folder, "captured");
  if (test.commandLine) {
    const { command, output } = prepareRun(path, test.name, test);
    const options = [
      "-o",
      `${path}.rayscope`,
      ...(headless ? ["--headless"] : []),
      ...test.commandLine({ trigger: environment.ZOO_TRIGGER_FILE }),
    ];
    const cli = [process.execPath, fromRoot("dist/cli/main.js"), "capture", ...options, "--"];
    const status = await statusOf([...cli, ...command], environment);
    return { ...output(status), capture: status === 0 && (await openFile(`${path}.rayscope`)) };
  }
  const { command, output } = prepareRun(path, test.name, test, layer?.variables);
  const result = await captureProgram(command, memorySink(), {
    headless,
    ...test.options,
    environment,
    layerPath: layer?.path,
  });
  return { ...output(result.status ?? result.signal), capture: result.saved, problem: result.problem };
}

/** From the program to the driver, as the loader reports it. */
function layerOrder(stderr) {
  const report = /vkCreateDevice layer callstack.*?<Device>/s.exec(stderr)?.[0] ?? "";
  return (report.match(/\bVK_LAYER_\w+$/gm) ?? []).filter((name) =>
    [LAYER_NAME, VALIDATION, MOCK].includes(name),
  );
}

function checkRun({ status, stderr, validation }, test, which) {
  const ownLines = stderr.split("\n").filter((line) => line && !line.startsWith("[Vulkan Loader]"));
  if (status === EXIT_UNSUPPORTED)
    throw new Unsupported(ownLines.findLast((line) => /device/.test(line) && !line.includes("LAYER:")));
  const messages = validation.split(/^(?=Validation )/m).filter((message) => message.trim());
  assert.deepEqual(
    messages.filter((message) => !test.invalid?.test(message)),
    [],
  );
  assert.equal(status, test.status ?? 0, `status ${status} ${which}\n${ownLines.join("\n")}`);
  assert.doesNotMatch(stderr, /Sanitizer|runtime error/);
}

/**
 * `setup` holds the `environment`, the manifest of the `validationLayer` if that turns it on, and another `layer`.
 * With `headless`, the case runs only under capture, which gives it a swapchain.
 */
export async function runCase(test, setup) {
  const folder = mkdtempSync(join(tmpdir(), "rayscope-zoo-"));
  try {
    const environment = layerVariables(folder, test, setup);
    const plain = setup.headless ? undefined : await runPlain(folder, test, environment);
    const captured = await runCaptured(folder, test, environment, setup);
    checkRun(captured, test, "under capture");
    const upper = setup.validationLayer ? [LAYER_NAME, VALIDATION] : [LAYER_NAME];
    if (test.belowValidation) upper.reverse();
    assert.deepEqual(layerOrder(captured.stderr), test.mock ? [...upper, MOCK] : upper);
    const lines = ({ stdout }) => (test.unordered ? stdout.split("\n").sort() : stdout.trim().split("\n"));
    if (plain) assert.deepEqual(lines(captured), lines(plain).slice(0, test.lineCount));
    assert.ok(captured.capture, captured.problem);
    await checkCapture(captured.capture, test, captured.stdout);
    await test.check?.(captured.capture, { plain, captured });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
