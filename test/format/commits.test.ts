import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { ChunkKind } from "../../src/formats/rayscope/chunks.ts";
import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { BytesSink } from "../../src/model/bytes.ts";
import { InputError } from "../../src/model/errors.ts";
import { memorySink } from "../../src/model/sink.ts";
import { createCaptureFile } from "../../src/node/capture-file.ts";
import { openFile } from "../../src/node/files.ts";
import { PendingFile } from "../../src/node/pending-file.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { scratchFolder } from "../support/cli.ts";
import { instancesAt, triangleAt } from "../support/records.ts";
import { open, packRecords, unpackRecords, wholeOf } from "./support.ts";

const RAY = { launch: 0, origin: [0, 0, 0], direction: [0, 0, 1], tMin: 0, tMax: 9, outcome: "miss" };
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

/** Each frame replaces the BLAS, and has one more ray than the one before. Its clock starts earlier, too. */
async function record(sink, frameCount, afterFrame, spansPerFrame = 3) {
  const recorder = await Recorder.create(sink, { origin: { createdAt: "2026-01-01" } });
  const queue = recorder.tracepoints.addQueue({ name: "main" });
  const tlas = recorder.createStructure({ address: 1n });
  for (let frame = 0, blas; frame < frameCount; frame++) {
    if (blas) recorder.destroyStructure(blas);
    blas = recorder.createStructure({ address: BigInt(frame + 2), name: `wall ${frame}` });
    recorder.buildBlas(blas, triangleAt(frame));
    recorder.buildTlas(tlas, instancesAt(blas.address));
    const dispatch = recorder.beginDispatch({ size: [1, 1, 1] });
    for (let ray = 0; ray <= frame; ray++) dispatch.addRay({ ...RAY, tlas });
    recorder.tracepoints.addBind({ apiHash: 7n, bindPoint: "compute" });
    recorder.tracepoints.addSubmit({ id: frame, queue });
    for (let span = 0; span < spansPerFrame; span++) {
      const beginNs = BigInt(1e9 - frame * 1000 + span);
      const details = { submit: frame + (span % 2) * 2 ** 40, args: { group_x: 1 + (span % 2) } };
      recorder.tracepoints.addSpan({
        queue,
        stage: "compute",
        name: "compute",
        ...details,
        beginNs,
        endNs: beginNs + 5n,
      });
    }
    recorder.nextFrame();
    await afterFrame?.(recorder);
  }
  return recorder;
}

describe("a capture that is committed frame by frame", () => {
  it("ends up the same as one that is kept in memory", async () => {
    const file = new BytesSink();
    (await record(await RayscopeWriter.create(file), 4, (recorder) => recorder.commit())).finish();
    expect(await wholeOf(await open(file.bytes()))).toEqual(
      await wholeOf((await record(memorySink(), 4)).finish()),
    );
  });

  it("opens with every committed frame, wherever it is cut", async () => {
    const file = new BytesSink();
    const commitEnds = [];
    const commit = (recorder) => recorder.commit() && commitEnds.push(file.bytes().length);
    (await record(await RayscopeWriter.create(file), 3, commit)).finish();
    for (let end = commitEnds[0]; end < file.bytes().length; end += 97) {
      const read = await wholeOf(await open(file.bytes().subarray(0, end)));
      const frameCount = read.origin.frames.length;
      expect(frameCount).toBeGreaterThanOrEqual(commitEnds.filter((it) => it <= end).length);
      expect(read.rays.map(([{ count }]) => count)).toEqual(read.origin.frames.map((frame) => frame + 1));
      expect(read.timeline.spans).toHaveLength(4 * frameCount);
      expect(read.structures.filter((it) => it.destroyedAt !== undefined)).toHaveLength(frameCount - 1);
      expect(codesOf(read)).toEqual([expect.stringMatching(/capture-unfinished|file-damaged/)]);
      if (end < commitEnds[2]) expect(codesOf(read)).toEqual(["capture-unfinished"]);
    }
  });

  it("grows by the frame's own size at each commit", async () => {
    const file = new BytesSink();
    const sizes = [];
    await record(
      await RayscopeWriter.create(file),
      200,
      (it) => it.commit() && sizes.push(file.bytes().length),
    );
    expect(sizes[199] - sizes[198]).toBeLessThan(2 * (sizes[9] - sizes[8]));
  });

  it("writes a long timeline as it goes, with no commit", async () => {
    const file = new BytesSink();
    const recorder = await record(await RayscopeWriter.create(file), 3, undefined, 40_000);
    const before = file.bytes().length;
    recorder.finish();
    const { timeline } = await open(file.bytes());
    expect(before).toBeGreaterThan(file.bytes().length / 2);
    expect([timeline.spans.length, timeline.originNs]).toEqual([120_003, 999_998_000n]);
    expect(timeline.binds.map(({ beforeSpan }) => beforeSpan)).toEqual([0, 40_001, 80_002]);
    expect(timeline.spans[1]).toMatchObject({
      startNs: 2001,
      submit: 2 ** 40,
      args: { group_x: 2 },
      frame: 0,
    });
  });

  it("gives like spans one hidden class, without which every analysis of them is many times slower", async () => {
    setFlagsFromString("--allow-natives-syntax");
    const haveOneClass = new Function("a", "b", "return %HaveSameMap(a, b)");
    const file = new BytesSink();
    (await record(await RayscopeWriter.create(file), 1, undefined, 5000)).finish();
    const inMemory = (await record(memorySink(), 1, undefined, 5000)).finish();
    for (const { timeline } of [await open(file.bytes()), inMemory])
      expect(haveOneClass(timeline.spans[4000], timeline.spans[4002])).toBe(true);
  });
});

