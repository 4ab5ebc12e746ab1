import { INSTANCE_FIRST_GEOMETRY, PACKET_GEOMETRY, TAG_DONE, TAG_LEAVE } from "../../layout";

const FOURTH_LANE: usize = 12;

// The three bytes from `Ray.axisX` on, for a direction that is longest on each axis.
const ALONG_X: u32 = 0x000804;
const ALONG_Y: u32 = 0x040008;
const ALONG_Z: u32 = 0x080400;
/** By the comparisons in `Ray.turn`. */
const turns = memory.data<u32>([ALONG_X, ALONG_Y, ALONG_X, ALONG_Y, ALONG_X, ALONG_Y, ALONG_Z, ALONG_Z]);

/** The geometry of a packet in an instance, counted through the whole scene. */
export function sceneGeometryOf(instance: usize, packet: usize): u32 {
  return load<u32>(instance, INSTANCE_FIRST_GEOMETRY) + load<u32>(packet, PACKET_GEOMETRY);
}

/** A ray in flight. All that a box node needs lies in its first cache line. */
@unmanaged
export class Ray {
  /** In the space being traversed. */
  originAndTMin: v128;
  /** Of the direction. */
  inverseAndTMax: v128;
  /** Steps, box tests, box hits and triangle tests. */
  counts: v128;
  /** A byte per axis: where a node holds the planes that the ray meets first. */
  nearPlanes: u32;
  /** Just above the top of the stack. */
  stackTop: usize;
  /** The record of the instance that the ray is in, or 0. */
  instance: usize;
  // The triangle test looks along z, the axis on which the direction is longest. These are offsets into a vector.
  axisX: u8;
  axisY: u8;
  axisZ: u8;

  /** In the instance. */
  direction: v128;
  /** `NONE` once the ray is parked. */
  row: u32;
  flags: u16;
  cullMask: u16;
  stackBottom: usize;
  countsAtEntry: v128;

  worldOrigin: v128;
  worldDirection: v128;
  worldInverseDirection: v128;

  @inline get address(): usize {
    return changetype<usize>(this);
  }

  @inline get tMin(): f32 {
    return this.originOn(FOURTH_LANE);
  }

  @inline set tMin(t: f32) {
    store<f32>(this.address + FOURTH_LANE, t, offsetof<Ray>("originAndTMin"));
  }

  /** Shrinks with every hit. */
  @inline get tMax(): f32 {
    return this.inverseOn(FOURTH_LANE);
  }

  @inline set tMax(t: f32) {
    this.setInverseOn(FOURTH_LANE, t);
  }

  @inline sceneGeometry(packet: usize): u32 {
    return sceneGeometryOf(this.instance, packet);
  }

  /** Adds to one of `counts`. */
  @inline count(counter: i32, amount: u32): void {
    const at = this.address + counter * 4;
    store<u32>(at, load<u32>(at, offsetof<Ray>("counts")) + amount, offsetof<Ray>("counts"));
  }

  /** Sets up the box test. */
  @inline aim(origin: v128, inverse: v128): void {
    this.originAndTMin = f32x4.replace_lane(origin, 3, this.tMin);
    this.inverseAndTMax = f32x4.replace_lane(inverse, 3, this.tMax);
    // Moves the sign of each axis to bit 4 of its byte.
    this.nearPlanes = (i32x4.bitmask(inverse) * 0x40810) & 0x101010;
  }

  /** Sets up the triangle test. */
  @inline turn(direction: v128): void {
    const size = f32x4.abs(direction);
    // The bits are y > x, z > x and z > y.
    const longer = i32x4.bitmask(
      i32x4.gt_s(v128.shuffle<f32>(size, size, 1, 2, 2, 0), v128.shuffle<f32>(size, size, 0, 0, 1, 0)),
    );
    this.direction = direction;
    store<u32>(this.address, load<u32>(longer * 4, turns), offsetof<Ray>("axisX"));
  }

  // Here `axis` is an offset into a vector: 0, 4 or 8.
  @inline originOn(axis: usize): f32 {
    return load<f32>(this.address + axis, offsetof<Ray>("originAndTMin"));
  }

  @inline directionOn(axis: usize): f32 {
    return load<f32>(this.address + axis, offsetof<Ray>("direction"));
  }

  @inline inverseOn(axis: usize): f32 {
    return load<f32>(this.address + axis, offsetof<Ray>("inverseAndTMax"));
  }

  @inline setInverseOn(axis: usize, inverse: f32): void {
    store<f32>(this.address + axis, inverse, offsetof<Ray>("inverseAndTMax"));
  }

  @inline nearPlanesOn(axis: usize): usize {
    return load<u8>(this.address + axis / 4, offsetof<Ray>("nearPlanes"));
  }

  @inline push(reference: usize): void {
    const top = this.stackTop;
    store<usize>(top, reference);
    this.stackTop = top + 4;
  }

  /** Pushes the next record of a leaf, where `distance` is not 0, without a branch. */
  @inline pushNext(record: usize, distance: usize): void {
    const top = this.stackTop;
    store<usize>(top, record + distance);
    this.stackTop = top + usize(distance !== 0) * 4;
  }

  @inline pop(): usize {
    return this.popFrom(this.stackTop);
  }

  /** As `pushNext` and then `pop`. */
  @inline popNext(record: usize, distance: usize): usize {
    const top = this.stackTop - usize(distance === 0) * 4;
    this.stackTop = top;
    return select(record + distance, load<usize>(top), distance);
  }

  @inline popFrom(top: usize): usize {
    this.stackTop = top - 4;
    return load<usize>(top - 4);
  }

  @inline clearStack(): void {
    const bottom = this.stackBottom;
    store<usize>(bottom, TAG_DONE);
    this.stackTop = bottom + 4;
  }

  /** Drops all work but leaving the instance. */
  @inline terminate(): void {
    this.clearStack();
    this.push(TAG_LEAVE);
  }

  /** Finite, with a direction. A NaN would pass every box test. */
  @inline static isTraceable(origin: v128, direction: v128): bool {
    const zero = i32x4.splat(0);
    const finite = f32x4.eq(f32x4.sub(origin, origin), f32x4.sub(direction, direction));
    return (i32x4.bitmask(finite) & 7) === 7 && (i32x4.bitmask(f32x4.ne(direction, zero)) & 7) !== 0;
  }
}
