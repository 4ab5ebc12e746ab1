import { check } from "../../analysis/advisor/check.ts";
import type { CheckReport } from "../../analysis/advisor/findings.ts";
import { describeWhatIf, type WhatIf, type WhatIfReport, whatIf } from "../../analysis/what-if/index.ts";
import { type Job, progressOf, type Reporter } from "../worker/job.ts";
import { perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const KEPT_WHAT_IFS = 32;

const cachesOf = perSession(() => ({
  report: new SharedWork<CheckReport>(1),
  whatIfs: new SharedWork<WhatIfReport>(KEPT_WHAT_IFS),
}));

function findings(job: Job, _: object): Promise<CheckReport> {
  const session = job.session();
  const { report } = cachesOf(session);
  const run = (reporter: Reporter): Promise<CheckReport> =>
    check(session.capture, {
      replay: session.replay,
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
    whatIf(session.capture, session.replay, [change], { onProgress: progressOf(reporter, "Trying the fix") }),
  );
  return { ...report, description: describeWhatIf(session.capture, change) };
}

export const findingsServices = { findings, tryWhatIf };
