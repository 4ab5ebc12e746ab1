// The work that any thread can do for the host. All that goes in and out can be posted.

import { instrumentStage } from "../state/stage-code.ts";
import { packTokens } from "./pack-tokens.ts";

const JOBS = { instrumentStage, packTokens };

export type JobName = keyof typeof JOBS;
export type JobInput<Name extends JobName> = Parameters<(typeof JOBS)[Name]>[0];
export type JobResult<Name extends JobName> = Awaited<ReturnType<(typeof JOBS)[Name]>>;

export interface Job {
  name: JobName;
  input: unknown;
}

export async function runJob({ name, input }: Job): Promise<unknown> {
  return JOBS[name](input as never);
}
