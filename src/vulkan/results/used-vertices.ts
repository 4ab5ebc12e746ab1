export const MISSING_INDEX = 0xffffffff;

// A table over the span of the indices is quicker than a search, until the span is this many times their count.
const MAX_TABLE_RATIO = 16;

export interface UsedVertices {
  /** Their numbers in the program's buffer, rising. */
  vertices: Uint32Array;
  /** For each, the position of an index that names it. */
  corners: Uint32Array;
  /** One more vertex stands for all that were not copied. */
  hasMissing: boolean;
  highest: number;
}

interface Numbering {
  vertices: Uint32Array;
  numberOf(index: number): number;
}

function numberByTable(indices: Uint32Array, lowest: number, end: number): Numbering {
  const numbers = new Uint32Array(Math.max(0, end - lowest));
  for (let at = 0; at < indices.length; at++) if (indices[at] < end) numbers[indices[at] - lowest] = 1;
  const vertices = new Uint32Array(Math.min(numbers.length, indices.length));
  let count = 0;
  for (let at = 0; at < numbers.length; at++) {
    if (numbers[at] === 0) continue;
    vertices[count] = lowest + at;
    numbers[at] = count++;
  }
  return { vertices: vertices.subarray(0, count), numberOf: (index) => numbers[index - lowest] };
}

function numberBySearch(indices: Uint32Array, end: number): Numbering {
  const vertices = indices.toSorted().filter((index, at, all) => index < end && index !== all[at - 1]);
  const numberOf = (index: number): number => {
    let low = 0;
    for (let high = vertices.length - 1; low < high; ) {
      const middle = (low + high) >>> 1;
      if (vertices[middle] < index) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return { vertices, numberOf };
}

/** Rewrites indices to count only the vertices that they use, since a mesh may be a small part of its buffer. */
export function renumber(indices: Uint32Array, copiedCount: number): UsedVertices {
  let lowest = MISSING_INDEX;
  let highest = 0;
  for (let at = 0; at < indices.length; at++) {
    const index = indices[at];
    if (index < lowest) lowest = index;
    if (index > highest && index !== MISSING_INDEX) highest = index;
  }
  const end = Math.min(highest + 1, copiedCount);
  const { vertices, numberOf } =
    end - lowest > indices.length * MAX_TABLE_RATIO
      ? numberBySearch(indices, end)
      : numberByTable(indices, lowest, end);
  const corners = new Uint32Array(vertices.length);
  let hasMissing = false;
  for (let at = 0; at < indices.length; at++) {
    if (indices[at] < end) {
      indices[at] = numberOf(indices[at]);
      corners[indices[at]] = at;
    } else {
      indices[at] = vertices.length;
      hasMissing = true;
    }
  }
  return { vertices, corners, hasMissing, highest };
}
