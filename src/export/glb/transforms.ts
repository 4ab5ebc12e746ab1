import { MathUtils, type mat4, type vec3, type vec4 } from "@gltf-transform/core";

export interface NodeTransform {
  translation: vec3;
  rotation: vec4;
  scale: vec3;
}

/** The cosine between two axes below which they count as at right angles. */
const RIGHT_ANGLE_COSINE = 1e-6;
const MAX_SWEEPS = 20;
const AXIS_PAIRS = [
  [0, 4],
  [0, 8],
  [4, 8],
];

/**
 * An instance's transform as glTF nodes, outermost first. A node cannot shear, so a sheared instance takes
 * two: one-sided Jacobi rotations find the V for which M·V has axes at right angles, and M = (M·V)·Vᵀ.
 * Gives none for a transform that is not finite or flattens its object.
 */
export function nodeTransforms(rows: Float32Array): NodeTransform[] {
  const outer = Array.from({ length: 16 }, (_, at) => rows[(at % 4) * 4 + (at >> 2)] ?? Number(at === 15));
  const turn = Array.from({ length: 16 }, (_, at) => Number(at % 5 === 0));
  const dot = (a: number, b: number): number =>
    outer[a] * outer[b] + outer[a + 1] * outer[b + 1] + outer[a + 2] * outer[b + 2];
  let sheared = false;
  for (let sweep = 0, settled = false; sweep < MAX_SWEEPS && !settled; sweep++) {
    settled = true;
    for (const [a, b] of AXIS_PAIRS) {
      if (!(Math.abs(dot(a, b)) > RIGHT_ANGLE_COSINE * Math.sqrt(dot(a, a) * dot(b, b)))) continue;
      const angle = Math.atan2(2 * dot(a, b), dot(a, a) - dot(b, b)) / 2;
      for (const matrix of [outer, turn]) rotateAxes(matrix, a, b, angle);
      sheared = true;
      settled = false;
    }
  }
  const inner = turn.map((_, at) => turn[(at % 4) * 4 + (at >> 2)]);
  const nodes = (sheared ? [outer, inner] : [outer]).map(decompose);
  return nodes.every((node) => Object.values(node).flat().every(Number.isFinite)) ? nodes : [];
}

function rotateAxes(matrix: number[], a: number, b: number, angle: number): void {
  for (let row = 0; row < 3; row++) {
    const first = matrix[a + row];
    const second = matrix[b + row];
    matrix[a + row] = Math.cos(angle) * first + Math.sin(angle) * second;
    matrix[b + row] = Math.cos(angle) * second - Math.sin(angle) * first;
  }
}

function decompose(matrix: number[]): NodeTransform {
  const node: NodeTransform = { translation: [0, 0, 0], rotation: [0, 0, 0, 1], scale: [1, 1, 1] };
  MathUtils.decompose(matrix as mat4, node.translation, node.rotation, node.scale);
  const size = Math.hypot(...node.rotation);
  return { ...node, rotation: node.rotation.map((part) => part / size) as vec4 };
}
