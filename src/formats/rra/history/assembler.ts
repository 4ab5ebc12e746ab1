// Turns a stream of tokens into batches of rays. The tokens of different launches interleave, so a batch
// is held back until the rays that began in it have ended.

import { type BuildIndex, type DispatchIndex, NONE, type Size3 } from "../../../model/common.ts";
import { allocateRays, Outcome, RAYS_PER_BATCH, type RayBatch, sliceRays } from "../../../model/rays.ts";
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
// How far back, in ids, a ray's parent is found.
const MAX_REMEMBERED_IDS = 1 << 22;
const MAX_RAYS_SHARING_AN_ID = 256;
const MAX_CALLS = 0xffff;
const NO_RAY = -1;

export interface AssemblerSettings {
  dispatch: DispatchIndex;
  /** The launches that the tokens count in, and the full ones that they stand for. */
  storedSize: Size3;
  size: Size3;
  resolutionScale: number;
  /** The `RayKind` of rays whose tokens do not say. */
  kind: number;
  /** RADV can give two launches one id. From others, a second begin means that an end was lost. */
  sharesIds: boolean;
  /** The claimed length of the stream, which only bounds allocations from above. */
  tokenBytes: number;
  /** False for a pass that only counts, and so leaves most columns unset. */
  isFinalPass: boolean;
  tlasAt(address: bigint): BuildIndex;
}

type CountedBatch = RayBatch & Required<Pick<RayBatch, "iterations" | "instancesEntered">>;

export class RayAssembler {
  /** What could not be read, or is in doubt. */
  readonly faults = {
    outside: 0,
    unfinished: 0,
    sharedId: 0,
    strayEnds: 0,
    waves: 0,
    withoutTlas: 0,
    cutBytes: 0,
  };
  /** The size that would hold every launch seen. */
  readonly extent = [0, 0, 0];
  readonly tlasBuilds = new Set<BuildIndex>();
  readonly #settings: AssemblerSettings;
  readonly #batchRays: number;
  readonly #waiting: CountedBatch[] = [];
  readonly #openCounts: number[] = [];
  readonly #spare: CountedBatch[] = [];
  #firstWaitingRay = 0;
  #rayCount = 0;

  /** The oldest open ray of each launch id. The newest is kept apart, as most rays end before the next begins. */
  readonly #open = new Map<number, number>();
  /** Per id that has several open rays, all that have shared it since. They are ended in order. */
  readonly #queued = new Map<number, number[]>();
  #tangles: number[][] = [];
  #newestId = NO_RAY;
  #newestRay = NO_RAY;

  /** Pairs of an id and its ray, at the low bits of the id. */
  readonly #raysById: Uint32Array | undefined;
  #lastTlas = { low: -1, high: -1, build: NONE };

  #bytes = new Uint8Array();
  #words = new Uint32Array();
  #floats = new Float32Array();
  #heldBytes = 0;

  constructor(settings: AssemblerSettings) {
    const maxRays = Math.floor(settings.tokenBytes / ((2 + PayloadWords.plainBegin) * 4)) + 1;
    this.#settings = settings;
    this.#batchRays = Math.min(RAYS_PER_BATCH, maxRays);
    const idCount = 2 ** Math.ceil(Math.log2(Math.min(maxRays * 2, MAX_REMEMBERED_IDS)));
    this.#raysById = settings.isFinalPass ? new Uint32Array(idCount * 2) : undefined;
  }

