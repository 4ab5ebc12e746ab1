// Reads the streams of all shader engines into one list of commands.
import { bytesSource } from "../../../model/bytes.ts";
import { InputError } from "../../../model/errors.ts";
import type { Pipeline } from "../../../model/pipelines.ts";
import { counted } from "../../../model/units.ts";
import type { WarningLog } from "../../../model/warnings.ts";
import type { CodeMap } from "../pipelines.ts";
import type { EngineTrace, Profile } from "../profile.ts";
import type { ShaderClock } from "./clock.ts";
import { decodeStream, type StreamSummary } from "./decoder.ts";
import { addWaves, type Command, EngineReader } from "./engine.ts";
import { palCommands } from "./pal-calls.ts";

export interface ThreadTrace {
  /** In the order of their markers, with the waves of all engines. */
  commands: Command[];
  clock: ShaderClock;
}

const RADV_REMEDIES = {
  fewerTokens: "Capture again with RADV_THREAD_TRACE_INSTRUCTION_TIMING=false.",
  largerBuffer: "Capture again with a larger RADV_THREAD_TRACE_BUFFER_SIZE.",
};

const PAL_REMEDIES: typeof RADV_REMEDIES = {
  fewerTokens: "Capture again without instruction tracing.",
  largerBuffer: "Capture again with a larger SQTT buffer.",
};

function warnOfLosses(
  subject: string,
  engine: EngineReader,
  summary: StreamSummary,
  remedies: typeof RADV_REMEDIES,
  log: WarningLog,
): void {
  const { firstLossOffset, strayWordCount, unfinishedWaveCount } = engine;
  if (summary.unknownTokenCount > 0) {
    const tokens = `${counted(summary.unknownTokenCount, "unknown token")}, the first at offset ${summary.firstUnknownOffset}`;
    log.add("trace-damaged", `${subject} holds ${tokens}. Times after that may be wrong.`);
  }
  if (firstLossOffset !== undefined) {
    log.add(
      "trace-packets-lost",
      `${subject} lost packets, first at offset ${firstLossOffset}, so waves and commands may be missing. ` +
        remedies.fewerTokens,
    );
  }
  if (strayWordCount > 0) {
    const words = counted(strayWordCount, "marker word");
    log.add("trace-markers-skipped", `${subject} holds ${words} of no known kind. Commands may be missing.`);
  }
  if (unfinishedWaveCount > 0) {
    const waves = counted(unfinishedWaveCount, "wave");
    log.add(
      "trace-waves-unfinished",
      `${subject} lacks the end of ${waves}, so some times are short. ${remedies.largerBuffer}`,
    );
  }
}

function describe({ description, offset }: EngineTrace): string {
  return `The thread trace${description ? ` of shader engine ${description.engine}` : ""} at offset ${offset}`;
}

export async function readThreadTrace(
  file: Profile,
  pipelines: ReadonlyMap<bigint, Pipeline>,
  code: CodeMap,
  log: WarningLog,
): Promise<ThreadTrace | undefined> {
  const isPal = file.dialect === "pal";
  const engines: ThreadTrace[] = [];
  for (const trace of file.traces.filter(({ sizeBytes }) => sizeBytes > 0)) {
    const engine = new EngineReader(pipelines, code, isPal);
    try {
      const unpacked = await trace.unpack?.();
      const summary = await (unpacked
        ? decodeStream(bytesSource(unpacked), { offset: 0, sizeBytes: unpacked.length }, engine)
        : decodeStream(file.source, trace, engine));
      warnOfLosses(describe(trace), engine, summary, isPal ? PAL_REMEDIES : RADV_REMEDIES, log);
      engines.push({ commands: engine.commands, clock: engine.clock });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      log.add("trace-unreadable", `${describe(trace)} was skipped: ${error.message}.`);
    }
  }
  // Each engine has all the markers, but a clock of its own. The most complete one gives the time.
  const [reference, ...others] = engines.sort(
    (a, b) => b.commands.length - a.commands.length || b.clock.pointCount - a.clock.pointCount,
  );
  if (!reference) return undefined;
  const byKey = new Map(reference.commands.map((command) => [command.key, command]));
  for (const part of others.flatMap(({ commands }) => commands)) {
    const total = byKey.get(part.key);
    if (total) addWaves(total, part);
  }
  return isPal ? { ...reference, commands: palCommands(reference.commands, pipelines) } : reference;
}
