import type { Recorder } from "../../recorder/recorder.ts";
import type { DeviceFacts } from "../state/device-facts.ts";
import type { DeviceTables } from "../state/operations.ts";
import type { QueueOverlaps } from "./queue-overlaps.ts";

export interface ExecutionContext extends DeviceTables {
  recorder: Recorder<unknown>;
  facts: DeviceFacts;
  overlaps: QueueOverlaps;
  nextBatch(): number;
}
