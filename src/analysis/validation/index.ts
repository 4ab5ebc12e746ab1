import type { Capture } from "../../model/capture.ts";
import type { BuildIndex, StructureIndex } from "../../model/common.ts";
import { structureName } from "../../model/scene.ts";
import { formatCount } from "../../model/units.ts";
import type { Culprit, Finding } from "../advisor/findings.ts";
import { identify, type UnnamedFinding } from "../advisor/identity.ts";
import { instanceFindings } from "./instances.ts";
import { blasFaults, type TreeFault, tlasFaults, topBoxes } from "./trees.ts";

const TREE_FIX =
  "Check the build's barriers, scratch memory and inputs with the validation layer, and that nothing else writes " +
  "to the structure's buffer. If they are right, report the file to the driver's developers.";

function treeFinding(capture: Capture, build: BuildIndex, fault: TreeFault): UnnamedFinding {
  const { structure } = capture.builds[build];
  const { type } = capture.structures[structure];
  const { description, count, node, nodeOffset, slot, geometry, primitive } = fault;
  const name = structureName(capture, structure);
  const item: Partial<Culprit> =
    type === "blas" ? { geometry, primitive } : { tlasBuild: build, instance: primitive };
  const object = { kind: type, name, structure, build, ...item };
  const place = nodeOffset === undefined ? "" : ` (at byte ${nodeOffset})`;
  const others = count > 1 ? ` The tree has this fault in at least ${formatCount(count)} places.` : "";
  return {
    rule: "invalid-tree",
    severity: "error",
    message: `In ${name}, child ${slot} of node ${node}${place} ${description}.${others}`,
    subject: object,
    objects: [object],
    evidence: [{ name: "faulty nodes", value: count, unit: "count", provenance: "measured" }],
    fix: TREE_FIX,
  };
}

async function treeFindings(capture: Capture): Promise<UnnamedFinding[]> {
  const findings: UnnamedFinding[] = [];
  const blasBoxes = new Map<StructureIndex, Float32Array>();
  for (const type of ["blas", "tlas"]) {
    for (const [build, { structure, hasTree }] of capture.builds.entries()) {
      const tree = hasTree && capture.structures[structure].type === type && (await capture.readTree(build));
      if (!tree) continue;
      if (type === "blas") blasBoxes.set(structure, topBoxes(tree));
      const faults =
        type === "blas"
          ? blasFaults(tree, await capture.readGeometry(build))
          : tlasFaults(tree, await capture.readInstances(build), blasBoxes);
      for (const fault of faults) findings.push(treeFinding(capture, build, fault));
    }
  }
  return findings;
}

export async function invalidStructures(capture: Capture): Promise<UnnamedFinding[]> {
  return [...(await instanceFindings(capture)), ...(await treeFindings(capture))];
}

/**
 * Errors in a driver's trees (`invalid-tree`) and in instances (`stale-blas`, `singular-transform`).
 * Reads no rays and builds no trees.
 */
export async function validate(capture: Capture): Promise<Finding[]> {
  return identify(capture, await invalidStructures(capture));
}
