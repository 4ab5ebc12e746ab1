// Turns a stream of tokens into batches of rays. The tokens of different launches interleave, so a batch
// is held back until the rays that began in it have ended.

import { type BuildIndex, type DispatchIndex, NONE, type Size3 } from "../../../model/common.ts";
import {
  allocateRays,
  DRIVER_COUNTERS,
  Outcome,
  RAYS_PER_BATCH,
  type RayBatch,
  RayKind,
  sliceRays,
} from "../../../model/rays.ts";
import { isRadv, type Producer } from "../structures/memory.ts";
import { MAX_CHAIN_STEPS, NO_RAY, OpenRays, TracedRays } from "./open-rays.ts";
import {
  BeginWord,
  CONTROL_BIT,
  EndWord,
  LAUNCH_MASK,
  MAX_TOKEN_WORDS,
  NOTED_BIT,
  PayloadWords,
  TokenType,
} from "./tokens.ts";

// A ray is given up as unfinished once so many batches have begun after its own.
const MAX_WAITING_BATCHES = 16;
// Those, and the rays that the next piece can add.
const MAX_WAITING_RAYS = (MAX_WAITING_BATCHES + 8) * RAYS_PER_BATCH;
// How far back a ray's parent is found.
const MAX_REMEMBERED_RAYS = (1 << 22) - 1;
const MAX_TLAS_ADDRESSES = 1 << 16;
const MAX_CALLS = 0xffff;
// A batch is shorter only if it is the only one.
const BATCH_BITS = Math.log2(RAYS_PER_BATCH);
const ROW_MASK = RAYS_PER_BATCH - 1;

export interface AssemblerSettings {
  dispatch: DispatchIndex;
  /** The launches that the tokens count in, and the full ones that they stand for. */
  storedSize: Size3;
  size: Size3;
  resolutionScale: number;
  /** The `RayKind` of rays whose tokens do not say. */
  kind: number;
  /**
   * Decides what a second begin under one launch id is. From RADV, another launch with the same id. From AMD's
   * driver, a query inside a trace or beside another, or the ray after an abandoned query.
   */
  producer: Producer;
  /** AMD's driver starts traversal at tMin, and logs distances from there. */
  countsFromTMin: boolean;
  /** The stream is no longer than this, and may be shorter. */
  tokenBytes: number;
  /** False for a pass that only counts, and so leaves most columns unset. */
  isFinalPass: boolean;
  /** Only the final pass needs it. */
  tlasAt?(address: bigint): BuildIndex;
}

export type CountedBatch = RayBatch & Required<Pick<RayBatch, "iterations" | "instancesEntered">>;

export class RayAssembler {
  /** What could not be read, or is in doubt. */
  readonly faults = {
    outside: 0,
    unfinished: 0,
    sharedId: 0,
    strayEnds: 0,
    waves: 0,
    cutBytes: 0,
  };
  /** The size that would hold every launch seen. */
  readonly extent = [0, 0, 0];
  /** How many rays name each TLAS address. */
  readonly tlasUses = new Map<bigint, { rayCount: number }>();
  /** Whether a miss was logged at its tMax where counting from tMin would have given less. */
  hasMissAtTMax = false;
  readonly #settings: AssemblerSettings;
  readonly #batchRays: number;
  readonly #waiting: CountedBatch[] = [];
  readonly #openCounts: number[] = [];
  readonly #spare: CountedBatch[] = [];
  #firstWaitingRay = 0;
  #rayCount = 0;

  readonly #open: OpenRays;
  readonly #traced: TracedRays | undefined;
  readonly #sharesIds: boolean;
  /** Per id that has had several open rays, the latest group that shared it. They are ended in order. */
  readonly #sharers = new Map<number, number[]>();
  #tangles: number[][] = [];
  #lastTlas = { low: -1, high: -1, build: NONE, use: { rayCount: 0 } };

  #bytes = new Uint8Array();
  /** Signed, as V8 treats numbers of 32 bits as floats. */
  #words = new Int32Array();
  #floats = new Float32Array();
  #heldBytes = 0;

