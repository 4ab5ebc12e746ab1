// A game-shaped frame by the wall clock: without rayscope, while it waits for its trigger, and when that fires.

import { statSync } from "node:fs";
import { fromRoot } from "../../scripts/paths.ts";
import { summarize } from "../../src/analysis/statistics/summary.ts";
import { sumOf } from "../../src/model/collections.ts";
import { openFile } from "../../src/node/files.ts";
import { capture, capturePath, median, nowNs, type Run, run, waitForTrigger } from "./runs.ts";

export type Switches = Record<string, number>;

export const GAME: Switches = {
  meshes: 2000,
  instances: 20_000,
  skinned: 100,
  skinned_triangles: 5000,
  streamed: 10,
  dispatches: 3000,
  binds: 10_000,
  sets: 200,
  size: 1024,
};

const PAUSE_MS = 5000;

export function game(switches: Switches): string[] {
  return [fromRoot("build/programs/game"), ...Object.entries(switches).map((entry) => entry.join("="))];
}

export interface Frame {
  beginNs: number;
  durationNs: number;
}

export function framesOf({ lines }: Run): Frame[] {
  return lines.map((line) => {
    const [, beginNs, endNs] = line.split(" ").map(Number);
    return { beginNs, durationNs: endNs - beginNs };
  });
}

/** The mean, so that a rare long frame counts too. */
export const frameNs = (frames: Frame[]): number => sumOf(frames, (it) => it.durationNs) / frames.length;
const longestNs = (frames: Frame[]): number => Math.max(...frames.map((it) => it.durationNs));

export interface Plan {
  switches: Switches;
  /** The first frames warm the caches and bring the GPU's clock up. */
  warmFrames: number;
  timedFrames: number;
  rounds: number;
}

export async function measureWaiting({ switches, warmFrames, timedFrames, rounds }: Plan) {
  const [plain, dormant, cpuNs]: number[][] = [[], [], []];
  const frames = warmFrames + timedFrames;
  for (let round = 0; round < rounds; round++) {
    plain.push(frameNs(framesOf(await run(game({ ...switches, frames, present: 0 }))).slice(warmFrames)));
    const waiting = await waitForTrigger(game({ ...switches, frames }));
    dormant.push(frameNs(framesOf(waiting).slice(warmFrames)));
    cpuNs.push(waiting.cpuNs);
  }

  const pausedFrames = Math.ceil((PAUSE_MS * 1e6) / median(dormant));
  const longFrames = frames + pausedFrames;
  let pausedNs = 0;
  const long = await waitForTrigger(game({ ...switches, frames: longFrames }), (line, host) => {
    if (!line.startsWith(`${warmFrames} `)) return;
    host.kill("SIGSTOP");
    pausedNs = nowNs();
    setTimeout(() => host.kill("SIGCONT"), PAUSE_MS);
  });
  const inPause = ({ beginNs }: Frame): boolean => beginNs > pausedNs && beginNs < pausedNs + PAUSE_MS * 1e6;
  const warm = framesOf(long).slice(warmFrames);
  const [paused, others] = [warm.filter(inPause), warm.filter((frame) => !inPause(frame))];
  return {
    plainNs: median(plain),
    dormantNs: median(dormant),
    // The same program's frame differs by a tenth from one run to the next.
    dormantVsPlain: median(dormant) / median(plain),
    // The difference of two whole runs, which no lag of the host's can flatter.
    hostCpuNs: (long.cpuNs - median(cpuNs)) / pausedFrames,
    hostPeakBytes: long.peakBytes,
    pause: { frameCount: paused.length, frameNs: frameNs(paused), longestNs: longestNs(paused) },
    outsidePauseNs: frameNs(others),
    longestOutsidePauseNs: longestNs(others),
  };
}

export async function measureTrigger({ switches, warmFrames }: Plan) {
  const host = await capture([warmFrames], game({ ...switches, frames: warmFrames * 2 }));
  const frames = framesOf(host);
  const file = await openFile(capturePath);
  const { rayCount, lostRayCount } = summarize(file);
  return {
    device: `${file.origin.device?.name}, ${file.origin.device?.driver}`,
    rayCount,
    lostRayCount,
    // The next frame gives the ray buffer back.
    stallNs: frames[warmFrames].durationNs + frames[warmFrames + 1].durationNs,
    longestAfterNs: longestNs(frames.slice(warmFrames + 2)),
    onDiskNs: host.announcedNs[0] - frames[warmFrames].beginNs,
    bytesPerRay: statSync(capturePath).size / rayCount,
    hostPeakBytes: host.peakBytes,
  };
}
