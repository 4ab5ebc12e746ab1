import { BUILDERS } from "../../library/terms.ts";
import { InputError } from "../../model/errors.ts";
import { openFile } from "../../node/files.ts";
import { poolFor, threadPool } from "../../node/threads.ts";
import { alternatives, examples, oneOf, wholeNumber } from "../terminal/options.ts";
import { paragraphs, printJson, printLines, printWarnings } from "../terminal/output.ts";
import { namingFile } from "../terminal/paths.ts";
import { withProgress } from "../terminal/progress.ts";
import { commandWithWhatIfs } from "./what-if-options.ts";

export const replayCommand = commandWithWhatIfs("replay")
  .summary("count the rays' traversal work, and try changes to the scene")
  .description("trace the captured rays again: count their work, and check it against the driver's hits")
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
  .action(async (file, { builder, width, dispatch, sample: sampleRays, threads, json, ...named }) => {
    const { replay } = await import("../../library/replay.ts");
    const { chooseWhatIfs } = await import("../../library/what-if.ts");
    const { replayReportLines } = await import("../reports/replay.ts");
    const { whatIfLines } = await import("../reports/what-if.ts");

    const capture = await openFile(file);
    if (!capture.dispatches.some(({ rayCount }) => rayCount > 0)) {
      throw new InputError(`${file}: it holds no rays to replay. Record some with \`rayscope capture\`.`);
    }
    const changes = await namingFile(file, () => chooseWhatIfs(capture, named));
    const shape = builder || width ? { ...(builder && { builder }), ...(width && { width }) } : undefined;
    const pool = threads ? threadPool(threads) : poolFor(capture);
    const report = await namingFile(file, () =>
      withProgress("Replaying", (onProgress) =>
        replay(capture, { changes, shape, dispatch, sampleRays, pool, onProgress }),
      ),
    );
    // After a change, the work of the unchanged scene would only distract.
    const work = changes.length > 0 ? [] : replayReportLines(report);
    if (json) printJson(report);
    else printLines(paragraphs([work, report.whatIf ? whatIfLines(capture, report.whatIf) : []]));
    printWarnings(report.warnings, { showsTimes: false });
  });
