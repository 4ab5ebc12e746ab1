import { expect, it } from "vitest";
import { bytesOf } from "../../src/model/bytes.ts";
import { triangleCorners } from "../../src/model/structures.ts";
import { WarningLog } from "../../src/model/warnings.ts";
import { Readback } from "../../src/vulkan/protocol/readback.ts";
import { blasInputs } from "../../src/vulkan/results/build-inputs.ts";
import { vertexFormat } from "../../src/vulkan/results/vertex-formats.ts";

const R32G32B32_SFLOAT = 106;
const OTHER_WORK_BYTES = 4096;

/** One triangle, whose vertex `n` lies at (n, 0, 0), in a readback that also holds other work. */
function copiedTriangle(vertexCount, indices, defer, segmentBytes?) {
  const vertices = bytesOf(Float32Array.from({ length: vertexCount * 3 }, (_, at) => (at % 3 ? 0 : at / 3)));
  const source = {
    ...{
      type: "triangles",
      flags: 0,
      primitiveCount: 1,
      format: vertexFormat(R32G32B32_SFLOAT),
      strideBytes: 12,
    },
    ...{ maxVertex: vertexCount - 1, firstVertex: 0, indexBits: 32 },
    vertices: { offset: OTHER_WORK_BYTES, sizeBytes: vertices.length },
    indices: { offset: OTHER_WORK_BYTES + vertices.length, sizeBytes: 12 },
    transform: { offset: 0, sizeBytes: 0 },
  };
  const pieces = [new Uint8Array(OTHER_WORK_BYTES), vertices, bytesOf(Uint32Array.from(indices))];
  const readback = new Readback(OTHER_WORK_BYTES + vertices.length + 12, segmentBytes);
  for (const piece of pieces) readback.append(piece);
  expect(readback.isComplete).toBe(true);
  const warnings = new WarningLog();
  return {
    inputs: blasInputs({ readback, geometries: [source], warnings, name: "rock", defer }),
    warnings: warnings.list,
  };
}

const xs = ([geometry]) => [0, 3, 6].map((at) => triangleCorners(geometry)[at]);

it("holds only a deferred build's own bytes", () => {
  const { inputs } = copiedTriangle(3, [2, 0, 1], true);
  expect([inputs.heldBytes, xs(inputs.read())]).toEqual([48, [2, 0, 1]]);
});

it("keeps only the used vertices of a large shared buffer, and does not defer it", () => {
  const { inputs } = copiedTriangle(1000, [999, 5, 500], true);
  expect([inputs[0].positions.length, xs(inputs), inputs[0].layout.highestVertex]).toEqual([
    9,
    [999, 5, 500],
    999,
  ]);
});

it("makes a vertex that was not copied inactive, with a warning that names the structure", () => {
  const { inputs, warnings } = copiedTriangle(3, [0, 70, 2], false);
  expect([xs(inputs), inputs[0].layout.highestVertex]).toEqual([[0, Number.NaN, 2], 70]);
  expect(warnings).toMatchObject([
    { code: "inputs-missing", message: expect.stringContaining("vertices of rock") },
  ]);
});

it.each([7, 4100, 4132])("reads inputs that lie across segments of %i bytes", (segmentBytes) => {
  expect(xs(copiedTriangle(3, [2, 0, 1], false, segmentBytes).inputs)).toEqual([2, 0, 1]);
  expect(xs(copiedTriangle(3, [2, 0, 1], true, segmentBytes).inputs.read())).toEqual([2, 0, 1]);
});
