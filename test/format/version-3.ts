// What test/fixtures/version-3.rayscope holds: the capture of version 2, and a dispatch whose rays are grouped, though
// they are fewer than the writer would group.
import { bytesOf } from "../../src/model/bytes.ts";
import { addRayTotals, emptyRayTotals } from "../../src/model/dispatches.ts";
import { allocateRays, Outcome } from "../../src/model/rays.ts";
import { seededRandom } from "../support/mutations.ts";
import { withLaterDispatchFields } from "./version-2.ts";

const LANE_COUNT = 8;
const EYE = [0.2, 1.9, 7.6];

/**
 * Paths as a GPU writes them: 8 launches at a time trace from a camera, towards a light from the hit, and onwards from
 * there. Every other bundle lifts its origins off the surface, and has bounces that are not of length 1.
 */
export function pathRays(count, { isFused = true, seed = 1 } = {}) {
  const random = seededRandom(seed);
  const rays = allocateRays(count, ["site", "ticks"]);
  const vectorOf = (column, row) => [...rays[column].subarray(3 * row, 3 * row + 3)];
  const product = (t, step) => (isFused ? t * step : Math.fround(t * step));
  for (let row = 0; row < count; row++) {
    const [bundle, stage] = [Math.floor(row / (3 * LANE_COUNT)), Math.floor(row / LANE_COUNT) % 3];
    const before = row - LANE_COUNT;
    const direction = [0, 0, 0].map(() => random() - 0.5);
    const length =
      stage === 2 && bundle % 2 === 1 ? 1 : Math.sqrt(direction.reduce((sum, x) => sum + x * x, 0));
    const hit = (at, axis) =>
      Math.fround(at + product(rays.t[before], rays.direction[3 * before + axis])) + (bundle % 2) / 1024;
    const origin = stage === 0 ? EYE : vectorOf("origin", before).map(stage === 1 ? hit : (at) => at);
    rays.origin.set(origin, 3 * row);
    rays.direction.set(
      direction.map((x) => x / length),
      3 * row,
    );
    rays.launch[row] = bundle * LANE_COUNT + (row % LANE_COUNT);
    rays.site[row] = stage % 2;
    rays.flags[row] = stage === 1 ? 12 : 0;
    rays.tMax[row] = 100;
    rays.ticks.set([bundle % 7, stage, 0, 90], 4 * row);
    rays.outcome[row] = stage === 0 || random() < 0.5 ? Outcome.hit : Outcome.miss;
    if (stage === 1 || rays.outcome[row] === Outcome.miss) continue;
    rays.t[row] = 1 + 9 * random();
    rays.instance[row] = bundle % 3;
    rays.geometry[row] = 0;
    rays.primitive[row] = 3 * row;
  }
  return rays;
}

export function versionThreeCapture() {
  const capture = withLaterDispatchFields();
  const batches = [true, false].map((isFused, at) => ({
    ...pathRays(512, { isFused }),
    dispatch: capture.dispatches.length,
    firstRay: at * 512,
  }));
  const totals = emptyRayTotals();
  for (const batch of batches) {
    // What a shader with a fault can trace: NaNs with payloads, an infinity, and the smallest float.
    const oddities = bytesOf(Uint32Array.of(0x7f800001, 0xffc12345, 0xff800000, 1));
    bytesOf(batch.origin).set(oddities, 12 * 48);
    bytesOf(batch.direction).set(oddities, 12 * 72);
    batch.parent[9] = batch.firstRay + 1;
    addRayTotals(totals, batch);
  }
  const paths = { kind: "compute", sequence: 99, size: [64, 64, 1], resolutionScale: 1, tlasBuilds: [] };
  return {
    ...capture,
    dispatches: [...capture.dispatches, { ...paths, ...totals, lostRayCount: 0 }],
    async *readRays(dispatch) {
      yield* dispatch === capture.dispatches.length ? batches : capture.readRays(dispatch);
    },
  };
}

/** What `version-3-untimed.rayscope` holds: the fields that a dispatch has gained since version 2 began. */
export function withUntimedRays() {
  const capture = withLaterDispatchFields();
  const dispatches = capture.dispatches.map((dispatch) =>
    dispatch.clock ? { ...dispatch, clock: { ...dispatch.clock, untimedRayCount: 1 } } : dispatch,
  );
  return { ...capture, dispatches };
}
