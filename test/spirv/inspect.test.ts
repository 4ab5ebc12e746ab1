import { expect, it } from "vitest";
import { inspectShader } from "../../src/spirv/index.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import { assemble, glsl, instrument } from "./tools.ts";

const inspect = ({ code, entry }, specialization?) => inspectShader(code, entry, specialization);
const word = (value) => new Uint8Array(Uint32Array.of(value).buffer);

describeWithVulkan("traits", () => {
  it.each([
    ["", false, false],
    ["if (gl_HitTEXT > 1) ignoreIntersectionEXT;", true, false],
    ["float local[2]; local[gl_PrimitiveID] = payload; own = local[0];", false, false],
    ["payload = payload;", false, false],
    ["payload *= 0.5;", false, true],
    ["count = 1;", false, true],
    ["atomicAdd(count, 1);", false, true],
    ["imageStore(picture, ivec2(0), vec4(1));", false, true],
    ["terminateRayEXT;", false, true],
  ])("of an any-hit shader that calls a function with `%s`", (body, canIgnoreHit, hasSideEffects) => {
    const shader = glsl(
      "any-hit",
      `
      layout(location = 0) rayPayloadInEXT float payload;
      layout(binding = 1) buffer Counter { uint count; };
      layout(binding = 2, rgba8) uniform image2D picture;
      float own;
      void act() { ${body} }
      void main() { act(); }`,
    );
    expect(inspect(shader).traits).toMatchObject({ canIgnoreHit, hasSideEffects, tracesRays: false });
  });

  it("cover only what the entry point reaches", () => {
    const { code } = assemble("raygen", "several-entry-points.spvasm");
    const traits = (name, kind) => inspectShader(code, { name, kind }).traits;
    expect(traits("main", "raygen")).toMatchObject({
      tracesRays: true,
      canIgnoreHit: false,
      instructionCount: 5,
    });
    expect(traits("main", "any-hit")).toMatchObject({
      tracesRays: false,
      canIgnoreHit: true,
      instructionCount: 1,
    });
    expect(traits("idle", "compute")).toMatchObject({ tracesRays: false, workgroupSize: [2, 3, 4] });
  });

  it("tell queries from traces", () => {
    const shader = glsl(
      "compute",
      "void main() { rayQueryEXT q; rayQueryInitializeEXT(q, scene, 0, 1, vec3(0), 0, vec3(1), 1); }",
    );
    expect(inspect(shader).traits).toMatchObject({ usesRayQueries: true, tracesRays: false });
  });
});

describeWithVulkan("the footprint of queries", () => {
  const start = (query, flags = "0") =>
    `rayQueryInitializeEXT(${query}, scene, ${flags}, 1, vec3(0), 0, vec3(1), 1);`;
  const traits = (source, options?) => inspect(glsl("compute", source, options)).traits;

  it.each([
    [1, `void main() { rayQueryEXT q; ${start("q")} ${start("q")} }`],
    [2, `void main() { rayQueryEXT q; rayQueryEXT r; ${start("q")} ${start("r")} }`],
    [3, `void main() { rayQueryEXT q[3]; ${start("q[1]")} }`],
  ])("counts %i query objects", (count, source) => {
    expect(traits(source).queryObjectCount).toBe(count);
  });

  const viaFunction = (flags) => `
    layout(push_constant) uniform Settings { uint mode; };
    layout(constant_id = 0) const uint chosen = 4;
    void shoot(uint flags) { rayQueryEXT q; ${start("q", "flags | 1u")} }
    void main() { uint flags = ${flags}; shoot(flags); shoot(2); }`;

  it.each([
    ["4", false],
    ["chosen", false],
    ["mode", true],
    ["gl_GlobalInvocationID.x > 3 ? 4 : 0", true],
  ])("follows the flags %s through a variable and a function", (flags, isDynamic) => {
    expect(traits(viaFunction(flags)).hasDynamicQueryFlags).toBe(isDynamic);
  });

  it.each(["1.3", "1.6"])("adds up the shared memory in use, as specialised, in SPIR-V %s", (version) => {
    const source = `
      layout(constant_id = 2) const uint size = 8;
      struct Item { mat3 frame; bool done; };
      shared Item items[size];
      shared uint counter;
      void main() { items[counter].done = true; }`;
    const shader = glsl("compute", source, { version });
    expect(inspect(shader).traits.sharedMemoryBytes).toBe(8 * 40 + 4);
    expect(inspect(shader, new Map([[2, word(100)]])).traits.sharedMemoryBytes).toBe(100 * 40 + 4);
    expect(traits("void main() {}").sharedMemoryBytes).toBe(0);
  });
});

describeWithVulkan("workgroup size", () => {
  it.each(["1.4", "1.6"])("follows specialisation in SPIR-V %s", (version) => {
    const shader = glsl(
      "compute",
      "layout(local_size_x = 8, local_size_x_id = 5, local_size_y = 4) in; void main() {}",
      { version },
    );
    expect(inspect(shader).traits.workgroupSize).toEqual([8, 4, 1]);
    expect(inspect(shader, new Map([[5, word(300)]])).traits.workgroupSize).toEqual([300, 4, 1]);
  });

  it("is worked out from expressions, and absent where one has no value", () => {
    const shader = assemble("compute", "computed-size.spvasm", "1.6");
    const size = (...values) =>
      inspect(shader, new Map(values.map((value, id) => [id, word(value)]))).traits.workgroupSize;
    expect(size()).toEqual([8, 8, 1]);
    expect(size(16, 1)).toEqual([16, 4, 16]);
    expect(size(0)).toBeUndefined();
  });
});

describeWithVulkan("source locations", () => {
  // Four lines of the test's own come before these.
  const SOURCE = `struct Light { vec3 radiance; uint depth; };
    layout(location = 0) rayPayloadInEXT Light light;
    void shoot() {
      traceRayEXT(scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0);
    }
    void main() {
      light.radiance = vec3(1); // a remark in the source
      shoot();
      rayQueryEXT q; rayQueryInitializeEXT(q, scene, 0, 1, vec3(0), 0, vec3(1), 1);
    }`;

  it.each(["-g", "-gV", "-gVS"])("are read from glslang's %s, without the text", (flag) => {
    const info = inspect(glsl("miss", SOURCE, { flags: [flag] }));
    expect(info.source).toMatchObject({ file: "shader.rmiss", line: 10 });
    expect(info.sites).toEqual([
      { function: "main", file: "shader.rmiss", line: 13 },
      { function: "shoot", file: "shader.rmiss", line: 8 },
    ]);
    expect(info.payloadMembers).toEqual(["radiance", "depth"]);
    expect(JSON.stringify(info)).not.toContain("remark");
  });

  it("name the function that DXC wraps, and those that were inlined", () => {
    const shader = assemble("raygen", "wrapped-entry-point.spvasm");
    expect(inspect(shader)).toMatchObject({
      source: { function: "Camera", file: "camera.hlsl", line: 5 },
      sites: [
        { function: "shoot", file: "rays.hlsli", line: 7 },
        { function: "Camera", file: "camera.hlsl", line: 9 },
      ],
    });
    expect(instrument(shader).code).toBeDefined();
  });

  it("are absent without debug information, and sites are still counted", () => {
    const { traits, ...rest } = inspect(glsl("miss", SOURCE, { flags: ["-g0"] }));
    expect(rest).toEqual({ sites: [{}, {}] });
  });

  it.each(["-g", "-gV", "-gVS"])("from %s are no instructions", (flag) => {
    expect(inspect(glsl("miss", "void main() {}", { flags: [flag] })).traits.instructionCount).toBe(1);
  });
});
