// A variant is the captured frame after some what-ifs. With none, it is the frame as it was.

import { type Draft, startDraft } from "../analysis/what-if/draft.ts";
import { editOf } from "../analysis/what-if/edits.ts";
import type { WhatIf } from "../analysis/what-if/types.ts";
import type { CaptureTables } from "../model/capture.ts";
import type { BuildIndex, StructureIndex } from "../model/common.ts";
import { BuildFlag, RayFlag } from "../model/flags.ts";
import type { CapturedScene } from "../replay/index.ts";
import type { DriverWhatIf, MeasuredWhatIf, TraceMethod } from "./types.ts";
import { validBuildFlags } from "./valid-inputs.ts";

export interface BuildSettings {
  flags: number;
  compacted: boolean;
}

export interface PlannedScene {
  draft: Draft;
  /** How to build what stands in for a structure, given the flags that the draft has for it. */
  settingsOf(structure: StructureIndex, flags: number): BuildSettings;
}

export interface Variant {
  plan(scene: CapturedScene): PlannedScene;
  editsScene: boolean;
  /** Absent where the rays keep their flags. */
  editRayFlags?(flags: number): number;
  sortsRays: boolean;
  /** Absent where each dispatch keeps its own. */
  method?: TraceMethod;
}

const DRIVER_KINDS: Record<DriverWhatIf["kind"], true> = {
  "add-flag": true,
  "remove-flag": true,
  compact: true,
  "trace-with": true,
  "sort-rays": true,
};
const RAY_KINDS = new Set<MeasuredWhatIf["kind"]>(["first-hit", "trace-with", "sort-rays"]);
const PREFERENCES = BuildFlag.preferFastTrace | BuildFlag.preferFastBuild;

function isDriverWhatIf(whatIf: WhatIf | DriverWhatIf): whatIf is DriverWhatIf {
  return whatIf.kind in DRIVER_KINDS;
}

/** Copies and updates keep the size of their source. */
function isCompacted({ builds }: CaptureTables, build: BuildIndex): boolean {
  let version = builds[build];
  while ((version.kind === "copy" || version.kind === "update") && version.source !== undefined) {
    version = builds[version.source];
  }
  return version.kind === "compact";
}

function editSettings({ flags, compacted }: BuildSettings, whatIf: DriverWhatIf): BuildSettings {
  if (whatIf.kind === "compact") return { flags: flags | BuildFlag.allowCompaction, compacted: true };
  if (!("flag" in whatIf)) return { flags, compacted };
  const flag = BuildFlag[whatIf.flag];
  if (whatIf.kind === "remove-flag") return { flags: flags & ~flag, compacted };
  return { flags: (flag & PREFERENCES ? flags & ~PREFERENCES : flags) | flag, compacted };
}

export function createVariant(tables: CaptureTables, whatIfs: readonly MeasuredWhatIf[]): Variant {
  const { builds } = tables;
  const edits = whatIfs.flatMap((whatIf) => (isDriverWhatIf(whatIf) ? [] : editOf(whatIf)));
  const buildEdits = whatIfs
    .filter(isDriverWhatIf)
    .flatMap((whatIf) => ("structures" in whatIf ? { whatIf, chosen: new Set(whatIf.structures) } : []));
  const endAtFirstHit = (flags: number): number =>
    flags & RayFlag.skipClosestHit ? flags | RayFlag.terminateOnFirstHit : flags;
  return {
    plan(scene) {
      const structureOf = (build: BuildIndex): StructureIndex => builds[build].structure;
      const start = startDraft(scene, structureOf(scene.tlasBuild), scene.blasBuilds.map(structureOf));
      const compacted = new Set(
        [scene.tlasBuild, ...scene.blasBuilds].filter((build) => isCompacted(tables, build)).map(structureOf),
      );
      return {
        draft: edits.reduce((draft, edit) => edit(draft), start),
        settingsOf(structure, flags) {
          let settings = { flags, compacted: compacted.has(structure) };
          for (const { whatIf, chosen } of buildEdits)
            if (chosen.has(structure)) settings = editSettings(settings, whatIf);
          const mayCompact = (settings.flags & BuildFlag.allowCompaction) !== 0;
          return { flags: validBuildFlags(settings.flags), compacted: settings.compacted && mayCompact };
        },
      };
    },
    editsScene: whatIfs.some(({ kind }) => !RAY_KINDS.has(kind)),
    editRayFlags: whatIfs.some(({ kind }) => kind === "first-hit") ? endAtFirstHit : undefined,
    sortsRays: whatIfs.some(({ kind }) => kind === "sort-rays"),
    method: whatIfs.findLast((whatIf) => whatIf.kind === "trace-with")?.method,
  };
}
