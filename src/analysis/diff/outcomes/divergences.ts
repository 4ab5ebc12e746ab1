// Follows each launch through both captures, up to the first ray that ends differently.
import { NONE } from "../../../model/common.ts";
import type { PathKind } from "../../paths/kinds.ts";
import type { Sides } from "../matching.ts";
import { End, isHit } from "./ends.ts";
import { HEADING_STEPS, NO_SHADER, type RayLists, Trait } from "./ray-lists.ts";

/** Each but the last two has an opposite, which chance brings about just as often. */
export type OutcomeChange =
  | "lost-hit"
  | "new-hit"
  | "now-invalid"
  | "now-valid"
  | "new-self-hit"
  | "lost-self-hit"
  | "other-shader"
  | "other-ray"
  | "other-distance"
  | "other-direction";

export interface Divergence {
  change: OutcomeChange;
  /** What is hit, or what the ray starts from: an end. */
  object: number;
  kind: PathKind;
  rayClass: number;
  /** For `other-shader` two shaders, and for `other-ray` two classes, either of which may be `NONE`. */
  from?: number;
  to?: number;
  /** Why the two rays may end differently in a correct program: they are other samples, or a shader could roll dice. */
  chance?: "sample" | "any-hit";
}

export interface Step extends Divergence {
  /** The rays in their lists, and their position in the launch. */
  rows: Sides<number>;
  position: number;
  /** Where the ray that hits has no offset from its last hit, which may then be what blocks it. */
  startsOn?: { object: number; surface: number };
}

/** What the diff knows of each object. */
export interface ObjectFacts {
  changesHits: boolean;
  changesShading: boolean;
  isOneSided: boolean;
}

const SAME_DISTANCE = 1e-3;
/** In radians. Another mesh of the same surface turns rays by less. */
const MIN_TURN = 0.05;
const NO_ROWS: Sides<number> = { before: NONE, after: NONE };

export class LaunchWalker {
  /** Launches in which some ray has another origin or direction, with no change to explain it. */
  resampledCount = 0;
  readonly #lists: Sides<RayLists>;
  readonly #facts: readonly ObjectFacts[];
  readonly #width: number;
  readonly #comparesClasses: boolean;

  constructor(
    lists: Sides<RayLists>,
    facts: readonly ObjectFacts[],
    width: number,
    comparesClasses: boolean,
  ) {
    this.#lists = lists;
    this.#facts = facts;
    this.#width = width;
    this.#comparesClasses = comparesClasses;
  }

  firstDivergence(cell: number): Step | undefined {
    const { before, after } = this.#lists;
    let source: number = End.absent;
    let sourceRows = NO_ROWS;
    let chance: Divergence["chance"];
    for (
      let a = before.first[cell], b = after.first[cell], position = 0;
      a !== NONE || b !== NONE;
      a = before.next[a], b = after.next[b], position++
    ) {
      const hasBoth = a !== NONE && b !== NONE;
      const isSameRay = hasBoth && before.hash[a] === after.hash[b];
      const traits = (before.traits[a] ?? 0) | (after.traits[b] ?? 0);
      const isShadow = (traits & Trait.shadow) !== 0;
      const isRedirected =
        hasBoth &&
        !isSameRay &&
        chance !== "sample" &&
        this.#facts[source]?.changesShading &&
        this.#isTurned(a, b);
      if (hasBoth && !isSameRay && chance !== "sample" && !isRedirected) {
        chance = "sample";
        this.resampledCount++;
      }
      if (traits & Trait.ranAnyHit) chance ??= "any-hit";

      const found =
        this.#otherRay(a, b, isSameRay, source) ??
        (isRedirected ? { change: "other-direction" as const, object: source } : undefined) ??
        this.#otherEnd(a, b, { isShadow, isSameRay, source, sourceRows });
      if (found) {
        if (position === 0 && chance === "sample" && this.#isOnEdge(cell)) return undefined;
        const kind = isShadow ? "shadow" : source === End.absent ? "primary" : "bounce";
        const rayClass = after.rayClass[b] ?? before.rayClass[a];
        return { ...found, kind, rayClass, chance, position, rows: { before: a, after: b } };
      }
      if (isShadow || !isHit(after.end[b])) continue;
      source = after.end[b];
      sourceRows = { before: a, after: b };
    }
    return undefined;
  }

  #isTurned(a: number, b: number): boolean {
    const { before, after } = this.#lists;
    const gaps = [0, 1, 2].map((axis) => before.heading[a * 3 + axis] - after.heading[b * 3 + axis]);
    return Math.hypot(...gaps) > MIN_TURN * HEADING_STEPS;
  }

