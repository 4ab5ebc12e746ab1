import { sumOf } from "../model/collections.ts";
import { type ContentHasher, geometryHash, instancesHash } from "../model/hashes.ts";
import {
  type Build,
  type Geometry,
  type GeometryLayout,
  type Instances,
  primitiveCount,
  type StructureType,
} from "../model/structures.ts";
import { checkGeometry, checkInstances } from "./checks.ts";

export type InstanceInputs = Omit<Instances, "blas">;
export type GeometryInputs = Geometry & { name?: string; layout?: GeometryLayout };

/** Inputs that are worked out only if a capture comes to need them, as those of most frames never are. */
export interface Deferred<Inputs> {
  /** The memory that `read` keeps alive. */
  heldBytes: number;
  read(): Inputs;
}

interface Settled {
  summary: Pick<Build, "geometries" | "instanceCount" | "contentHash">;
  /** The tracker removes these once it has written them. */
  geometries?: Geometry[];
  instances?: InstanceInputs;
}

const INSTANCE_BYTES = 64;

/** What a build put in a structure. Copies of the structure share it. */
export class BuildContent {
  readonly type: StructureType;
  readonly heldBytes: number;
  #state: Settled | (() => Settled);

  static ofBlas(inputs: GeometryInputs[] | Deferred<GeometryInputs[]>, hash: ContentHasher): BuildContent {
    const { heldBytes, read } =
      "read" in inputs ? inputs : { heldBytes: geometryBytes(inputs), read: () => inputs };
    return new BuildContent("blas", heldBytes, () => {
      const given = read();
      given.forEach(checkGeometry);
      const infos = given.map((it) => ({
        kind: it.kind,
        flags: it.flags,
        primitiveCount: primitiveCount(it),
        name: it.name,
        layout: it.layout,
      }));
      const geometries = given.map(({ layout: _, name: __, ...geometry }) => geometry);
      return {
        summary: { geometries: infos, instanceCount: 0, contentHash: geometryHash(hash, geometries) },
        geometries,
      };
    });
  }

  static ofTlas(inputs: InstanceInputs | Deferred<InstanceInputs>, hash: ContentHasher): BuildContent {
    const { heldBytes, read } =
      "read" in inputs ? inputs : { heldBytes: inputs.count * INSTANCE_BYTES, read: () => inputs };
    return new BuildContent("tlas", heldBytes, () => {
      const instances = read();
      checkInstances(instances);
      return {
        summary: {
          geometries: [],
          instanceCount: instances.count,
          contentHash: instancesHash(hash, instances),
        },
        instances,
      };
    });
  }

  /** Its content is not known, so it equals no other. */
  static ofMicromap(sequence: number, hash: ContentHasher): BuildContent {
    const summary = { geometries: [], instanceCount: 0, contentHash: hash([Float64Array.of(sequence)]) };
    return new BuildContent("micromap", 0, () => ({ summary }));
  }

  private constructor(type: StructureType, heldBytes: number, settle: () => Settled) {
    this.type = type;
    this.heldBytes = heldBytes;
    this.#state = settle;
  }

  settle(): Settled {
    if (typeof this.#state === "function") this.#state = this.#state();
    return this.#state;
  }
}

function geometryBytes(geometries: Geometry[]): number {
  const arrays = geometries.flatMap((it) => (it.kind === "aabbs" ? [it.boxes] : [it.positions, it.indices]));
  return sumOf(arrays, (array) => array?.byteLength ?? 0);
}
