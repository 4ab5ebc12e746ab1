import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import { flagNames } from "../../model/flags.ts";
import { structureName } from "../../model/scene.ts";
import { formatCount } from "../../model/units.ts";

/** Stands for a value that is not known. */
export const ABSENT = "–";

export function formatNumber(value: number, digits = 3): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  if (size >= 1e12 || (size < 1e-4 && size > 0)) return value.toExponential(2);
  return size >= 10 ** digits ? formatCount(value) : String(Number(value.toPrecision(digits)));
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

export function buildName(capture: CaptureTables, build: BuildIndex): string {
  return structureName(capture, capture.builds[build].structure);
}

export function dispatchName({ dispatches, pipelines }: CaptureTables, index: DispatchIndex): string {
  const { label, pipelineHash } = dispatches[index];
  const name = label || pipelines.find(({ apiHash }) => apiHash === pipelineHash)?.name;
  return name ? `${index} · ${name}` : `Dispatch ${index}`;
}

/** With its sign, as in `+12%` and `−3.00 KiB`. */
export function signed(value: number, format: (size: number) => string): string {
  const size = format(Math.abs(value));
  return value === 0 || size.startsWith("<") ? size : (value < 0 ? "−" : "+") + size;
}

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
