import { batch, signal } from "@preact/signals";
import { errorMessage } from "../../model/errors.ts";
import type { FileReference, Slot } from "../worker/protocol.ts";
import type { OpenedCapture } from "../worker/services.ts";
import { call } from "./client.ts";
import { clearState } from "./url.ts";

export const captures = { main: signal<OpenedCapture>(), other: signal<OpenedCapture>() };
/** Rises with every file that is opened, so that views can start from scratch. */
export const generation = signal(0);
export const openError = signal<string>();

const opening: Partial<Record<Slot, AbortController>> = {};

/** A file that fails to open leaves the one before it in place. */
export async function openCapture(slot: Slot, file: FileReference): Promise<void> {
  opening[slot]?.abort();
  opening[slot] = new AbortController();
  openError.value = undefined;
  try {
    const opened = await call("open", { slot, file }, { signal: opening[slot].signal });
    batch(() => {
      if (slot === "main" && captures.main.value) clearState();
      captures[slot].value = opened;
      generation.value++;
    });
  } catch (error) {
    openError.value = errorMessage(error);
  }
}

export interface ViewProps {
  capture: OpenedCapture;
}
