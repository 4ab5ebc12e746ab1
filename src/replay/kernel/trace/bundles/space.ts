import { likeFirst, maxOfRow, minOfRow, negativeLanes, QUAD_BYTES, quadMaskOf, ROW_BYTES } from "./lanes";

/** One coordinate of a bundle's rays. Three rows follow the fields. */
@unmanaged
export class Axis {
  // Each of these bounds fills a vector.
  /** Of the ray that starts farthest ahead, and of that farthest back. */
  frontOrigin: v128;
  backOrigin: v128;
  /** By magnitude. */
  minInverse: v128;
  maxInverse: v128;
  /** Where a node holds the planes that the rays meet first. */
  nearPlanes: usize;

  @inline get origins(): usize {
    return changetype<usize>(this) + AXIS_FIELD_BYTES;
  }

  @inline get directions(): usize {
    return this.origins + ROW_BYTES;
  }

  @inline get inverses(): usize {
    return this.directions + ROW_BYTES;
  }
}

const AXIS_FIELD_BYTES: usize = 80;
const AXIS_BYTES: usize = AXIS_FIELD_BYTES + 3 * ROW_BYTES;
const SPACE_FIELD_BYTES: usize = 16;
export const SPACE_BYTES: usize = SPACE_FIELD_BYTES + 3 * AXIS_BYTES;

/** A bundle's rays in the world, or in an instance. Three axes follow the fields. */
@unmanaged
export class Space {
  /** The axis on which the directions are longest. Only in an instance. */
  longestAxis: u32;
  /** Those that the bounds of the axes are over. */
  lanes: u32;
  /** As the rays of a camera have. */
  hasOneOrigin: bool;

  @inline axis(index: u32): Axis {
    return changetype<Axis>(changetype<usize>(this) + SPACE_FIELD_BYTES + index * AXIS_BYTES);
  }

  @inline get x(): Axis {
    return this.axis(0);
  }

  @inline get y(): Axis {
    return this.axis(1);
  }

  @inline get z(): Axis {
    return this.axis(2);
  }
}

/** Returns the lanes in which origin and direction are finite. */
function invert(axis: Axis, quad: usize, one: v128): v128 {
  const origin = v128.load(axis.origins + quad);
  const direction = v128.load(axis.directions + quad);
  v128.store(axis.inverses + quad, f32x4.div(one, direction));
  return f32x4.eq(f32x4.sub(origin, origin), f32x4.sub(direction, direction));
}

/** Fills in the inverses of the directions. Returns the lanes that pass `Ray.isTraceable`. */
export function invertDirections(space: Space): u32 {
  const one = f32x4.splat(1);
  let lanes: u32 = 0;
  for (let quad: usize = 0; quad < ROW_BYTES; quad += QUAD_BYTES) {
    const finite = v128.and(
      v128.and(invert(space.x, quad, one), invert(space.y, quad, one)),
      invert(space.z, quad, one),
    );
    const bits = v128.or(
      v128.or(v128.load(space.x.directions + quad), v128.load(space.y.directions + quad)),
      v128.load(space.z.directions + quad),
    );
    const isZero = i32x4.eq(i32x4.shl(bits, 1), i32x4.splat(0));
    lanes |= i32x4.bitmask(v128.andnot(finite, isZero)) << (quad / 4);
  }
  return lanes;
}

/** As integers. */
function leastOfRows(axis: Axis, quad: usize): v128 {
  return i32x4.min_s(v128.load(axis.origins + quad), v128.load(axis.directions + quad));
}

/** In any origin or direction. Its bits are those of the least integer. */
export function hasNegativeZero(space: Space): bool {
  let least = i32x4.splat(0);
  for (let quad: usize = 0; quad < ROW_BYTES; quad += QUAD_BYTES) {
    least = i32x4.min_s(least, leastOfRows(space.x, quad));
    least = i32x4.min_s(least, i32x4.min_s(leastOfRows(space.y, quad), leastOfRows(space.z, quad)));
  }
  return v128.any_true(i32x4.eq(least, i32x4.splat(i32.MIN_VALUE)));
}

/** Those of `lanes` that point into the same octant as the first of them. */
export function sameOctant(space: Space, lanes: u32): u32 {
  return (
    likeFirst(negativeLanes(space.x.directions), lanes) &
    likeFirst(negativeLanes(space.y.directions), lanes) &
    likeFirst(negativeLanes(space.z.directions), lanes)
  );
}

/** Whether some lanes run forwards and some backwards on every axis, which neighbours never do. */
export function areScattered(space: Space, lanes: u32): bool {
  return (
    likeFirst(negativeLanes(space.x.directions), lanes) !== lanes &&
    likeFirst(negativeLanes(space.y.directions), lanes) !== lanes &&
    likeFirst(negativeLanes(space.z.directions), lanes) !== lanes
  );
}

/** Sets up the box test for some lanes that point into one octant. */
export function aim(space: Space, lanes: u32): void {
  // All bits set are a NaN, which the bounds ignore.
  const others0 = quadMaskOf(~lanes);
  const others1 = quadMaskOf(~lanes >> 4);
  const others2 = quadMaskOf(~lanes >> 8);
  const others3 = quadMaskOf(~lanes >> 12);
  const first = ctz(lanes) * 4;
  let isOneOrigin = i32x4.splat(-1);
  for (let index: u32 = 0; index < 3; index++) {
    const axis = space.axis(index);
    const isBackwards = load<u32>(axis.inverses + first) >> 31;
    axis.nearPlanes = index * 32 + isBackwards * 16;
    // Each pair of bounds changes places for rays that run backwards.
    const lower = changetype<usize>(axis) + isBackwards * 16;
    const upper = changetype<usize>(axis) + (isBackwards ^ 1) * 16;
    let a = v128.or(v128.load(axis.origins), others0);
    let b = v128.or(v128.load(axis.origins, 16), others1);
    let c = v128.or(v128.load(axis.origins, 32), others2);
    let d = v128.or(v128.load(axis.origins, 48), others3);
    let any = v128.load32_splat(axis.origins + first);
    const maxOrigin = maxOfRow(any, a, b, c, d);
    const minOrigin = minOfRow(any, a, b, c, d);
    v128.store(lower, maxOrigin, offsetof<Axis>("frontOrigin"));
    v128.store(upper, minOrigin, offsetof<Axis>("frontOrigin"));
    isOneOrigin = v128.and(isOneOrigin, f32x4.eq(minOrigin, maxOrigin));
    a = v128.or(v128.load(axis.inverses), others0);
    b = v128.or(v128.load(axis.inverses, 16), others1);
    c = v128.or(v128.load(axis.inverses, 32), others2);
    d = v128.or(v128.load(axis.inverses, 48), others3);
    any = v128.load32_splat(axis.inverses + first);
    v128.store(lower, minOfRow(any, a, b, c, d), offsetof<Axis>("minInverse"));
    v128.store(upper, maxOfRow(any, a, b, c, d), offsetof<Axis>("minInverse"));
  }
  space.lanes = lanes;
  space.hasOneOrigin = v128.any_true(isOneOrigin);
}
