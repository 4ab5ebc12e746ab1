import type { CaptureTables } from "./capture.ts";
import type { BuildIndex, Sequence, StructureIndex } from "./common.ts";
import type { StructureType } from "./structures.ts";

export type SceneTables = Pick<CaptureTables, "structures" | "builds" | "dispatches">;

export function typeOfBuild(tables: Omit<SceneTables, "dispatches">, build: BuildIndex): StructureType {
  return tables.structures[tables.builds[build].structure].type;
}

/** Answers which version of a structure was current at a moment. */
export class BuildHistory {
  readonly #tables: SceneTables;
  readonly #byStructure: BuildIndex[][];

  constructor(tables: SceneTables) {
    this.#tables = tables;
    this.#byStructure = tables.structures.map(() => []);
    for (const [index, build] of tables.builds.entries()) this.#byStructure[build.structure].push(index);
  }

  /** Oldest first. Empty for `NONE`. */
  buildsOf(structure: StructureIndex): readonly BuildIndex[] {
    return this.#byStructure[structure] ?? [];
  }

  /** The last build before `sequence`: what a dispatch at that moment finds in the structure's memory. */
  buildAt(structure: StructureIndex, sequence: Sequence): BuildIndex | undefined {
    return this.buildsOf(structure).findLast((index) => this.#tables.builds[index].sequence < sequence);
  }
}

/**
 * The scene to count and to show: one build per structure, as the last dispatch of its lifetime saw it.
 * That leaves out what no dispatch could see, such as the original of a compacted copy. Without
 * dispatches, it is the last build of every structure. Micromaps are no part of it.
 */
export function residentBuilds(tables: SceneTables): BuildIndex[] {
  return lastSeenBuilds(tables).filter((build) => typeOfBuild(tables, build) !== "micromap");
}

/** The same for the micromaps. */
export function residentMicromaps(tables: SceneTables): BuildIndex[] {
  return lastSeenBuilds(tables).filter((build) => typeOfBuild(tables, build) === "micromap");
}

function lastSeenBuilds(tables: SceneTables): BuildIndex[] {
  const history = new BuildHistory(tables);
  return tables.structures.flatMap(({ destroyedAt = Number.POSITIVE_INFINITY }, structure) => {
    if (tables.dispatches.length === 0) return history.buildsOf(structure).at(-1) ?? [];
    const last = tables.dispatches.findLast((dispatch) => dispatch.sequence < destroyedAt);
    return (last && history.buildAt(structure, last.sequence)) ?? [];
  });
}

/** A structure's debug name, or its type and number where it has none. */
export function structureName(tables: Pick<CaptureTables, "structures">, index: StructureIndex): string {
  const { name, type } = tables.structures[index];
  return name || `${type.toUpperCase()} ${index}`;
}
