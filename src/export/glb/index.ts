// The JSON is put together here, not by glTF-Transform, whose graph is too heavy for a million instances.
import type { GLTF } from "@gltf-transform/core";
import { type ByteSink, bytesOf } from "../../model/bytes.ts";
import type { Capture } from "../../model/capture.ts";
import type { BuildIndex, StructureIndex } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { GeometryFlag } from "../../model/flags.ts";
import { residentBuilds, structureName, typeOfBuild } from "../../model/scene.ts";
import { counted } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";
import { drawGeometry } from "./meshes.ts";
import { nodeTransforms } from "./transforms.ts";

const Magic = { file: 0x46546c67, json: 0x4e4f534a, binary: 0x004e4942 } as const;
const ComponentType = { uint32: 5125, float: 5126 } as const;
const Target = { vertices: 34962, indices: 34963 } as const;
const MAX_FILE_BYTES = 2 ** 32 - 1;

const MATERIAL_COLORS = {
  opaque: [0.7, 0.7, 0.7, 1],
  "not opaque": [0.35, 0.65, 0.4, 1],
  "procedural box": [0.9, 0.5, 0.1, 0.4],
};
type MaterialName = keyof typeof MATERIAL_COLORS;

/** Writes the scene that rays saw last: a mesh per BLAS, a node per instance and a glTF scene per TLAS. */
export async function writeGlb(capture: Capture, sink: ByteSink): Promise<Warning[]> {
  const builder = new GlbBuilder(capture);
  const builds = residentBuilds(capture);
  const isTlas = (build: BuildIndex): boolean => typeOfBuild(capture, build) === "tlas";
  for (const build of builds) if (!isTlas(build)) await builder.addMesh(build);
  // The largest comes first, and is what a viewer shows.
  const tlases = builds
    .filter(isTlas)
    .sort((a, b) => capture.builds[b].instanceCount - capture.builds[a].instanceCount);
  for (const build of tlases) await builder.addScene(build);
  builder.addUnplacedMeshes();
  builder.write(sink);
  return builder.warnings();
}

class GlbBuilder {
  readonly #capture: Capture;
  readonly #scenes: GLTF.IScene[] = [];
  readonly #nodes: GLTF.INode[] = [];
  readonly #meshes: GLTF.IMesh[] = [];
  readonly #materials: MaterialName[] = [];
  readonly #accessors: GLTF.IAccessor[] = [];
  readonly #bufferViews: GLTF.IBufferView[] = [];
  readonly #arrays: Uint8Array[] = [];
  readonly #meshOfStructure = new Map<StructureIndex, number>();
  #binaryBytes = 0;
  #droppedPrimitives = 0;
  #droppedInstances = 0;

  constructor(capture: Capture) {
    this.#capture = capture;
  }

