import { matchesPattern } from "../../model/names.ts";
import type { Culprit, Finding } from "../advisor/findings.ts";
import type { Waiver } from "./read.ts";

export function waivesObject({ rule, object }: Waiver, ruleId: string, { name, key }: Culprit): boolean {
  return (
    rule === ruleId &&
    object !== undefined &&
    (matchesPattern(object, name) || (key !== undefined && matchesPattern(object, key)))
  );
}

/** Whether it speaks of the finding at all. */
export function concerns(waiver: Waiver, { rule, id, objects }: Finding): boolean {
  if (waiver.id !== undefined) return matchesPattern(waiver.id, id);
  if (waiver.object === undefined) return waiver.rule === rule;
  return objects.some((object) => waivesObject(waiver, rule, object));
}

/**
 * Objects are listed by cost, which any change can reorder, so a waiver may name any of them. Those of an error are
 * in the program's order, and there a waiver of a later one must not hide the one that the message is about.
 */
export function waiverOf(waivers: readonly Waiver[], finding: Finding): Waiver | undefined {
  const objects = finding.severity === "error" ? finding.objects.slice(0, 1) : finding.objects;
  return waivers.find((waiver) => concerns(waiver, { ...finding, objects }));
}
