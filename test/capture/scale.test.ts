import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { check, replay } from "../../src/index.ts";
import { memorySink } from "../../src/model/sink.ts";
import { Stage } from "../../src/model/timeline.ts";
import { createCaptureFile } from "../../src/node/capture-file.ts";
import { openFile } from "../../src/node/files.ts";
import { captureProgram } from "../../src/vulkan/capture-program.ts";
import { CLI, run as runToEnd, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, validationMessages, vulkanEnvironment } from "../support/vulkan.ts";
import { layerVariables } from "../zoo/harness.ts";
import { expectWholeFrame, game, startCapture } from "./game.ts";

const scratch = scratchFolder();
const environment = { ...process.env, ...vulkanEnvironment() };
const codesOf = ({ warnings }) => [...new Set(warnings.map(({ code }) => code))];
const inFrame = (frame) => ({ frames: [[frame, frame]] });

async function captureGame(switches, options = {}, sink = memorySink()) {
  const command = ["sh", "-c", 'exec "$@" >/dev/null', "sh", ...game(switches)];
  const { saved, problem } = await captureProgram(command, sink, { environment, headless: true, ...options });
  expect(problem).toBeUndefined();
  return saved;
}

// The mock driver has two queues, and the instances are too many to go directly.
const STAGED = { frames: 5, size: 8, instances: 4200, skinned: 9, skinned_triangles: 40 };

/** Submit 15 is the trace of frame 3, whose builds are dormant. */
async function captureOnMock(mockCase) {
  const path = scratch(`${mockCase}.rayscope`);
  const command = [CLI, "capture", "--headless", "--submit", "15", "-o", path, "--", ...game(STAGED)];
  // The validation layer takes a submit that failed for one that still runs.
  const validation = mockCase === "spare-queue";
  const setup = { environment: { ...vulkanEnvironment({ validation }), MOCK_CASE: mockCase } };
  const env = layerVariables(scratch("mock"), { mock: true }, setup);
  const result = await runToEnd(process.execPath, command, { env });
  // The game leaves its objects to the driver.
  const messages = validationMessages(result).filter((it) => !it.includes("vkDestroyDevice-device-05137"));
  expect([result.status, messages]).toEqual([0, []]);
  return openFile(path);
}

const errorsOf = async (capture) =>
  (await check(capture)).findings.filter(({ severity }) => severity === "error").map((it) => it.message);

