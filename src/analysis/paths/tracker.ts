// Links the rays of a launch into paths. In the usual loop of a ray generation shader no ray has a parent, so this
// goes by geometry: a ray continues the earlier hit of its launch that it starts at.

import { NONE } from "../../model/common.ts";
import type { RayBatch } from "../../model/rays.ts";
import { HitStore, NO_HIT } from "./hit-store.ts";
import { Kind, VISIBILITY_FLAGS } from "./kinds.ts";

/** A row per ray of a batch. */
export interface Paths {
  /** A `Kind`. */
  kind: Uint8Array;
  /** 0 for a ray that starts a path. `NONE` where the earlier rays of its launch were lost. */
  bounce: Uint32Array;
  /** The number in the dispatch of the ray at whose hit it starts, or `NONE`. */
  previous: Uint32Array;
}

/** How far from a hit a ray may start: this part of the path's longest segment, and this of the coordinates. */
const MAX_OFFSET_OF_LENGTH = 0.1;
const MAX_OFFSET_OF_COORDINATES = 2 ** -12;
/** Closer than this part of their coordinates, two points cannot be told apart. */
const ROUNDING = 2 ** -20;
/** A launch's hits that are tried, besides those on the way to its latest. */
const RECENT_HITS = 4;
const MAX_PATH_HITS = 64;

/** Follows the rays of one dispatch. Batches must come in order, and hold whole launches between them. */
export class PathTracker {
  readonly #hits = new HitStore();
  #nextRay = 0;
  #hasGap = false;

  follow(rays: RayBatch): Paths {
    const { count, firstRay, launch, flags, t } = rays;
    const hits = this.#hits;
    const paths = {
      kind: new Uint8Array(count),
      bounce: new Uint32Array(count),
      previous: new Uint32Array(count),
    };
    this.#hasGap ||= firstRay !== this.#nextRay;
    this.#nextRay = firstRay + count;
    for (let row = 0; row < count; row++) {
      const latest = hits.open(launch[row]);
      const from = hits.has(latest) ? this.#continuedHit(rays, row, latest) : NO_HIT;
      let bounce = 0;
      if (from !== NO_HIT) bounce = Math.min(hits.bounce(from) + 1, NONE);
      else if (this.#hasGap || (latest !== NO_HIT && !hits.has(latest))) bounce = NONE;
      paths.bounce[row] = bounce;
      paths.previous[row] = from === NO_HIT ? NONE : hits.ray(from);
      if (flags[row] & VISIBILITY_FLAGS) paths.kind[row] = Kind.shadow;
      else if (from !== NO_HIT) paths.kind[row] = Kind.bounce;
      else paths.kind[row] = bounce === 0 ? Kind.primary : Kind.unknown;
      if (!Number.isNaN(t[row])) hits.add(rays, row, bounce, from);
    }
    return paths;
  }

  #continuedHit(rays: RayBatch, row: number, latest: number): number {
    const hits = this.#hits;
    const x = rays.origin[row * 3];
    const y = rays.origin[row * 3 + 1];
    const z = rays.origin[row * 3 + 2];
    if (rays.parent[row] !== NONE) {
      const parent = this.#hitOfRay(rays.parent[row], latest);
      if (parent !== NO_HIT) return parent;
    }
    // Such an origin was most likely computed from what the last hit returned.
    if (!Number.isFinite(x + y + z)) return latest;
    if (this.#resumesAt(rays, row, latest)) return latest;

    // Later hits are likelier, so an earlier one must be twice as near.
    const coordinates = Math.max(Math.abs(x), Math.abs(y), Math.abs(z));
    let best = latest;
    let bestDistance = hits.distance(latest, x, y, z);
    for (let way = 0; way < 2; way++) {
      let hit = latest;
      for (let left = way === 0 ? MAX_PATH_HITS : RECENT_HITS; left > 0; left--) {
        hit = way === 0 ? hits.from(hit) : hits.earlier(hit);
        if (!hits.has(hit)) break;
        const distance = hits.distance(hit, x, y, z);
        if (2 * distance + ROUNDING * coordinates >= bestDistance) continue;
        best = hit;
        bestDistance = distance;
      }
    }
    const maxOffset =
      MAX_OFFSET_OF_LENGTH * hits.longestSegment(best) + MAX_OFFSET_OF_COORDINATES * coordinates;
    return bestDistance <= maxOffset && bestDistance < hits.distanceToPathStart(x, y, z) ? best : NO_HIT;
  }

  /** A ray can also pass through a surface by keeping its origin, and moving `tMin` past the hit. */
  #resumesAt({ origin, direction, tMin }: RayBatch, row: number, hit: number): boolean {
    const t = tMin[row];
    if (!(t > 0)) return false;
    const x = t * direction[row * 3];
    const y = t * direction[row * 3 + 1];
    const z = t * direction[row * 3 + 2];
    const distance = this.#hits.distance(
      hit,
      origin[row * 3] + x,
      origin[row * 3 + 1] + y,
      origin[row * 3 + 2] + z,
    );
    return distance * distance * 1e4 < x * x + y * y + z * z;
  }

  #hitOfRay(ray: number, latest: number): number {
    const hits = this.#hits;
    let hit = latest;
    for (let left = MAX_PATH_HITS; left > 0 && hits.has(hit); left--, hit = hits.from(hit))
      if (hits.ray(hit) === ray) return hit;
    return NO_HIT;
  }
}
