import { statSync } from "node:fs";
import { extname } from "node:path";
import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { InputError } from "../../model/errors.ts";
import { formatBytes } from "../../model/units.ts";
import { openFile } from "../../node/files.ts";
import { PendingFile, writeFileAtomically } from "../../node/pending-file.ts";
import { examples, wholeNumber } from "../terminal/options.ts";
import { printJson, printLines, printNote, printWarnings } from "../terminal/output.ts";
import { CAPTURE_EXTENSION, capturePath, refuseToReplace } from "../terminal/paths.ts";
import { withProgress } from "../terminal/progress.ts";

const MAX_SIDE = 8192;

function imageSize(text: string): [number, number] {
  const [width, height] = /^(\d+)\s*[x×]\s*(\d+)$/i.exec(text)?.slice(1).map(Number) ?? [0, 0];
  if (Math.min(width, height) >= 1 && Math.max(width, height) <= MAX_SIDE) return [width, height];
  throw new InvalidArgumentError(`Give a size such as 1280x720, with sides from 1 to ${MAX_SIDE}.`);
}

function point(text: string): [number, number, number] {
  const values = text
    .trim()
    .split(/\s*,\s*|\s+/)
    .map((word) => (word === "" ? Number.NaN : Number(word)));
  if (values.length === 3 && values.every(Number.isFinite)) return [values[0], values[1], values[2]];
  throw new InvalidArgumentError("Give three numbers, such as 0,1.5,4.");
}

function fieldOfView(text: string): number {
  if (Number(text) > 0 && Number(text) < 180) return Number(text);
  throw new InvalidArgumentError("Give an angle in degrees, above 0 and below 180.");
}

function checkOutputs(scene: string, output: string, image: string | undefined): void {
  if (extname(scene).toLowerCase() === CAPTURE_EXTENSION) {
    throw new InputError(
      `${scene}: it is a capture, not a scene. To trace its rays again, run \`rayscope replay\`.`,
    );
  }
  if (image !== undefined && extname(image).toLowerCase() !== ".png") {
    throw new InputError(`${image}: the picture is a PNG. Give --image a name that ends in .png.`);
  }
  refuseToReplace([scene], output);
  if (image !== undefined) refuseToReplace([scene], image);
}

export const traceCommand = new Command("trace")
  .summary("make a capture of a glTF or OBJ scene, with no GPU")
  .description("render a glTF, GLB or OBJ scene on the CPU, and record it as a capture")
  .argument("<scene>", "a glTF, GLB or OBJ file")
  .option(
    "-o, --output <file>",
    "the capture to write (default: the scene's name with .rayscope; the last one is kept as .old.rayscope)",
  )
  .option("--size <WxH>", "the picture's size (default: 640 wide, in the camera's proportions)", imageSize)
  .option("--bounces <count>", "diffuse bounces after the first hit", wholeNumber(0, 29), 1)
  .option("--samples <count>", "paths per pixel", wholeNumber(1, 65536), 1)
  .option("--camera <which>", "a camera's name or number, or auto to frame the scene (default: the first)")
  .option("--eye <x,y,z>", "where the camera stands", point)
  .option("--target <x,y,z>", "what it looks at (default: the middle of the scene)", point)
  .option("--up <x,y,z>", "which way is up (default: 0,1,0)", point)
  .option("--fov <degrees>", "the vertical field of view", fieldOfView)
  .option("--image <file>", "save the rendered picture as a PNG too")
  .option("--no-image", "leave the picture out of the capture")
  .option("--json", "print the JSON of info, with the output's name and the view")
  .addHelpText(
    "after",
    examples(
      ["rayscope trace level.glb", "Write level.rayscope, from the file's camera or one that frames it."],
      ["rayscope trace room.obj --eye 0,1.6,3 --target 0,1,0 --image room.png", "Choose a view, and see it."],
    ),
  )
  .action(async (path, { output: givenOutput, image: wanted, json, fov, ...options }) => {
    const output = capturePath("trace", path, givenOutput);
    const image = typeof wanted === "string" ? wanted : undefined;
    checkOutputs(path, output, image);
    const { traceFile } = await import("../../node/trace.ts");
    const { RayscopeWriter } = await import("../../library/recording.ts");
    const { info } = await import("../../library/info.ts");
    const { infoLines } = await import("../reports/info/report.ts");

    const command = ["rayscope", ...process.argv.slice(2)];
    const settings = {
      ...options,
      verticalFovDegrees: fov,
      image: wanted === undefined ? undefined : wanted !== false,
      command,
    };
    // Opened first, so that a bad path costs no rendering.
    const imageFile = image === undefined ? undefined : new PendingFile(image);
    try {
      const { view, png } = await writeFileAtomically(
        output,
        (file) =>
          withProgress("Tracing", async (onProgress) =>
            traceFile(path, await RayscopeWriter.create(file), { ...settings, onProgress }),
          ),
        { keepsPrevious: givenOutput === undefined },
      );
      if (png) imageFile?.write(png);
      imageFile?.commit();

      const capture = await openFile(output);
      const report = await info(capture);
      if (json) printJson({ ...report, output, image, view });
      else printLines(infoLines(capture, report));
      printWarnings(capture.warnings);
      printNote(`wrote ${output} (${formatBytes(statSync(output).size)})${image ? ` and ${image}` : ""}`);
    } finally {
      imageFile?.discard();
    }
  });
