// Whose time changed: traversal's, or a shader's.

import type { CaptureTables } from "../../model/capture.ts";
import { formatDuration, formatShare } from "../../model/units.ts";
import { type FramePart, frameParts, splitsOf } from "../profile/index.ts";
import type { ProfiledTables } from "../profile/timed-pass.ts";
import type { ShaderChange } from "./inputs/shaders.ts";
import type { Sides } from "./matching.ts";

/** Beyond three standard errors. */
const SURE_MARGINS = 1.5;
const MIN_SHARE_CHANGE = 0.02;
const MIN_TIME_CHANGE = 0.1;

export interface ShaderTimeChange extends Pick<FramePart, "kind" | "name"> {
  /** Of the ray tracing time. */
  shares: Sides<number>;
  /** Per frame. Only where both captures have frames that record no rays. */
  timesNs?: Sides<number>;
  /** Whether it changed beyond the noise, and not merely because another part did. */
  hasMoved: boolean;
}

/** Times that hold the cost of recording or compiling are left out. */
export function profileParts(capture: ProfiledTables & Pick<CaptureTables, "origin">): FramePart[] {
  const splits = splitsOf(capture).filter(({ parts }) => parts.length > 0);
  const isSteady = splits.every(({ timeBasis }) => timeBasis === "clean" || timeBasis === "disturbed");
  const frameCount = capture.origin.frames?.length || 1;
  return frameParts(splits).map(({ timeNs, ...part }) => ({
    ...part,
    timeNs: isSteady && timeNs !== undefined ? timeNs / frameCount : undefined,
  }));
}

/** The largest change first. Empty unless both captures timed the same things. */
export function compareShaderTimes(
  parts: Sides<readonly FramePart[]>,
  pipelines: readonly { shaders: ShaderChange[] }[],
): ShaderTimeChange[] {
  const { before, after } = parts;
  const hasTraversal = (some: readonly FramePart[]): boolean => some.some(({ kind }) => kind === "traversal");
  if (before.length === 0 || after.length === 0 || hasTraversal(before) !== hasTraversal(after)) return [];
  const laterNames = new Map(
    pipelines.flatMap(({ shaders }) => shaders.map(({ name, names }) => [names.before, name])),
  );
  const earlier = before.map((part) => ({ ...part, name: laterNames.get(part.name) ?? part.name }));
  const hasTimes = [...before, ...after].every(({ timeNs }) => timeNs !== undefined);
  const kinds = new Map([...earlier, ...after].map(({ name, kind }) => [name, kind]));
  const changes = [...kinds].map(([name, kind]): ShaderTimeChange => {
    const [was, is] = [earlier, after].map((side) => ({
      share: 0,
      margin: 0,
      timeNs: 0,
      ...side.find((part) => part.name === name),
    }));
    const growth = is.share - was.share;
    const isSure = Math.abs(growth) - SURE_MARGINS * Math.hypot(was.margin, is.margin) >= MIN_SHARE_CHANGE;
    const [beforeNs, afterNs] = [was.timeNs ?? 0, is.timeNs ?? 0];
    const timeAgrees = Math.sign(growth) * (afterNs - beforeNs) >= MIN_TIME_CHANGE * beforeNs;
    return {
      kind,
      name,
      shares: { before: was.share, after: is.share },
      timesNs: hasTimes ? { before: beforeNs, after: afterNs } : undefined,
      hasMoved: isSure && (!hasTimes || timeAgrees),
    };
  });
  // Shares alone cannot tell a part that grew from others that shrank. The one that changed by the largest factor is the likeliest.
  const sizeOf = ({ shares, timesNs }: ShaderTimeChange): number =>
    timesNs
      ? Math.abs(timesNs.after - timesNs.before)
      : Math.abs(shares.after - shares.before) / (Math.min(shares.before, shares.after) + MIN_SHARE_CHANGE);
  changes.sort((a, b) => Number(b.hasMoved) - Number(a.hasMoved) || sizeOf(b) - sizeOf(a));
  return hasTimes
    ? changes
    : changes.map((change, at) => ({ ...change, hasMoved: change.hasMoved && at === 0 }));
}

export function shaderTimeSentence({ name, kind, shares, timesNs }: ShaderTimeChange): string {
  const amount = (side: keyof Sides<unknown>): string =>
    `${timesNs ? `${formatDuration(timesNs[side])}, ` : ""}${formatShare(shares[side], 0)} of the ray tracing time`;
  if (shares.after === 0) return `The shader ${name} no longer runs. It took ${amount("before")}.`;
  if (shares.before === 0) return `The shader ${name} now runs, and takes ${amount("after")}.`;
  const share = `from ${formatShare(shares.before, 0)} to ${formatShare(shares.after, 0)} of the ray tracing time`;
  const time = timesNs
    ? `from ${formatDuration(timesNs.before)} to ${formatDuration(timesNs.after)}, and `
    : "";
  return `${kind === "traversal" ? "Traversal" : `The shader ${name}`} went ${time}${share}.`;
}
