// Turns the bytes that the layer copied at a build into geometry and instances.

import { viewOf } from "../../model/bytes.ts";
import { sumOf } from "../../model/collections.ts";
import { type AabbGeometry, allocateInstances, type TriangleGeometry } from "../../model/structures.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { Deferred, GeometryInputs, InstanceInputs } from "../../recorder/build-content.ts";
import type { Fields } from "../protocol/fields.ts";
import type { Output, Readback, Region } from "../protocol/readback.ts";
import { type VertexFormat, vertexFormat } from "./vertex-formats.ts";

const GeometryType = { triangles: 0, aabbs: 1, instances: 2 } as const;
const INDEX_BITS: Record<number, 16 | 32> = { 0: 16, 1: 32 };
const INSTANCE_BYTES = 64;
const BOX_BYTES = 24;
const TRANSFORM_FLOATS = 12;
const MOST_DEFERRED_BYTES_PER_PRIMITIVE = 256;

interface Counted {
  flags: number;
  primitiveCount: number;
}

interface TriangleSource extends Counted {
  type: "triangles";
  /** Extended by a micromap or by motion. */
  extended: boolean;
  format?: VertexFormat;
  strideBytes: number;
  maxVertex: number;
  firstVertex: number;
  indexBits?: 16 | 32;
  address: bigint;
  indexAddress: bigint;
  transformAddress: bigint;
  /** From `firstVertex` on. */
  vertices: Region;
  indices: Region;
  transform: Region;
}

interface ArraySource extends Counted {
  type: "aabbs" | "instances" | "other";
  address: bigint;
  strideBytes: number;
  data: Region;
}

/** One geometry of a build command, whose bytes come later. */
export type GeometrySource = TriangleSource | ArraySource;

export function readGeometrySource(fields: Fields, output: Output): GeometrySource {
  const type = fields.u32();
  const counted = { flags: fields.u32(), primitiveCount: fields.u32() };
  if (type === GeometryType.triangles) {
    return {
      type: "triangles",
      ...counted,
      extended: fields.flag(),
      format: vertexFormat(fields.u32()),
      strideBytes: fields.size(),
      maxVertex: fields.u32(),
      firstVertex: fields.u32(),
      indexBits: INDEX_BITS[fields.u32()],
      address: fields.u64(),
      indexAddress: fields.u64(),
      transformAddress: fields.u64(),
      vertices: output.readRegion(fields),
      indices: output.readRegion(fields),
      transform: output.readRegion(fields),
    };
  }
  if (type === GeometryType.aabbs) {
    return {
      type: "aabbs",
      ...counted,
      address: fields.u64(),
      strideBytes: fields.size(),
      data: output.readRegion(fields),
    };
  }
  if (type === GeometryType.instances) {
    return {
      type: "instances",
      ...counted,
      address: fields.u64(),
      strideBytes: INSTANCE_BYTES,
      data: output.readRegion(fields),
    };
  }
  return { type: "other", ...counted, address: 0n, strideBytes: 0, data: { offset: 0, sizeBytes: 0 } };
}

/** How many whole items lie in a region. */
function itemsIn({ sizeBytes }: Region, strideBytes: number, itemBytes: number): number {
  if (sizeBytes < itemBytes) return 0;
  return strideBytes === 0 ? Number.POSITIVE_INFINITY : Math.floor((sizeBytes - itemBytes) / strideBytes) + 1;
}

function floatsAt(view: DataView, offset: number, target: Float32Array): void {
  for (let index = 0; index < target.length; index++)
    target[index] = view.getFloat32(offset + index * 4, true);
}

/** One build's part of a readback. */
export interface CopiedInputs {
  readback: Readback;
  geometries: GeometrySource[];
  warnings: WarningLog;
  name?: string;
  /** Puts decoding off until a capture needs it. */
  defer?: boolean;
}

