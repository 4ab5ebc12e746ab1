import { decodeCString } from "../../model/bytes.ts";
import { AMD_VENDOR_ID, type Capture, createCapture, type Origin } from "../../model/capture.ts";
import { counted } from "../../model/units.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { readPipelines } from "./pipelines.ts";
import type { Profile } from "./profile.ts";
import { readTimeline } from "./timeline.ts";
import { readThreadTrace } from "./trace/commands.ts";

function readDate(header: NonNullable<Profile["header"]>): Pick<Origin, "createdAt"> {
  const { yearsFrom1900, monthFromZero, day, hour, minute, second } = header;
  const date = new Date(Date.UTC(1900 + yearsFrom1900, monthFromZero, day, hour, minute, second));
  // A driver writes its local time and no zone, so the text names none.
  return day > 0 && date.getUTCFullYear() < 10_000 ? { createdAt: date.toISOString().slice(0, 19) } : {};
}

function readOrigin({ header, gpu, dialect }: Profile): Origin {
  const origin: Origin = header ? readDate(header) : {};
  const name = gpu && decodeCString(gpu.name);
  if (name) {
    origin.device = { name };
    if (dialect !== "rayscope") origin.device.vendorId = AMD_VENDOR_ID;
    if (gpu.deviceId) origin.device.deviceId = gpu.deviceId;
    if (gpu.memoryBytes) origin.device.memoryBytes = Number(gpu.memoryBytes);
  }
  return origin;
}

export async function captureOf(file: Profile, log: WarningLog): Promise<Capture> {
  const { pipelines, code } = readPipelines(file, log);
  const trace = await readThreadTrace(file, pipelines, code, log);
  const timeline = readTimeline(file, trace, pipelines, log);
  if (file.traces.every(({ sizeBytes }) => sizeBytes === 0)) {
    log.add(
      "rgp-no-trace",
      "The file holds no thread trace, so no dispatch has a time. Capture on a real GPU to get one.",
    );
  }
  const { sampleCount } = file.counters;
  if (sampleCount > 0) {
    const samples = counted(sampleCount, "sample");
    log.add(
      "rgp-counters-unused",
      `The file's ${samples} of hardware counters are not shown. Radeon GPU Profiler shows them.`,
    );
  }
  return createCapture("rgp", {
    origin: readOrigin(file),
    pipelines: [...pipelines.values()],
    timeline,
    warnings: log.list,
  });
}
