export type * from "./api.ts";
export { createReplay } from "./capture-replay.ts";
export * from "./description.ts";
export { createEngine } from "./engine.ts";
export { TooLargeError } from "./limits.ts";
export * from "./results.ts";
export { createReplayServer } from "./server.ts";
