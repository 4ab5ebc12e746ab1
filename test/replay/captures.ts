import { emptyTables } from "../../src/model/capture.ts";
import { addRayTotals, emptyRayTotals } from "../../src/model/dispatches.ts";
import { memorySink } from "../../src/model/sink.ts";
import { primitiveCount } from "../../src/model/structures.ts";
import { instancesOf } from "./scenes.ts";

/** Writes a capture event by event, with full control over what the recorder would derive. */
export function captureScript(sink = memorySink()) {
  const tables = emptyTables();
  let sequence = 0;
  const addBuild = (type, { structure = tables.structures.length, name, tree, ...fields }) => {
    tables.structures[structure] ??= { type, name };
    const index = tables.builds.length;
    const defaults = {
      kind: "build",
      flags: 0,
      geometries: [],
      instanceCount: 0,
      contentHash: BigInt(index),
    };
    tables.builds.push({ ...defaults, structure, sequence: sequence++, hasTree: Boolean(tree), ...fields });
    if (tree) sink.writeTree(index, tree);
    return index;
  };
  return {
    tables,
    blas(geometries, fields = {}) {
      const infos = geometries.map((one) => ({
        kind: one.kind,
        flags: one.flags,
        primitiveCount: primitiveCount(one),
      }));
      const build = addBuild("blas", { ...fields, geometries: infos });
      sink.writeGeometry(BigInt(build), geometries);
      return build;
    },
    tlas(rows, fields = {}) {
      const build = addBuild("tlas", { ...fields, instanceCount: rows.length });
      sink.writeInstances(build, instancesOf(rows));
      return build;
    },
    dispatch(batches, fields = {}) {
      const totals = emptyRayTotals();
      for (const batch of batches) {
        sink.writeRays({ ...batch, dispatch: tables.dispatches.length, firstRay: totals.rayCount });
        addRayTotals(totals, batch);
      }
      const named = new Set(batches.flatMap(({ tlas }) => [...new Set(tlas)]));
      tables.dispatches.push({
        kind: "ray-tracing",
        sequence: sequence++,
        size: [totals.rayCount, 1, 1],
        resolutionScale: 1,
        lostRayCount: 0,
        tlasBuilds: [...named].filter((build) => tables.builds[build]),
        ...totals,
        ...fields,
      });
    },
    finish: () => sink.finish(tables),
  };
}
