import {
  PACKET_BITS,
  PACKET_HEADER_BITS,
  PAIR_BITS,
  PAIR_CORNERS_SHIFT,
  PROCEDURAL_CORNERS,
} from "./layout.ts";

/** Decodes the triangle packets of an eight-wide BLAS. Triangles are numbered two to a pair. */
export class PacketReader {
  pairCount = 0;
  /** The corners of the last triangle read, or the last box. */
  readonly coordinates = new Float32Array(9);
  readonly #coordinateBits = new Uint32Array(this.coordinates.buffer);
  readonly #words: Uint32Array;
  readonly #storedBits = [0, 0, 0];
  readonly #sharedParts = new Uint32Array(3);
  #at = 0;
  #droppedBits = 0;
  #verticesAt = 0;
  #vertexBits = 0;
  #midpoint = 0;

  constructor(words: Uint32Array) {
    this.#words = words;
  }

  /** Moves to the packet at a word. False where its header makes no sense. */
  open(at: number): boolean {
    this.#at = at;
    this.pairCount = this.#bits(28, 3) + 1;
    this.#droppedBits = this.#bits(15, 5);
    this.#midpoint = this.#bits(42, 10);
    this.#verticesAt = PACKET_HEADER_BITS;
    this.#vertexBits = 0;
    for (let axis = 0; axis < 3; axis++) {
      const storedBits = this.#bits(axis * 5, 5) + 1;
      const sharedBits = 32 - this.#droppedBits - storedBits;
      if (sharedBits < 0) return false;
      this.#storedBits[axis] = storedBits;
      this.#sharedParts[axis] = this.#bits(this.#verticesAt, sharedBits) << (32 - sharedBits);
      this.#verticesAt += sharedBits;
      this.#vertexBits += storedBits;
    }
    const hasFloatVertices = this.#bits(31, 1) === 0;
    return hasFloatVertices && this.#midpoint >= PACKET_HEADER_BITS + this.#bits(20, 4) * 2;
  }

  endsRange(pair: number): boolean {
    return (this.#descriptor(pair) & 1) === 1;
  }

  /** Three 4-bit vertex numbers; 0 where there is no such triangle. */
  corners(triangle: number): number {
    return (this.#descriptor(triangle >> 1) >>> PAIR_CORNERS_SHIFT[triangle & 1]) & 0xfff;
  }

  isProcedural(triangle: number): boolean {
    return (this.corners(triangle) & 0xff) === PROCEDURAL_CORNERS;
  }

  /** False where a vertex would lie among the ids. */
  readTriangle(triangle: number): boolean {
    const corners = this.corners(triangle);
    for (let corner = 0; corner < 3; corner++) {
      let at = this.#verticesAt + ((corners >> (corner * 4)) & 15) * this.#vertexBits;
      if (at + this.#vertexBits > this.#midpoint) return false;
      for (let axis = 0; axis < 3; axis++) {
        const stored = this.#bits(at, this.#storedBits[axis]);
        this.#coordinateBits[corner * 3 + axis] = this.#sharedParts[axis] | (stored << this.#droppedBits);
        at += this.#storedBits[axis];
      }
    }
    return true;
  }

  readBox(firstBit: number): void {
    for (let plane = 0; plane < 6; plane++) {
      this.#coordinateBits[plane] = this.#bits(firstBit + plane * 32, 32);
    }
  }

  geometry(triangle: number): number {
    const anchorBits = this.#bits(20, 4) * 2;
    const payloadBits = this.#bits(24, 4) * 2;
    const anchorAt = this.#midpoint - anchorBits;
    const anchor = this.#bits(anchorAt, anchorBits);
    return triangle === 0 ? anchor : this.#replaceLow(anchor, anchorAt - triangle * payloadBits, payloadBits);
  }

  primitive(triangle: number): number {
    const anchorBits = this.#bits(32, 5);
    const payloadBits = this.#bits(37, 5);
    const anchor = this.#bits(this.#midpoint, anchorBits);
    const payloadAt = this.#midpoint + anchorBits + (triangle - 1) * payloadBits;
    return triangle === 0 ? anchor : this.#replaceLow(anchor, payloadAt, payloadBits);
  }

  #replaceLow(anchor: number, payloadAt: number, payloadBits: number): number {
    return (((anchor >>> payloadBits) << payloadBits) | this.#bits(payloadAt, payloadBits)) >>> 0;
  }

  #descriptor(pair: number): number {
    return this.#bits(PACKET_BITS - (pair + 1) * PAIR_BITS, PAIR_BITS);
  }

  /** Up to 32 bits. Those outside the packet read as 0. */
  #bits(start: number, count: number): number {
    if (count === 0 || start < 0 || start + count > PACKET_BITS) return 0;
    const word = this.#at + (start >> 5);
    const shift = start & 31;
    const high = shift + count > 32 ? this.#words[word + 1] << (32 - shift) : 0;
    return (((this.#words[word] >>> shift) | high) << (32 - count)) >>> (32 - count);
  }
}
