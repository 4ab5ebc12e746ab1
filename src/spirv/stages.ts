// The probes at the start and the end of a shader. The stages that a ray runs find its token through their launch's slot.

import type { FunctionBuilder, Value } from "./builder.ts";
import { callsOut, exits } from "./effects.ts";
import { BuiltIn, Op } from "./grammar.ts";
import { ENDS_LAUNCH, ENDS_SHADER, FIRST_BIT, MAX_NUMBER, ON_BIT, SKIPPED_BIT } from "./log-layout.ts";
import { PayloadCheck } from "./payloads.ts";
import { onEntry, type Probe, rayWord, sharedProbe } from "./probes.ts";
import { TokenWord } from "./ray-buffer.ts";
import type { Hit, Slot } from "./ray-memory.ts";
import type { Rewrite } from "./rewrite.ts";

/** Recorded as the geometry index by a closest-hit shader that cannot read it. */
export const UNKNOWN_GEOMETRY = 0xffffff;

export function recordStage(rewrite: Rewrite, { checksPayload = true }): void {
  if (rewrite.role === "launch") recordLaunch(rewrite);
  else if (rewrite.role === "rayEnd") recordRayEnd(rewrite, checksPayload);
  else recordInnerShader(rewrite);
}

function onExit(rewrite: Rewrite, name: string, build: (probe: Probe) => undefined): void {
  const { editor } = rewrite;
  for (const exit of exits(editor.entry))
    editor.before(exit).call(sharedProbe(rewrite, name, editor.void, [], build));
}

/** The next launch with this slot may record nothing, or begin in a shader that is not instrumented. */
function clear(slot: Slot | undefined): void {
  slot?.write("ray", 0);
  slot?.write("lane", 0);
}

function recordLaunch(rewrite: Rewrite): void {
  const { memory, stopwatch, hasSlot } = rewrite;
  onEntry(rewrite, "beginLaunch", (probe) => {
    const { body } = probe;
    if (hasSlot) clear(probe.slot());
    else body.leaveIf(memory.isDormant(body));
    const isSampled = memory.isSampled(body, probe.launch());
    if (!stopwatch) {
      body.store(rewrite.lane, body.select(isSampled, ON_BIT, 0));
      return;
    }
    const bits = body.select(isSampled, ON_BIT | FIRST_BIT, ON_BIT | FIRST_BIT | SKIPPED_BIT);
    body.store(
      rewrite.lane,
      body.uint(Op.BitwiseOr, bits, body.uint(Op.BitwiseAnd, stopwatch.start(body), MAX_NUMBER)),
    );
  });
  if (!stopwatch) return;
  onExit(rewrite, "endLaunch", (probe) => {
    probe.pause(() => rayWord(probe.body, 0, ENDS_LAUNCH), { guardsCounter: true });
    if (hasSlot) clear(probe.slot());
  });
}

/** Switches a called shader's probes on, or leaves if its launch records nothing. */
function serve(probe: Probe): void {
  const { body, rewrite } = probe;
  const slot = probe.slot();
  const [ray, lane] = [slot.read("ray"), slot.read("lane")];
  body.leaveIf(body.test(Op.IEqual, lane, 0));
  body.store(rewrite.lane, lane);
  body.store(rewrite.served, ray);
}

function endShader({ body, rewrite }: Probe): Value {
  return rayWord(body, body.load(rewrite.served), ENDS_SHADER);
}

function recordRayEnd(rewrite: Rewrite, checksPayload: boolean): void {
  const { editor, memory, stopwatch, served } = rewrite;
  const payload = checksPayload ? PayloadCheck.of(editor) : undefined;
  if (stopwatch && !callsOut(editor.entry)) {
    recordLeaf(rewrite, payload);
    return;
  }
  onEntry(rewrite, "recordOutcome", (probe) =>
    probe.resume(() => {
      serve(probe);
      writeOutcome(probe);
      payload?.noteOnEntry(probe.body);
    }),
  );
  if (!stopwatch && !payload) return;
  onExit(rewrite, "endShader", (probe) => {
    const { body } = probe;
    const record = (): Value => {
      if (payload)
        memory.withToken(body, body.load(served), (token) =>
          memory.writeWord(body, token, TokenWord.payloadFault, payload.fault(body)),
        );
      return endShader(probe);
    };
    probe.pause(record, { isRayEndExit: true });
  });
}

/** Where a shader calls nothing, its slot is still its own at its end. One probe there is shorter than two. */
function recordLeaf(rewrite: Rewrite, payload: PayloadCheck | undefined): void {
  const { memory, stopwatch, lane } = rewrite;
  onEntry(rewrite, "beginShader", (probe) => {
    const { body } = probe;
    body.leaveIf(memory.isDormant(body));
    body.store(lane, ON_BIT);
    payload?.noteOnEntry(body);
    probe.resume();
  });
  onExit(rewrite, "recordOutcome", (probe) => {
    const stopTick = stopwatch?.read(probe.body);
    serve(probe);
    const record = (): Value => {
      writeOutcome(probe, payload);
      return endShader(probe);
    };
    probe.pause(record, { isRayEndExit: true, stopTick });
  });
}

function writeOutcome({ body, rewrite }: Probe, payload?: PayloadCheck): void {
  const { editor, memory, served, tag } = rewrite;
  memory.withToken(body, body.load(served), (token) => {
    if (editor.entry.kind === "miss") memory.writeMiss(body, token);
    else memory.writeHit(body, token, closestHit(body));
    memory.writeWord(body, token, TokenWord.shader, tag);
    if (payload) memory.writeWord(body, token, TokenWord.payloadFault, payload.fault(body));
  });
}

function recordInnerShader(rewrite: Rewrite): void {
  const { editor, memory, stopwatch } = rewrite;
  const { kind } = editor.entry;
  onEntry(rewrite, "countCall", (probe) =>
    probe.resume(() => {
      const { body } = probe;
      serve(probe);
      if (kind === "callable") return;
      const count = kind === "any-hit" ? TokenWord.anyHitCount : TokenWord.intersectionCount;
      memory.withToken(body, body.load(rewrite.served), (token) => memory.addToWord(body, token, count, 1));
    }),
  );
  if (!stopwatch) return;
  onExit(rewrite, "endShader", (probe) => {
    probe.pause(() => endShader(probe));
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
