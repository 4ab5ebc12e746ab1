import { statSync } from "node:fs";
import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import type { HeatmapMetric } from "../../analysis/heatmap/index.ts";
import { HEATMAP_METRICS, WRITERS } from "../../library/terms.ts";
import { formatBytes } from "../../model/units.ts";
import { openFile } from "../../node/files.ts";
import { poolFor } from "../../node/threads.ts";
import { alternatives, examples, oneOf, wholeNumber } from "../terminal/options.ts";
import { printNote, printWarnings, table } from "../terminal/output.ts";
import { namingFile, refuseToReplace } from "../terminal/paths.ts";
import { withProgress } from "../terminal/progress.ts";
import { rayFilterOptions } from "./ray-filter-options.ts";

const METRICS = Object.keys(HEATMAP_METRICS) as HeatmapMetric[];
const TIMELESS_OUTPUT = /\.(rra|glb|png|csv|parquet)$/i;

function positiveNumber(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a number above 0.");
}

function formatsHelp(): string {
  const rows = table(WRITERS, [
    { title: "", cell: ({ extensions }) => extensions.join(", ") },
    { title: "", cell: ({ description }) => description },
  ]);
  return ["\nFormats:", ...rows.slice(1)].join("\n");
}

const filter = rayFilterOptions("PNG, the table rays: ");

export const exportCommand = new Command("export")
  .summary("write another format, a table, a heatmap or the scene")
  .description("write a capture in another format, or a table, a heatmap or the scene from it")
  .argument("<file>", "a capture in any supported format")
  .requiredOption("-o, --output <file>", "the file to write; its extension chooses the format")
  .option("--table <name>", "Parquet, CSV: a table that `rayscope query` lists (default: rays)")
  .option("--modelled", "Parquet, CSV: replay the rays, and add their modelled counters")
  .option("--metric <name>", `PNG: ${alternatives(METRICS)} (default: steps)`, oneOf(METRICS))
  .option("--dispatch <index>", "PNG: the dispatch (default: the one with most rays)", wholeNumber(0))
  .option("--slice <z>", "PNG: the slice of a 3D dispatch (default: 0)", wholeNumber(0))
  .option("--max <value>", "PNG: the top of the colour scale (default: the 99th percentile)", positiveNumber)
  .addOption(filter.kind)
  .addOption(filter.bounce)
  .addOption(filter.site)
  .option("--image", "PNG: the frame's picture, under the heatmap if there is a --metric")
  .option("--no-image", "leave the frames' pictures out of a capture or a page")
  .addHelpText("after", formatsHelp)
  .addHelpText(
    "after",
    examples(
      ["rayscope export frame.rayscope -o frame.rra", "Write it for Radeon Raytracing Analyzer."],
      ["rayscope export frame.rayscope -o cost.png", "Draw the traversal steps of each launch."],
      [
        "rayscope export frame.rayscope -o shadows.png --metric occluder --bounce 1",
        "Draw what shadows each pixel.",
      ],
      ["rayscope export frame.rayscope -o blas.csv --table structures", "Write a table for a spreadsheet."],
    ),
  )
  .action(async (path, { output, ...options }) => {
    const { exportFile } = await import("../../node/export.ts");

    refuseToReplace([path], output);
    const capture = await openFile(path);
    const write = () =>
      withProgress("Exporting", (onProgress) =>
        exportFile(capture, output, { ...options, name: path, pool: poolFor(capture), onProgress }),
      );
    const warnings = await namingFile(path, write, output);
    const showsTimes = options.table === "spans" || !TIMELESS_OUTPUT.test(output);
    printWarnings([...capture.warnings, ...warnings], { showsTimes });
    printNote(`wrote ${output} (${formatBytes(statSync(output).size)})`);
  });
