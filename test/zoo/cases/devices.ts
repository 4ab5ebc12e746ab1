import { plain } from "./known.ts";

export const DEVICES = [
  { name: "no-queues" },
  { name: "surface-questions", options: { headless: true } },
].map((it) => ({ ...it, dispatches: plain("b") }));
