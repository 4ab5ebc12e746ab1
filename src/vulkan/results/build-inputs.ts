// Turns the bytes that the layer copied at a build into geometry and instances.

import { sumOf } from "../../model/collections.ts";
import { hex64 } from "../../model/common.ts";
import { type AabbGeometry, allocateInstances, type TriangleGeometry } from "../../model/structures.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { ValueOf } from "../../model/wire.ts";
import type { Deferred, GeometryInputs, InstanceInputs } from "../../recorder/build-content.ts";
import type { GeometrySource } from "../protocol/commands.ts";
import { Readback } from "../protocol/readback.ts";
import type { StructureTable } from "../state/structures.ts";
import type { Use } from "./build-order.ts";
import { readInstance } from "./instance-layouts.ts";
import { MISSING_INDEX, renumber, type UsedVertices } from "./used-vertices.ts";
import { type VertexFormat, vertexFormat } from "./vertex-formats.ts";

const GeometryType = { triangles: 0, aabbs: 1, instances: 2 } as const;
const INDEX_BITS: Record<number, 16 | 32 | undefined> = { 0: 16, 1: 32 };
const NO_INDICES = 1000165000;
const POINTER_BYTES = 8;
const BOX_BYTES = 24;
const TRANSFORM_FLOATS = 12;

type Source = ValueOf<typeof GeometrySource>;

/** What one build read. */
export interface CopiedInputs {
  geometries: Source[];
  /** The layer sends these only once it knows that a capture may need them. */
  bytes?: Uint8Array;
}

/** The memory that a build is sure to read. Other attributes may lie between its items. */
export function inputUses({ geometries }: CopiedInputs): Use[] {
  const items = (
    address: bigint,
    count: number,
    strideBytes: number,
    minOverlapBytes = strideBytes,
  ): Use[] =>
    address && count * strideBytes > 0
      ? [{ memory: "inputs", address, sizeBytes: count * strideBytes, minOverlapBytes }]
      : [];
  return geometries.flatMap((source) => {
    const { geometryType, address, primitiveCount: count, strideBytes, firstVertex, maxVertex } = source;
    if (geometryType !== GeometryType.triangles)
      return items(address, count, source.hasPointers ? POINTER_BYTES : strideBytes);
    const indexBytes = (INDEX_BITS[source.indexType] ?? 0) / 8;
    const first = address + BigInt(firstVertex * strideBytes);
    // Which vertices the indices name is not known yet, so only a write to all that they could name counts.
    const reach = Math.max(1, maxVertex + 1 - firstVertex);
    return count === 0
      ? []
      : [
          ...(source.indexType !== NO_INDICES
            ? items(first, reach, strideBytes, reach * strideBytes)
            : items(first, count * 3, strideBytes)),
          ...items(source.indexAddress, count * 3, indexBytes),
          ...items(source.transformAddress, TRANSFORM_FLOATS, Float32Array.BYTES_PER_ELEMENT),
        ];
  });
}

/** How many whole items lie in a view. */
function itemsIn({ byteLength: sizeBytes }: DataView, strideBytes: number, itemBytes: number): number {
  if (sizeBytes < itemBytes) return 0;
  return strideBytes === 0 ? Number.POSITIVE_INFINITY : Math.floor((sizeBytes - itemBytes) / strideBytes) + 1;
}

function floatsAt(view: DataView, offset: number, target: Float32Array): void {
  for (let index = 0; index < target.length; index++)
    target[index] = view.getFloat32(offset + index * 4, true);
}

interface Named {
  name?: string;
}

function defer<Inputs>(
  copied: CopiedInputs,
  warnings: WarningLog,
  structure: Named,
  decode: (decoder: InputDecoder) => Inputs,
): Deferred<Inputs> {
  const heldBytes = sumOf(copied.geometries, ({ data, indices }) => data.sizeBytes + indices.sizeBytes);
  // A layer without memory for its copies sends none of the bytes.
  const arrived = (): Uint8Array | undefined =>
    copied.bytes?.length || !heldBytes ? copied.bytes : undefined;
  return { heldBytes, read: () => decode(new InputDecoder(arrived(), warnings, structure.name)) };
}

