// The objects of a capture: its structures, under the identities that last from one run to the next.

import { isEmpty, unionOf } from "../../model/boxes.ts";
import type { Capture } from "../../model/capture.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import type { BuildIndex, StructureIndex } from "../../model/common.ts";
import { BuildFlag, GeometryFlag } from "../../model/flags.ts";
import { geometryHash, loadContentHasher } from "../../model/hashes.ts";
import { residentBuilds, structureName } from "../../model/scene.ts";
import { type Box, emptyBox, growBox, movedBox } from "../../model/space.ts";
import { type Build, countPrimitives, type StructureType } from "../../model/structures.ts";
import { emptyCost } from "../../replay/index.ts";
import { boundGeometries } from "../../replay/primitives.ts";
import { builtPrimitiveCount, hasBuildHistory } from "../statistics/build-history.ts";
import { addFigures, type Figures, sumFigures } from "./figures.ts";
import type { BuildInputs } from "./inputs/builds.ts";
import { type Placement, placementsOf } from "./inputs/instances.ts";
import { costFigures, type Traversal } from "./traversal.ts";

/** Properties whose change explains a change in cost. Each reads after "now" and "no longer". */
export type Trait =
  | "opaque"
  | "compacted"
  | "refitted"
  | "updatable"
  | "built for fast tracing"
  | "built for fast building"
  | "built for low memory";

/** The structures of one name; or, without a name, those of one content. */
export interface ObjectProfile {
  type: StructureType;
  name: string;
  /** False where `name` is only a type and a number. */
  named: boolean;
  structures: StructureIndex[];
  /** Of BLASes. That of a TLAS holds addresses, and so differs from run to run. */
  contentHashes: bigint[];
  /** In the world, around all its instances. Absent where it has none. */
  box?: Box;
  /** Whether all its structures have the trait. Absent where the file does not say. */
  traits: Partial<Record<Trait, boolean>>;
  figures: Figures;
  /** Of its vertices and indices alone, without flags. */
  shapeHashes: bigint[];
  builds: BuildInputs[];
  placements: Placement[];
  /** Refits since its structures were last built in full. */
  refitCount: number;
}

function traitsOf(builds: readonly Build[], withHistory: boolean): ObjectProfile["traits"] {
  const flagged = (flag: number): boolean => builds.every(({ flags }) => flags & flag);
  return {
    opaque: builds.every(({ geometries }) => geometries.every(({ flags }) => flags & GeometryFlag.opaque)),
    ...(withHistory && {
      compacted: builds.every(({ kind }) => kind === "compact"),
      refitted: builds.every(({ updateCount }) => updateCount),
    }),
    updatable: flagged(BuildFlag.allowUpdate),
    "built for fast tracing": flagged(BuildFlag.preferFastTrace),
    "built for fast building": flagged(BuildFlag.preferFastBuild),
    "built for low memory": flagged(BuildFlag.lowMemory),
  };
}

/** Per structure, the one that stands for it: an original that no ray saw is part of its compacted copy. */
function compactedCopiesOf(
  capture: Capture,
  resident: ReadonlyMap<StructureIndex, BuildIndex>,
): StructureIndex[] {
  const copies = [...capture.structures.keys()];
  for (const { kind, source, structure } of capture.builds.toReversed()) {
    if (source === undefined || kind === "update") continue;
    const original = capture.builds[source].structure;
    if (!resident.has(original)) copies[original] = copies[structure];
  }
  return copies;
}

function buildFigures(builds: readonly Build[]): Figures {
  const figures = { buildCount: 0, updateCount: 0, builtPrimitiveCount: 0 };
  for (const build of builds) {
    if (build.beforeTrigger || (build.kind !== "build" && build.kind !== "update")) continue;
    figures[build.kind === "build" ? "buildCount" : "updateCount"]++;
    figures.builtPrimitiveCount += builtPrimitiveCount(build);
  }
  return figures;
}

interface Shape {
  hash: bigint;
  /** Around all its instances. */
  box: Box;
}

