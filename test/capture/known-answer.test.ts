import { beforeAll, expect, it } from "vitest";
import { launchCoordinates } from "../../src/model/dispatches.ts";
import { openFile } from "../../src/node/files.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import {
  describeWithVulkan,
  programPath,
  runProgram,
  validationMessages,
  vulkanEnvironment,
} from "../support/vulkan.ts";
import { expectedLaunches, expectKnownAnswer, expectLaunches } from "./known-answer.ts";

const scratch = scratchFolder();

const capture = (name, options, programArguments = [], validation = false) =>
  rayscope(
    ["capture", "-o", scratch(name), ...options, "--", programPath("known-answer"), ...programArguments],
    {
      env: vulkanEnvironment({ validation }),
    },
  );

describeWithVulkan("a capture of the known-answer program", () => {
  const file = "答え and spaces.rayscope";
  let run;
  beforeAll(async () => {
    run = await capture(file, [], [], true);
    expect(run.status, run.stderr).toBe(0);
  });

  it("holds exactly the expected scene, pipeline and rays", async () => {
    await expectKnownAnswer(await openFile(scratch(file)));
  });

  it("leaves the program's output as it was, and gives the validation layer nothing to report", async () => {
    expect(validationMessages(run)).toEqual([]);
    expect(run.stdout).toBe((await runProgram("known-answer")).stdout);
  });

  it("times each build call and trace, and marks the disturbed spans", async () => {
    const { timeline, builds, warnings } = await openFile(scratch(file));
    const named = (name) => timeline.spans.filter((span) => span.name === name);
    expect(named("rays")).toMatchObject([
      {
        stage: "RT",
        args: { group_x: 5, group_y: 3, group_z: 2 },
        dispatch: 0,
        recording: true,
        firstUse: true,
      },
      { stage: "RT", args: { group_x: 3, group_y: 1, group_z: 1 }, dispatch: 1, recording: true },
    ]);
    expect(named("rays")[1].firstUse).toBeUndefined();
    expect(named("as_build").map(({ stage, args }) => [stage, args.n_blas, args.n_tlas])).toEqual([
      ["as-build", 6, 0],
      ["as-build", 1, 0],
      ["as-build", 0, 2],
    ]);
    expect(builds.filter((build) => build.batch === named("as_build")[0].batch)).toHaveLength(6);
    const [frame] = named("frame");
    for (const span of timeline.spans) {
      expect(span.durationNs).toBeGreaterThan(0);
      expect(span.startNs + span.durationNs).toBeLessThanOrEqual(frame.startNs + frame.durationNs);
    }
    expect(timeline.binds).toMatchObject([
      { bindPoint: "ray-tracing", apiHash: named("rays")[0].pipelineHash },
    ]);
    expect(warnings.map(({ code }) => code)).toEqual(["cold-frame"]);
  });

  it("is summarised by info under the documented names", async () => {
    const info = await rayscopeJson(["info", scratch(file)]);
    const hash = expect.stringMatching(/^0x[0-9a-f]{16}$/);
    expect(info).toMatchObject({
      format: "rayscope",
      summary: {
        ...{
          tlasCount: 2,
          blasCount: 6,
          instanceCount: 11,
          triangleCount: 17,
          aabbCount: 2,
          dispatchCount: 2,
        },
        ...{ rayCount: 54, hitCount: 42, missCount: 9, unknownCount: 3, lostRayCount: 0 },
      },
      pipelines: [{ apiHash: hash }],
      stages: expect.arrayContaining([
        expect.objectContaining({ name: "RT", spanCount: 2, totalNs: expect.any(Number) }),
      ]),
    });
    expect(info.pipelines[0].functions[0]).toMatchObject({
      name: "rgen_0",
      internalHash: hash,
      stackBytes: expect.any(Number),
    });
    expect((await rayscope(["info", scratch(file)])).stdout).toContain(
      "54 in 2 dispatches: 42 hits, 9 misses, 3 unknown",
    );
  });

  it("keeps every second launch at --scale 2, the same pipeline hash, and the program's exit status", async () => {
    expect((await capture("scaled.rayscope", ["--scale", "2"], ["--exit", "7"])).status).toBe(7);
    const scaled = await openFile(scratch("scaled.rayscope"));
    const kept = (launch) => launchCoordinates([5, 3, 2], launch).every((at) => at % 2 === 0);
    await expectLaunches(
      scaled,
      0,
      expectedLaunches(0).map((rays, launch) => (kept(launch) ? rays : [])),
    );
    expect(scaled.pipelines[0].apiHash).toBe((await openFile(scratch(file))).pipelines[0].apiHash);
  });

  it("counts the rays that overflow the buffer, and saves the others although the program crashes", async () => {
    const { status, stderr } = await capture("crash.rayscope", ["--buffer-size", "1440"], ["--crash"]);
    expect(status).toBe(134);
    expect(stderr).toContain("The program was killed by SIGABRT.");
    const { summary, warnings } = await rayscopeJson(["info", scratch("crash.rayscope")]);
    expect(summary).toMatchObject({ triangleCount: 17, rayCount: 10, lostRayCount: 44 });
    expect(warnings.map(({ code }) => code)).toEqual(expect.arrayContaining(["program-failed", "rays-lost"]));
  });
});
