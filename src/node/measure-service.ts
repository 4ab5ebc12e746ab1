// Measures findings for the viewer, whose page cannot reach a GPU.

import { check } from "../library/check.ts";
import { measureFinding } from "../library/measure.ts";
import { openCapture } from "../library/open.ts";
import type { Gpu } from "../measure/runner.ts";
import type { MeasuredFix } from "../measure/types.ts";
import type { ByteSource } from "../model/bytes.ts";
import { InputError } from "../model/errors.ts";
import { memoize } from "../model/memoize.ts";
import { poolFor } from "./threads.ts";

/** The page names a finding by its id alone, so nothing that it sends reaches the driver. */
export function measureService(gpu: Gpu): (source: ByteSource, id: string) => Promise<MeasuredFix> {
  const checked = memoize(async (source: ByteSource) => {
    const capture = await openCapture(source);
    return { capture, ...(await check(capture, { pool: poolFor(capture) })) };
  });
  const measure = async (source: ByteSource, id: string): Promise<MeasuredFix> => {
    const { capture, findings } = await checked(source);
    const finding = findings.find((one) => one.id === id);
    if (!finding) throw new InputError("The capture has no such finding.");
    return measureFinding(capture, finding, { gpu });
  };
  // Two at once would slow each other down.
  let latest: Promise<unknown> = Promise.resolve();
  return (source, id) => {
    const result = latest.then(() => measure(source, id));
    latest = result.catch(() => {});
    return result;
  };
}
