import {
  PACKET_BOX,
  PACKET_NEXT,
  PACKET_PRIMITIVE_COUNT,
  PACKET_PRIMITIVES,
  PACKET_STEPS,
  PACKET_TRIANGLE_COUNT,
  PROCEDURAL_CANDIDATES,
  STEPS,
  TRIANGLE_TESTS,
} from "../../layout";
import { RAY_CULL_NO_OPAQUE, RAY_CULL_OPAQUE, RAY_SKIP_AABBS } from "../flags";
import { Crossing, crossTriangles } from "./crossing";
import { isOpaque } from "./culling";
import { accepts, Candidate } from "./decide";
import { FAR_MARGIN } from "./nodes";
import { Ray, sceneGeometryOf } from "./ray";
import { commitHit } from "./results";
import { shearTriangles } from "./shear";
import { countEvent, Tally } from "./tally";

export function tallyPrimitives(instance: usize, packet: usize, rayCount: u32): void {
  const count = u32(load<u8>(packet, PACKET_PRIMITIVE_COUNT));
  for (let at = packet; at < packet + count * 4; at += 4)
    Tally.countPrimitive(
      sceneGeometryOf(instance, packet),
      load<u32>(at, PACKET_PRIMITIVES),
      false,
      rayCount,
    );
}

export function tallyPacket(instance: usize, packet: usize, steps: u32, triangleTests: u32): void {
  const row = Tally.geometryRow(sceneGeometryOf(instance, packet));
  Tally.add(row, STEPS, steps);
  Tally.add(row, TRIANGLE_TESTS, triangleTests);
}

export function countPacket(ray: Ray, packet: usize): void {
  const steps = u32(load<u8>(packet, PACKET_STEPS));
  const triangleCount = u32(load<u8>(packet, PACKET_TRIANGLE_COUNT));
  ray.count(STEPS, steps);
  ray.count(TRIANGLE_TESTS, triangleCount);
  if (Tally.total) tallyPacket(ray.instance, packet, steps, triangleCount);
}

function visitPacket(ray: Ray, packet: usize): void {
  countPacket(ray, packet);
  ray.pushNext(packet, load<u8>(packet, PACKET_NEXT));
  if (Tally.primitives) tallyPrimitives(ray.instance, packet, 1);
}

export function testTriangles(ray: Ray, packet: usize): void {
  visitPacket(ray, packet);
  const crossing = Crossing.first;
  crossing.packet = packet;
  crossing.triangles = shearTriangles(ray, packet, crossing.sheared);
  if (crossing.triangles && crossTriangles(ray, crossing)) ray.terminate();
}

export function testBox(ray: Ray, packet: usize): void {
  visitPacket(ray, packet);
  let near = ray.tMin;
  let far = ray.tMax;
  for (let axis: usize = 0; axis < 12; axis += 4) {
    const origin = ray.originOn(axis);
    const scale = ray.inverseOn(axis);
    const corner = ray.nearPlanesOn(axis);
    const enter = (load<f32>(packet + corner + axis, PACKET_BOX) - origin) * scale;
    const exit = (load<f32>(packet + (corner ^ 16) + axis, PACKET_BOX) - origin) * scale;
    if (enter > near) near = enter;
    if (exit < far) far = exit;
  }
  const culledBy = RAY_SKIP_AABBS | (isOpaque(ray, packet) ? RAY_CULL_OPAQUE : RAY_CULL_NO_OPAQUE);
  if (near > far * FAR_MARGIN || ray.flags & culledBy) return;

  countEvent(ray, packet, PROCEDURAL_CANDIDATES);
  const primitive = load<u32>(packet, PACKET_PRIMITIVES);
  const candidate = Candidate.of(packet, primitive, min(near, ray.tMax), 0, 0, 0);
  candidate.tExit = far;
  if (accepts(ray, candidate) && commitHit(ray, packet, primitive, candidate.t, 0, 0, candidate.hitKind))
    ray.terminate();
}
