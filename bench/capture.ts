// What capture costs the program and the host. Meant for a real GPU.
// Usage: npm run bench:capture [-- --json --small --skip SWITCH,... PART...]. It fails if a target is missed.
// `--small` is a size that lavapipe can run, at which no time is judged.

import { join } from "node:path";
import { parseArgs } from "node:util";
import { printJson, printLines, printNote, table } from "../src/cli/terminal/output.ts";
import { formatBytes, formatCount, formatDuration } from "../src/model/units.ts";
import { openFile } from "../src/node/files.ts";
import { measureFrame, measureOverhead } from "./capture/example.ts";
import { GAME, measureTrigger, measureWaiting } from "./capture/game.ts";
import { type Cost, type Growth, measureGrowth } from "./capture/growth.ts";
import { measurePacking } from "./capture/packing.ts";
import { capturePath, folder, rayscope } from "./capture/runs.ts";

const { values: options, positionals } = parseArgs({
  options: { small: { type: "boolean" }, json: { type: "boolean" }, skip: { type: "string", default: "" } },
  allowPositionals: true,
});
const { small } = options;

const SMALL_GAME = {
  meshes: 20,
  instances: 200,
  skinned: 2,
  streamed: 1,
  dispatches: 30,
  binds: 100,
  sets: 2,
  size: 64,
};
const PLAN = small
  ? { switches: SMALL_GAME, warmFrames: 4, timedFrames: 10, rounds: 1 }
  : { switches: GAME, warmFrames: 60, timedFrames: 150, rounds: 7 };
// As many rays as the example has.
const LARGE_GAME_SIZE = small ? 256 : 2608;
const HEAVY = { size: small ? "160x90" : "1920x1080", triangles: small ? 20_000 : 1_000_000, bounces: 4 };
const CHEAP = { ...HEAVY, triangles: 5000, bounces: 0 };
const SCHEDULE = small
  ? { warmFrames: 4, dormantFrames: 2, recordedFrames: 2 }
  : { warmFrames: 120, dormantFrames: 20, recordedFrames: 3 };

const ratio = (value: number): string => `${value.toFixed(3)}×`;
const right = <Row>(title: string, cell: (row: Row) => string) => ({ title, align: "right" as const, cell });

const misses: string[] = [];

function hold(what: string, value: number, limit: number): void {
  if (!small && !(value <= limit)) misses.push(what);
}

type Saved = Omit<Awaited<ReturnType<typeof measureFrame>>, "infoPeakBytes">;

function holdSaving(program: string, { stallNs, onDiskNs, lostRayCount }: Saved): void {
  hold(`the stall of ${program}`, stallNs, 250e6);
  hold(`the time to the disk of ${program}`, onDiskNs, 2e9);
  if (lostRayCount > 0) misses.push(`no lost ray in ${program}`);
}

function savingTable(rows: Saved[]): string[] {
  return [
    "Targets for 6.8 million rays: a stall of 250 ms, and on disk in 2 s.",
    ...table(rows, [
      right("Rays", (row: Saved) => formatCount(row.rayCount)),
      right("Lost", (row: Saved) => formatCount(row.lostRayCount)),
      right("Stall", (row: Saved) => formatDuration(row.stallNs)),
      right("On disk after", (row: Saved) => formatDuration(row.onDiskNs)),
      right("Bytes a ray", (row: Saved) => row.bytesPerRay.toFixed(1)),
      right("Host memory", (row: Saved) => formatBytes(row.hostPeakBytes)),
    ]),
  ];
}

/** Whether the part before this one has left the frame of `HEAVY` at `capturePath`. */
const followsSaving = (): boolean => Object.keys(results).at(-1) === "saving";

