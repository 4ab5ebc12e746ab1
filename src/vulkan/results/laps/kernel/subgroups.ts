import { Entry } from "./entry";
import { allocateZeroed, Pool } from "./memory";

const GOLDEN_RATIO_WORD: u32 = 0x9e3779b1;
/** Small dispatches get fewer, so as not to take long to clear them. */
const MAX_PLACE_BITS = 18;
const MIN_SUBGROUPS: u32 = 64;
const MIN_FULLNESS = 0.9;

/** As the device reports it. */
export let maxLanes: u32 = 0;
let pool = changetype<Pool>(0);
let placeBits: u32 = 0;
/** The subgroups in which more lanes may begin, by their key. A newer one takes the place of an older. */
let places: usize = 0;
let subgroupCount: u32 = 0;
let laneCount: u32 = 0;
let largestCount: u32 = 0;

@unmanaged
export class Subgroup {
  /** The tick at which it began, and the `endTick` of its first entry. */
  key: u32;
  firstEndTick: u32;
  /** The lanes that began in it. */
  laneCount: u32;
  holderCount: u32;
  /** Where its latest lap ended. */
  lastTick: u32;
  hasLapped: bool;
  /** Another thread follows it. */
  isForeign: bool;

  @inline hold(): void {
    this.holderCount++;
  }

  @inline release(): void {
    if (--this.holderCount === 0) pool.giveBack(this);
  }
}

export function beginSubgroups(entryCount: u32, reportedSize: u32): void {
  maxLanes = reportedSize;
  pool = new Pool(offsetof<Subgroup>());
  placeBits = min(32 - clz(entryCount), MAX_PLACE_BITS);
  places = allocateZeroed(4 << placeBits);
  subgroupCount = 0;
  laneCount = 0;
  largestCount = 1;
}

/** A driver may run a shader in smaller subgroups than it reports. That shows where many are full. */
export function subgroupSize(): u32 {
  const size: u32 = 1 << (32 - clz(largestCount - 1));
  const isSure = subgroupCount >= MIN_SUBGROUPS && <f64>laneCount >= MIN_FULLNESS * size * subgroupCount;
  return isSure ? size : maxLanes;
}

export function newSubgroup(): Subgroup {
  return pool.takeZeroed<Subgroup>();
}

/** The lanes of a subgroup begin at the same tick, but so may those on another core. */
function takes(subgroup: Subgroup, entry: Entry): bool {
  const size = subgroup.firstEndTick === entry.endTick ? maxLanes : subgroupSize();
  return subgroup.key === entry.number && subgroup.laneCount < size;
}

/** Takes a launch's first entry, and whether a subgroup that it begins would be foreign. */
export function subgroupOfNewLane(entry: Entry, isForeign: bool): Subgroup {
  const place = places + ((entry.number * GOLDEN_RATIO_WORD) >> (32 - placeBits)) * 4;
  const known = load<Subgroup | null>(place);
  if (!known || !takes(known, entry)) {
    if (known) known.release();
    const begun = newSubgroup();
    begun.key = entry.number;
    begun.firstEndTick = entry.endTick;
    begun.isForeign = isForeign;
    begun.hold();
    subgroupCount++;
    store<Subgroup>(place, begun);
  }
  const subgroup = load<Subgroup>(place);
  laneCount++;
  largestCount = max(largestCount, ++subgroup.laneCount);
  return subgroup;
}
