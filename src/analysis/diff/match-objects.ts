// Finds each object of one capture in the other. Addresses and the order of creation play no part.

import { contains, diagonal, unionOf } from "../../model/boxes.ts";
import type { Box } from "../../model/space.ts";
import { isOneToOne, type Match, Matcher, otherSide, SIDES, type Side, type Sides } from "./matching.ts";
import type { ObjectProfile } from "./objects.ts";

/** The last three are guesses. */
export type ObjectEvidence = "name" | "content" | "name-stem" | "place" | "primitive-count" | "elimination";

type ObjectMatcher = Matcher<ObjectProfile, ObjectEvidence>;

/** How far two boxes may differ and still be one place, as a part of their diagonal. */
const PLACE_SLACK = 0.05;
/** Matching by place compares every pair, so it is left out beyond this many. */
const MAX_PLACE_PAIRS = 4_000_000;

const nameKey = ({ type, name }: ObjectProfile): string => `${type} ${name}`;

function unnumberedName(object: ObjectProfile): string[] {
  return object.named ? [nameKey(object).replace(/0x[\da-f]+|\d+/gi, "#")] : [];
}

function hasUnnamedSide(group: Sides<ObjectProfile[]>): boolean {
  return SIDES.some((side) => group[side].every(({ named }) => !named));
}

/** The names that this one could be a part of, longest first: `gourd part` and `gourd` for `gourd part 7`. */
function stemsOf({ type, name }: ObjectProfile): string[] {
  const ends = [...name.matchAll(/(?<=[\p{L}\p{N}])[^\p{L}\p{N}]|(?<=\p{L})\p{N}/gu)];
  return ends.map(({ index }) => `${type} ${name.slice(0, index)}`).reverse();
}

/** Joins `gourd part 7` to `gourd` of the other side, also where a part that kept the name has matched it. */
function matchParts(matcher: ObjectMatcher): void {
  const primitives = ({ figures }: ObjectProfile): number =>
    (figures.triangleCount ?? 0) + (figures.aabbCount ?? 0);
  for (const side of SIDES) {
    const wholeSide = otherSide(side);
    const shrunk = matcher.matches.filter(
      (match) =>
        match.by === "name" &&
        isOneToOne(match) &&
        primitives(match[side][0]) < primitives(match[wholeSide][0]),
    );
    const joined = new Map(shrunk.map((match) => [nameKey(match[wholeSide][0]), match]));
    const wholes = new Map(
      [...matcher.left[wholeSide]].filter(({ named }) => named).map((it) => [nameKey(it), it]),
    );
    for (const part of matcher.left[side]) {
      const stem = part.named ? stemsOf(part).find((key) => joined.has(key) || wholes.has(key)) : undefined;
      if (stem === undefined) continue;
      const whole = wholes.get(stem);
      if (whole && !joined.has(stem)) {
        matcher.add("name-stem", { before: [], after: [], [wholeSide]: [whole] });
        joined.set(stem, matcher.matches[matcher.matches.length - 1]);
      }
      joined.get(stem)?.[side].push(part);
      matcher.left[side].delete(part);
    }
  }
}

function samePlace(a: Box, b: Box): boolean {
  const slack = PLACE_SLACK * Math.max(diagonal(a), diagonal(b));
  return contains(a, b, slack) && contains(b, a, slack);
}

type Placed = ObjectProfile & { box: Box };

function matchPlaces(matcher: ObjectMatcher): void {
  const { left } = matcher;
  if (left.before.size * left.after.size > MAX_PLACE_PAIRS) return;
  // Smallest first, so that a floor does not claim what stands on it.
  const placedOn = (side: Side): Placed[] =>
    [...left[side]]
      .filter((it): it is Placed => Boolean(it.box))
      .sort((a, b) => diagonal(a.box) - diagonal(b.box));
  const placed = { before: placedOn("before"), after: placedOn("after") };
  // Interleaved parts each fill nearly the box of their whole, so the side with fewer objects chooses first.
  for (const side of left.before.size <= left.after.size ? SIDES : SIDES.toReversed()) {
    const other = otherSide(side);
    for (const whole of placed[side]) {
      if (!left[side].has(whole)) continue;
      const slack = PLACE_SLACK * diagonal(whole.box);
      const parts = placed[other].filter((it) => left[other].has(it) && contains(whole.box, it.box, slack));
      if (parts.length === 0 || !samePlace(whole.box, unionOf(parts.map(({ box }) => box)))) continue;
      const peers = placed[side].filter((it) => left[side].has(it) && samePlace(whole.box, it.box));
      matcher.add("place", { before: [], after: [], [side]: peers, [other]: parts });
    }
  }
}

export function matchObjects(
  before: readonly ObjectProfile[],
  after: readonly ObjectProfile[],
): Match<ObjectProfile, ObjectEvidence>[] {
  const matcher: ObjectMatcher = new Matcher(before, after);
  matcher.byKeys("name", (it) => (it.named ? it.contentHashes.map((hash) => `${hash} ${it.name}`) : []));
  // Content comes before a name alone, as engines number their names, and one insertion shifts them all.
  matcher.byKeys("content", ({ contentHashes }) => contentHashes);
  matcher.byKeys("name", (it) => (it.named ? [nameKey(it)] : []));
  matchParts(matcher);
  matcher.byKeys("name-stem", unnumberedName, isOneToOne);
  matchPlaces(matcher);
  matcher.byKeys("name-stem", unnumberedName);
  matcher.byKeys(
    "primitive-count",
    ({ type, figures }) => (type === "blas" ? [`${figures.triangleCount} ${figures.aabbCount}`] : []),
    hasUnnamedSide,
  );
  matcher.byKeys(
    "elimination",
    ({ type }) => [type],
    (group) =>
      group.before[0].type === "tlas" ? isOneToOne(group) || hasUnnamedSide(group) : isRemodelled(group),
  );
  return matcher.finish();
}

/** The only BLAS that went and the only one that came, without names to say otherwise, one round the other. */
function isRemodelled(group: Sides<ObjectProfile[]>): boolean {
  const [a, b] = SIDES.map((side) => group[side][0].box);
  if (!a || !b || !isOneToOne(group) || !hasUnnamedSide(group)) return false;
  const slack = PLACE_SLACK * Math.max(diagonal(a), diagonal(b));
  return contains(a, b, slack) || contains(b, a, slack);
}
