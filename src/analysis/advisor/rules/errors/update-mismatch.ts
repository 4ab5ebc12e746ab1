import { BuildFlag } from "../../../../model/flags.ts";
import { lacksInputs } from "../../../validation/gaps.ts";
import type { Context, Version } from "../support/context.ts";
import { sameIndices } from "../support/motion.ts";
import type { Rule } from "../support/rule.ts";
import { updatesWithSources } from "../support/updates.ts";
import { byFix, type Case, structureCulprit } from "../support/wording.ts";

const FIXED: [what: string, read: (version: Version) => unknown][] = [
  ["the build flags", ({ flags }) => flags & ~BuildFlag.allowUpdate],
  ["the number of instances", ({ instanceCount }) => instanceCount],
  ["the number or kind of geometries", ({ geometries }) => geometries.map(({ kind }) => kind)],
  ["the number of primitives", ({ geometries }) => geometries.map(({ primitiveCount }) => primitiveCount)],
  ["the geometry flags", ({ geometries }) => geometries.map(({ flags }) => flags)],
  ["the vertex format", ({ geometries }) => geometries.map(({ layout }) => layout?.vertexFormat)],
  ["maxVertex", ({ geometries }) => geometries.map(({ layout }) => layout?.maxVertex)],
  ["the index type", ({ geometries }) => geometries.map(({ layout }) => layout?.indexBits)],
  [
    "whether there is a transform",
    ({ geometries }) => geometries.map(({ layout }) => Boolean(layout?.transformAddress)),
  ],
];

async function difference(
  { capture }: Context,
  source: Version,
  update: Version,
): Promise<string | undefined> {
  const [what] = FIXED.find(([, read]) => String(read(source)) !== String(read(update))) ?? [];
  // What stands in for an input that was not recorded need not match.
  if (what || lacksInputs(capture) || update.type === "tlas" || source.contentHash === update.contentHash)
    return what;
  const [old, now] = await Promise.all([source, update].map(({ index }) => capture.readGeometry(index)));
  return old.length === now.length && now.some((geometry, index) => !sameIndices(geometry, old[index]))
    ? "the indices"
    : undefined;
}

export const updateMismatch: Rule = {
  id: "update-mismatch",
  summary: "An update changes more than positions",
  needs: ["history"],
  async find(context) {
    const cases: Case[] = [];
    for (const { source, update } of updatesWithSources(context)) {
      const what = await difference(context, source, update);
      if (!what) continue;
      cases.push({
        object: structureCulprit(context, update),
        fault: `has an update that changes ${what}`,
        fix: "Do a full build whenever anything changes but positions, boxes, transforms and instances (VUIDs 03758 to 03769).",
      });
    }
    return byFix("error", cases);
  },
};
