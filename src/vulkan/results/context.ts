import type { Recorder } from "../../recorder/recorder.ts";
import type { DescriptorTable } from "../state/descriptors.ts";
import type { DeviceFacts } from "../state/device-facts.ts";
import type { PipelineTable } from "../state/pipelines.ts";
import type { StructureTable } from "../state/structures.ts";
import type { JobPool } from "../workers/job-pool.ts";

export interface ExecutionContext {
  recorder: Recorder<unknown>;
  facts: DeviceFacts;
  pool: JobPool;
  structures: StructureTable;
  descriptors: DescriptorTable;
  pipelines: PipelineTable;
}
