// Feeds the builds and copies of one finished submit to the recorder.

import type { BuildContext, RecordedStructure } from "../../recorder/structure-tracker.ts";
import type { Readback } from "../protocol/readback.ts";
import type { BuildOperation, BuildSource, CopyOperation } from "../state/operations.ts";
import { blasInputs, inputUses, tlasInputs } from "./build-inputs.ts";
import { type BuildOrder, storageOf, type Use, type Write } from "./build-order.ts";
import type { ExecutionContext } from "./context.ts";
import type { MemoryRange } from "./pending-writes.ts";

const written = (memory: Use["memory"], range: MemoryRange): Use => ({
  ...range,
  memory,
  minOverlapBytes: 1,
});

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
      const structure = structures.write(target, compact ? compactedBytes : structures.extentOf(from));
      const missingBarrierAfter = this.#unawaited([source]);
      const memoryRaces = this.#order.memoryRaces(() => [written("storage", storageOf(structure))]);
      recorder.copyStructure(source, structure, { ...where, compact, missingBarrierAfter, memoryRaces });
      this.#order.noteWrites([{ structure }]);
    } else if (target) structures.clear(target);
  }

  #build(source: BuildSource, where: BuildContext): Write | undefined {
    const { type, target, flags, isUpdate, requiredBytes, scratch, inputs } = source;
    const { recorder, structures } = this.#context;
    if (!target) {
      recorder.warnings.add(
        "structure-unknown",
        "A structure was created by a command that is newer than the layer, so its builds are left out. Update rayscope.",
      );
      return undefined;
    }
    const updateFrom = structures.source(source.updateFrom);
    const structure = structures.write(
      target,
      isUpdate ? structures.extentOf(source.updateFrom) : requiredBytes,
    );
    const micromaps = source.micromaps?.map((place) => structures.source(place));
    const missingBarrierAfter = this.#unawaited([updateFrom, ...new Set(micromaps)]);
    const memoryRaces = this.#order.memoryRaces(() => [
      written("scratch", scratch),
      ...(updateFrom === structure ? [] : [written("storage", storageOf(structure))]),
      ...inputUses(inputs),
    ]);
    const options = {
      flags,
      requiredBytes,
      scratch,
      isUpdate,
      updateFrom,
      missingBarrierAfter,
      memoryRaces,
      micromaps,
      submit: where.submit,
      queue: where.queue,
      batch: where.batch,
      label: where.label,
    };
    if (type === "micromap") {
      recorder.buildMicromap(structure, options);
    } else if (type === "blas") {
      recorder.buildBlas(structure, blasInputs(inputs, recorder.warnings, structure), options);
    } else {
      recorder.buildTlas(structure, tlasInputs(inputs, recorder.warnings, structure, structures), {
        ...options,
        instanceAddress: inputs.geometries[0]?.address,
        stillBuilding: this.#order.unawaited("build"),
      });
    }
    return { structure, scratch };
  }

  #unawaited(inputs: (RecordedStructure | undefined)[]): RecordedStructure[] {
    return inputs.filter((input) => this.#order.racesWith("build", input));
  }
}
