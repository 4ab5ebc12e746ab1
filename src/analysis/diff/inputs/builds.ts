// The flags and layouts with which an object was built, and how they differ between two captures.
import { BuildFlag, GeometryFlag } from "../../../model/flags.ts";
import type { Build, GeometryInfo } from "../../../model/structures.ts";
import { changeOfPairs, flagsText, type InputChange, ownerAmong } from "./input-change.ts";

export type BuildInputs = Pick<Build, "flags" | "geometries">;

/** Pairs by position where both sides have as many. Otherwise only a value that a whole side shares is compared. */
function pairsOf<Value>(before: readonly Value[], after: readonly Value[]): [Value, Value][] {
  const [was, is] = [before, after].map((values) => [...values].sort());
  if (was.length === is.length && was.every((value, at) => value === is[at])) return [];
  if (before.length === after.length) return before.map((value, at) => [value, after[at]]);
  return new Set(before).size === 1 && new Set(after).size === 1 ? [[before[0], after[0]]] : [];
}

export function compareBuilds(before: readonly BuildInputs[], after: readonly BuildInputs[]): InputChange[] {
  const compare = <Value>(
    input: string,
    noun: string,
    read: (build: BuildInputs) => (Value | undefined)[],
    show: (value: Value) => string,
  ): InputChange[] => {
    const pairs = pairsOf(before.flatMap(read), after.flatMap(read));
    return changeOfPairs(input, pairs, ownerAmong(pairs.length, noun, input), show);
  };
  const ofGeometries = <Value>(
    input: string,
    read: (info: GeometryInfo) => Value | undefined,
    show: (it: Value) => string,
  ) => compare(input, "geometries", ({ geometries }) => geometries.map(read), show);
  return [
    ...compare(
      "build flags",
      "structures",
      ({ flags }) => [flags],
      (flags) => flagsText(BuildFlag, flags),
    ),
    ...ofGeometries(
      "geometry flags",
      ({ flags }) => flags,
      (flags) => flagsText(GeometryFlag, flags),
    ),
    ...ofGeometries("vertex format", ({ layout }) => layout?.vertexFormat, String),
    ...ofGeometries(
      "stride",
      ({ layout }) => layout?.strideBytes,
      (bytes) => `${bytes} bytes`,
    ),
    ...ofGeometries(
      "indices",
      ({ layout }) => layout && (layout.indexBits ?? 0),
      (bits) => (bits ? `${bits} bits` : "none"),
    ),
  ];
}
