// What the laps add up to for each ray. An *account* is one activity of one token, as one number.

import {
  INNER_INSTANCE_WORD,
  INNER_SHADER_WORD,
  LANES_WORD,
  PAGE_RAYS,
  RAY_WORDS,
  TICKS_WORD,
} from "../layout";
import { allocateZeroed, Pool } from "./memory";

// As `Activity` numbers them.
export const TRAVERSAL: u32 = 0;
export const SHADER: u32 = 1;
export const INNER: u32 = 2;
export const LAUNCH: u32 = 3;

const RAY_BYTES: u32 = RAY_WORDS * 4;
const MAX_CALLABLE_CALLS: u32 = 0xfe;

@unmanaged
class Page {
  /** 0 until one of its rays has a time. */
  rays: usize;
  /** The lanes and handovers that may yet add to it, or to a later one. */
  pinCount: u32;
}

/** Of token number 0. */
export let raylessTicks: f64 = 0;
let firstIndex: u32 = 0;
let rayCount: u32 = 0;
let pages: usize = 0;
let pagePool = changetype<Pool>(0);
let random: u32 = 0;

export function beginTimes(tokensBefore: u32, tokenCount: u32): void {
  raylessTicks = 0;
  firstIndex = tokensBefore;
  rayCount = tokenCount;
  pages = allocateZeroed((tokenCount / PAGE_RAYS + 2) * offsetof<Page>());
  pagePool = new Pool(min<u32>(tokenCount, PAGE_RAYS) * RAY_BYTES);
  random = 1;
}

export function accountOf(tokenNumber: u32, activity: u32): u32 {
  return (tokenNumber << 2) | activity;
}

export function tokenNumberOf(account: u32): u32 {
  return account >> 2;
}

/** False also for a ray that did not fit the buffer, whose time is dropped. */
function isOwn(tokenNumber: u32): bool {
  return tokenNumber - 1 - firstIndex < rayCount;
}

function pageAt(number: u32): Page {
  return changetype<Page>(pages + number * offsetof<Page>());
}

function pageOf(tokenNumber: u32): Page {
  return pageAt((tokenNumber - 1) / PAGE_RAYS - firstIndex / PAGE_RAYS);
}

function raysOf(page: Page): usize {
  if (page.rays === 0) page.rays = pagePool.takeZeroed<usize>();
  return page.rays;
}

function rayOf(tokenNumber: u32): usize {
  const index = tokenNumber - 1;
  return raysOf(pageOf(tokenNumber)) + min(index % PAGE_RAYS, index - firstIndex) * RAY_BYTES;
}

export function pin(tokenNumber: u32, change: i32): void {
  if (isOwn(tokenNumber)) pageOf(tokenNumber).pinCount += change;
}

/** Pages count from the dispatch's first. */
export function isPinned(page: u32): bool {
  return pageAt(page).pinCount > 0;
}

export function hasTimes(page: u32): bool {
  return pageAt(page).rays !== 0;
}

export function pageAddress(page: u32): usize {
  return raysOf(pageAt(page));
}

/** Once the host has copied it. */
export function dropPage(number: u32): void {
  const page = pageAt(number);
  pagePool.giveBack(page.rays);
  page.rays = 0;
}

export function addTime(account: u32, ticks: f32, activeLanes: u32): void {
  const tokenNumber = tokenNumberOf(account);
  if (tokenNumber === 0) raylessTicks += ticks;
  if (!isOwn(tokenNumber) || ticks === 0) return;
  const activity = account & 3;
  const ray = rayOf(tokenNumber);
  const earlier = load<f32>(ray + activity * 4, TICKS_WORD * 4);
  store<f32>(ray + activity * 4, earlier + ticks, TICKS_WORD * 4);
  const earlierLanes: u32 = load<u8>(ray + activity, LANES_WORD * 4);
  if (earlierLanes === activeLanes) return;
  const mean =
    earlier === 0
      ? activeLanes
      : <u32>((<f32>earlierLanes * earlier + <f32>activeLanes * ticks) / (earlier + ticks) + 0.5);
  store<u8>(ray + activity, mean, LANES_WORD * 4);
}

/** Follows the `addTime` of an inner shader. Replacing the named one at this rate leaves each its chance. */
export function drawInnerShader(tokenNumber: u32, ticks: f32, shader: u32, instance: u32): void {
  if (!isOwn(tokenNumber)) return;
  const ray = rayOf(tokenNumber);
  random = random * 1664525 + 1013904223;
  if ((<f32>(random >> 8) / <f32>(1 << 24)) * load<f32>(ray, (TICKS_WORD + INNER) * 4) > ticks) return;
  const calls = load<u32>(ray, INNER_INSTANCE_WORD * 4) & 0xff000000;
  store<u32>(ray, shader, INNER_SHADER_WORD * 4);
  store<u32>(ray, calls | (instance & 0xffffff), INNER_INSTANCE_WORD * 4);
}

export function countCallable(tokenNumber: u32): void {
  if (!isOwn(tokenNumber)) return;
  const calls = rayOf(tokenNumber) + INNER_INSTANCE_WORD * 4 + 3;
  store<u8>(calls, min<u32>(load<u8>(calls) + 1, MAX_CALLABLE_CALLS));
}
