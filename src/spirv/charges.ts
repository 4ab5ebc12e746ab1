// Which token a lap is charged to. Without a clock, none of this adds code.

import { Activity } from "../model/shader-times.ts";
import type { Value } from "./builder.ts";
import { BuiltIn, Op } from "./grammar.ts";
import type { Probe } from "./probes.ts";
import { ControlWord, TAG_FIELD_LIMIT, TokenWord } from "./ray-buffer.ts";
import { type Share, ticksIn, timeWith, traversalStep } from "./shares.ts";
import { scrambled } from "./stopwatch.ts";

const ACTIVITIES = { launch: Activity.launch, "ray-end": Activity.shader, inner: Activity.inner };
const RANDOM_BITS = 16;

/** Comes last in a probe at which a called shader takes over from the driver. */
export function startOwnCode(probe: Probe): undefined {
  const { body, lap, rewrite } = probe;
  if (lap && rewrite.visit) rewrite.visit.arrive(body, probe.timeline(), lap.endTick);
  else endTraversal(probe, body.load(rewrite.owner));
}

/** Gives the shader's time so far to the owner. */
export function pauseOwnCode(probe: Probe): undefined {
  const { body, lap, rewrite } = probe;
  if (!lap) return;
  if (rewrite.visit) {
    rewrite.visit.leave(body, probe.timeline(), lap.endTick, (share) => chargeOwner(probe, share));
    return;
  }
  lap.follow(probe.timeline());
  chargeOwner(probe, lap.ownShare());
  lap.restart();
}

/** Ends a lap in the driver's code as traversal of a ray. It is lost for lanes that the driver has regrouped. */
export function endTraversal(probe: Probe, tokenNumber: Value): undefined {
  const { body, lap, rewrite } = probe;
  if (!lap) return;
  lap.rejoin(probe.timeline(), (timeline) => {
    rewrite.memory.count(body, ControlWord.moveCounter, 1);
    probe.changeTimeline(timeline);
  });
  probe.withToken(tokenNumber, (token) => chargeTraversal(probe, token, lap.evenShare()));
  lap.restart();
}

/** The driver's way to a callee and back counts as the caller's time. */
export function endCall(probe: Probe): undefined {
  const { lap } = probe;
  if (!lap) return;
  lap.rejoin(probe.timeline(), (timeline) => probe.changeTimeline(timeline));
  chargeOwner(probe, lap.evenShare());
  lap.restart();
}

/** Reordering counts for nothing, as few of its lanes stay where its lap began. */
export function endReorder(probe: Probe): undefined {
  probe.lap?.rejoin(probe.timeline(), (timeline) => probe.changeTimeline(timeline));
  probe.lap?.restart();
}

export function chargeTraversal({ body, rewrite }: Probe, token: Value, share: Share): void {
  const word = rewrite.memory.tokenWord(body, token, TokenWord.times + Activity.traversal);
  rewrite.memory.apply(body, Op.AtomicIAdd, word, traversalStep(body, share));
}

export function chargeOwner(probe: Probe, share: Share): void {
  const { body, lap } = probe;
  const { role, isLeaf, memory, ownTime } = probe.rewrite;
  probe.withOwner((token) => {
    if (role === "inner" && !isLeaf) fetchOwnTime(probe, token);
    const time = timeWith(body, share, body.load(ownTime));
    body.store(ownTime, time);
    memory.write(body, ownTimeWord(probe, token), time);
    if (role !== "inner" || !lap) return;
    // Replacing the token's inner shader at this rate leaves each with a chance that follows its time.
    const random = body.real(scrambled(body, lap.endTick, RANDOM_BITS));
    const drawn = body.float(
      Op.FMul,
      body.float(Op.FMul, random, body.real(2 ** -RANDOM_BITS)),
      ticksIn(body, time),
    );
    body.when(body.test(Op.FOrdLessThanEqual, drawn, share.ticks), () => nameInnerShader(probe, token));
  });
}

/** Where another call may have added to the owner's time. */
export function fetchOwnTime(probe: Probe, token: Value): void {
  const { body, lap, rewrite } = probe;
  if (lap) body.store(rewrite.ownTime, rewrite.memory.read(body, ownTimeWord(probe, token)));
}

function ownTimeWord({ body, rewrite }: Probe, token: Value): Value {
  return rewrite.memory.tokenWord(body, token, TokenWord.times + ACTIVITIES[rewrite.role]);
}

function nameInnerShader({ body, rewrite }: Probe, token: Value): void {
  const { editor, memory, tag } = rewrite;
  const write = (word: number, value: Value): void =>
    memory.write(body, memory.tokenWord(body, token, word), value);
  const hasObject = editor.entry.kind !== "callable";
  const geometry =
    hasObject && editor.module.knowsGeometryIndex
      ? body.min(body.loadBuiltIn(BuiltIn.RayGeometryIndexKHR, editor.uint), TAG_FIELD_LIMIT)
      : TAG_FIELD_LIMIT;
  write(TokenWord.innerShader, body.uint(Op.BitwiseOr, tag, geometry));
  // No callable shader has run for a ray that is still in traversal.
  if (hasObject)
    write(
      TokenWord.innerInstanceAndCalls,
      body.pack([body.loadBuiltIn(BuiltIn.InstanceId, editor.uint), 24]),
    );
}
