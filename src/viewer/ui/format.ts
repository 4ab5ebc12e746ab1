import type { TimeBasis } from "../../analysis/timing/index.ts";
import type { CaptureTables } from "../../model/capture.ts";
import { groupBy } from "../../model/collections.ts";
import type { BuildIndex, DispatchIndex, StructureIndex } from "../../model/common.ts";
import { flagNames } from "../../model/flags.ts";
import { memoize } from "../../model/memoize.ts";
import { findPipeline } from "../../model/pipelines.ts";
import { residentBuilds, structureName } from "../../model/scene.ts";
import { formatCount } from "../../model/units.ts";

/** Stands for a value that is not known. */
export const ABSENT = "–";

export function formatNumber(value: number, digits = 3): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  if (size >= 1e12 || (size < 1e-4 && size > 0)) return value.toExponential(2);
  return size >= 10 ** digits ? formatCount(value) : String(Number(value.toPrecision(digits)));
}

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** As in `10.1M`, for a narrow column. */
export function formatCompact(count: number): string {
  return count < 1e5 ? formatCount(count) : compact.format(count);
}

export function formatVector(values: ArrayLike<number>): string {
  return Array.from(values, (value) => formatNumber(value, 4).replaceAll(",", "")).join(", ");
}

export function formatMask(mask: number): string {
  return `0x${mask.toString(16).padStart(2, "0")}`;
}

export function formatFlags(table: Record<string, number>, value: number): string {
  const words = flagNames(table, value).map((name) => name.replace(/[A-Z]/g, (it) => ` ${it.toLowerCase()}`));
  return words.join(", ") || "none";
}

export function optional<Value, Shown>(
  value: Value | undefined,
  format: (value: Value) => Shown,
): Shown | undefined {
  return value === undefined ? undefined : format(value);
}

/** The names that several structures have, not counting a structure and its compacted copy. */
const sharedNames = memoize((capture: CaptureTables) => {
  const resident = residentBuilds(capture).map((build) =>
    structureName(capture, capture.builds[build].structure),
  );
  return new Set(
    [...groupBy(resident, (name) => name)].flatMap(([name, all]) => (all.length > 1 ? name : [])),
  );
});

/** With its number where others have the same name. */
export function distinctName(capture: CaptureTables, structure: StructureIndex): string {
  const name = structureName(capture, structure);
  return sharedNames(capture).has(name) ? `${name} (${structure})` : name;
}

export function buildName(capture: CaptureTables, build: BuildIndex): string {
  return distinctName(capture, capture.builds[build].structure);
}

/** An instance's own number tells it from others, so its BLAS needs none. */
export function instanceName(
  capture: CaptureTables,
  blasBuild: BuildIndex | undefined,
  instance: number,
): string {
  const structure = capture.builds[blasBuild ?? -1]?.structure;
  return `${structure === undefined ? "instance" : structureName(capture, structure)} #${instance}`;
}

export function dispatchName({ dispatches, pipelines }: CaptureTables, index: DispatchIndex): string {
  const { label, pipelineHash } = dispatches[index];
  const name = label || findPipeline(pipelines, pipelineHash)?.name;
  return name ? `${index} · ${name}` : `Dispatch ${index}`;
}

/** With its sign, as in `+12%` and `−3.00 KiB`. */
export function signed(value: number, format: (size: number) => string): string {
  const size = format(Math.abs(value));
  return value === 0 || size.startsWith("<") ? size : (value < 0 ? "−" : "+") + size;
}

/** What a median was taken from, where that is not clean frames. */
export const TIME_BASES: Record<TimeBasis, string | undefined> = {
  clean: undefined,
  disturbed: "a disturbed frame",
  recording: "recording",
  "first-use": "first use",
  "recording-and-first-use": "recording, first use",
};

/** What a time holds besides the program's steady work. */
export function overheadOf({
  recording,
  firstUse,
}: {
  recording?: boolean;
  firstUse?: boolean;
}): string | undefined {
  return [recording && "recording", firstUse && "first use"].filter(Boolean).join(", ") || undefined;
}
