import type { CaptureTables } from "../../model/capture.ts";
import type { Pipeline } from "../../model/pipelines.ts";

/** The counts are absent for a pipeline whose rays were not recorded. */
export interface PipelineStatistics extends Pipeline {
  dispatchCount?: number;
  rayCount?: number;
}

/** Ray tracing pipelines first, then the busiest. */
export function pipelineStatistics({ pipelines, dispatches }: CaptureTables): PipelineStatistics[] {
  const ranked: PipelineStatistics[] = pipelines.map((pipeline) => ({ ...pipeline }));
  const byHash = new Map<bigint | undefined, PipelineStatistics>(
    ranked.map((pipeline) => [pipeline.apiHash, pipeline]),
  );
  for (const { pipelineHash, rayCount } of dispatches) {
    const pipeline = byHash.get(pipelineHash);
    if (!pipeline) continue;
    pipeline.dispatchCount = (pipeline.dispatchCount ?? 0) + 1;
    pipeline.rayCount = (pipeline.rayCount ?? 0) + rayCount;
  }
  return ranked.sort(
    (a, b) =>
      Number(b.kind === "ray-tracing") - Number(a.kind === "ray-tracing") ||
      (b.rayCount ?? -1) - (a.rayCount ?? -1) ||
      (b.waveNs ?? -1) - (a.waveNs ?? -1),
  );
}
