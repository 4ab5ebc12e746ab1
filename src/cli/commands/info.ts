import { Command } from "@commander-js/extra-typings";
import { joinCaptures } from "../../library/open.ts";
import { RAY_GROUPINGS } from "../../library/ray-terms.ts";
import { openFile } from "../../node/files.ts";
import { poolFor } from "../../node/threads.ts";
import { alternatives, examples, listOf, oneOf } from "../terminal/options.ts";
import { printJson, printLines, printWarnings } from "../terminal/output.ts";
import { rayFilterOptions } from "./ray-filter-options.ts";

const filter = rayFilterOptions("count ");

export const infoCommand = new Command("info")
  .summary("say what a capture holds")
  .description("say what a capture holds: structures, rays, pipelines and GPU time")
  .argument("<files...>", "a capture, or several files of one run to join by pipeline hash")
  .option("--full", "print every row, and add tree statistics even where trees must be modelled")
  .option(
    "--by <fields>",
    `count rays by ${alternatives(RAY_GROUPINGS)}: kind,bounce`,
    listOf((text) => [oneOf(RAY_GROUPINGS)(text)]),
  )
  .addOption(filter.kind)
  .addOption(filter.bounce)
  .addOption(filter.site)
  .option("--json", "print JSON")
  .addHelpText(
    "after",
    examples(
      ["rayscope info frame.rayscope", "Summarise a capture."],
      ["rayscope info frame.rayscope --by bounce --kind shadow", "Count the shadow rays of each bounce."],
      ["rayscope info game.rra game.rgp", "Join RADV's rays to its pipelines and times."],
    ),
  )
  .action(async (paths, { full, json, ...rays }) => {
    const { info } = await import("../../library/info.ts");
    const { infoLines } = await import("../reports/info/report.ts");

    const capture = joinCaptures(await Promise.all(paths.map(openFile)));
    const report = await info(capture, { ...rays, full, pool: poolFor(capture) });
    if (json) printJson(report);
    else printLines(infoLines(capture, report, { full }));
    printWarnings(capture.warnings);
  });
