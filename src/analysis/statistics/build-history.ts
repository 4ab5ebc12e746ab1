import type { Capture } from "../../model/capture.ts";
import { sumOf } from "../../model/collections.ts";
import type { Build } from "../../model/structures.ts";

/** Whether the builds are events. A driver's dump has one for each structure, and does not say when that ran. */
export function hasBuildHistory({ format, builds }: Capture): boolean {
  return format === "rayscope" && !builds.some(({ hasTree }) => hasTree);
}

/** Triangles and boxes, or instances. */
export function builtPrimitiveCount({ geometries, instanceCount }: Build): number {
  return instanceCount + sumOf(geometries, ({ primitiveCount }) => primitiveCount);
}
