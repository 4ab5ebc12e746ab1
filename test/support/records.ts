import { NONE } from "../../src/model/common.ts";
import { RAY_COLUMNS, rayColumns } from "../../src/model/rays.ts";
import { allocateInstances } from "../../src/model/structures.ts";

export const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0];

/** One triangle at height `z`, which tells versions of a structure apart. */
export const triangleAt = (z) => [
  { kind: "triangles", flags: 1, positions: Float32Array.of(0, 0, z, 1, 0, z, 0, 1, z) },
];

export function instancesAt(...addresses) {
  const instances = allocateInstances(addresses.length);
  for (const [index, address] of addresses.entries()) {
    instances.transform.set(IDENTITY, index * 12);
    instances.mask[index] = 0xff;
    instances.blasAddress[index] = address;
  }
  return instances;
}

export const downwardRay = (more = {}) => ({
  launch: 0,
  origin: [0.25, 0.25, 9],
  direction: [0, 0, -1],
  tMin: 0,
  tMax: 100,
  outcome: "miss",
  ...more,
});

/** The rays of a dispatch as objects, with `undefined` for what is absent. */
export async function rayObjects(capture, dispatch) {
  const rays = [];
  for await (const batch of capture.readRays(dispatch)) {
    for (let row = 0; row < batch.count; row++) {
      const fields = rayColumns(batch).map(([name, values]) => {
        if (RAY_COLUMNS[name][1] === 3) return [name, [...values.subarray(row * 3, row * 3 + 3)]];
        const absent = values instanceof Uint32Array ? values[row] === NONE : Number.isNaN(values[row]);
        return [
          name,
          absent || (name === "hitKind" && batch.primitive[row] === NONE) ? undefined : values[row],
        ];
      });
      rays.push(Object.fromEntries(fields));
    }
  }
  return rays;
}