  constructor(settings: AssemblerSettings) {
    const maxRays = Math.floor(settings.tokenBytes / ((2 + PayloadWords.plainBegin) * 4)) + 1;
    this.#settings = settings;
    this.#batchRays = Math.min(RAYS_PER_BATCH, maxRays);
    this.#sharesIds = isRadv(settings.producer);
    this.#open = new OpenRays(Math.min(maxRays, MAX_WAITING_RAYS), this.#sharesIds);
    const hasTraceIds = settings.isFinalPass && settings.producer === "amd";
    this.#traced = hasTraceIds ? new TracedRays(Math.min(maxRays, MAX_REMEMBERED_RAYS)) : undefined;
  }

  async *assemble(pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncIterable<CountedBatch> {
    for await (const piece of pieces) yield* this.push(piece);
    yield* this.finish();
  }

  /** Takes the next bytes of the stream, and gives the batches that they complete. */
  *push(piece: Uint8Array): Iterable<CountedBatch> {
    const lengthBytes = this.#heldBytes + piece.length;
    if (lengthBytes > this.#bytes.length) {
      const held = this.#bytes.subarray(0, this.#heldBytes);
      this.#words = new Int32Array(Math.ceil(piece.length / 4) + MAX_TOKEN_WORDS);
      this.#floats = new Float32Array(this.#words.buffer);
      this.#bytes = new Uint8Array(this.#words.buffer);
      this.#bytes.set(held);
    }
    this.#bytes.set(piece, this.#heldBytes);
    const usedBytes = this.#parse(lengthBytes >> 2) * 4;
    this.#bytes.copyWithin(0, usedBytes, lengthBytes);
    this.#heldBytes = lengthBytes - usedBytes;
    while (this.#rayCount - this.#firstWaitingRay >= this.#batchRays) {
      if (this.#openCounts[0] > 0 && this.#waiting.length <= MAX_WAITING_BATCHES) break;
      yield this.#release();
    }
  }

  *finish(): Iterable<CountedBatch> {
    this.faults.cutBytes = this.#heldBytes;
    while (this.#waiting.length > 0) yield this.#release();
  }

  /** The groups of rows of a finished batch that shared an id, and so may have each other's ends. */
  takeTangles({ firstRay, count }: RayBatch): number[][] {
    const rows = this.#tangles.map((rays) =>
      rays.map((ray) => ray - firstRay).filter((row) => row >= 0 && row < count),
    );
    this.#tangles = this.#tangles.filter((rays) => rays.some((ray) => ray >= firstRay + count));
    return rows.filter(({ length }) => length > 1);
  }

  /** Lets a batch be filled again. Only its outcomes, calls and steps will be right, which suffices for totals. */
  recycle(batch: CountedBatch): void {
    if (batch.count === this.#batchRays) this.#spare.push(batch);
  }

  #release(): CountedBatch {
    const [batch] = this.#waiting.splice(0, 1);
    const [openCount] = this.#openCounts.splice(0, 1);
    const firstRay = this.#firstWaitingRay;
    const count = Math.min(this.#batchRays, this.#rayCount - firstRay);
    this.#firstWaitingRay += count;
    this.faults.unfinished += openCount;
    this.#open.firstRay = this.#firstWaitingRay;
    for (const [id, rays] of this.#sharers) if (rays[rays.length - 1] < firstRay) this.#sharers.delete(id);
    batch.dispatch = this.#settings.dispatch;
    batch.firstRay = firstRay;
    return count === batch.count ? batch : (sliceRays(batch, 0, count) as CountedBatch);
  }

  /** Returns how many words the whole tokens took. */
  #parse(wordCount: number): number {
    const words = this.#words;
    const [controlBit, launchMask] = [CONTROL_BIT | 0, LAUNCH_MASK];
    let at = 0;
    while (at + 2 <= wordCount) {
      if ((words[at] & controlBit) === 0) {
        at += 2;
        continue;
      }
      const id = words[at] & launchMask;
      const control = words[at + 1];
      const type = control & 0xffff;
      const length = (control >>> 16) & 0xff;
      if (at + 2 + length > wordCount) break;
      at += 2;
      if (type === TokenType.begin || type === TokenType.plainBegin) {
        if (length >= PayloadWords.plainBegin) this.#begin(id, at, length, control >>> 24);
      } else if (type === TokenType.end || type === TokenType.plainEnd) {
        if (length >= PayloadWords.plainEnd) this.#end(id, at, length, control >>> 24);
      } else if (type === TokenType.anyHit || type === TokenType.intersection) {
        this.#countCall(id, type);
      } else if (type === TokenType.waveBegin) {
        this.faults.waves++;
      }
      at += length;
    }
    return at;
  }

  #begin(id: number, at: number, length: number, argument: number): void {
    const words = this.#words;
    const { storedSize, isFinalPass } = this.#settings;
    const x = words[at + BeginWord.launch] >>> 0;
    const y = words[at + BeginWord.launch + 1] >>> 0;
    const z = words[at + BeginWord.launch + 2] >>> 0;
    if (x >= storedSize[0] || y >= storedSize[1] || z >= storedSize[2]) {
      this.#noteOutside([x, y, z]);
      return;
    }
    const ray = this.#rayCount++;
    const turn = (ray - this.#firstWaitingRay) >> BATCH_BITS;
    const row = (ray - this.#firstWaitingRay) & ROW_MASK;
    if (turn === this.#waiting.length) this.#addBatch();
    this.#openCounts[turn]++;
    if (this.#sharesIds) this.#noteSharing(id, ray);
    this.#open.add(id, ray);
    const low = words[at + BeginWord.tlas];
    const high = words[at + BeginWord.tlas + 1] & 0xffff;
    if (low !== this.#lastTlas.low || high !== this.#lastTlas.high) this.#changeTlas(low, high);
    this.#lastTlas.use.rayCount++;
    if (!isFinalPass) return;

    const batch = this.#waiting[turn];
    const { size, resolutionScale, kind } = this.#settings;
    batch.launch[row] = (x + size[0] * (y + size[1] * z)) * resolutionScale;
    batch.tlas[row] = this.#lastTlas.build;
    batch.parent[row] = this.#parentOf(id, at, length, ray);
    batch.kind[row] = argument & NOTED_BIT ? argument & 1 : kind;
    this.#copyRay(at, batch, row);
  }

  #noteOutside(launch: number[]): void {
    this.faults.outside++;
    for (const [axis, place] of launch.entries()) this.extent[axis] = Math.max(this.extent[axis], place + 1);
  }

  #addBatch(): void {
    const batch = this.#spare.pop() ?? (allocateRays(this.#batchRays, DRIVER_COUNTERS) as CountedBatch);
    batch.anyHitCount.fill(0);
    batch.intersectionCount.fill(0);
    batch.outcome.fill(Outcome.unknown);
    batch.iterations.fill(NONE);
    this.#waiting.push(batch);
    this.#openCounts.push(0);
  }

  #copyRay(at: number, batch: RayBatch, row: number): void {
    const words = this.#words;
    const floats = this.#floats;
    // For a query, AMD's driver logs the program's whole mask, which is often all ones, in place of these fields.
    const isRawMask = batch.kind[row] === RayKind.query && this.#settings.producer === "amd";
    const packed = words[at + BeginWord.packed] & (isRawMask ? 0xff : -1);
    batch.flags[row] = words[at + BeginWord.flags];
    batch.cullMask[row] = packed;
    batch.sbtOffset[row] = (packed >>> 8) & 15;
    batch.sbtStride[row] = (packed >>> 12) & 15;
    batch.missIndex[row] = packed >>> 16;
    for (let axis = 0; axis < 3; axis++) {
      batch.origin[row * 3 + axis] = floats[at + BeginWord.origin + axis];
      batch.direction[row * 3 + axis] = floats[at + BeginWord.direction + axis];
    }
    batch.tMin[row] = floats[at + BeginWord.tMin];
    batch.tMax[row] = floats[at + BeginWord.tMax];
  }

  #end(id: number, at: number, length: number, argument: number): void {
    const place = this.#open.take(id) - this.#firstWaitingRay;
    if (place < 0) {
      this.faults.strayEnds++;
      return;
    }
    const row = place & ROW_MASK;
    this.#openCounts[place >> BATCH_BITS]--;
    const words = this.#words;
    const batch = this.#waiting[place >> BATCH_BITS];
    const isMiss = (words[at + EndWord.primitive] & words[at + EndWord.geometry]) === -1;
    batch.outcome[row] = isMiss ? Outcome.miss : Outcome.hit;
    if (length >= PayloadWords.end) {
      batch.iterations[row] = words[at + EndWord.iterations];
      batch.instancesEntered[row] = words[at + EndWord.instancesEntered];
    } else if (argument === (NOTED_BIT | Outcome.hit) || argument === (NOTED_BIT | Outcome.unknown)) {
      batch.outcome[row] = argument & ~NOTED_BIT;
    }
    if (this.#settings.isFinalPass) this.#copyEnd(at, length, isMiss, batch, row);
  }

  #copyEnd(at: number, length: number, isMiss: boolean, batch: RayBatch, row: number): void {
    const words = this.#words;
    batch.primitive[row] = words[at + EndWord.primitive];
    batch.geometry[row] = words[at + EndWord.geometry];
    if (length < PayloadWords.end) return;
    const t = this.#floats[at + EndWord.t];
    if (isMiss) {
      this.hasMissAtTMax ||= t === batch.tMax[row] && t !== Math.fround(t - batch.tMin[row]);
      return;
    }
    batch.instance[row] = words[at + EndWord.instanceAndKind] & 0xffffff;
    batch.hitKind[row] = words[at + EndWord.instanceAndKind] >>> 24;
    batch.t[row] = this.#settings.countsFromTMin ? t + batch.tMin[row] : t;
  }

  #countCall(id: number, type: number): void {
    const place = this.#open.find(id) - this.#firstWaitingRay;
    if (place < 0) return;
    const batch = this.#waiting[place >> BATCH_BITS];
    const counts = type === TokenType.anyHit ? batch.anyHitCount : batch.intersectionCount;
    if (counts[place & ROW_MASK] < MAX_CALLS) counts[place & ROW_MASK]++;
  }

  #noteSharing(id: number, ray: number): void {
    const other = this.#open.find(id);
    if (other === NO_RAY) return;
    const known = this.#sharers.get(id);
    const tangle = known?.includes(other) && known.length < MAX_CHAIN_STEPS ? known : [other];
    if (tangle !== known && this.#settings.isFinalPass) this.#tangles.push(tangle);
    this.faults.sharedId += tangle.push(ray) === 2 ? 2 : 1;
    this.#sharers.set(id, tangle);
  }

  #parentOf(id: number, at: number, length: number, ray: number): number {
    const hasIds = length >= PayloadWords.begin;
    const parentId = hasIds ? this.#words[at + BeginWord.parent] >>> 0 : NONE;
    // rayscope numbers the rays of a dispatch from 1.
    if (!this.#traced) return parentId > 0 && parentId <= ray ? parentId - 1 : NONE;
    const parent = parentId === NONE ? NONE : this.#traced.find(id, parentId);
    this.#traced.add(id, hasIds ? this.#words[at + BeginWord.id] : NONE);
    return parent;
  }

  #changeTlas(low: number, high: number): void {
    const address = (BigInt(high) << 32n) | BigInt(low >>> 0);
    // Damaged tokens may name any number of addresses. The rest count as one that no structure has.
    const key = this.tlasUses.has(address) || this.tlasUses.size < MAX_TLAS_ADDRESSES ? address : 1n;
    const use = this.tlasUses.get(key) ?? { rayCount: 0 };
    this.tlasUses.set(key, use);
    this.#lastTlas = { low, high, build: this.#settings.tlasAt?.(address) ?? NONE, use };
  }
}
