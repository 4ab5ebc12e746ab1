import type { PipelineStatistics } from "../../../analysis/statistics/index.ts";
import type { Info } from "../../../library/info.ts";
import { hex64 } from "../../../model/common.ts";
import { type ListedFunction, type Pipeline, shownFunctions } from "../../../model/pipelines.ts";
import { counted, formatBytes, formatCount, formatDuration, formatShare } from "../../../model/units.ts";
import { type Column, colors, figureColumn, heading, plain, table } from "../../terminal/output.ts";

/** Without `--full`, functions are listed for this many pipelines. */
const DETAILED_PIPELINES = 3;

/** Folds a figure over the functions that have it. */
function across(
  { functions }: Pipeline,
  key: "stackBytes" | "vgprCount" | "codeBytes" | "sampledNs",
  fold: "sum" | "max",
): number | undefined {
  const values = functions.flatMap((shader) => shader[key] ?? []);
  return values.length === 0 ? undefined : values.reduce((a, b) => (fold === "sum" ? a + b : Math.max(a, b)));
}

const PIPELINE_COLUMNS: Column<PipelineStatistics>[] = [
  { title: "API hash", cell: ({ apiHash }) => hex64(apiHash) },
  { title: "Name", cell: ({ name }) => name },
  { title: "Kind", cell: ({ kind }) => kind },
  figureColumn("Functions", (pipeline) => shownFunctions(pipeline).length),
  figureColumn("Max VGPRs", (pipeline) => across(pipeline, "vgprCount", "max")),
  figureColumn("Code", (pipeline) => across(pipeline, "codeBytes", "sum"), formatBytes),
  figureColumn("Dispatches", ({ dispatchCount }) => dispatchCount),
  figureColumn("Rays", ({ rayCount }) => rayCount),
  figureColumn("Waves", ({ waveCount }) => waveCount),
  figureColumn("Wave time", ({ waveNs }) => waveNs, formatDuration),
];

function functionLines(pipeline: Pipeline, rowLimit: number): string[] {
  const { apiHash, name, stages, onePiece } = pipeline;
  const sampledNs = across(pipeline, "sampledNs", "sum");
  const columns: Column<ListedFunction>[] = [
    { title: "Function", cell: (shader) => shader.name },
    {
      title: "Internal hash",
      cell: ({ internalHash }) => (internalHash === undefined ? undefined : hex64(internalHash)),
    },
    { title: "Shader", cell: ({ stage }) => (stage === undefined ? undefined : stages?.[stage]?.name) },
    figureColumn("Stack", ({ stackBytes }) => stackBytes, formatBytes),
    figureColumn("VGPRs", ({ vgprCount }) => vgprCount),
    figureColumn("SGPRs", ({ sgprCount }) => sgprCount),
    figureColumn("Scratch", ({ scratchBytes }) => scratchBytes, formatBytes),
    figureColumn("LDS", ({ ldsBytes }) => ldsBytes, formatBytes),
    figureColumn("Code", ({ codeBytes }) => codeBytes, formatBytes),
    figureColumn(
      "Sampled time",
      (shader) => (sampledNs && shader.sampledNs !== undefined ? shader.sampledNs / sampledNs : undefined),
      formatShare,
    ),
  ];
  // A short table should hold the functions that take the time.
  const rows = shownFunctions(pipeline).toSorted((a, b) => (b.sampledNs ?? -1) - (a.sampledNs ?? -1));
  if (rows.length === 0) return [];
  const title = `Functions of ${name === undefined ? hex64(apiHash) : plain(name)}`;
  return ["", heading(title, onePiece ? "compiled in one piece" : ""), ...table(rows, columns, rowLimit)];
}

function remarks(shown: readonly Pipeline[]): string[] {
  const functions = shown.flatMap((pipeline) => pipeline.functions);
  return [
    shown.some((pipeline) => pipeline.instrumented && across(pipeline, "stackBytes", "max") !== undefined) &&
      "Stack sizes are those of the instrumented shaders; the program's own may be smaller.",
    functions.some(({ sampledNs }) => sampledNs !== undefined) &&
      "Sampled time is wave time on the SIMDs that were traced in detail.",
  ].flatMap((remark) => (remark ? colors.dim(`  ${remark}`) : []));
}

export function pipelineLines({ pipelines }: Info, rowLimit: number, full: boolean): string[] {
  if (pipelines.length === 0) return [];
  const rayTracing = pipelines.filter(({ kind }) => kind === "ray-tracing");
  // A driver lists dozens of its own pipelines, which would crowd out the ones that ran.
  const notable = pipelines.filter(
    ({ kind, rayCount, waveCount }) => kind === "ray-tracing" || rayCount !== undefined || waveCount,
  );
  const listed = full || notable.length === 0 ? pipelines : notable;
  const shownCount = Math.min(listed.length, rowLimit);
  const detailed = full ? rayTracing : rayTracing.slice(0, DETAILED_PIPELINES);
  const isShort = shownCount < pipelines.length || detailed.length < rayTracing.length;
  const tracingCount = pipelines.filter(({ kind, rayCount }) => kind === "ray-tracing" || rayCount).length;
  const remark = `${counted(pipelines.length, "pipeline")}, ${formatCount(tracingCount)} for ray tracing`;
  return [
    heading("Pipelines", isShort ? `${remark}; --full lists all` : remark),
    ...table(listed.slice(0, shownCount), PIPELINE_COLUMNS),
    ...detailed.flatMap((pipeline) => functionLines(pipeline, rowLimit)),
    ...remarks(detailed),
  ];
}
