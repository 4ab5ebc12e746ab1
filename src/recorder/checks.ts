// The recorder is called from untyped JavaScript too. What would make a file unreadable is refused at the call.
import { InputError } from "../model/errors.ts";
import type { Geometry, Instances } from "../model/structures.ts";

export function checkWhole(subject: string, value: number): void {
  if (!Number.isInteger(value) || value < 0)
    throw new InputError(`${subject} must be a whole number, not ${value}.`);
}

export function checkSpan({
  stage,
  name,
  beginNs,
  endNs,
}: Record<"stage" | "name" | "beginNs" | "endNs", unknown>): void {
  if (typeof stage !== "string" || typeof name !== "string")
    throw new InputError("A span's `stage` and `name` must be strings.");
  if (typeof beginNs !== "bigint" || typeof endNs !== "bigint")
    throw new InputError("A span's `beginNs` and `endNs` must be bigints.");
}

export function checkOutcome(outcome: unknown): void {
  const isValid =
    typeof outcome === "object"
      ? typeof (outcome as { t?: unknown } | null)?.t === "number"
      : outcome === "miss" || outcome === "occluded" || outcome === "unknown";
  if (isValid) return;
  throw new InputError(
    'A ray\'s `outcome` must be "miss", "occluded", "unknown", or a hit: { t, instance, geometry, primitive, hitKind }.',
  );
}

type ArrayType = new (length: number) => ArrayLike<unknown>;

function checkArray(name: string, values: unknown, Type: ArrayType, length?: number): void {
  if (values instanceof Type && values.length === (length ?? values.length)) return;
  throw new InputError(
    `\`${name}\` must be a ${Type.name}${length === undefined ? "" : ` of length ${length}`}.`,
  );
}

export function checkGeometry(geometry: Geometry): void {
  checkWhole("A geometry's `flags`", geometry.flags);
  if (geometry.kind === "aabbs") {
    checkArray("boxes", geometry.boxes, Float32Array);
  } else if (geometry.kind === "triangles") {
    checkArray("positions", geometry.positions, Float32Array);
    if (geometry.indices) checkArray("indices", geometry.indices, Uint32Array);
    if (geometry.transform) checkArray("transform", geometry.transform, Float32Array, 12);
  } else {
    throw new InputError('A geometry\'s `kind` must be "triangles" or "aabbs".');
  }
}

export function checkInstances(instances: Omit<Instances, "blas">): void {
  const { count } = instances;
  checkArray("transform", instances.transform, Float32Array, count * 12);
  checkArray("blasAddress", instances.blasAddress, BigUint64Array, count);
  for (const name of ["customIndex", "sbtOffset"] as const)
    checkArray(name, instances[name], Uint32Array, count);
  for (const name of ["mask", "flags"] as const) checkArray(name, instances[name], Uint8Array, count);
}
