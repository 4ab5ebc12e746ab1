// Field numbers of the part of Perfetto's schema (protos/perfetto/trace) that holds GPU render stages.

export const TraceField = { packet: 1 } as const;

export const PacketField = {
  clockSnapshot: 6,
  timestamp: 8,
  sequenceId: 10,
  internedData: 12,
  sequenceFlags: 13,
  stateCleared: 41,
  compressedPackets: 50,
  renderStageEvent: 53,
  clockId: 58,
  /** A message that may hold a `clockId`, under the same number, for the packets that follow. */
  defaults: 59,
  vulkanApiEvent: 65,
  /** The writer's process, which the tracing service adds. */
  pid: 79,
  zstdCompressedPackets: 133,
} as const;

export const SequenceFlag = { stateCleared: 1, needsState: 2 } as const;

export const SnapshotField = { clock: 1 } as const;
export const ClockField = { id: 1, timestamp: 2 } as const;
/** Ids from `firstPrivate` to `lastPrivate` mean something only within one sequence of packets. */
export const ClockId = { boot: 6, firstPrivate: 64, lastPrivate: 127 } as const;

export const InternedField = { context: 23, specification: 24 } as const;
export const ContextField = { iid: 1, pid: 2, api: 3 } as const;
export const VULKAN_API = 2;
export const SpecificationField = { iid: 1, name: 2 } as const;

export const EventField = {
  id: 1,
  duration: 2,
  contextIid: 5,
  extraData: 6,
  submissionId: 10,
  gpuId: 11,
  commandBuffer: 12,
  /** The schema's "hardware queue": a row of the timeline. */
  rowIid: 13,
  /** The schema's "stage": the name of a slice. */
  nameIid: 14,
} as const;
export const ExtraDataField = { name: 1, value: 2 } as const;

/** Before interning, an event carried lists of rows and names, and later events gave positions in them. */
export const OldEventField = { row: 3, name: 4, specifications: 7 } as const;
export const OldSpecificationsField = { rows: 2, names: 3 } as const;
export const OldDescriptionField = { name: 1 } as const;

export const ApiEventField = { queueSubmit: 2 } as const;
export const SubmitField = { pid: 2, queue: 4, submissionId: 6 } as const;

/** Mesa interns names that are made at run time, such as the text of labels, from this id on. */
export const FIRST_DYNAMIC_IID = 1n << 32n;
