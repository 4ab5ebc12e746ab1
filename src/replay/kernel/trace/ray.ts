import { INSTANCE_FIRST_GEOMETRY, PACKET_GEOMETRY, TAG_DONE, TAG_LEAVE } from "../../layout";

/** By the longest axis: the shuffle that makes it z, and in its unused lane the three bytes from `Ray.axisX` on. */
// biome-ignore format: a row for each axis
const turns = memory.data<u32>([
  0x07060504, 0x0b0a0908, 0x03020100, 0x000603,
  0x0b0a0908, 0x03020100, 0x07060504, 0x030006,
  0x03020100, 0x07060504, 0x0b0a0908, 0x060300,
], 16);

/** The geometry of a packet in an instance, counted through the whole scene. */
export function sceneGeometryOf(instance: usize, packet: usize): u32 {
  return load<u32>(instance, INSTANCE_FIRST_GEOMETRY) + load<u32>(packet, PACKET_GEOMETRY);
}

/** A ray in flight. What every box node reads comes first, within two cache lines. */
@unmanaged
export class Ray {
  /** In the space being traversed. */
  origin: v128;
  inverseDirection: v128;
  /** Per axis, where a node holds the planes that the ray meets first. */
  nearPlanes: v128;
  /** Steps, box tests, box hits and triangle tests. */
  counts: v128;
  tMin: f32;
  /** Shrinks with every hit. */
  tMax: f32;
  /** Just above the top of the stack. */
  stackTop: usize;
  stackBottom: usize;

  // The triangle test looks along z, the axis on which the direction is longest. These say in which row a
  // packet starts each axis. A vertex is sheared so that the ray becomes the z axis.
  axisX: u8;
  axisY: u8;
  axisZ: u8;
  /** `NONE` once the ray is parked. */
  row: u32;
  flags: u16;
  cullMask: u16;
  /** The record of the instance that the ray is in, or 0. */
  instance: usize;
  /** In the order of those axes. */
  turnedOrigin: v128;
  /** The shear of x and of y, and the scale of z. */
  shears: v128;

  countsAtEntry: v128;
  worldOrigin: v128;
  worldDirection: v128;
  worldInverseDirection: v128;

  @inline get address(): usize {
    return changetype<usize>(this);
  }

  @inline sceneGeometry(packet: usize): u32 {
    return sceneGeometryOf(this.instance, packet);
  }

  /** Sets up the box test. */
  @inline aim(origin: v128, inverseDirection: v128): void {
    this.origin = origin;
    this.inverseDirection = inverseDirection;
    this.nearPlanes = i32x4.shl(i32x4.shr_u(inverseDirection, 31), 4);
  }

  /** Sets up the triangle test. */
  @inline shear(origin: v128, direction: v128, inverseDirection: v128): void {
    const size = f32x4.abs(direction);
    // The bits are y > x, z > x and z > y.
    const longer = i32x4.bitmask(
      i32x4.gt_s(v128.shuffle<f32>(size, size, 1, 2, 2, 0), v128.shuffle<f32>(size, size, 0, 0, 1, 0)),
    );
    const turnAt = select<usize>(2, longer & 1, longer >= 6) * 16;
    const turn = v128.load(turnAt, turns);
    store<u32>(this.address, load<u32>(turnAt, turns + 12), offsetof<Ray>("axisX"));
    this.turnedOrigin = v128.swizzle(origin, turn);
    const inverse = v128.swizzle(inverseDirection, turn);
    const scale = v128.shuffle<f32>(inverse, inverse, 2, 2, 2, 2);
    this.shears = v128.shuffle<f32>(f32x4.mul(v128.swizzle(direction, turn), scale), scale, 0, 1, 6, 7);
  }

  @inline turnedOriginOn(axis: usize): f32 {
    return load<f32>(this.address + axis * 4, offsetof<Ray>("turnedOrigin"));
  }

  @inline shearOn(axis: usize): f32 {
    return load<f32>(this.address + axis * 4, offsetof<Ray>("shears"));
  }

  @inline get scaleZ(): f32 {
    return this.shearOn(2);
  }

  @inline set scaleZ(scale: f32) {
    store<f32>(this.address + 8, scale, offsetof<Ray>("shears"));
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

  @inline popFrom(top: usize): usize {
    this.stackTop = top - 4;
    return load<usize>(top - 4);
  }

  /** Drops all work but leaving the instance. */
  @inline terminate(): void {
    this.stackTop = this.stackBottom;
    this.push(TAG_DONE);
    this.push(TAG_LEAVE);
  }

  /** Finite, with a direction. A NaN would pass every box test. */
  @inline static isTraceable(origin: v128, direction: v128): bool {
    const zero = i32x4.splat(0);
    const finite = f32x4.eq(f32x4.sub(origin, origin), f32x4.sub(direction, direction));
    const moving = i32x4.bitmask(f32x4.ne(direction, zero)) & 7;
    return select(moving, 0, (i32x4.bitmask(finite) & 7) === 7) !== 0;
  }
}
