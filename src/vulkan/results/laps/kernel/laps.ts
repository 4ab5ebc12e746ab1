// Subgroup time. A subgroup runs one thing at a time, however its lanes diverge, so its entries cut its life into laps.
// A lap is some time in the driver, a stretch of a shader, and its probes. No tick is counted twice.

import { ENDS_REORDERED, NARROW_CLOCK_TICKS } from "../../../../spirv/log-layout";
import { charge } from "./charges";
import { Entry } from "./entry";
import { newHandover } from "./handovers";
import { Lane } from "./lanes";
import { newSubgroup } from "./subgroups";

/** Diverged lanes may take turns inside their probes, so a lap can seem to end a little before it began. */
const MAX_EARLY_TICKS = 4096;
const MAX_LAPS_PER_MOVE: u64 = 64;
const UNKNOWN: f32 = -1;

/** A lane's part in a lap. */
@unmanaged
class Member {
  lane: Lane;
  entry: Entry;
  ticks: f32;
  work: f32;
}

export let recordingTicks: f64 = 0;
export let moveCount: u32 = 0;
/** Of the lap that is being gathered. */
export let memberCount: u32 = 0;
let members: usize = 0;
let lapCount: u32 = 0;
/** How often a lane seemed to run with those of another subgroup. */
let meetingCount: u64 = 0;
let maxTicks: f32 = 0;

export function beginLaps(maxLanes: u32, longestTicks: f32): void {
  recordingTicks = 0;
  moveCount = 0;
  memberCount = 0;
  lapCount = 0;
  meetingCount = 0;
  members = heap.alloc(maxLanes * offsetof<Member>());
  maxTicks = longestTicks;
}

function memberAt(index: u32): Member {
  return changetype<Member>(members + index * offsetof<Member>());
}

/** Cores keep the same time, so now and then two run a shader in the same ticks. A driver that regroups does it often. */
function hasMoved(entry: Entry, first: Member): bool {
  if (entry.ticks !== first.ticks) return false;
  return entry.ending === ENDS_REORDERED || ++meetingCount * MAX_LAPS_PER_MOVE >= lapCount;
}

/** Adds a lane to the lap, unless it only happens to end at the same tick. */
export function joinLap(lane: Lane, entry: Entry): bool {
  const first = memberAt(0);
  // A coarse clock can give two of its entries the same tick.
  if (lane.lap === lapCount + 1) return false;
  if (memberCount > 0 && lane.subgroup !== first.lane.subgroup && !hasMoved(entry, first)) return false;
  const member = memberAt(memberCount++);
  lane.lap = lapCount + 1;
  member.lane = lane;
  member.entry = entry;
  member.ticks = entry.ticks;
  member.work = entry.work;
  return true;
}

/** Whether the lap is the rest of its subgroup's last. */
export function isRemainder(): bool {
  const first = memberAt(0);
  return first.lane.subgroup.hasLapped && first.lane.subgroup.lastTick === first.entry.endTick;
}

export function endLap(): void {
  const count = memberCount;
  const first = memberAt(0);
  // A lane that has waited for others has a longer stretch than those that last came back from the driver.
  let latest = first;
  let leastWork = first.work;
  let mostWork = leastWork;
  let isMixed = false;
  for (let index: u32 = 1; index < count; index++) {
    const member = memberAt(index);
    if (member.ticks < latest.ticks) latest = member;
    leastWork = select(member.work, leastWork, member.work < leastWork);
    mostWork = select(member.work, mostWork, member.work > mostWork);
    if (member.lane.subgroup !== first.lane.subgroup) isMixed = true;
  }
  const stretchTicks = latest.ticks;
  let returnedCount = 0;
  let excess: f32 = 0;
  let squaredExcess: f32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const member = memberAt(index);
    const beyond = member.work - leastWork;
    returnedCount += <i32>(member.ticks === stretchTicks);
    excess += beyond;
    squaredExcess += beyond * beyond;
  }

  const isReordered = first.entry.ending === ENDS_REORDERED;
  if (isMixed) regroup();
  if (isMixed && !isReordered) moveCount += count;
  const probeTicks = latest.entry.probeTicks;
  let lapTicks = advance(first);
  if (lapTicks === UNKNOWN || isReordered)
    lapTicks = probeTicks + (stretchTicks <= maxTicks ? stretchTicks : 0);
  const busyTicks = max<f32>(0, lapTicks - probeTicks);
  const ownTicks = min(stretchTicks, busyTicks);
  const driverTicks = (busyTicks - ownTicks) / <f32>returnedCount;
  recordingTicks += lapTicks - busyTicks;

  // The work that every lane did is split evenly. The rest goes to the lanes that did more, and most of it to those
  // that did most.
  const common = leastWork / mostWork;
  const commonTicks = (ownTicks * common) / <f32>count;
  const ticksPerSquare = squaredExcess > 0 ? (ownTicks * (1 - common)) / squaredExcess : 0;
  const activeLanes = <u32>(common * <f32>count + excess / mostWork + 0.5);
  const next = newHandover();
  for (let index: u32 = 0; index < count; index++) {
    const member = memberAt(index);
    const handover = member.lane.handover;
    if (handover && member.ticks === stretchTicks) handover.ticks += driverTicks;
    const beyond = member.work - leastWork;
    charge(member.lane, member.entry, commonTicks + ticksPerSquare * beyond * beyond, activeLanes, next);
  }
  next.release();
  lapCount++;
  memberCount = 0;
}

/** Returns the length of a member's lap, or `UNKNOWN`. */
function advance(member: Member): f32 {
  const subgroup = member.lane.subgroup;
  const endTick = member.entry.endTick;
  const hasLapped = subgroup.hasLapped;
  let ticks = <i32>(endTick - subgroup.lastTick);
  if (hasLapped && ticks < 0 && ticks >= -MAX_EARLY_TICKS) return 0;
  if (ticks < 0 && (endTick | subgroup.lastTick) < <u32>NARROW_CLOCK_TICKS) ticks += NARROW_CLOCK_TICKS;
  subgroup.hasLapped = true;
  subgroup.lastTick = endTick;
  // A whole subgroup that moves to another core may find another time there.
  return hasLapped && ticks >= 0 && <f32>ticks <= maxTicks ? <f32>ticks : UNKNOWN;
}

/** Lanes that a driver has brought together go on as a new subgroup. */
function regroup(): void {
  const subgroup = newSubgroup();
  for (let index: u32 = 0; index < memberCount; index++) {
    const lane = memberAt(index).lane;
    lane.subgroup.release();
    lane.subgroup = subgroup;
    subgroup.hold();
  }
}
