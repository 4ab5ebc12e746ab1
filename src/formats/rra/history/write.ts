import { bytesOf } from "../../../model/bytes.ts";
import { type BuildIndex, NONE } from "../../../model/common.ts";
import { addRayTotals, type Dispatch, sampledSize } from "../../../model/dispatches.ts";
import { Outcome, type RayBatch } from "../../../model/rays.ts";
import { emptyTokenTotals } from "../notes.ts";
import { BeginWord, CONTROL_BIT, EndWord, NOTED_BIT, PayloadWords, TokenType } from "./tokens.ts";

// Holds a ray with the most shader calls that the model counts.
const BUFFER_WORDS = 1 << 20;
const LAUNCHES_PER_WAVE = 32;
const Status = { ignored: 0, accepted: 1 } as const;

/** Encodes the rays of one dispatch, each as adjacent tokens. */
export class TokenEncoder {
  /** Rays that end without a result that RRA can count. */
  unresolvedCount = 0;
  readonly totals = emptyTokenTotals();
  readonly tlasAddresses = new Set<bigint>();
  readonly #dispatch: Dispatch;
  readonly #identityOf: (tlas: BuildIndex) => bigint;
  readonly #words: Uint32Array;
  readonly #floats: Float32Array;
  #length = 0;
  #id = 0;
  #tlas = { build: NONE, low: 0, high: 0 };

  constructor(dispatch: Dispatch, identityOf: (tlas: BuildIndex) => bigint) {
    this.#dispatch = dispatch;
    this.#identityOf = identityOf;
    this.#words = new Uint32Array(BUFFER_WORDS);
    this.#floats = new Float32Array(this.#words.buffer);
  }

  /** Each piece is valid until the next is asked for. */
  async *encode(batches: AsyncIterable<RayBatch>): AsyncIterable<Uint8Array> {
    for await (const batch of batches) {
      addRayTotals(this.totals.rays, batch);
      for (let row = 0; row < batch.count; row++) {
        const callCount = batch.anyHitCount[row] + batch.intersectionCount[row];
        const maxWords =
          4 + PayloadWords.begin + PayloadWords.end + callCount * (2 + PayloadWords.intersection);
        if (this.#length + maxWords > BUFFER_WORDS) yield this.#take();
        this.#begin(batch, row);
        this.#calls(batch, row);
        this.#end(batch, row);
      }
    }
    yield this.#take();
  }

  #take(): Uint8Array {
    const piece = bytesOf(this.#words.subarray(0, this.#length));
    this.#length = 0;
    return piece;
  }

  /** Returns the position of the payload, which the caller fills. */
  #token(name: keyof typeof PayloadWords, argument: number): number {
    const at = this.#length + 2;
    this.#words[at - 2] = this.#id | CONTROL_BIT;
    this.#words[at - 1] = TokenType[name] | (PayloadWords[name] << 16) | (argument << 24);
    this.#length = at + PayloadWords[name];
    return at;
  }

  #begin(batch: RayBatch, row: number): void {
    const words = this.#words;
    const floats = this.#floats;
    const { size, resolutionScale } = this.#dispatch;
    const [storedWidth, storedHeight] = sampledSize(size, resolutionScale);
    const launch = batch.launch[row];
    const x = Math.floor((launch % size[0]) / resolutionScale);
    const y = Math.floor((Math.floor(launch / size[0]) % size[1]) / resolutionScale);
    const z = Math.floor(launch / (size[0] * size[1]) / resolutionScale);
    this.#id = x + storedWidth * (y + storedHeight * z);
    if (batch.tlas[row] !== this.#tlas.build) {
      const identity = this.#identityOf(batch.tlas[row]);
      this.tlasAddresses.add(identity);
      this.#tlas = {
        build: batch.tlas[row],
        low: Number(BigInt.asIntN(32, identity)),
        high: Number(identity >> 32n),
      };
    }

    const at = this.#token("begin", NOTED_BIT | batch.kind[row]);
    words[at + BeginWord.wave] = this.#id / LAUNCHES_PER_WAVE;
    words[at + BeginWord.launch] = x;
    words[at + BeginWord.launch + 1] = y;
    words[at + BeginWord.launch + 2] = z;
    words[at + BeginWord.tlas] = this.#tlas.low;
    words[at + BeginWord.tlas + 1] = this.#tlas.high;
    words[at + BeginWord.flags] = batch.flags[row];
    const tablePlace = (batch.sbtOffset[row] & 15) | ((batch.sbtStride[row] & 15) << 4);
    words[at + BeginWord.packed] = batch.cullMask[row] | (tablePlace << 8) | (batch.missIndex[row] << 16);
    for (let axis = 0; axis < 3; axis++) {
      floats[at + BeginWord.origin + axis] = batch.origin[row * 3 + axis];
      floats[at + BeginWord.direction + axis] = batch.direction[row * 3 + axis];
    }
    floats[at + BeginWord.tMin] = batch.tMin[row];
    floats[at + BeginWord.tMax] = batch.tMax[row];
    words[at + BeginWord.callSite] = 0;
    // Ids count from 1, as RRA takes 0 for no parent.
    words[at + BeginWord.id] = batch.firstRay + row + 1;
    words[at + BeginWord.parent] = batch.parent[row] === NONE ? NONE : batch.parent[row] + 1;
  }

  /** The model has only the number of calls. The last of a ray that hit is written as accepted. */
  #calls(batch: RayBatch, row: number): void {
    const lastStatus = batch.outcome[row] === Outcome.hit ? Status.accepted : Status.ignored;
    for (let left = batch.anyHitCount[row]; left > 0; left--) {
      this.#token("anyHit", left === 1 ? lastStatus : Status.ignored);
    }
    for (let left = batch.intersectionCount[row]; left > 0; left--) {
      const at = this.#token("intersection", left === 1 ? lastStatus : Status.ignored);
      this.#words.fill(0, at, this.#length);
    }
  }

  #end(batch: RayBatch, row: number): void {
    const words = this.#words;
    const outcome = batch.outcome[row];
    const isFullHit =
      outcome === Outcome.hit && batch.primitive[row] !== NONE && batch.instance[row] !== NONE;
    const iterations = batch.iterations?.[row] ?? NONE;
    const isResolved = isFullHit || (outcome === Outcome.miss && iterations !== NONE);
    const at = isResolved ? this.#token("end", 0) : this.#token("plainEnd", NOTED_BIT | outcome);
    words[at + EndWord.primitive] = outcome === Outcome.hit ? batch.primitive[row] : NONE;
    words[at + EndWord.geometry] = outcome === Outcome.hit ? batch.geometry[row] : NONE;
    if (!isResolved) {
      this.unresolvedCount++;
      return;
    }
    words[at + EndWord.instanceAndKind] = isFullHit
      ? (batch.instance[row] & 0xffffff) | (batch.hitKind[row] << 24)
      : 0;
    words[at + EndWord.iterations] = iterations;
    words[at + EndWord.instancesEntered] = batch.instancesEntered?.[row] ?? NONE;
    this.#floats[at + EndWord.t] = isFullHit ? batch.t[row] : 0;
    if (iterations === NONE) return;
    const { steps } = this.totals;
    steps.rayCount++;
    steps.iterations += iterations;
    steps.instancesEntered += words[at + EndWord.instancesEntered];
  }
}
