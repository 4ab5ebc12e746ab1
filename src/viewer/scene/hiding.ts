import { type BlasNode, nodesOfBuild, type Visibility } from "../../library/places.ts";
import type { BuildIndex } from "../../model/common.ts";
import type { Patch } from "../state/url.ts";
import { encodeBlasNodes } from "./node-names.ts";

/** Instances, or where there are `nodes`, those of their BLAS. */
interface Selected {
  instances: readonly number[];
  nodes?: { build: BuildIndex; own: readonly number[]; beside: readonly number[] };
}

/** What Hide and Isolate would do to the address. Each undoes itself. */
export interface Hiding {
  isHidden: boolean;
  hide: Patch;
  isolate: Patch;
}

function listed(numbers: readonly number[]): string | undefined {
  return numbers.join() || undefined;
}

function toggled(all: readonly number[], some: readonly number[], isIn: boolean): number[] {
  const dropped = new Set(some);
  return isIn ? all.filter((it) => !dropped.has(it)) : [...new Set([...all, ...some])];
}

/** Absent where nothing is selected. */
export function hidingOf(
  { hidden, isolated, hiddenNodes }: Visibility,
  { instances, nodes }: Selected,
): Hiding | undefined {
  const isAlone = isolated.join() === instances.join();
  if (!nodes) {
    if (instances.length === 0) return undefined;
    const isHidden = instances.every((it) => hidden.includes(it));
    return {
      isHidden,
      hide: { hide: listed(toggled(hidden, instances, isHidden)) },
      isolate: { isolate: isAlone ? undefined : listed(instances) },
    };
  }
  const { build, own, beside } = nodes;
  const now = nodesOfBuild(hiddenNodes, build);
  const hidingOnly = (chosen: readonly number[]): Patch => {
    const all: BlasNode[] = [
      ...hiddenNodes.filter((it) => it.build !== build),
      ...chosen.map((node) => ({ build, node })),
    ];
    return { "hide-nodes": encodeBlasNodes(all) || undefined };
  };
  const isHidden = own.every((it) => now.includes(it));
  const isIsolated = isAlone && now.join() === beside.join();
  return {
    isHidden,
    hide: hidingOnly(toggled(now, own, isHidden)),
    isolate: { ...hidingOnly(isIsolated ? [] : beside), isolate: isIsolated ? undefined : listed(instances) },
  };
}

/** Brings instances that are not visible back, and the nodes of a BLAS. Absent where nothing hides them. */
export function revealing(
  { hidden, isolated, hiddenNodes, mask }: Visibility,
  instances: readonly number[],
  blas: BuildIndex | undefined,
): Patch | undefined {
  const otherNodes = hiddenNodes.filter(({ build }) => build !== blas);
  if (otherNodes.length < hiddenNodes.length)
    return { "hide-nodes": encodeBlasNodes(otherNodes) || undefined };
  if (instances.length === 0) return undefined;
  if (instances.some((it) => hidden.includes(it))) return { hide: listed(toggled(hidden, instances, true)) };
  if (isolated.length === 0 && mask !== 0xff) return { mask: undefined };
  // An instance whose own mask is 0 is drawn only while it is isolated.
  return { isolate: listed(toggled(isolated, instances, false)) };
}
