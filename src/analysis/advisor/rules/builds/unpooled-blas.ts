import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { capitalised } from "../../../../model/names.ts";
import type { Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { measured, structureCulprit, titles } from "../support/wording.ts";

const MIN_BLASES = 16;
/** A larger block fills its pages, or is a pool that holds other things too. */
const SMALL_ALLOCATION_BYTES = 1024 * 1024;

export const unpooledBlas: Rule = {
  id: "unpooled-blas",
  summary: "Many small BLASes have a memory allocation each",
  needs: ["allocations"],
  find(context) {
    const allocationOf = ({ structure }: Version): { id?: number; sizeBytes?: number } =>
      context.capture.structures[structure].allocation ?? {};
    const bytesOf = (blas: Version): number => allocationOf(blas).sizeBytes ?? Infinity;
    const alone = groupsOf(
      context.blases.filter((blas) => context.isAlive(blas)),
      (blas) => allocationOf(blas).id,
    )
      .flatMap((sharers) => (sharers.length === 1 ? sharers : []))
      .filter((blas) => bytesOf(blas) < SMALL_ALLOCATION_BYTES);
    if (alone.length < MIN_BLASES) return [];
    const objects = alone.map((blas) => structureCulprit(context, blas));
    return [
      {
        severity: "hint",
        message: `${capitalised(titles(objects))} each have a small memory allocation of their own. Each is rounded up to whole pages, and rays that pass between them may miss the TLB more often.`,
        objects,
        evidence: [
          measured("allocations", alone.length),
          measured("their mean size", Math.round(sumOf(alone, bytesOf) / alone.length), "bytes"),
        ],
        fix: "Place them side by side in a few large buffers, at offsets that are multiples of 256 bytes.",
      },
    ];
  },
};
