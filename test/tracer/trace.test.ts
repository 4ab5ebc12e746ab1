import { existsSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { decode, encode } from "fast-png";
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { OBJLoader } from "three/addons/loaders/OBJLoader.js";
import { deinterleaveAttribute, mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";
import { MeshBVH } from "three-mesh-bvh";
import { describe, expect, test } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { NONE } from "../../src/model/common.ts";
import { HitKind, RayFlag } from "../../src/model/flags.ts";
import { Outcome } from "../../src/model/rays.ts";
import { openFile } from "../../src/node/files.ts";
import { openScene } from "../../src/node/scene.ts";
import { rayscope, rayscopeJson, run, scratchFolder } from "../support/cli.ts";
import { hasShared, samplePath } from "../support/samples.ts";
import { io, load, quadDocument, trace } from "./scenes.ts";

const scratch = scratchFolder();
const example = (path, output) =>
  run(process.execPath, ["--import", "tsx", fromRoot("examples", path), output]);
const garden = scratch("garden.glb");
await example("scenes/garden.ts", garden);

/** The square fills this view exactly. */
const HEAD_ON = { eye: [0, 0, 1], target: [0, 0, 0], verticalFovDegrees: 90, size: [4, 2] };

async function primaryHits(document, options = {}) {
  const { batches } = await trace(await load(document), { ...HEAD_ON, size: [2, 2], ...options });
  return [...batches[0].outcome].map((outcome) => Number(outcome === Outcome.hit));
}

test("back faces are culled unless double-sided, and a mirror keeps the front", async () => {
  const { document, node, material } = quadDocument();
  const behind = { eye: [0, 0, -1] };
  for (const scale of [1, -1]) {
    node.setScale([scale, 1, 1]);
    expect([await primaryHits(document), await primaryHits(document, behind)].map(String)).toEqual([
      "1,1,1,1",
      "0,0,0,0",
    ]);
  }
  material.setDoubleSided(true);
  const { batches } = await trace(await load(document), { ...HEAD_ON, ...behind, size: [1, 1] });
  expect([batches[0].t[0], batches[0].hitKind[0]]).toEqual([1, HitKind.backFacing]);
});

test("a mask cuts by its texture, the right way up, and blending lets a share through", async () => {
  const { document, material } = quadDocument();
  const image = encode({ width: 2, height: 2, channels: 2, data: Uint8Array.of(0, 255, 0, 100, 0, 0, 0, 0) });
  material
    .setAlphaMode("MASK")
    .setBaseColorTexture(document.createTexture().setImage(image).setMimeType("image/png"));
  expect(await primaryHits(document)).toEqual([1, 0, 0, 0]);
  material.setAlphaCutoff(0.3);
  expect(await primaryHits(document)).toEqual([1, 1, 0, 0]);
  material.setAlphaMode("BLEND").setBaseColorTexture(null).setAlpha(0.25);
  const hits = await primaryHits(document, { size: [64, 64] });
  expect(hits.filter(Boolean).length / hits.length).toBeCloseTo(0.25, 1);
});

test("the file's cameras are used and can be chosen", async () => {
  const { document, scene } = quadDocument();
  const wide = document
    .createCamera()
    .setType("perspective")
    .setYFov(Math.PI / 2)
    .setAspectRatio(2)
    .setZNear(0.5);
  const plan = document.createCamera().setType("orthographic").setXMag(2).setYMag(2).setZNear(0).setZFar(50);
  scene.addChild(document.createNode("wide").setCamera(wide).setTranslation([0, 0, 3]));
  scene.addChild(document.createNode("plan").setCamera(plan).setTranslation([0, 0, 7]));
  const loaded = await load(document);
  const [first] = (await trace(loaded, { size: [1, 1] })).batches;
  expect([...first.origin, first.tMin[0], first.t[0]]).toEqual([0, 0, 3, 0.5, 3]);
  const [parallel] = (await trace(loaded, { size: [4, 4], camera: "plan" })).batches;
  expect([...parallel.origin.subarray(0, 3), parallel.tMax[0]]).toEqual([-1.5, 1.5, 7, 50]);
  expect(parallel.t.filter((t) => t === 7)).toHaveLength(4);
  await expect(trace(loaded, { camera: "side" })).rejects.toThrow("0 (wide), 1 (plan), auto");
});

test.each([1e-4, 1, 1e5])("a scene of size %d is framed whole, and does not shadow itself", async (size) => {
  const { document, node } = quadDocument();
  node.setScale([size, size, size]).setTranslation([30 * size, 0, 0]);
  const { batches, capture } = await trace(await load(document), { size: [32, 32] });
  const hit = [...batches[0].launch].filter((_, row) => batches[0].outcome[row] === Outcome.hit);
  expect(hit.length).toBeGreaterThan(500);
  expect(hit.filter((launch) => launch < 32 || launch >= 31 * 32 || (launch + 1) % 32 < 2)).toEqual([]);
  expect(capture.dispatches[0]).toMatchObject({ hitCount: hit.length, rayCount: 1024 + 2 * hit.length });
});

test("rays start where their parents hit, and are the same in every run", async () => {
  const options = { size: [40, 24], bounces: 2, samples: 2 };
  const { batches, capture } = await trace(await openScene(garden), options);
  expect((await trace(await openScene(garden, { colorTextures: true }), options)).batches).toEqual(batches);
  const rays = batches.flatMap((batch) => Array.from({ length: batch.count }, (_, row) => ({ batch, row })));
  const point = (values, row) => new THREE.Vector3().fromArray(values, row * 3);
  const children = rays.filter(({ batch, row }) => batch.parent[row] !== NONE);
  expect(rays.length - children.length).toBe(40 * 24 * 2);
  for (const { batch, row } of children) {
    const { batch: from, row: at } = rays[batch.parent[row]];
    const end = point(from.origin, at).addScaledVector(point(from.direction, at), from.t[at]);
    expect(from.launch[at]).toBe(batch.launch[row]);
    expect(end.distanceTo(point(batch.origin, row))).toBeLessThan(1e-3);
  }
  expect(capture.timeline.clock).toBe("cpu");
  expect(capture.structures.filter(({ sizeBytes }) => sizeBytes !== undefined)).toEqual([]);
});

/** Holds every recorded ray against three.js's own loader and three-mesh-bvh. */
async function expectSameHits(root, scene) {
  const geometries = [];
  root.updateMatrixWorld();
  root.traverse((mesh) => {
    if (!mesh.isMesh) return;
    const geometry = new THREE.BufferGeometry().setIndex(mesh.geometry.index);
    const { position } = mesh.geometry.attributes;
    geometry.setAttribute(
      "position",
      position.isInterleavedBufferAttribute ? deinterleaveAttribute(position) : position.clone(),
    );
    geometries.push(geometry.applyMatrix4(mesh.matrixWorld));
  });
  const bvh = new MeshBVH(mergeGeometries(geometries));
  for (const mesh of scene.meshes) mesh.doubleSided = true;
  const { batches, capture } = await trace(scene, { size: [64, 48], bounces: 2 });
  let different = 0;
  for (const { count, origin, direction, tMin, tMax, t, flags, outcome } of batches) {
    for (let row = 0; row < count; row++) {
      const ray = new THREE.Ray(
        ...[origin, direction].map((it) => new THREE.Vector3().fromArray(it, row * 3)),
      );
      const hit = bvh.raycastFirst(ray, THREE.DoubleSide, tMin[row], tMax[row]);
      const sameDistance =
        !hit || flags[row] & RayFlag.skipClosestHit || Math.abs(hit.distance - t[row]) < 1e-3;
      different += Number(Boolean(hit) !== (outcome[row] === Outcome.hit) || !sameDistance);
    }
  }
  expect(capture.dispatches[0].hitCount).toBeGreaterThan(400);
  expect(different).toBe(0);
}

test("the garden's hits are those of three-mesh-bvh", async () => {
  const document = await io.read(garden);
  for (const texture of document.getRoot().listTextures()) texture.dispose();
  for (const material of document.getRoot().listMaterials()) material.setAlphaMode("OPAQUE");
  const bytes = await io.writeBinary(document);
  await expectSameHits(
    (await new GLTFLoader().parseAsync(bytes.slice().buffer, "")).scene,
    await load(bytes),
  );
});

describe.skipIf(!hasShared)("real meshes", () => {
  test("an OBJ's hits are those of three-mesh-bvh", async () => {
    const path = samplePath("meshes/spot.obj");
    await expectSameHits(new OBJLoader().parse(readFileSync(path, "utf8")), await openScene(path));
  });

  test("the Flight Helmet is traced without its textures", async () => {
    const path = samplePath("meshes/FlightHelmet.gltf");
    const report = await rayscopeJson(["trace", path, "--size", "32x32", "-o", scratch("helmet.rayscope")]);
    expect(report.summary.triangleCount).toBe(94722);
    expect(report.warnings).toMatchObject([{ code: "texture-missing", count: 15 }]);
  });
});

async function expectFullAgreement(path) {
  const { rayCount, agreement } = await rayscopeJson(["replay", path]);
  expect(rayCount).toBeGreaterThan(5000);
  expect(agreement).toMatchObject({ compared: rayCount, agreed: rayCount });
}

test("trace writes NAME.rayscope and a picture, and a replay agrees with it", async () => {
  mkdirSync(scratch("here"));
  const report = await rayscopeJson(["trace", garden, "--size", "96x54", "--image", "view.png"], {
    cwd: scratch("here"),
  });
  expect(report.summary).toMatchObject({ tlasCount: 1, blasCount: 12, instanceCount: 68, unknownCount: 0 });
  expect(report.stages.map(({ name }) => name)).toEqual(expect.arrayContaining(["as-build", "RT"]));
  const { width, height, data } = decode(readFileSync(scratch("here/view.png")));
  const [red, green, blue] = data.subarray(-3);
  expect([width, height, green > red && green > blue]).toEqual([96, 54, true]);
  await expectFullAgreement(scratch("here/garden.rayscope"));

  const pictureWith = async (...options) => {
    await rayscopeJson(["trace", garden, "--size", "96x54", "-o", scratch("other.rayscope"), ...options]);
    return (await openFile(scratch("other.rayscope"))).readPicture(0);
  };
  expect([...(await pictureWith()).rgb]).toEqual([...data]);
  expect(await pictureWith("--no-image")).toBeUndefined();
});

test("the three.js example records raycasts that a replay agrees with", async () => {
  const { status, stderr } = await example("library/three-raycasts.ts", scratch("three.rayscope"));
  expect(status, stderr).toBe(0);
  await expectFullAgreement(scratch("three.rayscope"));
});

test("neighbours are found as Windows names them", async () => {
  mkdirSync(scratch("模型 a/maps"), { recursive: true });
  const image = encode({ width: 1, height: 1, data: new Uint8Array(4) });
  for (const name of ["maps/leaf.png", "bark.png"]) writeFileSync(scratch("模型 a", name), image);
  writeFileSync(
    scratch("模型 a/tree.mtl"),
    "newmtl a\nmap_d Maps\\LEAF.PNG\nnewmtl b\nmap_d C:\\art\\bark.png",
  );
  writeFileSync(scratch("模型 a/tree"), "mtllib TREE.MTL\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl a\nf 1 2 3");
  const { meshes, warnings } = await openScene(scratch("模型 a/tree"));
  expect([meshes[0].parts[0].material.alphaMode, warnings.list]).toEqual(["mask", []]);
});

test.each([
  ["v 0 0 0", "at most 500 MiB"],
  ["glTF", "a GLB must be under 4 GiB"],
])("a file of 5 GiB that starts with %s is refused unread", async (start, message) => {
  writeFileSync(scratch("huge"), start);
  truncateSync(scratch("huge"), 5 * 2 ** 30);
  await expect(openScene(scratch("huge"))).rejects.toThrow(message);
  writeFileSync(scratch("small"), '{ "asset": { "version": "2.0" }, "buffers": [{ "uri": "huge" }] }');
  await expect(openScene(scratch("small"))).rejects.toThrow("huge must be under 2 GiB");
});

test.each([
  [["--size", "0x4"], "1280x720"],
  [["--eye", "1,2"], "three numbers"],
  [["--eye", "1,2,3", "--target", "1,2,3"], "no direction"],
  [["--image", "view.jpg"], "ends in .png"],
])("%j is refused and writes nothing", async (options, message) => {
  const { status, stderr } = await rayscope(["trace", garden, "-o", scratch("no.rayscope"), ...options]);
  expect(stderr).toContain(message);
  expect([status, existsSync(scratch("no.rayscope"))]).toEqual([2, false]);
});

test("without -o, the previous capture of the default name is kept", async () => {
  const cwd = scratch("again");
  mkdirSync(cwd);
  writeFileSync(scratch("again/garden.rayscope"), "yesterday");
  await rayscope(["trace", garden, "--size", "2x2"], { cwd });
  await rayscope(["trace", garden, "--size", "2x2", "-o", "garden.rayscope"], { cwd });
  expect(readFileSync(scratch("again/garden.old.rayscope"), "utf8")).toBe("yesterday");
});
