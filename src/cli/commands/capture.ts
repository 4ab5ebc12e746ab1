import { statSync } from "node:fs";
import { constants } from "node:os";
import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import type { CaptureTables } from "../../model/capture.ts";
import { sumOf } from "../../model/collections.ts";
import { counted, formatBytes } from "../../model/units.ts";
import type { CaptureFile } from "../../node/capture-file.ts";
import { openFile } from "../../node/files.ts";
import { ENDING_SIGNALS } from "../../node/signals.ts";
import type { CaptureOptions, CaptureResult } from "../../vulkan/capture-program.ts";
import type { Range } from "../../vulkan/triggers.ts";
import { ExitStatus } from "../terminal/exit-status.ts";
import { byteSize, examples, repeatable, wholeNumber } from "../terminal/options.ts";
import { printError, printNote, printWarnings } from "../terminal/output.ts";
import { CAPTURE_EXTENSION, capturePath, refuseToReplace } from "../terminal/paths.ts";

function ranges(text: string, earlier: Range[] = []): Range[] {
  const added = text.split(",").map((part): Range => {
    const [, first, last = first] = /^\s*(\d+)\s*(?:(?:-|\.\.|:)\s*(\d+)\s*)?$/.exec(part) ?? [];
    if (!(Number(first) <= Number(last)))
      throw new InvalidArgumentError("Give numbers or ranges, such as 5 or 5-8,20.");
    return [Number(first), Number(last)];
  });
  return [...earlier, ...added];
}

/** Sets the exit status, and returns the capture's tables if a file was written. */
async function captureToFile(
  command: string[],
  file: CaptureFile,
  options: CaptureOptions,
): Promise<CaptureTables | undefined> {
  const { captureProgram, describeEnd } = await import("../../node/capture.ts");
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  let result: CaptureResult<CaptureTables>;
  try {
    for (const signal of ENDING_SIGNALS) process.on(signal, interrupt);
    result = await captureProgram(command, file, {
      ...options,
      signal: interruption.signal,
      onNote: printNote,
    });
  } finally {
    for (const signal of ENDING_SIGNALS) process.off(signal, interrupt);
    file.discard();
  }
  const { saved, signal, status, stopped } = result;
  const programStatus = stopped ? 0 : signal ? ExitStatus.signalBase + constants.signals[signal] : status;
  process.exitCode = programStatus || (saved ? 0 : ExitStatus.badInput);
  if (!saved)
    printError(
      ...`nothing was captured from ${command[0]}${programStatus ? `, which ${describeEnd(result)}` : ""}: ${result.problem}`.split(
        "\n",
      ),
    );
  return saved;
}

/** Reports on stderr, since stdout is the program's. */
async function validateFile(path: string): Promise<void> {
  const { validate } = await import("../../library/validate.ts");
  const findings = await validate(await openFile(path));
  for (const { rule, message, fix } of findings) printError(`${message} ${fix} [${rule}]`);
  if (findings.length === 0) printNote("the structures are valid");
  else process.exitCode ||= ExitStatus.failedCheck;
}

export const captureCommand = new Command("capture")
  .summary("record a Vulkan program's structures, rays and GPU times")
  .description("run a Vulkan program, and record its structures, rays, pipelines and GPU times")
  .usage("[options] -- PROGRAM [ARG...]")
  .argument("<program...>", "the program and its arguments")
  .passThroughOptions()
  .option(
    "-o, --output <file>",
    "the capture to write (default: the program's name with .rayscope; the last one is kept as .old.rayscope)",
  )
  .optionsGroup("What to capture (default: the first frame that traces rays):")
  .option("--frame <ranges>", "these frames, counted from 0: 5 or 5-8,20", ranges)
  .option("--submit <ranges>", "these queue submits, counted from 0", ranges)
  .option("--label <name>", "the dispatches inside each debug label of this name", repeatable)
  .option("--trigger <file>", "the next frame, each time that this file is created")
  .option("--key <name>", "the next frame, each time that this key is pressed, on Windows or X11: F12")
  .optionsGroup("How:")
  .option("--scale <n>", "keep the rays of every n-th launch along each axis", wholeNumber(1, 65535))
  .option(
    "--buffer-size <size>",
    "GPU memory for the rays of one submit, at 144 bytes a ray: 512MiB",
    byteSize,
  )
  .option(
    "--timing-frames <n>",
    "frames to time on each side of a captured one: the samples that info and diff judge times by (default: 30)",
    wholeNumber(0),
  )
  .option("--headless", "stand in for the surface and the swapchain, where there is no display")
  .option("--rays-only", "neither time shaders nor check their payloads, for the truest frame times")
  .option("--no-image", "leave out the picture that the frame presented")
  .option("--frames <n>", "end the program after it has presented this many frames", wholeNumber(1))
  .option("--validate", "check the captured structures; the status is 1 if one is invalid")
  .addHelpText(
    "after",
    examples(
      ["rayscope capture -- ./game --level 3", "Record the first frame that traces rays."],
      ["rayscope capture --key F12 -- ./game", "Record a frame at each press of F12."],
      [
        "rayscope capture --headless --frame 60 --frames 90 -- ./game",
        "Record a warm frame in CI, then end the program.",
      ],
      [
        "rayscope capture --frame 600 --timing-frames 500 --frames 601 -- ./game",
        "Take 500 samples of the time of each pass, for a diff.",
      ],
      [
        "rayscope capture --key F12 --scale 8 -- ./game",
        "Keep 1 launch in 64, for a file that is small enough to send.",
      ],
    ),
  )
  .action(async (command, options) => {
    const path = capturePath("capture", command[0], options.output);
    refuseToReplace(command, path);
    if (options.output === undefined && command.slice(1).some((word) => word.endsWith(CAPTURE_EXTENSION))) {
      printNote(`what follows ${command[0]} is passed to it; to name the capture, put -o before the program`);
    }
    const { createCaptureFile } = await import("../../node/capture-file.ts");
    const file = await createCaptureFile(path, { keepsPrevious: options.output === undefined });
    const key =
      options.key === undefined
        ? undefined
        : await (await import("../../node/capture.ts")).watchKey(options.key);
    const saved = await captureToFile(command, file, {
      trigger: {
        frames: options.frame,
        submits: options.submit,
        labels: options.label,
        file: options.trigger,
        poll: key?.wasPressed,
      },
      resolutionScale: options.scale,
      bufferBytes: options.bufferSize,
      timingFrames: options.timingFrames,
      headless: options.headless,
      image: options.image,
      raysOnly: options.raysOnly,
      frameLimit: options.frames,
    }).finally(key?.close);
    if (!saved) return;
    printWarnings(saved.warnings, { showsTimes: false });
    const rayCount = sumOf(saved.dispatches, (dispatch) => dispatch.rayCount);
    printNote(`wrote ${path} (${counted(rayCount, "ray")}, ${formatBytes(statSync(path).size)})`);
    if (options.validate) await validateFile(path);
  });