describe("a capture's file", () => {
  const [scratch, fullDisk] = [scratchFolder(), scratchFolder()];

  it("lists no frame of which nothing fitted on a full disk", async () => {
    const { write } = PendingFile.prototype;
    let writesLeft;
    const spy = vi.spyOn(PendingFile.prototype, "write").mockImplementation(function (bytes) {
      if (writesLeft-- <= 0) throw new InputError("The disk is full.", { cause: "ENOSPC" });
      write.call(this, bytes);
    });
    onTestFinished(() => spy.mockRestore());
    const outcomes = new Set();
    for (let limit = 0, saved = []; saved.length < 3; limit++) {
      const path = fullDisk(`full-${limit}.rayscope`);
      [writesLeft, saved] = [Infinity, []];
      const recorder = await record(await createCaptureFile(path), 4, (it) => {
        if (it.commit()) saved.push(it.frame - 1);
        if (it.frame === 1) writesLeft = limit;
      });
      // The reserve is given back.
      writesLeft = Infinity;
      recorder.finish();
      const read = await wholeOf(await openFile(path));
      const { frames } = read.origin;
      expect([saved, [...saved, saved.length]]).toContainEqual(frames);
      expect(read.dispatches.map((it) => it.rayCount)).toEqual(frames.map((frame) => frame + 1));
      expect(read.builds).toHaveLength(2 * frames.length);
      expect(codesOf(read)).toEqual(["disk-full"]);
      outcomes.add(frames.length - saved.length);
    }
    expect(outcomes).toEqual(new Set([0, 1]));
  });

  it("replaces the old one only at its first commit, and can keep that under another name", async () => {
    const [path, backup] = [scratch("game.rayscope"), scratch("game.old.rayscope")];
    writeFileSync(path, "yesterday");
    const file = await createCaptureFile(path, { keepsPrevious: true });
    expect(readdirSync(scratch())).toEqual(["game.rayscope"]);
    const recorder = await record(file, 2, async (it) => {
      if (it.frame === 1) expect(readFileSync(path, "utf8")).toBe("yesterday");
      expect(it.commit()).toBe(true);
      expect((await openFile(path)).dispatches).toHaveLength(it.frame);
    });
    recorder.finish();
    file.discard();
    expect([readFileSync(backup, "utf8"), codesOf(await openFile(path))]).toEqual(["yesterday", []]);
    expect(readdirSync(scratch())).toHaveLength(2);
  });
});

it("a file of version 1 opens whole where its timeline is over the limit on one record", async () => {
  const chunks = await unpackRecords(readFileSync(fromRoot("test/fixtures/version-1.rayscope")));
  const { record } = chunks.find(({ kind, key }) => kind === ChunkKind.table && key === 3n);
  // Fields that no version knows stand in for millions of spans.
  record.spans = Array(90).fill({ ...record.spans[0], later: Array(100_000).fill([]) });
  record.binds = [];
  const capture = await open(await packRecords(chunks));
  expect([capture.timeline.spans.length, codesOf(capture)]).toEqual([90, ["cold-frame"]]);
});
