// The open files. Each step of the history names its own, so that an address is never applied to another file.

import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { errorMessage } from "../../model/errors.ts";
import { type FileReference, SLOTS, type Slot } from "../worker/protocol.ts";
import type { OpenedCapture } from "../worker/services.ts";
import { call, setDefaultSlot } from "./client.ts";
import {
  CLEAR_STATE,
  choiceParameter,
  navigate,
  type Patch,
  stepFiles,
  switchParameter,
  update,
} from "./url.ts";

type Files = Partial<Record<Slot, FileReference>>;

export const captures = { first: signal<OpenedCapture>(), second: signal<OpenedCapture>() };
/** Rises with every file that is opened, so that views can start from scratch. */
export const generation = signal(0);
export const openError = signal<string>();

const hasSecond = signal(false);
const askedSlot = choiceParameter("file", SLOTS);
/** The file that the views show. */
export const shownSlot = computed(
  (): Slot => (askedSlot.value === "second" && hasSecond.value ? "second" : "first"),
);
export const shownCapture = computed(() => captures[shownSlot.value].value);

/** By the name that `stepFiles` gives them. */
const filesOfSteps = new Map<string, Files>();
/** What the worker holds. */
const held: Files = {};
const opening: Partial<Record<Slot, AbortController>> = {};

export function otherSlot(slot: Slot): Slot {
  return slot === "first" ? "second" : "first";
}

/** Makes the views show this file. What was selected in the other one means nothing in it. */
export function showFile(slot: Slot): Patch {
  return slot === shownSlot.value ? {} : { ...CLEAR_STATE, swap: swapped.value || undefined, file: slot };
}

/** Whether Compare takes the second file for the earlier one. */
export const swapped = switchParameter("swap");

/** The file that Compare takes for the later one. */
export function afterSlot(): Slot {
  return swapped.value && hasSecond.value ? "first" : "second";
}

/** Calls `onOpen` just before the change of capture, in one batch with it. */
async function load(slot: Slot, file: FileReference, onOpen?: () => void): Promise<void> {
  opening[slot]?.abort();
  opening[slot] = new AbortController();
  try {
    const opened = await call("open", { slot, file }, { signal: opening[slot].signal });
    batch(() => {
      onOpen?.();
      held[slot] = file;
      captures[slot].value = opened;
      generation.value++;
    });
  } catch (error) {
    openError.value = errorMessage(error);
  }
}

/** A step that Back undoes. A file that fails to open leaves the one before it in place. */
export function openCapture(slot: Slot, file: File): Promise<void> {
  openError.value = undefined;
  return load(slot, file, () => {
    const name = crypto.getRandomValues(new Uint32Array(2)).join();
    filesOfSteps.set(name, { ...filesOfSteps.get(stepFiles.value), [slot]: file });
    const replacesShown = captures.first.value && (slot === "first" || slot === shownSlot.value);
    navigate(replacesShown ? { ...CLEAR_STATE, view: slot === "second" ? "compare" : undefined } : {}, name);
  });
}

function followStep(name: string): void {
  const files = filesOfSteps.get(name);
  if (!files) {
    openError.value = "A page cannot keep a file that was opened from disk across a reload. Open it again.";
    stepFiles.value = "";
    update(CLEAR_STATE);
    return;
  }
  hasSecond.value = files.second !== undefined;
  for (const slot of SLOTS.filter((it) => files[it] !== held[it])) {
    opening[slot]?.abort();
    held[slot] = undefined;
    captures[slot].value = undefined;
    if (files[slot]) void load(slot, files[slot]);
  }
}

/** Opens the files that the page came with, and from then on those of each step of the history. */
export function startWith(files: Files): void {
  filesOfSteps.set("", files);
  effect(() => setDefaultSlot(shownSlot.value));
  effect(() => {
    const name = stepFiles.value;
    untracked(() => followStep(name));
  });
}

export interface ViewProps {
  capture: OpenedCapture;
}
