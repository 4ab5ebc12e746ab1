import { decode } from "fast-png";
import { expect, test } from "vitest";
import { thinPictures } from "../../src/export/picture.ts";
import { openCapture, writeCapture } from "../../src/index.ts";
import { BytesSink, bytesSource } from "../../src/model/bytes.ts";
import { pictureExtent } from "../../src/model/pictures.ts";
import { memorySink } from "../../src/model/sink.ts";
import { Recorder } from "../../src/recorder/recorder.ts";

const [WIDTH, HEIGHT] = [640, 320];

/** A white picture, and a dispatch whose top left launch alone has a ray. */
async function record(size) {
  const recorder = await Recorder.create(memorySink());
  recorder
    .beginDispatch({ size })
    .addRay({ launch: 0, origin: [0, 0, 0], direction: [0, 0, 1], tMin: 0, tMax: 9, outcome: "miss" });
  recorder.addPicture({ width: WIDTH, height: HEIGHT, rgb: new Uint8Array(WIDTH * HEIGHT * 3).fill(255) });
  return recorder.finish();
}

async function written(capture, name, options) {
  const sink = new BytesSink();
  await writeCapture(capture, name, sink, options);
  return sink.bytes();
}

test.each([
  ["of its size", "ray-tracing", [1920, 1080], [1920, 1080]],
  ["rounded up to workgroups", "compute", [1920, 1088], [1920, 1080]],
  ["at half size, rounded up", "compute", [960, 544], [960, 540]],
  ["before upscaling", "ray-tracing", [1280, 720], [1280, 720]],
  ["in a checkerboard", "ray-tracing", [960, 1080], [960, 1080]],
  ["of probes", "ray-tracing", [128, 4096], undefined],
  ["of a list", "compute", [65536, 1], undefined],
])("a picture of 1920×1080 lies over a dispatch %s", (_, kind, size, extent) => {
  expect(pictureExtent({ width: 1920, height: 1080 }, { kind, size: [...size, 1] })).toEqual(extent);
});

test("a heatmap of a smaller dispatch is stretched over the picture, which shows through", async () => {
  const { data, width } = decode(
    await written(await record([8, 4, 1]), "a.png", { image: true, metric: "rays" }),
  );
  const count = (rgb) =>
    data.filter((_, at) => at % 3 === 0 && rgb.every((value, lane) => data[at + lane] === value)).length;
  expect(width).toBeGreaterThan(WIDTH);
  // The two ends of viridis, over white.
  expect([count([253, 240, 124]), count([142, 102, 152])]).toEqual([80 * 80, WIDTH * HEIGHT - 80 * 80]);
});

test("refuses a picture that is not there, and one that does not fit the dispatch", async () => {
  const probes = await record([4, 256, 1]);
  await expect(written(probes, "a.png", { image: true, metric: "rays" })).rejects.toThrow(
    "is not laid out as the picture",
  );
  await expect(written({ ...probes, pictures: [] }, "a.png", { image: true })).rejects.toThrow(
    "holds no picture",
  );
  const recorder = await Recorder.create(memorySink());
  expect(() => recorder.addPicture({ width: 2, height: 2, rgb: new Uint8Array(16) })).toThrow(
    "three for each pixel",
  );
});

test("a copy keeps the picture, unless it is asked not to, and a page a smaller one", async () => {
  const capture = await record([8, 4, 1]);
  const copy = async (options) =>
    openCapture(bytesSource(await written(capture, "a.rayscope", options), "a"));
  expect((await (await copy()).readPicture(0)).rgb.length).toBe(WIDTH * HEIGHT * 3);
  const bare = await copy({ image: false });
  expect([bare.pictures, await bare.readPicture(0)]).toEqual([[], undefined]);
  const thin = thinPictures(capture, 30_000);
  expect(await thin.readPicture(0)).toMatchObject({ ...thin.pictures[0], width: 214, height: 107 });
});
