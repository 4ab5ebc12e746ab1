// What instrumented shaders write when a driver runs them. run-shaders.c describes the scene.

import { beforeAll, expect, it } from "vitest";
import { TOKEN_BYTES } from "../../src/spirv/ray-buffer.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import { buildRunner, record } from "./device.ts";
import { assemble, glsl } from "./tools.ts";

const OPAQUE = { t: 1, instance: 1, geometry: 0, primitive: 0, kind: 0xfe };
const TRANSLUCENT = { t: 2, instance: 1, geometry: 1, primitive: 1, kind: 0xff };
const box = (kind) => ({ t: 3.5, instance: 0, geometry: 0, primitive: 0, kind });
const SCENE = "set 0 binding 0[0]";
const ROW = [4, 1, 1];

const PRELUDE = `
  #define RAY(x) vec3(float(x) + 0.25, 0.25, 0), 0.125, vec3(0, 0, 1), 50
  #define START(query, tlas, x) rayQueryInitializeEXT(query, tlas, 0, 0x1f3, RAY(x))
  layout(binding = 1) uniform accelerationStructureEXT scenes[4];
  void finish(rayQueryEXT query) {
    while (rayQueryProceedEXT(query)) {
      if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionAABBEXT)
        rayQueryGenerateIntersectionEXT(query, 3.5);
      else rayQueryConfirmIntersectionEXT(query);
    }
  }
`;
const shader = (kind, source, options?) => glsl(kind, PRELUDE + source, options);
const column = ({ rays }, name) => rays.map((ray) => ray[name]);

