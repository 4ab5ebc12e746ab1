import { NONE, type StructureIndex } from "../../model/common.ts";
import { transformAt } from "../../model/space.ts";
import type { BlasDescription, SceneDescription } from "../../replay/index.ts";
import type { InstanceChoice } from "./types.ts";

/** What stands in for one captured instance: at first itself, later perhaps its parts, or nothing. */
export interface Placement {
  instance: number;
  structure: StructureIndex;
  blas: BlasDescription;
  transform: ArrayLike<number>;
  /** Where it was when a refitted TLAS was last built in full. */
  baseTransform?: ArrayLike<number>;
  mask: number;
  flags: number;
}

/** A scene while what-ifs edit it. Each placement remembers its origin, so that edits can follow each other. */
export interface Draft extends Pick<SceneDescription, "flags" | "shape"> {
  tlas: StructureIndex;
  placements: Placement[];
}

export function startDraft(
  scene: SceneDescription,
  tlas: StructureIndex,
  owners: readonly StructureIndex[],
): Draft {
  const { instances, blases, baseTransforms, flags, shape } = scene;
  const isRefit = baseTransforms?.length === instances.transform.length;
  const placements: Placement[] = [];
  for (const [instance, position] of instances.blas.entries()) {
    if (position === NONE) continue;
    placements.push({
      instance,
      structure: owners[position],
      blas: blases[position],
      transform: transformAt(instances.transform, instance),
      baseTransform: isRefit ? transformAt(baseTransforms, instance) : undefined,
      mask: instances.mask[instance],
      flags: instances.flags[instance],
    });
  }
  return { tlas, flags, shape, placements };
}

export function finishDraft({ flags, shape, placements }: Draft): SceneDescription {
  const blases = [...new Set(placements.map(({ blas }) => blas))];
  const positions = new Map(blases.map((blas, position) => [blas, position]));
  const column = (transformOf: (placement: Placement) => ArrayLike<number>): Float32Array => {
    const values = new Float32Array(placements.length * 12);
    for (const [row, placement] of placements.entries()) values.set(transformOf(placement), row * 12);
    return values;
  };
  const isRefit = placements.some(({ baseTransform }) => baseTransform);
  return {
    flags,
    shape,
    blases,
    renumbered: true,
    baseTransforms: isRefit ? column((one) => one.baseTransform ?? one.transform) : undefined,
    instances: {
      count: placements.length,
      transform: column((one) => one.transform),
      mask: Uint8Array.from(placements, (one) => one.mask),
      flags: Uint8Array.from(placements, (one) => one.flags),
      blas: Uint32Array.from(placements, (one) => positions.get(one.blas) ?? NONE),
    },
  };
}

export function chooser(draft: Draft, choice: InstanceChoice): (placement: Placement) => boolean {
  const instances = new Set((choice.tlas ?? draft.tlas) === draft.tlas ? choice.instances : []);
  const structures = new Set(choice.structures);
  return ({ instance, structure }) => instances.has(instance) || structures.has(structure);
}
