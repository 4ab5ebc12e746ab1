import type { Recorder } from "../../recorder/recorder.ts";
import type { DescriptorTable } from "../state/descriptors.ts";
import type { DeviceFacts } from "../state/device-facts.ts";
import type { PipelineTable } from "../state/pipelines.ts";
import type { StructureTable } from "../state/structures.ts";

export interface ExecutionContext {
  recorder: Recorder<unknown>;
  facts: DeviceFacts;
  structures: StructureTable;
  descriptors: DescriptorTable;
  pipelines: PipelineTable;
}