export function blasInputs(
  copied: CopiedInputs,
  warnings: WarningLog,
  structure: Named,
): Deferred<GeometryInputs[]> {
  return defer(copied, warnings, structure, (decoder) => copied.geometries.map((it) => decoder.geometry(it)));
}

export function tlasInputs(
  copied: CopiedInputs,
  warnings: WarningLog,
  structure: Named,
  structures: StructureTable,
): Deferred<InstanceInputs> {
  return defer(copied, warnings, structure, (decoder) => {
    const instances = decoder.instances(copied.geometries[0]);
    const unseen = structures.findUnseen(instances.blasAddress);
    if (unseen) {
      warnings.add(
        "structure-unknown",
        `An instance points to ${hex64(unseen)}, in a buffer for structures where none was seen to be created. Unless an extension made one there, create and build the BLAS first.`,
      );
    }
    return instances;
  });
}

/** Decodes the inputs of one build. What could not be copied becomes inactive primitives, and a warning. */
class InputDecoder {
  readonly #bytes: Readback;
  readonly #hasArrived: boolean;
  readonly #warnings: WarningLog;
  readonly #title: string;

  constructor(bytes: Uint8Array | undefined, warnings: WarningLog, structureName: string | undefined) {
    this.#bytes = new Readback(bytes ?? new Uint8Array());
    this.#hasArrived = bytes !== undefined;
    this.#warnings = warnings;
    this.#title = structureName ?? "an unnamed structure";
  }

  geometry(source: Source): GeometryInputs {
    const name = source.name || undefined;
    if (source.geometryType === GeometryType.triangles) return { ...this.#triangles(source), name };
    if (source.geometryType !== GeometryType.aabbs) {
      this.#warnings.add(
        "geometry-unrecorded",
        `A geometry of ${this.#title} is of a kind that is not recorded.`,
      );
    }
    return {
      ...this.#boxes(source),
      name,
      layout: { address: source.address, strideBytes: source.strideBytes },
    };
  }