  /** Takes the next bytes of the stream, and gives the batches that they complete. */
  *push(piece: Uint8Array): Iterable<CountedBatch> {
    const lengthBytes = this.#heldBytes + piece.length;
    if (lengthBytes > this.#bytes.length) {
      const held = this.#bytes.subarray(0, this.#heldBytes);
      this.#words = new Uint32Array(Math.ceil(piece.length / 4) + MAX_TOKEN_WORDS);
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
    if (openCount > 0) for (const [id, ray] of this.#open) if (ray < firstRay + count) this.#close(id);
    batch.dispatch = this.#settings.dispatch;
    batch.firstRay = firstRay;
    return count === batch.count ? batch : (sliceRays(batch, 0, count) as CountedBatch);
  }

  /** Returns how many words the whole tokens took. */
  #parse(wordCount: number): number {
    const words = this.#words;
    let at = 0;
    while (at + 2 <= wordCount) {
      if ((words[at] & CONTROL_BIT) === 0) {
        at += 2;
        continue;
      }
      const id = words[at] & LAUNCH_MASK;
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

  /** The number of a launch in the full dispatch, or `NONE` outside it. */
  #launch(at: number): number {
    const { storedSize, size, resolutionScale } = this.#settings;
    const x = this.#words[at];
    const y = this.#words[at + 1];
    const z = this.#words[at + 2];
    if (x < storedSize[0] && y < storedSize[1] && z < storedSize[2]) {
      return (x + size[0] * (y + size[1] * z)) * resolutionScale;
    }
    for (const [axis, place] of [x, y, z].entries())
      this.extent[axis] = Math.max(this.extent[axis], place + 1);
    return NONE;
  }

  #begin(id: number, at: number, length: number, argument: number): void {
    const launch = this.#launch(at + BeginWord.launch);
    if (launch === NONE) {
      this.faults.outside++;
      return;
    }
    const ray = this.#rayCount++;
    const place = ray - this.#firstWaitingRay;
    const turn = Math.floor(place / this.#batchRays);
    const row = place - turn * this.#batchRays;
    if (turn === this.#waiting.length) {
      this.#waiting.push(
        this.#spare.pop() ?? (allocateRays(this.#batchRays, { driverCounters: true }) as CountedBatch),
      );
      this.#openCounts.push(0);
    }
    this.#openCounts[turn]++;
    this.#openRay(id, ray);

    const batch = this.#waiting[turn];
    batch.launch[row] = launch;
    batch.tlas[row] = this.#tlasOf(at + BeginWord.tlas);
    batch.anyHitCount[row] = 0;
    batch.intersectionCount[row] = 0;
    batch.outcome[row] = Outcome.unknown;
    batch.iterations[row] = NONE;
    if (!this.#settings.isFinalPass) return;
    batch.parent[row] = length >= PayloadWords.begin ? this.#parentOf(at, ray) : NONE;
    batch.kind[row] = argument & NOTED_BIT ? argument & 1 : this.#settings.kind;
    this.#copyRay(at, batch, row);
  }

  #copyRay(at: number, batch: RayBatch, row: number): void {
    const words = this.#words;
    const floats = this.#floats;
    const packed = words[at + BeginWord.packed];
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
    const place = this.#close(id) - this.#firstWaitingRay;
    if (place < 0) {
      this.faults.strayEnds++;
      return;
    }
    const turn = Math.floor(place / this.#batchRays);
    const row = place - turn * this.#batchRays;
    this.#openCounts[turn]--;
    const words = this.#words;
    const batch = this.#waiting[turn];
    const primitive = words[at + EndWord.primitive];
    const geometry = words[at + EndWord.geometry];
    const isMiss = primitive === NONE && geometry === NONE;
    batch.outcome[row] = isMiss ? Outcome.miss : Outcome.hit;
    batch.primitive[row] = primitive;
    batch.geometry[row] = geometry;
    if (length < PayloadWords.end) {
      if (argument === (NOTED_BIT | Outcome.hit)) batch.outcome[row] = Outcome.hit;
      if (argument === (NOTED_BIT | Outcome.unknown)) batch.outcome[row] = Outcome.unknown;
      return;
    }
    batch.iterations[row] = words[at + EndWord.iterations];
    batch.instancesEntered[row] = words[at + EndWord.instancesEntered];
    if (isMiss || !this.#settings.isFinalPass) return;
    batch.instance[row] = words[at + EndWord.instanceAndKind] & 0xffffff;
    batch.hitKind[row] = words[at + EndWord.instanceAndKind] >>> 24;
    batch.t[row] = this.#floats[at + EndWord.t];
  }

  #countCall(id: number, type: number): void {
    const ray = id === this.#newestId ? this.#newestRay : (this.#open.get(id) ?? NO_RAY);
    const place = ray - this.#firstWaitingRay;
    if (place < 0) return;
    const batch = this.#waiting[Math.floor(place / this.#batchRays)];
    const counts = type === TokenType.anyHit ? batch.anyHitCount : batch.intersectionCount;
    if (counts[place % this.#batchRays] < MAX_CALLS) counts[place % this.#batchRays]++;
  }

  #openRay(id: number, ray: number): void {
    if (this.#newestId !== NO_RAY) this.#open.set(this.#newestId, this.#newestRay);
    this.#newestId = NO_RAY;
    if (this.#open.size > 0 && this.#open.has(id)) {
      const tangle = this.#queued.get(id) ?? [this.#open.get(id) ?? NO_RAY];
      if (this.#settings.sharesIds && tangle.length < MAX_RAYS_SHARING_AN_ID) {
        if (tangle.length === 1 && this.#settings.isFinalPass) this.#tangles.push(tangle);
        this.faults.sharedId += tangle.push(ray) === 2 ? 2 : 1;
        this.#queued.set(id, tangle);
        return;
      }
      // The older rays stay open in their batches, and are counted as unfinished there.
      this.#open.delete(id);
      this.#queued.delete(id);
    }
    this.#newestId = id;
    this.#newestRay = ray;
  }

  /** Returns the oldest open ray with the id, or `NO_RAY`. */
  #close(id: number): number {
    if (id === this.#newestId) {
      this.#newestId = NO_RAY;
      return this.#newestRay;
    }
    const ray = this.#open.get(id) ?? NO_RAY;
    const next = this.#queued.size > 0 ? this.#queued.get(id)?.find((other) => other > ray) : undefined;
    if (next !== undefined) {
      this.#open.set(id, next);
    } else {
      this.#open.delete(id);
      if (this.#queued.size > 0) this.#queued.delete(id);
    }
    return ray;
  }

  #parentOf(at: number, ray: number): number {
    const table = this.#raysById;
    if (!table) return NONE;
    const mask = table.length / 2 - 1;
    const id = this.#words[at + BeginWord.id];
    const parentId = this.#words[at + BeginWord.parent];
    const isKnown = parentId !== 0 && parentId !== NONE && table[(parentId & mask) * 2] === parentId;
    const parent = isKnown ? table[(parentId & mask) * 2 + 1] : NONE;
    table[(id & mask) * 2] = id;
    table[(id & mask) * 2 + 1] = ray;
    return parent;
  }

  #tlasOf(at: number): BuildIndex {
    const low = this.#words[at] | 0;
    const high = this.#words[at + 1] & 0xffff;
    if (low !== this.#lastTlas.low || high !== this.#lastTlas.high) {
      const build = this.#settings.tlasAt((BigInt(high) << 32n) | BigInt(low >>> 0));
      this.#lastTlas = { low, high, build };
      if (build !== NONE) this.tlasBuilds.add(build);
    }
    // Address 0 is Vulkan's null structure, which every ray misses.
    if (this.#lastTlas.build === NONE && (low | high) !== 0) this.faults.withoutTlas++;
    return this.#lastTlas.build;
  }
}
