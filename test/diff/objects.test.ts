import { describe, expect, it } from "vitest";
import { diffOf, frameOf, profileOf, strip } from "./captures.ts";

const FLOOR = { name: "floor", x: 0, geometry: strip(4) };
const blases = async (before, after) =>
  (await diffOf(frameOf(before), frameOf(after))).objects.filter(({ type }) => type === "blas");
const changed = async (before, after) =>
  (await blases(before, after)).filter(({ status }) => status !== "same");
const halves = (names, x = 2) => [
  { name: names[0], x, geometry: strip(8, { end: 4 }) },
  { name: names[1], x, geometry: strip(8, { first: 4 }) },
];

describe("matching objects", () => {
  it.each([true, false])("is blind to the order of creation (named: %s)", async (named) => {
    const objects = [4, 8, 16].map((count) => ({
      name: named ? `strip of ${count}` : undefined,
      x: count / 2,
      geometry: strip(count),
    }));
    const rows = await blases(objects, objects.toReversed());
    expect(rows.map(({ status, figures }) => [status, figures.work.delta])).toEqual(
      Array(3).fill(["same", 0]),
    );
    expect(rows.map(({ structures }) => structures.before[0] + structures.after[0])).toEqual([2, 2, 2]);
  });

  it("follows content where an insertion has shifted numbered names", async () => {
    const numbered = (counts) =>
      counts.map((count, at) => ({ name: `mesh ${at}`, x: count / 2, geometry: strip(count) }));
    const rows = await blases(numbered([4, 8]), numbered([16, 4, 8]));
    expect(rows.map(({ name, notes }) => [name, ...notes])).toEqual([
      ["mesh 0", "added"],
      ["mesh 1", "was mesh 0"],
      ["mesh 2", "was mesh 1"],
    ]);
  });

  it("sums the structures that share a name", async () => {
    const orb = { name: "orb", x: 2 };
    const [row, ...others] = await changed([FLOOR, orb], [orb, FLOOR, orb, orb]);
    expect(others).toEqual([]);
    expect(row).toMatchObject({ name: "orb", status: "changed", notes: ["1 → 3 BLASes"] });
    expect(row.figures.structureBytes).toEqual({ before: 1024, after: 3072, delta: 2048, relative: 2 });
  });

  it.each([
    ["name-stem", "wall", ["wall_0", "wall_1"]],
    ["name-stem", "wall", ["wall (left)", "wall (right)"]],
    ["name", "wall", ["wall", "wall 2"]],
    ["place", "wall", ["left", "right"]],
    ["place", undefined, []],
  ])("finds a split and a merge by %s: %s, %j", async (matchedBy, name, parts) => {
    const [whole, split] = [
      [FLOOR, { name, x: 2 }],
      [...halves(parts), FLOOR],
    ];
    const expected = { name: name ?? "BLAS 1", matchedBy, figures: { triangleCount: { delta: 0 } } };
    expect(await changed(whole, split)).toMatchObject([
      { ...expected, status: "split", notes: ["split into 2 BLASes"] },
    ]);
    expect(await changed(split, whole)).toMatchObject([{ ...expected, status: "merged" }]);
  });

  it("takes a new object for no part of an unchanged one with a like name", async () => {
    const lamp = { name: "floor lamp", x: 5, geometry: strip(2) };
    expect(await changed([FLOOR], [FLOOR, lamp])).toMatchObject([{ name: "floor lamp", status: "added" }]);
  });

  it("follows unnamed objects that were remodelled where they stand", async () => {
    const row = (counts) => counts.map((count, at) => ({ x: 3 * at, geometry: strip(count) }));
    const rows = await changed(row([4, 8]), row([64, 16]));
    expect(rows.map(({ matchedBy, notes }) => [matchedBy, ...notes])).toEqual([
      ["place", "4 → 64 triangles"],
      ["place", "8 → 16 triangles"],
    ]);
  });

  it("tells apart changed objects whose names hold addresses", async () => {
    const row = (base, counts) =>
      counts.map((count, at) => ({ name: `blas 0x${base}f${at}0`, x: 3 * at, geometry: strip(count) }));
    const rows = await changed(row("7a", [4, 8]), row("5c", [64, 16]));
    expect(rows.map(({ notes }) => notes[0])).toEqual(["4 → 64 triangles", "8 → 16 triangles"]);
  });

  it("follows an unnamed object that deforms and moves by its primitive count", async () => {
    const rows = await changed([{ x: 0 }], [{ x: 6, geometry: strip(8, { z: 9 }) }]);
    expect(rows).toMatchObject([{ matchedBy: "primitive-count", notes: ["moved", "other geometry"] }]);
  });

  it("names an unnamed object after its match", async () => {
    expect(await blases([FLOOR], [{ ...FLOOR, name: undefined }])).toMatchObject([
      { name: "floor", matchedBy: "content", status: "same" },
    ]);
  });

  it("leaves unrelated objects apart", async () => {
    const rows = await changed(
      [{ name: "chair", x: 0 }],
      [{ name: "lamp", x: 6, geometry: strip(8, { z: 9 }) }],
    );
    expect(rows.map(({ name, status }) => `${name} ${status}`).sort()).toEqual([
      "chair removed",
      "lamp added",
    ]);
  });
});

describe("the cause of a change", () => {
  it("puts the largest first, and the objects add up to the totals", async () => {
    const fence = { name: "fence", x: 2 };
    const gone = { name: "gone", x: 7, geometry: strip(3), sizeBytes: 16 };
    const diff = await diffOf(
      frameOf([FLOOR, fence, gone]),
      frameOf([
        { ...FLOOR, sizeBytes: 1100 },
        { ...fence, geometry: strip(8, { flags: 0 }) },
      ]),
    );
    expect(diff.objects[0]).toMatchObject({ name: "fence", notes: ["no longer opaque"] });
    expect(diff.objects[0].shares.work).toBeGreaterThan(0.1);
    for (const name of [
      "work",
      "steps",
      "structureBytes",
      "triangleCount",
      "buildCount",
      "builtPrimitiveCount",
    ]) {
      const sum = diff.objects.reduce((total, { figures }) => total + figures[name].delta, 0);
      expect(sum, name).toBe(diff.totals[name].delta);
      expect(sum, name).not.toBe(0);
    }
    expect(structuredClone(diff)).toEqual(diff);
  });

  it("gives figures per frame, and counts no build from before the frame", async () => {
    const profile = await profileOf(
      frameOf([FLOOR, { x: 2, beforeTrigger: true }], { origin: { frames: [3, 4] } }),
    );
    expect(profile.totals).toMatchObject({
      rayCount: 100,
      buildCount: 1,
      builtPrimitiveCount: 3,
      triangleCount: 12,
      structureBytes: 3072,
    });
  });

  it("scales a sample up to the whole", async () => {
    const capture = frameOf([FLOOR, { x: 2 }], { rayCount: 8000 });
    const [whole, sampled] = [await profileOf(capture), await profileOf(capture, { sampleRays: 2000 })];
    expect(sampled.conditions.sampleShare).toBeCloseTo(0.25, 1);
    expect(sampled.totals.work / whole.totals.work).toBeCloseTo(1, 1);
  });
});
