// What the advisor reports. All of it is plain data, which survives `structuredClone`.

import type { BuildIndex, DispatchIndex, Provenance, StructureIndex } from "../../model/common.ts";
import type { Warning } from "../../model/warnings.ts";
import type { FramePart } from "../profile/types.ts";
import type { WhatIf } from "../what-if/types.ts";

/** Most severe first. An error is undefined behaviour; a hint is cheap, or rests on a guess at intent. */
export const SEVERITIES = ["error", "warning", "hint"] as const;
export type Severity = (typeof SEVERITIES)[number];

export const VENDORS = ["amd", "arm", "intel", "nvidia"] as const;
export type Vendor = (typeof VENDORS)[number];

/** What a frame spends: the traversal work of its rays, the memory of its structures, the work of its builds, and the measured time of its passes. */
export type Resource = "work" | "memory" | "build" | "time";

/** Something that a finding blames. */
export interface Culprit {
  kind: "blas" | "tlas" | "micromap" | "instance" | "dispatch" | "pipeline" | "shader";
  /** Its debug name or label, or its kind and number where it has none. An instance has that of its BLAS. */
  name: string;
  /** Stands for it in every capture: its name, or without one, what it holds. A report always has it. */
  key?: string;
  /** Its part of the frame's total of the resource in the finding's `cost`, where that is known. */
  share?: number;
  /** For an instance, these are of its BLAS. */
  structure?: StructureIndex;
  build?: BuildIndex;
  geometry?: number;
  /** Set where it is that geometry alone, of several in the BLAS. */
  isPart?: boolean;
  primitive?: number;
  /** An instance and the TLAS version that holds it. For a BLAS, its costliest instance, if any is known. */
  tlasBuild?: BuildIndex;
  instance?: number;
  dispatch?: DispatchIndex;
  /** The first ray at fault, by its number in the dispatch, and that ray's launch. */
  ray?: number;
  launch?: number;
  pipelineHash?: bigint;
}

export interface Figure {
  /** Such as `thin triangles`. */
  name: string;
  value: number;
  /** A share runs from 0 to 1; a ratio is any other quotient. */
  unit: "count" | "bytes" | "ns" | "share" | "ratio";
  provenance: Provenance;
}

/** A part of the frame's total of one resource. */
export interface Share {
  resource: Resource;
  /** From 0 to 1. */
  share: number;
  provenance: Provenance;
}

/** What the fix would take off the frame's total. */
export interface Saving extends Share {
  /** Half the width of the 95% interval of `share`, where that comes from a sample of the rays. */
  margin?: number;
  /** For modelled work: the likeliest saving of traversal time, which ranks it. */
  timeShare?: number;
  /** Where the real saving of time lies: by the model's error, or for a measured one by its noise. For work alone. */
  range?: { low: number; high: number };
  bytes?: number;
  /** The measured time that the fix takes off. */
  ns?: number;
  /** What the program's passes, or its builds, took in all. A measured share of work without it is of traversal alone. */
  totalNs?: number;
  /** What the model gave for a saving that was then measured. */
  modelledShare?: number;
  /** Of a measured fix: the part of the rays that end elsewhere with it. */
  changedRayShare?: number;
  /** The part of `share` that is steps in the TLAS, which no object's cost includes. */
  tlasShare?: number;
  /** The change that was tried. */
  whatIf?: WhatIf;
}

export interface Finding {
  /** The same for the same problem in every capture: the rule, and where it can find several, `:` and a subject. */
  id: string;
  /** A stable kebab-case name such as `thin-triangles`. */
  rule: string;
  severity: Severity;
  /** What is wrong, in sentences that name the object. */
  message: string;
  /** The main one first. */
  objects: Culprit[];
  evidence: Figure[];
  fix: string;
  /** The same fix for an artist, where it can be made in the asset. */
  assetFix?: string;
  /** What the objects cost now. Work is that inside them; a fix may also save steps in the TLAS. */
  cost?: Share;
  saving?: Saving;
  /** The change that stands for the fix, where it was too large for the model to try. A driver still can. */
  untriedFix?: WhatIf;
  /** Set where the picture is wrong, though Vulkan allows what the program does. It ranks next after errors. */
  affectsImage?: boolean;
  /** Set where the advice rests on a guess, as at what the program means. No saving makes it a warning. */
  isGuess?: boolean;
  /** Set where other findings explain it. Only a baseline lists those. */
  isSymptom?: boolean;
  /** The gain that ranks it, as a part of the frame: the saving, or else a part of the cost, weighted by its resource. */
  score?: number;
}

export interface SkippedRule {
  rule: string;
  /** What the file lacks. */
  reason: string;
}

export interface CheckReport {
  /** Errors, then faults of the picture, then all others by falling score. */
  findings: Finding[];
  /** What a share of 1 stands for: modelled work of the rays and of the builds, bytes, and nanoseconds. */
  totals: Record<Resource, number>;
  /** Where the time goes, costliest first. Absent where no shader was timed. */
  parts?: FramePart[];
  /** The BLAS with most traversal work. Absent where no ray was replayed. */
  costliest?: Share & { name: string };
  /** The rules that ran, whether or not they found anything. */
  checked: string[];
  skipped: SkippedRule[];
  /** Whose advice was followed where vendors disagree. Absent where the device is of none of them. */
  vendor?: Vendor;
  /** The rays that were replayed for the figures of work. Absent where there are no such figures. */
  rayCount?: number;
  /** Their part of all rays. Absent where they are all. */
  sampleShare?: number;
  warnings: Warning[];
}
