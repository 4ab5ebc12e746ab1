import { parentPort } from "node:worker_threads";
import { createReplayServer } from "../replay/index.ts";

parentPort?.on(
  "message",
  createReplayServer((message, transfer) => parentPort?.postMessage(message, transfer)),
);
