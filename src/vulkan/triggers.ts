// Decides which frames, submits and dispatches are captured. The conditions add up, and each may fire many times.

/** Both ends are included. */
export type Range = readonly [first: number, last: number];

export interface TriggerOptions {
  /** Counted from 0; a frame ends at each present. */
  frames?: Range[];
  /** Counted from 0, over the submits that hold graphics or compute command buffers. */
  submits?: Range[];
  /** Captures the dispatches inside debug labels of these names. */
  labels?: string[];
  /** Each is asked at the start of a frame's tracing, and captures that frame by answering true. */
  requests?: (() => boolean)[];
}

/** A shader may hold a ray query that its first frames do not reach. */
const MAX_EMPTY_FRAMES = 16;

function within(ranges: Range[] | undefined, value: number): boolean {
  return ranges?.some(([first, last]) => value >= first && value <= last) ?? false;
}

export class Trigger {
  readonly #options: TriggerOptions;
  /** Without conditions, the first frame that traces rays is captured. */
  #triesLeft: number;
  #requestedFrame = -1;
  #askedFrame = -1;

  constructor(options: TriggerOptions) {
    this.#options = options;
    this.#triesLeft = Object.values(options).some((conditions) => conditions?.length) ? 0 : MAX_EMPTY_FRAMES;
  }

  /** Whether all of a submit is captured. */
  takesSubmit(frame: number, submit: number, traces: boolean): boolean {
    // A program that never presents stays in frame 0, and must still be able to ask.
    if (traces && this.#requestedFrame !== frame && (this.#askedFrame !== frame || frame === 0)) {
      this.#askedFrame = frame;
      const answers = this.#options.requests?.map((request) => request()) ?? [];
      if (this.#triesLeft > 0 || answers.includes(true)) this.#requestedFrame = frame;
    }
    return (
      this.#requestedFrame === frame ||
      within(this.#options.frames, frame) ||
      within(this.#options.submits, submit)
    );
  }

  takesLabels(labels: readonly string[]): boolean {
    return this.#options.labels?.some((name) => labels.includes(name)) ?? false;
  }

  endFrame(frame: number, hasRays: boolean): void {
    if (this.#requestedFrame === frame) this.#triesLeft = hasRays ? 0 : this.#triesLeft - 1;
  }
}
