// Sends a capture's structures and rays through a real driver, before and after changes.

import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import type { CaptureReplay } from "../replay/index.ts";
import { chooseDevice, isCapturedGpu, listDevices } from "./devices.ts";
import { reportOf } from "./report.ts";
import { type Gpu, NoDeviceError, type Runner, withRunner } from "./runner.ts";
import { Session, type SessionOptions, type SessionResult } from "./session.ts";
import type { GpuDevice, MeasuredWhatIf, MeasureReport } from "./types.ts";
import { createVariant } from "./variant.ts";

export type Scenes = Pick<CaptureReplay, "describe">;

/** Traces the captured frame, and after it one variant for each list of what-ifs. */
export async function traceVariants(
  capture: Capture,
  scenes: Scenes,
  target: { runner: Runner; device: GpuDevice },
  whatIfLists: readonly (readonly MeasuredWhatIf[])[],
  options: SessionOptions,
): Promise<SessionResult> {
  await target.runner.call("open", { index: target.device.index });
  const variants = [[], ...whatIfLists].map((whatIfs) => createVariant(capture, whatIfs));
  return new Session(capture, scenes, target, variants, options).run();
}

/** A report for each list of what-ifs, all from one session. An empty list measures the frame as it is. */
export function measureEach(
  capture: Capture,
  scenes: Scenes,
  gpu: Gpu,
  whatIfLists: readonly (readonly MeasuredWhatIf[])[],
  options: SessionOptions & { onlyOnCapturedGpu?: boolean } = {},
): Promise<MeasureReport[]> {
  return withRunner(gpu, async (runner) => {
    const device = chooseDevice(await listDevices(runner), capture.origin.device, gpu.device);
    if (options.onlyOnCapturedGpu && !isCapturedGpu(device, capture.origin.device)) {
      throw new NoDeviceError("The GPU that made the capture is not here.");
    }
    if (whatIfLists.length === 0) return [];
    const changes = whatIfLists.filter((whatIfs) => whatIfs.length > 0);
    const result = await traceVariants(capture, scenes, { runner, device }, changes, options);
    if (result.dispatches.length === 0) {
      throw new InputError(
        "none of its rays can be traced: they are invalid, or name no TLAS that the file holds.",
      );
    }
    return whatIfLists.map((whatIfs) =>
      reportOf(capture, device, result, whatIfs, changes.indexOf(whatIfs) + 1),
    );
  });
}
