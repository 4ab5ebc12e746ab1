import { sumOf } from "../../../../model/collections.ts";
import { primitiveCount, triangleCorners } from "../../../../model/structures.ts";
import { counted } from "../../../../model/units.ts";
import type { Context, Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { isInactiveTriangle } from "../support/survey.ts";
import { updatesWithSources } from "../support/updates.ts";
import { byFix, type Case, structureCulprit } from "../support/wording.ts";

/** Per primitive or instance, whether it is inactive. */
async function inactivity(context: Context, { type, index }: Version): Promise<Uint8Array[]> {
  if (type === "tlas")
    return [
      Uint8Array.from((await context.instances(index)).blasAddress, (address) => Number(address === 0n)),
    ];
  return (await context.capture.readGeometry(index)).map((geometry) => {
    const corners = geometry.kind === "aabbs" ? geometry.boxes : triangleCorners(geometry);
    return new Uint8Array(primitiveCount(geometry)).map((_, primitive) =>
      Number(
        geometry.kind === "aabbs"
          ? Number.isNaN(corners[primitive * 6])
          : isInactiveTriangle(corners, primitive * 9),
      ),
    );
  });
}

export const updateChangesActivity: Rule = {
  id: "update-changes-activity",
  summary: "An update switches a primitive or instance between active and inactive",
  needs: ["history", "inputs"],
  yieldsTo: ["update-mismatch"],
  async find(context) {
    const cases: Case[] = [];
    for (const { source, update } of updatesWithSources(context)) {
      if (source.contentHash === update.contentHash) continue;
      const [old, now] = [await inactivity(context, source), await inactivity(context, update)];
      const switched = now.map(
        (own, geometry) => own.filter((state, at) => state !== (old[geometry]?.[at] ?? state)).length,
      );
      const count = sumOf(switched, Number);
      if (count === 0) continue;
      cases.push({
        object: structureCulprit(context, update),
        fault: `has an update that switches ${counted(count, update.type === "tlas" ? "instance" : "primitive")} between active and inactive`,
        fix: "Do a full build for that. In updates, hide a triangle by collapsing it and an instance by a mask of 0 (VUIDs 03663 and 03664).",
      });
    }
    return byFix("error", cases);
  },
};
