// A batch has hundreds of byte planes, and zstd takes long to start on each. So planes that look alike share a stream.

import { BytesSink } from "../../../model/bytes.ts";

const SAMPLE_COUNT = 128;

const isSampled = new Uint8Array(256);

/** From 1. The more values a sample of the plane has, the higher. */
function streamFor(plane: Uint8Array): number {
  isSampled.fill(0);
  let valueCount = 0;
  for (let at = 0, step = Math.floor(plane.length / SAMPLE_COUNT) | 1; at < plane.length; at += step) {
    valueCount += 1 - isSampled[plane[at]];
    isSampled[plane[at]] = 1;
  }
  return 32 - Math.clz32(valueCount);
}

export class StreamWriter {
  readonly #sinks: BytesSink[] = [];

  /** Copies the plane, and returns the number of its stream. */
  add(plane: Uint8Array): number {
    const stream = streamFor(plane);
    while (this.#sinks.length < stream) this.#sinks.push(new BytesSink());
    this.#sinks[stream - 1].write(plane);
    return stream;
  }

  streams(): Uint8Array[] {
    return this.#sinks.map((sink) => sink.bytes());
  }
}

export class StreamReader {
  readonly #unread: Uint8Array[];

  constructor(streams: readonly Uint8Array[]) {
    this.#unread = [...streams];
  }

  take(stream: number, length: number): Uint8Array {
    const unread = this.#unread[stream - 1];
    if (!unread || unread.length < length) throw new Error(`stream ${stream} is missing or too short`);
    this.#unread[stream - 1] = unread.subarray(length);
    return unread.subarray(0, length);
  }
}
