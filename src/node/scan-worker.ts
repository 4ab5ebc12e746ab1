// Counts the rays of an .rra file. See `scanThread` in files.ts.

import { parentPort, workerData } from "node:worker_threads";
import { type ScanJob, scanFile } from "../formats/rra/history/scan.ts";
import type { ByteSource } from "../model/bytes.ts";
import { type OpenFile, readRange } from "./read-range.ts";

const { file, jobs }: { file: OpenFile; jobs: ScanJob[] } = workerData;
const read: ByteSource["read"] = async (...range) => readRange(file, ...range);
parentPort?.postMessage(await scanFile({ name: "", sizeBytes: file.sizeBytes, read }, jobs));
