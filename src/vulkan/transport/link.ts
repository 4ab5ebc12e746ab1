// The host's end of the way to the layer: it follows the spool, and answers requests.

import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../model/errors.ts";
import { blob, encode, flag, type MessageOf, messageSplitter, type ValueOf } from "../../model/wire.ts";
import type { Line, Peer } from "../process/platform.ts";
import { Message, PROTOCOL_VERSION, Request } from "../protocol/messages.ts";
import type { Settings } from "../protocol/shared-file.ts";
import { SharedState } from "./shared-state.ts";
import { Spool } from "./spool.ts";

export interface Listener {
  /** The next message waits for what this returns. */
  onMessage(stream: number, message: MessageOf<typeof Message>): Promise<void> | void;
  /** The device, or its process, is gone, and all of its messages have been passed on. */
  onStreamEnd(stream: number): Promise<void>;
  /** Resolves once nothing is left to do for the messages so far. */
  settle(): Promise<void>;
  /** An encoded `PipelineReply`. The request may overtake the message that describes its pipeline. */
  onShadersRequest(stream: number, pipeline: number): Promise<Uint8Array>;
  onTriggerRequest(): boolean;
  onStopRequest(processId: number): void;
}

const POLL_MS = 20;
const CATCH_UP_POLL_MS = 2;
const TURN_MS = 10;
const NOTHING = new Uint8Array();

export class Link {
  readonly shared: SharedState;
  readonly spool: Spool;
  readonly #lines = new Set<Line>();
  #listener: Listener | undefined;
  /** What to do once the spool, as it is now, has been read. */
  #whenRead: ((listener: Listener) => Promise<void>)[] = [];
  #wake = (): void => {};
  #failure: { error: unknown } | undefined;
  #isEnding = false;

  constructor(folder: string, settings: ValueOf<typeof Settings>) {
    this.shared = new SharedState(folder, settings);
    this.spool = new Spool(folder, this.shared);
  }

  /** Passes on all that the layer says, until `end`. After a failure the program runs on without its host. */
  async follow(listener: Listener): Promise<void> {
    this.#listener = listener;
    try {
      for (let isLast = false; !isLast; ) {
        isLast = this.#isEnding;
        const woken = new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
        const tasks = this.#whenRead.splice(0);
        await this.#readSpool(listener);
        for (const task of tasks) await task(listener);
        const timer = setTimeout(this.#wake, isLast ? 0 : POLL_MS);
        await woken;
        clearTimeout(timer);
      }
      await listener.settle();
    } finally {
      this.#listener = undefined;
      for (const line of this.#lines) line.hangUp();
    }
  }

  /** No more will be written. */
  end(): void {
    this.#isEnding = true;
    this.#wake();
  }

  /** Makes `follow` reject. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.#wake();
  }

  connect(line: Line): Peer {
    let stream: number | undefined;
    if (this.#listener) this.#lines.add(line);
    else line.hangUp();
    return {
      receive: messageSplitter(async (bytes) => {
        try {
          const request = Request.decode(bytes);
          if (request.type === "open") stream = request.stream;
          const reply = this.#listener && (await this.#answer(request, this.#listener));
          if (reply) line.send(encode(blob, reply));
        } catch (error) {
          this.fail(error);
        }
      }),
      close: () => {
        this.#lines.delete(line);
        const ended = stream;
        if (ended === undefined) return;
        this.#whenRead.push((listener) => {
          this.spool.closeStream(ended);
          return listener.onStreamEnd(ended);
        });
      },
    };
  }

  async close(): Promise<void> {
    this.spool.close();
    await this.shared.close();
  }

  async #answer(request: MessageOf<typeof Request>, listener: Listener): Promise<Uint8Array | undefined> {
    this.#wake();
    switch (request.type) {
      case "open":
        if (request.version === PROTOCOL_VERSION) return undefined;
        throw new InputError("the program loaded the layer of another rayscope version. Remove that one.");
      case "shaders":
        return listener.onShadersRequest(request.stream, request.pipeline);
      case "catchUp":
        await this.#catchUp(request.backlogKib);
        return NOTHING;
      case "trigger":
        return encode(flag, listener.onTriggerRequest());
      case "stop":
        listener.onStopRequest(request.processId);
        return NOTHING;
    }
  }

  async #catchUp(backlogKib: number): Promise<void> {
    let isSettled = false;
    this.#whenRead.push(async (listener) => {
      await listener.settle();
      isSettled = true;
    });
    // The counts wrap around.
    const backlog = (): number => (this.shared.read("spooledKib") - this.shared.read("consumedKib")) | 0;
    while (!isSettled && this.#listener && backlog() > backlogKib) await sleep(CATCH_UP_POLL_MS);
  }

  async #readSpool(listener: Listener): Promise<void> {
    for (let nextTurnMs = performance.now() + TURN_MS; ; ) {
      if (this.#failure) throw this.#failure.error;
      const packet = this.spool.next();
      if (!packet) return;
      for (const message of Message.decodeAll(packet.messages)) {
        const work = listener.onMessage(packet.stream, message);
        if (work) await work;
      }
      if (performance.now() < nextTurnMs) continue;
      // Requests, workers and Ctrl-C must be heard through a long backlog.
      await setImmediate();
      nextTurnMs = performance.now() + TURN_MS;
    }
  }
}
