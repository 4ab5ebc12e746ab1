import { statSync } from "node:fs";
import type { ByteSource } from "../model/bytes.ts";
import { fileSource } from "./files.ts";

/** Each keeps a replaced file on the disk, for the pages that still show it. */
const KEPT_VERSIONS = 4;

/** Changes when the file does. Absent for a pipe, and for a file that has gone. */
function stampOf(path: string): string | undefined {
  const found = statSync(path, { throwIfNoEntry: false });
  return found?.isFile() ? [found.ino, found.size, found.mtimeMs].join() : undefined;
}

/** A file that may be captured again while it is served. A page goes on reading the version that it opened. */
export class ServedFile {
  readonly #versions = new Map<number, ByteSource>();
  #latest = 0;
  #stamp: string | undefined;

  /** The source's name is its path. */
  constructor(source: ByteSource) {
    this.#versions.set(0, source);
    this.#stamp = stampOf(source.name);
  }

  /** Opens the file again if it has changed. */
  latest(): ByteSource & { version: number } {
    const { name } = this.#versions.get(this.#latest) as ByteSource;
    const stamp = stampOf(name);
    if (stamp !== undefined && stamp !== this.#stamp) {
      const source = fileSource(name);
      this.#stamp = stamp;
      this.#versions.set(++this.#latest, source);
      this.#versions.delete(this.#latest - KEPT_VERSIONS);
    }
    return { ...(this.#versions.get(this.#latest) as ByteSource), version: this.#latest };
  }

  /** By default the one that the last page opened. */
  version(version = this.#latest): ByteSource | undefined {
    return this.#versions.get(version);
  }
}
