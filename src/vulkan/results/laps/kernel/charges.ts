// Which ray a stretch is charged to, and whose time the driver's is after it.

import {
  CALLABLE_CALLEE,
  CANDIDATE_CALLEE,
  ENDS_IN_CALL,
  ENDS_IN_RAY,
  ENDS_LAUNCH,
  ENDS_REORDERED,
  ENDS_SHADER,
  RAY_END_CALLEE,
} from "../../../../spirv/log-layout";
import { Entry } from "./entry";
import { Handover } from "./handovers";
import { dropLane, Lane } from "./lanes";
import {
  accountOf,
  addTime,
  countCallable,
  drawInnerShader,
  INNER,
  LAUNCH,
  pin,
  SHADER,
  TRAVERSAL,
  tokenNumberOf,
} from "./times";

/** Books a lane's part of a lap. What it gives to the driver joins `next`. */
export function charge(lane: Lane, entry: Entry, ticks: f32, activeLanes: u32, next: Handover): void {
  const ray = entry.ray;
  const ending = entry.ending;
  const isCalled = entry.hasDetail || ending === ENDS_SHADER;
  const callee = entry.hasDetail ? entry.callee : <u32>RAY_END_CALLEE;
  const account = isCalled ? calleeAccount(lane, entry, callee) : launchAccount(lane, entry);
  addTime(account, ticks, activeLanes);
  if (callee !== RAY_END_CALLEE) drawInnerShader(tokenNumberOf(account), ticks, entry.shader, entry.instance);

  if (ending === ENDS_LAUNCH) {
    dropLane(lane, entry.number);
  } else if (ending === ENDS_SHADER && callee === CALLABLE_CALLEE) {
    countCallable(lane.caller);
  } else if (ending === ENDS_IN_CALL || ending === ENDS_REORDERED) {
    // The driver's way to a callee and back counts as the caller's time.
    lane.caller = tokenNumberOf(account);
    handOver(lane, 0, account, next);
  } else if (ray !== lane.drivenRay || (ending !== ENDS_SHADER && callee !== CANDIDATE_CALLEE)) {
    handOver(lane, ray, accountOf(ray, TRAVERSAL), next);
  }
}

/** A launch's own time goes to its latest ray, which is most often what it is shading. Shadow rays are passed over. */
function launchAccount(lane: Lane, entry: Entry): u32 {
  const ray = entry.ray;
  if (lane.owner === 0) {
    lane.owner = ray;
    lane.firstRay = ray;
    pin(ray, 1);
  }
  const account = accountOf(lane.owner, LAUNCH);
  if (ray !== 0 && entry.ending === ENDS_IN_RAY) lane.owner = ray;
  return account;
}

function calleeAccount(lane: Lane, entry: Entry, callee: u32): u32 {
  if (callee === CALLABLE_CALLEE) return accountOf(lane.caller, INNER);
  return accountOf(entry.hasDetail ? entry.served : entry.ray, callee === CANDIDATE_CALLEE ? INNER : SHADER);
}

function handOver(lane: Lane, ray: u32, account: u32, next: Handover): void {
  const earlier = lane.handover;
  next.add(account);
  lane.drivenRay = ray;
  lane.handover = next;
  if (earlier) earlier.release();
}
