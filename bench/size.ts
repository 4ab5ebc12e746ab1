// The bytes and the CPU time that a ray takes in a .rayscope file.
// Usage: npm run bench:size -- [--against CHECKOUT]... [--rounds N] CAPTURE...
// Each built checkout stores the same rays, in turns with this one, and leaves out the columns that it does not know.

import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { fromRoot } from "../scripts/paths.ts";
import { printLines, table } from "../src/cli/terminal/output.ts";
import { bytesOf, bytesSource } from "../src/model/bytes.ts";
import { type Capture, tablesOf } from "../src/model/capture.ts";
import { sumOf } from "../src/model/collections.ts";
import { RAYS_PER_BATCH, type RayBatch, rayColumns, sliceRays } from "../src/model/rays.ts";
import { formatCount } from "../src/model/units.ts";
import { openFile } from "../src/node/files.ts";
import { joinRays } from "../src/replay/sample.ts";
import { inGpuOrder } from "./size/gpu-order.ts";

const { values: options, positionals } = parseArgs({
  options: {
    against: { type: "string", multiple: true, default: [] },
    rounds: { type: "string", default: "3" },
  },
  allowPositionals: true,
});
if (positionals.length === 0) throw new Error("Name at least one capture.");

function cpuNs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) * 1000;
}

async function allRays(capture: Capture, dispatch: number): Promise<RayBatch> {
  const batches: RayBatch[] = [];
  for await (const batch of capture.readRays(dispatch)) batches.push(batch);
  if (batches.length === 0) throw new Error("The capture has no rays.");
  return joinRays(batches);
}

/** Writes the rays with a checkout's own code, reads them back, and compares every bit. */
async function store(checkout: string, capture: Capture, rays: RayBatch) {
  const load = (name: string) => import(pathToFileURL(resolve(checkout, "dist/formats/rayscope", name)).href);
  const [{ RayscopeWriter }, { readRayscope }] = [await load("writer.js"), await load("reader.js")];
  const parts: Uint8Array[] = [];
  const writer = await RayscopeWriter.create({ write: (bytes: Uint8Array) => parts.push(bytes) });
  const [packNs, unpackNs]: number[][] = [[], []];
  for (let start = 0; start < rays.count; start += RAYS_PER_BATCH) {
    const startNs = cpuNs();
    writer.writeRays(sliceRays(rays, start, Math.min(rays.count, start + RAYS_PER_BATCH)));
    packNs.push(cpuNs() - startNs);
  }
  const sizeBytes = sumOf(parts, (part) => part.length);
  writer.finish({ ...tablesOf(capture), pictures: [] });

  const file: Capture = await readRayscope(bytesSource(Buffer.concat(parts)));
  let readCount = 0;
  let startNs = cpuNs();
  for await (const batch of file.readRays(rays.dispatch)) {
    unpackNs.push(cpuNs() - startNs);
    const written = sliceRays(rays, readCount, readCount + batch.count);
    for (const [name, values] of rayColumns(batch)) {
      if (Buffer.compare(bytesOf(values), bytesOf(written[name] as Uint8Array)) !== 0)
        throw new Error(`${checkout} changed the column ${name}.`);
    }
    readCount += batch.count;
    startNs = cpuNs();
  }
  if (readCount !== rays.count) throw new Error(`${checkout} lost rays.`);
  return { sizeBytes, packNs, unpackNs };
}

const checkouts = [...options.against, fromRoot()];
for (const path of positionals) {
  const capture = await openFile(path);
  const counts = capture.dispatches.map(({ rayCount }) => rayCount);
  const dispatch = counts.indexOf(Math.max(...counts));
  const captured = await allRays(capture, dispatch);
  const orders = {
    "as captured": captured,
    "a GPU's, imitated": inGpuOrder(captured, capture.dispatches[dispatch].size),
  };
  const rows: string[][] = [];
  for (const [order, rays] of Object.entries(orders)) {
    const runs = checkouts.map((): Awaited<ReturnType<typeof store>>[] => []);
    for (let round = 0; round < Number(options.rounds); round++)
      for (const [at, checkout] of checkouts.entries()) runs[at].push(await store(checkout, capture, rays));
    for (const [at, checkout] of checkouts.entries()) {
      const [{ sizeBytes, packNs }] = runs[at];
      // Each batch counts with its best round, which leaves out what other programs did to the caches.
      const time = (step: "packNs" | "unpackNs"): string => {
        const bestNs = packNs.map((_, batch) => Math.min(...runs[at].map((run) => run[step][batch])));
        return (sumOf(bestNs, (ns) => ns) / rays.count).toFixed(0);
      };
      const name = at < options.against.length ? basename(checkout) : "this checkout";
      rows.push([order, name, (sizeBytes / rays.count).toFixed(1), time("packNs"), time("unpackNs")]);
    }
  }
  const columns = ["Order", "Code", "Bytes a ray", "Writing, ns", "Reading, ns"].map((title, at) => ({
    title,
    align: at < 2 ? undefined : ("right" as const),
    cell: (row: string[]) => row[at],
  }));
  printLines([
    `${basename(path)}: ${formatCount(captured.count)} rays in its largest dispatch.`,
    ...table(rows, columns),
    "",
  ]);
}
