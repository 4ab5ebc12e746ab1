import { once } from "node:events";
import { closeSync, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { Worker } from "node:worker_threads";
import type { ScanThread } from "../formats/rra/history/scan.ts";
import { openCaptureWith } from "../formats/table.ts";
import { type ByteSource, bytesSource } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import { MIN_PARALLEL_BYTES, type OpenFile, readRange, readRangeInParallel } from "./read-range.ts";
import { letSignalsIn } from "./signals.ts";

/** Runs a file operation, and turns a refusal by the system into a message for the user. */
export function onFile<Result>(path: string, action: "read" | "write", operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
    if (cause === undefined) throw error;
    const remedy = action === "read" ? "Check the path." : "Choose another place.";
    throw new InputError(`${path}: cannot ${action} it: ${cause}. ${remedy}`, { cause: error });
  }
}

/** The same for a promise's `catch`. */
function failToRead(path: string): (error: unknown) => never {
  return (error) =>
    onFile(path, "read", () => {
      throw error;
    });
}

const openFiles = new FinalizationRegistry<number>(closeSync);
// From the sources too, a worker runs the built file: it does not inherit a TypeScript loader.
const SCAN_WORKER_URL = new URL("../../dist/node/scan-worker.js", import.meta.url);

function scanThread(path: string, file: OpenFile): ScanThread {
  return async (jobs) => {
    const worker = new Worker(SCAN_WORKER_URL, { execArgv: [], workerData: { file, jobs } });
    const [scans] = await once(worker, "message").catch(failToRead(path));
    return scans;
  };
}

function openSource(path: string): { source: ByteSource; file?: OpenFile } {
  return onFile(path, "read", () => {
    // A pipe cannot be read by range, and a folder fails here with the right message.
    if (!statSync(path).isFile()) return { source: bytesSource(readFileSync(path), path) };
    const descriptor = openSync(path, "r");
    const file = { descriptor, sizeBytes: fstatSync(descriptor).size };
    openFiles.register(file, descriptor);
    const read: ByteSource["read"] = async (offset, lengthBytes, room) => {
      if (lengthBytes >= MIN_PARALLEL_BYTES)
        return readRangeInParallel(file, offset, lengthBytes).catch(failToRead(path));
      await letSignalsIn();
      return onFile(path, "read", () => readRange(file, offset, lengthBytes, room));
    };
    return { source: { name: path, sizeBytes: file.sizeBytes, read }, file };
  });
}

/** Reads a file by range. The file stays open while the source is reachable, so it may be replaced meanwhile. */
export function fileSource(path: string): ByteSource {
  return openSource(path).source;
}

/** Opens a capture of any supported format. */
export async function openFile(path: string): Promise<Capture> {
  const { source, file } = openSource(path);
  return openCaptureWith(source, { scanThread: file && scanThread(path, file) });
}

/** Whether two names, however spelled or linked, lead to one existing file. */
export function isSameFile(path: string, otherPath: string): boolean {
  try {
    const [one, other] = [path, otherPath].map((name) => statSync(name, { bigint: true }));
    return one.dev === other.dev && one.ino === other.ino;
  } catch {
    return false;
  }
}