const PARTS: Record<string, () => Promise<[result: unknown, lines: string[]]>> = {
  async waiting() {
    const result = await measureWaiting(PLAN);
    const { plainNs, dormantNs, dormantVsPlain, hostCpuNs, pause, outsidePauseNs, longestOutsidePauseNs } =
      result;
    hold("the dormant frame", dormantVsPlain, 1.25);
    hold("the host's CPU time", hostCpuNs, 5e6);
    hold("the frame with the host paused", pause.frameNs / outsidePauseNs, 1.15);
    const lines = [
      `The game's frame takes ${formatDuration(plainNs)} alone and ${formatDuration(dormantNs)} dormant: ${ratio(dormantVsPlain)} (target: 1.25×).`,
      `The host spends ${formatDuration(hostCpuNs)} of CPU on each (target: 5 ms).`,
      `With the host paused for 5 s, ${formatCount(pause.frameCount)} frames take ${formatDuration(pause.frameNs)} each, and the others ${formatDuration(outsidePauseNs)}. ` +
        `The longest takes ${formatDuration(pause.longestNs)}, and ${formatDuration(longestOutsidePauseNs)} outside the pause.`,
    ];
    return [result, lines];
  },
  async trigger() {
    const large = { ...PLAN, switches: { ...PLAN.switches, size: LARGE_GAME_SIZE } };
    const rows = [await measureTrigger(PLAN), await measureTrigger(large)];
    holdSaving("the game", rows[1]);
    return [rows, [`A frame of the game on ${rows[0].device}.`, ...savingTable(rows)]];
  },
  async overhead() {
    const rows = [
      { name: "4 bounces", ...(await measureOverhead(HEAVY, SCHEDULE)) },
      { name: "4 bounces, --rays-only", ...(await measureOverhead(HEAVY, SCHEDULE, ["--rays-only"])) },
      { name: "cheap rays", ...(await measureOverhead(CHEAP, SCHEDULE)) },
    ];
    for (const { name, dormantVsPlain, recordingVsPlain } of rows.slice(0, 2)) {
      hold(`the example's dormant trace (${name})`, dormantVsPlain, 1.03);
      hold(`the example's recorded trace (${name})`, recordingVsPlain, 1.1);
    }
    type Row = (typeof rows)[number];
    const columns = [
      { title: "Workload", cell: (row: Row) => row.name },
      right("Rays", (row: Row) => formatCount(row.rayCount)),
      right("Plain", (row: Row) => formatDuration(row.plainNs)),
      right("Dormant", (row: Row) => ratio(row.dormantVsPlain)),
      right("Recording", (row: Row) => ratio(row.recordingVsPlain)),
    ];
    return [
      rows,
      [
        "The example's trace. Targets for 4 bounces: 1.03× dormant, 1.10× recording.",
        ...table(rows, columns),
      ],
    ];
  },
  async saving() {
    const large = await measureFrame({ ...HEAVY, samples: 3 });
    const rows = [await measureFrame(HEAVY), large];
    holdSaving("the example", rows[0]);
    hold("the bytes a ray of the example", rows[0].bytesPerRay, 18.4);
    const memory = rows.map((row) => formatBytes(row.infoPeakBytes)).join(" and ");
    return [rows, ["A frame of the example.", ...savingTable(rows), `info reads them in ${memory}.`]];
  },
  async rays() {
    if (!followsSaving()) await measureFrame(HEAVY);
    const { agreement } = JSON.parse((await rayscope(["replay", capturePath, "--json"])).lines.join(""));
    const packing = await measurePacking(await openFile(capturePath), join(folder, "tokens"));
    const lines = [
      `Replay agrees on ${formatCount(agreement.agreed)} of ${formatCount(agreement.compared)} rays.`,
      packing
        ? `Packing takes ${ratio(packing.hostSeconds / packing.zstdSeconds)} the time of zstd -1 (target: 3×).`
        : "Packing was not measured: install zstd.",
    ];
    return [{ agreement, packing }, lines];
  },
  async growth() {
    const column = (title: string, cost: Cost, format: (value: number) => string) =>
      right(
        title,
        ({ usual, tenfold }: Growth) => `${format(usual[cost])} ×${(tenfold[cost] / usual[cost]).toFixed(1)}`,
      );
    const columns = [
      { title: "Switch", cell: (row: Growth) => `${row.name}=${row.size}` },
      column("Whole run", "runNs", formatDuration),
      column("Dormant frame", "dormantNs", formatDuration),
      column("Captured frame", "stallNs", formatDuration),
      column("Host CPU", "hostCpuNs", formatDuration),
      column("Host memory", "hostPeakBytes", formatBytes),
      column("File", "fileBytes", formatBytes),
      right("Plain frame", ({ plainGrowth }: Growth) => (plainGrowth ? `×${plainGrowth.toFixed(1)}` : "")),
    ];
    const rows = await measureGrowth(small ? 0.01 : 1, options.skip.split(","), (row) =>
      printNote(table([row], columns)[1]),
    );
    for (const { name, missed } of rows)
      misses.push(
        ...missed
          .filter((cost) => !small || cost.endsWith("Bytes"))
          .map((cost) => `the growth of ${cost} with ${name}`),
      );
    return [
      rows,
      ["Each cost, and its growth with ten times the work (target: ×10).", ...table(rows, columns)],
    ];
  },
};

const unknown = positionals.find((name) => !(name in PARTS));
if (unknown) throw new Error(`${unknown} is not a part. They are: ${Object.keys(PARTS).join(", ")}.`);
const results: Record<string, unknown> = {};
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
  const [result, lines] = await PARTS[name]();
  results[name] = result;
  if (!options.json) printLines([...lines, ""]);
}
if (options.json) printJson({ ...results, misses });
else if (misses.length > 0) printLines([`Targets missed: ${misses.join("; ")}.`]);
else
  printLines([small ? "No time is judged at this size, and nothing else missed." : "No target was missed."]);
if (misses.length > 0) process.exitCode = 1;
