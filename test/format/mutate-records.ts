// Damage that knows the structure of a .rayscope file, and so gets past its checksums and its decoder.
import { recordEncoder } from "../../src/formats/rayscope/records.ts";
import { seededRandom } from "../support/mutations.ts";
import { packRecords } from "./support.ts";

const INTEGERS = [
  0,
  1,
  2,
  3,
  4,
  5,
  8,
  64,
  255,
  65_537,
  2 ** 24,
  2 ** 31,
  2 ** 31 + 1,
  2 ** 32 - 1,
  2 ** 32,
  2 ** 53,
];
const FLOATS = [
  -1,
  0,
  0.5,
  1e-40,
  3e38,
  1e300,
  Number.NaN,
  Number.POSITIVE_INFINITY,
  Number.NEGATIVE_INFINITY,
];
const WORDS = [
  "",
  "blas",
  "tlas",
  "aabbs",
  "triangles",
  "update",
  "copy",
  "compute",
  "graphics",
  "constructor",
];
const STRANGERS = [
  undefined,
  null,
  true,
  "1",
  1,
  1n,
  -1n,
  [],
  {},
  [[]],
  new Uint8Array(3),
  new Uint32Array(4),
];

/** Every `[holder, key]` below a value. A typed array counts as one place. */
function placesIn(value) {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

function changed(value, below) {
  const pick = (list) => list[below(list.length)];
  if (below(8) === 0) return structuredClone(pick(STRANGERS));
  if (typeof value === "number") return pick(below(4) === 0 ? FLOATS : INTEGERS);
  if (typeof value === "bigint") return pick([0n, 2n, 3n, 5n, 0x30000n, 0x40000n, 2n ** 64n - 1n]);
  if (typeof value === "string") return pick(WORDS);
  if (typeof value === "boolean") return !value;
  if (Array.isArray(value)) return pick([[], value.slice(1), value.toReversed(), [...value, ...value]]);
  if (!ArrayBuffer.isView(value)) return undefined;
  if (below(6) === 0) return value.slice(below(value.length));
  const element = pick(value instanceof Float32Array ? FLOATS : INTEGERS);
  value[below(value.length)] = value instanceof BigUint64Array ? BigInt(element) : element;
  return value;
}

/** Changes one value somewhere below `root`, and returns that. */
export function changeValue(root, random) {
  const below = (limit) => Math.floor(random() * limit);
  const places = placesIn(root);
  if (places.length === 0) return root;
  const [holder, key] = places[below(places.length)];
  holder[key] = changed(holder[key], below);
  return root;
}

/** A file with a few values of `original`, from `unpackRecords`, changed. */
export function mutateRecords(original, seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const chunks = structuredClone(original);
  const change = (root) => changeValue(root, random);
  // Half the changes go to a chunk, and half to a value, of which the tables have most.
  for (let left = 1 + below(4); left > 0; left--) {
    change(below(2) === 0 ? chunks[below(chunks.length)].record : chunks.map(({ record }) => record));
  }
  const victim = chunks[below(chunks.length)];
  if (seed % 16 === 0) chunks.splice(chunks.indexOf(victim), 1);
  if (seed % 16 === 1) victim.key = BigInt(below(5));
  if (seed % 16 === 2) {
    victim.plain = recordEncoder()(victim.record);
    victim.plain[below(victim.plain.length)] = below(256);
  }
  return packRecords(chunks, seed % 16 === 3 ? change : undefined);
}
