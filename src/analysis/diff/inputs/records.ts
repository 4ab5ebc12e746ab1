// The records of binding tables, in a form that is the same from one run to the next.

import type { Capture } from "../../../model/capture.ts";
import type { DispatchIndex } from "../../../model/common.ts";
import {
  BINDING_TABLE_KINDS,
  type BindingTableKind,
  NULL_RECORD,
  recordData,
} from "../../../model/dispatches.ts";
import { findPipeline } from "../../../model/pipelines.ts";
import { scatter } from "../../../model/scatter.ts";
import { stageNames } from "../../../model/sites.ts";
import { formatCount } from "../../../model/units.ts";
import { changeOfPairs, type InputChange } from "./input-change.ts";

export interface Records {
  /** Per record, the names of the shaders that it runs. */
  shaders: string[];
  /** Per record, a hash of its data without addresses. Absent where the file has no data. */
  dataHashes?: number[];
}

export type Tables = Partial<Record<BindingTableKind, Records>>;

/** Addresses differ in every run. A 64-bit word is taken for one if it is of the size of those that builds used. */
function addressTest({ structures, builds }: Capture): (word: bigint) => boolean {
  const known = [
    ...structures.map(({ address }) => address),
    ...builds.flatMap(({ geometries }) => geometries.map(({ layout }) => layout?.address)),
  ].filter((address): address is bigint => Boolean(address));
  if (known.length === 0) return () => false;
  known.sort((a, b) => Number(a - b));
  const [lowest, highest] = [known[0] / 2n, known[known.length - 1] * 2n];
  return (word) => word >= lowest && word <= highest;
}

function dataHash(bytes: Uint8Array, isAddress: (word: bigint) => boolean): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let hash = 0;
  for (let at = 0; at + 4 <= bytes.length; at += 4) {
    const start = at - (at % 8);
    if (start + 8 <= bytes.length && isAddress(view.getBigUint64(start, true))) continue;
    // Zeros add nothing, so that a driver's wider padding is no change.
    const word = view.getUint32(at, true);
    if (word) hash = scatter(hash ^ scatter(word + at));
  }
  return hash;
}

export function tablesReader(capture: Capture): (dispatch: DispatchIndex) => Tables {
  const isAddress = addressTest(capture);
  return (dispatch) => {
    const { bindingTables, pipelineHash } = capture.dispatches[dispatch];
    const pipeline = findPipeline(capture.pipelines, pipelineHash);
    const names = stageNames(pipeline?.stages ?? []);
    const groupShaders = pipeline?.groups?.map(({ general, closestHit, anyHit, intersection }) =>
      [general, closestHit, anyHit, intersection].flatMap((stage) => names[stage ?? -1] ?? []).join(" + "),
    );
    const tables: Tables = {};
    for (const kind of BINDING_TABLE_KINDS) {
      const groups = bindingTables?.[kind]?.groups;
      if (!groups || !groupShaders) continue;
      const dataOf = recordData(capture.dispatches, dispatch, kind);
      tables[kind] = {
        shaders: groups.map((group) =>
          group < NULL_RECORD ? "an unknown handle" : groupShaders[group] || "none",
        ),
        dataHashes: dataOf && groups.map((_, record) => dataHash(dataOf(record), isAddress)),
      };
    }
    return tables;
  };
}

export function compareTables(before: Tables, after: Tables): InputChange[] {
  return BINDING_TABLE_KINDS.flatMap((kind) => {
    const [was, is] = [before[kind], after[kind]];
    if (!was || !is) return [];
    const compare = <Value>(part: string, a: Value[] = [], b: Value[] = [], show?: (it: Value) => string) => {
      const first = a.findIndex((value, record) => record < b.length && value !== b[record]);
      const owner = (count: number): string =>
        `the ${part} of ${kind} record ${first}${count > 1 ? ` and ${formatCount(count - 1)} more` : ""}`;
      const pairs = a.map((value, record) => [value, b.at(record)] as const);
      return changeOfPairs(`${kind} record ${part}`, pairs, owner, show);
    };
    const sizes = [[was.shaders.length, is.shaders.length]] as const;
    return [
      ...changeOfPairs(`${kind} records`, sizes, () => `its ${kind} records`, formatCount),
      ...compare("shaders", was.shaders, is.shaders, String),
      ...compare("data", was.dataHashes, is.dataHashes),
    ];
  });
}
