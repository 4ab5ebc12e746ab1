import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseRun, type RunResult } from "../measure/compare.ts";
import { decodeText } from "../model/bytes.ts";
import { InputError } from "../model/errors.ts";
import { fileSource, onFile } from "./files.ts";

const MAX_RUN_BYTES = 64 * 2 ** 20;

/** Reads the results that `rayscope measure` saved, for `compareRuns`. */
export async function openRun(path: string): Promise<RunResult[]> {
  const source = fileSource(path);
  if (source.sizeBytes > MAX_RUN_BYTES) {
    throw new InputError(`${path}: it is too large to be a result of \`rayscope measure --output\`.`);
  }
  return parseRun(decodeText(await source.read(0, source.sizeBytes)), path);
}

export function isFolder(path: string): boolean {
  return onFile(path, "read", () => statSync(path)).isDirectory();
}

/** The files of a folder that may hold rays, by name. */
export function capturesIn(folder: string): string[] {
  const names = onFile(folder, "read", () => readdirSync(folder)).filter((name) =>
    /^[^.].*\.(rayscope|rra)$/i.test(name),
  );
  if (names.length === 0) throw new InputError(`${folder}: the folder holds no .rayscope or .rra file.`);
  return names.sort().map((name) => join(folder, name));
}
