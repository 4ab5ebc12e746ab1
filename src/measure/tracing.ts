// Traces a band of rays on the GPU, in submits that are short enough for a desktop's watchdog.

import { bytesOf } from "../model/bytes.ts";
import { GpuMemory } from "./gpu-memory.ts";
import type { Chains } from "./launches.ts";
import { type GpuBuffer, TRANSFER_BYTES } from "./protocol.ts";
import type { RayBand } from "./ray-bands.ts";
import {
  CURRENT_BYTES,
  OPTION_FLAGS_MASK,
  PUSH_CONSTANT_BYTES,
  QUERY_TILE_SIDE,
  SEGMENT_WORDS,
  STEP_WORDS,
  StepWord,
} from "./ray-layout.ts";
import type { Runner } from "./runner.ts";
import type { GpuScene } from "./scenes.ts";
import type { TraceMethod } from "./types.ts";

/** Chains of rays on the GPU. */
export interface RayOrder {
  width: number;
  height: number;
  steps: GpuBuffer;
  firstRays: bigint;
  memory: GpuMemory;
}

/** All that one trace needs. */
export interface Pass {
  order: RayOrder;
  scenes: bigint;
  method: TraceMethod;
  /** Without it, a pipeline accepts every triangle and calls no shader for that. */
  hasAnyHit: boolean;
  /** Only a pipeline with it can trace a scene with boxes. */
  hasIntersection: boolean;
}

/** A run of rows of a grid, or of launches of a grid with one row. */
interface Slice {
  start: number;
  length: number;
}

export interface Probe {
  /** Per ray, negative for a miss. */
  distances: Float32Array;
  totalNs: number;
  /** Per row, or per launch of a single row, the time up to its start. The last entry is the total. */
  elapsedNs: Float64Array;
}

/** How a pass is timed: slice by slice, each `copies` times over in one submit. */
export interface Schedule {
  slices: Slice[];
  copies: number;
}

const STEPS_PER_WRITE = TRANSFER_BYTES / (STEP_WORDS * 4);
const FIRST_SLICE_LAUNCHES = 4096;
const SLICE_GROWTH = 4;
/** Every device can launch so many, and so many rows. */
const MAX_SUBMIT_LAUNCHES = 2 ** 24;
const MAX_WORKGROUPS = 65_535;
const MAX_SLICE_LENGTH = MAX_WORKGROUPS * QUERY_TILE_SIDE;
const MAX_ROW_SLICE_LENGTH = MAX_WORKGROUPS * QUERY_TILE_SIDE ** 2;
export const MAX_COPIES = 1024;

function extentOf({ width, height }: RayOrder): { length: number; breadth: number; maxSliceLength: number } {
  if (height === 1) return { length: width, breadth: 1, maxSliceLength: MAX_ROW_SLICE_LENGTH };
  const maxSliceLength = Math.min(MAX_SLICE_LENGTH, Math.ceil(MAX_SUBMIT_LAUNCHES / width));
  return { length: height, breadth: width, maxSliceLength };
}

export class BandTracer {
  readonly #band: RayBand;
  readonly #memory: GpuMemory;
  readonly #maxSubmitNs: number;
  readonly #orders = new Set<GpuMemory>();
  #segments = 0n;
  #distances: GpuBuffer | undefined;
  #currents = { address: 0n, launchCount: 0 };

  constructor(runner: Runner, band: RayBand, maxSubmitNs: number) {
    this.#band = band;
    this.#memory = new GpuMemory(runner);
    this.#maxSubmitNs = maxSubmitNs;
  }

  async createOrder(chains: Chains, editFlags?: (flags: number) => number): Promise<RayOrder> {
    const { count, segments } = this.#band;
    this.#segments ||= await this.#memory.upload(segments.subarray(0, count * SEGMENT_WORDS));
    const memory = new GpuMemory(this.#memory.runner);
    this.#orders.add(memory);
    const order = {
      memory,
      width: chains.width,
      height: chains.height,
      steps: await memory.allocate(count * STEP_WORDS * 4),
      firstRays: await memory.upload(chains.firstRays),
    };
    await this.writeSteps(order, chains, editFlags);
    return order;
  }

  /** Sends the band's outcomes as they are now. */
  async writeSteps(
    order: RayOrder,
    { nextRays }: Chains,
    editFlags?: (flags: number) => number,
  ): Promise<void> {
    const { count, options, t, calls } = this.#band;
    const edited = Uint32Array.from(
      { length: OPTION_FLAGS_MASK + 1 },
      (_, flags) => editFlags?.(flags) ?? flags,
    );
    const words = new Uint32Array(Math.min(count, STEPS_PER_WRITE) * STEP_WORDS);
    const floats = new Float32Array(words.buffer);
    const pack = (first: number, end: number): Uint32Array => {
      for (let ray = first, at = 0; ray < end; ray++, at += STEP_WORDS) {
        words[at + StepWord.next] = nextRays[ray];
        words[at + StepWord.options] =
          (options[ray] & ~OPTION_FLAGS_MASK) | edited[options[ray] & OPTION_FLAGS_MASK];
        floats[at + StepWord.t] = t[ray];
        words[at + StepWord.calls] = calls[ray];
      }
      return words.subarray(0, (end - first) * STEP_WORDS);
    };
    for (let first = 0; first < count; first += STEPS_PER_WRITE)
      await this.#memory.write(
        order.steps,
        first * STEP_WORDS * 4,
        pack(first, Math.min(first + STEPS_PER_WRITE, count)),
      );
  }

