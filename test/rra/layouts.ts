// Chunks as AMD's driver writes them, laid out word by word without the tables under test.

import { bytesOf, concatBytes } from "../../src/model/bytes.ts";
import { NONE } from "../../src/model/common.ts";
import { IDENTITY } from "./captures.ts";
import { packChunks, readRra } from "./support.ts";

export const words = (...values) => bytesOf(Uint32Array.from(values.flat()));
export const bits = (...values) => [...new Uint32Array(Float32Array.from(values.flat()).buffer)];
export const padded = (length, values) => [...values, ...Array(length - values.length).fill(0)];
export const pointer = (offset, type) => offset / 8 + type;

export const METADATA_BYTES = 256;
export const [BLAS_ADDRESS, TLAS_ADDRESS] = [0x10000, 0x20000];
export const EVERYWHERE = [-9, -9, -9, 9, 9, 9];

export function box(...children) {
  return padded(32, [
    ...[...children, NONE, NONE, NONE].slice(0, 4),
    ...bits(...children.map(() => EVERYWHERE)),
  ]);
}

/** A structure as AMD's driver writes it: a root at 128 and leaves from 256. */
export function structure(address, { info, counts, root, leaves, records = [], level = 3, type = 0 }) {
  const end = 256 + leaves.flat().length * 4;
  const sections = [128, 256, info & 1 || level === 6 ? end : 0, end + records.length * 4];
  const header = padded(32, [
    info,
    METADATA_BYTES,
    4096,
    counts.primitives,
    1,
    0,
    counts.inputs,
    0,
    ...sections,
    1,
    0,
    leaves.length,
  ]);
  [header[7], header[18]] = [type, level];
  return {
    name: "RawAccelStruct",
    version: 0x100005,
    header: words(address, 0, 0, 12, METADATA_BYTES, 128, info & 1),
    data: words(Array(METADATA_BYTES / 4).fill(0), header, root, leaves.flat(), records),
  };
}

export const [V0, V1, V2, V3] = [
  [0, 0, 0],
  [1, 0, 0],
  [0, 1, 0],
  [1, 1, 0],
];

/** Primitives 2 and 0 of a geometry of three. The second triangle is stored turned. */
export const pairBlas = (compression, ...children) =>
  structure(BLAS_ADDRESS, {
    info: 1 | (compression << 6) | ((4 | 32) << 16),
    counts: { primitives: 3, inputs: 1 },
    root: box(...children),
    leaves: [[...bits(V0, V1, V2, V3), 1 << 24, 2, 0, 9 | ((2 | (0 << 2)) << 8)]],
    records: [3 | (1 << 29), 0, 0],
  });

export const instanceNode = (index, entry) => [
  ...bits(IDENTITY),
  ...[
    77 | (0x0f << 24),
    5 | (6 << 24),
    (BLAS_ADDRESS + METADATA_BYTES) / 8,
    0xc000_0000,
    index,
    entry,
    METADATA_BYTES,
    0,
  ],
  ...bits(IDENTITY),
];

export const tlas = structure(TLAS_ADDRESS, {
  info: (1 << 12) | (1 << 13),
  counts: { primitives: 2, inputs: 3 },
  root: box(pointer(256, 6), pointer(512, 6)),
  leaves: [padded(64, instanceNode(1, 0x15)), padded(64, instanceNode(1, pointer(256, 1)))],
});

export const token = (id, type, payload = [], argument = 0) => [
  0x8000_0000 + id,
  type | (payload.length << 16) | (argument << 24),
  ...payload,
];
export const begin = (x, id, parent, { tMin = 0, mask = 0x0003_21ff } = {}) =>
  token(x, 10, [
    0,
    x,
    0,
    0,
    TLAS_ADDRESS + METADATA_BYTES,
    0,
    1,
    mask,
    ...bits([0, 0, 1, tMin], [0, 0, -1, 9]),
    0,
    id,
    parent,
  ]);
export const end = (x, primitive, t = 1) =>
  token(x, 9, [primitive, primitive === NONE ? NONE : 0, 1 | (0xfe << 24), 7, 1, ...bits(t)]);

export function history(tokens, { size = [2, 1, 1], lostBytes = 0, kind = 1 } = {}) {
  const counters = [...size, 3, 2, 5, 0xcafe, 1, 2, 0x7ff, 8, 0, lostBytes, 0, NONE, kind, 1];
  const metadata = words([1, 0, 68, 0], counters, [3, 0, 4, 0, 3], [4, 0, 8, 0, 4, 42]);
  return [
    { name: "HistoryMetadata", version: 0x20000, header: words(0), data: metadata },
    { name: "HistoryTokensRaw", version: 0x20000, header: words(0), data: words(...tokens) },
  ];
}

export function labels() {
  const strings = ["frame", "depth", "shadows", `RRA_AS:${BLAS_ADDRESS}:floor`].map((text) => `${text}\0`);
  const offsets = strings.map((_, index) => 16 + strings.slice(0, index).join("").length);
  const data = concatBytes([words(offsets), new TextEncoder().encode(strings.join(""))]);
  const push = (number) => (number << 2) | 1;
  return [
    { name: "StringTable", header: words(9, 4), data },
    { name: "UserMarkerHist", header: words(42, 9, 5), data: words(push(1), push(2), 2, push(3), 2) },
  ];
}

export const scene = [pairBlas(2, pointer(256, 1)), tlas];
export const open = async (...chunks) => readRra(await packChunks(chunks.flat()));
