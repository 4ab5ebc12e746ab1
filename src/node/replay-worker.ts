import { parentPort } from "node:worker_threads";
import { createReplayServer } from "../replay/server.ts";

parentPort?.on(
  "message",
  createReplayServer((message, transfer) => parentPort?.postMessage(message, transfer)),
);
