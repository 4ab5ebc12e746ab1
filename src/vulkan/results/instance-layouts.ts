// The layouts of an instance: the plain one, and the three of VK_NV_ray_tracing_motion_blur.

import type { InstanceInputs } from "../../recorder/build-content.ts";

export const INSTANCE_BYTES = 64;
const TRANSFORM_FLOATS = 12;
const MotionType = { still: 0, matrix: 1, scaleRotateTranslate: 2 } as const;
/** By `MotionType`: the bytes before the fields that all layouts share. */
const TRANSFORMS_BYTES = [48, 96, 128];
/** A motion instance starts with its type and flags. */
const MOTION_HEAD_BYTES = 8;

/** A VkSRTDataNV as three rows of four. */
function composed([sx, a, b, px, sy, c, py, sz, pz, x, y, z, w, ...shift]: number[]): number[] {
  const scale = [
    [sx, a, b, px],
    [0, sy, c, py],
    [0, 0, sz, pz],
  ];
  const rotation = [
    [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
    [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
    [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
  ];
  return rotation.flatMap((row, line) =>
    [0, 1, 2, 3].map((column) =>
      row.reduce((sum, factor, k) => sum + factor * scale[k][column], column === 3 ? shift[line] : 0),
    ),
  );
}

/** Reads one as it stands at time 0, where plain trace calls see it. Returns whether it moves. */
export function readInstance(
  view: DataView,
  strideBytes: number,
  index: number,
  instances: InstanceInputs,
): boolean {
  const hasMotion = strideBytes > INSTANCE_BYTES;
  const type = hasMotion ? view.getUint32(index * strideBytes, true) : MotionType.still;
  const start = index * strideBytes + (hasMotion ? MOTION_HEAD_BYTES : 0);
  if (type >= TRANSFORMS_BYTES.length) return true;
  if (type === MotionType.scaleRotateTranslate) {
    const values = Array.from({ length: 16 }, (_, cell) => view.getFloat32(start + cell * 4, true));
    instances.transform.set(composed(values), index * TRANSFORM_FLOATS);
  } else {
    for (let cell = 0; cell < TRANSFORM_FLOATS; cell++)
      instances.transform[index * TRANSFORM_FLOATS + cell] = view.getFloat32(start + cell * 4, true);
  }
  const at = start + TRANSFORMS_BYTES[type];
  instances.customIndex[index] = view.getUint32(at, true) & 0xffffff;
  instances.mask[index] = view.getUint8(at + 3);
  instances.sbtOffset[index] = view.getUint32(at + 4, true) & 0xffffff;
  instances.flags[index] = view.getUint8(at + 7);
  instances.blasAddress[index] = view.getBigUint64(at + 8, true);
  return type !== MotionType.still;
}
