// What the flags of a ray, an instance and a geometry make of a primitive.

import { GEOMETRY_OPAQUE, INSTANCE_FLAGS } from "../../layout";
import {
  INSTANCE_CULL_DISABLE,
  INSTANCE_FORCE_NO_OPAQUE,
  INSTANCE_FORCE_OPAQUE,
  RAY_CULL_BACK_FACING,
  RAY_CULL_FRONT_FACING,
  RAY_CULL_NO_OPAQUE,
  RAY_CULL_OPAQUE,
  RAY_NO_OPAQUE,
  RAY_OPAQUE,
  RAY_SKIP_TRIANGLES,
} from "../flags";
import { Ray } from "./ray";
import { Scene } from "./workspace";

export const CULLING_FLAGS =
  RAY_SKIP_TRIANGLES | RAY_CULL_OPAQUE | RAY_CULL_NO_OPAQUE | RAY_CULL_FRONT_FACING | RAY_CULL_BACK_FACING;

/** The ray's flags overrule the instance's, and those the geometry's. */
export function isOpaque(ray: Ray, packet: usize): bool {
  if (ray.flags & (RAY_OPAQUE | RAY_NO_OPAQUE)) return (ray.flags & RAY_OPAQUE) !== 0;
  const forced = load<u32>(ray.instance, INSTANCE_FLAGS) & (INSTANCE_FORCE_OPAQUE | INSTANCE_FORCE_NO_OPAQUE);
  return forced
    ? forced === INSTANCE_FORCE_OPAQUE
    : load<u32>(Scene.geometry(ray.sceneGeometry(packet)), GEOMETRY_OPAQUE) !== 0;
}

/** The ray flags that cull a triangle. */
export function cullingFlagsOf(opaque: bool, isFront: bool, instanceFlags: u32): u32 {
  const culledFace = select(RAY_CULL_FRONT_FACING, RAY_CULL_BACK_FACING, isFront);
  return (
    RAY_SKIP_TRIANGLES |
    select(RAY_CULL_OPAQUE, RAY_CULL_NO_OPAQUE, opaque) |
    select<u32>(0, culledFace, instanceFlags & INSTANCE_CULL_DISABLE)
  );
}
