// What both forms of an .rgp file hold, whichever driver wrote them.
import type { ByteSource } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { CodeObject, HashPair } from "./code-objects.ts";
import type { DecodedRange, ValuesOf } from "./layout.ts";
import type * as records from "./records.ts";

type Fields<Name extends keyof typeof records, Key extends keyof ValuesOf<(typeof records)[Name]>> = Pick<
  ValuesOf<(typeof records)[Name]>,
  Key
>;

/** `pal` is AMD's own driver, on Windows or as AMDVLK. The same fields mean other things in it. */
export type Dialect = "radv" | "pal" | "rayscope";

/** The thread trace of one shader engine. Its payload stays in the file. */
export interface EngineTrace {
  description?: Fields<"TRACE_DESCRIPTION", "engine">;
  offset: number;
  sizeBytes: number;
  /** Set where the file holds the payload compressed. */
  unpack?(): Promise<Uint8Array>;
}

export interface Profile {
  source: ByteSource;
  dialect: Dialect;
  header?: ValuesOf<typeof records.FILE_HEADER>;
  cpu?: Fields<"CPU", "timestampHz"> & Partial<Fields<"CPU", "brand">>;
  gpu?: Fields<"GPU", "name" | "deviceId" | "memoryBytes" | "shaderClockHz" | "timestampHz">;
  codeObjects: CodeObject[];
  loaderEvents: (Fields<"LOADER_EVENT", "kind" | "address"> & HashPair)[];
  correlations: ValuesOf<typeof records.CORRELATION>[];
  queues: Fields<"QUEUE", "type">[];
  queueEvents: Omit<ValuesOf<typeof records.QUEUE_EVENT>, "commandBufferId" | "handle">[];
  calibrations: ValuesOf<typeof records.CALIBRATION>[];
  traces: EngineTrace[];
  counters: { sampleCount: number };
  /** What is encoded again from its values when the file is exported, by place. The rest is copied. */
  decoded: DecodedRange[];
}

/** Runs one step of decoding, and turns its refusal into a warning. */
export async function tolerating(log: WarningLog, subject: string, step: () => unknown): Promise<void> {
  try {
    await step();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    log.add("rgp-damaged", `${subject} is damaged: ${error.message}. The rest of it was skipped.`);
  }
}
