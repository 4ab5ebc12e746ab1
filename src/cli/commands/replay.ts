import { Command } from "@commander-js/extra-typings";
import type { WhatIf } from "../../analysis/what-if/types.ts";
import { InputError } from "../../model/errors.ts";
import { BUILDERS } from "../../replay/description.ts";
import { alternatives, examples, oneOf, repeatable, wholeNumber } from "../terminal/options.ts";
import { paragraphs, printJson, printLines, printWarnings } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";

export const replayCommand = new Command("replay")
  .summary("count the rays' traversal work, and try changes to the scene")
  .description("trace the captured rays again: count their work, and check it against the driver's hits")
  .argument("<file>", "a capture with rays and structures")
  .optionsGroup("What-ifs (each takes names, patterns with * or numbers, joined by commas):")
  .option("--split <blas>", "cut it into parts with small boxes", repeatable)
  .option("--merge <instances>", "build them as one BLAS; a BLAS's name means all its instances", repeatable)
  .option("--align <blas>", "turn its mesh onto its principal axes", repeatable)
  .option("--split-triangles <blas>", "cut its thin triangles short", repeatable)
  .option("--drop-degenerate <blas>", "leave out its triangles with no area", repeatable)
  .option("--opaque <blas>", "mark its geometry opaque", repeatable)
  .option("--drop <instances>", "leave them out of the TLAS", repeatable)
  .option("--rebuild <structure>", "build it in full where it was refitted", repeatable)
  .option("--fast-trace <structure>", "build it for fast tracing", repeatable)
  .option("--first-hit", "end rays that skip the closest-hit shader at their first hit")
  .option(
    "--builder <name>",
    `build every tree with ${alternatives(BUILDERS)}, whatever its flags`,
    oneOf(BUILDERS),
  )
  .option("--width <children>", "children per box node, 4 or 8 (default: 4)", oneOf([4, 8]))
  .optionsGroup("Options:")
  .option("--dispatch <index>", "replay only this dispatch", wholeNumber(0))
  .option(
    "--sample <rays>",
    "replay only about this many rays, the same in every run (default: all, or 250000 for a what-if on objects or rays)",
    wholeNumber(1),
  )
  .option("--threads <count>", "threads to trace on (default: the cores, up to 8)", wholeNumber(1, 256))
  .option("--json", "print JSON")
  .addHelpText(
    "after",
    examples(
      ["rayscope replay frame.rayscope", "Show where traversal spends its steps."],
      ["rayscope replay frame.rayscope --merge 'wall*' --opaque floor", "Price two changes together."],
      ["rayscope replay frame.rra --builder sah", "Use modelled trees in place of the driver's."],
    ),
  )
  .action(async (file, options) => {
    const { openFile } = await import("../../node/files.ts");
    const { openReplay } = await import("../../node/replay.ts");
    const { reportReplay } = await import("../../analysis/traversal/report.ts");
    const { replayReportLines } = await import("../reports/replay.ts");
    const { whatIf, WHAT_IF_SAMPLE_RAYS } = await import("../../analysis/what-if/index.ts");
    const { whatIfLines, whatIfsOf } = await import("../reports/what-if.ts");

    const capture = await openFile(file);
    if (!capture.dispatches.some(({ rayCount }) => rayCount > 0)) {
      throw new InputError(`${file}: it holds no rays to replay. Record some with \`rayscope capture\`.`);
    }
    const { builder, width, dispatch, threads } = options;
    if (dispatch !== undefined && dispatch >= capture.dispatches.length) {
      throw new InputError(
        `${file}: it has no dispatch ${dispatch}. Choose from 0 to ${capture.dispatches.length - 1}.`,
      );
    }
    const shape = { ...(builder && { builder }), ...(width && { width }) };
    const edits = whatIfsOf(file, capture, options);
    const whatIfs: WhatIf[] = builder || width ? [...edits, { kind: "reshape", shape }] : edits;
    const dispatches = dispatch === undefined ? undefined : [dispatch];
    const replay = openReplay(capture, { threads, shape });
    // What-ifs are compared with the trees that the build flags ask for.
    const unshaped = builder || width ? openReplay(capture, { threads }) : replay;
    try {
      const sampleRays = options.sample ?? (edits.length > 0 ? WHAT_IF_SAMPLE_RAYS : undefined);
      const sample = sampleRays === undefined ? undefined : await replay.sample(sampleRays);
      const report = await withProgress("Replaying", (onProgress) =>
        reportReplay(capture, replay, { dispatches, sample, onProgress }),
      );
      const tried =
        whatIfs.length > 0
          ? await withProgress("Trying", (onProgress) =>
              whatIf(capture, unshaped, whatIfs, { dispatches, sample, onProgress }),
            )
          : undefined;
      // After an edit, the work of the unedited scene would only distract.
      const sections = [
        edits.length > 0 ? [] : replayReportLines(report),
        tried ? whatIfLines(capture, tried) : [],
      ];
      if (options.json) printJson({ ...report, whatIf: tried });
      else printLines(paragraphs(sections));
      printWarnings(report.warnings, { showsTimes: false });
    } finally {
      replay.close();
      if (unshaped !== replay) unshaped.close();
    }
  });
