// The probes at the start and the end of a shader. The stages that a ray runs find its token through their launch's slot.

import { Activity } from "../model/shader-times.ts";
import type { FunctionBuilder, Value } from "./builder.ts";
import { exits } from "./effects.ts";
import { BuiltIn, Op } from "./grammar.ts";
import { PayloadCheck } from "./payloads.ts";
import type { Probe, Rewrite } from "./probes.ts";
import { SERVED_BIT, SKIPPED_RAY, TokenWord } from "./ray-buffer.ts";
import { CallShift, type Hit, type Slot } from "./ray-memory.ts";

/** Recorded as the geometry index by a closest-hit shader that cannot read it. */
export const UNKNOWN_GEOMETRY = 0xffffff;

const MAX_CALLABLE_CALLS = 0xfe;

export function recordStage(rewrite: Rewrite): void {
  if (rewrite.role === "launch") recordLaunch(rewrite);
  else if (rewrite.role === "ray-end") recordRayEnd(rewrite);
  else recordInnerShader(rewrite);
}

/** The ray that a slot names, and whether its traversal is still under way. */
export function slotRay(body: FunctionBuilder, slot: Slot): { tokenNumber: Value; isTraversing: Value } {
  const word = slot.read("ray");
  return { tokenNumber: body.pack([word, 31]), isTraversing: body.test(Op.SGreaterThan, word, 0) };
}

function onExit(rewrite: Rewrite, name: string, build: (probe: Probe) => undefined): void {
  const { editor } = rewrite;
  for (const exit of exits(editor.entry))
    editor.before(exit).call(rewrite.sharedProbe(name, editor.void, [], build));
}

function recordLaunch(rewrite: Rewrite): void {
  const { memory, hasSlot, timeline, owner } = rewrite;
  rewrite.onEntry("beginLaunch", (probe) => {
    const { body, buffer, lap } = probe;
    const slot = hasSlot ? probe.slot() : undefined;
    const number = lap?.begin() ?? 1;
    // Lanes that count through memory can be given a wrong number, which must not read as dormant.
    body.store(timeline, lap ? body.max(number, 1) : 1);
    if (!lap) return;
    slot?.write("timeline", number);
    body.store(owner, body.select(memory.isSampled(body, buffer, probe.launch()), 0, SKIPPED_RAY));
    lap.restart();
  });
  if (!rewrite.stopwatch) return;
  onExit(rewrite, "endLaunch", (probe) => {
    const { body, lap } = probe;
    const share = probe.ownShare();
    if (!lap || !share) return;
    const tokenNumber = body.load(owner);
    probe.withToken(tokenNumber, (token) => probe.chargeOwn(token, share));
    lap.report(body.select(body.test(Op.IEqual, tokenNumber, 0), share.ticks, body.real(0)));
    lap.restart();
  });
}

function recordRayEnd(rewrite: Rewrite): void {
  const { editor, memory, tag, owner } = rewrite;
  const payload = PayloadCheck.of(editor);
  rewrite.onEntry("recordOutcome", (probe) => {
    const { body, lap } = probe;
    const slot = probe.slot();
    const { tokenNumber, isTraversing } = slotRay(body, slot);
    enter(probe, slot, tokenNumber, isTraversing);
    const share = lap?.traversalShare(isTraversing, slot.read("traversalStart"));
    slot.write("ray", body.uint(Op.BitwiseOr, tokenNumber, SERVED_BIT));
    probe.withToken(tokenNumber, (token) => {
      // The outcome of a hit object is known before its shader is called.
      body.when(isTraversing, () => {
        if (editor.entry.kind === "miss") memory.writeMiss(body, token, "trace");
        else memory.writeHit(body, token, closestHit(body), "trace");
      });
      memory.write(body, memory.tokenWord(body, token, TokenWord.shader), tag);
      if (share) probe.charge(token, Activity.traversal, share);
    });
    payload?.noteOnEntry(body);
    lap?.restart();
  });
  if (!rewrite.stopwatch && !payload) return;
  onExit(rewrite, "endShader", (probe) => {
    const { body, lap } = probe;
    const tokenNumber = body.load(owner);
    body.leaveIf(body.test(Op.IEqual, tokenNumber, 0));
    const share = probe.ownShare();
    probe.withToken(tokenNumber, (token) => {
      if (share) probe.chargeOwn(token, share);
      payload?.whenFaulty(body, (fault) =>
        memory.write(
          body,
          memory.tokenWord(body, token, TokenWord.shader),
          body.uint(Op.BitwiseOr, tag, fault),
        ),
      );
    });
    lap?.restart();
  });
}

function recordInnerShader(rewrite: Rewrite): void {
  const { editor, memory, owner } = rewrite;
  const { kind } = editor.entry;
  rewrite.onEntry("countCall", (probe) => {
    const { body, lap } = probe;
    const slot = probe.slot();
    const ray = slotRay(body, slot);
    const tokenNumber =
      kind === "callable" ? ray.tokenNumber : body.select(ray.isTraversing, ray.tokenNumber, 0);
    enter(probe, slot, tokenNumber, ray.isTraversing);
    if (kind !== "callable") {
      lap?.spreadOverRays();
      const shift = kind === "any-hit" ? CallShift.anyHit : CallShift.intersection;
      probe.withToken(tokenNumber, (token) => memory.countCall(body, token, shift));
    } else if (lap) {
      const share = lap.evenShare();
      probe.withToken(tokenNumber, (token) => {
        countCallable(probe, token);
        probe.chargeOwn(token, share);
      });
    }
    lap?.restart();
  });
  if (!rewrite.stopwatch) return;
  onExit(rewrite, "endShader", (probe) => {
    const { body } = probe;
    body.leaveIf(body.test(Op.IEqual, body.load(owner), 0));
    probe.chargeOwner();
    probe.lap?.restart();
  });
}

/** A shader that serves no ray ends no lap, so its time stays with its caller. */
function enter(probe: Probe, slot: Slot, tokenNumber: Value, isTraversing: Value): void {
  const { body, rewrite } = probe;
  probe.rejoin(slot, isTraversing);
  body.store(rewrite.owner, tokenNumber);
  body.leaveIf(body.test(Op.IEqual, tokenNumber, 0));
}

function countCallable(probe: Probe, token: Value): void {
  const { body } = probe;
  probe.update(token, TokenWord.innerInstanceAndCalls, (old) => {
    const [instance, calls] = body.unpack(old, 24, 8);
    return body.pack([instance, 24], [body.min(body.uint(Op.IAdd, calls, 1), MAX_CALLABLE_CALLS), 8]);
  });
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
