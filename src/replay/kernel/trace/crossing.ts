// The second half of the triangle test, which is exact, for the triangles that shear.ts leaves.

import {
  ANY_HIT_CANDIDATES,
  INSTANCE_FLAGS,
  OUT_GRAZED,
  PACKET_PRIMITIVES,
  TRIANGLE_HITS,
} from "../../layout";
import { HIT_BACK_FACING, HIT_FRONT_FACING, INSTANCE_FLIP_FACING } from "../flags";
import { CULLING_FLAGS, cullingFlagsOf, isOpaque } from "./culling";
import { accepts, Candidate } from "./decide";
import { Ray } from "./ray";
import { commitHit } from "./results";
import { byteAt } from "./table";
import { countEvent } from "./tally";
import { CROSSING_BYTES, CROSSINGS, workspace } from "./workspace";

/**
 * A packet with triangles that a ray may cross. Whether it does cannot be predicted, so one loop lists these without a
 * branch, and a second finishes their tests.
 */
@unmanaged
export class Crossing {
  packet: usize;
  triangles: u32;
  /** Names the ray to the loop that listed it. */
  owner: u32;

  @inline static get first(): Crossing {
    return changetype<Crossing>(workspace + CROSSINGS);
  }

  /** Follows the fields. */
  @inline get sheared(): usize {
    return changetype<usize>(this) + 16;
  }

  @inline get next(): Crossing {
    return changetype<Crossing>(changetype<usize>(this) + CROSSING_BYTES);
  }

  /** Stays on the list only if it has triangles. Returns the new end of the list. */
  @inline keepIf(triangles: u32): Crossing {
    this.triangles = triangles;
    return select(this.next, this, triangles);
  }
}

/**
 * Whether the ray passes on the inner side of the edge that starts at a vertex. A ray right through it counts as moved a hair towards -x,
 * and by far less towards -y. So just one of the triangles round an edge or a vertex is hit, whatever their winding.
 */
function isWithin(sheared: usize, vertex: u32, side: f64, area: f64): bool {
  if (side !== 0) return side * area > 0;
  const from = sheared + vertex * 48;
  const to = sheared + ((vertex + 1) % 3) * 48;
  const rise = f64(load<f32>(from, 16)) - f64(load<f32>(to, 16));
  return (rise === 0 ? f64(load<f32>(to)) - f64(load<f32>(from)) : rise) * area > 0;
}

/**
 * Finishes the test of the sheared triangle whose lane is `at`, and returns whether the ray ends there. Products of
 * 32-bit floats are exact in 64 bits, so the side of each edge is too.
 */
function crossTriangle(ray: Ray, packet: usize, triangle: u32, at: usize): bool {
  const ax = f64(load<f32>(at));
  const ay = f64(load<f32>(at, 16));
  const bx = f64(load<f32>(at, 48));
  const by = f64(load<f32>(at, 64));
  const cx = f64(load<f32>(at, 96));
  const cy = f64(load<f32>(at, 112));
  const a = cx * by - cy * bx;
  const b = ax * cy - ay * cx;
  const c = bx * ay - by * ax;
  const area = a + b + c;
  const scale = 1 / area;
  const scaleZ = f64(ray.inverseOn(ray.axisZ));
  const az = f64(load<f32>(at, 32));
  const bz = f64(load<f32>(at, 80));
  const cz = f64(load<f32>(at, 128));
  const t = f32((a * az + b * bz + c * cz) * scaleZ * scale);
  if (!(t < ray.tMax && t > ray.tMin)) return false;
  if (!(a * area > 0 && b * area > 0 && c * area > 0)) {
    if (!(a * area >= 0 && b * area >= 0 && c * area >= 0)) return false;
    if (!(isWithin(at, 1, a, area) && isWithin(at, 2, b, area) && isWithin(at, 0, c, area))) {
      store<u8>(byteAt(OUT_GRAZED, ray.row), 1);
      return false;
    }
  }

  countEvent(ray, packet, TRIANGLE_HITS);
  const instanceFlags = load<u32>(ray.instance, INSTANCE_FLAGS);
  const isFront = area * scaleZ > 0 !== ((instanceFlags & INSTANCE_FLIP_FACING) !== 0);
  const opaque = isOpaque(ray, packet);
  if (ray.flags & CULLING_FLAGS && ray.flags & cullingFlagsOf(opaque, isFront, instanceFlags)) return false;

  const primitive = load<u32>(packet + triangle * 4, PACKET_PRIMITIVES);
  const u = f32(b * scale);
  const v = f32(c * scale);
  const hitKind = select(HIT_FRONT_FACING, HIT_BACK_FACING, isFront);
  if (!opaque) {
    countEvent(ray, packet, ANY_HIT_CANDIDATES);
    if (!accepts(ray, Candidate.of(packet, primitive, t, u, v, hitKind))) return false;
  }
  return commitHit(ray, packet, primitive, t, u, v, hitKind);
}

/** Takes its triangles in turn, and returns whether the ray ends at one. */
export function crossTriangles(ray: Ray, crossing: Crossing): bool {
  const packet = crossing.packet;
  let lanes = crossing.triangles;
  do {
    const lane = ctz(lanes);
    const at = crossing.sheared + lane * 4;
    if (inline.always(crossTriangle(ray, packet, lane, at))) return true;
    lanes &= lanes - 1;
  } while (lanes);
  return false;
}
