// A second reader of grouped rays, which follows docs/file-format.md and shares no code with the kernel.
import { RAY_COLUMNS } from "../../src/model/rays.ts";

const floatOf = (bits) => new Float32Array(Uint32Array.of(bits).buffer)[0];
const bitsOf = (value) => (Number.isNaN(value) ? 0 : new Uint32Array(Float32Array.of(value).buffer)[0]);
const undoZigzag = (code) => (code >>> 1) ^ -(code & 1);

/** Gives the lanes of each column. */
function readLanes({ group, columns, streams }) {
  const positions = streams.map(() => 0);
  const readLane = (lane) => {
    const values = new Uint32Array(group.length);
    for (const [at, first] of lane.firsts.entries()) {
      const rows = [...group.keys()].filter((row) => group[row] === at);
      for (const [plane, stream] of lane.streams.subarray(4 * at, 4 * at + 4).entries()) {
        if (stream > 0)
          for (const row of rows) values[row] |= streams[stream - 1][positions[stream - 1]++] << (8 * plane);
      }
      for (const [rank, row] of rows.entries()) {
        const before = rank === 0 ? first : values[rows[rank - 1]];
        values[row] = lane.inSteps[at] ? before + undoZigzag(values[row]) : first ^ values[row];
      }
    }
    return values;
  };
  return Object.entries(columns).map(([name, lanes]) => [name, lanes.map(readLane)]);
}

function restoreDirections(direction, codes) {
  const words = new Uint32Array(direction.buffer);
  for (const [row, code] of codes.entries()) {
    if (code === 0) continue;
    const kept = [words[3 * row], words[3 * row + 1]];
    const [a, b] = kept.map(floatOf);
    const s = 1 - a * a - b * b;
    const g = 2.84 + s * (-4.63 + s * (4.346 - s * 1.56));
    const h = g * (1.5 - 0.5 * s * g * g);
    const r = s * h;
    const side = Math.floor((code - 1) / 41);
    const longest = (bitsOf(r * (1.5 - 0.5 * r * h)) + ((code - 1) % 41) - 20) | (side << 31);
    words.set(kept.toSpliced(side >> 1, 0, longest), 3 * row);
  }
}

function restoreOrigins({ group, predictors, isFused }, { origin, direction, t, launch }) {
  const words = new Uint32Array(origin.buffer);
  const latestRows = new Map();
  const lift = [0, 0, 0];
  for (let row = 0; row < group.length; row++) {
    const [predictor, before] = [predictors[group[row]], latestRows.get(launch[row] % 2 ** 18)];
    latestRows.set(launch[row] % 2 ** 18, row);
    for (let axis = 0; axis < 3 && predictor >= 2; axis++) {
      const [at, from] = [3 * row + axis, 3 * before + axis];
      const product = isFused ? t[before] * direction[from] : Math.fround(t[before] * direction[from]);
      const end = Number.isNaN(t[before]) ? origin[from] : Math.fround(origin[from] + product);
      words[at] = [words[from], bitsOf(end), bitsOf(end + lift[axis])][predictor - 2] + undoZigzag(words[at]);
      if (predictor >= 3) lift[axis] = Math.fround(origin[at] - end);
    }
  }
}

/** The grouped columns but `parent`, whose distances are as in any batch. `others` has the columns that are not grouped. */
export function groupedByTheManual(grouped, others) {
  const { unitCode, parent: _, ...lanesByName } = Object.fromEntries(readLanes(grouped));
  const columns = {};
  for (const [name, lanes] of Object.entries(lanesByName)) {
    const [ArrayType, valueCount] = RAY_COLUMNS[name];
    const LaneType = ArrayType.BYTES_PER_ELEMENT * valueCount < 4 ? ArrayType : Uint32Array;
    const numbers = new LaneType(lanes.length * grouped.group.length).map(
      (_, at) => lanes[at % lanes.length][Math.floor(at / lanes.length)],
    );
    columns[name] = new ArrayType(numbers.buffer);
  }
  if (unitCode) restoreDirections(columns.direction, unitCode[0]);
  restoreOrigins(grouped, { ...others, ...columns });
  return columns;
}