  instances(source: Source | undefined): InstanceInputs {
    if (source?.geometryType !== GeometryType.instances) return allocateInstances(0);
    const instances = allocateInstances(source.primitiveCount);
    const view = this.#bytes.view(source.data);
    const count = this.#available(
      itemsIn(view, source.strideBytes, source.strideBytes),
      instances.count,
      "instances",
    );
    let moves = false;
    for (let index = 0; index < count; index++)
      moves = readInstance(view, source.strideBytes, index, instances) || moves;
    if (moves)
      this.#warnings.add(
        "motion-unrecorded",
        `The instances of ${this.#title} are recorded as they stand at time 0.`,
      );
    return instances;
  }

  #available(copied: number, wanted: number, what: string): number {
    if (copied < wanted && !this.#hasArrived) {
      this.#warnings.add(
        "inputs-lost",
        `A build of ${this.#title} is inactive here: its inputs were lost. If the program ended, or its GPU failed or ran out of memory, capture an earlier frame, with --frame.`,
      );
    } else if (copied < wanted) {
      this.#warnings.add(
        "inputs-missing",
        `Some ${what} of ${this.#title} lie outside their buffer or past maxVertex, and are inactive here. Check the build's addresses and counts.`,
      );
    }
    return Math.min(copied, wanted);
  }

  #boxes(source: Source): AabbGeometry {
    const boxes = new Float32Array(source.primitiveCount * 6).fill(Number.NaN);
    const view = this.#bytes.view(source.data);
    const wanted = source.geometryType === GeometryType.aabbs ? source.primitiveCount : 0;
    const count = this.#available(itemsIn(view, source.strideBytes, BOX_BYTES), wanted, "boxes");
    for (let box = 0; box < count; box++)
      floatsAt(view, box * source.strideBytes, boxes.subarray(box * 6, box * 6 + 6));
    return { kind: "aabbs", flags: source.flags, boxes };
  }

  #triangles(source: Source): GeometryInputs {
    const { flags, strideBytes, maxVertex, firstVertex, primitiveCount } = source;
    const [format, indexBits] = [vertexFormat(source.vertexFormat), INDEX_BITS[source.indexType]];
    const knowsIndices = indexBits !== undefined || source.indexType === NO_INDICES;
    if (source.extended) {
      this.#warnings.add(
        "geometry-unrecorded",
        `The motion or displacement of ${this.#title} is not recorded; replay sees plain triangles.`,
      );
    }
    if (source.hasMicromap)
      this.#warnings.add(
        "micromap-content",
        "What opacity micromaps hold is not recorded; replay sees plain triangles.",
      );
    if (!format || !knowsIndices)
      this.#warnings.add(
        "geometry-unrecorded",
        `The ${format ? "index type" : "vertex format"} of ${this.#title} is unknown to rayscope, so its triangles are inactive here.`,
      );
    const indices = indexBits && this.#indices(source, indexBits);
    const vertices = this.#bytes.view(source.data);
    const copiedCount = source.gatheredStrideBytes
      ? source.gatheredLimit
      : itemsIn(vertices, strideBytes, format?.sizeBytes ?? 1);
    const used = indices && renumber(indices, copiedCount);
    const positions = this.#positions(source, knowsIndices ? format : undefined, copiedCount, used);
    const geometry: TriangleGeometry = { kind: "triangles", flags, positions, indices };
    const transform = this.#bytes.view(source.transform);
    if (
      source.transformAddress &&
      this.#available(itemsIn(transform, 0, TRANSFORM_FLOATS * 4), 1, "transforms")
    ) {
      geometry.transform = new Float32Array(TRANSFORM_FLOATS);
      floatsAt(transform, 0, geometry.transform);
    }
    const layout = {
      address: source.address,
      strideBytes,
      vertexFormat: format?.name,
      maxVertex,
      highestVertex:
        primitiveCount > 0 && knowsIndices
          ? firstVertex + (used?.highest ?? primitiveCount * 3 - 1)
          : undefined,
      indexBits,
      indexAddress: source.indexAddress || undefined,
      transformAddress: source.transformAddress || undefined,
    };
    return { ...geometry, layout };
  }

  #indices(source: Source, bits: 16 | 32): Uint32Array {
    const view = this.#bytes.view(source.indices);
    const indices = new Uint32Array(source.primitiveCount * 3).fill(MISSING_INDEX);
    const count = this.#available(itemsIn(view, bits / 8, bits / 8), indices.length, "indices");
    for (let at = 0; at < count; at++)
      indices[at] = bits === 16 ? view.getUint16(at * 2, true) : view.getUint32(at * 4, true);
    return indices;
  }

  #positions(
    { strideBytes, gatheredStrideBytes, data, primitiveCount }: Source,
    format: VertexFormat | undefined,
    copiedCount: number,
    used: UsedVertices | undefined,
  ): Float32Array {
    const count = used ? used.vertices.length + Number(used.hasMissing) : primitiveCount * 3;
    const positions = new Float32Array(count * 3).fill(Number.NaN);
    if (!format) return positions;
    const view = this.#bytes.view(data);
    const present = this.#available(used ? used.vertices.length : copiedCount, count, "vertices");
    const places = gatheredStrideBytes ? used?.corners : used?.vertices;
    for (let vertex = 0; vertex < present; vertex++) {
      const offset = (places ? places[vertex] : vertex) * (gatheredStrideBytes || strideBytes);
      for (let axis = 0; axis < 3; axis++)
        positions[vertex * 3 + axis] = format.component(view, offset, axis);
    }
    return positions;
  }
}
