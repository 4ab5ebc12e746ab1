// Finds the objects that a user means. Every option takes the same forms, joined by commas: a name, a pattern with `*`,
// `BLAS 3`, `instance 7`, a range such as `instance 4-9`, or a bare number or range of the option's own kind.

import type { Capture, CaptureTables } from "../../model/capture.ts";
import { NONE, type StructureIndex } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { matchesPattern } from "../../model/names.ts";
import { residentBuilds, structureName, typeOfBuild } from "../../model/scene.ts";
import type { StructureType } from "../../model/structures.ts";

const LISTED_NAMES = 8;
const NUMBERED =
  /^(?:(?<noun>instance|[bt]las|structure)(?:e?s)?[\s:#]*)?(?<first>\d+)(?:\s*[-–]\s*(?<last>\d+))?$/i;

interface Chosen {
  instances: number[];
  structures: StructureIndex[];
}

function instancesIn(tables: CaptureTables, first: number, last: number): number[] {
  const count = tables.builds.reduce((most, { instanceCount }) => Math.max(most, instanceCount), 0);
  if (count === 0) throw new InputError("it has no instances.");
  if (first > last || last >= count) {
    const range = first === last ? first : `${first}-${last}`;
    throw new InputError(`it has no instance ${range}. Choose from 0 to ${count - 1}.`);
  }
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

function choose(
  tables: CaptureTables,
  text: string,
  types: readonly StructureType[],
  bareNumbers: "instance" | "structure",
): Chosen {
  const all = residentBuilds(tables)
    .filter((build) => types.includes(typeOfBuild(tables, build)))
    .map((build) => tables.builds[build].structure);
  const chooseItem = (item: string): Partial<Chosen> => {
    const { noun: written, first, last = first } = NUMBERED.exec(item)?.groups ?? {};
    const noun = first && (written ?? bareNumbers).toLowerCase();
    const named = all.filter((structure) => matchesPattern(item, structureName(tables, structure)));
    const isBareInstance = noun === "instance" && !written;
    if (named.length > 0 && !isBareInstance) return { structures: named };
    if (noun === "instance") return { instances: instancesIn(tables, Number(first), Number(last)) };
    const structures = all.filter(
      (structure) =>
        [tables.structures[structure].type, "structure"].includes(noun) &&
        structure >= Number(first) &&
        structure <= Number(last),
    );
    if (structures.length > 0) return { structures };
    const names = [...new Set(all.map((structure) => `"${structureName(tables, structure)}"`))];
    const more = names.length > LISTED_NAMES ? " and more, which `rayscope info --full` lists" : "";
    const kinds = types.map((type) => type.toUpperCase()).join(" or ");
    throw new InputError(
      `no ${kinds} matches "${item}". It has ${names.slice(0, LISTED_NAMES).join(", ") || "none"}${more}.`,
    );
  };
  const isOneName = tables.structures.some(({ name }) => name === text);
  const items = (isOneName ? [text] : text.split(",").map((item) => item.trim())).map(chooseItem);
  return {
    instances: [...new Set(items.flatMap(({ instances = [] }) => instances))],
    structures: [...new Set(items.flatMap(({ structures = [] }) => structures))],
  };
}

/** For a change to structures. An instance stands for its BLAS. */
export async function chooseStructures(
  capture: Capture,
  text: string,
  types: readonly StructureType[] = ["blas"],
): Promise<StructureIndex[]> {
  const { instances, structures } = choose(capture, text, types, "structure");
  if (instances.length === 0) return structures;
  const chosen = new Set(structures);
  for (const build of residentBuilds(capture).filter((one) => typeOfBuild(capture, one) === "tlas")) {
    const { blas } = await capture.readInstances(build);
    for (const instance of instances) if ((blas[instance] ?? NONE) !== NONE) chosen.add(blas[instance]);
  }
  if (chosen.size === 0) throw new InputError(`"${text}" names only instances that have no BLAS.`);
  return [...chosen];
}

/** For a change to instances. A BLAS stands for all of its own. */
export function chooseInstances(tables: CaptureTables, text: string): Chosen {
  return choose(tables, text, ["blas"], "instance");
}
