// Counts the rays of an .rra file. See `scanThread` in files.ts.

import { parentPort, workerData } from "node:worker_threads";
import { type ScanJob, scanFile } from "../formats/rra/history/scan.ts";
import { type OpenFile, readRange } from "./read-range.ts";

const { file, jobs }: { file: OpenFile; jobs: ScanJob[] } = workerData;
const read = async (offset: number, lengthBytes: number): Promise<Uint8Array> =>
  readRange(file, offset, lengthBytes);
parentPort?.postMessage(await scanFile({ name: "", sizeBytes: file.sizeBytes, read }, jobs));