async function shapesOf(
  capture: Capture,
  resident: ReadonlyMap<StructureIndex, BuildIndex>,
  placements: ReadonlyMap<StructureIndex, Placement[]>,
): Promise<Map<StructureIndex, Shape>> {
  const hasher = await loadContentHasher();
  const shapes = new Map<StructureIndex, Shape>();
  for (const [structure, build] of resident) {
    if (capture.structures[structure].type !== "blas") continue;
    const geometries = await capture.readGeometry(build);
    const local = boundGeometries(geometries);
    const box = emptyBox();
    if (!isEmpty(local))
      for (const { transform } of placements.get(structure) ?? []) growBox(box, movedBox(local, transform));
    shapes.set(structure, {
      box,
      hash: geometryHash(
        hasher,
        geometries.map((one) => ({ ...one, flags: 0 })),
      ),
    });
  }
  return shapes;
}

export async function profileObjects(
  capture: Capture,
  traversal: Traversal | undefined,
  frameCount: number,
): Promise<ObjectProfile[]> {
  const { structures, builds } = capture;
  const resident = new Map(residentBuilds(capture).map((build) => [builds[build].structure, build]));
  const copies = compactedCopiesOf(capture, resident);
  const buildsOf = groupBy(builds, (build) => copies[build.structure]);
  const placements = await placementsOf(capture, resident);
  const shapes = await shapesOf(capture, resident, placements);
  const withHistory = hasBuildHistory(capture);

  const versionOf = (structure: StructureIndex): Build =>
    builds[resident.get(structure) ?? -1] ?? buildsOf.get(structure)?.at(-1);
  const nameOf = (structure: StructureIndex): string | undefined =>
    structures[structure].name ||
    buildsOf
      .get(structure)
      ?.map((build) => structures[build.structure].name)
      .find(Boolean);
  const figuresOf = (structure: StructureIndex): Figures => {
    const { type, sizeBytes } = structures[structure];
    const version = versionOf(structure);
    const held = Number(resident.has(structure));
    const figures: Figures = {
      structureBytes: held && sizeBytes,
      blasCount: type === "blas" ? held : 0,
      instanceCount:
        type === "blas" ? (placements.get(structure)?.length ?? 0) : held * version.instanceCount,
      triangleCount: held * countPrimitives(version, "triangles"),
      aabbCount: held * countPrimitives(version, "aabbs"),
    };
    if (withHistory) addFigures(figures, buildFigures(buildsOf.get(structure) ?? []), 1 / frameCount);
    if (traversal) {
      addFigures(figures, traversal.structures.get(structure) ?? costFigures(emptyCost()), 1 / frameCount);
    }
    return figures;
  };

  const groups = groupBy(buildsOf.keys(), (structure) => {
    const { type } = structures[structure];
    const name = nameOf(structure);
    if (name) return `${type} named ${name}`;
    return type === "blas" ? `${type} of ${versionOf(structure).contentHash}` : type;
  });
  return [...groups.values()].map((members) => {
    const { type } = structures[members[0]];
    const name = nameOf(members[0]);
    const versions = members.map(versionOf);
    const ownShapes = members.flatMap((structure) => shapes.get(structure) ?? []);
    const box = unionOf(ownShapes.map((shape) => shape.box));
    return {
      type,
      name: name ?? structureName(capture, members[0]),
      named: name !== undefined,
      structures: members,
      contentHashes: type === "blas" ? [...new Set(versions.map(({ contentHash }) => contentHash))] : [],
      box: isEmpty(box) ? undefined : box,
      traits: traitsOf(versions, withHistory),
      figures: sumFigures(members.map(figuresOf)),
      shapeHashes: ownShapes.map(({ hash }) => hash),
      builds: versions.map(({ flags, geometries }) => ({ flags, geometries })),
      placements: members.flatMap((structure) => placements.get(structure) ?? []),
      refitCount: sumOf(versions, ({ updateCount = 0 }) => updateCount),
    };
  });
}
