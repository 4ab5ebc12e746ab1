// The layout of a structure chunk. Positions within a record count 32-bit words; offsets count bytes from
// the structure's header, which is taken to have 128 bytes however many are stored.

export const CHUNK_HEADER_WORDS = 7;
export const ChunkWord = { address: 0, fixedBytes: 3, headerAt: 4, headerBytes: 5, isBlas: 6 } as const;

/** Offsets have 32 bits. */
export const MAX_STRUCTURE_BYTES = 2 ** 32 - 4;

export const HEADER_BYTES = 128;
/** RADV stores a shorter header, which is how its files are told from AMD's. */
export const RADV_HEADER_BYTES = 120;
export const HeaderWord = {
  info: 0,
  metadataBytes: 1,
  totalBytes: 2,
  primitiveCount: 3,
  activeCount: 4,
  inputCount: 6,
  geometryType: 7,
  boxesOffset: 8,
  leavesOffset: 9,
  geometryOffset: 10,
  pointersOffset: 11,
  box32Count: 12,
  box16Count: 13,
  leafCount: 14,
  builderVersion: 15,
  level: 18,
  bounds: 19,
  moreInfo: 25,
} as const;

export const Info = {
  blas: 1,
  compressionShift: 6,
  halfPolicyShift: 9,
  splitTriangles: 1 << 11,
  rebraided: 1 << 12,
  fused: 1 << 13,
  buildFlagsShift: 16,
} as const;
export const MoreInfo = { compacted: 1, wide: 2 } as const;
/** Among the build flags, beside Vulkan's own. */
export const WAS_UPDATE = 0x20;
export const BUILD_FLAG_MASK = 0x1f;

export const Compression = { none: 0, separate: 1, pairs: 2 } as const;
export const GeometryType = { triangles: 0, aabbs: 1, radvInstances: 2 } as const;
/** RT IP levels. RADV 25.0 stores 0. */
export const Level = { rdna2: 2, rdna3: 3, rdna4: 6 } as const;

export const GEOMETRY_RECORD_WORDS = 3;
export const GEOMETRY_FLAGS_SHIFT = 29;

/** A pointer is `offset / 8 | type`. Types below 4, and in eight-wide trees from 8, are triangles. */
export const NodeType = {
  triangle: 0,
  secondTriangle: 1,
  box16: 4,
  box32: 5,
  instance: 6,
  procedural: 7,
} as const;
export const ROOT_POINTER = HEADER_BYTES / 8 + NodeType.box32;
export const SMALL_NODE_BYTES = 64;
export const LARGE_NODE_BYTES = 128;

/** AMD's driver has the number of an AABB in `secondPrimitive`. RADV has it, and RRA looks for it, in `primitive`. */
export const LeafWord = { geometry: 12, primitive: 13, secondPrimitive: 14, control: 15 } as const;
/** The control byte of a triangle whose corners are stored in the program's order. */
export const UNROTATED = 9;
/** Which of a leaf's four vertices make its first and its second triangle. */
export const PAIR_VERTICES = [
  [0, 1, 2],
  [1, 3, 2],
] as const;

export const InstanceWord = {
  idAndMask: 12,
  sbtAndFlags: 13,
  blas: 14,
  index: 16,
  entry: 17,
  blasMetadataBytes: 18,
  transform: 20,
} as const;

export const WideBoxWord = {
  firstBox: 0,
  firstLeaf: 1,
  parent: 2,
  origin: 3,
  shape: 6,
  rotation: 7,
  children: 8,
} as const;
export const NO_ROTATION = 0x7f;
/** A plane lies at `origin + quantum * 2 ** (exponent - EXPONENT_BIAS)`. */
export const EXPONENT_BIAS = 139;
/** `entry` is the last word of the first child box. It says where rays enter the BLAS, as `entryPointer` decodes. */
export const WideInstanceWord = { blas: 12, parent: 14, sbtAndMask: 15, entry: 22 } as const;
export const SIDE_RECORD_BYTES = 64;
export const SideWord = { index: 0, idAndFlags: 1, blasMetadataBytes: 2, transform: 4 } as const;
/** In the high word of an instance's BLAS pointer, above 22 bits of address. */
export const PointerFlag = {
  forceOpaque: 1 << 22,
  forceNoOpaque: 1 << 23,
  cullDisable: 1 << 24,
  flipFacing: 1 << 25,
  skipTriangles: 1 << 30,
} as const;

/** A triangle packet is a stream of bits: a header, then vertices, ids, and pair descriptors from the end. */
export const PACKET_BITS = 1024;
export const PACKET_HEADER_BITS = 52;
export const PAIR_BITS = 29;
/** Where a descriptor holds the three 4-bit vertex numbers of its first and second triangle. */
export const PAIR_CORNERS_SHIFT = [17, 3] as const;
export const PROCEDURAL_CORNERS = 0xff;
/** Where the six floats of an AABB start. */
export const PacketBoxBit = { amd: 160, others: PACKET_HEADER_BITS } as const;

/** The type bits count the entry's place in large nodes, and the advance is 1 for a packet. 0 is no place. */
export function entryPointer(word: number): number {
  const place = (word >>> 24) & 15;
  const type = word >>> 28 ? NodeType.triangle : NodeType.box32;
  return place === 0 ? ROOT_POINTER : (place * LARGE_NODE_BYTES) / 8 + type;
}

export function entryWord(pointer: number): number {
  const isPacket = (pointer & 15) !== NodeType.box32;
  return pointer >>> 4 > 15 ? entryWord(ROOT_POINTER) : ((pointer >>> 4) << 24) | (Number(isPacket) << 28);
}

export function pairOfType(type: number): number {
  return (type & 3) | ((type & 8) >> 1);
}

export function typeOfPair(pair: number): number {
  return (pair & 3) | ((pair & 4) << 1);
}
