import { describe, expect, it } from "vitest";
import { diffOf, frameOf, PIPELINE } from "./captures.ts";

const diffWith = (before, after) => diffOf(frameOf([{}], before), frameOf([{}], after));

describe("times", () => {
  it.each([
    ["slower", [100, 110, 120], [121, 130, 140]],
    ["faster", [100, 110, 120], [70, 80, 99]],
    ["within-spread", [100, 110, 120], [119, 130, 140]],
    ["too-few-frames", [100, 110, 120], [500, 500]],
    ["disturbed", [100, 110, 120], []],
    ["disturbed", [], []],
    // With enough frames, one hitch does not hide a change.
    ["slower", [100, 101, 102, 103, 104, 105, 106, 900], [110, 111, 112, 113, 114, 115, 116, 117]],
  ])("are %s for %j then %j", async (verdict, before, after) => {
    const diff = await diffWith({ traceNs: before }, { traceNs: after });
    for (const time of [diff.times.traceTime, diff.labels[0].time, diff.pipelines[0].time])
      expect(time.verdict).toBe(verdict);
  });

  it("leave out the frame that recorded rays", async () => {
    const { times } = await diffWith({ traceNs: [100, 110, 120] }, { traceNs: [200, 220, 230] });
    expect(times.traceTime).toMatchObject({
      before: { spread: { lowNs: 100, highNs: 120 } },
      deltaNs: 110,
      relative: 1,
    });
    expect(times.buildTime).toBeUndefined();
  });
});

describe("labels and pipelines", () => {
  const stage = (codeHash) => ({ kind: "raygen", entryPoint: "main", codeHash });
  const unnamed = (apiHash, ...hashes) => ({
    ...PIPELINE,
    name: undefined,
    apiHash,
    stages: hashes.map(stage),
  });

  it("gives a label the rays of the labels inside it", async () => {
    const { labels } = await diffWith({}, { rayCount: 300 });
    expect(labels.map(({ name, figures }) => [name, figures.rayCount.delta])).toEqual([
      ["frame", 100],
      ["frame/light", 100],
    ]);
  });

  it.each([
    [["hash"], [PIPELINE], [{ ...PIPELINE, name: "renamed" }]],
    [["name"], [PIPELINE], [{ ...PIPELINE, apiHash: 2n }]],
    [
      ["shaders", "shaders"],
      [unnamed(1n, 10n, 11n), unnamed(2n, 20n)],
      [unnamed(3n, 10n, 12n), unnamed(4n, 20n, 21n)],
    ],
    [["elimination"], [unnamed(1n, 10n)], [unnamed(2n, 20n)]],
    [[undefined, undefined], [PIPELINE], [{ ...PIPELINE, apiHash: 2n, name: "other" }]],
  ])("matches pipelines by %j", async (evidence, before, after) => {
    const { pipelines } = await diffWith({ pipelines: before }, { pipelines: after });
    expect(pipelines.map(({ matchedBy }) => matchedBy)).toEqual(evidence);
  });
});

describe("captures that cannot be compared", () => {
  const on = (device) => ({ origin: { device } });
  const inWorkgroupsOf = (width, rayCount) => {
    const traits = { usesRayQueries: true, workgroupSize: [width, 1, 1] };
    const stages = [{ kind: "compute", entryPoint: "main", traits }];
    return { rayCount, pipelines: [{ ...PIPELINE, kind: "compute", stages }] };
  };
  it.each([
    [[], {}, {}],
    [["different-device"], on({ name: "A", deviceId: 1 }), on({ name: "B", deviceId: 2 })],
    [[], on({ name: "Radeon RX 7900", deviceId: 1 }), on({ name: "NAVI31", deviceId: 1 })],
    [["different-driver"], on({ name: "A", driver: "1" }), on({ name: "A", driver: "2" })],
    [["different-size"], {}, { rayCount: 100 }],
    [[], { rayCount: 100 }, inWorkgroupsOf(16, 112)],
    [["different-size"], { rayCount: 100 }, inWorkgroupsOf(16, 128)],
    [["different-scale"], {}, { dispatch: { resolutionScale: 2 } }],
    [["rays-lost"], {}, { dispatch: { lostRayCount: 5 } }],
    [["different-frames"], {}, { origin: { frames: [9] } }],
  ])("are warned of: %j", async (codes, before, after) => {
    expect((await diffWith(before, after)).warnings.map(({ code }) => code)).toEqual(codes);
  });
});
