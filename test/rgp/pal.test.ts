// Files laid out after the source of AMD's own driver: PAL, XGL and LLPC.
import { encode } from "@msgpack/msgpack";
import { describe, expect, it } from "vitest";
import { RdfWriter } from "../../src/formats/rdf/writer.ts";
import { rgpFormat } from "../../src/formats/rgp/index.ts";
import { openCapture } from "../../src/formats/table.ts";
import { BytesSink, bytesSource, concatBytes, viewOf } from "../../src/model/bytes.ts";
import { LONG } from "../format/support.ts";
import { expectSurvivesMutations, readEverything } from "../support/mutations.ts";
import { codesOf, Stream, spansNamed, writeRgp } from "./support.ts";

/** A C struct from `{ offset: value }`. A number takes 32 bits and a bigint 64. */
function struct(sizeBytes, fields = {}) {
  const bytes = new Uint8Array(sizeBytes);
  for (const [at, value] of Object.entries(fields)) {
    if (typeof value === "string") bytes.set(Buffer.from(value), Number(at));
    else if (typeof value === "bigint") viewOf(bytes).setBigUint64(Number(at), value, true);
    else viewOf(bytes).setUint32(Number(at), value, true);
  }
  return bytes;
}

const padded = (bytes) => concatBytes([bytes, new Uint8Array(-bytes.length & 3)]);
const note = (owner, type, content) =>
  [struct(12, { 0: owner.length, 4: content.length, 8: type }), Buffer.from(owner), content].map(padded);

function elf({ symbol, hashes, ...pipeline }) {
  const metadata = {
    "amdpal.version": [3, 6],
    "amdpal.pipelines": [{ ".type": "Cs", ".internal_pipeline_hash": hashes, ...pipeline }],
  };
  const sections = [
    [3, padded(Buffer.from(`\0${symbol}\0`))],
    [2, concatBytes([struct(24), struct(24, { 0: 1, 4: 0x12, 16: 256n })])],
    [
      7,
      concatBytes([
        ...note("AMD\0", 11, Buffer.from("amdgcn--amdpal--gfx1100")),
        ...note("AMDGPU\0", 32, encode(metadata, { useBigInt64: true })),
      ]),
    ],
  ];
  let end = 64n;
  const headers = sections.map(([type, { length }]) => {
    end += BigInt(length);
    return struct(64, { 4: type, 24: end - BigInt(length), 32: BigInt(length), 40: 1 });
  });
  const header = struct(64, { 0: "\x7fELF\x02\x01\x01\x41", 40: end, 56: 64 << 16, 60: 4 });
  return concatBytes([header, ...sections.map(([, content]) => content), struct(64), ...headers]);
}

const MAIN = "_amdgpu_cs_main";
const [TRACER, INLINED, DENOISER, BUILDER] = [0xa1n, 0xa2n, 0xa3n, 0xeeeen];
const shaders = { ".compute": { ".hardware_mapping": [".cs"] } };
const kernel = (apiHash, hashes, more) => ({
  apiHash,
  hashes,
  symbol: MAIN,
  ".shaders": shaders,
  ".hardware_stages": {
    ".cs": {
      ".entry_point_symbol": MAIN,
      ".vgpr_count": 96,
      ".wavefront_size": 32,
      ".scratch_memory_size": 16,
    },
  },
  ...more,
});
const library = (symbol, subtype, unique) => ({
  apiHash: TRACER,
  hashes: [1n, unique],
  symbol,
  ".shaders": shaders,
  ".hardware_stages": { ".cs": { ".wavefront_size": 32 } },
  ".shader_functions": { [symbol]: { ".shader_subtype": subtype, ".stack_frame_size_in_bytes": 48 } },
});

/** The objects of one ray tracing pipeline differ only in the second half of their hashes. */
const OBJECTS = [
  kernel(TRACER, [1n, 11n]),
  library("_rgen_1", "RayGeneration", 12n),
  library("_chit_3", "ClosestHit", 13n),
  library("_cs_", "Traversal", 14n),
  kernel(INLINED, [2n, 21n]),
  kernel(DENOISER, [3n, 31n], { ".shader_functions": { blur: { ".stack_frame_size_in_bytes": 0 } } }),
].map(({ apiHash, ...object }, index) => ({
  apiHash,
  hashes: object.hashes,
  image: elf(object),
  address: BigInt(index + 1) << 16n,
}));

