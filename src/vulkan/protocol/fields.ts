import { bytesOf, concatBytes, viewOf } from "../../model/bytes.ts";

const textDecoder = new TextDecoder();

/** Takes the fields of a message from the layer, one after another. */
export class Fields {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  #offset = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
  }

  get done(): boolean {
    return this.#offset >= this.#bytes.length;
  }

  u32(): number {
    return this.#view.getUint32(this.#advance(4), true);
  }

  flag(): boolean {
    return this.u32() !== 0;
  }

  f32(): number {
    return this.#view.getFloat32(this.#advance(4), true);
  }

  /** A handle, an address or a clock reading. */
  u64(): bigint {
    return this.#view.getBigUint64(this.#advance(8), true);
  }

  /** A 64-bit size or count, which a number holds. */
  size(): number {
    return Number(this.u64());
  }

  blob(): Uint8Array {
    const length = this.u32();
    return this.#bytes.subarray(this.#advance(length), this.#offset);
  }

  text(): string {
    return textDecoder.decode(this.blob());
  }

  list<Item>(item: () => Item): Item[] {
    const items: Item[] = [];
    for (let left = this.u32(); left > 0; left--) items.push(item());
    return items;
  }

  rest(): Uint8Array {
    return this.#bytes.subarray(this.#advance(this.#bytes.length - this.#offset));
  }

  #advance(length: number): number {
    this.#offset += length;
    return this.#offset - length;
  }
}

/** Numbers go as u32 and bytes as blobs. */
export type Reply = readonly (number | Uint8Array)[];

export function encodeReply(reply: Reply): Uint8Array {
  const word = (value: number): Uint8Array => bytesOf(Uint32Array.of(value));
  const body = concatBytes(
    reply.flatMap((field) => (typeof field === "number" ? [word(field)] : [word(field.length), field])),
  );
  return concatBytes([word(body.length), body]);
}

/** Opaque bytes of the driver's, as a map key. */
export function bytesKey(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
}

const HEADER_BYTES = 8;

/** Returns a function that takes a byte stream in any pieces and passes on each whole message. */
export function messageSplitter(
  onMessage: (type: number, fields: Fields) => void,
): (piece: Uint8Array) => void {
  const header = new Uint8Array(HEADER_BYTES);
  let target: Uint8Array = header;
  let filled = 0;
  return (piece) => {
    for (let at = 0; at < piece.length || filled === target.length; ) {
      const step = Math.min(piece.length - at, target.length - filled);
      target.set(piece.subarray(at, at + step), filled);
      at += step;
      filled += step;
      if (filled < target.length) return;
      const whole = target;
      filled = 0;
      // Each message gets a buffer of its own, so that tokens and shader code can be read as aligned words.
      target = whole === header ? Buffer.allocUnsafeSlow(viewOf(header).getUint32(4, true)) : header;
      if (whole !== header) onMessage(viewOf(header).getUint32(0, true), new Fields(whole));
    }
  };
}
