import type { Capture } from "../../model/capture.ts";
import { type BuildIndex, hex64, type StructureIndex } from "../../model/common.ts";
import { structureName } from "../../model/scene.ts";
import { determinant } from "../../model/space.ts";
import type { Instances } from "../../model/structures.ts";
import { counted } from "../../model/units.ts";
import type { UnnamedFinding } from "../advisor/identity.ts";
import { hasUnreadInstances, lacksBuilds, lacksStructures } from "./gaps.ts";

// Below this share of the volume that its axes could span, 32-bit floats cannot invert a matrix.
const MIN_VOLUME = 2 ** -23;

const FAULTS = {
  unknownAddress: {
    rule: "stale-blas",
    fix: "Ask for the BLAS's address again after compacting, copying or recreating it. Give unused instances address 0.",
  },
  notBlas: { rule: "stale-blas", fix: "Point the instance at a bottom-level structure." },
  unbuilt: {
    rule: "stale-blas",
    fix: "Build the BLAS, and wait for that, before the TLAS. Until then, give the instance address 0.",
  },
  destroyed: {
    rule: "stale-blas",
    fix: "Rebuild the TLAS without the BLAS, and let the GPU finish with the old one, before destroying the BLAS.",
  },
  notFinite: {
    rule: "singular-transform",
    fix: "Look for an unset matrix or a division by zero where the transform is computed.",
  },
  collapsed: {
    rule: "singular-transform",
    fix: "To hide an instance, set its mask or its BLAS address to 0. To flatten one, keep a small scale on each axis.",
  },
} as const;

type Fault = keyof typeof FAULTS;

function transformFault({ transform: m, mask }: Instances, instance: number): Fault | undefined {
  const at = instance * 12;
  let total = 0;
  for (let element = at; element < at + 12; element++) total += m[element];
  if (!Number.isFinite(total)) return "notFinite";
  if (mask[instance] === 0) return undefined;
  let rowLengths = 1;
  let columnLengths = 1;
  for (let line = 0; line < 3; line++) {
    rowLengths *= m[at + line * 4] ** 2 + m[at + line * 4 + 1] ** 2 + m[at + line * 4 + 2] ** 2;
    columnLengths *= m[at + line] ** 2 + m[at + 4 + line] ** 2 + m[at + 8 + line] ** 2;
  }
  const volume = Math.sqrt(Math.min(rowLengths, columnLengths));
  return Math.abs(determinant(m, at)) <= MIN_VOLUME * volume ? "collapsed" : undefined;
}

/** Only a capture of API calls can tell. */
function neverBuilt(capture: Capture): Set<StructureIndex> {
  const { structures, builds } = capture;
  if (!builds.some(({ scratch }) => scratch) || lacksBuilds(capture)) return new Set();
  const unbuilt = new Set([...structures.keys()].filter((index) => !structures[index].omittedBuilds));
  for (const { structure } of builds) unbuilt.delete(structure);
  return unbuilt;
}

class VersionCheck {
  readonly #capture: Capture;
  readonly #tlasBuild: BuildIndex;
  readonly #instances: Instances;
  /** The last dispatch that traced this version, or -1. */
  readonly #lastDispatch: number;
  readonly #knowsAllTargets: boolean;
  readonly #unbuilt: ReadonlySet<StructureIndex>;

  constructor(
    capture: Capture,
    tlasBuild: BuildIndex,
    instances: Instances,
    unbuilt: ReadonlySet<StructureIndex>,
  ) {
    this.#unbuilt = unbuilt;
    this.#capture = capture;
    this.#tlasBuild = tlasBuild;
    this.#instances = instances;
    this.#lastDispatch = capture.dispatches.findLastIndex(({ tlasBuilds }) => tlasBuilds.includes(tlasBuild));
    // A TLAS that is no longer traced may outlive its BLASes, and the capture lists only those that lived in its frames.
    const isLeftOver = capture.builds[tlasBuild].beforeTrigger && this.#lastDispatch < 0;
    this.#knowsAllTargets = !isLeftOver && !lacksStructures(capture);
  }