  async addMesh(build: BuildIndex): Promise<void> {
    const primitives: GLTF.IMeshPrimitive[] = [];
    for (const [index, geometry] of (await this.#capture.readGeometry(build)).entries()) {
      const { positions, indices, droppedCount } = drawGeometry(geometry);
      this.#droppedPrimitives += droppedCount;
      if (indices.length === 0) continue;
      const opacity = geometry.flags & GeometryFlag.opaque ? "opaque" : "not opaque";
      const material = geometry.kind === "aabbs" ? "procedural box" : opacity;
      if (!this.#materials.includes(material)) this.#materials.push(material);
      const vertices = {
        type: "VEC3",
        componentType: ComponentType.float,
        count: positions.length / 3,
      } as const;
      const corners = { type: "SCALAR", componentType: ComponentType.uint32, count: indices.length } as const;
      primitives.push({
        attributes: {
          POSITION: this.#addAccessor(positions, Target.vertices, { ...vertices, ...bounds(positions) }),
        },
        indices: this.#addAccessor(indices, Target.indices, corners),
        material: this.#materials.indexOf(material),
        extras: { geometry_index: index },
      });
    }
    if (primitives.length === 0) return;
    const { structure } = this.#capture.builds[build];
    const mesh = {
      name: structureName(this.#capture, structure),
      primitives,
      extras: { structure_index: structure },
    };
    this.#meshOfStructure.set(structure, this.#meshes.push(mesh) - 1);
  }

  async addScene(build: BuildIndex): Promise<void> {
    const { count, blas, blasAddress, transform, customIndex, mask } =
      await this.#capture.readInstances(build);
    const nodes: number[] = [];
    for (let index = 0; index < count; index++) {
      const mesh = this.#meshOfStructure.get(blas[index]);
      const [outer, inner] = nodeTransforms(transform.subarray(index * 12, index * 12 + 12));
      if (mesh === undefined || !outer) {
        if (blasAddress[index] !== 0n) this.#droppedInstances++;
        continue;
      }
      const content = inner ? { children: [this.#nodes.push({ ...inner, mesh }) - 1] } : { mesh };
      const extras = { instance_index: index, custom_index: customIndex[index], mask: mask[index] };
      nodes.push(
        this.#nodes.push({ name: `${this.#meshes[mesh].name} #${index}`, ...outer, ...content, extras }) - 1,
      );
    }
    const name = structureName(this.#capture, this.#capture.builds[build].structure);
    if (nodes.length > 0) this.#scenes.push({ name, nodes });
  }

  addUnplacedMeshes(): void {
    const placed = new Set(this.#nodes.map((node) => node.mesh));
    const nodes = this.#meshes.flatMap(({ name }, mesh) =>
      placed.has(mesh) ? [] : this.#nodes.push({ name, mesh }) - 1,
    );
    if (nodes.length > 0) this.#scenes.push({ name: "BLASes without an instance", nodes });
  }

  write(sink: ByteSink): void {
    if (this.#meshes.length === 0)
      throw new InputError("the capture holds no triangles or boxes to write as GLB.");
    const json: GLTF.IGLTF = {
      asset: { version: "2.0", generator: "rayscope" },
      scene: 0,
      scenes: this.#scenes,
      nodes: this.#nodes,
      meshes: this.#meshes,
      materials: this.#materials.map((name) => ({
        name,
        doubleSided: true,
        alphaMode: name === "procedural box" ? "BLEND" : "OPAQUE",
        pbrMetallicRoughness: { baseColorFactor: MATERIAL_COLORS[name], metallicFactor: 0 },
      })),
      accessors: this.#accessors,
      bufferViews: this.#bufferViews,
      buffers: [{ byteLength: this.#binaryBytes }],
    };
    const text = new TextEncoder().encode(JSON.stringify(json));
    const padding = new Uint8Array(-text.length & 3).fill(0x20);
    const jsonBytes = text.length + padding.length;
    const fileBytes = 28 + jsonBytes + this.#binaryBytes;
    if (fileBytes > MAX_FILE_BYTES) {
      throw new InputError("the scene is beyond GLB's 4 GiB. Export the table `triangles` as Parquet.");
    }
    const head = bytesOf(Uint32Array.of(Magic.file, 2, fileBytes, jsonBytes, Magic.json));
    const binaryHead = bytesOf(Uint32Array.of(this.#binaryBytes, Magic.binary));
    for (const part of [head, text, padding, binaryHead, ...this.#arrays]) sink.write(part);
  }

  warnings(): Warning[] {
    const dropped = (count: number, noun: string, cause: string): Warning[] =>
      count === 0
        ? []
        : [
            {
              code: `glb-${noun}s-omitted`,
              message: `The GLB lacks ${counted(count, noun)} ${cause}.`,
              count,
            },
          ];
    return [
      ...dropped(
        this.#droppedPrimitives,
        "primitive",
        "with coordinates that are not finite, as inactive ones have",
      ),
      ...dropped(
        this.#droppedInstances,
        "instance",
        "with an empty or missing BLAS, or a transform that collapses it",
      ),
    ];
  }

  #addAccessor(values: ArrayBufferView, target: number, accessor: GLTF.IAccessor): number {
    const view = { buffer: 0, byteOffset: this.#binaryBytes, byteLength: values.byteLength, target };
    this.#arrays.push(bytesOf(values));
    this.#binaryBytes += values.byteLength;
    return this.#accessors.push({ ...accessor, bufferView: this.#bufferViews.push(view) - 1 }) - 1;
  }
}

function bounds(positions: Float32Array): { min: number[]; max: number[] } {
  const min = [...positions.subarray(0, 3)];
  const max = [...min];
  for (let at = 3; at < positions.length; at++) {
    min[at % 3] = Math.min(min[at % 3], positions[at]);
    max[at % 3] = Math.max(max[at % 3], positions[at]);
  }
  return { min, max };
}
