// Every flag has the value that Vulkan gives it, whatever file it was read from.

export const BuildFlag = {
  allowUpdate: 0x1,
  allowCompaction: 0x2,
  preferFastTrace: 0x4,
  preferFastBuild: 0x8,
  lowMemory: 0x10,
} as const;

export const GeometryFlag = {
  opaque: 0x1,
  noDuplicateAnyHit: 0x2,
} as const;

export const InstanceFlag = {
  cullDisable: 0x1,
  flipFacing: 0x2,
  forceOpaque: 0x4,
  forceNoOpaque: 0x8,
} as const;

export const RayFlag = {
  opaque: 0x1,
  noOpaque: 0x2,
  terminateOnFirstHit: 0x4,
  skipClosestHit: 0x8,
  cullBackFacing: 0x10,
  cullFrontFacing: 0x20,
  cullOpaque: 0x40,
  cullNoOpaque: 0x80,
  skipTriangles: 0x100,
  skipAabbs: 0x200,
} as const;

/** The flags of a ray tracing pipeline that change what its rays can hit. */
export const PipelineFlag = {
  skipTriangles: 0x1000,
  skipAabbs: 0x2000,
} as const;

/** Hit kinds of triangles. Intersection shaders report their own, from 0 to 127. */
export const HitKind = {
  frontFacing: 0xfe,
  backFacing: 0xff,
} as const;

/** The names of the bits set in `value`, from one of the tables above. */
export function flagNames<Name extends string>(table: Record<Name, number>, value: number): Name[] {
  return (Object.keys(table) as Name[]).filter((name) => value & table[name]);
}
