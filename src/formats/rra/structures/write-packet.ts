import {
  PACKET_BITS,
  PACKET_HEADER_BITS,
  PAIR_BITS,
  PAIR_CORNERS_SHIFT,
  PROCEDURAL_CORNERS,
} from "./layout.ts";

const MAX_PAIRS = 8;
// Vertex number 15 marks a procedural leaf.
const MAX_VERTICES = 15;
const OPAQUE_SHIFT = [16, 2] as const;

export interface PacketPrimitive {
  geometry: number;
  primitive: number;
  isOpaque: boolean;
  /** The bits of nine floats, or of six for a box. */
  coordinates: Uint32Array;
}

export interface PacketPair {
  primitives: PacketPrimitive[];
  endsRange: boolean;
}

const bitLength = (value: number): number => 32 - Math.clz32(value);
const union = (values: readonly number[]): number => values.reduce((bits, value) => bits | value, 0);

/** The widths of the first id, and of the low bits in which the others differ from it. */
function idWidths(ids: readonly number[], step: number): [anchorBits: number, payloadBits: number] {
  const width = (value: number): number => Math.ceil(bitLength(value) / step) * step;
  return [width(ids[0]), width(union(ids.map((id) => id ^ ids[0])))];
}

/** Vertices without repeats, and each triangle's three numbers among them, four bits each. */
function shareVertices(primitives: readonly PacketPrimitive[]): {
  vertices: Uint32Array[];
  corners: number[];
} {
  const vertices: Uint32Array[] = [];
  const numberOf = (vertex: Uint32Array): number => {
    const found = vertices.findIndex((other) => other.every((bits, axis) => bits === vertex[axis]));
    return found < 0 ? vertices.push(vertex) - 1 : found;
  };
  const corners = primitives.map(({ coordinates }) => {
    const numbers = union(
      [0, 1, 2].map((at) => numberOf(coordinates.subarray(at * 3, at * 3 + 3)) << (at * 4)),
    );
    // Three zeros would mean no triangle.
    return numbers || vertices.push(vertices[0]) - 1;
  });
  return { vertices, corners };
}

/** Fills 32 zeroed words. False where the pairs do not fit; one pair always does, and one box. */
export function writePacket(words: Uint32Array, pairs: readonly PacketPair[]): boolean {
  const put = (start: number, count: number, value: number): void => {
    if (count === 0) return;
    const bits = (value << (32 - count)) >>> (32 - count);
    words[start >> 5] |= bits << (start & 31);
    if ((start & 31) + count > 32) words[(start >> 5) + 1] |= bits >>> (32 - (start & 31));
  };
  const primitives = pairs.flatMap((pair) => pair.primitives);
  const isBox = primitives[0].coordinates.length === 6;
  const { vertices, corners } = isBox
    ? {
        vertices: [0, 3].map((at) => primitives[0].coordinates.subarray(at, at + 3)),
        corners: [PROCEDURAL_CORNERS],
      }
    : shareVertices(primitives);

  const allBits = union(vertices.flatMap((vertex) => [...vertex])) | (1 << 31);
  const droppedBits = isBox ? 0 : bitLength(allBits & -allBits) - 1;
  const storedBits = [0, 1, 2].map((axis) => {
    const differing = union(vertices.map((vertex) => vertex[axis] ^ vertices[0][axis]));
    return isBox ? 32 : Math.max(1, bitLength(differing) - droppedBits);
  });
  const [geometryAnchor, geometryPayload] = idWidths(
    primitives.map(({ geometry }) => geometry),
    2,
  );
  const [primitiveAnchor, primitivePayload] = idWidths(
    primitives.map(({ primitive }) => primitive),
    1,
  );
  const lastTriangle = pairs.length * 2 - 1;
  const midpoint = PACKET_BITS - pairs.length * PAIR_BITS - primitiveAnchor - lastTriangle * primitivePayload;
  const vertexBits = storedBits[0] + storedBits[1] + storedBits[2];
  const verticesEnd = PACKET_HEADER_BITS + 3 * (32 - droppedBits) + (vertices.length - 1) * vertexBits;
  const hasRoom = verticesEnd <= midpoint - geometryAnchor - lastTriangle * geometryPayload;
  if (!hasRoom || pairs.length > MAX_PAIRS || vertices.length > MAX_VERTICES) return false;
  if (isBox && primitives.length > 1) return false;

  let at = 0;
  const append = (count: number, value: number): void => {
    put(at, count, value);
    at += count;
  };
  for (const bits of storedBits) append(5, bits - 1);
  append(5, droppedBits);
  append(4, geometryAnchor / 2);
  append(4, geometryPayload / 2);
  append(4, pairs.length - 1);
  append(5, primitiveAnchor);
  append(5, primitivePayload);
  append(10, midpoint);
  for (const [axis, bits] of storedBits.entries()) {
    append(32 - droppedBits - bits, vertices[0][axis] >>> (droppedBits + bits));
  }
  for (const vertex of vertices) {
    for (const [axis, bits] of storedBits.entries()) append(bits, vertex[axis] >>> droppedBits);
  }

  put(midpoint - geometryAnchor, geometryAnchor, primitives[0].geometry);
  put(midpoint, primitiveAnchor, primitives[0].primitive);
  for (const [index, pair] of pairs.entries()) {
    let descriptor = Number(pair.endsRange);
    for (const [half, item] of pair.primitives.entries()) {
      descriptor |= corners[primitives.indexOf(item)] << PAIR_CORNERS_SHIFT[half];
      descriptor |= Number(item.isOpaque) << OPAQUE_SHIFT[half];
      const triangle = index * 2 + half;
      if (triangle === 0) continue;
      put(midpoint - geometryAnchor - triangle * geometryPayload, geometryPayload, item.geometry);
      put(midpoint + primitiveAnchor + (triangle - 1) * primitivePayload, primitivePayload, item.primitive);
    }
    put(PACKET_BITS - (index + 1) * PAIR_BITS, PAIR_BITS, descriptor);
  }
  return true;
}
