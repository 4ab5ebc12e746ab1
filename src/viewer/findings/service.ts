import type { WhatIf, WhatIfReport } from "../../analysis/what-if/index.ts";
import { type CheckResult, check } from "../../library/check.ts";
import { isMeasurable } from "../../library/measure.ts";
import { describeWhatIf, whatIf } from "../../library/what-if.ts";
import type { MeasuredFix } from "../../measure/types.ts";
import { InputError } from "../../model/errors.ts";
import { progressOf, type Reporter } from "../worker/progress.ts";
import { type Job, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";

const KEPT_WHAT_IFS = 32;

const cachesOf = perSession(() => ({
  report: new SharedWork<CheckResult>(1),
  whatIfs: new SharedWork<WhatIfReport>(KEPT_WHAT_IFS),
  measured: new Map<string, MeasuredFix>(),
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

async function measureState(
  job: Job,
  { id }: { id: string },
): Promise<{ canMeasure: boolean; result?: MeasuredFix }> {
  const session = job.session();
  const finding = (await findings(job, {})).findings.find((one) => one.id === id);
  const canMeasure = Boolean(session.source?.url && finding && isMeasurable(session.capture, finding));
  return { canMeasure, result: cachesOf(session).measured.get(id) };
}

/** Each `turn` is a new measurement. */
async function measureFinding(job: Job, { id }: { id: string; turn: number }): Promise<MeasuredFix> {
  const session = job.session();
  job.report({ activity: "Measuring the fix" });
  const url = `${session.source?.url}/measure?${new URLSearchParams({ finding: id })}`;
  const response = await fetch(url, { method: "POST" }).catch((cause) => {
    throw new InputError("The server no longer answers. Run `rayscope view` again.", { cause });
  });
  if (!response.ok) throw new InputError((await response.text()).trim());
  const result: MeasuredFix = await response.json();
  cachesOf(session).measured.set(id, result);
  return result;
}

export const findingsServices = { findings, tryWhatIf, measureState, measureFinding };
