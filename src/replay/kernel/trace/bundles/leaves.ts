import { IN_FLAGS, PACKET_NEXT, PACKET_STEPS, PACKET_TRIANGLE_COUNT, RAY_BYTES } from "../../../layout";
import { Chunk } from "../chunk";
import { Crossing, crossTriangles } from "../crossing";
import { tallyPacket, tallyPrimitives } from "../leaves";
import { Ray } from "../ray";
import { coordinates, shearVertices } from "../shear";
import { shortAt } from "../table";
import { Tally } from "../tally";
import { RAYS, workspace } from "../workspace";
import { Bundle, counted } from "./bundle";
import { LANE_COUNT, maskOf } from "./lanes";
import { Space } from "./space";

function subtractIf(isWanted: bool, values: v128, origin: v128): v128 {
  return isWanted ? f32x4.sub(values, origin) : values;
}

/** Returns the end of the list of crossings. Where the rays have one origin, it is subtracted once, before the loop. */
function shearEach(space: Space, packet: usize, lanes: u32, hasOneOrigin: bool): Crossing {
  const count = u32(load<u8>(packet, PACKET_TRIANGLE_COUNT));
  const axisZ = space.longestAxis;
  const axisX = (1 << axisZ) & 3;
  const axisY = (1 << axisX) & 3;
  const x = space.axis(axisX);
  const y = space.axis(axisY);
  const z = space.axis(axisZ);
  const ax = subtractIf(hasOneOrigin, coordinates(packet, count, axisX * 4, 0), x.frontOrigin);
  const bx = subtractIf(hasOneOrigin, coordinates(packet, count, axisX * 4, 1), x.frontOrigin);
  const cx = subtractIf(hasOneOrigin, coordinates(packet, count, axisX * 4, 2), x.frontOrigin);
  const ay = subtractIf(hasOneOrigin, coordinates(packet, count, axisY * 4, 0), y.frontOrigin);
  const by = subtractIf(hasOneOrigin, coordinates(packet, count, axisY * 4, 1), y.frontOrigin);
  const cy = subtractIf(hasOneOrigin, coordinates(packet, count, axisY * 4, 2), y.frontOrigin);
  const az = subtractIf(hasOneOrigin, coordinates(packet, count, axisZ * 4, 0), z.frontOrigin);
  const bz = subtractIf(hasOneOrigin, coordinates(packet, count, axisZ * 4, 1), z.frontOrigin);
  const cz = subtractIf(hasOneOrigin, coordinates(packet, count, axisZ * 4, 2), z.frontOrigin);
  let last = Crossing.first;
  do {
    const lane = ctz(lanes);
    const originX = v128.load32_splat(x.origins + lane * 4);
    const originY = v128.load32_splat(y.origins + lane * 4);
    const originZ = v128.load32_splat(z.origins + lane * 4);
    const scale = load<f32>(z.inverses + lane * 4);
    last.packet = packet;
    last.owner = lane;
    const triangles = shearVertices(
      subtractIf(!hasOneOrigin, ax, originX),
      subtractIf(!hasOneOrigin, ay, originY),
      subtractIf(!hasOneOrigin, az, originZ),
      subtractIf(!hasOneOrigin, bx, originX),
      subtractIf(!hasOneOrigin, by, originY),
      subtractIf(!hasOneOrigin, bz, originZ),
      subtractIf(!hasOneOrigin, cx, originX),
      subtractIf(!hasOneOrigin, cy, originY),
      subtractIf(!hasOneOrigin, cz, originZ),
      f32x4.splat(load<f32>(x.directions + lane * 4) * scale),
      f32x4.splat(load<f32>(y.directions + lane * 4) * scale),
      last.sheared,
    );
    last = last.keepIf(triangles & ((1 << count) - 1));
    lanes &= lanes - 1;
  } while (lanes);
  return last;
}

/** Finishes the test for each ray that may cross a triangle. */
function crossEach(bundle: Bundle, end: Crossing): void {
  const scales = bundle.space.axis(bundle.space.longestAxis).inverses;
  // The slots before it are for rays that go on alone.
  const ray = changetype<Ray>(workspace + RAYS + LANE_COUNT * RAY_BYTES);
  ray.instance = bundle.instance;
  // Of its direction the exact test needs only the inverse on the longest axis, which any lane can hold.
  ray.axisZ = 0;
  for (let crossing = Crossing.first; crossing !== end; crossing = crossing.next) {
    const lane = crossing.owner;
    const row = bundle.row + lane;
    ray.row = row;
    ray.flags = load<u16>(shortAt(IN_FLAGS, row)) | u16(Chunk.extraFlags);
    ray.tMin = load<f32>(bundle.tMins + lane * 4);
    ray.tMax = load<f32>(bundle.tMaxes + lane * 4);
    ray.setInverseOn(0, load<f32>(scales + lane * 4));
    if (inline.always(crossTriangles(ray, crossing))) bundle.alive &= ~(1 << lane);
    store<f32>(bundle.tMaxes + lane * 4, ray.tMax);
  }
  bundle.boundTMax();
}

/** Few rays meet the same leaf, so each tests all its triangles at once, as it would alone. */
export function testTriangles(bundle: Bundle, packet: usize, lanes: u32): void {
  const steps = u32(load<u8>(packet, PACKET_STEPS));
  const count = u32(load<u8>(packet, PACKET_TRIANGLE_COUNT));
  const mask = maskOf(lanes);
  const rayCount = popcnt(lanes);
  bundle.steps = counted(bundle.steps, mask, steps);
  bundle.triangleTests = counted(bundle.triangleTests, mask, count);
  bundle.pushNext(packet, load<u8>(packet, PACKET_NEXT), lanes);
  if (Tally.total) tallyPacket(bundle.instance, packet, steps * rayCount, count * rayCount);
  if (Tally.primitives) tallyPrimitives(bundle.instance, packet, rayCount);

  const space = bundle.space;
  // Each case is inlined with its own constant.
  const end = space.hasOneOrigin
    ? inline.always(shearEach(space, packet, lanes, true))
    : inline.always(shearEach(space, packet, lanes, false));
  if (end !== Crossing.first) crossEach(bundle, end);
}
