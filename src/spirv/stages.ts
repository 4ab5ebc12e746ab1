// The probes at the start and the end of a shader. The stages that a ray runs find its token through their launch's slot.

import type { FunctionBuilder, Value } from "./builder.ts";
import { chargeOwner, fetchOwnTime, pauseOwnCode, startOwnCode } from "./charges.ts";
import { exits } from "./effects.ts";
import { BuiltIn, Op } from "./grammar.ts";
import { PayloadCheck } from "./payloads.ts";
import { onEntry, type Probe, sharedProbe } from "./probes.ts";
import { SERVED_BIT, TokenWord } from "./ray-buffer.ts";
import { CallShift, type Hit } from "./ray-memory.ts";
import type { Rewrite } from "./rewrite.ts";

/** Recorded as the geometry index by a closest-hit shader that cannot read it. */
export const UNKNOWN_GEOMETRY = 0xffffff;

const MAX_CALLABLE_CALLS = 0xfe;

export function recordStage(rewrite: Rewrite, { checksPayload = true }): void {
  if (rewrite.role === "launch") recordLaunch(rewrite);
  else if (rewrite.role === "ray-end") recordRayEnd(rewrite, checksPayload);
  else recordInnerShader(rewrite);
}

function onExit(rewrite: Rewrite, name: string, build: (probe: Probe) => undefined): void {
  const { editor } = rewrite;
  for (const exit of exits(editor.entry))
    editor.before(exit).call(sharedProbe(rewrite, name, editor.void, [], build));
}

function recordLaunch(rewrite: Rewrite): void {
  onEntry(rewrite, "beginLaunch", (probe) => {
    const { lap } = probe;
    const slot = rewrite.hasSlot ? probe.slot() : undefined;
    const timeline = lap?.begin();
    probe.switchOn(timeline);
    if (timeline) slot?.write("timeline", timeline);
    lap?.restart();
  });
  if (!rewrite.stopwatch) return;
  onExit(rewrite, "endLaunch", (probe) => {
    const { body, lap } = probe;
    if (!lap) return;
    lap.follow(probe.timeline());
    const share = lap.ownShare();
    chargeOwner(probe, share);
    const hasNoRay = body.test(Op.IEqual, body.load(rewrite.owner), 0);
    lap.report(body.select(body.test(Op.LogicalAnd, hasNoRay, probe.isSampled()), share.ticks, body.real(0)));
    // The next launch with this slot may begin in a shader that is not instrumented.
    if (rewrite.hasSlot) probe.slot().write("ray", 0);
    lap.restart();
  });
}

function recordRayEnd(rewrite: Rewrite, checksPayload: boolean): void {
  const { editor, memory, tag } = rewrite;
  const payload = checksPayload ? PayloadCheck.of(editor) : undefined;
  onEntry(rewrite, "recordOutcome", (probe) => {
    const { body } = probe;
    const slot = probe.slot();
    const { tokenNumber, isTraversing } = probe.serve(slot);
    slot.write("ray", body.uint(Op.BitwiseOr, tokenNumber, SERVED_BIT));
    probe.withOwner((token) => {
      // The outcome of a hit object is known before its shader is called, which may happen more than once.
      body.when(isTraversing, () => {
        if (editor.entry.kind === "miss") memory.writeMiss(body, token, "trace");
        else memory.writeHit(body, token, closestHit(body), "trace");
      });
      if (rewrite.stopwatch)
        body.when(body.test(Op.LogicalNot, isTraversing), () => fetchOwnTime(probe, token));
      memory.write(body, memory.tokenWord(body, token, TokenWord.shader), tag);
    });
    payload?.noteOnEntry(body);
    startOwnCode(probe);
  });
  if (!rewrite.stopwatch && !payload) return;
  onExit(rewrite, "endShader", (probe) => {
    const { body } = probe;
    payload?.whenFaulty(body, (fault) =>
      probe.withOwner((token) =>
        memory.write(
          body,
          memory.tokenWord(body, token, TokenWord.shader),
          body.uint(Op.BitwiseOr, tag, fault),
        ),
      ),
    );
    pauseOwnCode(probe);
  });
}

function recordInnerShader(rewrite: Rewrite): void {
  const { editor, memory, stopwatch } = rewrite;
  const { kind } = editor.entry;
  onEntry(rewrite, "countCall", (probe) => {
    const { body } = probe;
    const slot = probe.slot();
    probe.serve(slot, { needsTraversal: kind !== "callable" });
    probe.withOwner((token) => {
      fetchOwnTime(probe, token);
      if (kind !== "callable")
        memory.countCall(body, token, kind === "any-hit" ? CallShift.anyHit : CallShift.intersection);
      else if (stopwatch) countCallable(probe, token);
    });
    startOwnCode(probe);
  });
  if (stopwatch) onExit(rewrite, "endShader", pauseOwnCode);
}

function countCallable(probe: Probe, token: Value): void {
  const { body } = probe;
  const { memory } = probe.rewrite;
  const word = memory.tokenWord(body, token, TokenWord.innerInstanceAndCalls);
  const [instance, calls] = body.unpack(memory.read(body, word), 24, 8);
  memory.write(
    body,
    word,
    body.pack([instance, 24], [body.min(body.uint(Op.IAdd, calls, 1), MAX_CALLABLE_CALLS), 8]),
  );
}

function closestHit(body: FunctionBuilder): Hit {
  const { uint, float, module } = body.editor;
  return {
    t: body.loadBuiltIn(BuiltIn.RayTmaxKHR, float),
    primitive: body.loadBuiltIn(BuiltIn.PrimitiveId, uint),
    instance: body.loadBuiltIn(BuiltIn.InstanceId, uint),
    geometry: module.knowsGeometryIndex
      ? body.loadBuiltIn(BuiltIn.RayGeometryIndexKHR, uint)
      : UNKNOWN_GEOMETRY,
    kind: body.loadBuiltIn(BuiltIn.HitKindKHR, uint),
  };
}
