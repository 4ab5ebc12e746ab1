// Which shaders of a pipeline came, went or have other code.
import type { ShaderKind, ShaderStage } from "../../../model/pipelines.ts";
import { stageNames } from "../../../model/sites.ts";
import { isOneToOne, Matcher, SIDES, type Sides } from "../matching.ts";

export interface ShaderProfile extends Pick<ShaderStage, "kind" | "codeHash"> {
  name: string;
  instructionCount?: number;
}

export interface ShaderChange {
  name: string;
  kind: ShaderKind;
  /** `changed` is about its code. */
  status: "added" | "removed" | "changed" | "same";
  names: Partial<Sides<string>>;
  instructionCounts: Partial<Sides<number>>;
}

export function profileShaders(stages: readonly ShaderStage[]): ShaderProfile[] {
  return stageNames(stages).map((name, stage) => {
    const { kind, codeHash, traits } = stages[stage];
    return { name, kind, codeHash, instructionCount: traits?.instructionCount };
  });
}

export function compareShaders(
  before: readonly ShaderProfile[],
  after: readonly ShaderProfile[],
): ShaderChange[] {
  if (before.length === 0 || after.length === 0) return [];
  const matcher = new Matcher<ShaderProfile, string>(before, after);
  matcher.byKeys("both", ({ name, codeHash }) => [`${name} ${codeHash}`]);
  matcher.byKeys("code", ({ kind, codeHash }) => (codeHash === undefined ? [] : [`${kind} ${codeHash}`]));
  matcher.byKeys("name", ({ name }) => [name]);
  matcher.byKeys("elimination", ({ kind }) => [kind], isOneToOne);
  return matcher.finish().map((match) => {
    const [was, is] = SIDES.map((side) => match[side].at(0));
    const { name, kind } = is ?? match.before[0];
    return {
      name,
      kind,
      status: !was ? "added" : !is ? "removed" : was.codeHash === is.codeHash ? "same" : "changed",
      names: { before: was?.name, after: is?.name },
      instructionCounts: { before: was?.instructionCount, after: is?.instructionCount },
    };
  });
}

export function shaderText({ name, status }: ShaderChange): string {
  return status === "changed" ? `the code of ${name} changed` : `${name} was ${status}`;
}