describeWithVulkan("a game under capture", () => {
  it("runs on while the host is stopped, and a trigger still gets the frames before it", async () => {
    const switches = {
      frames: 1e6,
      size: 4,
      meshes: 3,
      skinned: 2,
      skinned_triangles: 8,
      streamed: 1,
      dispatches: 5,
    };
    const [path, trigger] = [scratch("stopped.rayscope"), scratch("trigger")];
    const run = startCapture(["-o", path, "--trigger", trigger, "--timing-frames", "20"], game(switches));
    const runOn = async (count) => {
      for (const end = run.frameCount + count; run.frameCount < end; ) await once(run.host, "frame");
    };
    await runOn(1);
    run.host.kill("SIGSTOP");
    await runOn(40);
    writeFileSync(trigger, "");
    await runOn(40);
    expect(run.announced).toEqual([]);
    run.host.kill("SIGCONT");
    await once(run.host, "announced");
    await runOn(25);
    run.host.kill("SIGINT");
    await run.ended;

    const [capture, [frame]] = [await openFile(path), run.announced];
    await expectWholeFrame(capture, frame, switches);
    expect(codesOf(capture)).toEqual([]);
    const timed = capture.timeline.spans
      .filter((span) => span.stage === Stage.compute)
      .map((span) => span.frame);
    expect(timed).toEqual(Array.from({ length: 41 * 5 }, (_, at) => frame - 20 + Math.floor(at / 5)));
    const updates = capture.builds.filter((build) => build.kind === "update");
    expect(updates.map((build) => [build.frame, capture.builds[build.base].frame])).toEqual(
      [frame - 1, frame - 1, frame, frame].map((own) => [own, 0]),
    );
  });

  it.each([
    ["that the device has to spare", "spare-queue"],
    ["of the program's, where the spare one refuses", "spare-queue-refuses"],
  ])("gets the same build inputs by a queue %s", async (_, mockCase) => {
    const capture = await captureOnMock(mockCase);
    await expectWholeFrame(capture, 3, STAGED);
    expect(codesOf(capture)).toEqual([]);
    expect((await replay(capture)).agreement).toMatchObject({ compared: 64, agreed: 64 });
  });

  it("takes a device that is lost on the spare queue for neither a lack of memory nor a bug", async () => {
    const capture = await captureOnMock("spare-queue-lost");
    expect(codesOf(capture)).toEqual(["device-lost", "inputs-lost"]);
    expect(await errorsOf(capture)).toEqual([]);
  });

  it("gives the same meshes from one shared vertex buffer as from their own", async () => {
    const hashes = async (pool_mib) => {
      const { builds, warnings } = await captureGame(
        { frames: 2, meshes: 40, pool_mib },
        { trigger: inFrame(1) },
      );
      return [
        builds.filter((build) => build.instanceCount === 0).map((build) => build.contentHash),
        warnings,
      ];
    };
    const own = await hashes(0);
    expect([new Set(own[0]).size, own[1]]).toEqual([40, []]);
    expect(await hashes(40)).toEqual(own);
  });

  it("keeps every bind and time of a frame with more than 100,000", async () => {
    const switches = { frames: 2, binds: 100_100, dispatches: 100 };
    const { timeline } = await captureGame(switches, { trigger: { requests: [() => true] } });
    const computeSpans = timeline.spans.filter((span) => span.stage === Stage.compute);
    expect([timeline.binds.length, computeSpans.length]).toEqual([2 * 100_101, 2 * 100]);
  });

  it("times hundreds of overlapping dispatches as one run, except in a frame that it knows to be captured", async () => {
    const switches = { frames: 4, dispatches: 400, barriers: 2, binds: 2 };
    const { timeline } = await captureGame(switches, { trigger: inFrame(2) });
    const counts = (frame) =>
      timeline.spans
        .filter((span) => span.stage === Stage.compute && span.frame === frame)
        .map((span) => span.args.dispatch_count ?? 1);
    const [single, joined] = [Array(400).fill(1), [1, 1, 1, 397]];
    expect([0, 1, 2, 3].map(counts)).toEqual([single, joined, single, joined]);
    expect(timeline.spans.findLast((span) => span.args?.dispatch_count).pipelineHash).toBe(
      timeline.binds[1].apiHash,
    );
  });

  it("packs rays and instruments shaders on workers, in a small spool, and loses none to a crash", async () => {
    const switches = { frames: 2, crash: 1, size: 270, traces: 2, meshes: 4, materials: 6 };
    const path = scratch("workers.rayscope");
    await captureGame(
      switches,
      { trigger: inFrame(1), maxSpoolBytes: 1 << 16 },
      await createCaptureFile(path),
    );
    const capture = await openFile(path);
    await expectWholeFrame(capture, 1, switches);
    expect(codesOf(capture)).toEqual(["program-failed"]);
    expect((await replay(capture)).agreement).toMatchObject({ compared: 2 * 270 ** 2, agreed: 2 * 270 ** 2 });
  });

  it("takes no signal of the program's for a host that has timed out", async () => {
    const capture = await captureGame({ frames: 2, alarm_us: 1000 }, { trigger: inFrame(1) });
    await expectWholeFrame(capture, 1, { size: 16 });
  });

  it("says so when the program crashes with its latest builds still unsent", async () => {
    const switches = { frames: 6, crash: 1, meshes: 2, skinned: 1, skinned_triangles: 8 };
    const capture = await captureGame(switches, { trigger: inFrame(100) });
    expect(await errorsOf(capture)).toEqual([]);
    expect(codesOf(capture).sort()).toEqual(["inputs-lost", "program-failed"]);
    expect((await capture.readGeometry(0))[0].positions.some(Number.isNaN)).toBe(false);
  });

  it("names a TMPDIR that has no room for a frame's rays", async () => {
    // Folders in the place of the first files of rays stand in for a full disk.
    const limited = [
      "sh",
      "-c",
      'cd "$RAYSCOPE_FOLDER"; mkdir 0-0 0-1; exec "$@"',
      "sh",
      ...game({ frames: 3, size: 64 }),
    ];
    const run = startCapture(["-o", scratch("no-room.rayscope")], limited);
    await run.ended;
    expect([run.frameCount, run.announced]).toEqual([3, []]);
    expect(run.notes).toMatch(/stops short: the layer had no room for its temporary files\. Set TMPDIR/);
  });
});
