import { randomBytes } from "node:crypto";
import {
  closeSync,
  existsSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from "node:fs";
import { dirname, join, parse } from "node:path";
import type { ByteSink } from "../model/bytes.ts";
import { InputError } from "../model/errors.ts";
import { onFile } from "./files.ts";
import { MAX_CALL_BYTES } from "./read-range.ts";
import { cleanUpAtEnd } from "./signals.ts";

function temporaryBeside(path: string): string {
  return join(dirname(path), `rayscope-${randomBytes(6).toString("hex")}.partial`);
}

/** Windows does not rename over a file that is open, as in the viewer, but it does move that file aside. */
function renameOver(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (process.platform !== "win32" || !statSync(to, { throwIfNoEntry: false })?.isFile()) throw error;
    const aside = temporaryBeside(to);
    renameSync(to, aside);
    try {
      renameSync(from, to);
    } catch {
      renameSync(aside, to);
      throw error;
    }
    rmSync(aside);
  }
}

/** Most programs on Windows lock what they have open. That is better said before the work than after it. */
function refuseIfLocked(path: string): void {
  try {
    if (process.platform === "win32") renameSync(path, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EBUSY")
      throw new InputError(`${path}: cannot write it: another program has it open. Close it there.`, {
        cause: error,
      });
  }
}

export interface Replacing {
  /** A file that is there already is kept, with `.old` before its extension, as the new one takes its place. */
  keepsPrevious?: boolean;
}

/** A file that grows under a temporary name, so that an interrupted write never replaces a good one. */
export class PendingFile implements ByteSink {
  readonly #name: string;
  readonly #finalPath: string;
  readonly #temporaryPath: string;
  readonly #keepsPrevious: boolean;
  readonly #cancelCleanUp: () => void;
  #descriptor: number | undefined;
  #sizeBytes = 0;
  #isPublished = false;

  constructor(path: string, { keepsPrevious = false }: Replacing = {}) {
    if (path === "") throw new InputError("The name of the output is empty. Give it one.");
    const existing = onFile(path, "write", () => statSync(path, { throwIfNoEntry: false }));
    if (existing?.isFile() === false) {
      throw new InputError(`${path}: cannot write it: it is not a regular file. Choose another name.`);
    }
    if (existing) refuseIfLocked(path);
    this.#name = path;
    this.#keepsPrevious = keepsPrevious;
    // As if it were written in place, a symbolic link stays a link, and a private file stays private.
    this.#finalPath = existing ? realpathSync(path) : path;
    this.#temporaryPath = temporaryBeside(this.#finalPath);
    this.#cancelCleanUp = cleanUpAtEnd(() => this.discard());
    try {
      this.#descriptor = onFile(path, "write", () => openSync(this.#temporaryPath, "wx", existing?.mode));
    } catch (error) {
      this.#cancelCleanUp();
      throw error;
    }
  }

  get temporaryPath(): string {
    return this.#temporaryPath;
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
    onFile(this.#name, "write", () => {
      for (let done = 0; done < bytes.length; ) {
        const step = Math.min(bytes.length - done, MAX_CALL_BYTES);
        done += writeSync(this.#open(), bytes, done, step, offset + done);
      }
    });
  }

  /** Gives the file its name, with all that was written safe on disk. More may be appended. */
  publish(): void {
    onFile(this.#name, "write", () => {
      fsyncSync(this.#open());
      if (this.#isPublished) return;
      if (this.#keepsPrevious && existsSync(this.#finalPath)) {
        const { dir, name, ext } = parse(this.#finalPath);
        renameOver(this.#finalPath, join(dir, `${name}.old${ext}`));
      }
      renameOver(this.#temporaryPath, this.#finalPath);
      this.#isPublished = true;
    });
  }

  commit(): void {
    this.publish();
    this.#close();
  }

  /** Keeps the file's room on the disk until `discard`, and leaves nothing behind if the process is killed. */
  unlink(): void {
    rmSync(this.#temporaryPath, { force: true });
  }

  /** Removes the file unless it has its name. */
  discard(): void {
    this.#close();
    this.unlink();
  }

  #open(): number {
    if (this.#descriptor === undefined) throw new Error(`${this.#name} is already closed`);
    return this.#descriptor;
  }

  #close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    this.#cancelCleanUp();
  }
}

/** Gives the file its name only once `write` has succeeded. */
export async function writeFileAtomically<Result>(
  path: string,
  write: (file: ByteSink) => Promise<Result>,
  replacing?: Replacing,
): Promise<Result> {
  const file = new PendingFile(path, replacing);
  try {
    const result = await write(file);
    file.commit();
    return result;
  } finally {
    file.discard();
  }
}
