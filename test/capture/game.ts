import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { CLI } from "../support/cli.ts";
import { programPath, vulkanEnvironment } from "../support/vulkan.ts";

export const game = (switches) => [
  programPath("game"),
  ...Object.entries(switches).map((it) => it.join("=")),
];

/** Starts `rayscope capture`, and gathers the frames that the game has run and those that rayscope has announced. */
export function startCapture(options, command, { env = {}, wrapper = [] } = {}) {
  const [program, ...args] = [
    ...wrapper,
    process.execPath,
    CLI,
    "capture",
    "--headless",
    ...options,
    "--",
    ...command,
  ];
  const host = spawn(program, args, { env: { ...process.env, ...vulkanEnvironment(), ...env } });
  onTestFinished(() => host.kill("SIGKILL"));
  const state = { host, frameCount: 0, announced: [], notes: "", ended: once(host, "close") };
  createInterface(host.stdout).on("line", () => host.emit("frame", ++state.frameCount));
  createInterface(host.stderr).on("line", (line) => {
    state.notes += `${line}\n`;
    const frame = /captured frame (\d+)/.exec(line)?.[1];
    if (frame) host.emit("announced", state.announced.push(Number(frame)));
  });
  return state;
}

/** The game's frame has a ray for each launch, against the TLAS that this very frame built, and its times. */
export async function expectWholeFrame(capture, frame, { size, traces = 1 }) {
  const indices = [...capture.dispatches.keys()].filter((index) => capture.dispatches[index].frame === frame);
  expect(indices.length).toBe(traces);
  for (const index of indices) {
    const { tlasBuilds, lostRayCount, hitCount } = capture.dispatches[index];
    const launches = new Set();
    for await (const batch of capture.readRays(index))
      for (const launch of batch.launch) launches.add(launch);
    expect([launches.size, lostRayCount, tlasBuilds.length, hitCount > 0]).toEqual([size * size, 0, 1, true]);
    const { transform } = await capture.readInstances(tlasBuilds[0]);
    expect(Math.abs(transform[11] * 1024)).toBe(frame);
    expect(capture.timeline.spans.filter((span) => span.dispatch === index)).toMatchObject([{ frame }]);
  }
  for (const [index, build] of capture.builds.entries()) {
    if (build.frame > frame || build.instanceCount > 0) continue;
    const [{ positions }] = await capture.readGeometry(index);
    expect(positions.some(Number.isNaN)).toBe(false);
  }
}
