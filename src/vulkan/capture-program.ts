import { errorMessage, InputError } from "../model/errors.ts";
import { loadContentHasher } from "../model/hashes.ts";
import type { CaptureSink } from "../model/sink.ts";
import { counted } from "../model/units.ts";
import type { WarningLog } from "../model/warnings.ts";
import { Recorder } from "../recorder/recorder.ts";
import { explainNoDevice } from "./process/diagnosis.ts";
import { removeAtEnd } from "./process/janitor.ts";
import {
  bundledLayerPath,
  checkCanCapture,
  crashOf,
  type LaunchedProgram,
  launch,
  makePrivateFolder,
  type ProgramEnd,
} from "./process/platform.ts";
import { describeLinkFailure } from "./protocol/warnings.ts";
import { Session } from "./session.ts";
import { Link } from "./transport/link.ts";
import { type LayerOptions, layerSettings } from "./transport/settings.ts";
import type { SharedState } from "./transport/shared-state.ts";
import { watchRequests } from "./triggers.ts";
import { JobPool } from "./workers/job-pool.ts";

export interface CaptureOptions extends LayerOptions {
  /** Stands in for the window's surface and swapchain. */
  headless?: boolean;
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

export function describeEnd(end: ProgramEnd): string {
  const crash = crashOf(end);
  return crash ? `was killed by ${crash}` : `exited with status ${end.status}`;
}

function explainNothingCaptured(shared: SharedState, warnings: WarningLog, programFailed: boolean): string {
  const hints = warnings.list.map((warning) => ` ${warning.message}`).join("");
  if (programFailed) return `it failed before anything was captured. Its own messages may say why.${hints}`;
  if (shared.read("tracingSubmitCount") > 0) {
    const extent = `${counted(shared.read("frameCount"), "presented frame")} and ${counted(shared.read("submitCount"), "submit")}`;
    return `it traced rays, but the trigger never fired in its ${extent}. Frames and submits count from 0.${hints}`;
  }
  return shared.read("batchCount") > 0
    ? `it built acceleration structures but traced no rays. Turn its ray tracing on, or pass --frame 0 to save the structures alone.${hints}`
    : `it traced no rays and built no acceleration structures. Check that its ray tracing is turned on.${hints}`;
}

/** vkd3d-proton turns a game's PIX events into debug labels only if it is asked to. */
function withDirect3dLabels(environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    ...environment,
    VKD3D_CONFIG: [environment.VKD3D_CONFIG, "debug_utils"].filter(Boolean).join(","),
  };
}

/** Feeds the session until the program has ended and all that it wrote has been read. */
async function follow(
  program: LaunchedProgram,
  link: Link,
  session: Session,
  warnings: WarningLog,
): Promise<ProgramEnd> {
  const ended = program.ended.finally(() => link.end());
  ended.catch(() => {});
  try {
    await link.follow(session);
  } catch (error) {
    // A captured frame may have taken long to reach, and must outlive a later failure.
    if (!session.hasCaptured) throw error;
    const remedy = "The capture holds what came before. Please report this.";
    warnings.add(
      "capture-failed",
      `rayscope stopped following the program: ${errorMessage(error)}. ${remedy}`,
    );
  }
  await session.close();
  return ended;
}

/** Runs a Vulkan program under the layer until it ends, and records it into the sink. */
export async function captureProgram<Saved>(
  command: string[],
  sink: CaptureSink<Saved>,
  options: CaptureOptions = {},
): Promise<CaptureResult<Saved>> {
  const {
    trigger = {},
    headless = false,
    environment = process.env,
    layerPath = bundledLayerPath(),
    onNote,
  } = options;
  checkCanCapture(layerPath);
  if (!command[0]) throw new InputError("name the program to run after --.");
  const settings = layerSettings(options);
  const { resolutionScale, timingFrames } = settings;
  // The layer chooses the frames that are timed.
  const recorder = await Recorder.create(sink, {
    origin: { command },
    resolutionScale,
    timingFrames: 0,
    waitForTrigger: true,
  });
  const { warnings } = recorder;
  const hash = await loadContentHasher();

  const folder = makePrivateFolder();
  const cleanUps: (() => unknown)[] = [removeAtEnd(folder)];
  try {
    const [link, pool] = [new Link(folder, settings), new JobPool()];
    cleanUps.push(
      () => link.close(),
      () => pool.close(),
    );
    cleanUps.push(watchRequests(trigger, () => link.shared.add("requestCount", 1)));
    const program = launch({
      command,
      folder,
      environment: settings.labels.length > 0 ? withDirect3dLabels(environment) : environment,
      headless,
      layerPath,
      connect: (line) => link.connect(line),
      hasTraced: () => link.shared.read("tracingSubmitCount") > 0,
      onLingering: () =>
        onNote?.("the program has ended; waiting for the processes that it started (Ctrl-C stops)"),
    });
    cleanUps.push(program.close);
    let stopped = false;
    const stop = (processId?: number): void => {
      if (!stopped) program.stop(processId);
      stopped = true;
    };
    const interrupt = (): void => stop();
    if (options.signal?.aborted) interrupt();
    options.signal?.addEventListener("abort", interrupt);
    cleanUps.push(() => options.signal?.removeEventListener("abort", interrupt));
    const session = new Session({
      recorder,
      hash,
      spool: link.spool,
      pool,
      compressesRays: sink.journal !== undefined,
      timingFrames,
      raysOnly: options.raysOnly,
      wantedLabels: settings.labels,
      // Each is asked, so that two requests at once make one capture.
      onTriggerRequest: () => (trigger.requests ?? []).map((request) => request()).includes(true),
      onStopRequest: stop,
      onFrameCaptured: (frame, isSaved) =>
        onNote?.(isSaved ? `captured frame ${frame}` : `frame ${frame} did not fit on the disk`),
    });
    const end = await follow(program, link, session, warnings);

    const failed = !stopped && end.status !== 0;
    const linkFailure = describeLinkFailure(link.shared.read("failure"));
    // The structures of a program that failed before its first ray may well show why.
    if (failed && !session.hasCaptured && link.shared.read("batchCount") > 0) recorder.startCapture();
    else if (!session.hasCaptured || !session.hasRayWork) {
      const problem =
        linkFailure ??
        (options.signal?.aborted ? "it was interrupted before the trigger fired." : undefined) ??
        (session.deviceCount === 0
          ? await explainNoDevice(environment, layerPath, failed)
          : explainNothingCaptured(link.shared, warnings, failed));
      return { ...end, stopped, problem };
    }
    if (linkFailure && !warnings.list.some(({ code }) => code === "capture-failed"))
      warnings.add("capture-stopped", `The capture stops short: ${linkFailure}`);
    if (failed)
      warnings.add(
        "program-failed",
        `The program ${describeEnd(end)}. The capture holds the work that had finished.`,
      );
    return { ...end, stopped, saved: recorder.finish() };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}
