// Each switch of the game at its usual size and at ten times that, with the others small.

import { statSync } from "node:fs";
import { frameNs, framesOf, GAME, game, type Switches } from "./game.ts";
import { capture, capturePath } from "./runs.ts";

const FRAMES = 12;
const CAPTURED_FRAME = 10;
const WARM_FRAMES = 2;

/** With those that must be set for it to have an effect. */
const SIZES: [name: string, size: number, others?: Switches][] = [
  ["meshes", GAME.meshes],
  ["triangles", 100_000, { meshes: 4 }],
  ["pool_mib", 160, { meshes: 160 }],
  ["instances", GAME.instances],
  ["skinned", GAME.skinned, { skinned_triangles: GAME.skinned_triangles }],
  ["skinned_triangles", GAME.skinned_triangles, { skinned: GAME.skinned }],
  ["streamed", GAME.streamed],
  ["sets", GAME.sets],
  ["binds", GAME.binds],
  ["dispatches", GAME.dispatches],
  ["labels", 1000],
  ["traces", 20],
  ["buffers", 10_000],
  ["pipelines", 100],
  ["materials", 200],
  ["size", GAME.size],
];

const COSTS = ["runNs", "dormantNs", "stallNs", "hostCpuNs", "hostPeakBytes", "fileBytes"] as const;
export type Costs = Record<(typeof COSTS)[number], number>;

export interface Growth {
  name: string;
  size: number;
  usual: Costs;
  tenfold: Costs;
}

async function measureCosts(switches: Switches): Promise<Costs> {
  const host = await capture([CAPTURED_FRAME], game({ ...switches, frames: FRAMES }));
  const frames = framesOf(host);
  return {
    runNs: host.wallNs,
    dormantNs: frameNs(frames.slice(WARM_FRAMES, CAPTURED_FRAME)),
    stallNs: frames[CAPTURED_FRAME].durationNs,
    hostCpuNs: host.cpuNs,
    hostPeakBytes: host.peakBytes,
    fileBytes: statSync(capturePath).size,
  };
}

/** `skipped` names switches, and `share` shrinks the usual sizes, for a slow device. */
export async function measureGrowth(
  share: number,
  skipped: string[],
  onRow: (row: Growth) => void,
): Promise<Growth[]> {
  const rows: Growth[] = [];
  for (const [name, usualSize, others] of SIZES) {
    if (skipped.includes(name)) continue;
    // The rays grow with the square of `size`.
    const scaled = (factor: number): number =>
      Math.ceil(usualSize * (name === "size" ? Math.sqrt(factor) : factor));
    const usual = await measureCosts({ ...others, [name]: scaled(share) });
    const tenfold = await measureCosts({ ...others, [name]: scaled(share * 10) });
    rows.push({ name, size: scaled(share), usual, tenfold });
    onRow(rows[rows.length - 1]);
  }
  return rows;
}
