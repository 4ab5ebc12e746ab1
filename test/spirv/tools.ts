import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect } from "vitest";
import { instrumentShader } from "../../src/spirv/index.ts";
import { tools } from "../support/vulkan.ts";

export const scratch = mkdtempSync(join(tmpdir(), "rayscope-spirv-"));
afterAll(() => rmSync(scratch, { recursive: true }));

export const CONTROL_ADDRESS = 0x7654_3210_fedc_ba90n;

const STAGES = {
  raygen: "rgen",
  miss: "rmiss",
  "closest-hit": "rchit",
  "any-hit": "rahit",
  intersection: "rint",
  callable: "rcall",
  compute: "comp",
  fragment: "frag",
  vertex: "vert",
};

export function run(program, args, options = {}) {
  const { status, stdout, stderr } = spawnSync(program, args, { encoding: "utf8", cwd: scratch, ...options });
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** The oldest Vulkan that takes the module's version, so that the strictest rules apply. */
export function validate(code) {
  const vulkan = ["1.0", "1.1", "1.1", "1.1", "1.1spv1.4", "1.2", "1.3"][code[5]];
  run(tools.spirvVal, ["--target-env", `vulkan${vulkan}`, "-"], { input: code });
  return code;
}

function produce(program, args, kind) {
  run(program, [...args, "-o", "out.spv"]);
  return { code: validate(readFileSync(join(scratch, "out.spv"))), entry: { name: "main", kind } };
}

/** Compiles GLSL that may use `scene`, the TLAS at set 0, binding 0. */
export function glsl(kind, source, { version = "1.4", flags = [], extensions = [], nv = false } = {}) {
  const isPipeline = STAGES[kind].startsWith("r");
  const used = nv ? ["NV_ray_tracing"] : ["EXT_ray_query", ...(isPipeline ? ["EXT_ray_tracing"] : [])];
  const file = `shader.${STAGES[kind]}`;
  const lines = [
    "#version 460",
    ...[...used, ...extensions].map((name) => `#extension GL_${name} : require`),
    `layout(set = 0, binding = 0) uniform accelerationStructure${nv ? "NV" : "EXT"} scene;`,
    source,
  ];
  writeFileSync(join(scratch, file), lines.join("\n"));
  return produce(tools.glslang, ["-V", "--target-env", `spirv${version}`, ...flags, file], kind);
}

export function assemble(kind, file, version = "1.5") {
  return produce(
    tools.spirvAs,
    ["--target-env", `spv${version}`, join(import.meta.dirname, "shaders", file)],
    kind,
  );
}

/** Instruments a shader, and insists that the result is valid. */
export function instrument({ code, entry }, options?) {
  const result = instrumentShader(code, entry, CONTROL_ADDRESS, options);
  if (result.code) validate(result.code);
  return result;
}

export function disassemble(code) {
  return run(join(dirname(tools.spirvAs), "spirv-dis"), ["-"], { input: code });
}
