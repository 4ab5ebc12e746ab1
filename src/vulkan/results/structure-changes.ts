// Feeds the builds and copies of one finished submit to the recorder.

import { Stage, Tracepoint } from "../../model/timeline.ts";
import type { BuildContext, RecordedStructure } from "../../recorder/structure-tracker.ts";
import type { Readback } from "../protocol/readback.ts";
import type { BuildOperation, BuildSource, CopyOperation } from "../state/operations.ts";
import { blasInputs, tlasInputs } from "./build-inputs.ts";
import type { BuildOrder } from "./build-order.ts";
import type { ExecutionContext } from "./context.ts";
import type { SpanDetails } from "./queue-timeline.ts";

export class StructureChanges {
  readonly #context: ExecutionContext;
  readonly #readback: Readback;
  readonly #order: BuildOrder;

  constructor(context: ExecutionContext, readback: Readback, order: BuildOrder) {
    this.#context = context;
    this.#readback = readback;
    this.#order = order;
  }

  copy({ source: from, target, compact, compactedSize }: CopyOperation, where: BuildContext): SpanDetails {
    const { recorder, structures } = this.#context;
    const batch = this.#context.nextBatch();
    const source = structures.source(from);
    if (source && target) {
      const queried = this.#readback.queryResult(compactedSize);
      const compactedBytes = queried === undefined ? undefined : Number(queried);
      const written = structures.write(target, compact ? compactedBytes : source.sizeBytes);
      const missingBarrierAfter = this.#unawaited([source]);
      recorder.copyStructure(source, written, { ...where, batch, compact, missingBarrierAfter });
      this.#order.noteWrites([written]);
    } else if (target) structures.clear(target);
    return { stage: Stage.build, name: Tracepoint.copy, batch };
  }

  build({ builds }: BuildOperation, where: BuildContext): SpanDetails {
    const batch = this.#context.nextBatch();
    this.#order.noteWrites(builds.flatMap((build) => this.#buildOne(build, { ...where, batch }) ?? []));
    const tlasCount = builds.filter((build) => build.type === "tlas").length;
    const args = { n_tlas: tlasCount, n_blas: builds.length - tlasCount };
    // Drivers that build with shaders compile them for the first build.
    return { stage: Stage.build, name: Tracepoint.build, args, batch, firstUse: batch === 0 || undefined };
  }

  #buildOne(source: BuildSource, where: BuildContext): RecordedStructure | undefined {
    const { type, target, updateFrom: from, geometries, ...details } = source;
    const { recorder, structures } = this.#context;
    if (!target) {
      recorder.warnings.add(
        "structure-unknown",
        "A structure was created by a command that is newer than the layer, so its builds are left out. Update rayscope.",
      );
      return undefined;
    }
    const structure = structures.write(target, source.requiredBytes);
    const updateFrom = structures.source(from);
    const options = { ...details, ...where, updateFrom };
    const copied = {
      readback: this.#readback,
      geometries,
      warnings: recorder.warnings,
      name: structure.name,
    };
    // What has been built twice will probably be built again, before any capture needs this version.
    const defer = target.wasBuilt;
    target.wasBuilt = true;

    if (type === "blas") {
      const missingBarrierAfter = this.#unawaited([updateFrom]);
      recorder.buildBlas(structure, blasInputs({ ...copied, defer }), { ...options, missingBarrierAfter });
      return structure;
    }
    // Only its instances tell whether a build that may still be running is one that it needs.
    const mayRace = !this.#order.awaitsAll("build");
    const instances = tlasInputs({ ...copied, defer: defer && !mayRace });
    const addresses = mayRace && "blasAddress" in instances ? [...new Set(instances.blasAddress)] : [];
    recorder.buildTlas(structure, instances, {
      ...options,
      instanceAddress: geometries[0]?.address,
      missingBarrierAfter: this.#unawaited([updateFrom, ...addresses.map((it) => structures.atAddress(it))]),
    });
    return structure;
  }

  #unawaited(inputs: (RecordedStructure | undefined)[]): RecordedStructure[] {
    return inputs.filter((input) => this.#order.racesWith("build", input));
  }
}
