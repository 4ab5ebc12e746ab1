// What became of each stage, label and pipeline.

import { PipelineFlag } from "../../model/flags.ts";
import { type Changes, compareFigures, compareTimes, type TimeChange } from "./changes.ts";
import { changeOfPairs, flagsText, type InputChange } from "./inputs/input-change.ts";
import { compareTables } from "./inputs/records.ts";
import { compareShaders, type ShaderChange } from "./inputs/shaders.ts";
import { isOneToOne, type Match, Matcher, SIDES, type Sides } from "./matching.ts";
import type { PassProfile, PipelineProfile } from "./profile.ts";

export interface PassChange {
  name: string;
  /** `changed` is for a pipeline with another hash or other inputs. Against a file that lists none, there is no status. */
  status?: "added" | "removed" | "changed" | "same";
  figures: Changes;
  time?: TimeChange;
}

export type PipelineEvidence = "hash" | "name" | "shaders" | "elimination";

export interface PipelineChange extends PassChange {
  matchedBy?: PipelineEvidence;
  names: Partial<Sides<string>>;
  apiHashes: Partial<Sides<bigint>>;
  /** Empty unless both captures list its shaders. */
  shaders: ShaderChange[];
  /** Its own settings, and the records of its binding tables. */
  inputs: InputChange[];
}

function pipelineInputs(before: PipelineProfile, after: PipelineProfile): InputChange[] {
  const compare = (input: string, field: "flags" | "maxRecursionDepth", show: (value: number) => string) =>
    changeOfPairs(input, [[before[field], after[field]]], () => `its ${input}`, show);
  return [
    ...compare("flags", "flags", (flags) => flagsText(PipelineFlag, flags)),
    ...compare("recursion depth", "maxRecursionDepth", String),
    ...compareTables(before.tables, after.tables),
  ];
}

function passChange(match: Match<PassProfile, unknown>, bothList: boolean): PassChange {
  const [before, after] = SIDES.map((side) => match[side].at(0));
  const status = !before ? "added" : !after ? "removed" : "same";
  return {
    name: (after ?? match.before[0]).name,
    status: bothList ? status : undefined,
    figures: compareFigures(before?.figures ?? {}, after?.figures ?? {}),
    time: compareTimes(before?.time, after?.time),
  };
}

/** By the change in time where that stands out from the noise, then by the change in work, then by time. */
function largestFirst<Row extends PassChange>(rows: Row[]): Row[] {
  const size = (before = 0, after = 0): number => Math.abs(after - before);
  const timeOf = ({ time }: Row): number => size(time?.before?.medianNs, time?.after?.medianNs);
  const sureTimeOf = (row: Row): number =>
    [undefined, "slower", "faster"].includes(row.time?.verdict) ? timeOf(row) : 0;
  const workOf = ({ figures: { work } }: Row): number => size(work?.before, work?.after);
  return rows.sort((a, b) => sureTimeOf(b) - sureTimeOf(a) || workOf(b) - workOf(a) || timeOf(b) - timeOf(a));
}

export function compareByName(before: readonly PassProfile[], after: readonly PassProfile[]): PassChange[] {
  const matcher = new Matcher<PassProfile, "name">(before, after);
  matcher.byKeys("name", ({ name }) => [name]);
  return largestFirst(
    matcher.finish().map((match) => passChange(match, before.length > 0 && after.length > 0)),
  );
}

/** Medians do not add up, so pipelines are only ever matched one to one. */
export function comparePipelines(
  before: readonly PipelineProfile[],
  after: readonly PipelineProfile[],
): PipelineChange[] {
  const matcher = new Matcher<PipelineProfile, PipelineEvidence>(before, after);
  matcher.byKeys("hash", ({ apiHash }) => [apiHash]);
  matcher.byKeys("name", ({ name, named }) => (named ? [name] : []), isOneToOne);
  matcher.byKeys("shaders", ({ shaderHashes }) => shaderHashes, isOneToOne);
  matcher.byKeys(
    "elimination",
    ({ kind }) => (kind ? [kind] : []),
    (group) => isOneToOne(group) && !(group.before[0].named && group.after[0].named),
  );
  const rows = matcher.finish().map((match): PipelineChange => {
    const [first, second] = SIDES.map((side) => match[side].at(0));
    const inputs = first && second ? pipelineInputs(first, second) : [];
    return {
      ...passChange(match, before.length > 0 && after.length > 0),
      ...(first?.named && !second?.named && { name: first.name }),
      ...(match.by && (match.by !== "hash" || inputs.length > 0) && { status: "changed" }),
      matchedBy: match.by,
      names: { before: first?.name, after: second?.name },
      apiHashes: { before: first?.apiHash, after: second?.apiHash },
      shaders: compareShaders(first?.shaders ?? [], second?.shaders ?? []),
      inputs,
    };
  });
  return largestFirst(rows);
}
