// Each switch of the game at its usual size and at ten times that, with the others small.

import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { framesOf, GAME, game, type Switches } from "./game.ts";
import { capture, folder, median, type Run, run } from "./runs.ts";

const FACTOR = 10;
/** The numbers of ten times as many rows take more bytes each. */
const FILE_FACTOR = 10.1;
const FRAMES = 16;
const CAPTURED_FRAME = FRAMES - 2;
const WARM_FRAMES = 3;
/** Noise only ever adds to a cost, so a switch that seems to miss is run again, and each cost is its lowest. */
const MAX_ROUNDS = 3;

/** With those that must be set for it to have an effect. */
type Size = [name: string, size: number, others?: Switches];

const SIZES: Size[] = [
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
  ["barriers", 1000, { dispatches: 10_000 }],
  ["labels", 1000],
  ["traces", 20],
  ["buffers", 10_000],
  ["pipelines", 100],
  ["size", GAME.size],
];
/** Last, since it takes minutes on a driver that compiles what it was asked not to. */
const MATERIALS: Size = ["materials", 200];

const COSTS = ["runNs", "dormantNs", "stallNs", "hostCpuNs", "hostPeakBytes", "fileBytes"] as const;
export type Cost = (typeof COSTS)[number];
type Costs = Record<Cost, number>;

export interface Growth {
  name: string;
  size: number;
  usual: Costs;
  tenfold: Costs;
  /** Of the frame without rayscope. Measured only where the dormant one grew more than tenfold. */
  plainGrowth?: number;
  /** The costs that grew faster than the work. */
  missed: Cost[];
}

function dormantNs(finished: Run): number {
  const frames = framesOf(finished).slice(WARM_FRAMES, CAPTURED_FRAME);
  return median(frames.map((frame) => frame.durationNs));
}

/** One program runs at a time, but the next starts while the host of the one before is still saving. */
class Turns {
  #free: Promise<void> = Promise.resolve();

  async take<Result>(use: (release: () => void) => Promise<Result>): Promise<Result> {
    const previous = this.#free;
    let release = (): void => {};
    this.#free = new Promise((resolve) => {
      release = resolve;
    });
    await previous;
    return use(release).finally(release);
  }
}

const turns = new Turns();

function measureCosts(switches: Switches): Promise<Costs> {
  return turns.take(async (release) => {
    const path = join(folder, Object.entries(switches).flat().join("-"));
    const onLine = (line: string): void => {
      if (line.startsWith(`${FRAMES - 1} `)) release();
    };
    const host = await capture([CAPTURED_FRAME], game({ ...switches, frames: FRAMES }), { path, onLine });
    const fileBytes = statSync(path).size;
    rmSync(path);
    return {
      runNs: host.wallNs,
      dormantNs: dormantNs(host),
      stallNs: framesOf(host)[CAPTURED_FRAME].durationNs,
      hostCpuNs: host.cpuNs,
      hostPeakBytes: host.peakBytes,
      fileBytes,
    };
  });
}

function measurePlain(switches: Switches): Promise<number> {
  return turns.take(async () => dormantNs(await run(game({ ...switches, frames: FRAMES, present: 0 }))));
}

function lowest(rounds: Costs[]): Costs {
  return Object.fromEntries(COSTS.map((cost) => [cost, Math.min(...rounds.map((it) => it[cost]))])) as Costs;
}

async function measureSwitch(name: string, sizes: number[], others?: Switches): Promise<Growth> {
  const switches = sizes.map((size) => ({ ...others, [name]: size }));
  const rounds: Costs[][] = [];
  let plainGrowth: number | undefined;
  for (;;) {
    rounds.push(await Promise.all(switches.map(measureCosts)));
    const [usual, tenfold] = switches.map((_, which) => lowest(rounds.map((round) => round[which])));
    if (tenfold.dormantNs > FACTOR * usual.dormantNs && plainGrowth === undefined) {
      const [usualNs, tenfoldNs] = await Promise.all(switches.map(measurePlain));
      plainGrowth = tenfoldNs / usualNs;
    }
    // A frame holds the driver's own work, which may itself grow faster than its commands.
    const limits: Partial<Costs> = { dormantNs: Math.max(FACTOR, plainGrowth ?? 0), fileBytes: FILE_FACTOR };
    const missed = COSTS.filter((cost) => tenfold[cost] > (limits[cost] ?? FACTOR) * usual[cost]);
    if (missed.length === 0 || rounds.length === MAX_ROUNDS)
      return { name, size: sizes[0], usual, tenfold, plainGrowth, missed };
  }
}

/** `skipped` names switches, and `share` shrinks the usual sizes, for a slow device. */
export async function measureGrowth(
  share: number,
  skipped: string[],
  onRow: (row: Growth) => void,
): Promise<Growth[]> {
  const measure = async ([name, size, others = {}]: Size): Promise<Growth> => {
    // The rays grow with the square of `size`.
    const scale = (factor: number): number => (name === "size" ? Math.sqrt(factor) : factor);
    const usual = Math.ceil(size * scale(share));
    const shrunk = Object.entries(others).map(([other, value]) => [other, Math.ceil(value * share)]);
    const sizes = [usual, Math.floor(usual * scale(FACTOR))];
    const row = await measureSwitch(name, sizes, Object.fromEntries(shrunk));
    onRow(row);
    return row;
  };
  const measureAll = (sizes: Size[]): Promise<Growth[]> =>
    Promise.all(sizes.filter(([name]) => !skipped.includes(name)).map(measure));
  return [...(await measureAll(SIZES)), ...(await measureAll([MATERIALS]))];
}
