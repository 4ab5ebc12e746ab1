import { encode } from "fast-png";
import { expect, test } from "vitest";
import { expectSurvivesMutations } from "../support/mutations.ts";
import { load, signedAreaXY, trace, warningCodes, worldTriangles } from "./scenes.ts";

const TWO_OBJECTS = `# two objects
mtllib my materials.mtl
o 椅子 1
v 0 0 0
v 2 0 0 # a remark
v 2 2 0
v 0 2 0
vt 0 0
vt 1 1
vn 0 0 1
usemtl Material #1
f 1/1/1 2/2/1 \\
  3/2/1 4/1/1
usemtl leaf
f 1//1 2//1 3//1
o second
v 5e0 0 1
v\t6 0 1
v 6 1 1
f -3 -2 -1
`;
const FILES = {
  "my materials.mtl":
    "newmtl Material #1\r\nKd 1 0.5 0\r\nd 0.25\r\nTr 0.9\r\nnewmtl leaf\r\nmap_d -s 1 1 1 -clamp on leaf mask.png",
  "leaf mask.png": encode({ width: 1, height: 1, channels: 1, data: Uint8Array.of(0) }),
};

test.each([
  ["as written", TWO_OBJECTS],
  ["CRLF behind a mark", `\ufeff${TWO_OBJECTS.replaceAll("\n", "\r\n")}`],
  ["escaped spaces", TWO_OBJECTS.replace("my materials.mtl", "my\\ materials.mtl")],
  [
    "escaped spaces in a list",
    TWO_OBJECTS.replace("my materials.mtl", "my\\ materials.mtl my\\ materials.mtl"),
  ],
  ["CR", TWO_OBJECTS.replaceAll("\n", "\r")],
  ["UTF-16", Buffer.from(`\ufeff${TWO_OBJECTS}`, "utf16le")],
])("reads objects, polygons and materials: %s", async (_, content) => {
  const scene = await load(content, FILES);
  expect(warningCodes(scene)).toEqual([]);
  expect(scene.meshes.map(({ name }) => name)).toEqual(["椅子 1", "second"]);
  expect(worldTriangles(scene).map(signedAreaXY)).toEqual([2, 2, 2, 0.5]);
  expect(scene.meshes[0].parts.map(({ material }) => material)).toMatchObject([
    { color: [1, 0.5, 0], alphaMode: "blend", alpha: 0.25 },
    { alphaMode: "mask", alphaMap: { alphaChannel: 0, wrap: ["clamp", "clamp"] } },
  ]);
});

const TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

test("groups are meshes outside an object, and geometries within one", async () => {
  const { meshes } = await load(
    `${TRIANGLE}g a\nf 1 2 3\ng b\nf 1 2 3\ng a\nf 1 2 3\no c\nf 1 2 3\ng d\nf 1 2 3`,
  );
  expect(meshes.map(({ name, parts }) => [name, ...parts.map(({ indices }) => indices.length / 3)])).toEqual([
    ["a", 2],
    ["b", 1],
    ["c", 1, 1],
  ]);
});

test.each([
  ["1 2 3 4 5 6", 1],
  ["6 5 4 3 2 1", -1],
])("the concave polygon %s is covered once, in its own winding", async (face, sign) => {
  const scene = await load(`v 3 0 0\nv 3 1 0\nv 1 1 0\nv 1 3 0\nv 0 3 0\nv 0 0 0\nf ${face}`);
  const areas = worldTriangles(scene).map((triangle) => signedAreaXY(triangle) * sign);
  expect(Math.min(...areas)).toBeGreaterThan(0);
  expect(areas.reduce((sum, area) => sum + area)).toBe(5);
});

test("bad lines are named, and later faces keep their vertices", async () => {
  const scene = await load(`mtllib gone.mtl\nv 1 x 3\n${TRIANGLE}f 1 2 3\nf 2 3 9\nf 2 3 4\nl 2 3`);
  expect(worldTriangles(scene).map(signedAreaXY)).toEqual([0.5]);
  expect(scene.warnings.list.map(({ message }) => message.split(/ is | was | were /)[0])).toEqual([
    "Material library gone.mtl",
    "Line 2",
    "Line 6",
    "Line 7",
    "Points, lines and curved surfaces",
  ]);
});

test.each([
  ["", "the file is empty"],
  ["solid cube\nfacet normal 0 0 1", "not a scene"],
  [TRIANGLE, "shows no triangles"],
  ["v 0,5 1,5 2,0\nf 1 1 1", "line 1 has decimal commas"],
])("refuses %j", async (text, message) => {
  await expect(load(text)).rejects.toThrow(message);
});

test("an empty library is a warning, and one with decimal commas an error", async () => {
  const text = `mtllib a.mtl\n${TRIANGLE}usemtl glass\nf 1 2 3`;
  expect(warningCodes(await load(text, { "a.mtl": "" }))).toEqual(["materials-missing"]);
  await expect(load(text, { "a.mtl": "newmtl glass\nd 0,5" })).rejects.toThrow(
    "line 2 of a.mtl has decimal commas",
  );
});

test("a damaged file is traced or refused", async () => {
  const use = async (bytes) => trace(await load(bytes, FILES), { size: [4, 4] });
  await expectSurvivesMutations(new TextEncoder().encode(TWO_OBJECTS), use);
});
