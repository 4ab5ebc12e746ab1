import { beforeAll, expect, it } from "vitest";
import { InputError } from "../../src/model/errors.ts";
import { decode, encode, encodeString } from "../../src/spirv/binary.ts";
import { Capability, Op } from "../../src/spirv/grammar.ts";
import { emptyClosestHitShader, inspectShader, instrumentShader } from "../../src/spirv/index.ts";
import { expectSurvivesMutations } from "../support/mutations.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import { assemble, CONTROL_ADDRESS, disassemble, glsl, instrument, validate } from "./tools.ts";

const PAYLOAD = "layout(location = 0) rayPayloadEXT float payload;";
const TRACE = "traceRayEXT(scene, 0, 0xff, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0);";
const queryOn = (tlas) =>
  `rayQueryEXT q; rayQueryInitializeEXT(q, ${tlas}, 0, 0xff, vec3(0), 0, vec3(1), 9); while (rayQueryProceedEXT(q)) {}`;
const QUERY = queryOn("scene");

const TIMED = { isTimed: true };

const text = (shader, options?) => disassemble(instrument(shader, options).code);
const codes = (shader) => instrument(shader).unrecorded.map(({ code }) => code);
const calls = (listing) =>
  [...listing.matchAll(/OpFunctionCall %\w+ %rayscope_([a-zA-Z]+)/g)].map((match) => match[1]);

describeWithVulkan("each stage", () => {
  it.each([
    ["raygen", TRACE, ["startTrace", "beginLaunch"]],
    ["closest-hit", TRACE, ["recordOutcome", "startTrace"]],
    ["miss", "", ["recordOutcome"]],
    ["any-hit", "", ["countCall"]],
    ["intersection", QUERY, ["countCall", "startQuery", "stepQuery"]],
    ["callable", QUERY, ["countCall", "startQuery", "stepQuery"]],
    ["compute", QUERY, ["beginLaunch", "startQuery", "stepQuery"]],
    ["fragment", QUERY, ["beginLaunch", "startQuery", "stepQuery"]],
  ])("%s gains its calls and no feature that the device lacks", (kind, body, expected) => {
    const shader = glsl(kind, `${body === TRACE ? PAYLOAD : ""} void main() { ${body} }`);
    const listing = text(shader);
    expect(calls(listing)).toEqual(expected);
    expect(listing).not.toMatch(/Int64|GroupNonUniform|Clock/);
    const timed = text(shader, TIMED);
    expect(timed).toContain("OpReadClockKHR");
    // NVIDIA's driver 580 hangs on subgroup operations in the probes of any-hit and intersection shaders.
    expect(timed).not.toMatch(/Int64|GroupNonUniform/);
  });

  it("a timed shader has a twin for dormant frames only if it is small, and not on a CPU", () => {
    const mainCalls = (turns, options?) => {
      const body = "x = sin(x);".repeat(turns);
      const shader = glsl("miss", `layout(location = 0) rayPayloadInEXT float x; void main() { ${body} }`);
      return text(shader, { ...TIMED, ...options }).match(/OpFunctionCall %void %main\b/g)?.length;
    };
    expect([mainCalls(1), mainCalls(1000), mainCalls(1, { allowTwin: false })]).toEqual([
      2,
      undefined,
      undefined,
    ]);
  });

  it("nothing follows a shader's own code where only rays are recorded, nor a final report", () => {
    const miss = glsl("miss", "layout(location = 0) rayPayloadInEXT float x; void main() { x = 1; }");
    expect(calls(text(miss))).toEqual(["recordOutcome", "endShader"]);
    expect(calls(text(miss, { checksPayload: false }))).toEqual(["recordOutcome"]);
    const intersection = glsl("intersection", "void main() { reportIntersectionEXT(1, 0); }");
    expect(text(intersection, TIMED)).toMatch(/%rayscope_endShader\s+.*OpReportIntersection.*\s+OpReturn/);
  });

  it.each(["raygen", "callable", "compute", "fragment"])("%s stays as it is without rays", (kind) => {
    expect(instrument(glsl(kind, "void main() {}"))).toEqual({ unrecorded: [] });
  });

  it("a hit group without a closest-hit shader gets one", () => {
    expect(calls(disassemble(validate(emptyClosestHitShader(CONTROL_ADDRESS))))).toEqual(["recordOutcome"]);
  });
});

