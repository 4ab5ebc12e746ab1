import type { FormatWriter, Traversal } from "../formats/format.ts";
import { FORMATS } from "../formats/table.ts";
import { sumOf } from "../model/collections.ts";
import { InputError } from "../model/errors.ts";
import type { ExportJob, ExportOptions, Writer } from "./writer.ts";

const FILTER = ["kind", "bounce", "site"] as const;

/** Everything that rayscope writes: the formats that it also reads, and then those that it only writes. */
export const WRITERS: readonly Writer[] = [
  ...FORMATS.flatMap(({ writers }) => writers.map(formatWriter)),
  {
    extensions: [".parquet"],
    description: "one of the SQL tables as Parquet",
    options: ["table", "modelled", ...FILTER],
    write: async (job) => (await import("./parquet.ts")).writeParquet(job),
  },
  {
    extensions: [".csv"],
    description: "one of the SQL tables as CSV",
    options: ["table", "modelled", ...FILTER],
    write: async (job) => (await import("./csv.ts")).writeCsv(job),
  },
  {
    extensions: [".glb"],
    description: "the scene as glTF, with instancing and names",
    write: async ({ capture, sink }) => (await import("./glb/index.ts")).writeGlb(capture, sink),
  },
  {
    extensions: [".png"],
    description: "a heatmap of one dispatch with a legend, the frame's picture, or both",
    options: ["metric", "dispatch", "slice", "max", "image", ...FILTER],
    write: async (job) =>
      job.options.image && job.options.metric === undefined
        ? (await import("./picture.ts")).writePicture(job)
        : (await import("./heatmap.ts")).writeHeatmap(job),
  },
  {
    extensions: [".speedscope.json"],
    description: "the flame chart of each pass, for speedscope",
    write: async (job) => (await import("./speedscope.ts")).writeSpeedscope(job),
  },
  {
    extensions: [".html"],
    description: "the viewer and the capture in one page that works offline",
    async write(job) {
      if (job.writePage) return job.writePage(job);
      throw new InputError('The viewer\'s page is written by exportFile of "rayscope/node".');
    },
  },
];

function extensionList(writers: readonly Writer[]): string {
  return writers.flatMap(({ extensions }) => extensions).join(", ");
}

/** The writer that the extension of a file's name stands for. Refuses an option that only others take. */
export function writerFor(name: string, options: ExportOptions = {}): Writer {
  // The last, so that .speedscope.json goes before .json.
  const writer = WRITERS.findLast(({ extensions }) =>
    extensions.some((it) => name.toLowerCase().endsWith(it)),
  );
  if (!writer) {
    throw new InputError(`${name}: the extension names no format. Use one of ${extensionList(WRITERS)}.`);
  }
  for (const option of WRITERS.flatMap((other) => other.options ?? [])) {
    if (options[option] === undefined || options[option] === false || writer.options?.includes(option))
      continue;
    const takers = extensionList(WRITERS.filter((other) => other.options?.includes(option)));
    throw new InputError(`${name}: --${option} applies only to ${takers}. Leave it out.`);
  }
  return writer;
}

function formatWriter(writer: FormatWriter): Writer {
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
    tree: (build) => replay.tree(build),
    async *countedRays(dispatch) {
      for await (const batch of replay.countedRays(dispatch)) {
        yield batch;
        doneRays += batch.count;
        onProgress(Math.min(doneRays, totalRays), totalRays);
      }
    },
  };
}
