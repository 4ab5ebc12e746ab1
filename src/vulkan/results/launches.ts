// The size of a dispatch in launches, and the room that recording its rays needs.

import type { Size3 } from "../../model/common.ts";
import { BINDING_TABLE_KINDS, launchCount, sampledSize } from "../../model/dispatches.ts";
import { SCRATCH_WORDS, SlotWord, TOKEN_BYTES } from "../../spirv/ray-buffer.ts";
import { Fields } from "../protocol/fields.ts";
import { Launch } from "../protocol/messages.ts";
import type { Readback } from "../protocol/readback.ts";
import type { DeviceFacts } from "../state/device-facts.ts";
import type { DispatchOperation, TableSource } from "../state/operations.ts";

/** The command's own numbers (workgroups for compute) and its tables. Nothing for an indirect one that was not copied. */
export function commandArguments(
  operation: DispatchOperation,
  readback: Readback,
): { size: Size3; tables: TableSource[] } | undefined {
  const { launch, size, tracing } = operation;
  if (launch === Launch.direct) return { size, tables: tracing?.tables ?? [] };
  if (!tracing || tracing.indirectArguments.sizeBytes === 0) return undefined;
  const fields = new Fields(readback.bytes(tracing.indirectArguments));
  // A VkTraceRaysIndirectCommand2KHR starts with the tables, of which the first has no stride.
  const tables =
    launch === Launch.indirectWithTables
      ? BINDING_TABLE_KINDS.map((kind) => {
          const [address, sizeBytes] = [fields.u64(), fields.size()];
          const strideBytes = kind === "raygen" ? sizeBytes : fields.size();
          return { kind, address, sizeBytes, strideBytes, records: { offset: 0, sizeBytes: 0 } };
        })
      : tracing.tables;
  return { size: [fields.u32(), fields.u32(), fields.u32()], tables };
}

/** The extent of the launch ids that shaders see. */
export function launchSize({ kind, first, pipeline }: DispatchOperation, size: Size3): Size3 {
  const group = (kind === "compute" && pipeline?.stages[0].stage.traits?.workgroupSize) || [1, 1, 1];
  const along = (axis: number): number => (first[axis] + size[axis]) * group[axis];
  return [along(0), along(1), along(2)];
}

export interface RayPlan {
  tokenCapacity: number;
  slotCapacity: number;
}

// The size of an indirect launch is not known in time. This is room for twice a 4K screen.
const INDIRECT_LAUNCHES = 1 << 24;
// Nothing says how many rays a launch will trace. Large launches get room for a deep path of several
// samples, and small ones for as many rays as a large one would make.
const RAYS_PER_LAUNCH = 64;
const RAYS_PER_SMALL_LAUNCH = 4096;
const USUAL_RAYS = 1 << 25;
const FEWEST_RAYS = 1 << 20;
const SHARE_OF_MEMORY = 1 / 4;
const MOST_BYTES = 16 * 2 ** 30;
const HEADER_ROOM_BYTES = 4096;

export function planRays(
  dispatches: DispatchOperation[],
  facts: DeviceFacts,
  options: { resolutionScale: number; bufferBytes?: number },
): RayPlan {
  let slotCapacity = 1;
  let launches = 0;
  for (const dispatch of dispatches) {
    const size: Size3 =
      dispatch.launch === Launch.direct ? launchSize(dispatch, dispatch.size) : [INDIRECT_LAUNCHES, 1, 1];
    if (dispatch.kind === "ray-tracing") slotCapacity = Math.max(slotCapacity, launchCount(size));
    launches += launchCount(sampledSize(size, options.resolutionScale));
  }
  const likelyRays = Math.max(
    launches * RAYS_PER_LAUNCH,
    Math.min(launches * RAYS_PER_SMALL_LAUNCH, USUAL_RAYS),
    FEWEST_RAYS,
  );
  const wantedBytes =
    options.bufferBytes ??
    Math.min(likelyRays * TOKEN_BYTES, facts.device.memoryBytes * SHARE_OF_MEMORY, MOST_BYTES);
  const bytes = Math.min(
    wantedBytes,
    facts.maxAllocationBytes - (SCRATCH_WORDS + slotCapacity * SlotWord.count) * 4 - HEADER_ROOM_BYTES,
  );
  return { tokenCapacity: Math.max(1, Math.floor(bytes / TOKEN_BYTES)), slotCapacity };
}
