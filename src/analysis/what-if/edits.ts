// What each what-if does to a scene. A BLAS is changed once, so that instances and scenes go on sharing its tree.

import { groupBy, groupsOf } from "../../model/collections.ts";
import { InputError } from "../../model/errors.ts";
import { BuildFlag, GeometryFlag, InstanceFlag } from "../../model/flags.ts";
import { memoize } from "../../model/memoize.ts";
import { determinant, IDENTITY, movedBox, transformPoints } from "../../model/space.ts";
import { type Geometry, triangleCorners } from "../../model/structures.ts";
import { formatCount } from "../../model/units.ts";
import { countBlasPrimitives } from "../../replay/blas.ts";
import type { BlasDescription } from "../../replay/index.ts";
import { findAlignment, undoRotation } from "./align.ts";
import { chooser, type Draft, type Placement } from "./draft.ts";
import { withCoordinates } from "./primitives.ts";
import { SPARE_TRIANGLES, splitThinTriangles } from "./remesh.ts";
import { mostTurned, splitGeometries } from "./split.ts";
import { dropDegenerate } from "./triangles.ts";
import type { InstanceChoice, WhatIf } from "./types.ts";

export type Edit = (draft: Draft) => Draft;

export const MAX_MERGED_PRIMITIVES = 16_000_000;

function freshBlas({ flags, shape }: BlasDescription, geometries: readonly Geometry[]): BlasDescription {
  return { flags, shape, geometries };
}

function replacing(choice: InstanceChoice, replace: (placement: Placement) => Placement | Placement[]): Edit {
  return (draft) => {
    const isChosen = chooser(draft, choice);
    return { ...draft, placements: draft.placements.flatMap((one) => (isChosen(one) ? replace(one) : one)) };
  };
}

function changingBlases(choice: InstanceChoice, change: (blas: BlasDescription) => BlasDescription): Edit {
  const changed = memoize(change);
  return replacing(choice, (placement) => ({ ...placement, blas: changed(placement.blas) }));
}

function movedGeometry(geometry: Geometry, transform: ArrayLike<number>): Geometry {
  if (geometry.kind === "aabbs") {
    const boxes = geometry.boxes.slice();
    for (let at = 0; at + 6 <= boxes.length; at += 6)
      boxes.set(movedBox(boxes.subarray(at, at + 6), transform), at);
    return withCoordinates(geometry, boxes);
  }
  const corners = transformPoints(triangleCorners(geometry), transform);
  // Facing is decided in the space of the BLAS, so a mirror that moves into it must not turn faces over.
  if (determinant(transform) < 0) {
    for (let at = 0; at < corners.length; at += 9) {
      const second = corners.slice(at + 3, at + 6);
      corners.copyWithin(at + 3, at + 6, at + 9).set(second, at + 6);
    }
  }
  return withCoordinates(geometry, corners);
}

function split(choice: InstanceChoice): Edit {
  let uses = new Map<BlasDescription, Placement[]>();
  const partsOf = memoize((blas: BlasDescription) => {
    const transform = mostTurned((uses.get(blas) ?? []).map((one) => one.transform));
    return splitGeometries(blas.geometries, transform).map((part) => freshBlas(blas, part));
  });
  const replace = replacing(choice, (placement) =>
    partsOf(placement.blas).map((blas) => ({ ...placement, blas })),
  );
  return (draft) => {
    uses = groupBy(draft.placements, ({ blas }) => blas);
    return replace(draft);
  };
}

function align(choice: InstanceChoice): Edit {
  const aligned = memoize((blas: BlasDescription) => {
    const { rotation } = findAlignment(blas.geometries);
    const geometries = blas.geometries.map((geometry) => movedGeometry(geometry, rotation));
    return { rotation, blas: freshBlas(blas, geometries) };
  });
  return replacing(choice, (placement) => {
    const { rotation, blas } = aligned(placement.blas);
    const transform = undoRotation(placement.transform, rotation);
    const baseTransform = placement.baseTransform && undoRotation(placement.baseTransform, rotation);
    return { ...placement, blas, transform, baseTransform };
  });
}

function mergePlacements(group: readonly Placement[]): Placement {
  const primitives = group.reduce((sum, { blas }) => sum + countBlasPrimitives(blas), 0);
  if (primitives > MAX_MERGED_PRIMITIVES) {
    throw new InputError(
      `The merged BLAS would hold ${formatCount(primitives)} primitives. Merge fewer instances.`,
    );
  }
  // Parts that share a transform keep it, and with it their alignment to the axes.
  const [first] = group;
  const isShared = group.every(({ transform }) =>
    IDENTITY.every((_, at) => transform[at] === first.transform[at]),
  );
  const geometries = group.flatMap(({ blas, transform }) =>
    isShared ? blas.geometries : blas.geometries.map((geometry) => movedGeometry(geometry, transform)),
  );
  const blas = freshBlas(first.blas, geometries);
  return isShared ? { ...first, blas } : { ...first, blas, transform: IDENTITY, baseTransform: undefined };
}