function decode<Inputs>(
  copied: CopiedInputs,
  read: (decoder: InputDecoder) => Inputs,
): Inputs | Deferred<Inputs> {
  const { readback, geometries, warnings, name } = copied;
  let [start, end] = [Number.POSITIVE_INFINITY, 0];
  for (const source of geometries) {
    for (const { offset, sizeBytes } of source.type === "triangles"
      ? [source.vertices, source.indices, source.transform]
      : [source.data]) {
      if (sizeBytes > 0) [start, end] = [Math.min(start, offset), Math.max(end, offset + sizeBytes)];
    }
  }
  // A small mesh in a large shared buffer is cheaper to decode than to keep.
  const primitives = sumOf(geometries, (source) => source.primitiveCount);
  if (!copied.defer || end === 0 || end - start > primitives * MOST_DEFERRED_BYTES_PER_PRIMITIVE) {
    return read(new InputDecoder(readback, warnings, name));
  }
  // A copy, or one small build would keep the whole readback alive.
  const bytes = readback.bytes({ offset: start, sizeBytes: end - start }).slice();
  return {
    heldBytes: bytes.length,
    read: read.bind(undefined, new InputDecoder(excerpt(bytes, start), warnings, name)),
  };
}

type InputBytes = Pick<Readback, "view">;

function excerpt(bytes: Uint8Array, start: number): InputBytes {
  return {
    view: ({ offset, sizeBytes }) => viewOf(bytes.subarray(offset - start, offset - start + sizeBytes)),
  };
}

export function blasInputs(copied: CopiedInputs): GeometryInputs[] | Deferred<GeometryInputs[]> {
  const { geometries } = copied;
  return decode(copied, (decoder) => geometries.map((source) => decoder.geometry(source)));
}

export function tlasInputs(copied: CopiedInputs): InstanceInputs | Deferred<InstanceInputs> {
  const [source] = copied.geometries;
  return decode(copied, (decoder) => decoder.instances(source));
}

/** Decodes the inputs of one build. What could not be copied becomes inactive primitives, and a warning. */
class InputDecoder {
  readonly #bytes: InputBytes;
  readonly #warnings: WarningLog;
  readonly #title: string;

  constructor(bytes: InputBytes, warnings: WarningLog, structureName: string | undefined) {
    this.#bytes = bytes;
    this.#warnings = warnings;
    this.#title = structureName ?? "an unnamed structure";
  }

  geometry(source: GeometrySource): GeometryInputs {
    if (source.type === "triangles") return this.#triangles(source);
    if (source.type === "other") {
      this.#warnings.add(
        "geometry-unrecorded",
        `A geometry of ${this.#title} is of a kind that is not recorded.`,
      );
    }
    return { ...this.#boxes(source), layout: { address: source.address, strideBytes: source.strideBytes } };
  }

