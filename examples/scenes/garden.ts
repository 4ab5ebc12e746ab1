// Writes a small scene for `rayscope trace`: a pavilion among trees, with instancing, cut-out leaves and glass.
//   npx tsx examples/scenes/garden.ts garden.glb
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { Document, type Material, type Mesh, NodeIO, type vec3 } from "@gltf-transform/core";
import { encode } from "fast-png";
import * as THREE from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";

const document = new Document();
const buffer = document.createBuffer();
const scene = document.createScene("garden");
THREE.MathUtils.seededRandom(7);
const random = (low: number, high: number): number => low + (high - low) * THREE.MathUtils.seededRandom();

function material(name: string, color: vec3, alpha = 1): Material {
  return document
    .createMaterial(name)
    .setBaseColorFactor([...color, alpha])
    .setMetallicFactor(0);
}

function mesh(name: string, surface: Material, ...pieces: THREE.BufferGeometry[]): Mesh {
  const geometry = mergeGeometries(pieces);
  const accessor = (
    type: "SCALAR" | "VEC2" | "VEC3",
    values: Float32Array<ArrayBuffer> | Uint16Array<ArrayBuffer>,
  ) => document.createAccessor().setBuffer(buffer).setType(type).setArray(values);
  const floats = (attribute: string) => Float32Array.from(geometry.getAttribute(attribute).array);
  const primitive = document
    .createPrimitive()
    .setMaterial(surface)
    .setIndices(accessor("SCALAR", Uint16Array.from(geometry.getIndex()?.array ?? [])))
    .setAttribute("POSITION", accessor("VEC3", floats("position")))
    .setAttribute("NORMAL", accessor("VEC3", floats("normal")));
  if (surface.getBaseColorTexture()) primitive.setAttribute("TEXCOORD_0", accessor("VEC2", floats("uv")));
  return document.createMesh(name).addPrimitive(primitive);
}

function place(shape: Mesh, position: vec3, size = 1, turn = 0): void {
  const node = document.createNode(shape.getName()).setMesh(shape).setTranslation(position);
  scene.addChild(
    node.setScale([size, size, size]).setRotation([0, Math.sin(turn / 2), 0, Math.cos(turn / 2)]),
  );
}

/** A pointed leaf on a clear square. */
function leafImage(side: number): Uint8Array {
  const data = new Uint8Array(side * side * 4);
  for (let y = 0; y < side; y++) {
    for (let x = 0; x < side; x++) {
      const fromRib = Math.abs(x / side - 0.5);
      const inside = fromRib < 0.33 * Math.sin((Math.PI * y) / side);
      data.set([200 + fromRib * 100, 255 - fromRib * 150, 170, inside ? 255 : 0], (y * side + x) * 4);
    }
  }
  return encode({ width: side, height: side, data });
}

const leafTexture = document.createTexture("leaf").setImage(leafImage(32)).setMimeType("image/png");

function crown(name: string, color: vec3): Mesh {
  const surface = material(name, color)
    .setBaseColorTexture(leafTexture)
    .setAlphaMode("MASK")
    .setDoubleSided(true);
  const leaves = Array.from({ length: 700 }, () => {
    const spot = new THREE.Vector3().setFromSphericalCoords(
      random(0.6, 1.4),
      Math.acos(random(-0.8, 1)),
      random(0, 7),
    );
    const leaf = new THREE.PlaneGeometry(0.42, 0.42).rotateX(random(0, 7)).rotateY(random(0, 7));
    return leaf.translate(spot.x, spot.y + 3.1, spot.z);
  });
  return mesh(name, surface, ...leaves);
}

function drum(radius: number, bottom: number, top: number, sides = 32): THREE.BufferGeometry {
  return new THREE.CylinderGeometry(radius, radius, top - bottom, sides, 3).translate(
    0,
    (bottom + top) / 2,
    0,
  );
}

const marble = material("marble", [0.85, 0.8, 0.72]);
const lawn = new THREE.PlaneGeometry(120, 120, 12, 12).rotateX(-Math.PI / 2);
place(mesh("lawn", material("grass", [0.2, 0.32, 0.1]), lawn), [0, 0, 0]);
place(mesh("steps", marble, drum(3.5, 0, 0.16), drum(3.15, 0.16, 0.32), drum(2.8, 0.32, 0.48)), [0, 0, 0]);
const dome = new THREE.SphereGeometry(2.45, 40, 12, 0, 2 * Math.PI, 0, Math.PI / 2).scale(1, 0.62, 1);
place(mesh("cornice", marble, drum(2.6, 3.5, 3.8), drum(2.8, 3.8, 3.92)), [0, 0, 0]);
place(mesh("dome", material("copper", [0.12, 0.48, 0.44]), dome), [0, 3.92, 0]);
place(mesh("plinth", marble, drum(0.5, 0.48, 1.05)), [0, 0, 0]);
const knot = new THREE.TorusKnotGeometry(0.55, 0.17, 160, 20);
place(mesh("sculpture", material("gold", [0.95, 0.55, 0.1]), knot), [0, 2, 0], 1, 0.4);

const column = mesh(
  "column",
  marble,
  drum(0.26, 0.48, 0.62, 16),
  drum(0.17, 0.62, 3.36, 16),
  drum(0.26, 3.36, 3.5, 16),
);
for (let index = 0; index < 8; index++) {
  const angle = (index * Math.PI) / 4;
  place(column, [2.3 * Math.sin(angle), 0, 2.3 * Math.cos(angle)]);
}

const slab = mesh("paving", material("sandstone", [0.62, 0.52, 0.4]), new THREE.BoxGeometry(0.9, 0.08, 0.9));
for (let row = 0; row < 10; row++) for (const x of [-0.5, 0.5]) place(slab, [x, 0.02, 4 + row]);
const glass = material("glass", [0.9, 0.3, 0.2], 0.6).setAlphaMode("BLEND");
const globe = mesh("glass globe", glass, new THREE.SphereGeometry(0.38, 24, 16));
for (const z of [4.4, 6.6]) for (const x of [-1.7, 1.7]) place(globe, [x, 0.38, z]);

const trunk = mesh("trunk", material("bark", [0.2, 0.12, 0.07]), drum(0.13, 0, 2.8, 8));
const crowns = [crown("green leaves", [0.3, 0.5, 0.12]), crown("autumn leaves", [1, 0.3, 0.08])];
for (let index = 0; index < 15; index++) {
  const angle = 1.9 + index * 0.235;
  const distance = index % 2 === 0 ? random(7.5, 8.5) : random(11, 14);
  const position: vec3 = [distance * Math.sin(angle), 0, distance * Math.cos(angle)];
  const size = random(1, 1.45);
  place(trunk, position, size);
  place(crowns[index % 3 === 0 ? 1 : 0], position, size, random(0, 7));
}

const eye = new THREE.PerspectiveCamera();
eye.position.set(5.2, 2.6, 13);
eye.lookAt(0, 2.2, 0);
const camera = document
  .createCamera()
  .setType("perspective")
  .setYFov(0.62)
  .setAspectRatio(16 / 9);
const cameraNode = document.createNode("entrance").setCamera(camera).setTranslation(eye.position.toArray());
scene.addChild(cameraNode.setRotation(eye.quaternion.toArray()));

const output = process.argv[2] ?? "garden.glb";
mkdirSync(dirname(output), { recursive: true });
await new NodeIO().write(output, document);
