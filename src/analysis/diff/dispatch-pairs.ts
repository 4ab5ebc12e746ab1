import type { CaptureTables } from "../../model/capture.ts";
import { groupBy } from "../../model/collections.ts";
import type { DispatchIndex } from "../../model/common.ts";
import type { Dispatch } from "../../model/dispatches.ts";
import { otherSide, SIDES, type Side, type Sides } from "./matching.ts";

export type DispatchPair = Sides<DispatchIndex>;

type Tables = Pick<CaptureTables, "dispatches" | "origin">;

const frameCountOf = ({ origin }: Tables): number => origin.frames?.length || 1;

/** What two dispatches must share to be the same pass, from the surest evidence to the weakest. */
const KEYS: readonly ((dispatch: Dispatch) => string)[] = [
  ({ label, size, pipelineHash }) => `${label} ${size} ${pipelineHash}`,
  ({ label, size }) => `${label} ${size}`,
  ({ size, pipelineHash }) => `${size} ${pipelineHash}`,
  ({ label, pipelineHash }) => `${label} ${pipelineHash}`,
  ({ label, size }) => label ?? `${size}`,
];

/** Pairs the dispatches that have rays. Those that are alike pair in their order. */
export function pairDispatches(captures: Sides<Tables>): DispatchPair[] {
  const [before, after] = SIDES.map((side) => {
    const { dispatches } = captures[side];
    return new Set([...dispatches.keys()].filter((index) => dispatches[index].rayCount > 0));
  });
  const pairs: DispatchPair[] = [];
  for (const keyOf of KEYS) {
    const free = groupBy([...after].reverse(), (index) => keyOf(captures.after.dispatches[index]));
    for (const index of before) {
      const partner = free.get(keyOf(captures.before.dispatches[index]))?.pop();
      if (partner === undefined) continue;
      pairs.push({ before: index, after: partner });
      before.delete(index);
      after.delete(partner);
    }
  }
  // What a capture of more frames has left is only a repeat.
  const areAsLong = frameCountOf(captures.before) === frameCountOf(captures.after);
  if (areAsLong && before.size === 1 && after.size === 1) {
    const [[was], [is]] = [before, after];
    if (`${captures.before.dispatches[was].size}` === `${captures.after.dispatches[is].size}`)
      pairs.push({ before: was, after: is });
  }
  return pairs.sort((a, b) => a.after - b.after);
}

/** The dispatches with rays that are in no pair, but for repeats of a paired one in a capture of more frames. */
export function unpairedDispatches(
  captures: Sides<Tables>,
  pairs: readonly DispatchPair[],
): Sides<DispatchIndex[]> {
  const leftOn = (side: Side): DispatchIndex[] => {
    const { dispatches } = captures[side];
    const paired = new Set(pairs.map((pair) => pair[side]));
    const mayRepeat = frameCountOf(captures[side]) > frameCountOf(captures[otherSide(side)]);
    const repeated = new Set(mayRepeat ? pairs.map((pair) => KEYS[0](dispatches[pair[side]])) : []);
    return [...dispatches.keys()].filter(
      (at) => dispatches[at].rayCount > 0 && !paired.has(at) && !repeated.has(KEYS[0](dispatches[at])),
    );
  };
  return { before: leftOn("before"), after: leftOn("after") };
}
