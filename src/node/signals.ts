import { constants } from "node:os";
import { setImmediate } from "node:timers/promises";

/** On Windows, SIGHUP is a closed console and SIGBREAK is Ctrl-Break. Elsewhere the last never comes. */
export const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"] as const;

const TURN_MS = 100;
let nextTurnMs = 0;

/** Work that only awaits what is ready never lets the event loop turn, and a handled Ctrl-C would go unheard. */
export async function letSignalsIn(): Promise<void> {
  if (performance.now() < nextTurnMs) return;
  await setImmediate();
  nextTurnMs = performance.now() + TURN_MS;
}

const cleanUps = new Set<() => void>();

function cleanUpAll(): void {
  for (const cleanUp of cleanUps) cleanUp();
  cleanUps.clear();
  listenIfNeeded();
}

function onEndingSignal(signal: NodeJS.Signals): void {
  // A program that handles the signal itself may mean to finish its files.
  if (process.listenerCount(signal) > 1) return;
  cleanUpAll();
  // Windows has no signals to raise again.
  if (process.platform === "win32") process.exit(128 + constants.signals[signal]);
  process.kill(process.pid, signal);
}

function listenIfNeeded(): void {
  const isListening = process.listeners("exit").includes(cleanUpAll);
  if (isListening === cleanUps.size > 0) return;
  const change = isListening ? "off" : "on";
  process[change]("exit", cleanUpAll);
  for (const signal of ENDING_SIGNALS) process[change](signal, onEndingSignal);
}

/** Runs `cleanUp` if the process exits or a signal ends it. Returns a function that calls this off. */
export function cleanUpAtEnd(cleanUp: () => void): () => void {
  cleanUps.add(cleanUp);
  listenIfNeeded();
  return () => {
    cleanUps.delete(cleanUp);
    listenIfNeeded();
  };
}
