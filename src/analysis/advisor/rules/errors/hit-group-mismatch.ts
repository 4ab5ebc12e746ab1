import { NONE } from "../../../../model/common.ts";
import { hitRecord } from "../../../../model/dispatches.ts";
import { RayFlag } from "../../../../model/flags.ts";
import type { ShaderGroup } from "../../../../model/pipelines.ts";
import { type RayBatch, RayKind } from "../../../../model/rays.ts";
import type { Context } from "../support/context.ts";
import { groupAt } from "../support/records.ts";
import type { Rule } from "../support/rule.ts";
import { probe, sampledPaths } from "../support/sampled-paths.ts";
import { byFix, type Case, instanceCulprit } from "../support/wording.ts";

const CONTENTS: Record<Exclude<ShaderGroup["type"], "unknown">, string> = {
  triangles: "triangles",
  procedural: "procedural boxes",
  general: "ray generation, miss or callable shaders",
};
const FIX =
  "Correct the instance's record offset, or the ray's offset and stride. A hit runs the record at the instance's offset + the ray's offset + stride × geometry index.";

async function mismatches(context: Context, rays: RayBatch): Promise<Case[]> {
  const { capture, replay, blases } = context;
  const dispatch = capture.dispatches[rays.dispatch];
  const table = dispatch.bindingTables?.hit;
  const { groups, stages } = context.pipelineOf(dispatch) ?? {};
  if (!table?.groups || !groups) return [];
  const hasBoxes = blases.some(({ geometries }) => geometries.some(({ kind }) => kind === "aabbs"));
  if (!hasBoxes && table.groups.every((group) => group < 0 || groups[group]?.type === "triangles")) return [];

  // Without its intersection shader a box is never hit, so this asks what the rays meet, not what they recorded.
  const rows = [...rays.kind.keys()].filter((row) => rays.kind[row] === RayKind.trace);
  const met = await probe(context, rays, rows, () => {});
  const cases = new Map<string, Case | undefined>();
  for (const [at, row] of rows.entries()) {
    const [instance, geometry] = [met.instance[at], met.geometry[at]];
    const skipsShader = rays.flags[row] & RayFlag.skipClosestHit;
    const key = [
      rays.tlas[row],
      instance,
      geometry,
      rays.sbtOffset[row],
      rays.sbtStride[row],
      skipsShader,
    ].join();
    if (instance === NONE || cases.has(key)) continue;
    cases.set(key, undefined);
    const scene = await replay.describe(rays.tlas[row], dispatch.sequence);
    const holds =
      scene.blases[scene.instances.blas[instance]].geometries[geometry].kind === "aabbs"
        ? "procedural"
        : "triangles";
    const { sbtOffset } = await context.instances(rays.tlas[row]);
    const record = hitRecord(rays, row, sbtOffset[instance], geometry);
    const group = groups[groupAt(table, record) ?? -1];
    if (!group || group.type === "unknown") continue;
    if (group.type === holds || (holds === "triangles" && skipsShader)) continue;
    const shader = stages?.[group.intersection ?? group.closestHit ?? group.general ?? -1]?.name;
    cases.set(key, {
      object: {
        ...instanceCulprit(context, scene, instance),
        geometry,
        dispatch: rays.dispatch,
        launch: rays.launch[row],
      },
      fault:
        `holds ${CONTENTS[holds]}, but its table offset of ${sbtOffset[instance]} leads rays to hit record ${record}, ` +
        `which is for ${CONTENTS[group.type]}${shader ? ` (${shader})` : ""}`,
      fix: FIX,
    });
  }
  return [...cases.values()].flatMap((found) => found ?? []);
}

export const hitGroupMismatch: Rule = {
  id: "hit-group-mismatch",
  summary: "Rays reach a hit record whose shader group is for another kind of geometry",
  needs: ["tables", "rays", "scene"],
  async find(context) {
    const cases: Case[][] = [];
    for (const { rays } of await sampledPaths(context)) cases.push(await mismatches(context, rays));
    return byFix("error", cases.flat());
  },
};
