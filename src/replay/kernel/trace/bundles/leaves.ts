import { IN_FLAGS, PACKET_NEXT, PACKET_STEPS, PACKET_TRIANGLE_COUNT, RAY_BYTES } from "../../../layout";
import { Chunk } from "../chunk";
import { crossTriangles, shearPacket, tallyPacket, tallyPrimitives } from "../leaves";
import { Ray } from "../ray";
import { shortAt } from "../table";
import { Tally } from "../tally";
import { CROSSING_BYTES, CROSSINGS, RAYS, SHEARED_BYTES, workspace } from "../workspace";
import { Bundle, counted } from "./bundle";
import { LANE_COUNT, maskOf } from "./lanes";

/** Finishes the test for each ray that may cross a triangle. */
function crossEach(bundle: Bundle, packet: usize, end: usize): void {
  const scales = bundle.local.axis(bundle.local.longestAxis).inverses;
  // The slots before it are for rays that go on alone.
  const ray = changetype<Ray>(workspace + RAYS + LANE_COUNT * RAY_BYTES);
  ray.instance = bundle.instance;
  for (let at = workspace + CROSSINGS; at < end; at += CROSSING_BYTES) {
    const lane = load<u32>(at, SHEARED_BYTES);
    ray.row = bundle.row + lane;
    ray.flags = load<u16>(shortAt(IN_FLAGS, ray.row)) | u16(Chunk.extraFlags);
    ray.tMin = load<f32>(bundle.tMins + lane * 4);
    ray.tMax = load<f32>(bundle.tMaxes + lane * 4);
    ray.scaleZ = load<f32>(scales + lane * 4);
    if (crossTriangles(ray, packet, at, load<i32>(at, SHEARED_BYTES + 4))) bundle.alive &= ~(1 << lane);
    store<f32>(bundle.tMaxes + lane * 4, ray.tMax);
  }
  bundle.boundTMax();
}

/** Few rays meet the same leaf, so each tests all its triangles at once, as it would alone. */
export function testTriangles(bundle: Bundle, packet: usize, lanes: u32): void {
  const count = u32(load<u8>(packet, PACKET_TRIANGLE_COUNT));
  const mask = maskOf(lanes);
  bundle.steps = counted(bundle.steps, mask, load<u8>(packet, PACKET_STEPS));
  bundle.triangleTests = counted(bundle.triangleTests, mask, count);
  bundle.pushNext(packet, load<u8>(packet, PACKET_NEXT), lanes);
  if (Tally.total) tallyPacket(bundle.instance, packet, count, popcnt(lanes));
  if (Tally.primitives) tallyPrimitives(bundle.instance, packet, popcnt(lanes));

  const local = bundle.local;
  const axisZ = local.longestAxis;
  const axisX = (1 << axisZ) & 3;
  const axisY = (1 << axisX) & 3;
  const x = local.axis(axisX);
  const y = local.axis(axisY);
  const z = local.axis(axisZ);
  const first = workspace + CROSSINGS;
  let last = first;
  do {
    const lane = ctz(lanes);
    const scale = load<f32>(z.inverses + lane * 4);
    const triangles = shearPacket(
      packet,
      count,
      axisX * 3,
      axisY * 3,
      axisZ * 3,
      load<f32>(x.origins + lane * 4),
      load<f32>(y.origins + lane * 4),
      load<f32>(z.origins + lane * 4),
      load<f32>(x.directions + lane * 4) * scale,
      load<f32>(y.directions + lane * 4) * scale,
      last,
    );
    store<u32>(last, lane, SHEARED_BYTES);
    store<i32>(last, triangles, SHEARED_BYTES + 4);
    last += select<usize>(CROSSING_BYTES, 0, triangles !== 0);
    lanes &= lanes - 1;
  } while (lanes);
  if (last > first) crossEach(bundle, packet, last);
}
