// What traces and queries share: the probe that is called where a ray begins.

import { RayFlag } from "../model/flags.ts";
import type { Id, Instruction } from "./binary.ts";
import type { Value } from "./builder.ts";
import { Op } from "./grammar.ts";
import { ENDS_IN_RAY, ENDS_IN_SHADOW_RAY, MAX_NUMBER, NUMBER_BITS, SKIPPED_BIT } from "./log-layout.ts";
import { type Probe, sharedProbe } from "./probes.ts";
import type { Ray, RaySource } from "./ray-memory.ts";
import type { Rewrite } from "./rewrite.ts";

interface RayOperands {
  tlas: Id;
  flags: Id;
  cullMask: Id;
  /** Table offset, table stride and miss index. Queries have none. */
  table?: Id[];
  /** Origin, tMin, direction and tMax. */
  geometry: Id[];
}

/** Records the ray of `site` just before it, and returns its `rayWord`: 0 while recording is dormant. */
export function startRay(rewrite: Rewrite, site: Instruction, ray: RayOperands): Value {
  const { editor, tlasWords, tag } = rewrite;
  const code = editor.before(site);
  const [offset, stride, missIndex] = ray.table?.map((id) => editor.value(id)) ?? [0, 0, 0];
  return code.call(
    startProbe(rewrite, ray.table ? "trace" : "query"),
    code.uint(Op.BitwiseOr, tag, rewrite.siteNumber(site)),
    tlasWords.of(ray.tlas),
    code.bitcast(editor.uint, editor.value(ray.flags)),
    code.pack([offset, 4], [stride, 4], [missIndex, 16], [editor.value(ray.cullMask), 8]),
    ...[0, 1, 2, 3].map((index) => editor.value(ray.geometry[index])),
  );
}

function startProbe(rewrite: Rewrite, source: RaySource): Value {
  const { editor } = rewrite;
  const { uint, float } = editor;
  const vec3 = editor.vector(float, 3);
  return sharedProbe(
    rewrite,
    source === "trace" ? "startTrace" : "startQuery",
    uint,
    [uint, editor.uvec(2), uint, uint, vec3, float, vec3, float],
    (probe, site, tlas, flags, tableAndMask, origin, tMin, direction, tMax) =>
      start(probe, source, { site, tlas, flags, tableAndMask, origin, tMin, direction, tMax }),
  );
}

function start(probe: Probe, source: RaySource, ray: Omit<Ray, "launch" | "parent">): Value {
  const { rewrite, body } = probe;
  const { memory, role, lane, served, stopwatch } = rewrite;
  const record = (): Value => {
    const take = (): Value => memory.takeTokenNumber(body);
    const isKept = body.test(Op.IEqual, body.uint(Op.BitwiseAnd, body.load(lane), SKIPPED_BIT), 0);
    const tokenNumber = stopwatch ? body.choose(isKept, take, MAX_NUMBER) : take();
    memory.withToken(body, tokenNumber, (token) => {
      const parent = role === "rayEnd" ? body.load(served) : 0;
      memory.writeRay(body, token, { ...ray, launch: probe.launch(), parent }, source);
    });
    if (source === "trace") probe.handOver(tokenNumber);
    const isShadow = body.test(
      Op.INotEqual,
      body.uint(Op.BitwiseAnd, ray.flags, RayFlag.terminateOnFirstHit),
      0,
    );
    return body.pack([tokenNumber, NUMBER_BITS], [body.select(isShadow, ENDS_IN_SHADOW_RAY, ENDS_IN_RAY), 1]);
  };
  if (source === "trace") return probe.pause(record);
  // The driver gets a query only when it proceeds.
  const probeTick = stopwatch?.read(body);
  const word = record();
  if (probeTick) stopwatch?.skip(body, probeTick);
  return word;
}
