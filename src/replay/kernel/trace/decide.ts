// Stands in for the any-hit and intersection shaders, which a replay cannot run.

import {
  ANY_HIT_CANDIDATES,
  DECIDE_ACCEPT_ALL,
  DECIDE_BY_FILTER,
  DECIDE_BY_RECORDED_IDS,
  IN_ANY_HIT_COUNT,
  IN_DIRECTION,
  IN_GEOMETRY,
  IN_HIT_KIND,
  IN_INSTANCE,
  IN_INTERSECTION_COUNT,
  IN_ORIGIN,
  IN_OUTCOME,
  IN_PRIMITIVE,
  IN_T,
  INSTANCE_INDEX,
  OUT_GUIDED,
  OUT_INSTANCE,
  PACKET_GEOMETRY,
  PROCEDURAL_CANDIDATES,
} from "../../layout";
import { DISTANCE_TOLERANCE, ORIGIN_TOLERANCE } from "../../tolerance";
import {
  FIRST_RESERVED_HIT_KIND,
  NONE,
  OUTCOME_MISS,
  OUTCOME_UNKNOWN,
  RAY_TERMINATE_ON_FIRST_HIT,
} from "../flags";
import { Ray } from "./ray";
import { counterAt, writeHit } from "./results";
import { byteAt, pointAt, shortAt, wordAt } from "./table";
import { CANDIDATE, workspace } from "./workspace";

/** The host's filter. It returns the distance of the hit, or NaN to reject the candidate. */
declare function filter(
  row: u32,
  instance: u32,
  geometry: u32,
  primitive: u32,
  t: f32,
  u: f32,
  v: f32,
  hitKind: u32,
): f32;

// Keeps what is accepted inside the tolerance when it is judged again, in double precision.
const ACCEPTED_SHARE: f32 = 0.9;

let decider = DECIDE_ACCEPT_ALL;

export function setDecider(chosen: i32): void {
  decider = chosen;
}

/** A primitive that the ray meets. */
@unmanaged
export class Candidate {
  packet: usize;
  primitive: u32;
  /** For a box, where the ray enters it. */
  t: f32;
  /** Where the ray leaves a box. */
  tExit: f32;
  u: f32;
  v: f32;
  hitKind: u32;

  @inline get isBox(): bool {
    return this.hitKind < FIRST_RESERVED_HIT_KIND;
  }

  /** The thread's only one. */
  @inline static of(packet: usize, primitive: u32, t: f32, u: f32, v: f32, hitKind: u32): Candidate {
    const candidate = changetype<Candidate>(workspace + CANDIDATE);
    candidate.packet = packet;
    candidate.primitive = primitive;
    candidate.t = t;
    candidate.u = u;
    candidate.v = v;
    candidate.hitKind = hitKind;
    return candidate;
  }

  @inline note(ray: Ray): void {
    writeHit(ray, this.packet, this.primitive, this.t, this.u, this.v, this.hitKind);
  }
}

function longestLane(vector: v128): f32 {
  const size = f32x4.abs(vector);
  return max(f32x4.extract_lane(size, 0), max(f32x4.extract_lane(size, 1), f32x4.extract_lane(size, 2)));
}

function isRecordedPrimitive(ray: Ray, candidate: Candidate): bool {
  return (
    load<u32>(wordAt(IN_PRIMITIVE, ray.row)) === candidate.primitive &&
    load<u32>(wordAt(IN_GEOMETRY, ray.row)) === load<u32>(candidate.packet, PACKET_GEOMETRY) &&
    load<u32>(wordAt(IN_INSTANCE, ray.row)) === load<u32>(ray.instance, INSTANCE_INDEX)
  );
}

/** A ray that ends at its first hit ends at the last shader call that the driver made. */
function usedAllCalls(ray: Ray, candidate: Candidate): bool {
  return candidate.isBox
    ? load<u32>(counterAt(ray.row, PROCEDURAL_CANDIDATES)) >=
        load<u16>(shortAt(IN_INTERSECTION_COUNT, ray.row))
    : load<u32>(counterAt(ray.row, ANY_HIT_CANDIDATES)) >= load<u16>(shortAt(IN_ANY_HIT_COUNT, ray.row));
}

function acceptsByRecord(ray: Ray, candidate: Candidate): bool {
  const outcome = load<u8>(byteAt(IN_OUTCOME, ray.row));
  if (outcome === OUTCOME_UNKNOWN) return true;
  store<u8>(byteAt(OUT_GUIDED, ray.row), 1);
  if (outcome === OUTCOME_MISS) return false;

  const t = load<f32>(wordAt(IN_T, ray.row));
  if (F32.isNaN(t)) {
    if (usedAllCalls(ray, candidate)) return true;
    // Something stopped the ray. In case nothing else turns up, it was this.
    if (load<u32>(wordAt(OUT_INSTANCE, ray.row)) === NONE) candidate.note(ray);
    return false;
  }

  const hasIds = decider === DECIDE_BY_RECORDED_IDS && load<u32>(wordAt(IN_PRIMITIVE, ray.row)) !== NONE;
  const isRecorded = hasIds && isRecordedPrimitive(ray, candidate);
  const tolerance =
    t * f32(DISTANCE_TOLERANCE) +
    (f32(ORIGIN_TOLERANCE) * longestLane(v128.load(pointAt(IN_ORIGIN, ray.row)))) /
      longestLane(v128.load(pointAt(IN_DIRECTION, ray.row)));
  if (!candidate.isBox) {
    // What lies before the recorded hit was rejected. Of what lies behind it nothing is known.
    if (isRecorded || candidate.t >= t - tolerance * ACCEPTED_SHARE) return true;
    return (ray.flags & RAY_TERMINATE_ON_FIRST_HIT) !== 0 && usedAllCalls(ray, candidate);
  }
  const hitKind = load<u8>(byteAt(IN_HIT_KIND, ray.row));
  const holdsHit =
    hitKind < FIRST_RESERVED_HIT_KIND && candidate.t - tolerance <= t && t <= candidate.tExit + tolerance;
  if (!(hasIds ? isRecorded : holdsHit)) return false;
  candidate.t = t;
  candidate.hitKind = hitKind;
  return true;
}

function acceptsByFilter(ray: Ray, candidate: Candidate): bool {
  const instance = load<u32>(ray.instance, INSTANCE_INDEX);
  const geometry = load<u32>(candidate.packet, PACKET_GEOMETRY);
  const t = filter(
    ray.row,
    instance,
    geometry,
    candidate.primitive,
    candidate.t,
    candidate.u,
    candidate.v,
    candidate.hitKind,
  );
  if (candidate.isBox) candidate.t = t;
  return !F32.isNaN(t);
}

/** Whether a shader would accept the candidate. For a box, this also sets the distance of the hit. */
export function accepts(ray: Ray, candidate: Candidate): bool {
  if (decider === DECIDE_ACCEPT_ALL) return true;
  const accepted =
    decider === DECIDE_BY_FILTER ? acceptsByFilter(ray, candidate) : acceptsByRecord(ray, candidate);
  return accepted && ray.tMin <= candidate.t && candidate.t <= ray.tMax;
}
