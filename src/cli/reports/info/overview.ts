import type { Summary } from "../../../analysis/statistics/summary.ts";
import type { Info } from "../../../library/info.ts";
import { splitText } from "../../../library/ray-terms.ts";
import type { Origin } from "../../../model/capture.ts";
import { counted, formatBytes, formatCount, formatRuns } from "../../../model/units.ts";
import { colors, optional, plain } from "../../terminal/output.ts";

function listed(parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(", ");
}

function describeScene(summary: Summary): string | undefined {
  if (summary.tlasCount + summary.blasCount === 0) return undefined;
  return listed([
    counted(summary.tlasCount, "TLAS", "TLASes"),
    counted(summary.instanceCount, "instance"),
    counted(summary.blasCount, "BLAS", "BLASes"),
    ...(summary.micromapCount ? [counted(summary.micromapCount, "micromap")] : []),
    counted(summary.triangleCount, "triangle"),
    summary.aabbCount > 0 && counted(summary.aabbCount, "AABB"),
    optional(summary.structureBytes, formatBytes),
  ]);
}

function describeRays(summary: Summary): string | undefined {
  if (summary.dispatchCount === 0) return undefined;
  const outcomes = listed([
    counted(summary.hitCount, "hit"),
    counted(summary.missCount, "miss", "misses"),
    summary.unknownCount > 0 && `${formatCount(summary.unknownCount)} unknown`,
    summary.lostRayCount > 0 && `and ${formatCount(summary.lostRayCount)} more lost`,
  ]);
  return `${formatCount(summary.rayCount)} in ${counted(summary.dispatchCount, "dispatch", "dispatches")}: ${outcomes}`;
}

function describeDevice({ device }: Origin): string | undefined {
  return device && listed([device.name, device.driver]);
}

function describeFrames({ frames = [] }: Origin): string | undefined {
  return frames.length === 0
    ? undefined
    : `${frames.length === 1 ? "frame" : "frames"} ${formatRuns(frames)}`;
}

export function overviewLines({ format, origin, summary, parts }: Info): string[] {
  const facts = {
    Format: format,
    Program: origin.command?.join(" "),
    Device: describeDevice(origin),
    Captured: describeFrames(origin),
    Scene: describeScene(summary),
    Rays: describeRays(summary),
    Time: optional(parts, splitText),
  };
  return Object.entries(facts).flatMap(([title, text]) =>
    text ? `${colors.bold(title.padEnd(8))} ${plain(text)}` : [],
  );
}
