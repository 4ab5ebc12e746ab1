import type { FormatWriter, Traversal } from "../formats/format.ts";
import { WRITERS } from "../formats/table.ts";
import { sumOf } from "../model/collections.ts";
import { htmlExporter } from "../node/html.ts";
import type { Exporter, ExportJob } from "./exporter.ts";

export const EXPORTERS: readonly Exporter[] = [
  ...WRITERS.map(captureExporter),
  {
    extensions: [".parquet"],
    description: "one of the SQL tables as Parquet",
    options: ["table", "modelled"],
    write: async (job) => (await import("./parquet.ts")).writeParquet(job),
  },
  {
    extensions: [".csv"],
    description: "one of the SQL tables as CSV",
    options: ["table", "modelled"],
    write: async (job) => (await import("./csv.ts")).writeCsv(job),
  },
  {
    extensions: [".glb"],
    description: "the scene as glTF, with instancing and names",
    write: async ({ capture, sink }) => (await import("./glb/index.ts")).writeGlb(capture, sink),
  },
  {
    extensions: [".png"],
    description: "a heatmap of one dispatch, with a legend",
    options: ["metric", "dispatch", "slice", "max"],
    write: async (job) => (await import("./heatmap.ts")).writeHeatmap(job),
  },
  htmlExporter,
];

function captureExporter(writer: FormatWriter): Exporter {
  const { extensions, description } = writer;
  return {
    extensions,
    description,
    write(job) {
      const traversal = traversalWithProgress(job);
      return writer.write(job.capture, job.sink, { traversal: async () => traversal });
    },
  };
}

function traversalWithProgress({ capture, replay, onProgress }: ExportJob): Traversal {
  const totalRays = sumOf(capture.dispatches, ({ rayCount }) => rayCount);
  let doneRays = 0;
  return {
    tree: replay.tree,
    async *countedRays(dispatch) {
      for await (const batch of replay.countedRays(dispatch)) {
        yield batch;
        doneRays += batch.count;
        onProgress(Math.min(doneRays, totalRays), totalRays);
      }
    },
  };
}
