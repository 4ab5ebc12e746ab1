// The probes around the instructions that hand an invocation to the driver: traces, hit objects and calls.

import type { Instruction } from "./binary.ts";
import type { Code, FunctionBuilder, Value } from "./builder.ts";
import { endCall, endReorder, endTraversal, fetchOwnTime, pauseOwnCode, startOwnCode } from "./charges.ts";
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
import { addProbe, type Probe, sharedProbe } from "./probes.ts";
import { SERVED_BIT } from "./ray-buffer.ts";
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
      const tokenNumber = startTrace(rewrite, site, operands);
      if (stopwatch)
        resumed(rewrite, site).call(
          sharedProbe(rewrite, "endTrace", editor.void, [editor.uint], endTraversal),
          tokenNumber,
        );
    } else if (HIT_OBJECT_TRACES.has(op)) {
      recordHitObjectTrace(rewrite, site);
    } else if (HIT_OBJECT_CALLS.has(op)) {
      const code = editor.before(site);
      recordCall(rewrite, site, code.load(rewrite.handleTokens.numberOf(operands[0], code)));
    } else if (HIT_OBJECT_RECORDS.has(op) || op === Op.HitObjectRecordFromQueryEXT) {
      const code = editor.before(site);
      const number = (handle: number): Value => rewrite.handleTokens.numberOf(handle, code);
      code.store(number(operands[0]), HIT_OBJECT_RECORDS.has(op) ? 0 : code.load(number(operands[1])));
    } else if (stopwatch && CALLABLE_CALLS.has(op)) {
      recordCall(rewrite, site, editor.before(site).load(rewrite.owner));
    } else if (stopwatch && REORDERS.has(op)) {
      editor.before(site).call(pauseProbe(rewrite));
      resumed(rewrite, site).call(sharedProbe(rewrite, "endReorder", editor.void, [], endReorder));
    } else if (stopwatch && op === Op.ReportIntersectionKHR && !finals.has(site)) {
      editor.before(site).call(pauseProbe(rewrite));
      resumed(rewrite, site).call(sharedProbe(rewrite, "endReport", editor.void, [], endReport));
    }
  }
}

/** Ends a lap in the shader's own code. Only for a shader with a clock. */
export function pauseProbe(rewrite: Rewrite): Value {
  return sharedProbe(rewrite, "pause", rewrite.editor.void, [], pauseOwnCode);
}

/** The place after a call into the driver. Clearing the count of work there keeps it off the stack during the call. */
function resumed({ editor, stopwatch }: Rewrite, site: Instruction): Code {
  const code = editor.after(site);
  stopwatch?.clearWork(code);
  return code;
}

function startTrace(rewrite: Rewrite, site: Instruction, operands: number[]): Value {
  const [tlas, flags, cullMask, offset, stride, missIndex, ...geometry] = operands;
  return startRay(rewrite, site, { tlas, flags, cullMask, table: [offset, stride, missIndex], geometry });
}

function endReport(probe: Probe): undefined {
  probe.withOwner((token) => fetchOwnTime(probe, token));
  startOwnCode(probe);
}

/** Tells the shader that `site` calls which ray it serves. */
function recordCall(rewrite: Rewrite, site: Instruction, tokenNumber: Value): void {
  const { editor } = rewrite;
  const start = sharedProbe(rewrite, "startCall", editor.void, [editor.uint], (probe, served) => {
    const { body } = probe;
    probe.slot().write("ray", body.uint(Op.BitwiseOr, served, SERVED_BIT));
    pauseOwnCode(probe);
  });
  editor.before(site).call(start, tokenNumber);
  if (!rewrite.stopwatch) return;
  const end = sharedProbe(rewrite, "endCall", editor.void, [], endCall);
  resumed(rewrite, site).call(end);
}

function recordHitObjectTrace(rewrite: Rewrite, site: Instruction): void {
  const { editor, memory, handleTokens } = rewrite;
  const [hitObject, ...operands] = site.operands;
  const tokenNumber = startTrace(rewrite, site, operands);
  const vendor =
    site.op === Op.HitObjectTraceRayNV || site.op === Op.HitObjectTraceRayMotionNV ? "NV" : "EXT";
  const { passed, pointer } = handlePath(editor, hitObject);
  const parameters = [editor.uint, ...passed.map(({ type }) => type)];
  const end = addProbe(rewrite, "endHitObjectTrace", editor.void, parameters, (probe, number, ...path) => {
    probe.withToken(number, (token) =>
      writeOutcome(memory, probe.body, token, pointer(probe.body, path), vendor),
    );
    endTraversal(probe, number);
  });
  const code = resumed(rewrite, site);
  code.store(handleTokens.numberOf(hitObject, code), tokenNumber);
  code.call(end, tokenNumber, ...passed);
}

function writeOutcome(
  memory: RayMemory,
  body: FunctionBuilder,
  token: Value,
  hitObject: Value,
  vendor: "NV" | "EXT",
): void {
  const isHit = body.test(Op[`HitObjectIsHit${vendor}`], hitObject);
  body.when(body.test(Op.LogicalNot, isHit), () => memory.writeMiss(body, token, "trace"));
  body.when(isHit, () => {
    const hit = {
      t: body.float(Op[`HitObjectGetRayTMax${vendor}`], hitObject),
      primitive: body.uint(Op[`HitObjectGetPrimitiveIndex${vendor}`], hitObject),
      instance: body.uint(Op[`HitObjectGetInstanceId${vendor}`], hitObject),
      geometry: body.uint(Op[`HitObjectGetGeometryIndex${vendor}`], hitObject),
      kind: body.uint(Op[`HitObjectGetHitKind${vendor}`], hitObject),
    };
    memory.writeHit(body, token, hit, "trace");
  });
}
