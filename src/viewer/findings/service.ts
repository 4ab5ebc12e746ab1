import type { WhatIf, WhatIfReport } from "../../analysis/what-if/index.ts";
import { type CheckResult, check } from "../../library/check.ts";
import { describeWhatIf, whatIf } from "../../library/what-if.ts";
import { progressOf, type Reporter } from "../worker/progress.ts";
import { type Job, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const KEPT_WHAT_IFS = 32;

const cachesOf = perSession(() => ({
  report: new SharedWork<CheckResult>(1),
  whatIfs: new SharedWork<WhatIfReport>(KEPT_WHAT_IFS),
}));

function findings(job: Job, _: object): Promise<CheckResult> {
  const session = job.session();
  const { report } = cachesOf(session);
  const run = (reporter: Reporter): Promise<CheckResult> =>
    check(session.capture, {
      onProgress: progressOf(reporter, "Looking for findings"),
    });
  const result = report.get("", job, run);
  // Most views show findings, so the work goes on when the user leaves one for another.
  report.get("", { report() {} }, run).catch(() => {});
  return result;
}

async function tryWhatIf(
  job: Job,
  { change }: { change: WhatIf },
): Promise<WhatIfReport & { description: string }> {
  const session = job.session();
  const report = await cachesOf(session).whatIfs.get(change, job, (reporter) =>
    whatIf(session.capture, [change], { onProgress: progressOf(reporter, "Trying the fix") }),
  );
  return { ...report, description: describeWhatIf(session.capture, change) };
}

export const findingsServices = { findings, tryWhatIf };