/** A tick of the GPU is 10 ns and a shader clock 1 ns. Each dispatch has one wave, after a pause of 100 ns. */
function threadTrace() {
  const stream = new Stream(3).reading(1000).marker([1, 0, 0, 7]);
  let command = 0;
  const dispatch = (type, size, address, clocks) => {
    stream.marker([(size.length > 0 ? 2 ** 31 : 0) + type * 128, 2, command++, ...size]);
    stream.program(address).wait(100).waveStart(0).wait(clocks).waveEnd(0);
  };
  const call = (body) => {
    stream.marker([6 + (10 << 7)]);
    body();
    stream.marker([6 + (10 << 7) + 2 ** 27]);
  };
  const build = (dispatchCount) =>
    call(() => {
      stream.marker([5 + (2 << 12), 4, 0x53414c42]);
      for (let index = 0; index < dispatchCount; index++) {
        stream.bind(BUILDER);
        dispatch(32, [1, 1, 1], 0x900000n, 200);
      }
      stream.marker([5 + (1 << 12)]);
    });
  build(6);
  build(2);
  call(() => {
    stream.bind(TRACER);
    dispatch(30 + 0x800000, [64800, 1, 1], OBJECTS[0].address, 5000);
  });
  call(() => {
    stream.bind(BUILDER);
    dispatch(31, [1, 1, 1], 0x900000n, 50);
    stream.bind(INLINED);
    dispatch(31, [], OBJECTS[4].address, 3000);
  });
  stream.bind(2n ** 64n - 1n).bind(DENOISER);
  call(() => dispatch(6, [240, 135, 1], OBJECTS[5].address, 700));
  return stream.marker([8]).wait(8450).reading(3000).bytes();
}

const WINDOWS_HZ = 10_000_000n;

function chainedFile(cpuHz = WINDOWS_HZ) {
  const chunk = (type, ...parts) => {
    const body = concatBytes(parts);
    return concatBytes([struct(16, { 0: type, 8: 16 + body.length }), body]);
  };
  const table = (type, records) =>
    chunk(type, struct(16, { 8: records[0].length, 12: records.length }), ...records);
  const trace = threadTrace();
  return concatBytes([
    struct(56, { 0: "B00P", 4: 1, 8: 6, 16: 56 }),
    chunk(7, struct(96, { 0: "AuthenticAMD", 72: cpuHz })),
    chunk(0, struct(752, { 8: 1_000_000_000n, 24: 0x744c, 136: "Radeon RX 7900", 408: 100_000_000n })),
    chunk(1, struct(16)),
    chunk(2, struct(8, { 4: trace.length }), trace),
    table(
      9,
      OBJECTS.map(({ image }) => concatBytes([struct(4, { 0: image.length }), image])),
    ),
    table(
      10,
      OBJECTS.map(({ address, hashes }) => struct(40, { 8: address, 16: hashes[0], 24: hashes[1] })),
    ),
    table(
      11,
      OBJECTS.map(({ apiHash, hashes }) => struct(88, { 0: apiHash, 8: hashes[0], 16: hashes[1] })),
    ),
    chunk(
      5,
      struct(16, { 0: 1, 4: 24, 8: 1 }),
      struct(24, { 16: 1 }),
      struct(56, { 8: 7n, 32: (5n * cpuHz) / 1000n, 40: 1000n, 48: 3000n }),
    ),
    chunk(6, struct(24, { 0: (4n * cpuHz) / 1000n, 8: 900n })),
    chunk(14, struct(16)),
  ]);
}

async function rdfFile({ compress = false, hasSystemInfo = true, eventVersion = 1 } = {}) {
  const sink = new BytesSink();
  const file = await RdfWriter.create(sink, { compress });
  const [integrated, discrete] = [0x100, 0x300];
  file.add(
    "AsicInfo",
    3,
    struct(608, { 0: integrated, 8: 400_000_000n, 24: 25_000_000n, 160: "Radeon 780M" }),
  );
  file.add(
    "AsicInfo",
    3,
    struct(608, { 0: discrete, 8: 1_000_000_000n, 24: 100_000_000n, 48: 0x744c, 160: "Radeon RX 7900" }),
  );
  file.add("ClockCalibration", 2, struct(24, { 0: integrated, 8: 1n, 16: 1n }));
  file.add("ClockCalibration", 2, struct(24, { 0: discrete, 8: 40_000n, 16: 900n }));
  await file.addStream("SqttData", 5, [threadTrace()], struct(40, { 0: discrete }));
  for (const { image, hashes } of OBJECTS)
    file.add("CodeObject", 2, image, struct(24, { 8: hashes[0], 16: hashes[1] }));
  const table = (name, recordOf) =>
    file.add(name, 3, concatBytes(OBJECTS.map(recordOf)), struct(4, { 0: OBJECTS.length }));
  table("COLoadEvent", ({ address, hashes }) => struct(40, { 8: address, 16: hashes[0], 24: hashes[1] }));
  table("PsoCorrelation", ({ apiHash, hashes }) => struct(96, { 8: apiHash, 16: hashes[0], 24: hashes[1] }));
  file.add("QueueInfo", 1, struct(32, { 8: 0x77n, 24: 1 }));
  file.add("QueueEvent", eventVersion, struct(72, { 8: 0x77n, 24: 7n, 48: 50_000n, 56: 1000n, 64: 3000n }));
  const system = { cpus: [{ cpuTimeClockFreq: Number(WINDOWS_HZ) }] };
  if (hasSystemInfo) file.add("SystemInfo", 1, Buffer.from(JSON.stringify({ system })));
  file.finish();
  return sink.bytes();
}

