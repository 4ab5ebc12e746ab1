// A saving in words, for the terminal, Markdown and the viewer alike.

import { formatBytes, formatDuration, formatShare } from "../../model/units.ts";
import type { Resource, Saving } from "./findings.ts";
import { WARNING_SAVING } from "./rules/support/pricing.ts";

export const RESOURCE_NAMES: Record<Resource, string> = {
  work: "traversal work",
  memory: "structure memory",
  build: "build work",
  time: "ray tracing time",
};

export const SOFTWARE_NOTE = "That is a software driver, which says little about a GPU.";

/** Rounding moves a few hits in any changed mesh. */
const MIN_CHANGED_RAY_SHARE = 0.001;

function measuredTraceText({ share, range, ns = 0, totalNs }: Saving): string {
  const whole =
    totalNs === undefined ? "traversal time" : `the ${formatDuration(totalNs)} that the program traces`;
  const amount = `${formatDuration(Math.abs(ns))}, ${formatShare(Math.abs(share))} of ${whole}`;
  if (range && range.high < 0) return `nothing: this fix does not pay, but costs ${amount}`;
  if (!range || range.low > 0) return amount;
  return range.high < WARNING_SAVING
    ? "nothing beyond the noise: this fix does not pay"
    : `nothing beyond the noise, which could hide up to ${formatShare(range.high, 0)}`;
}

/** In whole percent, as no range is sharper than that. */
export function rangeText({ low, high }: NonNullable<Saving["range"]>): string {
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  return `${percent(low)} to ${percent(high)}`;
}

export function savingText(saving: Saving): string {
  const { resource, share, range, bytes, ns, totalNs, provenance, changedRayShare = 0 } = saving;
  if (provenance === "measured" && resource === "work") {
    const changes =
      changedRayShare >= MIN_CHANGED_RAY_SHARE
        ? `. With it ${formatShare(changedRayShare)} of the rays end elsewhere`
        : "";
    return `${measuredTraceText(saving)} (measured)${changes}`;
  }
  if (range)
    return `${rangeText(range)} of traversal time (modelled), by ${formatShare(Math.abs(share))} ${share < 0 ? "more" : "less"} work`;
  if (provenance === "measured" && ns !== undefined && totalNs !== undefined) {
    return `${formatDuration(ns)}, ${formatShare(share)} of the ${formatDuration(totalNs)} that the program builds (measured)`;
  }
  if (provenance === "measured" && bytes !== undefined && bytes <= 0)
    return "no memory: this fix does not pay (measured)";
  const amount = bytes === undefined ? "" : `${formatBytes(bytes)}, `;
  const time = ns === undefined ? "" : `; these builds took ${formatDuration(ns)} (measured)`;
  return `${amount}${formatShare(share)} of ${RESOURCE_NAMES[resource]} (${provenance})${time}`;
}
