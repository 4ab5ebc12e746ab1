import { writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { decodeStream } from "../../src/formats/rgp/trace/decoder.ts";
import { MarkerAssembler } from "../../src/formats/rgp/trace/markers.ts";
import { bytesSource, viewOf } from "../../src/model/bytes.ts";
import { hex64 } from "../../src/model/common.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { hasShared, readSample } from "../support/samples.ts";
import {
  chunksOf,
  codesOf,
  dumpOf,
  readRgp,
  rgpSample,
  SAMPLES,
  Stream,
  sampleJson,
  spansNamed,
  withStreams,
} from "./support.ts";

async function decode(bytes, windowBytes) {
  const seen = { markers: [], starts: [], ends: [], jumps: [], readings: [], losses: [] };
  const assembler = new MarkerAssembler();
  const listener = {
    markerWord: (_time, _pipe, word, mayOpen) =>
      seen.markers.push(...[assembler.add(word, mayOpen) ?? []].flat()),
    waveStart: (time, place, _pipe, address) => seen.starts.push({ time, place, address }),
    waveEnd: (time, place) => seen.ends.push({ time, place }),
    jump: (time, place, address) => seen.jumps.push({ time, place, address }),
    clockReading: (time, ticks) => seen.readings.push({ time, ticks }),
    packetsLost: (offset) => seen.losses.push(offset),
  };
  const range = { offset: 0, sizeBytes: bytes.length };
  return { ...seen, ...(await decodeStream(bytesSource(bytes), range, listener, windowBytes)) };
}

/** Binds and events as the samples' lists spell them. */
function spelled(markers) {
  return markers.flatMap(({ kind, commandBuffer, ...it }) => {
    if (kind === "bind") {
      const hash = hex64((BigInt(it.hashHigh) << 32n) | BigInt(it.hashLow));
      return `bind point=${it.bindPoint} cb=${commandBuffer} hash=${hash}`;
    }
    const size = `dims=[${it.x}, ${it.y}, ${it.z}]`;
    return kind === "event"
      ? `event type=0x${it.type.toString(16)} cb=${commandBuffer} cmd=${it.command} ${size}`
      : [];
  });
}

const places = (waves) => waves.map(({ place }) => place).sort();

describe.skipIf(!hasShared)("streams from real GPUs", () => {
  it("give the waves, markers, addresses and times of their index", async () => {
    const index = sampleJson("sqtt/index.json");
    expect(index).toHaveLength(26);
    for (const expected of index) {
      const bytes = readSample(`sqtt/${expected.file}`);
      const seen = await decode(bytes);
      expect(expected).toMatchObject({
        waveStarts: seen.starts.length,
        waveEnds: seen.ends.length,
        markers: spelled(seen.markers),
        lastTime: seen.endTime,
        unknownTokens: seen.unknownTokenCount,
      });
      expect(seen.readings).toHaveLength(expected.tokens.RT ?? 0);
      expect(seen.starts.filter(({ address }) => address !== Number(expected.programAddress))).toEqual([]);
      expect(places(seen.ends)).toEqual(places(seen.starts));
      expect(await decode(bytes, 37)).toEqual(seen);
    }
  });

  it.each([
    ["gfx1100", 6],
    ["gfx1200", 4],
  ])("join the engines of a %s into one dispatch of 1,024 waves", async (chip, engineCount) => {
    const streams = Array.from({ length: engineCount }, (_, engine) =>
      readSample(`sqtt/${chip}-gemm-k0-se${engine}.sqtt.xz`),
    );
    const seen = await Promise.all(streams.map((stream) => decode(stream)));
    const apiHash = BigInt(spelled(seen[0].markers)[0].split("hash=")[1]);
    const bytes = withStreams(rgpSample("25.0.7-navi31-shim"), streams);
    viewOf(bytes).setBigUint64(chunksOf(bytes).find(({ type }) => type === 11).offset + 32, apiHash, true);
    const capture = await readRgp(bytes);
    const [span, ...others] = capture.timeline.spans;
    expect(others).toEqual([]);
    expect(span).toMatchObject({ stage: "compute", pipelineHash: apiHash });
    const pipeline = capture.pipelines.find((it) => it.apiHash === apiHash);
    expect(pipeline.waveCount).toBe(1024);
    // The mean number of waves in flight does not depend on the clock's rate.
    const total = (waves) => waves.reduce((sum, { time }) => sum + time, 0);
    const waveClocks = seen.reduce((sum, { starts, ends }) => sum + total(ends) - total(starts), 0);
    const longest = Math.max(...seen.map(({ starts, ends }) => ends.at(-1).time - starts[0].time));
    expect(pipeline.waveNs / span.durationNs / (waveClocks / longest)).toBeCloseTo(1, 1);
    expect(span.durationNs).toBeGreaterThan(longest / 3.5);
    expect(span.durationNs).toBeLessThan(longest / 1.5);
  });
});

describe("RADV's markers", () => {
  it.each(SAMPLES.filter((name) => name.includes("mock")))("of %s are those of its dump", async (name) => {
    const bytes = rgpSample(name);
    const { offset, size } = chunksOf(bytes).find(({ type }) => type === 2);
    const { markers } = await decode(bytes.subarray(offset + 24, offset + size));
    const expected = dumpOf(name).sqtt[0].markers;
    expect(markers).toHaveLength(expected.length);
    expect(spelled(markers)).toEqual(expected.filter((line) => /^(bind|event)/.test(line)));
    expect(
      markers.filter(({ kind }) => kind === "label").map((it) => [String(it.operation), it.text]),
    ).toEqual(
      expected
        .filter((line) => line.startsWith("user"))
        .map((line) => /kind=(\d) b'([^\\']*)/.exec(line).slice(1)),
    );
  });
});

