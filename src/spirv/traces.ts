// The probes around the instructions that hand an invocation to the driver: traces, hit objects and calls.

import type { Instruction } from "./binary.ts";
import type { FunctionBuilder, Value } from "./builder.ts";
import {
  CALLABLE_CALLS,
  finalReports,
  HIT_OBJECT_CALLS,
  HIT_OBJECT_TRACES,
  PLAIN_TRACES,
  REORDERS,
} from "./effects.ts";
import { Op } from "./grammar.ts";
import { handlePath } from "./handle-tokens.ts";
import { ENDS_IN_CALL, ENDS_IN_RAY, ENDS_REORDERED } from "./log-layout.ts";
import { addProbe, after, rayWord, sharedProbe, tokenNumberIn } from "./probes.ts";
import type { RayMemory } from "./ray-memory.ts";
import { startRay } from "./ray-start.ts";
import type { Rewrite } from "./rewrite.ts";

/** These fill a hit object without a ray. */
const HIT_OBJECT_RECORDS = new Set<number>([
  ...[
    Op.HitObjectRecordHitNV,
    Op.HitObjectRecordHitWithIndexNV,
    Op.HitObjectRecordMissNV,
    Op.HitObjectRecordEmptyNV,
  ],
  ...[Op.HitObjectRecordHitMotionNV, Op.HitObjectRecordHitWithIndexMotionNV, Op.HitObjectRecordMissMotionNV],
  ...[Op.HitObjectRecordMissEXT, Op.HitObjectRecordMissMotionEXT, Op.HitObjectRecordEmptyEXT],
]);

export function recordTraces(rewrite: Rewrite): void {
  const { editor, stopwatch } = rewrite;
  const finals = finalReports(editor.entry);
  for (const site of editor.entry.instructions) {
    const { op, operands } = site;
    if (PLAIN_TRACES.has(op)) {
      startTrace(rewrite, site, operands);
      resumeAfter(rewrite, site);
    } else if (HIT_OBJECT_TRACES.has(op)) {
      recordHitObjectTrace(rewrite, site);
    } else if (HIT_OBJECT_CALLS.has(op)) {
      recordHitObjectCall(rewrite, site);
    } else if (HIT_OBJECT_RECORDS.has(op) || op === Op.HitObjectRecordFromQueryEXT) {
      const code = editor.before(site);
      const ray = (handle: number): Value => rewrite.handleTokens.rayOf(handle, code);
      code.store(ray(operands[0]), HIT_OBJECT_RECORDS.has(op) ? 0 : code.load(ray(operands[1])));
    } else if (CALLABLE_CALLS.has(op)) {
      editor.before(site).call(callProbe(rewrite));
      resumeAfter(rewrite, site);
    } else if (stopwatch && REORDERS.has(op)) {
      recordReorder(rewrite, site);
    } else if (stopwatch && op === Op.ReportIntersectionKHR && !finals.has(site)) {
      const code = editor.before(site);
      code.call(pauseProbe(rewrite), rayWord(code, code.load(rewrite.served), ENDS_IN_RAY));
      resumeAfter(rewrite, site);
    }
  }
}

/** Ends a stretch with the `rayWord` that it is given. Only for a shader with a clock. */
export function pauseProbe(rewrite: Rewrite): Value {
  const { editor } = rewrite;
  return sharedProbe(rewrite, "pause", editor.void, [editor.uint], (probe, ray) => {
    probe.pause(() => ray);
  });
}

function resumeAfter(rewrite: Rewrite, site: Instruction): void {
  if (!rewrite.stopwatch) return;
  after(rewrite, site).call(
    sharedProbe(rewrite, "resume", rewrite.editor.void, [], (probe) => probe.resume()),
  );
}

function startTrace(rewrite: Rewrite, site: Instruction, operands: number[]): Value {
  const [tlas, flags, cullMask, offset, stride, missIndex, ...geometry] = operands;
  return startRay(rewrite, site, { tlas, flags, cullMask, table: [offset, stride, missIndex], geometry });
}

function callProbe(rewrite: Rewrite): Value {
  return sharedProbe(rewrite, "startCall", rewrite.editor.void, [], (probe) => {
    probe.pause(() => {
      probe.handOver();
      return rayWord(probe.body, 0, ENDS_IN_CALL);
    });
  });
}

/** An empty stretch after it shows which lanes are together now. */
function recordReorder(rewrite: Rewrite, site: Instruction): void {
  const { editor } = rewrite;
  const code = editor.before(site);
  code.call(pauseProbe(rewrite), rayWord(code, 0, ENDS_IN_CALL));
  const end = sharedProbe(rewrite, "endReorder", editor.void, [], (probe) => {
    probe.resume();
    probe.pause(() => rayWord(probe.body, 0, ENDS_REORDERED));
    probe.resume();
  });
  after(rewrite, site).call(end);
}

function recordHitObjectCall(rewrite: Rewrite, site: Instruction): void {
  const { editor, handleTokens } = rewrite;
  const start = sharedProbe(rewrite, "startHitObjectCall", editor.void, [editor.uint], (probe, ray) => {
    const { body } = probe;
    probe.pause(() => {
      probe.handOver(tokenNumberIn(body, ray));
      return ray;
    });
  });
  const code = editor.before(site);
  code.call(start, code.load(handleTokens.rayOf(site.operands[0], code)));
  resumeAfter(rewrite, site);
}

function recordHitObjectTrace(rewrite: Rewrite, site: Instruction): void {
  const { editor, memory, handleTokens } = rewrite;
  const [hitObject, ...operands] = site.operands;
  const started = startTrace(rewrite, site, operands);
  const vendor =
    site.op === Op.HitObjectTraceRayNV || site.op === Op.HitObjectTraceRayMotionNV ? "NV" : "EXT";
  const { passed, pointer } = handlePath(editor, hitObject);
  const parameters = [editor.uint, ...passed.map(({ type }) => type)];
  const end = addProbe(rewrite, "endHitObjectTrace", editor.void, parameters, (probe, ray, ...path) => {
    const { body } = probe;
    probe.resume(() =>
      memory.withToken(body, tokenNumberIn(body, ray), (token) =>
        writeOutcome(memory, body, token, pointer(body, path), vendor),
      ),
    );
  });
  const code = after(rewrite, site);
  code.store(handleTokens.rayOf(hitObject, code), started);
  code.call(end, started, ...passed);
}

function writeOutcome(
  memory: RayMemory,
  body: FunctionBuilder,
  token: Value,
  hitObject: Value,
  vendor: "NV" | "EXT",
): void {
  const isHit = body.test(Op[`HitObjectIsHit${vendor}`], hitObject);
  body.when(body.test(Op.LogicalNot, isHit), () => memory.writeMiss(body, token));
  body.when(isHit, () => {
    const hit = {
      t: body.float(Op[`HitObjectGetRayTMax${vendor}`], hitObject),
      primitive: body.uint(Op[`HitObjectGetPrimitiveIndex${vendor}`], hitObject),
      instance: body.uint(Op[`HitObjectGetInstanceId${vendor}`], hitObject),
      geometry: body.uint(Op[`HitObjectGetGeometryIndex${vendor}`], hitObject),
      kind: body.uint(Op[`HitObjectGetHitKind${vendor}`], hitObject),
    };
    memory.writeHit(body, token, hit);
  });
}
