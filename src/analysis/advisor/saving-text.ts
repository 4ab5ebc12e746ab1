// A saving in words, for the terminal, Markdown and the viewer alike.

import { formatBytes, formatDuration, formatShare } from "../../model/units.ts";
import type { Resource, Saving } from "./findings.ts";

export const RESOURCE_NAMES: Record<Resource, string> = {
  work: "traversal work",
  memory: "structure memory",
  build: "build work",
  time: "ray tracing time",
};

function measuredTraceText({ share, range, ns = 0, totalNs }: Saving): string {
  const whole =
    totalNs === undefined ? "traversal time" : `the ${formatDuration(totalNs)} that the program traces`;
  const amount = `${formatDuration(Math.abs(ns))}, ${formatShare(Math.abs(share))} of ${whole}`;
  if (range && range.high < 0) return `nothing: this fix does not pay, but costs ${amount}`;
  return range && range.low <= 0 ? "nothing beyond the noise: this fix does not pay" : amount;
}

export function savingText(saving: Saving): string {
  const { resource, share, margin, bytes, ns, totalNs, provenance } = saving;
  if (provenance === "measured" && resource === "work") return `${measuredTraceText(saving)} (measured)`;
  if (provenance === "measured" && ns !== undefined && totalNs !== undefined) {
    return `${formatDuration(ns)}, ${formatShare(share)} of the ${formatDuration(totalNs)} that the program builds (measured)`;
  }
  if (provenance === "measured" && bytes !== undefined && bytes <= 0)
    return "no memory: this fix does not pay (measured)";
  const interval = margin === undefined ? "" : ` ± ${formatShare(margin)}`;
  const amount = bytes === undefined ? "" : `${formatBytes(bytes)}, `;
  const time = ns === undefined ? "" : `; these builds took ${formatDuration(ns)} (measured)`;
  return `${amount}${formatShare(share)}${interval} of ${RESOURCE_NAMES[resource]} (${provenance})${time}`;
}