describeWithVulkan("dialects", () => {
  it.each(["1.0", "1.3", "1.4", "1.5", "1.6"])("SPV_NV_ray_tracing in SPIR-V %s", (version) => {
    const shader = glsl(
      "closest-hit",
      `layout(location = 0) rayPayloadNV float payload;
       void main() { traceNV(scene, 0, 0xff, 0, 0, 0, vec3(gl_PrimitiveID), gl_HitTNV, vec3(1), 9, 0); }`,
      { version, nv: true },
    );
    expect(calls(text(shader))).toEqual(["recordOutcome", "startTrace"]);
    expect(codes(shader)).toEqual(["geometry-index"]);
  });

  it.each(["-g", "-gV", "-gVS"])("debug information from %s survives", (flag) => {
    const source = `${PAYLOAD} void cast_ray(accelerationStructureEXT s) { ${queryOn("s")} }
      void main() { float local = 1; cast_ray(scene); ${TRACE} }`;
    const shader = glsl("closest-hit", source, { flags: [flag] });
    const debugLines = (listing) => listing.match(/OpLine|Debug\w+/g);
    expect(debugLines(text(shader))).toEqual(debugLines(disassemble(shader.code)));
  });

  it("the Vulkan memory model gets queue family scope and available stores", () => {
    const listing = text(
      glsl("raygen", `#pragma use_vulkan_memory_model\n${PAYLOAD} void main() { ${TRACE} }`, {
        extensions: ["KHR_memory_scope_semantics"],
      }),
    );
    expect(listing).toMatch(/OpAtomicIAdd %uint %\w+ %uint_5 /);
    expect(listing.match(/Aligned\|MakePointerAvailable\|NonPrivatePointer 16 %uint_5/g)).toHaveLength(6);
  });

  it.each([
    ["raygen", ["startTrace", "beginLaunch"]],
    ["closest-hit", ["startTrace", "recordOutcome"]],
    ["any-hit", ["countCall"]],
  ])("of several entry points, only the %s one is kept", (kind, expected) => {
    const listing = text(assemble(kind, "several-entry-points.spvasm"));
    expect(listing.match(/OpEntryPoint|OpExecutionMode/g)).toEqual(["OpEntryPoint"]);
    expect(calls(listing)).toEqual(expected);
  });

  it.each(["compute", "fragment"])("%s may share its module with ray tracing stages", (kind) => {
    const shader = glsl(kind, `void main() { ${QUERY} }`);
    const { header, instructions } = decode(shader.code);
    instructions.splice(
      instructions.findIndex(({ op }) => op === Op.Extension),
      0,
      { op: Op.Capability, operands: [Capability.RayTracingKHR] },
      { op: Op.Extension, operands: encodeString("SPV_KHR_ray_tracing") },
    );
    const code = validate(encode(header, instructions));
    expect(calls(text({ ...shader, code }, TIMED))).toContain("startQuery");
  });

  it("queries may be in arrays of arrays", () => {
    const shader = glsl(
      "compute",
      `void main() { rayQueryEXT q[2][3]; rayQueryInitializeEXT(q[1][2], scene, 0, 1, vec3(0), 0, vec3(1), 9); }`,
    );
    expect(text(shader)).toMatch(/OpIMul %uint %int_1 %uint_3\n.*OpIMul %uint %int_2 %uint_1\n/s);
  });

  it("a handle is followed through a phi", () => {
    const listing = text(assemble("compute", "merged-handles.spvasm"));
    const [, phi, other] = /(%\w+) = OpPhi %v2uint %\w+ %\w+ (%\w+)/.exec(listing);
    expect(listing).toMatch(new RegExp(`%rayscope_startQuery %\\w+ ${phi} `));
    expect(listing).toContain(
      `${other} = OpConstantComposite %v2uint %uint_${1 + (3 << 2) + (7 << 8)} %uint_0`,
    );
  });
});

