// Replaces the modelled savings of findings with measured ones.

import type { Finding, Saving } from "../analysis/advisor/findings.ts";
import { memorySeverity } from "../analysis/advisor/rules/support/memory.ts";
import type { StructureIndex } from "../model/common.ts";
import type { DriverWhatIf, MeasuredWhatIf, MeasureReport } from "./types.ts";

/** By rule, the fixes that the model cannot try. */
const DRIVER_FIXES: Record<string, (structures: StructureIndex[]) => DriverWhatIf> = {
  "missing-compaction": (structures) => ({ kind: "compact", structures }),
  "needless-update-flag": (structures) => ({ kind: "remove-flag", flag: "allowUpdate", structures }),
  "needless-low-memory-flag": (structures) => ({ kind: "remove-flag", flag: "lowMemory", structures }),
};

/** The change that stands for a finding's fix, where a driver can try it. */
export function fixOf({ rule, objects, saving, untriedFix }: Finding): MeasuredWhatIf | undefined {
  const whatIf = saving?.resource === "work" ? saving.whatIf : untriedFix;
  if (whatIf) return whatIf.kind === "reshape" ? undefined : whatIf;
  return DRIVER_FIXES[rule]?.(objects.flatMap(({ structure }) => structure ?? []));
}

/** What a report's change takes off the program's passes, or where their time is not known, off traversal. */
export function measuredSaving({ before, change, programNs, rayCount }: MeasureReport): Saving {
  const { ns = 0, lowNs = 0, highNs = 0 } = change?.trace ?? {};
  // Reading rays from memory can cost more than the program's shading does, and then each saving is stretched too.
  const wholeNs = Math.max(before.traceNs, programNs ?? 0);
  return {
    resource: "work",
    provenance: "measured",
    share: -ns / wholeNs,
    range: { low: -highNs / wholeNs, high: -lowNs / wholeNs },
    ns: Math.round((-ns * (programNs ?? wholeNs)) / wholeNs),
    totalNs: programNs,
    changedRayShare: change && change.changedRayCount / rayCount,
  };
}

function memorySaving({ before, after = before }: MeasureReport, modelled: Saving): Saving {
  const bytes = before.structureBytes - after.structureBytes;
  const frameBytes = (modelled.bytes ?? 0) / modelled.share || before.structureBytes;
  return {
    resource: "memory",
    provenance: "measured",
    share: bytes / frameBytes,
    bytes,
    modelledShare: modelled.share,
  };
}

/** `report` is of the finding's fix. */
export function withMeasuredFix(finding: Finding, report: MeasureReport): Finding {
  const { untriedFix, ...tried } = finding;
  if (finding.saving?.resource !== "memory") {
    const { timeShare: modelledShare, whatIf = untriedFix } = finding.saving ?? {};
    return { ...tried, saving: { ...measuredSaving(report), modelledShare, whatIf } };
  }
  const saving = memorySaving(report, finding.saving);
  return {
    ...finding,
    saving,
    severity: finding.severity === "warning" ? memorySeverity(saving, 0) : finding.severity,
  };
}

/** Builds that a fix leaves out need no trial: the capture has their time. */
export function withTimedBuilds(finding: Finding): Finding {
  const { saving } = finding;
  if (saving?.resource !== "build" || saving.ns === undefined || !saving.totalNs) return finding;
  const share = saving.ns / saving.totalNs;
  return { ...finding, saving: { ...saving, provenance: "measured", share, modelledShare: saving.share } };
}
