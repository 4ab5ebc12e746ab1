import { statSync } from "node:fs";
import { Command, InvalidArgumentError } from "@commander-js/extra-typings";
import { HEATMAP_METRICS, type HeatmapMetric } from "../../analysis/heatmap/index.ts";
import type { Exporter, ExportOptions } from "../../export/exporter.ts";
import { EXPORTERS } from "../../export/exporters.ts";
import { writerFor } from "../../formats/table.ts";
import { errorMessage, InputError } from "../../model/errors.ts";
import { formatBytes } from "../../model/units.ts";
import { openFile, writeFileAtomically } from "../../node/files.ts";
import { withLazyReplay } from "../lazy-replay.ts";
import { alternatives, examples, oneOf, wholeNumber } from "../terminal/options.ts";
import { printNote, printWarnings, table } from "../terminal/output.ts";
import { namingFile, refuseToReplace } from "../terminal/paths.ts";
import { withProgress } from "../terminal/progress.ts";

const METRICS = Object.keys(HEATMAP_METRICS) as HeatmapMetric[];
const TIMELESS_OUTPUT = /\.(rra|glb|png|csv|parquet)$/i;

function positiveNumber(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a number above 0.");
}

function extensionList(exporters: readonly Exporter[]): string {
  return exporters.flatMap(({ extensions }) => extensions).join(", ");
}

function chooseExporter(output: string, options: ExportOptions): Exporter {
  const exporter = writerFor(output, EXPORTERS);
  for (const name of Object.keys(options) as (keyof ExportOptions)[]) {
    if (exporter.options?.includes(name)) continue;
    const takers = extensionList(EXPORTERS.filter((other) => other.options?.includes(name)));
    throw new InputError(`${output}: --${name} applies only to ${takers}. Leave it out.`);
  }
  return exporter;
}

function formatsHelp(): string {
  const rows = table(EXPORTERS, [
    { title: "", cell: (exporter) => extensionList([exporter]) },
    { title: "", cell: (exporter) => exporter.description },
  ]);
  return ["\nFormats:", ...rows.slice(1)].join("\n");
}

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
  .addHelpText("after", formatsHelp)
  .addHelpText(
    "after",
    examples(
      ["rayscope export frame.rayscope -o frame.rra", "Write it for Radeon Raytracing Analyzer."],
      ["rayscope export frame.rayscope -o cost.png", "Draw the traversal steps of each launch."],
      ["rayscope export frame.rayscope -o blas.csv --table structures", "Write a table for a spreadsheet."],
    ),
  )
  .action(async (path, { output, ...options }) => {
    const exporter = chooseExporter(output, options);
    refuseToReplace([path], output);
    const capture = await openFile(path);
    const warnings = await writeFileAtomically(output, (sink) =>
      withLazyReplay(capture, (replay) =>
        withProgress("Exporting", (onProgress) =>
          exporter.write({ path, capture, sink, options, replay, onProgress }),
        ),
      ),
    ).catch((error) => {
      throw errorMessage(error).startsWith(`${output}:`) ? error : namingFile(path, error);
    });
    const showsTimes = options.table === "spans" || !TIMELESS_OUTPUT.test(output);
    printWarnings([...capture.warnings, ...warnings], { showsTimes });
    printNote(`wrote ${output} (${formatBytes(statSync(output).size)})`);
  });