describeWithVulkan("fragment shaders", () => {
  it("skip helper invocations, demoted ones too", () => {
    expect(text(glsl("fragment", `void main() { ${QUERY} }`))).toContain("BuiltIn HelperInvocation");
    const demoting = glsl("fragment", `void main() { if (gl_FragCoord.x < 1) demote; ${QUERY} }`, {
      version: "1.6",
      extensions: ["EXT_demote_to_helper_invocation"],
    });
    expect(text(demoting)).toContain("OpIsHelperInvocationEXT");
  });

  it.each([
    ["colour = 1;", true, true],
    ["colour = 1;", false, false],
    ["if (gl_FragCoord.x < 1) discard;", true, false],
    ["gl_FragDepth = 0;", true, false],
    ["gl_SampleMask[0] = 1;", true, false],
    ["count = 1;", true, false],
  ])("with `%s`, allowed early tests %s, get them: %s", (body, allowEarlyTests, expected) => {
    const shader = glsl(
      "fragment",
      `layout(location = 0) out float colour;
       layout(binding = 1) buffer Counter { uint count; };
       void main() { ${QUERY} ${body} }`,
    );
    expect(text(shader, { allowEarlyTests }).includes("EarlyFragmentTests")).toBe(expected);
  });
});

describeWithVulkan("hit objects", () => {
  const RAY = "scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0";
  const TRACED = ["startTrace", "endHitObjectTrace"];

  it.each([
    [
      "NV",
      `hitObjectTraceRayNV(h, ${RAY}); reorderThreadNV(h); hitObjectExecuteShaderNV(h, 0);`,
      [...TRACED, "startHitObjectCall"],
    ],
    [
      "NV",
      "hitObjectRecordMissNV(h, 0, vec3(0), 0, vec3(1), 9); hitObjectExecuteShaderNV(h, 0);",
      ["startHitObjectCall"],
    ],
    ["NV", `hitObjectNV many[2]; hitObjectTraceRayNV(many[gl_LaunchIDEXT.x], ${RAY});`, TRACED],
    [
      "EXT",
      `hitObjectTraceRayEXT(h, ${RAY}); reorderThreadEXT(h); hitObjectExecuteShaderEXT(h, 0);`,
      [...TRACED, "startHitObjectCall"],
    ],
    [
      "EXT",
      `hitObjectTraceRayEXT(h, ${RAY}); hitObjectReorderExecuteEXT(h, 0);`,
      [...TRACED, "startHitObjectCall"],
    ],
    ["EXT", `hitObjectTraceReorderExecuteEXT(h, ${RAY});`, TRACED],
  ])("are recorded in the %s form: %s", (vendor, body, expected) => {
    const shader = glsl("raygen", `${PAYLOAD} void main() { hitObject${vendor} h; ${body} }`, {
      extensions: [`${vendor}_shader_invocation_reorder`],
    });
    expect(codes(shader)).toEqual([]);
    expect(calls(text(shader))).toEqual([...expected, "beginLaunch"]);
    expect(calls(text(shader, TIMED)).at(-2)).toBe("endLaunch");
  });
});

