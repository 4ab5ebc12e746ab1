import { Pool } from "./memory";
import { addTime, pin, tokenNumberOf } from "./times";

let pool = changetype<Pool>(0);

/** What the lanes of one lap gave to the driver. They share its time evenly, whichever comes back first. */
@unmanaged
export class Handover {
  ticks: f32;
  /** Its accounts follow these fields. */
  accountCount: u32;
  /** The lanes that have yet to move on. */
  holderCount: u32;
  pinnedRay: u32;

  @inline get accounts(): usize {
    return changetype<usize>(this) + offsetof<Handover>();
  }

  @inline add(account: u32): void {
    store<u32>(this.accounts + this.accountCount++ * 4, account);
    this.holderCount++;
    const ray = tokenNumberOf(account);
    // Number 0 wraps to the largest.
    if (ray - 1 >= this.pinnedRay - 1) return;
    pin(this.pinnedRay, -1);
    pin(ray, 1);
    this.pinnedRay = ray;
  }

  @inline release(): void {
    if (--this.holderCount === 0) settle(this);
  }
}

export function beginHandovers(maxLanes: u32): void {
  pool = new Pool(offsetof<Handover>() + maxLanes * 4);
}

/** Its caller holds it. */
export function newHandover(): Handover {
  const handover = pool.take<Handover>();
  handover.ticks = 0;
  handover.accountCount = 0;
  handover.holderCount = 1;
  handover.pinnedRay = 0;
  return handover;
}

function settle(handover: Handover): void {
  const count = handover.accountCount;
  const ticks = handover.ticks / <f32>count;
  for (let index: u32 = 0; index < count; index++)
    addTime(load<u32>(handover.accounts + index * 4), ticks, count);
  pin(handover.pinnedRay, -1);
  pool.giveBack(handover);
}
