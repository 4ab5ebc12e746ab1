import type { ContentHasher } from "../model/hashes.ts";
import type { Recorder } from "../recorder/recorder.ts";
import type { PendingSubmit } from "./results/execution.ts";
import type { Trigger } from "./triggers.ts";

export interface SessionOptions {
  resolutionScale: number;
  /** GPU memory for the rays of one submit. By default it follows the launches and the device. */
  bufferBytes?: number;
  /** Called after each present. The program goes no further than its next trace until this returns. */
  onFrameEnd(frame: number, wasCaptured: boolean, processId: number): void;
}

/** What the devices of all the program's processes share: one recorder, and one count of frames and submits. */
export class Session {
  readonly recorder: Recorder<unknown>;
  readonly trigger: Trigger;
  readonly hash: ContentHasher;
  readonly options: SessionOptions;
  /** These count what the program has asked for. The recorder follows what has finished. */
  frame = 0;
  submitCount = 0;
  tracingSubmitCount = 0;
  deviceCount = 0;
  batchCount = 0;
  hasCaptured = false;
  #frameIsCaptured = false;
  /** Recorded submits that either held rays or have yet to say. */
  #promisingSubmits = 0;

  constructor(recorder: Recorder<unknown>, trigger: Trigger, hash: ContentHasher, options: SessionOptions) {
    this.recorder = recorder;
    this.trigger = trigger;
    this.hash = hash;
    this.options = options;
  }

  noteSubmit({ captured, wanted }: PendingSubmit): void {
    this.#frameIsCaptured ||= captured;
    if (wanted.size > 0) this.#promisingSubmits++;
  }

  /** Brings the recorder to the frame of a submit that has finished. */
  beginResults({ frame, captured, wanted }: PendingSubmit, tokenCount: number): void {
    const { recorder } = this;
    if (wanted.size > 0 && tokenCount === 0) this.#promisingSubmits--;
    // A straggler from an earlier frame must not end the capture of this one.
    if (frame > recorder.frame || (frame === recorder.frame && !captured)) recorder.stopCapture();
    while (recorder.frame < frame) recorder.nextFrame();
    if (captured) recorder.startCapture();
    this.hasCaptured ||= captured;
  }

  endFrame(processId: number): void {
    this.trigger.endFrame(this.frame, this.#promisingSubmits > 0);
    this.options.onFrameEnd(this.frame++, this.#frameIsCaptured, processId);
    this.#frameIsCaptured = false;
  }
}