  findings(): Map<Fault, UnnamedFinding> {
    const { count, blasAddress } = this.#instances;
    const found = new Map<Fault, { first: number; count: number }>();
    const add = (fault: Fault | undefined, instance: number): void => {
      if (fault)
        found.set(fault, {
          first: found.get(fault)?.first ?? instance,
          count: (found.get(fault)?.count ?? 0) + 1,
        });
    };
    for (let instance = 0; instance < count; instance++) {
      if (blasAddress[instance] === 0n) continue;
      add(this.#targetFault(instance), instance);
      add(transformFault(this.#instances, instance), instance);
    }
    return new Map(
      [...found].map(([fault, { first, count }]) => [fault, this.#finding(fault, first, count)]),
    );
  }

  #targetFault(instance: number): Fault | undefined {
    const { structures, dispatches } = this.#capture;
    const target = structures[this.#instances.blas[instance]];
    if (!target) return this.#knowsAllTargets ? "unknownAddress" : undefined;
    if (target.type !== "blas") return "notBlas";
    if (this.#knowsAllTargets && this.#unbuilt.has(this.#instances.blas[instance])) return "unbuilt";
    const { destroyedAt = Number.POSITIVE_INFINITY } = target;
    return destroyedAt < dispatches[this.#lastDispatch]?.sequence ? "destroyed" : undefined;
  }

  #describe(fault: Fault, target: string): string {
    // A driver's file also lacks structures that were not finished, or failed the driver's own checks.
    const absence =
      this.#capture.format === "rra" ? "the file has no BLAS" : "no BLAS lived when the TLAS was built";
    return {
      unknownAddress: `points to ${target}, where ${absence}`,
      notBlas: `points to ${target}, which is a TLAS`,
      unbuilt: `points to ${target}, which was created but never built`,
      destroyed: `points to ${target}, which was destroyed before dispatch ${this.#lastDispatch} traced it`,
      notFinite: `(${target}) has a transform with an infinite or NaN element`,
      collapsed: `(${target}) has a transform that cannot be inverted`,
    }[fault];
  }

  #finding(fault: Fault, instance: number, count: number): UnnamedFinding {
    const capture = this.#capture;
    const tlasBuild = this.#tlasBuild;
    const tlas = capture.builds[tlasBuild].structure;
    const tlasName = structureName(capture, tlas);
    const blas = this.#instances.blas[instance];
    const structure = blas < capture.structures.length ? blas : undefined;
    const name =
      structure === undefined
        ? hex64(this.#instances.blasAddress[instance])
        : structureName(capture, structure);
    const others = count > 1 ? ` ${counted(count, "instance")} have this fault.` : "";
    return {
      ...FAULTS[fault],
      subject: fault,
      severity: "error",
      message: `Instance ${instance} of ${tlasName} ${this.#describe(fault, name)}.${others}`,
      objects: [
        { kind: "instance", name, structure, tlasBuild, instance },
        { kind: "tlas", name: tlasName, structure: tlas, build: tlasBuild },
      ],
      evidence: [{ name: "instances", value: count, unit: "count", provenance: "measured" }],
    };
  }
}

/** One finding per TLAS and kind of fault, from the first version that has it. */
export async function instanceFindings(capture: Capture): Promise<UnnamedFinding[]> {
  const findings = new Map<string, UnnamedFinding>();
  const unbuilt = neverBuilt(capture);
  for (const [build, { structure }] of capture.builds.entries()) {
    if (capture.structures[structure].type !== "tlas" || hasUnreadInstances(capture, build)) continue;
    const check = new VersionCheck(capture, build, await capture.readInstances(build), unbuilt);
    for (const [fault, finding] of check.findings()) {
      if (!findings.has(`${structure} ${fault}`)) findings.set(`${structure} ${fault}`, finding);
    }
  }
  return [...findings.values()];
}
