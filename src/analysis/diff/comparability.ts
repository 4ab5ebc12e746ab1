// Differences between two captures that are not differences in the program.
import type { Device } from "../../model/capture.ts";
import { counted, formatShare, formatSize } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";
import { SIDES, type Sides } from "./matching.ts";
import type { Conditions, Profile } from "./profile.ts";

const LISTED_VALUES = 3;

function listed(values: readonly string[]): string {
  const sorted = values.toSorted();
  return sorted.slice(0, LISTED_VALUES).join(", ") + (sorted.length > LISTED_VALUES ? ", …" : "");
}

/** Each format spells a device's name its own way, so the ids decide where both have them. */
function isSameDevice(a: Device, b: Device): boolean {
  return a.deviceId && b.deviceId ? a.deviceId === b.deviceId : a.name === b.name;
}

function deviceWarnings({ before, after }: Sides<Conditions>): Warning[] {
  const [a, b] = [before.device, after.device];
  const remedy =
    "so a change in time or memory may be theirs. To judge the program, capture both on one device.";
  if (before.clock !== after.clock) {
    return [
      { code: "different-device", message: `One capture is of a GPU and one of the CPU tracer, ${remedy}` },
    ];
  }
  if (!a || !b) return [];
  if (!isSameDevice(a, b)) {
    return [
      { code: "different-device", message: `The devices differ (${a.name}, then ${b.name}), ${remedy}` },
    ];
  }
  if (!a.driver || !b.driver || a.driver === b.driver) return [];
  const message = `The drivers differ (${a.driver}, then ${b.driver}), which may itself change times and memory.`;
  return [{ code: "different-driver", message }];
}

type Launches = Conditions["launches"][number];

/** A compute shader covers a picture with whole workgroups. */
function covers({ size, workgroupSize = [1, 1, 1] }: Launches, picture: Launches): boolean {
  return size.every((length, axis) => {
    const spare = length - picture.size[axis];
    return spare >= 0 && spare < workgroupSize[axis];
  });
}

function hasOwnSize(side: Conditions, other: Conditions): boolean {
  return side.launches.some((own) => !other.launches.some((its) => covers(own, its) || covers(its, own)));
}

function launchWarnings(sides: Sides<Conditions>): Warning[] {
  const valuesOf = (describe: (launch: Launches) => string): string[][] =>
    SIDES.map((side) => [...new Set(sides[side].launches.map(describe))]);
  const warnings: Warning[] = [];
  const sizes = valuesOf(({ size }) => formatSize(size));
  if (sizes.some((values) => values.length === 0)) return [];
  // A pass that came or went adds a size to one side only, and is a change in the program.
  if (hasOwnSize(sides.before, sides.after) && hasOwnSize(sides.after, sides.before)) {
    const message =
      `The launch sizes differ (${sizes.map(listed).join(", then ")}), and every count of rays with them. ` +
      "Capture both at one size, or go by the work per ray.";
    warnings.push({ code: "different-size", message });
  }
  const scales = valuesOf(({ resolutionScale }) => String(resolutionScale)).map(listed);
  if (scales[0] !== scales[1]) {
    const message =
      `The resolution scales differ (${scales.join(", then ")}), so the captures kept different parts of ` +
      "their rays. Capture both with the same --scale.";
    warnings.push({ code: "different-scale", message });
  }
  return warnings;
}

function sideWarnings(side: string, { lostRayCount, damaged, sampleShare }: Conditions): Warning[] {
  const warnings: Warning[] = [];
  if (lostRayCount > 0) {
    const message =
      `The ${side} capture lost ${counted(lostRayCount, "ray")}, so its counts of rays and work are too low. ` +
      "Capture it with a larger --buffer-size, or both with --scale.";
    warnings.push({ code: "rays-lost", message, count: lostRayCount });
  }
  if (damaged) {
    const message = `The ${side} capture is damaged, so its figures may be too low. Capture it again.`;
    warnings.push({ code: "file-damaged", message });
  }
  if (sampleShare !== undefined) {
    const message = `Modelled figures of the ${side} capture are estimates from ${formatShare(sampleShare)} of its rays.`;
    warnings.push({ code: "sampled", message });
  }
  return warnings;
}

export function comparabilityWarnings(first: Profile, second: Profile): Warning[] {
  const [before, after] = [first.conditions, second.conditions];
  const warnings = [
    ...deviceWarnings({ before, after }),
    ...launchWarnings({ before, after }),
    ...sideWarnings("first", before),
    ...sideWarnings("second", after),
  ];
  if (
    first.totals.work !== undefined &&
    second.totals.work !== undefined &&
    before.hasDriverTrees !== after.hasDriverTrees
  ) {
    const message =
      "One capture holds a driver's trees and the other is replayed through modelled ones, so their work " +
      "differs even for one scene. Compare two files of one format.";
    warnings.push({ code: "different-trees", message });
  }
  if (
    before.hasFirstFrame !== undefined &&
    after.hasFirstFrame !== undefined &&
    before.hasFirstFrame !== after.hasFirstFrame
  ) {
    const message =
      "Only one capture holds the program's first frame, with the builds of its start. " +
      "Capture the same frame of both with --frame.";
    warnings.push({ code: "different-frames", message });
  }
  return warnings;
}
