// For two captures of one view: which launches first end differently, at which ray, and why.
import { sumOf } from "../../../model/collections.ts";
import type { DispatchIndex, Size3 } from "../../../model/common.ts";
import { launchCoordinates, launchCount, sampledSize } from "../../../model/dispatches.ts";
import { PATH_KINDS, type PathKind } from "../../paths/kinds.ts";
import { type DispatchPair, unpairedDispatches } from "../dispatch-pairs.ts";
import { ArgumentTallies, type RayChange } from "../inputs/rays.ts";
import { shaderText } from "../inputs/shaders.ts";
import { SIDES, type Sides } from "../matching.ts";
import { HIT_INPUTS, type ObjectChange, SHADING_INPUTS } from "../object-changes.ts";
import { type Comparison, compareDispatch, type DispatchOutcomes } from "./dispatch.ts";
import type { Divergence, OutcomeChange } from "./divergences.ts";
import type { Group } from "./tally.ts";
import { causeText } from "./wording.ts";

export interface OutcomeCause {
  change: OutcomeChange;
  kinds: PathKind[];
  site?: string;
  dispatches: DispatchPair;
  /** Without those that chance explains. */
  launchCount: number;
  /** What the rays hit or start from, most launches first. What blocks a shadow ray is modelled. */
  objects: { name: string; launchCount: number }[];
  /** Such as "shadow rays no longer hit oak_leaves". */
  effect: string;
  /** The changed inputs that can explain it. */
  reasons: string[];
  /** The two together: "shadow rays no longer hit oak_leaves: its mask went from 0xff to 0x01". */
  message: string;
  /** One of its launches, and the ray there: its position in the launch, and its `ray_index` in each capture. */
  example: { launch: Size3; position: number; rays: Partial<Sides<number>> };
}

/** A cell for each launch of the first slice that the resolution scale keeps, row by row. */
export interface OutcomeMap {
  dispatches: DispatchPair;
  width: number;
  height: number;
  /** Cell (x, y) is the launch (x, y) × this. */
  resolutionScale: number;
  /** A position in `causes`, or NaN. Where the captures have other samples, some launches are marked by chance. */
  causes: Float32Array;
  /** How far the launch's first ray went, as a backdrop. */
  distances: Float32Array;
}

export interface Outcomes {
  /** Of the dispatches that could be compared. */
  launchCount: number;
  divergedLaunchCount: number;
  /** Whether the captures drew other samples, so that counts are estimates. */
  resampled: boolean;
  causes: OutcomeCause[];
  skipped: {
    dispatches: DispatchPair;
    reason: "different-size" | "different-view" | "incomplete" | "too-large";
  }[];
  /** Dispatches that the other capture has no rays of, and so are in no count. */
  unpaired: Sides<DispatchIndex[]>;
  /** Of the dispatch with most diverged launches, if it was asked for. */
  map?: OutcomeMap;
}

export interface OutcomeInputs extends Omit<Comparison, "facts" | "shaderNames"> {
  pairs: readonly DispatchPair[];
  withMap?: boolean;
  onPair?(done: number): void;
}

/** Each takes memory, whether or not it traces a ray. */
const MAX_LAUNCHES = 2 ** 27;

const HIT_CHANGES: readonly OutcomeChange[] = ["lost-hit", "new-hit", "other-distance"];

function objectReasons(object: ObjectChange | undefined, inputs: readonly string[]): string[] {
  return object?.inputs.flatMap(({ input, text }) => (inputs.includes(input) ? text : [])) ?? [];
}

function whyNot(
  { captures }: OutcomeInputs,
  pair: DispatchPair,
): Outcomes["skipped"][number]["reason"] | undefined {
  const [was, is] = SIDES.map((side) => captures[side].dispatches[pair[side]]);
  if (`${was.size} ${was.resolutionScale}` !== `${is.size} ${is.resolutionScale}`) return "different-size";
  const isDamaged = SIDES.some((side) => captures[side].warnings.some(({ code }) => code === "file-damaged"));
  const lacksRays = [was, is].some(
    ({ lostRayCount, launchLimit }) => lostRayCount > 0 || launchLimit !== undefined,
  );
  if (isDamaged || lacksRays) return "incomplete";
  return launchCount(sampledSize(is.size, is.resolutionScale)) > MAX_LAUNCHES ? "too-large" : undefined;
}

interface Compared extends DispatchOutcomes {
  pair: DispatchPair;
  grid: Size3;
  causes: Map<OutcomeCause, Group[]>;
}

