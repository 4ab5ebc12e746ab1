// The launches that are under way at some point of a log. They lie by the position of their first entry, so that
// those of a subgroup are neighbours in the cache.

import { MAX_NUMBER } from "../../../../spirv/log-layout";
import { Handover } from "./handovers";
import { allocateZeroed, Pool } from "./memory";
import { Subgroup } from "./subgroups";
import { pin } from "./times";

@unmanaged
export class Lane {
  /** The token that takes the launch's own time: its latest ray that is no shadow ray, or else its first. */
  owner: u32;
  firstRay: u32;
  /** The token whose shader last called a callable one. */
  caller: u32;
  /** The token that the driver is working on, as part of `handover`. */
  drivenRay: u32;
  handover: Handover | null;
  /** The latest lap that it joined, counted from 1. */
  lap: u32;
  /** Its address is 0 where no launch is under way. */
  subgroup: Subgroup;
}

@unmanaged
class Page {
  lanes: usize;
  laneCount: u32;
}

const PAGE_LANES: u32 = 256;

let firstPosition: u32 = 0;
let positionCount: u32 = 0;
let pages: usize = 0;
let pagePool = changetype<Pool>(0);

export function beginLanes(entriesBefore: u32, entryCount: u32): void {
  firstPosition = entriesBefore;
  positionCount = entryCount;
  pages = allocateZeroed((entryCount / PAGE_LANES + 1) * offsetof<Page>());
  pagePool = new Pool(PAGE_LANES * offsetof<Lane>());
}

function pageOf(position: u32): Page {
  return changetype<Page>(pages + ((position - firstPosition) / PAGE_LANES) * offsetof<Page>());
}

function laneIn(page: Page, position: u32): Lane {
  return changetype<Lane>(page.lanes + ((position - firstPosition) % PAGE_LANES) * offsetof<Lane>());
}

export function addLane(position: u32, subgroup: Subgroup, isSkipped: bool): void {
  const page = pageOf(position);
  if (page.laneCount++ === 0) page.lanes = pagePool.takeZeroed<usize>();
  const lane = laneIn(page, position);
  lane.subgroup = subgroup;
  if (isSkipped) lane.owner = MAX_NUMBER;
  subgroup.hold();
}

export function findLane(position: u32): Lane | null {
  if (position - firstPosition >= positionCount) return null;
  const page = pageOf(position);
  if (page.laneCount === 0) return null;
  const lane = laneIn(page, position);
  return changetype<usize>(lane.subgroup) === 0 ? null : lane;
}

export function dropLane(lane: Lane, position: u32): void {
  const handover = lane.handover;
  if (handover) handover.release();
  pin(lane.firstRay, -1);
  lane.subgroup.release();
  lane.subgroup = changetype<Subgroup>(0);
  const page = pageOf(position);
  if (--page.laneCount === 0) pagePool.giveBack(page.lanes);
}

/** Returns the lowest of their latest rays, or `limit`. */
export function dropAllLanes(limit: u32): u32 {
  let lowest = limit;
  for (let index: u32 = 0; index < positionCount; index++) {
    const position = firstPosition + index;
    if (pageOf(position).laneCount === 0) index |= PAGE_LANES - 1;
    const lane = findLane(position);
    if (!lane) continue;
    const ray = lane.drivenRay || lane.caller;
    if (ray !== 0) lowest = min(lowest, ray);
    dropLane(lane, position);
  }
  return lowest;
}
