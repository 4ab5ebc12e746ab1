// Finds the objects that a user means.

import type { CaptureTables } from "../../model/capture.ts";
import type { StructureIndex } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { matchesPattern } from "../../model/names.ts";
import { residentBuilds, structureName } from "../../model/scene.ts";
import type { StructureType } from "../../model/structures.ts";
import type { InstanceChoice } from "./types.ts";

const LISTED_NAMES = 8;

function candidates(tables: CaptureTables, types: readonly StructureType[]): StructureIndex[] {
  return residentBuilds(tables)
    .map((build) => tables.builds[build].structure)
    .filter((structure) => types.includes(tables.structures[structure].type));
}

/** The parts of a list, unless the whole of it is a name. */
function listItems(tables: CaptureTables, text: string): string[] {
  return tables.structures.some(({ name }) => name === text)
    ? [text]
    : text.split(",").map((item) => item.trim());
}

/** Takes names, patterns with `*` and structure numbers, joined by commas. */
export function chooseStructures(
  tables: CaptureTables,
  text: string,
  types: readonly StructureType[] = ["blas"],
): StructureIndex[] {
  const all = candidates(tables, types);
  const chosen = listItems(tables, text).flatMap((item) => {
    const named = all.filter((structure) => matchesPattern(item, structureName(tables, structure)));
    const found = named.length > 0 ? named : all.filter((structure) => String(structure) === item);
    if (found.length > 0) return found;
    const names = [...new Set(all.map((structure) => `"${structureName(tables, structure)}"`))];
    const more = names.length > LISTED_NAMES ? " and more, which `rayscope info --full` lists" : "";
    const kinds = types.map((type) => type.toUpperCase()).join(" or ");
    throw new InputError(
      `no ${kinds} matches "${item}". It has ${names.slice(0, LISTED_NAMES).join(", ") || "none"}${more}.`,
    );
  });
  return [...new Set(chosen)];
}

/** Takes instance numbers, ranges such as `4-9`, and BLAS names that stand for all their instances. */
export function chooseInstances(tables: CaptureTables, text: string): InstanceChoice {
  const count = tables.builds.reduce((most, { instanceCount }) => Math.max(most, instanceCount), 0);
  const instances = new Set<number>();
  const structures = new Set<StructureIndex>();
  for (const item of listItems(tables, text)) {
    const range = /^(\d+)(?:-(\d+))?$/.exec(item);
    if (!range) {
      for (const structure of chooseStructures(tables, item)) structures.add(structure);
      continue;
    }
    const [first, last] = [Number(range[1]), Number(range[2] ?? range[1])];
    if (count === 0) throw new InputError("it has no instances.");
    if (first > last || last >= count)
      throw new InputError(`it has no instance ${item}. Choose from 0 to ${count - 1}.`);
    for (let instance = first; instance <= last; instance++) instances.add(instance);
  }
  return { instances: [...instances], structures: [...structures] };
}
