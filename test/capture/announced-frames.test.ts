import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { expect, it } from "vitest";
import { openFile } from "../../src/node/files.ts";
import { scratchFolder } from "../support/cli.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import { expectWholeFrame, game, startCapture } from "./game.ts";

const scratch = scratchFolder();
const SWITCHES = {
  frames: 16,
  size: 24,
  meshes: 20,
  streamed: 1,
  skinned: 1,
  skinned_triangles: 200,
  dispatches: 200,
};
const EVERY_OTHER_FRAME = ["--frame", "1,3,5,7,9,11,13,15"];
const POINT_COUNT = Number(process.env.RAYSCOPE_FAILURE_POINTS ?? 8);
const POINTS = Array.from({ length: POINT_COUNT }, (_, point) => (point + 0.5) / POINT_COUNT);

async function expectAnnouncedFrames(path, { announced }) {
  if (announced.length === 0 && !existsSync(path)) return;
  const capture = await openFile(path);
  for (const frame of announced) await expectWholeFrame(capture, frame, SWITCHES);
  expect(capture.origin.frames).toEqual(expect.arrayContaining(announced));
}

describeWithVulkan("every announced frame opens", { timeout: 30_000 * POINT_COUNT }, () => {
  it("after the host is killed", async () => {
    for (const [number, point] of POINTS.entries()) {
      const path = scratch(`killed-${number}.rayscope`);
      const run = startCapture(["-o", path, ...EVERY_OTHER_FRAME], game(SWITCHES), {
        env: { TMPDIR: scratch() },
      });
      while (run.announced.length < 1 + Math.floor(point * 7)) await once(run.host, "announced");
      // Into the work on the next frame.
      await setTimeout((number * 7) % 23);
      run.host.kill("SIGKILL");
      await run.ended;
      await expectAnnouncedFrames(path, run);
      expect(run.frameCount).toBe(SWITCHES.frames);
    }
  });

  it("after the disk has filled", async () => {
    const whole = scratch("whole.rayscope");
    await startCapture(["-o", whole, ...EVERY_OTHER_FRAME], game(SWITCHES)).ended;
    const counts = new Set();
    for (const [number, point] of POINTS.entries()) {
      // A limit on the size of files stands in for a full disk. The program gets its own limit back.
      const limitKib = Math.ceil((point * statSync(whole).size) / 1024);
      const wrapper = ["bash", "-c", `ulimit -S -f ${limitKib}; exec "$@"`, "bash"];
      const program = ["sh", "-c", 'ulimit -S -f unlimited; exec "$@"', "sh", ...game(SWITCHES)];
      const path = scratch(`full-${number}.rayscope`);
      const run = startCapture(["-o", path, ...EVERY_OTHER_FRAME], program, { wrapper });
      await run.ended;
      expect([run.frameCount, run.notes]).toEqual([
        SWITCHES.frames,
        expect.stringContaining("file too large"),
      ]);
      await expectAnnouncedFrames(path, run);
      counts.add(run.announced.length);
    }
    expect(counts.size).toBeGreaterThan(Math.min(POINT_COUNT, 8) / 2);
  });
});
