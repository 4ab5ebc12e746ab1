// Reads the log of one dispatch: finds the lanes that ran together, and adds up the times of their rays.

import { ENTRY_BYTES, MAX_NUMBER, ON_BIT } from "../../../../spirv/log-layout";
import { Entry } from "./entry";
import { beginHandovers } from "./handovers";
import { addLane, beginLanes, dropAllLanes, findLane } from "./lanes";
import { beginLaps, endLap, isRemainder, joinLap, memberCount } from "./laps";
import { beginSubgroups, maxLanes, subgroupOfNewLane } from "./subgroups";
import { beginTimes } from "./times";

export { moveCount, recordingTicks } from "./laps";
export { subgroupSize } from "./subgroups";
export { dropPage, hasTimes, isPinned, pageAddress, raylessTicks } from "./times";

/** How far the entries of one lap are looked for. */
const WINDOW_BYTES: u32 = 512 * ENTRY_BYTES;

const WARY_LAPS = 1024;

/** The highest number of a token so far. */
export let lastRay: u32 = 0;
/** Of the first entry in the input. */
let firstPosition: u32 = 0;
let input: usize = 0;
let shard: u32 = 0;
let shardCount: u32 = 0;
let turnEntries: u32 = 0;
/**
 * A GPU takes the entries of a lap at once. On a CPU each lane takes its own, and other threads come between. Looking
 * past those is slow, so only this many more laps do.
 */
let wariness = 0;

/** Returns the address of `inputBytes` for the host to put entries in. */
export function begin(
  entriesBefore: u32,
  entryCount: u32,
  tokensBefore: u32,
  tokenCount: u32,
  subgroupSize: u32,
  maxTicks: f32,
  inputBytes: u32,
): usize {
  heap.reset();
  lastRay = 0;
  firstPosition = entriesBefore;
  wariness = 0;
  beginTimes(tokensBefore, tokenCount);
  beginHandovers(subgroupSize);
  beginSubgroups(entryCount, subgroupSize);
  beginLanes(entriesBefore, entryCount);
  beginLaps(subgroupSize, maxTicks);
  input = heap.alloc(inputBytes);
  return input;
}

/** See `Shard`. */
export function setShard(index: u32, count: u32, entries: u32): void {
  shard = index;
  shardCount = count;
  turnEntries = entries;
}

/** Returns the bytes of the input that it is done with. The others must begin the next. */
export function read(sizeBytes: u32, isLast: bool): u32 {
  const end = input + sizeBytes;
  let entry = changetype<Entry>(input);
  for (; entry.fits(end) && (isLast || changetype<usize>(entry) + WINDOW_BYTES <= end); entry = entry.next) {
    if (entry.ray !== MAX_NUMBER) lastRay = max(lastRay, entry.ray);
    if (entry.isWaiting && take(entry)) readLap(entry, min(end, changetype<usize>(entry) + WINDOW_BYTES));
  }
  const doneBytes = <u32>(changetype<usize>(entry) - input);
  firstPosition += doneBytes / ENTRY_BYTES;
  return doneBytes;
}

/** Ends what is still under way. Returns the number of the first token that a longer log might have added to. */
export function finish(): u32 {
  return dropAllLanes(lastRay + 1);
}

/** Finds the other entries of the lap that one has begun. */
function readLap(first: Entry, end: usize): void {
  const endTick = first.endTick;
  let hasGap = false;
  for (let entry = first.next; entry.fits(end) && memberCount < maxLanes; entry = entry.next) {
    if (entry.endTick === endTick && entry.isWaiting && take(entry)) {
      if (hasGap) wariness = WARY_LAPS;
    } else if (wariness > 0) {
      hasGap = true;
    } else {
      break;
    }
  }
  wariness = isRemainder() ? WARY_LAPS : max(wariness - 1, 0);
  endLap();
}

function take(entry: Entry): bool {
  if (entry.isFirst) {
    const position = firstPosition + <u32>(changetype<usize>(entry) - input) / ENTRY_BYTES;
    const subgroup = subgroupOfNewLane(entry, (position / turnEntries) % shardCount !== shard);
    if (!subgroup.isForeign) addLane(position, subgroup, entry.isSkipped);
    entry.laneWord = ON_BIT | position;
  }
  const lane = findLane(entry.number);
  if (!lane || !joinLap(lane, entry)) return false;
  entry.laneWord &= ~ON_BIT;
  return true;
}
