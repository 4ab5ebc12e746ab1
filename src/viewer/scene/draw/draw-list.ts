import type { Camera } from "../../../model/camera.ts";
import { sumOf, sumValues } from "../../../model/collections.ts";
import { InstanceFlag } from "../../../model/flags.ts";
import { determinant, transformAt } from "../../../model/space.ts";
import { BOX_VERTICES, type SceneMesh } from "../types.ts";
import { State } from "./shaders.ts";

/** A transform, then the four whole numbers of the shader's `draw`, then the instance's value. */
export const WORDS_PER_INSTANCE = 17;
/** Instances whose vertex counts are within this factor share a draw call. */
const BATCH_SPREAD = 1.2;

export interface DrawListInputs {
  visible: Uint8Array;
  selected: readonly number[];
  values?: Float32Array;
}

export interface DrawList {
  words: Float32Array;
  batches: { first: number; count: number; vertexCount: number }[];
  /** Instances that are drawn as their bounding boxes, to stay within the budget. */
  boxCount: number;
}

/** The instances that look smallest for their triangles give way first. */
function chooseBoxes(
  mesh: SceneMesh,
  drawn: Uint32Array,
  selected: Set<number>,
  camera: Camera,
  budget: number,
): Uint8Array {
  const { instances, blases, instanceBounds: bounds } = mesh;
  const verticesOf = (instance: number): number => blases[instances.blas[instance]].vertexCount;
  const asBox = new Uint8Array(instances.count);
  let excess = sumOf(drawn, verticesOf) - budget;
  if (excess <= 0) return asBox;
  // A large selection would turn the walls around it into boxes, which would then hide it.
  const keepsSelected =
    sumOf(drawn, (it) => (selected.has(it) ? verticesOf(it) : 0)) <= budget / 2 || selected.size === 1;
  const worth = new Float32Array(instances.count);
  for (const instance of drawn) {
    let [size, distance, holdsEye] = [0, 0, true];
    for (let axis = 0, at = instance * 6; axis < 3; axis++, at++) {
      holdsEye &&= bounds[at] <= camera.eye[axis] && camera.eye[axis] <= bounds[at + 3];
      size += (bounds[at + 3] - bounds[at]) ** 2;
      distance += ((bounds[at + 3] + bounds[at]) / 2 - camera.eye[axis]) ** 2;
    }
    worth[instance] =
      holdsEye || (keepsSelected && selected.has(instance))
        ? 1e30
        : size / (distance + size / 16 || 1) / Math.sqrt(verticesOf(instance));
  }
  for (const instance of drawn.toSorted((a, b) => worth[a] - worth[b]).subarray(0, -1)) {
    if (excess <= 0) break;
    if (verticesOf(instance) <= BOX_VERTICES) continue;
    asBox[instance] = 1;
    excess -= verticesOf(instance) - BOX_VERTICES;
  }
  return asBox;
}

export function buildDrawList(
  mesh: SceneMesh,
  inputs: DrawListInputs,
  camera: Camera,
  vertexBudget: number,
): DrawList {
  const { instances, blases, instanceBounds } = mesh;
  const selected = new Set(inputs.selected);
  const drawn = new Uint32Array(instances.count)
    .map((_, instance) => instance)
    .filter((instance) => inputs.visible[instance] && !Number.isNaN(instanceBounds[instance * 6]));
  const asBox = chooseBoxes(mesh, drawn, selected, camera, vertexBudget);
  const counts = instances.blas.map((blas, instance) =>
    asBox[instance] ? BOX_VERTICES : blases[blas]?.vertexCount,
  );
  drawn.sort((a, b) => counts[b] - counts[a]);

  const words = new Float32Array(drawn.length * WORDS_PER_INSTANCE);
  const integers = new Uint32Array(words.buffer);
  const batches: DrawList["batches"] = [];
  for (const [row, instance] of drawn.entries()) {
    const { firstVertex, vertexCount, firstPrimitive } = blases[instances.blas[instance]];
    const transform = transformAt(instances.transform, instance);
    const flags = instances.flags[instance];
    // Vulkan decides the facing in the space of the BLAS, and the rasteriser on the screen.
    const reversals =
      Number(determinant(transform) < 0) +
      Number(camera.mirrored) +
      Number((flags & InstanceFlag.flipFacing) > 0);
    const state =
      (selected.has(instance) ? State.selected : 0) |
      (asBox[instance] ? State.asBox : 0) |
      (reversals % 2 ? State.reversed : 0) |
      (flags & InstanceFlag.cullDisable ? State.twoSided : 0);
    const at = row * WORDS_PER_INSTANCE;
    words.set(transform, at);
    integers.set(
      [firstVertex + asBox[instance] * vertexCount, counts[instance], firstPrimitive, state],
      at + 12,
    );
    words[at + 16] = inputs.values?.[instance] ?? Number.NaN;
    const batch = batches.at(-1);
    if (batch && batch.vertexCount <= counts[instance] * BATCH_SPREAD) batch.count++;
    else batches.push({ first: row, count: 1, vertexCount: counts[instance] });
  }
  return { words, batches, boxCount: sumValues(asBox) };
}
