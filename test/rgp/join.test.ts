import { describe, expect, it } from "vitest";
import { pipelineLines } from "../../src/cli/reports/info/pipelines.ts";
import { info } from "../../src/library/info.ts";
import { createCapture } from "../../src/model/capture.ts";
import { mergeCaptures } from "../../src/model/merge.ts";
import { dispatchOf, layerCapture, RAYS } from "./captures.ts";
import { codesOf, readRgp, rgpSample, spansNamed } from "./support.ts";

const HASH = 0xdedb38a3d7cbce58n;
const openRgp = () => readRgp(rgpSample("25.0.7-navi31-mock"));
const rraOf = (hash, secondSize = [17, 5, 3]) =>
  createCapture("rra", {
    dispatches: [dispatchOf(hash, [64, 32, 1], 2048), dispatchOf(hash, secondSize, 255)],
  });
const joinCodes = ({ warnings }) => codesOf(warnings).filter((code) => code.startsWith("join"));
const SHORT = { rowLimit: 12, full: false };

describe("joining the files of a run", () => {
  it("ties dispatches to pipelines and spans, in either order, and leaves the inputs alone", async () => {
    const [rra, rgp] = [rraOf(HASH), await openRgp()];
    for (const files of [
      [rra, rgp],
      [rgp, rra],
    ]) {
      const joined = mergeCaptures(files);
      expect(joined).toMatchObject({ format: "rra", origin: { device: { name: "NAVI31" } } });
      expect(spansNamed(joined, "rays").map(({ dispatch }) => dispatch)).toEqual([0, 1]);
      expect(joined.dispatches[1].label).toBe('frame/trace "primary"');
      expect(joinCodes(joined)).toEqual([]);
      const json = await info(joined);
      expect(json.pipelines[0]).toMatchObject({
        apiHash: HASH,
        dispatchCount: 2,
        rayCount: 2303,
        waveCount: 4,
      });
    }
    expect(rra.dispatches).toEqual(rraOf(HASH).dispatches);
    expect(rgp.timeline).toEqual((await openRgp()).timeline);
  });

  it("warns where hashes, launches or devices do not meet", async () => {
    const rgp = await openRgp();
    expect(joinCodes(mergeCaptures([rraOf(7n), rgp]))).toEqual(["join-hashes-differ"]);
    const resized = mergeCaptures([rraOf(HASH, [1, 1, 1]), rgp]);
    expect(joinCodes(resized)).toEqual(["join-launches-differ"]);
    expect(spansNamed(resized, "rays").filter((span) => "dispatch" in span)).toEqual([]);
    const elsewhere = { ...rraOf(HASH), origin: { device: { name: "other", deviceId: 1 } } };
    expect(joinCodes(mergeCaptures([elsewhere, rgp]))).toEqual(["join-devices-differ"]);
  });

  it("takes a driver's functions and the program's names, and one timeline", async () => {
    const [layer, rgp] = [layerCapture(), await openRgp()];
    rgp.pipelines.find(({ apiHash }) => apiHash === HASH).apiHash = RAYS;
    const joined = mergeCaptures([rgp, layer]);
    const pipeline = joined.pipelines.find(({ apiHash }) => apiHash === RAYS);
    expect(pipeline).toMatchObject({ name: "path tracer ☀", instrumented: undefined });
    expect(pipeline.functions[0].vgprCount).toBe(48);
    expect(joined.timeline).toBe(layer.timeline);
    expect(joinCodes(joined)).toEqual(["join-times-dropped"]);
  });

  it("lists ray tracing pipelines first, and the driver's idle ones only in full", async () => {
    const capture = await readRgp(rgpSample("25.0.7-navi31-shim-extra"));
    const kinds = async (options) =>
      pipelineLines(await info(capture), options.rowLimit, options.full).flatMap(
        (line) => /^ {2}0x\w+ +(\S+)/.exec(line)?.[1] ?? [],
      );
    expect(await kinds(SHORT)).toEqual(Array(4).fill("ray-tracing"));
    expect(await kinds({ rowLimit: Number.POSITIVE_INFINITY, full: true })).toHaveLength(
      capture.pipelines.length,
    );
  });
});

describe("joining", () => {
  it("does not take a dispatch without a hash for one of another run", () => {
    const rgp = createCapture("rgp", { pipelines: layerCapture().pipelines });
    expect(joinCodes(mergeCaptures([rraOf(undefined), rgp]))).toEqual([]);
    expect(joinCodes(mergeCaptures([rraOf(7n), rgp]))).toEqual(["join-hashes-differ"]);
  });

  it("refuses files that hold the same things", () => {
    expect(() => mergeCaptures([rraOf(1n), rraOf(1n)])).toThrow(/files 1 and 2 .* format rra/);
    expect(() => mergeCaptures([rraOf(1n), createCapture("rgp", {}), layerCapture()])).toThrow(
      /files 1 and 3 .* structures or rays/,
    );
  });

  it("keeps the positions and allocations of the scene, and the device of whichever file knows it", () => {
    const allocation = { id: 3, sizeBytes: 64 };
    const scene = createCapture("rayscope", {
      origin: { device: undefined },
      structures: [{ type: "tlas", allocation }],
      builds: [{ structure: 0 }, { structure: 0, missingBarrierAfter: [0] }],
      dispatches: [{ ...dispatchOf(RAYS, [1, 1, 1], 1), missingBarrierAfter: [1] }],
    });
    const { origin, pipelines, timeline } = layerCapture();
    expect(mergeCaptures([createCapture("rgp", { origin, pipelines, timeline }), scene])).toMatchObject({
      origin: { device: origin.device },
      structures: [{ allocation }],
      builds: [{}, { missingBarrierAfter: [0] }],
      dispatches: [{ missingBarrierAfter: [1] }],
    });
  });

  it("passes on warnings that come with later reads", () => {
    const rra = rraOf(1n);
    const joined = mergeCaptures([rra, createCapture("rgp", {})]);
    expect(joined.warnings).toEqual([]);
    rra.warnings.push({ code: "late", message: "" });
    expect(codesOf(joined.warnings)).toEqual(["late"]);
  });
});

describe("the table of pipelines", () => {
  it("shows a layer capture's names, rays and reservations", async () => {
    const capture = layerCapture();
    capture.pipelines[2].name += "\x1b[2J";
    const text = pipelineLines(await info(capture), SHORT.rowLimit, false).join("\n");
    expect(text).toMatch(/0xfedcba9876543210 +path tracer ☀\\u001b\[2J +ray-tracing +4 +2 +3,255/);
    expect(text).toMatch(/rgen_0 +0x\w{16} +camera\.rgen +96 B/);
    expect(text).toMatch(/chit_3 +0x\w{16} +– +–/);
    expect(text).toMatch(/ahit_\d +– .*instrumented shaders/s);
    expect(text).not.toMatch(/traversal|_amdgpu/);
    expect(text).not.toMatch(/VGPRs|Wave/);
    expect(text).not.toContain("\x1b[2J");
  });
});
