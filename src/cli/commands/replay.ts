import { Command, Option } from "@commander-js/extra-typings";
import { InputError } from "../../model/errors.ts";
import { BUILDERS } from "../../replay/description.ts";
import { examples, wholeNumber } from "../options.ts";
import { printJson, printLines, printWarnings } from "../output.ts";
import { withProgress } from "../progress.ts";

export const replayCommand = new Command("replay")
  .description("Trace the captured rays again: count their work, and check it against the driver's hits.")
  .argument("<file>", "a capture with rays and structures")
  .addOption(new Option("--builder <name>", "build every tree so, whatever its flags").choices(BUILDERS))
  .addOption(
    new Option("--width <children>", "children per box node (default: 4)").choices(["4", "8"] as const),
  )
  .option("--dispatch <number>", "replay only this dispatch", wholeNumber(0))
  .option("--sample <rays>", "replay only about this many rays, the same in every run", wholeNumber(1))
  .option("--threads <count>", "threads to trace on (default: the cores, up to 8)", wholeNumber(1, 256))
  .option("--json", "print JSON")
  .addHelpText(
    "after",
    examples(
      ["rayscope replay frame.rayscope", "Show where traversal spends its steps."],
      ["rayscope replay frame.rra --builder sah", "Use modelled trees in place of the driver's."],
    ),
  )
  .action(async (file, options) => {
    const { openFile } = await import("../../node/files.ts");
    const { openReplay } = await import("../../node/replay.ts");
    const { reportReplay } = await import("../../analysis/replay-report.ts");
    const { replayReportLines } = await import("../replay-report.ts");

    const capture = await openFile(file);
    if (!capture.dispatches.some(({ rayCount }) => rayCount > 0)) {
      throw new InputError(`${file}: it holds no rays to replay. Record some with \`rayscope capture\`.`);
    }
    const { builder, dispatch, threads } = options;
    if (dispatch !== undefined && dispatch >= capture.dispatches.length) {
      throw new InputError(
        `${file}: it has no dispatch ${dispatch}. Choose from 0 to ${capture.dispatches.length - 1}.`,
      );
    }
    const width = options.width && (Number(options.width) as 4 | 8);
    const replay = openReplay(capture, { threads, shape: { builder, width } });
    try {
      const sample = options.sample === undefined ? undefined : await replay.sample(options.sample);
      const dispatches = dispatch === undefined ? undefined : [dispatch];
      const report = await withProgress("Replaying", (onProgress) =>
        reportReplay(capture, replay, { dispatches, sample, onProgress }),
      );
      if (options.json) printJson(report);
      else printLines(replayReportLines(report));
      printWarnings(report.warnings);
    } finally {
      replay.close();
    }
  });
