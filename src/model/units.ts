// How figures read in messages, tables and the viewer.

const wholeNumber = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function formatCount(count: number): string {
  return wholeNumber.format(count);
}

/** `1 ray`, `2,048 rays`. */
export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatCount(count)} ${count === 1 ? singular : plural}`;
}

function scaled(value: number, step: number, units: readonly string[]): string {
  let unit = 0;
  while (unit < units.length - 1 && Math.abs(value) >= step ** (unit + 1)) unit++;
  const size = value / step ** unit;
  const decimals = unit === 0 || Math.abs(size) >= 100 ? 0 : Math.abs(size) >= 10 ? 1 : 2;
  return `${size.toFixed(decimals)} ${units[unit]}`;
}

export function formatBytes(bytes: number): string {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

export function formatDuration(ns: number): string {
  return scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
}

/** The same for what may be less than a nanosecond, such as one ray's part of a pass. */
export function formatFineDuration(ns: number): string {
  return ns > 0 && ns < 100 ? `${ns.toFixed(ns < 0.1 ? 3 : ns < 10 ? 2 : 1)} ns` : formatDuration(ns);
}

/** A share from 0 to 1 as a percentage. What is nearly nothing or nearly all is not rounded to either. */
export function formatShare(share: number, decimals = 1): string {
  const step = 10 ** -decimals;
  const percent = share * 100;
  if (percent > 0 && percent < step) return `<${step.toFixed(decimals)}%`;
  if (percent < 100 && percent > 100 - step) return `>${(100 - step).toFixed(decimals)}%`;
  return `${percent.toFixed(decimals)}%`;
}

/** A change, with its sign: `+5.0%`. */
export function formatSignedShare(share: number): string {
  return `${share < 0 ? "-" : "+"}${formatShare(Math.abs(share))}`;
}

export function formatSize([width, height, depth]: readonly number[]): string {
  return depth === 1 ? `${width}×${height}` : `${width}×${height}×${depth}`;
}

const BYTES_PER_UNIT: Record<string, number> = {
  "": 1,
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  k: 2 ** 10,
  m: 2 ** 20,
  g: 2 ** 30,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
};

/** Reads `64 MiB`, `1.5GB` or `4096`. */
export function parseBytes(text: string): number | undefined {
  const [, amount, unit] = /^\s*(\d+(?:\.\d+)?)\s*([kmg]?i?b?)\s*$/i.exec(text) ?? [];
  const factor = BYTES_PER_UNIT[unit?.toLowerCase()];
  return factor === undefined ? undefined : Math.round(Number(amount) * factor);
}

/** `0 to 99, 150, 151`: three or more whole numbers in a row become a range. */
export function formatRuns(numbers: readonly number[]): string {
  const runs: number[][] = [];
  for (const number of numbers) {
    const last = runs.at(-1);
    if (last?.at(-1) === number - 1) last.push(number);
    else runs.push([number]);
  }
  return runs.map((run) => (run.length > 2 ? `${run[0]} to ${run.at(-1)}` : run.join(", "))).join(", ");
}
