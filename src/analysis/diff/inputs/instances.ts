// The instances of each BLAS, and which of their fields differ between two captures.
import type { Capture } from "../../../model/capture.ts";
import { groupBy } from "../../../model/collections.ts";
import type { BuildIndex, StructureIndex } from "../../../model/common.ts";
import { InstanceFlag } from "../../../model/flags.ts";
import { scatter } from "../../../model/scatter.ts";
import { typeOfBuild } from "../../../model/scene.ts";
import { transformAt, transformHash } from "../../../model/space.ts";
import { counted, formatCount } from "../../../model/units.ts";
import { changeOfPairs, flagsText, hexByte, type InputChange, ownerAmong } from "./input-change.ts";
import { tablesReader } from "./records.ts";

export interface Placement {
  transform: Float32Array;
  mask: number;
  flags: number;
  customIndex: number;
  sbtOffset: number;
  /** Of the hit records that it leads to, where the file has tables. */
  shaders?: string;
  dataHash?: number;
}

type Shading = Pick<Placement, "shaders" | "dataHash">;

/** A driver's dump may round a transform. */
const SAME_TRANSFORM = 1e-6;

/** Goes by the hit table and the stride of the dispatch that traces most through this TLAS. */
async function shadingOf(
  capture: Capture,
  tlas: BuildIndex,
): Promise<(sbtOffset: number, geometryCount: number) => Shading> {
  const { dispatches } = capture;
  const [busiest] = [...dispatches.keys()]
    .filter((at) => dispatches[at].bindingTables?.hit?.groups && dispatches[at].tlasBuilds.includes(tlas))
    .sort((a, b) => dispatches[b].rayCount - dispatches[a].rayCount);
  const records = busiest === undefined ? undefined : tablesReader(capture)(busiest).hit;
  if (!records) return () => ({});
  let stride = 0;
  for await (const rays of capture.readRays(busiest)) {
    stride = rays.sbtStride.reduce((most, own) => Math.max(most, own & 0xf), 0);
    break;
  }
  const isOneRecord = dispatches[busiest].bindingTables?.hit?.strideBytes === 0;
  return (sbtOffset, geometryCount) => {
    const first = isOneRecord ? 0 : sbtOffset;
    const end = first + Math.max(1, stride * geometryCount);
    return {
      shaders: [...new Set(records.shaders.slice(first, end))].join(", ") || "a record past the table's end",
      dataHash: records.dataHashes?.slice(first, end).reduce((hash, own) => scatter(hash ^ own), 0),
    };
  };
}

export async function placementsOf(
  capture: Capture,
  resident: ReadonlyMap<StructureIndex, BuildIndex>,
): Promise<Map<StructureIndex, Placement[]>> {
  const placements = new Map<StructureIndex, Placement[]>([...resident.keys()].map((one) => [one, []]));
  for (const tlas of [...resident.values()].filter((build) => typeOfBuild(capture, build) === "tlas")) {
    const { count, blas, transform, mask, flags, customIndex, sbtOffset } = await capture.readInstances(tlas);
    const shading = await shadingOf(capture, tlas);
    for (let at = 0; at < count; at++) {
      const build = resident.get(blas[at]);
      if (build === undefined || typeOfBuild(capture, build) !== "blas") continue;
      placements.get(blas[at])?.push({
        transform: transformAt(transform, at),
        mask: mask[at],
        flags: flags[at],
        customIndex: customIndex[at],
        sbtOffset: sbtOffset[at],
        ...shading(sbtOffset[at], capture.builds[build].geometries.length),
      });
    }
  }
  return placements;
}

/** Those that stand in the same place, then the rest in order. So an insertion shifts no pair. */
function pairUp(before: readonly Placement[], after: readonly Placement[]): [Placement, Placement][] {
  const placeOf = ({ transform }: Placement): number => transformHash(transform, 0);
  const free = groupBy(after.toReversed(), placeOf);
  const partners = before.map((one) => free.get(placeOf(one))?.pop());
  const taken = new Set(partners);
  const left = after.filter((one) => !taken.has(one)).reverse();
  return before.flatMap((one, at): [Placement, Placement][] => {
    const partner = partners[at] ?? left.pop();
    return partner ? [[one, partner]] : [];
  });
}

function hasMoved([{ transform: was }, { transform: is }]: [Placement, Placement]): boolean {
  const slack = SAME_TRANSFORM * Math.max(...was.map(Math.abs));
  return was.some((value, at) => !Object.is(value, is[at]) && !(Math.abs(value - is[at]) <= slack));
}

/** With `isRegrouped`, the two sides divide the object differently, so only what all parts share is compared. */
export function compareInstances(
  before: readonly Placement[],
  after: readonly Placement[],
  isRegrouped: boolean,
): InputChange[] {
  const pairs = pairUp(before, after);
  const compare = <Value>(
    input: string,
    read: (one: Placement) => Value | undefined,
    show?: (it: Value) => string,
  ) =>
    changeOfPairs(
      input,
      pairs.map(([was, is]) => [read(was), read(is)] as const),
      ownerAmong(pairs.length, "instances", input),
      show,
    );
  const shared = [
    ...compare("mask", ({ mask }) => mask, hexByte),
    ...compare(
      "instance flags",
      ({ flags }) => flags,
      (flags) => flagsText(InstanceFlag, flags),
    ),
  ];
  if (isRegrouped) return shared;
  const count = pairs.filter(hasMoved).length;
  const moved =
    pairs.length === 1 ? "it" : `${formatCount(count)} of its ${counted(pairs.length, "instance")}`;
  return [
    ...shared,
    ...(count > 0 ? [{ input: "transform", count, text: `${moved} moved` }] : []),
    ...compare("table offset", ({ sbtOffset }) => sbtOffset, String),
    ...compare("hit shaders", ({ shaders }) => shaders, String),
    ...compare("record data", ({ dataHash }) => dataHash),
    ...compare("custom index", ({ customIndex }) => customIndex, String),
  ];
}
