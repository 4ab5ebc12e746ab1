import {
  closeSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from "node:fs";
import { setImmediate } from "node:timers/promises";
import { getSystemErrorMap } from "node:util";
import { openCapture } from "../formats/table.ts";
import { type ByteSink, type ByteSource, bytesSource } from "../model/bytes.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";

/** Runs a file operation, and turns a refusal by the system into a message for the user. */
export function onFile<Result>(path: string, action: "read" | "write", operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
    if (cause === undefined) throw error;
    const remedy = action === "read" ? "Check the path." : "Choose another place with -o.";
    throw new InputError(`${path}: cannot ${action} it: ${cause}. ${remedy}`, { cause: error });
  }
}

const openFiles = new FinalizationRegistry<number>(closeSync);
const MAX_READ_BYTES = 1 << 30;

const TURN_MS = 100;
let nextTurnMs = 0;

/** Work that only awaits what is ready never lets the event loop turn, and a handled Ctrl-C would go unheard. */
export async function letSignalsIn(): Promise<void> {
  if (performance.now() < nextTurnMs) return;
  await setImmediate();
  nextTurnMs = performance.now() + TURN_MS;
}

/** Reads a file by range. The file stays open while the source is reachable, so it may be replaced meanwhile. */
export function fileSource(path: string): ByteSource {
  return onFile(path, "read", () => {
    // A pipe cannot be read by range, and a folder fails here with the right message.
    if (!statSync(path).isFile()) return bytesSource(readFileSync(path), path);
    const file = { descriptor: openSync(path, "r") };
    openFiles.register(file, file.descriptor);
    const sizeBytes = fstatSync(file.descriptor).size;
    const read = (offset: number, lengthBytes: number): Uint8Array => {
      const bytes = new Uint8Array(Math.max(0, Math.min(lengthBytes, sizeBytes - offset)));
      for (let done = 0; done < bytes.length; ) {
        const step = Math.min(bytes.length - done, MAX_READ_BYTES);
        const count = readSync(file.descriptor, bytes, done, step, offset + done);
        if (count === 0) return bytes.subarray(0, done);
        done += count;
      }
      return bytes;
    };
    return {
      name: path,
      sizeBytes,
      async read(offset, length) {
        await letSignalsIn();
        return onFile(path, "read", () => read(offset, length));
      },
    };
  });
}

/** Opens a capture of any supported format. */
export async function openFile(path: string): Promise<Capture> {
  return openCapture(fileSource(path));
}

export const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const unfinishedFiles = new Set<PendingFile>();

/** Removes the unfinished files before the process ends, unless the program handles the signal itself. */
function onEndingSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return;
  for (const file of unfinishedFiles) file.discard();
  process.kill(process.pid, signal);
}

function setUnfinished(file: PendingFile, unfinished: boolean): void {
  if (unfinished) unfinishedFiles.add(file);
  else unfinishedFiles.delete(file);
  for (const signal of ENDING_SIGNALS) {
    process.off(signal, onEndingSignal);
    if (unfinishedFiles.size > 0) process.on(signal, onEndingSignal);
  }
}

/** A file that grows under a temporary name, so that an interrupted write never replaces a good one. */
export class PendingFile implements ByteSink {
  readonly path: string;
  readonly #temporaryPath: string;
  #descriptor: number | undefined;
  #sizeBytes = 0;

  constructor(path: string) {
    this.path = path;
    this.#temporaryPath = `${path}.${process.pid}.partial`;
    if (onFile(path, "write", () => statSync(path, { throwIfNoEntry: false }))?.isFile() === false) {
      throw new InputError(
        `${path}: cannot write it: it is not a regular file. Choose another name with -o.`,
      );
    }
    setUnfinished(this, true);
    try {
      this.#descriptor = onFile(path, "write", () => openSync(this.#temporaryPath, "w"));
    } catch (error) {
      setUnfinished(this, false);
      throw error;
    }
  }

  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  write(bytes: Uint8Array): void {
    try {
      this.patch(this.#sizeBytes, bytes);
    } catch (error) {
      ftruncateSync(this.#open(), this.#sizeBytes);
      throw error;
    }
    this.#sizeBytes += bytes.length;
  }

  patch(offset: number, bytes: Uint8Array): void {
    onFile(this.path, "write", () => {
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(
          this.#open(),
          bytes,
          done,
          Math.min(bytes.length - done, MAX_READ_BYTES),
          offset + done,
        );
      }
    });
  }

  commit(): void {
    onFile(this.path, "write", () => {
      fsyncSync(this.#open());
      this.#close();
      renameSync(this.#temporaryPath, this.path);
    });
  }

  /** Does nothing after `commit`. */
  discard(): void {
    this.#close();
    rmSync(this.#temporaryPath, { force: true });
  }

  #open(): number {
    if (this.#descriptor === undefined) throw new Error(`${this.path} is already closed`);
    return this.#descriptor;
  }

  #close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    setUnfinished(this, false);
  }
}

/** Gives the file its name only once `write` has succeeded. */
export async function writeFileAtomically<Result>(
  path: string,
  write: (file: PendingFile) => Promise<Result>,
): Promise<Result> {
  const file = new PendingFile(path);
  try {
    const result = await write(file);
    file.commit();
    return result;
  } finally {
    file.discard();
  }
}
