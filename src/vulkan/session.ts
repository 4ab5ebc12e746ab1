import { encode } from "../model/wire.ts";
import { DeviceHost, type DeviceSurroundings } from "./device-host.ts";
import { type MessageNamed, PipelineReply } from "./protocol/messages.ts";
import { addLayerWarning } from "./protocol/warnings.ts";
import type { PendingSubmit } from "./results/execution.ts";
import { presentedPicture } from "./results/pixels.ts";
import { deviceFacts } from "./state/device-facts.ts";
import type { Listener } from "./transport/link.ts";

export interface SessionOptions
  extends Omit<DeviceSurroundings, "capturedFrames" | "beginResults">,
    Pick<Listener, "onTriggerRequest" | "onStopRequest"> {
  raysOnly?: boolean;
  /** A captured frame has ended. It opens from the file from now on, unless there was no room. */
  onFrameCaptured(frame: number, isSaved: boolean): void;
}

const MANY_LAUNCHES = 1 << 18;

/** A reply, as the first to come of the request and the pipeline's description leaves it for the other. */
interface Handover {
  reply: Promise<Uint8Array>;
  resolve(reply: Promise<Uint8Array>): void;
}

/** Follows the devices of all the program's processes into one recorder. */
export class Session implements Listener {
  readonly onTriggerRequest: Listener["onTriggerRequest"];
  readonly onStopRequest: Listener["onStopRequest"];
  deviceCount = 0;
  /** Whether a captured submit has finished. */
  hasCaptured = false;
  /** Whether a submit has built a structure or could trace. */
  hasRayWork = false;
  readonly #options: SessionOptions;
  readonly #surroundings: DeviceSurroundings;
  readonly #devices = new Map<number, DeviceHost>();
  readonly #handovers = new Map<string, Handover>();
  /** Captured frames that the program has presented, and that are not saved yet. */
  readonly #endedFrames: number[] = [];
  #hasTraced = false;
  #hasManyLaunches = false;

  constructor(options: SessionOptions) {
    this.#options = options;
    this.onTriggerRequest = options.onTriggerRequest;
    this.onStopRequest = options.onStopRequest;
    const beginResults = (submit: PendingSubmit): void => this.#beginResults(submit);
    this.#surroundings = { ...options, capturedFrames: new Set(), beginResults };
  }

  onMessage(stream: number, message: MessageNamed<string>): Promise<void> | undefined {
    const { origin, warnings } = this.#options.recorder;
    const device = this.#devices.get(stream);
    if (message.type === "warning") {
      addLayerWarning(warnings, message.warning);
    } else if (message.type === "device") {
      const facts = deviceFacts(message, this.#options);
      this.#devices.set(stream, new DeviceHost(this.#surroundings, facts, this.deviceCount++));
      origin.device ??= facts.device;
    } else if (message.type === "capturedFrameEnd") {
      this.#endedFrames.push(message.frame);
    } else if (message.type === "picture") {
      const { recorder, spool } = this.#options;
      recorder.addPicture(presentedPicture(message, spool.take(message.pixels)));
    } else if (message.type === "pipelineDescribed") {
      const reply = device?.describePipeline(message);
      if (reply) this.#handover(stream, message.id).resolve(reply.then((it) => encode(PipelineReply, it)));
    } else if (device) {
      if (message.type === "submit") this.#noteSubmit(device, message);
      device.handle(message);
    }
    return this.#canSaveFrame() ? this.#saveFrames() : undefined;
  }

  async onStreamEnd(stream: number): Promise<void> {
    const device = this.#devices.get(stream);
    this.#devices.delete(stream);
    device?.close();
    await device?.rays.written;
    await this.#saveFrames();
  }

  async settle(): Promise<void> {
    await Promise.all([...this.#devices.values()].map((device) => device.rays.written));
  }

  /** Takes in what is left of devices that never said that they had gone. */
  async close(): Promise<void> {
    this.#endedFrames.length = 0;
    await Promise.allSettled([...this.#devices.keys()].map((stream) => this.onStreamEnd(stream)));
  }

  onShadersRequest(stream: number, pipeline: number): Promise<Uint8Array> {
    return this.#handover(stream, pipeline).reply;
  }

  #noteSubmit(device: DeviceHost, { traces, launchCount, captured }: MessageNamed<"submit">): void {
    if (traces && !this.#hasTraced) {
      // A program may make a device only to look at it. The capture names the first that traces.
      this.#options.recorder.origin.device = device.facts.device;
      this.#hasTraced = this.hasRayWork = true;
    }
    this.#hasManyLaunches ||= launchCount >= MANY_LAUNCHES;
    // The workers start while the structures are being written.
    if (captured && this.#hasManyLaunches) this.#options.pool.prepare();
  }

  #handover(stream: number, pipeline: number): Handover {
    const key = `${stream} ${pipeline}`;
    const waiting = this.#handovers.get(key);
    if (this.#handovers.delete(key) && waiting) return waiting;
    let resolve: Handover["resolve"] = () => {};
    const reply = new Promise<Uint8Array>((settle) => {
      resolve = settle;
    });
    // The request hears of a failure, if it ever comes.
    reply.catch(() => {});
    this.#handovers.set(key, { reply, resolve });
    return { reply, resolve };
  }

  #beginResults({ frame, captured, operations }: PendingSubmit): void {
    const { recorder } = this.#options;
    // A straggler from an earlier frame must not end the capture of this one.
    if (frame > recorder.frame || (frame === recorder.frame && !captured)) recorder.stopCapture();
    while (recorder.frame < frame) recorder.nextFrame();
    if (captured) recorder.startCapture();
    this.hasCaptured ||= captured;
    this.hasRayWork ||= operations.some(({ type }) => type === "build" || type === "copy");
  }

  #canSaveFrame(): boolean {
    if (this.#endedFrames.length === 0) return false;
    return ![...this.#devices.values()].some((device) => device.awaitsWorkOf(this.#endedFrames[0]));
  }

  async #saveFrames(): Promise<void> {
    const { recorder, onFrameCaptured } = this.#options;
    while (this.#canSaveFrame()) {
      const [frame] = this.#endedFrames.splice(0, 1);
      for (const device of this.#devices.values()) device.timeline.flush(frame);
      if (recorder.frame <= frame) recorder.stopCapture();
      while (recorder.frame <= frame) recorder.nextFrame();
      await this.settle();
      // A capture of nothing must not take the place of an older file.
      if (this.hasCaptured && this.hasRayWork) onFrameCaptured(frame, recorder.commit());
    }
  }
}
