// The what-ifs that only a driver can answer, from and to words.

import { chooseStructures } from "../analysis/what-if/choose.ts";
import { describeChoice, describeWhatIf } from "../analysis/what-if/index.ts";
import type { Capture, CaptureTables } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import type { BuildFlag } from "../model/flags.ts";
import { suggestion } from "../model/names.ts";
import type { DriverWhatIf, MeasuredWhatIf, TraceMethod } from "./types.ts";

const FLAG_NAMES: Record<keyof typeof BuildFlag, string> = {
  allowUpdate: "allow-update",
  allowCompaction: "allow-compaction",
  preferFastTrace: "prefer-fast-trace",
  preferFastBuild: "prefer-fast-build",
  lowMemory: "low-memory",
};

/** The options of `measure` that `replay` lacks. A flag's text is `FLAG`, or `FLAG:STRUCTURES`. */
export interface NamedDriverWhatIfs {
  addFlag?: string[];
  removeFlag?: string[];
  compact?: string[];
  traceWith?: TraceMethod;
  sortRays?: boolean;
}

/** Also as Vulkan spells it: `VK_BUILD_ACCELERATION_STRUCTURE_LOW_MEMORY_BIT_KHR`. */
function flagNamed(name: string): keyof typeof BuildFlag {
  const bare = (text: string): string =>
    text
      .toLowerCase()
      .replace(/[^a-z]/g, "")
      .replace(/^(vkbuildaccelerationstructure)?(prefer)?|(bit)?(khr)?$/g, "");
  const flags = Object.keys(FLAG_NAMES) as (keyof typeof BuildFlag)[];
  const flag = flags.find((known) => bare(known) === bare(name));
  if (flag) return flag;
  throw new InputError(`there is no build flag "${name}". ${suggestion(name, Object.values(FLAG_NAMES))}`);
}

export function chooseDriverWhatIfs(capture: Capture, named: NamedDriverWhatIfs): Promise<DriverWhatIf[]> {
  const { addFlag = [], removeFlag = [], compact = [], traceWith, sortRays } = named;
  const structuresOf = (text: string): Promise<number[]> => chooseStructures(capture, text, ["blas", "tlas"]);
  const flagChange = async (kind: "add-flag" | "remove-flag", text: string): Promise<DriverWhatIf> => {
    const [name, ...choice] = text.split(":");
    return { kind, flag: flagNamed(name), structures: await structuresOf(choice.join(":").trim() || "*") };
  };
  return Promise.all([
    ...removeFlag.map((text) => flagChange("remove-flag", text)),
    ...addFlag.map((text) => flagChange("add-flag", text)),
    ...compact.map(async (text) => ({ kind: "compact" as const, structures: await structuresOf(text) })),
    ...(traceWith ? [{ kind: "trace-with" as const, method: traceWith }] : []),
    ...(sortRays ? [{ kind: "sort-rays" as const }] : []),
  ]);
}

export function describeChange(tables: Pick<CaptureTables, "structures">, change: MeasuredWhatIf): string {
  switch (change.kind) {
    case "add-flag":
      return `build ${describeChoice(tables, change)} with ${FLAG_NAMES[change.flag]}`;
    case "remove-flag":
      return `build ${describeChoice(tables, change)} without ${FLAG_NAMES[change.flag]}`;
    case "compact":
      return `compact ${describeChoice(tables, change)}`;
    case "trace-with":
      return `trace with ${change.method === "pipeline" ? "a pipeline" : "queries"}`;
    case "sort-rays":
      return "sort the rays for coherence, at no cost";
    default:
      return describeWhatIf(tables, change);
  }
}
