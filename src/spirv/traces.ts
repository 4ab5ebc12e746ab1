// Rays of a ray tracing pipeline. The stages that a ray runs find its token through their launch's slot.

import type { Instruction } from "./binary.ts";
import type { FunctionBuilder, Value } from "./builder.ts";
import { BuiltIn, Capability, Op } from "./grammar.ts";
import type { Module } from "./module.ts";
import { CallShift, type Hit, type OpenBuffer } from "./ray-memory.ts";
import { addStartFunction, callStartFunction, parentNumber, type Rewrite } from "./ray-start.ts";

/** Recorded as the geometry index by a closest-hit shader that cannot read it. */
export const UNKNOWN_GEOMETRY = 0xffffff;

/** SPV_NV_ray_tracing has no built-in for it. */
export function knowsGeometryIndex(module: Module): boolean {
  return module.hasCapability(Capability.RayTracingKHR);
}

export function recordTraces(rewrite: Rewrite, sites: Instruction[]): void {
  const { editor, memory } = rewrite;
  if (sites.length === 0) return;
  const start = addStartFunction(editor, "startTrace", editor.void, (body, ray) => {
    const { buffer, launch, slot } = openSlot(rewrite, body);
    memory.requireSampled(body, buffer, launch);
    const tokenNumber = memory.takeTokenNumber(body);
    const token = memory.token(body, buffer, tokenNumber, () => memory.writeSlot(body, slot, 0));
    memory.writeRay(body, token, { ...ray, launch, parent: parentNumber(rewrite, body) }, "trace");
    memory.writeSlot(body, slot, tokenNumber);
  });
  for (const site of sites) {
    const [tlas, flags, cullMask, offset, stride, missIndex, ...geometry] = site.operands;
    callStartFunction(rewrite, start, site, {
      tlas,
      flags,
      cullMask,
      table: [offset, stride, missIndex],
      geometry,
    });
  }
}

/**
 * A ray that ran no closest-hit or miss shader leaves its number in the slot. Clearing it keeps the stages that
 * an unrecorded instruction runs from writing to that ray's token.
 */
export function clearSlotBefore(rewrite: Rewrite, sites: Instruction[]): void {
  const { editor, memory } = rewrite;
  if (sites.length === 0) return;
  const clear = editor.addFunction("clearSlot", editor.void, [], (body) => {
    memory.writeSlot(body, openSlot(rewrite, body).slot, 0);
  });
  for (const site of sites) editor.before(site).call(clear);
}

/** For any-hit and intersection shaders. */
export function countCallOnEntry(rewrite: Rewrite): void {
  const { editor, memory } = rewrite;
  const count = editor.addFunction("countCall", editor.void, [], (body) => {
    const { buffer, slot } = openSlot(rewrite, body);
    const token = memory.token(body, buffer, memory.readSlot(body, slot));
    memory.countCall(
      body,
      token,
      editor.entry.kind === "any-hit" ? CallShift.anyHit : CallShift.intersection,
    );
  });
  editor.startOf(editor.entry.main).call(count);
}

/** For closest-hit and miss shaders. Returns the variable that keeps the token's number. */
export function recordOutcomeOnEntry(rewrite: Rewrite): Value {
  const { editor, memory } = rewrite;
  const record = editor.addFunction("recordOutcome", editor.uint, [], (body) => {
    const { buffer, slot } = openSlot(rewrite, body);
    const tokenNumber = memory.readSlot(body, slot);
    const token = memory.token(body, buffer, tokenNumber);
    memory.writeSlot(body, slot, 0);
    if (editor.entry.kind === "miss") memory.writeMiss(body, token, "trace");
    else memory.writeHit(body, token, closestHit(body), "trace");
    return tokenNumber;
  });
  const parent = editor.privateVariable("parent", editor.uint);
  const start = editor.startOf(editor.entry.main);
  start.store(parent, start.call(record));
  return parent;
}

function openSlot(
  { editor, memory }: Rewrite,
  body: FunctionBuilder,
): { buffer: OpenBuffer; launch: Value; slot: Value } {
  const buffer = memory.open(body);
  const launch = body.loadBuiltIn(BuiltIn.LaunchIdKHR, editor.uvec(3));
  const [x, y, z] = body.split(launch, 3);
  const [width, height] = body.split(body.loadBuiltIn(BuiltIn.LaunchSizeKHR, editor.uvec(3)), 2);
  const row = body.uint(Op.IAdd, y, body.uint(Op.IMul, height, z));
  const index = body.uint(Op.IAdd, x, body.uint(Op.IMul, width, row));
  return { buffer, launch, slot: memory.slot(body, buffer, index) };
}

function closestHit(body: FunctionBuilder): Hit {
  const { uint, float, module } = body.editor;
  return {
    t: body.loadBuiltIn(BuiltIn.RayTmaxKHR, float),
    primitive: body.loadBuiltIn(BuiltIn.PrimitiveId, uint),
    instance: body.loadBuiltIn(BuiltIn.InstanceId, uint),
    geometry: knowsGeometryIndex(module)
      ? body.loadBuiltIn(BuiltIn.RayGeometryIndexKHR, uint)
      : UNKNOWN_GEOMETRY,
    kind: body.loadBuiltIn(BuiltIn.HitKindKHR, uint),
  };
}