describeWithVulkan("instrumented shaders", () => {
  const PAYLOAD_IN = "layout(location = 0) rayPayloadInEXT uint depth;";
  let stages: Record<string, ReturnType<typeof glsl>>;
  let plain: ReturnType<typeof glsl>;
  const raygen = (body, options?) =>
    shader(
      "raygen",
      `layout(location = 0) rayPayloadEXT uint depth; void main() { depth = 0; ${body} }`,
      options,
    );
  const pipeline = (changes = {}) => Object.values({ ...stages, ...changes });
  const compute = (source, size = [1, 1, 1], options?) => record([shader("compute", source, options)], size);

  beforeAll(() => {
    buildRunner();
    stages = {
      raygen: raygen("traceRayEXT(scene, 0, 0x1f3, 0, 0, 1, RAY(gl_LaunchIDEXT.x), 0);"),
      miss: shader("miss", `${PAYLOAD_IN} void main() {}`),
      closestHit: shader("closest-hit", `${PAYLOAD_IN} void main() {}`),
      anyHit: shader("any-hit", "void main() {}"),
      intersection: shader("intersection", "void main() { reportIntersectionEXT(3.5, 42); }"),
    };
    plain = shader(
      "compute",
      "void main() { rayQueryEXT q; START(q, scene, gl_GlobalInvocationID.x); finish(q); }",
    );
  });

  it.each([
    ["traces", () => pipeline(), { isQuery: false, tableAndMask: 0xf3000100 }, 42],
    ["queries", () => [plain], { isQuery: true, tableAndMask: 0xf3000000 }, 0],
  ])("record every field of %s", (_, shaders, fields, boxKind) => {
    const results = [
      [OPAQUE, [0, 0]],
      [TRANSLUCENT, [1, 0]],
      [box(boxKind), [0, 1]],
      ["miss", [0, 0]],
    ];
    const launches = [0, 1, 2].flatMap((z) => [0, 1].flatMap((y) => [0, 1, 2, 3].map((x) => [x, y, z])));
    const expected = launches.map((launch) => {
      const [outcome, calls] = results[launch[0]];
      const ray = { origin: [launch[0] + 0.25, 0.25, 0], tMin: 0.125, direction: [0, 0, 1], tMax: 50 };
      return {
        number: expect.any(Number),
        launch,
        flags: 0,
        parent: 0,
        tlas: SCENE,
        outcome,
        calls,
        ...ray,
        ...fields,
      };
    });
    expect(record(shaders(), [4, 2, 3])).toEqual({ rays: expected, rayCount: 24 });
  });

  it.each([
    ["traces", () => pipeline()],
    ["queries", () => [plain]],
  ])("keep %s within the limits of the buffer", (_, shaders) => {
    expect(record(shaders(), ROW, { dormant: true })).toEqual({ rays: [], rayCount: 0 });

    const full = record(shaders(), [4, 4, 1], { tokenCapacity: 5 });
    expect([full.rays.length, full.rayCount]).toEqual([5, 16]);
    expect(column(full, "outcome")).not.toContain("pending");

    const sampled = record(shaders(), [4, 2, 4], { resolutionScale: 3 });
    expect(column(sampled, "launch").map(String)).toEqual(["0,0,0", "3,0,0", "0,0,3", "3,0,3"]);
    expect(sampled.rayCount).toBe(4);
  });

  it("reach tokens on both sides of the first 4 GiB", () => {
    const far = record([plain], ROW, { earlierRays: Math.floor(2 ** 32 / TOKEN_BYTES) - 1 });
    expect(column(far, "outcome")).toMatchObject([OPAQUE, TRANSLUCENT, { t: 3.5 }, "miss"]);
  });

  const isTimed = true;
  // Traversal, closest-hit or miss, inner shaders, and the launch's own; 0 where a ray has no such time.
  const lanesIn = ({ times }) => times.map(({ lanes }) => lanes);
  const spin = (turns) =>
    `float x = float(depth); for (int i = 0; i < ${turns}; i++) x = sin(x) + 1; depth += uint(x > 9);`;

  it("time each shader of a ray, and count the lanes that ran it together", () => {
    const timed = record(pipeline(), ROW, { isTimed });
    expect(timed.rays).toEqual(record(pipeline(), ROW).rays);
    // The box has a group of its own.
    expect(lanesIn(timed)).toEqual([
      [4, 2, 0, 4],
      [4, 2, 1, 4],
      [4, 1, 1, 4],
      [4, 1, 0, 4],
    ]);
    expect(timed.clock).toMatchObject({ moveCount: 0, raylessTicks: 0, untimedRayCount: undefined });
  });

  it("time a shader that traces, and the ray that it begins", () => {
    const bounce = `${PAYLOAD_IN} void main() { if (depth++ == 0) traceRayEXT(scene, 0, 1, 0, 0, 0, RAY(3), 0); }`;
    const timed = record(pipeline({ closestHit: shader("closest-hit", bounce) }), [1, 1, 1], { isTimed });
    expect(lanesIn(timed)).toEqual([
      [1, 1, 0, 1],
      [1, 1, 0, 0],
    ]);
  });

  it("time and count a callable shader for the ray of its caller", () => {
    const callable = shader(
      "callable",
      `layout(location = 1) callableDataInEXT uint depth; void main() { ${spin(9)} }`,
    );
    const calling = `${PAYLOAD_IN} layout(location = 1) callableDataEXT uint data;
      void main() { data = 0; executeCallableEXT(0, 1); executeCallableEXT(0, 1); }`;
    const { times } = record(pipeline({ miss: shader("miss", calling), callable }), ROW, { isTimed });
    expect(times.map(({ callableCount }) => callableCount)).toEqual([0, 0, 0, 2]);
    expect(times[3].lanes).toEqual([4, 1, 1, 4]);
  });

  it.each([false, true])(
    "record the queries of a callable shader in a launch that traces nothing; timed: %s",
    (isTimed) => {
      const callable = shader(
        "callable",
        "layout(location = 1) callableDataInEXT uint data; void main() { rayQueryEXT q; START(q, scene, 0); finish(q); }",
      );
      const calling = shader(
        "raygen",
        "layout(location = 1) callableDataEXT uint data; void main() { executeCallableEXT(0, 1); }",
      );
      const recorded = record(pipeline({ raygen: calling, callable }), [2, 1, 1], { isTimed });
      expect(column(recorded, "outcome")).toEqual([OPAQUE, OPAQUE]);
    },
  );

  it("keep their rays, and stay in bounds, where the log is full", () => {
    const { rays, clock } = record(pipeline(), ROW, { isTimed, logCapacity: 5 });
    expect(rays).toEqual(record(pipeline(), ROW).rays);
    expect(clock.untimedRayCount).toBe(4);
  });

  it("keep the counter of a full log from wrapping round to its start", () => {
    expect(record(pipeline(), ROW, { isTimed, earlierEntries: 2 ** 31 + 1000 }).logCounter).toBe(2 ** 31);
  });

  it("count the lanes that the scale leaves out", () => {
    const timed = record(pipeline(), ROW, { isTimed, resolutionScale: 4 });
    expect([timed.rayCount, lanesIn(timed)]).toEqual([1, [[4, 2, 0, 4]]]);
  });

  it("leave nothing by which an unrecorded launch of a later dispatch could change their rays", () => {
    const shadow = raygen("traceRayEXT(scene, gl_RayFlagsSkipClosestHitShaderEXT, 1, 0, 0, 0, RAY(0), 0);");
    const { slots } = record(pipeline({ raygen: shadow }), ROW, { isTimed });
    const unrecorded = { ...stages.raygen, isLeftAlone: true };
    expect(record(pipeline({ raygen: unrecorded }), ROW, { slots }).rays).toEqual([]);
  });

  it("pass over a launch that the scale leaves out, whatever an earlier dispatch left in its slot", () => {
    const slots = [{}, { ray: 9, lane: 2 ** 31 }];
    const recorded = record(pipeline(), [2, 1, 1], { slots, resolutionScale: 2 });
    expect(column(recorded, "outcome")).toEqual([OPAQUE]);
  });

  it.each([
    ["NaN in a member that is replaced", "p.b = vec3(1, nan, 1);", { member: 1, value: "nan" }],
    ["infinity", "p.b = vec3(0); p.c = -1 / zero;", { member: 2, value: "infinity" }],
    ["the first of two", "p.b = vec3(1 / zero); p.c = 1 / zero;", { member: 1, value: "infinity" }],
    ["NaN that replaces NaN", "p.a = nan;", { member: 0, value: "nan" }],
    ["no fault in the largest floats", "p.b = vec3(3.4e38);", undefined],
    ["no fault in NaN that came in and is added to", "p.a += 1;", undefined],
    ["no fault in NaN that came in and may be left", "if (zero > 0) p.a = 1;", undefined],
    ["no fault in NaN that an early return leaves", "if (zero == 0) return; p.a = 1;", undefined],
  ])("find %s", (_, body, fault) => {
    const payload = (kind) =>
      `struct P { float a; vec3 b; float c; }; layout(location = 0) ${kind} P p;
       #define zero float(gl_LaunchIDEXT.y)
       #define nan uintBitsToFloat(0x7fc00000 + gl_LaunchIDEXT.y) * 2\n`;
    const shaders = pipeline({
      raygen: shader(
        "raygen",
        `${payload("rayPayloadEXT")} void main() { p = P(nan, vec3(0), 0); traceRayEXT(scene, 0, 1, 0, 0, 0, RAY(3), 0); }`,
      ),
      miss: shader("miss", `${payload("rayPayloadInEXT")} void main() { ${body} }`),
      closestHit: shader("closest-hit", "void main() {}"),
    });
    expect(column(record(shaders, [1, 1, 1], { isTimed }), "fault")).toEqual([fault]);
  });

  it("pass over launches that have no slot", () => {
    const recorded = record(pipeline(), ROW, { slotCapacity: 2 });
    expect([column(recorded, "outcome"), recorded.rayCount]).toEqual([[OPAQUE, TRANSLUCENT], 2]);
  });

  it("link rays and queries to the ray whose shader began them", () => {
    const bounce = (target) => `${PAYLOAD_IN} void main() {
      if (depth++ > 0) return;
      traceRayEXT(scene, 0, 1, 0, 0, 0, RAY(${target}), 0);
      rayQueryEXT q; START(q, scene, 1); finish(q);
    }`;
    const { rays } = record(
      pipeline({ miss: shader("miss", bounce(0)), closestHit: shader("closest-hit", bounce(3)) }),
      ROW,
    );
    expect(rays).toHaveLength(12);
    for (const [x, first] of [OPAQUE, TRANSLUCENT, box(42), "miss"].entries()) {
      const parent = rays[3 * x].number;
      expect(rays.slice(3 * x, 3 * x + 3)).toMatchObject([
        { parent: 0, outcome: first },
        { parent, outcome: x === 3 ? OPAQUE : "miss", isQuery: false },
        { parent, outcome: TRANSLUCENT, isQuery: true },
      ]);
    }
  });

  it("leave a ray pending if no shader ends it, under the Vulkan memory model too", () => {
    const source = `\n#pragma use_vulkan_memory_model
      for (int i = 0; i < 2; i++) traceRayEXT(scene, i == 0 ? gl_RayFlagsSkipClosestHitShaderEXT : 0, 1, 0, 0, 0, RAY(1), 0);`;
    const { rays } = record(
      pipeline({ raygen: raygen(source, { extensions: ["KHR_memory_scope_semantics"] }) }),
      [1, 1, 1],
    );
    expect(rays).toMatchObject([
      { flags: 8, outcome: "pending", calls: [1, 0] },
      { flags: 0, outcome: TRANSLUCENT, calls: [1, 0] },
    ]);
  });

  it("name the TLAS through arrays, functions and addresses", () => {
    const recorded = compute(
      `layout(push_constant) uniform Constants { uint64_t address; };
      rayQueryEXT q;
      void inner(accelerationStructureEXT tlas) { START(q, tlas, 0); finish(q); }
      void outer(accelerationStructureEXT tlas) { inner(tlas); }
      void main() {
        outer(scene);
        for (int i = 1; i < 3; i++) outer(scenes[nonuniformEXT(i + gl_GlobalInvocationID.x)]);
        inner(scenes[3]);
        START(q, accelerationStructureEXT(address), 0);
        START(q, accelerationStructureEXT(unpackUint2x32(address)), 0);
      }`,
      [1, 1, 1],
      { extensions: ["EXT_nonuniform_qualifier", "EXT_shader_explicit_arithmetic_types_int64"] },
    );
    expect(column(recorded, "tlas")).toEqual([
      SCENE,
      ...[1, 2, 3].map((index) => `set 0 binding 1[${index}]`),
      "address",
      "address",
    ]);
  });

  it("follow handles that are passed by value", () => {
    expect(record([assemble("compute", "handle-flow.spvasm")], [1, 1, 1]).rays).toMatchObject([
      { tlas: SCENE, outcome: "miss" },
      { tlas: "address", outcome: "miss" },
    ]);
  });

  it("keep queries apart that are live at once", () => {
    const recorded = compute(`layout(constant_id = 0) const int LENGTH = 4;
      void main() {
        rayQueryEXT first, second, many[LENGTH];
        START(first, scene, 0);
        START(second, scene, 1);
        for (int i = 0; i < 4; i++) START(many[i], scene, 3 - i);
        for (int i = 3; i >= 0; i--) while (rayQueryProceedEXT(many[i])) {}
        finish(second);
        finish(first);
      }`);
    expect(column(recorded, "outcome")).toEqual([OPAQUE, TRANSLUCENT, "miss", "miss", "miss", OPAQUE]);
    expect(column(recorded, "calls").map(String)).toEqual(["0,0", "1,0", "0,0", "0,1", "1,0", "0,0"]);
  });

  it("end a query that is terminated or done in one step, and no other", () => {
    const recorded = compute(`void main() {
      rayQueryEXT q;
      START(q, scene, 0); rayQueryProceedEXT(q);
      START(q, scene, 1); rayQueryProceedEXT(q);
      START(q, scene, 1); if (rayQueryProceedEXT(q)) { rayQueryConfirmIntersectionEXT(q); rayQueryTerminateEXT(q); }
    }`);
    expect(column(recorded, "outcome")).toEqual([OPAQUE, "pending", TRANSLUCENT]);
  });

  it("record one query a fragment, and none for helpers", () => {
    const vertex = glsl(
      "vertex",
      "void main() { gl_Position = vec4(ivec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }",
    );
    const fragment = shader(
      "fragment",
      `void main() {
      if (gl_FragCoord.y > 1 && gl_FragCoord.y < 2) demote;
      rayQueryEXT q; START(q, scene, int(gl_FragCoord.x)); finish(q);
    }`,
      { extensions: ["EXT_demote_to_helper_invocation"] },
    );
    const recorded = record([vertex, fragment], [3, 3, 1]);
    expect(recorded.rayCount).toBe(6);
    expect(column(recorded, "launch").map(String)).toEqual([
      "0,0,0",
      "1,0,0",
      "2,0,0",
      "0,2,0",
      "1,2,0",
      "2,2,0",
    ]);
    expect(column(recorded, "outcome").slice(3)).toEqual([OPAQUE, TRANSLUCENT, box(0)]);
  });

  it("count more calls than 16 bits hold", () => {
    // Each turn reports several times, since lavapipe limits the turns of a loop.
    const intersection = shader(
      "intersection",
      `void main() { for (int i = 0; i < 17000; i++) { ${"reportIntersectionEXT(3.5, 0);".repeat(4)} } }`,
    );
    const { rays } = record(
      pipeline({
        raygen: raygen("traceRayEXT(scene, gl_RayFlagsNoOpaqueEXT, 1, 0, 0, 0, RAY(2), 0);"),
        anyHit: shader("any-hit", "void main() { ignoreIntersectionEXT; }"),
        intersection,
      }),
      [1, 1, 1],
    );
    expect(rays).toMatchObject([{ calls: [68_000, 1], outcome: "miss" }]);
  });
});
