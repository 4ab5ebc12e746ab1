// The library's verbs. Each sets up and closes the replay that it needs, so that callers meet no engine.

import { check as checkWithReplay } from "../analysis/advisor/check.ts";
import { type CheckReport, VENDORS, type Vendor } from "../analysis/advisor/findings.ts";
import { type Diff, diffProfiles, type Profile, profileCapture } from "../analysis/diff/index.ts";
import { type ReplayReport, reportReplay } from "../analysis/traversal/report.ts";
import {
  whatIf as tryWhatIfs,
  WHAT_IF_SAMPLE_RAYS,
  type WhatIf,
  type WhatIfReport,
} from "../analysis/what-if/index.ts";
import { openCapture as openSource, WRITERS, writerFor } from "../formats/table.ts";
import { type ByteSink, type ByteSource, blobSource, bytesSource } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import type { Warning } from "../model/warnings.ts";
import { type CaptureReplay, createReplay, type WorkerPool } from "../replay/index.ts";

export interface WorkOptions {
  /** Threads to replay on, from `threadPool` in `rayscope/node`. By default the calling thread does it all. */
  pool?: WorkerPool;
  /** Replays only about this many rays, the same in every run. */
  sampleRays?: number;
  onProgress?(done: number, total: number): void;
}

export interface CheckOptions extends WorkOptions {
  /** Whose advice to follow where vendors disagree. By default that of the captured device's maker. */
  vendor?: Vendor;
  /** The ids of the rules to run. By default all. */
  rules?: readonly string[];
}

async function withReplay<Result>(
  capture: Capture,
  { pool, sampleRays }: WorkOptions,
  task: (replay: CaptureReplay) => Promise<Result>,
): Promise<Result> {
  if (sampleRays !== undefined && !(sampleRays >= 1)) {
    throw new InputError(`sampleRays must be 1 or more, not ${sampleRays}.`);
  }
  const replay = createReplay(capture, { pool });
  try {
    return await task(replay);
  } finally {
    replay.close();
  }
}

/** Opens a capture of any supported format. Rays and geometry are read when they are asked for. */
export async function openCapture(file: Uint8Array | ArrayBuffer | Blob | ByteSource): Promise<Capture> {
  if (file instanceof Blob) return openSource(blobSource(file));
  if (file instanceof ArrayBuffer) return openSource(bytesSource(new Uint8Array(file)));
  if (file instanceof Uint8Array) return openSource(bytesSource(file));
  if (typeof file?.read === "function") return openSource(file);
  throw new TypeError('openCapture takes bytes or a Blob. For a path, use openFile of "rayscope/node".');
}

/** Traces the captured rays again: where their work went, and how well that agrees with the recorded hits. */
export function replay(capture: Capture, options: WorkOptions = {}): Promise<ReplayReport> {
  const { sampleRays, onProgress } = options;
  return withReplay(capture, options, async (engine) => {
    const sample = sampleRays === undefined ? undefined : await engine.sample(sampleRays);
    return reportReplay(capture, engine, { sample, onProgress });
  });
}

/** Prices changes to the scene, all applied together, by replaying a sample of the rays before and after. */
export async function whatIf(
  capture: Capture,
  changes: readonly WhatIf[],
  options: WorkOptions = {},
): Promise<WhatIfReport> {
  const named = changes.flatMap((change) => ("structures" in change ? (change.structures ?? []) : []));
  for (const index of named) {
    if (!capture.structures[index])
      throw new InputError(`The capture has no structure ${index}. Give a position in its structures.`);
  }
  const { sampleRays = WHAT_IF_SAMPLE_RAYS, onProgress } = options;
  return withReplay(capture, options, async (engine) =>
    tryWhatIfs(capture, engine, changes, { sample: await engine.sample(sampleRays), onProgress }),
  );
}

/** Runs the advisor. Findings come errors first, then by cost. */
export async function check(capture: Capture, options: CheckOptions = {}): Promise<CheckReport> {
  if (options.vendor !== undefined && !VENDORS.includes(options.vendor)) {
    throw new InputError(`There is no vendor "${options.vendor}". Choose from ${VENDORS.join(", ")}.`);
  }
  return withReplay(capture, options, (engine) => checkWithReplay(capture, { ...options, replay: engine }));
}

/** What changed between two captures, and which object caused it. */
export async function diff(before: Capture, after: Capture, options: WorkOptions = {}): Promise<Diff> {
  const profile = (capture: Capture): Promise<Profile> =>
    withReplay(capture, options, (engine) => profileCapture(capture, { ...options, replay: engine }));
  return diffProfiles(await profile(before), await profile(after));
}

/** Writes the format that the extension of `name` stands for. Returns what that format could not hold. */
export function writeCapture(
  capture: Capture,
  name: string,
  sink: ByteSink,
  options: Pick<WorkOptions, "pool"> = {},
): Promise<Warning[]> {
  return withReplay(capture, options, (engine) =>
    writerFor(name, WRITERS).write(capture, sink, { traversal: async () => engine }),
  );
}
