// What traces and queries share: the probe that is called where a ray begins.

import { RayFlag } from "../model/flags.ts";
import type { Id, Instruction } from "./binary.ts";
import type { Value } from "./builder.ts";
import { Op } from "./grammar.ts";
import type { Probe, Rewrite } from "./probes.ts";
import { SKIPPED_RAY } from "./ray-buffer.ts";
import type { Ray, RaySource } from "./ray-memory.ts";
import type { Share } from "./stopwatch.ts";

interface RayOperands {
  tlas: Id;
  flags: Id;
  cullMask: Id;
  /** Table offset, table stride and miss index. Queries have none. */
  table?: Id[];
  /** Origin, tMin, direction and tMax. */
  geometry: Id[];
}

/** Records the ray of `site` just before it, and returns the number of its token: 0 while recording is dormant. */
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
  return rewrite.sharedProbe(
    source === "trace" ? "startTrace" : "startQuery",
    uint,
    [uint, editor.uvec(2), uint, uint, vec3, float, vec3, float],
    (probe, site, tlas, flags, tableAndMask, origin, tMin, direction, tMax) =>
      start(probe, source, { site, tlas, flags, tableAndMask, origin, tMin, direction, tMax }),
  );
}

function start(probe: Probe, source: RaySource, ray: Omit<Ray, "launch" | "parent">): Value {
  const { rewrite, body, buffer, lap } = probe;
  const { memory, role, owner } = rewrite;
  const slot = source === "trace" ? probe.slot() : undefined;
  const launch = probe.launch();
  const tokenNumber = body.choose(
    memory.isSampled(body, buffer, launch),
    () => memory.takeTokenNumber(body),
    SKIPPED_RAY,
  );
  const share = probe.ownShare();
  probe.withToken(tokenNumber, (token) => {
    memory.writeRay(
      body,
      token,
      { ...ray, launch, parent: role === "ray-end" ? body.load(owner) : 0 },
      source,
    );
    if (lap) memory.clearTimes(body, token);
  });
  if (share) chargeBeforeRay(probe, share, tokenNumber, ray.flags);
  slot?.write("ray", tokenNumber);
  if (lap) slot?.write("traversalStart", lap.startTraversal());
  lap?.restart();
  return tokenNumber;
}

/**
 * A launch's own time goes to its latest ray, which is most often what it is shading. Shadow rays are passed over,
 * and the time before its first ray goes to that.
 */
function chargeBeforeRay(probe: Probe, share: Share, tokenNumber: Value, flags: Value): void {
  const { body, rewrite } = probe;
  let owner = body.load(rewrite.owner);
  if (rewrite.role === "launch") {
    owner = body.select(body.test(Op.IEqual, owner, 0), tokenNumber, owner);
    const isShadow = body.test(Op.INotEqual, body.uint(Op.BitwiseAnd, flags, RayFlag.terminateOnFirstHit), 0);
    body.store(rewrite.owner, body.select(isShadow, owner, tokenNumber));
  }
  probe.withToken(owner, (token) => probe.chargeOwn(token, share));
}
