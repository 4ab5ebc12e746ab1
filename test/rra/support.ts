import { rraFormat } from "../../src/formats/rra/index.ts";
import { bytesSource } from "../../src/model/bytes.ts";
import { RAY_COLUMNS, rayColumns } from "../../src/model/rays.ts";
import { readSample } from "../support/shared.ts";

export const SAMPLES = [
  "radv-25.0.7-navi21-a",
  "radv-25.0.7-navi21-a-scale2",
  "radv-25.0.7-navi21-edge",
  "radv-26.2.6-gfx1201-a",
  "radv-26.2.6-navi31-a",
  "radv-26.2.6-navi31-a-scale2",
  "radv-26.2.6-navi31-edge",
];

export const sampleBytes = (name) => readSample(`rra/${name}.rra.xz`);
export const sampleTruth = (name) => JSON.parse(new TextDecoder().decode(readSample(`rra/${name}.json.xz`)));
export const readRra = (bytes) => rraFormat.reader.read(bytesSource(bytes));
export const warningCodes = ({ warnings }) => [...new Set(warnings.map(({ code }) => code))];

/** An object per ray. */
export async function listRays(capture, dispatch) {
  const rays = [];
  for await (const batch of capture.readRays(dispatch)) {
    const columns = rayColumns(batch);
    for (let row = 0; row < batch.count; row++) {
      const cell = (name, values) =>
        RAY_COLUMNS[name][1] === 1 ? values[row] : [...values.subarray(row * 3, row * 3 + 3)];
      rays.push(Object.fromEntries(columns.map(([name, values]) => [name, cell(name, values)])));
    }
  }
  return rays;
}
