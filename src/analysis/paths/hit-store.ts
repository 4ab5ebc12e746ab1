import type { RayBatch } from "../../model/rays.ts";

/** Hits are numbered from 1. */
export const NO_HIT = 0;

/** Launches interleave, but a GPU has far fewer in flight. This many hits take 128 MiB. */
const MAX_KEPT_HITS = 2 ** 22;

const HIT_WORDS = 8;
/** Where each field lies, after the three floats of the point. */
const [LONGEST_SEGMENT, RAY, BOUNCE, FROM, EARLIER] = [3, 4, 5, 6, 7];

/** Per launch: the origin of its latest path, then its latest hit. Pages are made as rays name them. */
const LAUNCH_WORDS = 4;
const LATEST = 3;
const PAGE_BITS = 8;

interface Page {
  words: Uint32Array;
  floats: Float32Array;
}

function page(wordCount: number): Page {
  const words = new Uint32Array(wordCount);
  return { words, floats: new Float32Array(words.buffer) };
}

function distanceAt(floats: Float32Array, at: number, x: number, y: number, z: number): number {
  return Math.sqrt((floats[at] - x) ** 2 + (floats[at + 1] - y) ** 2 + (floats[at + 2] - z) ** 2);
}

/** The latest hits of a dispatch in a ring, linked by launch and by path. One launch is open at a time. */
export class HitStore {
  #ring = page(64 * HIT_WORDS);
  #capacity = 64;
  #count = 0;
  readonly #pages: (Page | undefined)[] = [];
  #launchPage = page(LAUNCH_WORDS);
  #launchAt = 0;

  /** Returns the launch's latest hit, which may have left the ring. */
  open(launch: number): number {
    this.#pages[launch >>> PAGE_BITS] ??= page(LAUNCH_WORDS << PAGE_BITS);
    this.#launchPage = this.#pages[launch >>> PAGE_BITS] as Page;
    this.#launchAt = (launch & ((1 << PAGE_BITS) - 1)) * LAUNCH_WORDS;
    return this.#launchPage.words[this.#launchAt + LATEST];
  }

  /** Keeps the hit of a ray of the open launch, which continued the hit `from`. */
  add({ origin, direction, t, firstRay }: RayBatch, row: number, bounce: number, from: number): void {
    const x = t[row] * direction[row * 3];
    const y = t[row] * direction[row * 3 + 1];
    const z = t[row] * direction[row * 3 + 2];
    const length = Math.sqrt(x * x + y * y + z * z);
    if (!Number.isFinite(length + origin[row * 3] + origin[row * 3 + 1] + origin[row * 3 + 2])) return;
    const longest = from === NO_HIT ? length : Math.max(length, this.longestSegment(from));
    if (this.#count === this.#capacity && this.#capacity < MAX_KEPT_HITS) this.#grow();
    const at = this.#at(++this.#count);
    const { words, floats } = this.#ring;
    const launch = this.#launchPage;
    floats[at] = origin[row * 3] + x;
    floats[at + 1] = origin[row * 3 + 1] + y;
    floats[at + 2] = origin[row * 3 + 2] + z;
    floats[at + LONGEST_SEGMENT] = longest;
    words[at + RAY] = firstRay + row;
    words[at + BOUNCE] = bounce;
    words[at + FROM] = from;
    words[at + EARLIER] = launch.words[this.#launchAt + LATEST];
    launch.words[this.#launchAt + LATEST] = this.#count;
    if (from === NO_HIT)
      for (let axis = 0; axis < 3; axis++) launch.floats[this.#launchAt + axis] = origin[row * 3 + axis];
  }

  has(hit: number): boolean {
    return hit !== NO_HIT && hit > this.#count - this.#capacity;
  }

  distance(hit: number, x: number, y: number, z: number): number {
    return distanceAt(this.#ring.floats, this.#at(hit), x, y, z);
  }

  /** To the origin of the open launch's latest path with a hit. */
  distanceToPathStart(x: number, y: number, z: number): number {
    return distanceAt(this.#launchPage.floats, this.#launchAt, x, y, z);
  }

  /** Of the path that led to it. */
  longestSegment(hit: number): number {
    return this.#ring.floats[this.#at(hit) + LONGEST_SEGMENT];
  }

  ray(hit: number): number {
    return this.#ring.words[this.#at(hit) + RAY];
  }

  bounce(hit: number): number {
    return this.#ring.words[this.#at(hit) + BOUNCE];
  }

  /** The hit before it on its path. */
  from(hit: number): number {
    return this.#ring.words[this.#at(hit) + FROM];
  }

  /** The hit before it in its launch. */
  earlier(hit: number): number {
    return this.#ring.words[this.#at(hit) + EARLIER];
  }

  #at(hit: number): number {
    return ((hit - 1) & (this.#capacity - 1)) * HIT_WORDS;
  }

  #grow(): void {
    const { words } = this.#ring;
    this.#capacity *= 4;
    this.#ring = page(this.#capacity * HIT_WORDS);
    this.#ring.words.set(words);
  }
}