  instances(source: GeometrySource | undefined): InstanceInputs {
    if (source?.type !== "instances") return allocateInstances(0);
    const instances = allocateInstances(source.primitiveCount);
    const view = this.#bytes.view(source.data);
    const count = this.#available(
      itemsIn(source.data, INSTANCE_BYTES, INSTANCE_BYTES),
      instances.count,
      "instances",
    );
    for (let index = 0, at = 0; index < count; index++, at += INSTANCE_BYTES) {
      for (let cell = 0; cell < TRANSFORM_FLOATS; cell++) {
        instances.transform[index * TRANSFORM_FLOATS + cell] = view.getFloat32(at + cell * 4, true);
      }
      instances.customIndex[index] = view.getUint32(at + 48, true) & 0xffffff;
      instances.mask[index] = view.getUint8(at + 51);
      instances.sbtOffset[index] = view.getUint32(at + 52, true) & 0xffffff;
      instances.flags[index] = view.getUint8(at + 55);
      instances.blasAddress[index] = view.getBigUint64(at + 56, true);
    }
    return instances;
  }

  #available(copied: number, wanted: number, what: string): number {
    if (copied < wanted) {
      this.#warnings.add(
        "inputs-missing",
        `Some ${what} of ${this.#title} lie outside their buffer or past maxVertex, and are inactive here. Check the build's addresses and counts.`,
      );
    }
    return Math.min(copied, wanted);
  }

  #boxes(source: ArraySource): AabbGeometry {
    const boxes = new Float32Array(source.primitiveCount * 6).fill(Number.NaN);
    const view = this.#bytes.view(source.data);
    const wanted = source.type === "aabbs" ? source.primitiveCount : 0;
    const count = this.#available(itemsIn(source.data, source.strideBytes, BOX_BYTES), wanted, "boxes");
    for (let box = 0; box < count; box++)
      floatsAt(view, box * source.strideBytes, boxes.subarray(box * 6, box * 6 + 6));
    return { kind: "aabbs", flags: source.flags, boxes };
  }

  #triangles(source: TriangleSource): GeometryInputs {
    const { flags, format, strideBytes, indexBits, maxVertex, firstVertex, primitiveCount } = source;
    if (source.extended) {
      this.#warnings.add(
        "geometry-unrecorded",
        `The micromap or motion of ${this.#title} is not recorded; replay sees plain triangles.`,
      );
    }
    if (!format)
      this.#warnings.add(
        "geometry-unrecorded",
        `The vertex format of ${this.#title} is unknown to rayscope, so its triangles are inactive here.`,
      );
    const indices = indexBits && this.#indices(source, indexBits);
    const used = indices
      ? renumber(indices, itemsIn(source.vertices, strideBytes, format?.sizeBytes ?? 1))
      : undefined;
    const geometry: TriangleGeometry = {
      kind: "triangles",
      flags,
      positions: this.#positions(source, used),
      indices,
    };
    if (
      source.transformAddress &&
      this.#available(itemsIn(source.transform, 0, TRANSFORM_FLOATS * 4), 1, "transforms")
    ) {
      geometry.transform = new Float32Array(TRANSFORM_FLOATS);
      floatsAt(this.#bytes.view(source.transform), 0, geometry.transform);
    }
    const layout = {
      address: source.address,
      strideBytes,
      vertexFormat: format?.name,
      maxVertex,
      highestVertex: primitiveCount > 0 ? firstVertex + (used?.highest ?? primitiveCount * 3 - 1) : undefined,
      indexBits,
      indexAddress: source.indexAddress || undefined,
      transformAddress: source.transformAddress || undefined,
    };
    return { ...geometry, layout };
  }

  #indices(source: TriangleSource, bits: 16 | 32): Uint32Array {
    const view = this.#bytes.view(source.indices);
    const indices = new Uint32Array(source.primitiveCount * 3).fill(MISSING_INDEX);
    const count = this.#available(itemsIn(source.indices, bits / 8, bits / 8), indices.length, "indices");
    for (let at = 0; at < count; at++)
      indices[at] = bits === 16 ? view.getUint16(at * 2, true) : view.getUint32(at * 4, true);
    return indices;
  }

  #positions(
    { format, strideBytes, vertices, primitiveCount }: TriangleSource,
    used: UsedVertices | undefined,
  ): Float32Array {
    const count = used ? used.vertices.length : primitiveCount * 3;
    const positions = new Float32Array(count * 3).fill(Number.NaN);
    if (!format) return positions;
    const view = this.#bytes.view(vertices);
    const copied = itemsIn(vertices, strideBytes, format.sizeBytes);
    const present = this.#available(used ? count - Number(used.hasMissing) : copied, count, "vertices");
    for (let vertex = 0; vertex < present; vertex++) {
      const offset = (used ? used.vertices[vertex] : vertex) * strideBytes;
      for (let axis = 0; axis < 3; axis++)
        positions[vertex * 3 + axis] = format.component(view, offset, axis);
    }
    return positions;
  }
}

const MISSING_INDEX = 0xffffffff;

interface UsedVertices {
  /** Their numbers in the program's buffer, rising. With `hasMissing`, the last stands for all that were not copied. */
  vertices: Uint32Array;
  hasMissing: boolean;
  highest: number;
}

/** Rewrites indices to count only the vertices that they use, since a mesh may be a small part of its buffer. */
function renumber(indices: Uint32Array, copiedCount: number): UsedVertices {
  let lowest = Number.POSITIVE_INFINITY;
  let highest = 0;
  for (const index of indices) {
    if (index < lowest) lowest = index;
    if (index > highest && index !== MISSING_INDEX) highest = index;
  }
  const end = Math.min(highest + 1, copiedCount);
  const numbers = new Uint32Array(Math.max(0, end - lowest));
  let hasMissing = false;
  for (const index of indices) {
    if (index < end) numbers[index - lowest] = 1;
    else hasMissing = true;
  }
  const vertices = new Uint32Array(Math.min(numbers.length, indices.length) + 1);
  let count = 0;
  for (let at = 0; at < numbers.length; at++) {
    if (numbers[at] === 0) continue;
    vertices[count] = lowest + at;
    numbers[at] = count++;
  }
  for (let at = 0; at < indices.length; at++)
    indices[at] = indices[at] < end ? numbers[indices[at] - lowest] : count;
  return { vertices: vertices.subarray(0, count + Number(hasMissing)), hasMissing, highest };
}
