import { expect, it } from "vitest";
import { bytesOf, concatBytes } from "../../src/model/bytes.ts";
import { triangleCorners } from "../../src/model/structures.ts";
import { WarningLog } from "../../src/model/warnings.ts";
import { blasInputs } from "../../src/vulkan/results/build-inputs.ts";

const TRIANGLES_OF_FLOATS = { geometryType: 0, flags: 0, vertexFormat: 106, strideBytes: 12, indexType: 1 };

/** Vertex `n` lies at (n, 0, 0). The layer copies all of them, or gathers one for each index. */
function decodeMesh(vertexCount, indices, { gathers = false, arrives = true, fits = true, ...more } = {}) {
  const copied = gathers ? indices : Array.from({ length: vertexCount }, (_, vertex) => vertex);
  const vertices = bytesOf(Float32Array.from(copied.flatMap((vertex) => [vertex, 0, 0])));
  const source = {
    ...TRIANGLES_OF_FLOATS,
    ...{ primitiveCount: indices.length / 3, maxVertex: vertexCount - 1, firstVertex: 0 },
    ...(gathers && { gatheredStrideBytes: 12, gatheredLimit: vertexCount }),
    data: { offset: 0, sizeBytes: vertices.length },
    indices: { offset: vertices.length, sizeBytes: indices.length * 4 },
    transform: { offset: 0, sizeBytes: 0 },
    ...more,
  };
  const [inputs, warnings] = [{ geometries: [source] }, new WarningLog()];
  const deferred = blasInputs(inputs, warnings, { name: "rock" });
  if (arrives) inputs.bytes = concatBytes([vertices, bytesOf(Uint32Array.from(indices))]);
  if (!fits) inputs.bytes = new Uint8Array();
  const [geometry] = deferred.read();
  const xs = [...triangleCorners(geometry)].filter((_, at) => at % 3 === 0);
  return { geometry, xs, warnings: warnings.list };
}

it.each([
  ["close together", [7, 5, 6, 6, 5, 9]],
  ["far apart", [999, 5, 500, 500, 5, 70]],
])("keeps only the used vertices of a shared buffer, copied or gathered: %s", (_, indices) => {
  const { geometry, xs, warnings } = decodeMesh(1000, indices);
  expect([xs, geometry.positions.length / 3, geometry.layout.highestVertex, warnings]).toEqual([
    indices,
    4,
    Math.max(...indices),
    [],
  ]);
  expect(decodeMesh(1000, indices, { gathers: true }).geometry).toEqual(geometry);
});

it.each([false, true])(
  "makes a vertex past the end inactive, and names the structure; gathered: %s",
  (gathers) => {
    const { geometry, xs, warnings } = decodeMesh(3, [0, 70, 2], { gathers });
    expect([xs, geometry.layout.highestVertex]).toEqual([[0, Number.NaN, 2], 70]);
    expect(warnings).toMatchObject([
      { code: "inputs-missing", message: expect.stringContaining("vertices of rock") },
    ]);
  },
);

it("blames no address where the program ended before the inputs were sent", () => {
  const { xs, warnings } = decodeMesh(3, [0, 1, 2], { arrives: false });
  expect([xs, warnings.map(({ code }) => code)]).toEqual([Array(3).fill(Number.NaN), ["inputs-lost"]]);
});

it("does not blame a build's addresses for inputs that the layer had no memory to copy", () => {
  const { warnings } = decodeMesh(3, [0, 1, 2], { fits: false });
  expect(warnings.map(({ code }) => code)).toEqual(["inputs-lost"]);
});

it("does not take a mesh with an unknown type of index for one without indices", () => {
  const { geometry, xs, warnings } = decodeMesh(3, [0, 1, 2, 2, 1, 0], { indexType: 1000265000 });
  expect(xs).toEqual(Array(6).fill(Number.NaN));
  expect(geometry.layout.highestVertex).toBeUndefined();
  expect(warnings.map(({ code }) => code)).toEqual(["geometry-unrecorded"]);
});
