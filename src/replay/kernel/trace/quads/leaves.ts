import {
  PACKET_NEXT,
  PACKET_PRIMITIVES,
  PACKET_STEPS,
  PACKET_TRIANGLE_COUNT,
  RAY_BYTES,
  STEPS,
  TRIANGLE_TESTS,
} from "../../../layout";
import { crossTriangle, mayCross, storeSheared, tallyPacket, tallyPrimitives } from "../leaves";
import { Ray } from "../ray";
import { Tally } from "../tally";
import { RAYS, SHEARED, workspace } from "../workspace";
import { maskOf, Quad, Space } from "./quad";

function relative(coordinate: usize, origin: v128): v128 {
  return f32x4.sub(v128.load32_splat(coordinate), origin);
}

/** Finishes the test of one triangle for each ray that may cross it. */
function crossWithEach(quad: Quad, packet: usize, triangle: u32, lanes: u32): void {
  const scales = changetype<usize>(quad.local) + quad.local.longestAxis * 16;
  // The first four slots are for rays that go on alone.
  const ray = changetype<Ray>(workspace + RAYS + 4 * RAY_BYTES);
  ray.instance = quad.instance;
  let tMax = quad.tMax;
  for (; lanes; lanes &= lanes - 1) {
    const lane = ctz(lanes);
    const at = changetype<usize>(quad) + lane * 4;
    ray.row = quad.row + lane;
    ray.flags = load<u32>(at, offsetof<Quad>("flags"));
    ray.tMin = load<f32>(at, offsetof<Quad>("tMin"));
    ray.tMax = load<f32>(at, offsetof<Quad>("tMax"));
    ray.scaleZ = load<f32>(scales + lane * 4, offsetof<Space>("inverseX"));
    if (crossTriangle(ray, packet, triangle, workspace + SHEARED + lane * 4)) quad.alive &= ~(1 << lane);
    tMax = v128.bitselect(f32x4.splat(ray.tMax), tMax, maskOf(1 << lane));
  }
  quad.tMax = tMax;
}

export function testTriangles(quad: Quad, packet: usize, lanes: u32): void {
  const count = u32(load<u8>(packet, PACKET_TRIANGLE_COUNT));
  const mask = maskOf(lanes);
  quad.count(STEPS, v128.and(mask, i32x4.splat(load<u8>(packet, PACKET_STEPS))));
  quad.count(TRIANGLE_TESTS, v128.and(mask, i32x4.splat(count)));
  quad.pushNext(packet, load<u8>(packet, PACKET_NEXT), lanes);
  if (Tally.total) tallyPacket(quad.instance, packet, count, popcnt(lanes));
  if (Tally.primitives) tallyPrimitives(quad.instance, packet, popcnt(lanes));

  const local = quad.local;
  const axisZ = local.longestAxis;
  const axisX = (1 << axisZ) & 3;
  const axisY = (1 << axisX) & 3;
  const shearX = f32x4.mul(local.direction(axisX), local.inverse(axisZ));
  const shearY = f32x4.mul(local.direction(axisY), local.inverse(axisZ));
  const originX = local.origin(axisX);
  const originY = local.origin(axisY);
  const originZ = local.origin(axisZ);
  const rowBytes = count * 4;
  const first = packet + PACKET_PRIMITIVES + rowBytes;
  let x = first + axisX * 3 * rowBytes;
  let y = first + axisY * 3 * rowBytes;
  let z = first + axisZ * 3 * rowBytes;
  for (let triangle: u32 = 0; triangle < count; triangle++, x += 4, y += 4, z += 4) {
    const az = relative(z, originZ);
    const bz = relative(z + rowBytes, originZ);
    const cz = relative(z + rowBytes * 2, originZ);
    const ax = f32x4.sub(relative(x, originX), f32x4.mul(az, shearX));
    const bx = f32x4.sub(relative(x + rowBytes, originX), f32x4.mul(bz, shearX));
    const cx = f32x4.sub(relative(x + rowBytes * 2, originX), f32x4.mul(cz, shearX));
    const ay = f32x4.sub(relative(y, originY), f32x4.mul(az, shearY));
    const by = f32x4.sub(relative(y + rowBytes, originY), f32x4.mul(bz, shearY));
    const cy = f32x4.sub(relative(y + rowBytes * 2, originY), f32x4.mul(cz, shearY));
    const crossing = mayCross(ax, ay, bx, by, cx, cy) & lanes;
    if (!crossing) continue;
    storeSheared(workspace + SHEARED, ax, ay, az, bx, by, bz, cx, cy, cz);
    crossWithEach(quad, packet, triangle, crossing);
    lanes &= quad.alive;
  }
}
