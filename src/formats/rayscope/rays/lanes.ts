// A lane is one number of every ray, such as the y of its origin. It is stored group by group, as the byte planes that
// vary there.

import { GROUP_SIZES, IN_STEPS, MAX_GROUPS, PLANE_BYTES, PLANES } from "./layout.ts";
import type { StreamReader, StreamWriter } from "./streams.ts";
import { rayKernel } from "./wasm.ts";

export interface PackedLane {
  /** Per group, the value of its first ray. */
  firsts: Uint32Array;
  /** Per group, 1 where its planes hold each value's step from the one before, and 0 for its XOR with the first. */
  inSteps: Uint8Array;
  /** Per group, the streams of its four planes, with 0 for a plane of zeros. */
  streams: Uint8Array;
}

/** The rays that the kernel has put in order. */
export interface Groups {
  rayCount: number;
  sizes: Uint32Array;
}

/** Takes the kernel's `GROUP`. */
export function placeRays(rayCount: number, groupCount: number): Groups {
  const kernel = rayKernel();
  kernel.placeRays(rayCount);
  const sizes = new Uint32Array(MAX_GROUPS);
  kernel.copyOut(GROUP_SIZES, sizes);
  if (groupCount > MAX_GROUPS || sizes.subarray(groupCount).some((size) => size > 0))
    throw new Error("its groups do not fit its rays");
  return { rayCount, sizes: sizes.subarray(0, groupCount) };
}

/** A vector has three lanes, and any other value one. */
function laneCountOf(valueBytes: number): number {
  return Math.ceil(valueBytes / 4);
}

/** Takes a column in the kernel's memory. Steps suit numbers, and not several bytes that share a word. */
export function packLanes(
  address: number,
  valueBytes: number,
  allowsSteps: boolean,
  { rayCount, sizes }: Groups,
  writer: StreamWriter,
): PackedLane[] {
  const kernel = rayKernel();
  return Array.from({ length: laneCountOf(valueBytes) }, (_, lane) => {
    kernel.sortLane(rayCount, address + 4 * lane, valueBytes, Math.min(4, valueBytes));
    const firsts = new Uint32Array(sizes.length);
    const inSteps = new Uint8Array(sizes.length);
    const streams = new Uint8Array(4 * sizes.length);
    for (let group = 0; group < sizes.length; group++) {
      firsts[group] = kernel.firstOf(group);
      const used = kernel.splitGroup(group, Number(allowsSteps));
      inSteps[group] = Number(used >= IN_STEPS);
      for (let plane = 0; plane < 4; plane++) {
        if (used & (1 << plane))
          streams[4 * group + plane] = writer.add(kernel.bytesAt(PLANES + plane * PLANE_BYTES, sizes[group]));
      }
    }
    return { firsts, inSteps, streams };
  });
}

/** Fills a column in the kernel's memory. Throws where the lanes do not fit it or the groups. */
export function unpackLanes(
  lanes: readonly PackedLane[],
  address: number,
  valueBytes: number,
  { rayCount, sizes }: Groups,
  reader: StreamReader,
): void {
  const kernel = rayKernel();
  if (lanes.length !== laneCountOf(valueBytes)) throw new Error("a column has the wrong number of lanes");
  for (const [lane, { firsts, inSteps, streams }] of lanes.entries()) {
    if ([firsts.length, inSteps.length, streams.length / 4].some((length) => length !== sizes.length))
      throw new Error("a lane has another number of groups than its batch");
    for (let group = 0, at = 0; group < sizes.length; group++, at += 4) {
      if ((streams[at] | streams[at + 1] | streams[at + 2] | streams[at + 3]) === 0) {
        kernel.fillGroup(group, firsts[group]);
        continue;
      }
      for (let plane = 0; plane < 4; plane++) {
        const room = kernel.bytesAt(PLANES + plane * PLANE_BYTES, sizes[group]);
        if (streams[at + plane] === 0) room.fill(0);
        else room.set(reader.take(streams[at + plane], room.length));
      }
      kernel.joinGroup(group, firsts[group], Number(inSteps[group] !== 0));
    }
    kernel.unsortLane(rayCount, address + 4 * lane, valueBytes);
  }
}

export function skipLanes(lanes: readonly PackedLane[], { sizes }: Groups, reader: StreamReader): void {
  for (const { streams } of lanes) {
    for (const [at, stream] of streams.entries()) if (stream > 0) reader.take(stream, sizes[at >> 2] ?? 0);
  }
}
