// The arguments that shaders give their rays, besides origin and direction, and how they differ between two captures.
import type { Capture } from "../../../model/capture.ts";
import { sumOf } from "../../../model/collections.ts";
import type { DispatchIndex } from "../../../model/common.ts";
import { RayFlag } from "../../../model/flags.ts";
import type { RayBatch } from "../../../model/rays.ts";
import { siteName, sitesOf } from "../../../model/sites.ts";
import { VISIBILITY_FLAGS } from "../../paths/kinds.ts";
import type { DispatchPair } from "../dispatch-pairs.ts";
import { SIDES, type Sides } from "../matching.ts";
import { flagsText, hexByte, type InputChange } from "./input-change.ts";

const showDistance = (value: number): string => String(Number(value.toPrecision(6)));
const ARGUMENTS = {
  flags: ["flags", (flags: number) => flagsText(RayFlag, flags)],
  cullMask: ["cull mask", hexByte],
  tMin: ["tMin", showDistance],
  tMax: ["tMax", showDistance],
  sbtOffset: ["table offset", String],
  sbtStride: ["table stride", String],
  missIndex: ["miss index", String],
} as const;
type Argument = keyof typeof ARGUMENTS;
const ARGUMENT_NAMES = Object.keys(ARGUMENTS) as Argument[];

/** An argument with more values than this is computed for each ray. */
const MAX_VALUES = 8;
/** A value that so few rays have may be missing from the other capture by chance. */
const MIN_RAYS = 20;

/** Rays that one instruction starts; or, where the captures' sites do not match, shadow rays and all others. */
export interface RayClasses {
  areSites: boolean;
  names: string[];
  classOf(rays: RayBatch, row: number): number;
}

export interface RayChange extends InputChange {
  /** A site such as `camera.rgen:47`, "shadow rays" or "other rays". */
  rays: string;
  dispatches: Sides<DispatchIndex>;
}

function rayClasses(captures: Sides<Capture>, pair: DispatchPair): RayClasses {
  const [was, is] = SIDES.map((side) => sitesOf(captures[side], captures[side].dispatches[pair[side]]));
  const areSites =
    is.length > 0 && was.length === is.length && was.every(({ shader }, at) => shader === is[at].shader);
  return areSites
    ? {
        areSites,
        names: [...is.map(siteName), "other rays"],
        classOf: ({ site }, row) => Math.min(site?.[row] ?? is.length, is.length),
      }
    : {
        areSites,
        names: ["other rays", "shadow rays"],
        classOf: ({ flags }, row) => (flags[row] & VISIBILITY_FLAGS ? 1 : 0),
      };
}

/** Rays per value. It stops growing once it has more than `MAX_VALUES`. */
type Tally = Map<number, number>;

/** Nearly every ray has the value of the last of its class, so the maps see only runs. */
function addValues(tallies: readonly Tally[], classes: Uint32Array, values: Float32Array): void {
  const last = new Float32Array(tallies.length);
  const runs = new Uint32Array(tallies.length);
  const endRun = (own: number): void => {
    const tally = tallies[own];
    if (runs[own] > 0 && tally.size <= MAX_VALUES)
      tally.set(last[own], (tally.get(last[own]) ?? 0) + runs[own]);
    runs[own] = 0;
  };
  for (let row = 0; row < values.length; row++) {
    const own = classes[row];
    if (values[row] !== last[own]) endRun(own);
    last[own] = values[row];
    runs[own]++;
  }
  for (const own of tallies.keys()) endRun(own);
}

type Tallies = Record<Argument, Tally[]>;

/** Gathers the arguments of two dispatches' rays, from a pass that someone else makes. */
export class ArgumentTallies {
  readonly classes: RayClasses;
  readonly #pair: DispatchPair;
  readonly #tallies: Sides<Tallies>;

  constructor(captures: Sides<Capture>, pair: DispatchPair) {
    const classes = rayClasses(captures, pair);
    const empty = (): Tallies =>
      Object.fromEntries(ARGUMENT_NAMES.map((name) => [name, classes.names.map(() => new Map())])) as Tallies;
    this.classes = classes;
    this.#pair = pair;
    this.#tallies = { before: empty(), after: empty() };
  }

  add(side: keyof Sides<Tallies>, rays: RayBatch): void {
    const { classOf } = this.classes;
    const classes = new Uint32Array(rays.count);
    for (let row = 0; row < rays.count; row++) classes[row] = classOf(rays, row);
    // One type of array for all arguments keeps the inner loop fast.
    for (const argument of ARGUMENT_NAMES)
      addValues(this.#tallies[side][argument], classes, new Float32Array(rays[argument]));
  }

  /** Whether rays keep their class, which without sites their flags decide. This and `changes` need all rays of both sides. */
  get areClassesStable(): boolean {
    return this.classes.areSites || !this.changes().some(({ input }) => input === "flags");
  }

  changes(): RayChange[] {
    return compareTallies(this.#tallies, this.classes, this.#pair);
  }
}

function differ(was: Tally, is: Tally): boolean {
  const [varied, varies] = [was, is].map(({ size }) => size > MAX_VALUES);
  const rayCount = (tally: Tally): number => sumOf(tally.values(), Number);
  if (was.size === 0 || is.size === 0) return false;
  if (varied || varies) return varied !== varies && rayCount(varied ? is : was) >= MIN_RAYS;
  const hasOwn = (own: Tally, other: Tally): boolean =>
    [...own].some(([value, count]) => !other.has(value) && (count >= MIN_RAYS || own.size === 1));
  return hasOwn(was, is) || hasOwn(is, was);
}

function compareTallies(
  { before, after }: Sides<Tallies>,
  classes: RayClasses,
  pair: DispatchPair,
): RayChange[] {
  const changeOf = (rays: string, argument: Argument, tallies: Tally[]): RayChange[] => {
    if (!differ(tallies[0], tallies[1])) return [];
    const [input, show] = ARGUMENTS[argument];
    const [was, is] = tallies.map((tally) =>
      tally.size > MAX_VALUES
        ? "many values"
        : [...tally.keys()]
            .sort((a, b) => a - b)
            .map((value) => show(value))
            .join(" or "),
    );
    return [
      {
        rays,
        dispatches: pair,
        input,
        before: was,
        after: is,
        text: `their ${input} went from ${was} to ${is}`,
      },
    ];
  };
  // Without sites, other flags can move rays from one class to the other.
  const allFlags = [before, after].map(({ flags }): Tally => new Map(flags.flatMap((tally) => [...tally])));
  const isReclassed =
    !classes.areSites && before.flags.some(({ size }, own) => !size !== !after.flags[own].size);
  if (isReclassed) return changeOf("all rays", "flags", allFlags);
  return classes.names.flatMap((rays, own) =>
    ARGUMENT_NAMES.flatMap((argument) =>
      changeOf(rays, argument, [before[argument][own], after[argument][own]]),
    ),
  );
}