  /** Returns the address of the table that the options of rays point into. */
  createSceneTable(scenes: readonly GpuScene[]): Promise<bigint> {
    return this.#memory.upload(
      BigUint64Array.from(scenes.flatMap(({ tlas, boxTable }) => [tlas.address, boxTable])),
    );
  }

  /** Traces every ray once, for its distance. Nothing is known of the speed yet, so slices start small and grow. */
  async probe(pass: Pass): Promise<Probe> {
    const { length, breadth, maxSliceLength } = extentOf(pass.order);
    this.#distances ??= await this.#memory.allocate(this.#band.count * 4);
    const elapsedNs = new Float64Array(length + 1);
    // Some drivers compile the shaders at their first use.
    await this.#trace(pass, { start: 0, length: 1 }, 1, 0n);
    for (let start = 0, wanted = FIRST_SLICE_LAUNCHES / breadth; start < length; ) {
      const slice = { start, length: Math.min(Math.ceil(wanted), maxSliceLength, length - start) };
      const ns = await this.#trace(pass, slice, 1, this.#distances.address);
      for (let row = 1; row <= slice.length; row++)
        elapsedNs[start + row] = elapsedNs[start] + (ns * row) / slice.length;
      start += slice.length;
      wanted = slice.length * Math.min(SLICE_GROWTH, this.#maxSubmitNs / 2 / Math.max(ns, 1));
    }
    const distances = await this.#memory.readFloats(this.#distances, this.#band.count);
    return { distances, totalNs: elapsedNs[length], elapsedNs };
  }

  /** As few slices as will be short enough in each of the probed passes, which share an order. */
  schedule(order: RayOrder, probes: readonly Pick<Probe, "elapsedNs">[], copies: number): Schedule {
    const { length, maxSliceLength } = extentOf(order);
    const slices: Slice[] = [];
    for (let start = 0, end = 1; end <= length; end++) {
      const fitsOneMore =
        end < length &&
        (end + 1 - start) * copies <= maxSliceLength &&
        probes.every(
          ({ elapsedNs }) => (elapsedNs[end + 1] - elapsedNs[start]) * copies <= this.#maxSubmitNs,
        );
      if (fitsOneMore) continue;
      slices.push({ start, length: end - start });
      start = end;
    }
    return { slices, copies };
  }

  /** The time of one copy of the rays. */
  async time(pass: Pass, { slices, copies }: Schedule): Promise<number> {
    let totalNs = 0;
    for (const slice of slices) totalNs += await this.#trace(pass, slice, copies, 0n);
    return totalNs / copies;
  }

  async free(): Promise<void> {
    for (const memory of [this.#memory, ...this.#orders]) await memory.free();
  }

  /** Rows that are too wide for one submit take several, side by side. */
  async #trace(pass: Pass, { start, length }: Slice, copies: number, distances: bigint): Promise<number> {
    const { width, height } = pass.order;
    if (height === 1) return this.#submit(pass, { x: start, y: 0, width: length, height }, copies, distances);
    const maxWidth = pass.method === "queries" && length > 1 ? MAX_SLICE_LENGTH : MAX_ROW_SLICE_LENGTH;
    let totalNs = 0;
    for (let x = 0; x < width; x += maxWidth) {
      const area = { x, y: start, width: Math.min(maxWidth, width - x), height: length };
      totalNs += await this.#submit(pass, area, copies, distances);
    }
    return totalNs;
  }

  async #submit(
    { order, scenes, method, hasAnyHit, hasIntersection }: Pass,
    { x, y, width, height }: Record<"x" | "y" | "width" | "height", number>,
    copies: number,
    distances: bigint,
  ): Promise<number> {
    const launchCount = width * height * copies;
    if (launchCount > this.#currents.launchCount) {
      const roomy = Math.max(launchCount, Math.min(order.width * order.height, MAX_SUBMIT_LAUNCHES));
      this.#currents = {
        address: (await this.#memory.allocate(roomy * CURRENT_BYTES)).address,
        launchCount: roomy,
      };
    }
    const constants = new Uint8Array(PUSH_CONSTANT_BYTES);
    const addresses = [
      this.#segments,
      order.steps.address,
      order.firstRays,
      scenes,
      this.#currents.address,
      distances,
    ];
    constants.set(bytesOf(BigUint64Array.from(addresses)));
    constants.set(bytesOf(Uint32Array.of(x, y, width, height, order.width)), addresses.length * 8);
    const usesQueries = method === "queries";
    const tile = !usesQueries
      ? [1, 1]
      : height === 1
        ? [QUERY_TILE_SIDE ** 2, 1]
        : [QUERY_TILE_SIDE, QUERY_TILE_SIDE];
    const size = { width: Math.ceil(width / tile[0]), height: Math.ceil(height / tile[1]), depth: copies };
    return (
      await this.#memory.runner.call("trace", { usesQueries, hasAnyHit, hasIntersection, ...size, constants })
    ).ns;
  }
}