const open = async (bytes) => openCapture(bytesSource(await bytes));

describe.each([
  ["chunks in a chain, from Windows", chainedFile],
  ["chunks in a chain, from Linux", () => chainedFile(1_000_000_000n)],
  ["an RDF container", rdfFile],
  ["a compressed RDF container", () => rdfFile({ compress: true })],
])("AMD's driver: %s", (_, build) => {
  it("is read without a warning, for the GPU that was traced", async () => {
    const { format, origin, warnings } = await open(build());
    expect([format, warnings]).toEqual(["rgp", []]);
    expect(origin.device).toEqual({ name: "Radeon RX 7900", vendorId: 0x1002, deviceId: 0x744c });
  });

  it("gives each pipeline its kind and all its functions", async () => {
    const { pipelines } = await open(build());
    const listed = pipelines.map(({ kind, onePiece, functions }) => [
      kind,
      onePiece,
      ...functions.map(({ name, role }) => `${role} ${name}`),
    ]);
    expect(listed).toEqual([
      ["ray-tracing", undefined, `prolog ${MAIN}`, "raygen _rgen_1", "closest-hit _chit_3", "traversal _cs_"],
      ["ray-tracing", true, `raygen ${MAIN}`],
      ["compute", undefined, `compute ${MAIN}`],
    ]);
    expect(pipelines[0].functions.slice(0, 3)).toMatchObject([
      { vgprCount: 96, scratchBytes: 16 * 32, address: 0x10000n },
      { stage: 0, internalHash: 12n, address: 0x20000n },
      { stage: 2, stackBytes: 48, codeBytes: 256, address: 0x30000n },
    ]);
  });

  it("counts a build as one, whatever its dispatches and the driver's labels", async () => {
    const capture = await open(build());
    expect(
      spansNamed(capture, "as_build").map(({ startNs, durationNs, args, label }) => [
        startNs,
        durationNs,
        args,
        label,
      ]),
    ).toEqual([
      [100, 1700, undefined, undefined],
      [1900, 500, undefined, undefined],
    ]);
    expect(spansNamed(capture, "cmd_buffer_annotation")).toEqual([]);
  });

  it("gives a trace's workgroups as such, and leaves out what prepares an indirect one", async () => {
    const capture = await open(build());
    const facts = (name) =>
      spansNamed(capture, name).map(({ durationNs, pipelineHash, args }) => [durationNs, pipelineHash, args]);
    expect(facts("rays")).toEqual([
      [5000, TRACER, { workgroup_count: 64800 }],
      [3000, INLINED, undefined],
    ]);
    expect(facts("compute")).toEqual([[700, DENOISER, { group_x: 240, group_y: 135, group_z: 1 }]]);
    expect(capture.timeline.binds.map(({ apiHash, bindPoint }) => [apiHash, bindPoint])).toEqual([
      [TRACER, "ray-tracing"],
      [INLINED, "ray-tracing"],
      [DENOISER, "compute"],
    ]);
  });

  it("turns the CPU's ticks into nanoseconds", async () => {
    expect((await open(build())).timeline).toMatchObject({
      submits: [{ queue: 0, frame: 7, cpuNs: 5_000_000n }],
      calibrations: [{ cpuNs: 4_000_000n, gpuNs: 9000n }],
    });
  });

  it("is exported byte for byte, and with the same pipelines from the model alone", async () => {
    const bytes = await build();
    const capture = await open(bytes);
    expect((await writeRgp(capture)).bytes).toEqual(bytes);
    const again = await open((await writeRgp({ ...capture })).bytes);
    const facts = ({ pipelines }) =>
      pipelines.map(({ kind, functions }) => [
        kind,
        functions.map(({ name, role, scratchBytes }) => [name, role, scratchBytes]),
      ]);
    expect(facts(again)).toEqual(facts(capture));
  });
});

describe("an .rgp file in an RDF container", () => {
  it("has no CPU times where it does not give their rate", async () => {
    const { timeline } = await open(rdfFile({ hasSystemInfo: false }));
    expect([timeline.submits, timeline.calibrations]).toEqual([[{ id: 0, queue: 0, frame: 7 }], []]);
  });

  it("loses only the chunks of a later version, and says so", async () => {
    const capture = await open(rdfFile({ eventVersion: 2 }));
    expect(codesOf(capture.warnings)).toEqual(["rgp-unknown-chunk"]);
    expect([capture.timeline.submits.length, spansNamed(capture, "rays").length]).toEqual([0, 2]);
  });

  it("survives damage", LONG, async () => {
    await expectSurvivesMutations(await rdfFile(), (bytes) => readEverything(rgpFormat.reader, bytes));
  });
});
