import { errorMessage, InputError } from "../model/errors.ts";
import { loadContentHasher } from "../model/hashes.ts";
import type { CaptureSink } from "../model/sink.ts";
import { counted } from "../model/units.ts";
import { Recorder } from "../recorder/recorder.ts";
import { DeviceHost } from "./device-host.ts";
import { explainNoDevice } from "./process/diagnosis.ts";
import {
  bundledLayerPath,
  checkCanCapture,
  type LaunchedProgram,
  type Line,
  launch,
  type Peer,
  type ProgramEnd,
} from "./process/platform.ts";
import { encodeReply, messageSplitter } from "./protocol/fields.ts";
import { Message } from "./protocol/messages.ts";
import { warnOfTrouble } from "./protocol/warnings.ts";
import { Session } from "./session.ts";
import { readDeviceFacts } from "./state/device-facts.ts";
import { Trigger, type TriggerOptions } from "./triggers.ts";

export interface CaptureOptions {
  /** By default, the first frame that traces rays. */
  trigger?: TriggerOptions;
  resolutionScale?: number;
  /** GPU memory for the rays of one submit. By default it follows the launches and the device. */
  bufferBytes?: number;
  /** How many frames on each side of a captured one are kept for their times. */
  timingFrames?: number;
  /** Stands in for the window's surface and swapchain. */
  headless?: boolean;
  /** Ends the program once it has presented this many frames. */
  frameLimit?: number;
  environment?: NodeJS.ProcessEnv;
  /** Another build of the layer. */
  layerPath?: string;
  /** Ends the program and saves what there is. */
  signal?: AbortSignal;
  onNote?(message: string): void;
}

export interface CaptureResult<Saved> extends ProgramEnd {
  /** What the sink returned; absent if there was nothing to save. */
  saved?: Saved;
  /** Why nothing was saved. */
  problem?: string;
  /** Whether it was rayscope that ended the program. */
  stopped: boolean;
}

function connect(session: Session, line: Line): Peer {
  const { warnings } = session.recorder;
  let host: DeviceHost | undefined;
  const receive = messageSplitter((type, fields) => {
    if (type === Message.warning) warnOfTrouble(warnings, fields.u32());
    else if (type === Message.device) host = new DeviceHost(session, readDeviceFacts(fields));
    else {
      const reply = host?.handle(type, fields);
      if (reply) line.send(encodeReply(reply));
    }
  });
  return {
    receive(bytes) {
      try {
        receive(bytes);
      } catch (error) {
        // A captured frame may have taken long to reach, and must outlive a later failure.
        if (!session.hasCaptured) throw error;
        const remedy = "The capture holds what came before. Please report this.";
        warnings.add(
          "capture-failed",
          `rayscope stopped following the program: ${errorMessage(error)}. ${remedy}`,
        );
        line.hangUp();
      }
    },
    close: () => host?.close(),
  };
}

/** A capture begins by writing every live structure at once, which for a large scene takes minutes. */
function pulsing<Saved>(sink: CaptureSink<Saved>, pulse: () => void): CaptureSink<Saved> {
  return {
    writeGeometry(...args) {
      pulse();
      sink.writeGeometry(...args);
    },
    writeInstances(...args) {
      pulse();
      sink.writeInstances(...args);
    },
    writeTree: (...args) => sink.writeTree(...args),
    writeRays: (...args) => sink.writeRays(...args),
    finish: (tables) => sink.finish(tables),
  };
}

export function describeEnd({ status, signal }: ProgramEnd): string {
  return signal ? `was killed by ${signal}` : `exited with status ${status}`;
}

function explainNothingCaptured(session: Session): string {
  if (session.tracingSubmitCount > 0) {
    const extent = `${counted(session.frame, "presented frame")} and ${counted(session.submitCount, "submit")}`;
    return `it traced rays, but the trigger never fired in its ${extent}. Frames and submits count from 0.`;
  }
  const hints = session.recorder.warnings.list.map((warning) => ` ${warning.message}`).join("");
  return session.batchCount > 0
    ? `it built acceleration structures but traced no rays. Turn its ray tracing on, or pass --frame 0 to save the structures alone.${hints}`
    : `it traced no rays and built no acceleration structures. Check that its ray tracing is turned on.${hints}`;
}

/** Runs a Vulkan program under the layer until it ends, and records it into the sink. */
export async function captureProgram<Saved>(
  command: string[],
  sink: CaptureSink<Saved>,
  options: CaptureOptions = {},
): Promise<CaptureResult<Saved>> {
  const {
    resolutionScale = 1,
    bufferBytes,
    timingFrames,
    headless = false,
    environment = process.env,
  } = options;
  const layerPath = options.layerPath ?? bundledLayerPath();
  checkCanCapture(layerPath);
  if (!command[0]) throw new InputError("name the program to run after --.");
  const recorder = await Recorder.create(
    pulsing(sink, () => program.pulse()),
    {
      origin: { command },
      resolutionScale,
      timingFrames,
      waitForTrigger: true,
    },
  );

  let stopped = false;
  const stop = (processId?: number): void => {
    if (!stopped) program.stop(processId);
    stopped = true;
  };
  const session = new Session(recorder, new Trigger(options.trigger ?? {}), await loadContentHasher(), {
    resolutionScale,
    bufferBytes,
    onFrameEnd(frame, wasCaptured, processId) {
      if (wasCaptured)
        options.onNote?.(`captured frame ${frame}; the file is written when the program ends, or on Ctrl-C`);
      if (frame + 1 >= (options.frameLimit ?? Number.POSITIVE_INFINITY)) stop(processId);
    },
  });
  const program: LaunchedProgram = launch({
    command,
    environment,
    headless,
    layerPath,
    connect: (line) => connect(session, line),
    onLingering: () =>
      options.onNote?.("the program has ended; waiting for the processes that it started (Ctrl-C stops)"),
  });
  options.signal?.addEventListener("abort", () => stop(), { once: true });
  const end = await program.ended;

  const failed = !stopped && end.status !== 0;
  // The structures of a program that failed before its first ray may well show why.
  if (failed && !session.hasCaptured && session.batchCount > 0) recorder.startCapture();
  else if (!session.hasCaptured || session.batchCount + session.tracingSubmitCount === 0) {
    const problem =
      session.deviceCount === 0
        ? await explainNoDevice(environment, layerPath, failed)
        : explainNothingCaptured(session);
    return { ...end, stopped, problem };
  }
  if (failed)
    recorder.warnings.add(
      "program-failed",
      `The program ${describeEnd(end)}. The capture holds the work that had finished.`,
    );
  return { ...end, stopped, saved: recorder.finish() };
}
