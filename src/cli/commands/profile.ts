import { Command } from "@commander-js/extra-typings";
import { joinCaptures } from "../../library/open.ts";
import { openFile } from "../../node/files.ts";
import { examples, wholeNumber } from "../terminal/options.ts";
import { printJson, printLines, printWarnings } from "../terminal/output.ts";
import { namingFile } from "../terminal/paths.ts";
import { withProgress } from "../terminal/progress.ts";

export const profileCommand = new Command("profile")
  .summary("say where each pass spends its time")
  .description("split each pass's measured time by traversal and shader, by call site, and by object")
  .argument("<files...>", "a capture or a thread trace, or several files of one run to join by pipeline hash")
  .option("--dispatch <index>", "only this dispatch", wholeNumber(0))
  .option("--full", "print every row")
  .option("--json", "print JSON")
  .addHelpText(
    "after",
    examples(
      ["rayscope profile frame.rayscope", "Is it traversal or shading, and in which shader?"],
      ["rayscope profile frame.rayscope --dispatch 2 --full", "List every object of one pass."],
      ["rayscope profile game.rgp", "Split RADV's thread trace by function."],
    ),
  )
  .action(async (paths, { dispatch, full, json }) => {
    const { profile } = await import("../../library/profile.ts");
    const { profileLines } = await import("../reports/profile.ts");

    const capture = joinCaptures(await Promise.all(paths.map(openFile)));
    const report = await namingFile(paths[0], () =>
      withProgress("Profiling", (onProgress) => profile(capture, { dispatch, onProgress })),
    );
    if (json) printJson(report);
    else printLines(profileLines(report, { full }));
    // The notes of each pass say what a cold frame means for it.
    printWarnings(report.warnings, { showsTimes: false });
  });
