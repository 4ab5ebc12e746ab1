// What traces and queries share: the probe that is called where a ray begins.

import { RayFlag } from "../model/flags.ts";
import type { Id, Instruction } from "./binary.ts";
import type { Value } from "./builder.ts";
import { chargeOwner } from "./charges.ts";
import { Op } from "./grammar.ts";
import { type Probe, sharedProbe } from "./probes.ts";
import { SKIPPED_RAY } from "./ray-buffer.ts";
import type { Ray, RaySource } from "./ray-memory.ts";
import type { Rewrite } from "./rewrite.ts";
import type { Share } from "./shares.ts";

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
  const { rewrite, body, lap } = probe;
  const { memory, role, owner } = rewrite;
  // The counter and the timeline are asked before anything waits for an answer.
  lap?.follow(probe.timeline());
  const tokenNumber = body.choose(probe.isSampled(), () => memory.takeTokenNumber(body), SKIPPED_RAY);
  const share = lap?.ownShare();
  probe.withToken(tokenNumber, (token) => {
    const parent = role === "ray-end" ? body.load(owner) : 0;
    memory.writeRay(body, token, { ...ray, launch: probe.launch(), parent }, source);
    if (lap) memory.startTimes(body, token, lap.laneCount);
  });
  if (share) chargeBeforeRay(probe, share, tokenNumber, ray.flags);
  if (source === "trace") probe.slot().write("ray", tokenNumber);
  lap?.restart();
  return tokenNumber;
}

/**
 * A launch's own time goes to its latest ray, which is most often what it is shading. Shadow rays are passed over,
 * and the time before its first ray goes to that.
 */
function chargeBeforeRay(probe: Probe, share: Share, tokenNumber: Value, flags: Value): void {
  const { body } = probe;
  const { role, owner, ownTime } = probe.rewrite;
  if (role !== "launch") {
    chargeOwner(probe, share);
    return;
  }
  const isFirst = body.test(Op.IEqual, body.load(owner), 0);
  body.store(owner, body.select(isFirst, tokenNumber, body.load(owner)));
  chargeOwner(probe, share);
  const isShadow = body.test(Op.INotEqual, body.uint(Op.BitwiseAnd, flags, RayFlag.terminateOnFirstHit), 0);
  const stays = body.test(Op.LogicalOr, isFirst, isShadow);
  body.store(owner, body.select(stays, body.load(owner), tokenNumber));
  body.store(ownTime, body.select(stays, body.load(ownTime), 0));
}