describe("tokens that no sample holds", () => {
  it("skips the extension of an RDNA4 wave start, across windows too", async () => {
    const stream = new Stream(4).token(0, 4).token(0b11100, 40, { 15: 7 });
    for (let byte = 0; byte < 40; byte++) stream.token(0x15, 8);
    stream.token(0, 8).waveEnd(7);
    for (const windowBytes of [undefined, 24]) {
      expect(await decode(stream.bytes(), windowBytes)).toMatchObject({
        starts: [{ place: 7 }],
        ends: [{ place: 7 }],
      });
    }
  });

  it("does not count a restored wave again", async () => {
    const { starts } = await decode(new Stream(3).waveStart(1).waveStart(1, { count: 68 }).bytes());
    expect(starts).toHaveLength(1);
  });

  it("reports lost packets", async () => {
    expect((await decode(new Stream(2).token(0b1010001, 24, { 16: 1 }).bytes())).losses).toEqual([8]);
    expect((await decode(new Stream(3).token(0b1010001, 24, { 16: 1 }).bytes())).losses).toEqual([]);
    expect(await decode(new Stream(3).token(1, 48, { 8: 1, 9: 1, 12: 50 }).bytes())).toMatchObject({
      losses: [8],
      endTime: 50,
    });
  });
});

describe("constructed streams in a driver's file", () => {
  const scratch = scratchFolder();
  const [MAIN, TWIN, POST] = [0xdedb38a3d7cbce58n, 0xef17d98bcfc4e8f9n, 0x8b8500768426b056n];
  const open = (streams, name = "25.0.7-navi31-shim-extra") =>
    readRgp(
      withStreams(
        rgpSample(name),
        streams.map((stream) => stream.bytes()),
      ),
    );
  const functionsOf = ({ pipelines }, hash) =>
    Object.fromEntries(
      pipelines.find(({ apiHash }) => apiHash === hash).functions.map((it) => [it.name, it]),
    );
  /** Its shader clock runs at 1 GHz, whatever the file says. */
  const clocked = (layout, detailedSimd, ticks = 5000) =>
    new Stream(layout, detailedSimd)
      .reading(ticks)
      .wait(100_000)
      .reading(ticks + 10_000);

  it.each([2, 3, 4])("attributes time to functions through jumps, in layout %i", async (layout) => {
    const at = functionsOf(await open([]), TWIN);
    const stream = clocked(layout, { 13: 2 }).bind(TWIN).program(at._amdgpu_cs_main.address);
    stream.event(0x80001e, 0, [8, 8, 1]).wait(10).waveStart(3, { simd: 2 }).waveStart(3, { simd: 1 });
    stream.wait(100).jump(3, at.rgen_0.address);
    stream.wait(200).jump(3, at.traversal.address);
    stream.wait(3000).jump(3, at.traversal.address + 64n);
    stream.wait(1000).jump(3, at.miss_1.address);
    stream.wait(50).jump(3, at.rgen_0.address + 400n);
    stream.wait(150).waveEnd(3, { simd: 2 }).wait(500).waveEnd(3, { simd: 1 });
    const capture = await open([stream]);
    const sampled = Object.values(functionsOf(capture, TWIN)).filter((it) => "sampledNs" in it);
    expect(sampled.map((it) => [it.name, it.sampledNs, it.sampledEntryCount])).toEqual([
      ["rgen_0", 350, 2],
      ["miss_1", 50, 1],
      ["traversal", 4000, 1],
      ["_amdgpu_cs_main", 100, 1],
    ]);
    // The other pipeline shares that code, and did not run.
    expect(functionsOf(capture, MAIN).miss_1).toMatchObject({ address: at.miss_1.address });
    expect(functionsOf(capture, MAIN).miss_1.sampledNs).toBeUndefined();
    expect(capture.pipelines.find((it) => it.apiHash === TWIN)).toMatchObject({ waveCount: 2, waveNs: 9500 });
    expect(spansNamed(capture, "rays")).toMatchObject([{ durationNs: 5000, pipelineHash: TWIN }]);
  });

  it("gives `profile` the parts of each pipeline, also by way of a .rayscope file", async () => {
    const at = functionsOf(await open([]), TWIN);
    const stream = clocked(3, { 13: 2 }).bind(TWIN).program(at._amdgpu_cs_main.address);
    stream.event(0x80001e, 0, [8, 8, 1]).waveStart(3, { simd: 2 }).waveStart(3, { simd: 1 });
    stream.wait(100).jump(3, at.rgen_0.address);
    stream.wait(600).jump(3, at.traversal.address);
    stream.wait(3000).jump(3, at.miss_1.address);
    // A wave that is not followed in detail makes the pass twice as long.
    stream.wait(300).waveEnd(3, { simd: 2 }).wait(4000).waveEnd(3, { simd: 1 });
    const [path, copy] = ["traced.rgp", "traced.rayscope"].map((name) => scratch(name));
    writeFileSync(path, withStreams(rgpSample("25.0.7-navi31-shim-extra"), [stream.bytes()]));
    await rayscope(["export", path, "-o", copy]);

    const profile = await rayscopeJson(["profile", path]);
    const [pass, ...others] = profile.dispatches;
    expect([pass.label, pass.timeNs, others]).toEqual([`pipeline ${hex64(TWIN)}`, 8000, []]);
    expect(pass.parts.map(({ kind, name, share, timeNs }) => [kind, name, share, timeNs])).toEqual([
      ["traversal", "traversal", 0.75, 6000],
      ["raygen", "rgen_0", 0.15, 1200],
      ["miss", "miss_1", 0.075, 600],
      ["raygen", "_amdgpu_cs_main", 0.025, 200],
    ]);
    expect((await rayscopeJson(["profile", copy])).dispatches).toEqual(profile.dispatches);
    expect((await rayscope(["profile", path])).stdout).toMatch(
      /traversal .*75\.0%.*Shares are of the waves/s,
    );
  });

  it("keeps a ray tracing bind across a compute bind, and queues apart", async () => {
    const stream = clocked(3).marker([1, 0, 0, 6], 4).bind(MAIN).bind(POST).bind(POST, 4);
    stream.event(30, 0, [4, 4, 1]).event(6, 0, [1, 1, 1], 4).waveStart(0).waveStart(1, { pipe: 4 });
    stream.wait(70).waveEnd(1).wait(30).waveEnd(0);
    const { timeline } = await open([stream]);
    expect(
      timeline.spans.map((it) => [it.name, timeline.queues[it.queue].kind, it.pipelineHash, it.durationNs]),
    ).toEqual([
      ["rays", "graphics", MAIN, 100],
      ["compute", "compute", POST, 70],
    ]);
  });

  it("places the trace by its clock readings, and engines by their markers", async () => {
    const name = "25.0.7-navi31-mock";
    const submitTicks = dumpOf(name).queueEvents[0][7];
    const run = (stream, delay) =>
      stream.bind(MAIN).event(30, 0, [4, 4, 1]).wait(delay).waveStart(0).wait(100).waveEnd(0);
    const streams = [run(clocked(3, {}, submitTicks - 9000), 20), run(new Stream(3).wait(777), 60)];
    expect(spansNamed(await open(streams, name), "rays")).toMatchObject([
      { startNs: 10_020, durationNs: 140, submit: 0 },
    ]);
  });

  it("warns of what it could not time", async () => {
    const stream = clocked(3).bind(0x1234n).event(30, 0, [4, 4, 1]).waveStart(0).marker([15]);
    const capture = await open([stream, new Stream(9)]);
    expect(capture.timeline.spans).toEqual([]);
    expect(codesOf(capture.warnings).sort()).toEqual([
      "pipeline-not-listed",
      "rgp-no-gpu-times",
      "trace-markers-skipped",
      "trace-unreadable",
      "trace-untimed",
      "trace-waves-unfinished",
    ]);
  });
});
