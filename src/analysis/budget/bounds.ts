// Reads the value of a limit as people type it: `2 ms`, `64 MiB`, `1.5M`, `+5%`, `>= 100k`, `20% of total`.
import { InputError } from "../../model/errors.ts";
import { parseBytes } from "../../model/units.ts";
import type { Unit } from "../diff/figures.ts";

export type Comparison = "<=" | "<" | ">=" | ">";

/**
 * - `absolute`: `amount` is in the figure's unit;
 * - `growth`: the baseline's value plus `amount`;
 * - `growth-share`: the baseline's value times 1 + `amount`;
 * - `total-share`: the value of the whole frame times `amount`.
 */
export interface Bound {
  kind: "absolute" | "growth" | "growth-share" | "total-share";
  comparison: Comparison;
  amount: number;
  /** As it was typed. */
  text: string;
}

const COMPARISONS: Record<string, Comparison> = {
  "≤": "<=",
  "≥": ">=",
  "<=": "<=",
  ">=": ">=",
  "<": "<",
  ">": ">",
};

const NS_PER_UNIT = new Map(Object.entries({ ns: 1, us: 1e3, μs: 1e3, ms: 1e6, s: 1e9 }));
// A lower-case m is left out, as it could be a thousandth, or milliseconds cut short.
const COUNT_FACTORS = new Map(Object.entries({ "": 1, k: 1e3, K: 1e3, M: 1e6, G: 1e9 }));

const EXAMPLES: Record<Unit, string> = {
  count: '250000, "250k" or "1.5M"',
  ratio: "24.5",
  share: '"30%"',
  bytes: '"64 MiB" or "1.5 GB"',
  ns: '"2 ms" or "500 us"',
};

const BOUND = /^(<=|>=|[<>≤≥])?\s*([-+−])?\s*(\.?\d(?:[\d.,_' ]*\d)?(?:e[-+]?\d+)?)\s*(.*)$/is;
const PLAIN_NUMBER = /^(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const GROUPED_NUMBER = /^[1-9]\d{0,2}([,_' ])\d{3}(\1\d{3})*(\.\d+)?$/;

/** Where `whole` is false, `1,500` might as well be one and a half. */
function readNumber(digits: string, whole: boolean): number {
  if (PLAIN_NUMBER.test(digits)) return Number(digits);
  if (GROUPED_NUMBER.test(digits) && (whole || !/^\d+,\d+$/.test(digits)))
    return Number(digits.replace(/[,_' ]/g, ""));
  throw new InputError(`${digits} is not a clear number. Write it with a decimal point and without commas.`);
}

function factorOf(suffix: string, unit: Unit): number | undefined {
  if (unit === "ns") return NS_PER_UNIT.get(suffix.toLowerCase());
  return unit === "bytes"
    ? /^\D*$/.test(suffix)
      ? parseBytes(`1${suffix}`)
      : undefined
    : COUNT_FACTORS.get(suffix);
}

export function readBound(text: string, unit: Unit): Bound {
  // Normalising turns no-break spaces, the micro sign and full-width digits into their plain forms.
  const [, operator = "<=", sign, digits, suffix] = BOUND.exec(text.normalize("NFKC").trim()) ?? [];
  const expected = `Write ${EXAMPLES[unit]}, or "+5%" for growth over the baseline.`;
  if (digits === undefined) throw new InputError(`"${text}" is not a limit. ${expected}`);
  const bound = (kind: Bound["kind"], amount: number): Bound => {
    if (!Number.isFinite(amount)) throw new InputError(`"${text}" is too large. ${expected}`);
    return { kind, comparison: COMPARISONS[operator], amount: sign && sign !== "+" ? -amount : amount, text };
  };

  if (sign && suffix === "%") return bound("growth-share", readNumber(digits, false) / 100);
  if (unit === "share") {
    const share = readNumber(digits, false) / (suffix ? 100 : 1);
    if (sign || share > 1 || !/^(%(\s*of\s+(the\s+)?total)?)?$/i.test(suffix))
      throw new InputError(`"${text}" is not a share. ${expected}`);
    return bound("absolute", share);
  }
  if (!sign && /^%\s*of\s+(the\s+)?total$/i.test(suffix))
    return bound("total-share", readNumber(digits, false) / 100);
  if (suffix === "%") {
    throw new InputError(
      `"${text}" does not say of what. Write "+${digits}%" for growth over the baseline, ` +
        `or "${digits}% of total" for a part of the frame.`,
    );
  }
  const factor = factorOf(suffix, unit);
  if (factor === undefined) {
    throw new InputError(
      `"${text}" ${suffix ? "has a unit that does not fit here" : "needs a unit"}. ${expected}`,
    );
  }
  const whole = factor === 1 && unit !== "ratio";
  if (whole && /^[1-9]\d{0,2}\.\d{3}$/.test(digits)) {
    throw new InputError(
      `"${text}" is not a clear number. Write ${digits.replace(".", "")} if the point groups thousands.`,
    );
  }
  return bound(sign ? "growth" : "absolute", readNumber(digits, whole) * factor);
}

export function needsBaseline({ kind }: Bound): boolean {
  return kind === "growth" || kind === "growth-share";
}

/** Rounding in `threshold` must not decide a value that lies exactly on it. */
export function holds(value: number, comparison: Comparison, threshold: number): boolean {
  if (Math.abs(value - threshold) <= Math.abs(threshold) * 1e-12) return comparison.endsWith("=");
  return comparison.startsWith("<") === value < threshold;
}
