// Copies rays into a kernel's workspace and results out of it, a chunk at a time.

import { RAY_COLUMNS } from "../model/rays.ts";
import { RAYS_PER_CHUNK } from "./layout.ts";
import { type Column, type RayResults, RESULT_COLUMNS } from "./results.ts";
import { INPUT_COLUMNS, inputsIn, type RayInputs, resultsIn } from "./table.ts";

/** A range of rows, or a list of them. */
export type Rows = { start: number; end: number } | number[];

/** The columns of a job's rays and results, each beside its place in a chunk. */
export class ChunkColumns {
  readonly #inputs: { values: Column; chunk: Column; lanes: number }[] = [];
  readonly #results: { values: Column; chunk: Column }[];

  constructor(buffer: ArrayBufferLike, address: number, rays: RayInputs, results: RayResults) {
    const table = { address, count: RAYS_PER_CHUNK };
    const chunkRays = inputsIn(buffer, table, rays);
    const chunkResults = resultsIn(buffer, table);
    for (const name of INPUT_COLUMNS) {
      const [values, chunk] = [rays[name], chunkRays[name]];
      if (values && chunk) this.#inputs.push({ values, chunk, lanes: RAY_COLUMNS[name][1] });
    }
    this.#results = RESULT_COLUMNS.map((name) => ({ values: results[name], chunk: chunkResults[name] }));
  }

  writeRays(rows: Rows): void {
    for (const { values, chunk, lanes } of this.#inputs) {
      if (!Array.isArray(rows)) {
        chunk.set(values.subarray(rows.start * lanes, rows.end * lanes));
        continue;
      }
      for (let row = 0; row < rows.length; row++) {
        for (let lane = 0; lane < lanes; lane++) chunk[row * lanes + lane] = values[rows[row] * lanes + lane];
      }
    }
  }

  readResults(rows: Rows): void {
    for (const { values, chunk } of this.#results) {
      if (Array.isArray(rows)) for (let row = 0; row < rows.length; row++) values[rows[row]] = chunk[row];
      else
        values.set(
          rows.end - rows.start === chunk.length ? chunk : chunk.subarray(0, rows.end - rows.start),
          rows.start,
        );
    }
  }
}
