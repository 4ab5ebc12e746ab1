import { describe, expect, it } from "vitest";
import {
  addTreeStatistics,
  blasTreeStatistics,
  dispatchStatistics,
  primitiveMeasures,
  sceneStatistics,
} from "../../src/analysis/statistics/index.ts";
import { validate } from "../../src/analysis/validation/index.ts";
import { NONE } from "../../src/model/common.ts";
import { LEAF_BIT } from "../../src/model/tree.ts";
import { readSample } from "../support/samples.ts";
import { readRra, SAMPLES, sampleBytes } from "./support.ts";

describe("the statistics of a tree", () => {
  // Half of a unit square, and a sliver along the diagonal of another; an inactive triangle lies between.
  const positions = Float32Array.of(
    ...[0, 0, 0, 1, 0, 0, 0, 1, 0],
    ...Array(9).fill(Number.NaN),
    ...[3, 0, 0, 4, 1, 0, 3.5, 0.75, 0],
  );
  const geometries = [{ kind: "triangles", flags: 0, positions }];
  const bounds = (...boxes) => [...boxes.flat(), ...Array(24 - boxes.length * 6).fill(0)];
  const [near, far] = [
    [0, 0, 0, 1, 1, 0],
    [3, 0, 0, 4, 1, 0],
  ];
  const tree = {
    provenance: "modelled",
    width: 4,
    nodeCount: 2,
    children: Uint32Array.of(LEAF_BIT, 1, NONE, NONE, LEAF_BIT + 1, NONE, NONE, NONE),
    childBounds: Float32Array.of(...bounds(near, far), ...bounds(far)),
    leafStart: Uint32Array.of(0, 1, 2),
    itemGeometry: Uint32Array.of(0, 0),
    itemPrimitive: Uint32Array.of(0, 2),
  };

  it("are those worked out by hand", () => {
    expect(blasTreeStatistics(tree, geometries)).toMatchObject({
      bounds: [0, 0, 0, 4, 1, 0],
      maxDepth: 3,
      meanDepth: 2.5,
      rootFit: (0.5 + 2) / (4 * 8),
      leafFit: { min: 0.25, mean: 0.625 },
      geometryFit: [{ min: 0.25, mean: 0.625 }],
      sahCost: (8 + 2 + 2 + 2) / 8,
    });
  });

  it("are given per primitive", () => {
    expect(primitiveMeasures(tree, geometries)).toEqual([
      { fit: Float32Array.of(1, Number.NaN, 0.25), depth: Uint16Array.of(2, 0, 3) },
    ]);
  });
});

describe("the statistics of RADV's files", () => {
  it.each(SAMPLES.filter((name) => name.includes("26.2.6")))(
    "are those that RRA reports for %s",
    async (name) => {
      const capture = await readRra(sampleBytes(name));
      const theirs = JSON.parse(new TextDecoder().decode(readSample(`rra/loader/${name}.json`)));
      const scene = await sceneStatistics(capture);
      await addTreeStatistics(capture, scene);
      const close = (value) => expect.closeTo(value, 4);

      expect(scene.blases).toHaveLength(theirs.blas.length);
      for (const [index, blas] of theirs.blas.entries()) {
        const ours = scene.blases[index];
        expect(ours).toMatchObject({
          triangleCount: blas.uniqueTriangles,
          sizeBytes: blas.bytes,
          flags: blas.buildFlags,
        });
        expect(ours.tree).toMatchObject({
          boxNodeCount: blas.box32 + blas.box16,
          halfNodeCount: blas.box16,
          maxDepth: blas.maxDepth,
          bounds: blas.bounds.map(close),
        });
        if (ours.triangleCount === 0) continue;
        expect(Math.floor(ours.tree.meanDepth)).toBe(blas.avgDepth);
        expect(ours.tree.leafFit.min).toEqual(close(blas.minTriSah));
        // RRA 1.9 counts the last child of a four-wide box several times, and keeps one value for all pairs of a packet.
        if (ours.tree.width === 4) expect(ours.tree.leafFit.mean).toEqual(close(blas.avgTriSah));
        else expect(ours.tree.rootFit).toEqual(close(blas.rootSah));
      }

      const world = theirs.tlas.at(-1);
      expect(scene.tlases.at(-1)).toMatchObject({
        instanceCount: world.instances,
        blasCount: world.blasUsed,
        triangleCount: world.totalTriangles,
        uniqueTriangleCount: world.uniqueTriangles,
        effectiveBytes: world.effectiveBytes,
        tree: { maxDepth: world.maxDepth, bounds: world.bounds.map(close) },
      });
      if (name.includes("navi31-a")) {
        expect(scene.tlases[0].tree.rootFit).toEqual(close(world.rootSah));
      }
      expect(scene.tlases.map((tlas) => tlas.inactiveCount)).toEqual(
        theirs.tlas.map((tlas) => tlas.inactiveInstances),
      );

      expect(dispatchStatistics(capture)).toMatchObject(
        theirs.dispatches.map((dispatch) => ({
          launchCount: dispatch.raygen,
          rayCount: dispatch.rays,
          hitCount: dispatch.closestHit,
          missCount: dispatch.miss,
          anyHitCount: dispatch.anyHit,
          intersectionCount: dispatch.intersection,
          steps: { iterations: dispatch.loopIterations, instancesEntered: dispatch.instanceIntersections },
        })),
      );
    },
  );

  it.each(SAMPLES)("finds no fault in %s", async (name) => {
    expect(await validate(await readRra(sampleBytes(name)))).toEqual([]);
  });
});
