// Feeds the builds and copies of one finished submit to the recorder.

import type { BuildContext, RecordedStructure } from "../../recorder/structure-tracker.ts";
import type { Readback } from "../protocol/readback.ts";
import type { BuildOperation, BuildSource, CopyOperation } from "../state/operations.ts";
import { blasInputs, tlasInputs } from "./build-inputs.ts";
import type { BuildOrder } from "./build-order.ts";
import type { ExecutionContext } from "./context.ts";

export class StructureChanges {
  readonly #context: ExecutionContext;
  readonly #readback: Readback;
  readonly #order: BuildOrder;

  constructor(context: ExecutionContext, readback: Readback, order: BuildOrder) {
    this.#context = context;
    this.#readback = readback;
    this.#order = order;
  }

  apply(operation: BuildOperation | CopyOperation, where: BuildContext): void {
    if (operation.type === "copy") this.#copy(operation, where);
    else this.#order.noteWrites(operation.builds.flatMap((build) => this.#build(build, where) ?? []));
  }

  #copy({ source: from, target, compact, compactedSize }: CopyOperation, where: BuildContext): void {
    const { recorder, structures } = this.#context;
    const source = structures.source(from);
    if (source && target) {
      const queried = this.#readback.queryResult(compactedSize);
      const compactedBytes = queried === undefined ? undefined : Number(queried);
      const written = structures.write(target, compact ? compactedBytes : source.sizeBytes);
      const missingBarrierAfter = this.#unawaited(source);
      recorder.copyStructure(source, written, { ...where, compact, missingBarrierAfter });
      this.#order.noteWrites([written]);
    } else if (target) structures.clear(target);
  }

  #build(source: BuildSource, where: BuildContext): RecordedStructure | undefined {
    const { type, target, flags, requiredBytes, scratch, inputs } = source;
    const { recorder, structures } = this.#context;
    if (!target) {
      recorder.warnings.add(
        "structure-unknown",
        "A structure was created by a command that is newer than the layer, so its builds are left out. Update rayscope.",
      );
      return undefined;
    }
    const structure = structures.write(target, requiredBytes);
    const updateFrom = structures.source(source.updateFrom);
    const missingBarrierAfter = this.#unawaited(updateFrom);
    const options = { flags, requiredBytes, scratch, updateFrom, missingBarrierAfter, ...where };
    if (type === "blas") {
      recorder.buildBlas(structure, blasInputs(inputs, recorder.warnings, structure), options);
    } else {
      recorder.buildTlas(structure, tlasInputs(inputs, recorder.warnings, structure), {
        ...options,
        instanceAddress: inputs.geometries[0]?.address,
        stillBuilding: this.#order.unawaited("build"),
      });
    }
    return structure;
  }

  #unawaited(input: RecordedStructure | undefined): RecordedStructure[] {
    return this.#order.racesWith("build", input) ? [input] : [];
  }
}