/** Instances that differ in mask or flags cannot be one, so each such kind is merged by itself. */
function merging(
  choice: InstanceChoice,
  setOf: (placement: Placement) => unknown,
  mergeSet: (set: readonly Placement[]) => Placement,
): Edit {
  return (draft) => {
    const isChosen = chooser(draft, choice);
    const sets = groupsOf(
      draft.placements.filter(isChosen),
      (one) => `${one.mask} ${one.flags} ${setOf(one)}`,
    );
    const others = draft.placements.filter((placement) => !isChosen(placement));
    return { ...draft, placements: [...others, ...sets.map(mergeSet)] };
  };
}

function merge(choice: InstanceChoice, sets: readonly number[][] = []): Edit {
  const positions = new Map(sets.flatMap((set, position) => set.map((instance) => [instance, position])));
  return merging(choice, ({ instance }) => positions.get(instance), mergePlacements);
}

function join(choice: InstanceChoice): Edit {
  const ids = new Map<BlasDescription, number>();
  const idOf = ({ blas }: Placement): number => ids.get(blas) ?? ids.set(blas, ids.size).size - 1;
  const models = new Map<string, BlasDescription>();
  return merging(
    choice,
    ({ transform }) => Array.from(transform).join(),
    (parts) => {
      const key = parts.map(idOf).sort().join();
      const blas = models.get(key) ?? mergePlacements(parts).blas;
      models.set(key, blas);
      return { ...parts[0], blas };
    },
  );
}

function opaque({ structures, geometries, geometriesOfEach }: WhatIf & { kind: "opaque" }): Edit {
  const markers = new Map(
    structures.map((structure, at) => {
      const chosen = geometriesOfEach?.[at] ?? geometries;
      const mark = (geometry: Geometry, index: number): Geometry =>
        !chosen || chosen.includes(index)
          ? { ...geometry, flags: geometry.flags | GeometryFlag.opaque }
          : geometry;
      return [
        structure,
        memoize((blas: BlasDescription) => ({ ...blas, geometries: blas.geometries.map(mark) })),
      ];
    }),
  );
  return replacing({ structures }, (placement) => ({
    ...placement,
    blas: markers.get(placement.structure)?.(placement.blas) ?? placement.blas,
    flags: placement.flags & ~InstanceFlag.forceNoOpaque,
  }));
}

function fastTraceFlags(flags: number): number {
  return (flags | BuildFlag.preferFastTrace) & ~BuildFlag.preferFastBuild;
}

function withTlas({ structures }: InstanceChoice, editBlases: Edit, editTlas: Edit): Edit {
  return (draft) => editBlases(structures?.includes(draft.tlas) ? editTlas(draft) : draft);
}

export function editOf(whatIf: WhatIf): Edit {
  switch (whatIf.kind) {
    case "split":
      return split(whatIf);
    case "align":
      return align(whatIf);
    case "merge":
      return merge(whatIf, whatIf.sets);
    case "join":
      return join(whatIf);
    case "drop":
      return replacing(whatIf, () => []);
    case "opaque":
      return opaque(whatIf);
    case "split-triangles":
      return changingBlases(whatIf, (blas) =>
        freshBlas(blas, splitThinTriangles(blas.geometries, SPARE_TRIANGLES / whatIf.structures.length)),
      );
    case "drop-degenerate":
      return changingBlases(whatIf, (blas) => freshBlas(blas, dropDegenerate(blas.geometries)));
    case "rebuild":
      return withTlas(
        whatIf,
        changingBlases(whatIf, (blas) => (blas.base ? freshBlas(blas, blas.geometries) : blas)),
        (draft) => ({
          ...draft,
          placements: draft.placements.map((one) => ({ ...one, baseTransform: undefined })),
        }),
      );
    case "fast-trace":
      return withTlas(
        whatIf,
        changingBlases(whatIf, (blas) => ({ ...blas, tree: undefined, flags: fastTraceFlags(blas.flags) })),
        (draft) => ({ ...draft, flags: fastTraceFlags(draft.flags) }),
      );
    case "reshape": {
      const reshaped = memoize((blas: BlasDescription) => ({
        ...blas,
        tree: undefined,
        shape: { ...blas.shape, ...whatIf.shape },
      }));
      return (draft) => ({
        ...draft,
        shape: { ...draft.shape, ...whatIf.shape },
        placements: draft.placements.map((one) => ({ ...one, blas: reshaped(one.blas) })),
      });
    }
    case "first-hit":
      return (draft) => draft;
  }
}