  #otherRay(a: number, b: number, isSameRay: boolean, object: number): Found | undefined {
    const { before, after } = this.#lists;
    const [wasInvalid, isInvalid] = [before.end[a] === End.invalid, after.end[b] === End.invalid];
    if (wasInvalid !== isInvalid) return { change: isInvalid ? "now-invalid" : "now-valid", object };
    const [from, to] = [before.rayClass[a] ?? NONE, after.rayClass[b] ?? NONE];
    const differs = from === NONE || to === NONE || (this.#comparesClasses && !isSameRay && from !== to);
    return differs ? { change: "other-ray", object, from, to } : undefined;
  }

  #otherEnd(
    a: number,
    b: number,
    ray: { isShadow: boolean; isSameRay: boolean; source: number; sourceRows: Sides<number> },
  ): Found | undefined {
    const { before, after } = this.#lists;
    const [was, is] = [before.end[a], after.end[b]];
    if (was === End.unknown || is === End.unknown || (!isHit(was) && !isHit(is))) return undefined;
    const hasBothHits = isHit(was) && isHit(is);
    if (hasBothHits && ray.isShadow) return undefined;
    const isSamePoint = ray.isSameRay && Math.abs(before.t[a] - after.t[b]) <= SAME_DISTANCE * before.t[a];
    const isNearer = hasBothHits ? after.t[b] < before.t[a] : isHit(is);

    const side = isNearer ? "after" : "before";
    const [near, row] = isNearer ? [after, b] : [before, a];
    const start = near.traits[row] & Trait.startsOnSurface ? ray.sourceRows[side] : NONE;
    const startsOn = start === NONE ? undefined : { object: ray.source, surface: near.surface[start] };
    if (!isSamePoint && startsOn?.surface === near.surface[row] && (was !== is || ray.isSameRay))
      return { change: isNearer ? "new-self-hit" : "lost-self-hit", object: ray.source };

    if (hasBothHits) {
      const [wasFacts, isFacts] = [this.#facts[was], this.#facts[is]];
      // Parts that were regrouped under other names are still the same surfaces.
      const mayBeOne = !wasFacts || !isFacts || (wasFacts.isOneSided && isFacts.isOneSided);
      if (was === is || isSamePoint || (mayBeOne && !ray.isSameRay)) {
        const [from, to] = [before.shader[a], after.shader[b]];
        if (from !== to && from !== NO_SHADER && to !== NO_SHADER)
          return { change: "other-shader", object: is, from, to };
        const hasMoved = ray.isSameRay && !isSamePoint && !Number.isNaN(before.t[a] + after.t[b]);
        return hasMoved ? { change: "other-distance", object: is } : undefined;
      }
      // Of two different rays, the nearer hit says little.
      if (!ray.isSameRay && wasFacts?.changesHits !== isFacts?.changesHits)
        return isFacts?.changesHits ? { change: "new-hit", object: is } : { change: "lost-hit", object: was };
    }
    return isNearer
      ? { change: "new-hit", object: is, startsOn }
      : { change: "lost-hit", object: was, startsOn };
  }

  /** A camera that jitters moves all edges one way, which would not cancel. */
  #isOnEdge(cell: number): boolean {
    const { before, after } = this.#lists;
    const endAt = ({ first, end }: RayLists, at: number): number | undefined => end[first[at]];
    const around = [-1, 0, 1].flatMap((y) => [-1, 0, 1].map((x) => cell + y * this.#width + x));
    const [was, is] = [endAt(before, cell), endAt(after, cell)];
    return was !== is && around.some((at) => endAt(before, at) === is || endAt(after, at) === was);
  }
}

type Found = Pick<Step, "change" | "object" | "from" | "to" | "startsOn">;

const OPPOSITES: Partial<Record<OutcomeChange, OutcomeChange>> = {
  "lost-hit": "new-hit",
  "new-hit": "lost-hit",
  "now-invalid": "now-valid",
  "now-valid": "now-invalid",
  "new-self-hit": "lost-self-hit",
  "lost-self-hit": "new-self-hit",
  "other-shader": "other-shader",
  "other-ray": "other-ray",
};

/** The same divergence with the captures swapped. */
export function opposite(divergence: Divergence): Divergence | undefined {
  const change = OPPOSITES[divergence.change];
  return change && { ...divergence, change, from: divergence.to, to: divergence.from };
}
