import { describe, expect, it } from "vitest";
import { readRgpFile, writeRgpFile } from "../../src/formats/rgp/file.ts";
import { BytesSink, bytesSource, decodeCString } from "../../src/model/bytes.ts";
import { WarningLog } from "../../src/model/warnings.ts";
import { PipelineRegistry } from "../../src/recorder/pipeline-registry.ts";
import { readSample } from "../support/samples.ts";
import {
  apiHashOf,
  appOf,
  codesOf,
  dumpOf,
  readRgp,
  rgpSample,
  SAMPLES,
  samplesOnDisk,
  spansNamed,
  writeRgp,
} from "./support.ts";

const parse = (bytes) => readRgpFile(bytesSource(bytes), new WarningLog());
const big = (row) => row.map(BigInt);
const liveIn = (app) => app.pipelines.filter((pipeline) => !pipeline.destroyedBeforeCapture);
const find = (capture, pipeline) => capture.pipelines.find(({ apiHash }) => apiHash === apiHashOf(pipeline));

describe("RADV's .rgp files", () => {
  it("are all listed here", () => expect(samplesOnDisk().sort()).toEqual(SAMPLES));

  describe.each(SAMPLES)("%s", (name) => {
    const isOld = name.startsWith("25");

    it("has the chunks and tables that an independent reader found", async () => {
      const file = await parse(rgpSample(name));
      const dump = dumpOf(name);
      const { magic, ...header } = file.header;
      expect(Object.values(header)).toEqual(dump.header.slice(1));
      expect(
        file.chunks.map((it) => [it.type, it.index, `${it.major}.${it.minor}`, it.offset, it.sizeBytes]),
      ).toEqual(dump.chunks.map((it) => [it.type, it.index, it.version, it.offset, it.size]));
      expect(
        file.loaderEvents.map((it) => [it.address, it.internalHash, it.internalHashHigh, it.cpuTicks]),
      ).toEqual(dump.loader.map((it) => big([it.base, ...it.hash, it.time])));
      expect(file.correlations.map((it) => [it.apiHash, it.internalHash, it.internalHashHigh])).toEqual(
        dump.pso.map((it) => big([it.api, ...it.hash])),
      );
      expect(file.queues.map((it) => big([it.id, it.context, it.type + 256 * it.engine]))).toEqual(
        dump.queues.map((row) => big(row.slice(0, 3))),
      );
      expect(file.queueEvents.map((it) => big(Object.values(it)))).toEqual(dump.queueEvents.map(big));
      expect(file.calibrations.map(Object.values)).toEqual(dump.clock.map(big));
      expect(file.traces.map((it) => [...Object.values(it.description), it.sizeBytes])).toEqual(
        dump.sqtt.map((it) => [it.se, it.version, it.spec, it.api, it.cu, it.bytes]),
      );
      const { gpu, counters } = file;
      expect(dump.asic).toMatchObject({
        name: decodeCString(gpu.name),
        deviceId: gpu.deviceId,
        shaderEngines: gpu.shaderEngines,
        gfxip: gpu.graphicsLevel,
        timestampHz: Number(gpu.timestampHz),
      });
      expect(file.api.api).toBe(dump.api[0]);
      const counterFields = dump.chunks.find(({ type }) => type === (isOld ? 8 : 128)).fields;
      if (isOld) expect(counters.raw).toHaveLength(counterFields[3]);
      else expect(counters.derivedNames).toHaveLength(counterFields[4]);
      if (!isOld) expect(counters.derivedNames).toContain("Ray-box tests");
    });

    it("has that reader's figures for every function", async () => {
      const { pipelines } = await readRgp(rgpSample(name));
      const dump = dumpOf(name);
      expect(pipelines).toHaveLength(new Set(dump.pso.map(({ api }) => api)).size);
      for (const { symbols, metadata } of dump.codeObjects) {
        const [record] = metadata["amdpal.pipelines"];
        const [hash] = record[".internal_pipeline_hash"];
        const { api } = dump.pso.find((row) => row.hash[0] === hash);
        const { base } = dump.loader.find((row) => row.hash[0] === hash);
        const { functions } = pipelines.find(({ apiHash }) => apiHash === BigInt(api));
        for (const [symbol, , , , offset, codeBytes] of symbols) {
          const stage = Object.values(record[".hardware_stages"]).find((it) => it[".entry_point"] === symbol);
          const figures = { ...stage, ...record[".shader_functions"]?.[symbol] };
          const found = functions.filter((it) => it.name === symbol);
          expect(found).toMatchObject([
            {
              internalHash: BigInt(hash),
              address: BigInt(base) + BigInt(offset),
              codeBytes,
              vgprCount: figures[".vgpr_count"],
              sgprCount: figures[".sgpr_count"],
              scratchBytes: figures[".scratch_memory_size"],
              ldsBytes: figures[".lds_size"],
              waveSize: figures[".wavefront_size"],
            },
          ]);
          expect(found[0].stackBytes).toBe(figures[".stack_frame_size_in_bytes"]);
        }
      }
    });

    it("agrees with what Vulkan told the program", async () => {
      const capture = await readRgp(rgpSample(name));
      const app = appOf(name);
      expect(capture.origin.device.deviceId).toBe(app.deviceId);
      for (const created of app.pipelines) {
        const pipeline = find(capture, created);
        expect(pipeline === undefined).toBe(created.destroyedBeforeCapture === true);
        if (!pipeline) continue;
        expect(pipeline.kind).toBe(created.type);
        expect(pipeline.digest).toBe(
          created.type === "ray-tracing" ? (isOld ? "sha1" : "blake3") : undefined,
        );
        expect(pipeline.onePiece === true).toBe(created.name === "rt-simple");
        const compiled = pipeline.functions.filter(({ role }) => role !== "prolog");
        expect(compiled.map((it) => [it.vgprCount, it.sgprCount, it.codeBytes - (isOld ? 20 : 0)])).toEqual(
          created.executables.map((it) => [it.VGPRs, it.SGPRs, it["Code size"]]),
        );
        for (const { general, closestHit, handle } of created.groups ?? []) {
          const { address } = pipeline.functions.find(({ stage }) => stage === Math.max(general, closestHit));
          expect(address).toBe(Buffer.from(handle, "hex").readBigUInt64LE() & 0xfffffffffffcn);
        }
      }
    });

    it("has the names, hashes and stack sizes that the registry derives", async () => {
      const capture = await readRgp(rgpSample(name));
      const registry = new PipelineRegistry({ digest: isOld ? "sha1" : "blake3" });
      const created = liveIn(appOf(name)).filter(({ type }) => type !== "graphics");
      expect(created.length).toBeGreaterThan(1);
      for (const pipeline of created) {
        const stages = pipeline.stages ?? (pipeline.stageKinds ?? ["compute"]).map((kind) => ({ kind }));
        const derived = registry.register({
          apiHash: apiHashOf(pipeline),
          kind: pipeline.type,
          onePiece: pipeline.name === "rt-simple",
          stages: stages.map(({ kind, stackSize }) => ({ kind, entryPoint: "main", stackBytes: stackSize })),
        });
        // From 26.2 on, Vulkan's stack sizes are no longer those of single functions.
        const row = (it) => [it.name, it.internalHash, it.role, isOld && pipeline.stages && it.stackBytes];
        const driver = find(capture, pipeline);
        expect(derived.functions.map(row)).toEqual(driver.functions.map(row));
        expect(derived.digest).toBe(driver.digest);
      }
    });

    it("passes through byte for byte", async () => {
      const bytes = rgpSample(name);
      const written = await writeRgp(await readRgp(bytes));
      expect(Buffer.compare(written.bytes, bytes)).toBe(0);
    });
  });

  describe.each(SAMPLES.filter((name) => name.includes("shim")))("%s, which never ran", (name) => {
    it("gives no times where the file has none", async () => {
      const { timeline, warnings, pipelines } = await readRgp(rgpSample(name));
      expect(timeline).toMatchObject({ spans: [], calibrations: [], submits: [{ queue: 0 }] });
      expect(pipelines.filter((it) => "waveNs" in it)).toEqual([]);
      expect(codesOf(warnings)).toEqual(["rgp-no-gpu-times", "rgp-no-trace"]);
    });
  });

  describe.each(SAMPLES.filter((name) => name.includes("mock")))("%s, on a mock GPU", (name) => {
    const isOld = name.startsWith("25");

    it("has spans for the program's commands", async () => {
      const capture = await readRgp(rgpSample(name));
      const [rays, , post] = appOf(name).pipelines;
      const traced = {
        stage: "RT",
        pipelineHash: apiHashOf(rays),
        label: 'frame/trace "primary"',
        submit: 0,
      };
      expect(spansNamed(capture, "rays")).toMatchObject([
        { ...traced, args: { group_x: 64, group_y: 32, group_z: 1 } },
        { ...traced, args: { group_x: 17, group_y: 5, group_z: 3 } },
      ]);
      expect(spansNamed(capture, "compute")).toMatchObject([
        { pipelineHash: apiHashOf(post), label: "frame/post", args: { group_x: 32 } },
      ]);
      const builds = spansNamed(capture, "as_build");
      expect(builds).toMatchObject(Array(3).fill({ stage: "as-build", label: "frame/build" }));
      expect(builds[2].args).toEqual(isOld ? undefined : { n_tlas: 1, n_blas: 0 });
      for (const phase of ["as_build_leaves", "as_morton_sort", "as_encode"]) {
        expect(spansNamed(capture, phase)).toHaveLength(3);
      }
      const labels = spansNamed(capture, "cmd_buffer_annotation").map(({ args }) => args.str);
      expect(labels).toEqual(["frame", "build", 'trace "primary"', "post"]);
      const [[, , , , , , , startTicks, endTicks]] = dumpOf(name).queueEvents;
      expect(capture.timeline.originNs).toBe(BigInt(startTicks * 10));
      expect(spansNamed(capture, "cmd_buffer")).toMatchObject([{ durationNs: (endTicks - startTicks) * 10 }]);
      const bind = capture.timeline.binds.find(({ bindPoint }) => bindPoint === "ray-tracing");
      expect(capture.timeline.spans[bind.beforeSpan]).toBe(spansNamed(capture, "rays")[0]);
      expect(codesOf(capture.warnings)).toEqual(["trace-nominal-clock"]);
    });

    it("counts waves toward the programs that were dispatched", async () => {
      const { pipelines } = await readRgp(rgpSample(name));
      const log = new TextDecoder().decode(readSample(`rgp/radv-${name}.pm4.txt.xz`));
      const traced = log.slice(log.indexOf("trace-start"), log.indexOf("trace-stop"));
      const programs = [...traced.matchAll(/dispatch program=(\w+)/g)].map(([, address]) => BigInt(address));
      const { loader, pso } = dumpOf(name);
      for (const { apiHash, waveCount = 0 } of pipelines) {
        const own = loader
          .filter((_, row) => BigInt(pso[row].api) === apiHash)
          .map(({ base }) => BigInt(base));
        expect(waveCount).toBe(2 * programs.filter((address) => own.includes(address)).length);
      }
    });
  });

  it("encodes known fields from their values, not from the source", async () => {
    const bytes = rgpSample("26.2.6-navi31-mock");
    const file = await parse(bytes.slice());
    file.correlations[3].apiHash = 0x1122334455667788n;
    const sink = new BytesSink();
    await writeRgpFile({ ...file, source: bytesSource(new Uint8Array(bytes.length)) }, sink);
    // Only machine code, strings and payloads came from the blank source.
    const again = await parse(sink.bytes());
    for (const table of ["gpu", "loaderEvents", "correlations", "queueEvents"]) {
      expect(again[table]).toEqual(file[table]);
    }
    const stacks = ({ codeObjects }) =>
      codeObjects.map((it) => [it.internalHash, it.functions[0].stackBytes]);
    expect(stacks(again)).toEqual(stacks(file));
  });
});