async function comparePair(
  inputs: OutcomeInputs & Comparison,
  pair: DispatchPair,
  tallies: ArgumentTallies,
): Promise<Compared | undefined> {
  const { captures, objects, pipelines, shaderNames } = inputs;
  const { size, resolutionScale, pipelineHash } = captures.after.dispatches[pair.after];
  const grid = sampledSize(size, resolutionScale);
  const found = await compareDispatch(inputs, pair, tallies);
  if (!found) return undefined;

  const { classes, areClassesStable: isStable } = tallies;
  const rayChanges = tallies.changes();
  const ownReasons = ({ change, object }: Divergence): string[] =>
    objectReasons(objects[object], HIT_CHANGES.includes(change) ? HIT_INPUTS : SHADING_INPUTS);
  const shaders = pipelines.find(({ apiHashes }) => apiHashes.after === pipelineHash)?.shaders ?? [];
  const codeReasons = shaders.filter(({ status }) => status !== "same").map(shaderText);
  const describe = (groups: Group[]): OutcomeCause => {
    const { divergence } = groups[0];
    const { change, rayClass } = divergence;
    const kinds = PATH_KINDS.filter((kind) => groups.some((group) => group.kinds.has(kind)));
    const named = groups.flatMap(({ divergence: { object }, launchCount }) =>
      objects[object] ? { name: objects[object].name, launchCount } : [],
    );
    const ofRays = rayChanges.filter(
      ({ rays }) => change !== "other-ray" && (rays === classes.names[rayClass] || !isStable),
    );
    const direct = [...ownReasons(divergence), ...ofRays.map(({ text }) => text)];
    const reasons = direct.length > 0 ? direct : codeReasons;
    const names = {
      ...classes,
      kinds,
      classes: classes.names,
      objects: named.map(({ name }) => name),
      shaders: shaderNames,
    };
    const effect = causeText(divergence, names);
    const { cell, ...ray } = found.examples[found.tally.groups.indexOf(groups[0])];
    const [x, y, z] = launchCoordinates(grid, cell).map((at) => at * resolutionScale);
    return {
      change,
      kinds,
      site: classes.areSites ? classes.names[rayClass] : undefined,
      dispatches: pair,
      launchCount: sumOf(groups, (group) => group.launchCount),
      objects: named,
      effect,
      reasons,
      message: [effect, reasons.slice(0, 3).join("; ")].filter(Boolean).join(": "),
      example: { launch: [x, y, z], ...ray },
    };
  };
  const causes = found.tally.causes((divergence) => ownReasons(divergence).join());
  return { ...found, pair, grid, causes: new Map(causes.map((groups) => [describe(groups), groups])) };
}

function mapOf(
  { pair, grid: [width, height], tally, groups, distances, causes }: Compared,
  all: OutcomeCause[],
  { captures }: OutcomeInputs,
): OutcomeMap {
  const positions = new Map(
    [...causes].flatMap(([cause, own]) => own.map((group) => [group, all.indexOf(cause)])),
  );
  return {
    dispatches: pair,
    width,
    height,
    resolutionScale: captures.after.dispatches[pair.after].resolutionScale,
    causes: Float32Array.from(
      groups.subarray(0, width * height),
      (group) => positions.get(tally.groups[group]) ?? Number.NaN,
    ),
    distances: distances.slice(0, width * height),
  };
}

/** Compares the rays' arguments in the same pass. */
export async function compareOutcomes(
  inputs: OutcomeInputs,
): Promise<{ outcomes: Outcomes; rays: RayChange[] }> {
  const facts = inputs.objects.map((object) => ({
    changesHits: objectReasons(object, HIT_INPUTS).length > 0,
    changesShading: objectReasons(object, SHADING_INPUTS).length > 0,
    isOneSided: object.status === "added" || object.status === "removed",
  }));
  const comparison = { ...inputs, facts, shaderNames: [] };
  const outcomes: Outcomes = {
    launchCount: 0,
    divergedLaunchCount: 0,
    resampled: false,
    causes: [],
    skipped: [],
    unpaired: unpairedDispatches(inputs.captures, inputs.pairs),
  };
  const divergedIn = ({ causes }: Compared): number => sumOf(causes.keys(), (cause) => cause.launchCount);
  const rays: RayChange[] = [];
  let worst: Compared | undefined;
  for (const [done, pair] of inputs.pairs.entries()) {
    inputs.onPair?.(done);
    const reason = whyNot(inputs, pair);
    const tallies = new ArgumentTallies(inputs.captures, pair);
    const compared = reason ? undefined : await comparePair(comparison, pair, tallies);
    for (const side of reason ? SIDES : [])
      for await (const batch of inputs.captures[side].readRays(pair[side])) tallies.add(side, batch);
    rays.push(...tallies.changes());
    if (!compared) {
      outcomes.skipped.push({ dispatches: pair, reason: reason ?? "different-view" });
      continue;
    }
    outcomes.launchCount += launchCount(compared.grid);
    outcomes.divergedLaunchCount += divergedIn(compared);
    outcomes.resampled ||= compared.tally.isNoisy;
    outcomes.causes.push(...compared.causes.keys());
    if (!worst || divergedIn(compared) > divergedIn(worst)) worst = compared;
  }
  outcomes.causes.sort((a, b) => b.launchCount - a.launchCount);
  if (worst && inputs.withMap) outcomes.map = mapOf(worst, outcomes.causes, inputs);
  return { outcomes, rays };
}
