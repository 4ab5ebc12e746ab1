import { INSTANCE_FIRST_GEOMETRY, PACKET_GEOMETRY, TAG_DONE, TAG_LEAVE } from "../../layout";
import { SHEARED, workspace } from "./workspace";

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
  // packet starts each axis, and how to shear a vertex so that the ray becomes that axis.
  axisX: u8;
  axisY: u8;
  axisZ: u8;
  cullMask: u8;
  shearX: f32;
  shearY: f32;
  scaleZ: f32;
  originX: f32;
  originY: f32;
  originZ: f32;

  /** `NONE` once the ray is parked. */
  row: u32;
  flags: u32;
  /** The record of the instance that the ray is in, or 0. */
  instance: usize;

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

  /** Sets up the triangle test. Call it after `aim`. */
  @inline shear(direction: v128): void {
    const lanes = workspace + SHEARED;
    v128.store(lanes, direction);
    const size = f32x4.abs(direction);
    const sizeX = i32x4.extract_lane(size, 0);
    const sizeY = i32x4.extract_lane(size, 1);
    const z = select<usize>(2, usize(sizeY > sizeX), i32x4.extract_lane(size, 2) > max(sizeX, sizeY));
    const x = (1 << z) & 3;
    const y = (1 << x) & 3;
    const scale = load<f32>(this.address + z * 4, offsetof<Ray>("inverseDirection"));
    this.axisX = u8(x * 3);
    this.axisY = u8(y * 3);
    this.axisZ = u8(z * 3);
    this.shearX = load<f32>(lanes + x * 4) * scale;
    this.shearY = load<f32>(lanes + y * 4) * scale;
    this.scaleZ = scale;
    this.originX = load<f32>(this.address + x * 4, offsetof<Ray>("origin"));
    this.originY = load<f32>(this.address + y * 4, offsetof<Ray>("origin"));
    this.originZ = load<f32>(this.address + z * 4, offsetof<Ray>("origin"));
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
    return (i32x4.bitmask(finite) & 7) === 7 && (i32x4.bitmask(f32x4.ne(direction, zero)) & 7) !== 0;
  }
}
