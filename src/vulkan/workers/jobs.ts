// The work that any thread can do for the host. All that goes in and out can be posted.

import { instrumentStage } from "../state/stage-code.ts";
import { packTokens } from "./pack-tokens.ts";
import { readLog } from "./read-log.ts";

const JOBS = { instrumentStage, readLog, packTokens };

export type JobName = keyof typeof JOBS;
export type JobInput<Name extends JobName> = Parameters<(typeof JOBS)[Name]>[0];
export type JobResult<Name extends JobName> = Awaited<ReturnType<(typeof JOBS)[Name]>>;

export interface Job {
  name: JobName;
  input: unknown;
}

/** The buffers among the members of an input or a result, which move to the other thread. */
export function movedBuffers(message: unknown): ArrayBuffer[] {
  return Object.values(message ?? {}).flatMap((member) =>
    [member].flat().filter((item) => item instanceof ArrayBuffer),
  );
}

export async function runJob({ name, input }: Job): Promise<unknown> {
  return JOBS[name](input as never);
}