describeWithVulkan("what is not recorded is named", () => {
  it("the time of a ray with motion blur", () => {
    const body = "traceRayMotionNV(scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0.5, 0);";
    const shader = glsl("raygen", `${PAYLOAD} void main() { ${body} }`, {
      extensions: ["NV_ray_tracing_motion_blur"],
    });
    expect(codes(shader)).toEqual(["motion-traces"]);
    expect(calls(text(shader))).toEqual(["startTrace", "beginLaunch"]);
  });

  it("queries in a vertex shader", () => {
    expect(instrument(glsl("vertex", `void main() { ${QUERY} }`))).toEqual({
      unrecorded: [{ code: "query-stage", what: "ray queries in vertex shaders" }],
    });
  });

  it("ray queries in a stage of an unknown kind", () => {
    const { code } = glsl("compute", `void main() { ${QUERY} }`);
    expect(instrumentShader(code, { name: "main", kind: "unknown" }, CONTROL_ADDRESS)).toEqual({
      unrecorded: [{ code: "query-stage", what: "ray queries in unknown shaders" }],
    });
  });

  it("a descriptor that does not fit in a token", () => {
    const shader = glsl(
      "compute",
      `layout(set = 1, binding = 0) uniform accelerationStructureEXT far; void main() { ${queryOn("far")} }`,
    );
    expect(codes(shader)).toEqual([]);
    const words = new Uint32Array(Uint8Array.from(shader.code).buffer);
    // glslang refuses such a set, so its decoration is edited.
    words[
      words.findIndex((word, at) => word === 0x40047 && words[at + 2] === 34 && words[at + 3] === 1) + 3
    ] = 64;
    expect(codes({ ...shader, code: new Uint8Array(words.buffer) })).toEqual(["tlas-unknown"]);
  });
});

describeWithVulkan("bad input", () => {
  let shader: ReturnType<typeof assemble>;
  beforeAll(() => {
    shader = assemble("raygen", "several-entry-points.spvasm");
  });
  const withWord = (index, value) => (original) => {
    const code = Buffer.from(original);
    code.writeUInt32LE(value, index * 4);
    return code;
  };

  it.each([
    ["0 bytes", () => new Uint8Array()],
    ["magic number", withWord(0, 1)],
    ["SPIR-V 1.7", withWord(1, 0x10700)],
    ["outside the bound", withWord(3, 2)],
    ["claims 4294967295 ids", withWord(3, 0xffffffff)],
    ["at byte 20 has no length", withWord(5, 17)],
    ["at byte 20 runs past the end", withWord(5, 0xffff0011)],
    ["has no end", (code) => code.subarray(0, -4)],
  ])("is refused with its cause: %s", (cause, damage) => {
    const attempt = () => instrumentShader(damage(shader.code), shader.entry, CONTROL_ADDRESS);
    expect(attempt).toThrow(InputError);
    expect(attempt).toThrow(cause);
  });

  it("a missing entry point is named", () => {
    expect(() => inspectShader(shader.code, { name: "idle", kind: "miss" })).toThrow(
      'no miss entry point named "idle"',
    );
  });

  it("bytes need no alignment and are left as they were", () => {
    const shifted = Uint8Array.of(0, ...shader.code).subarray(1);
    expect(instrument({ ...shader, code: shifted })).toEqual(instrument(shader));
    expect(Buffer.from(shifted)).toEqual(shader.code);
  });

  it.each([
    ["entry points", () => assemble("closest-hit", "several-entry-points.spvasm")],
    ["handles as values", () => assemble("compute", "handle-flow.spvasm")],
    ["merged handles", () => assemble("compute", "merged-handles.spvasm")],
    ["constants", () => assemble("compute", "computed-size.spvasm", "1.6")],
    [
      "arrays and debug information",
      () =>
        glsl(
          "fragment",
          `layout(binding = 1) uniform accelerationStructureEXT scenes[2];
       void main() { rayQueryEXT q[2][2]; rayQueryInitializeEXT(q[1][0], scenes[1], 0, 1, vec3(0), 0, vec3(1), 9); rayQueryProceedEXT(q[1][0]); }`,
          { flags: ["-gV"] },
        ),
    ],
  ])("damage to a module with %s never crashes or hangs", async (_, build) => {
    const { code, entry } = build();
    await expectSurvivesMutations(code, (bytes) => {
      inspectShader(bytes, entry);
      instrumentShader(bytes, entry, CONTROL_ADDRESS, { allowEarlyTests: true, ...TIMED });
    });
  });
});
