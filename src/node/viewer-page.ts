import { readFileSync } from "node:fs";
import { basename } from "node:path";
import type { ByteSource } from "../model/bytes.ts";
import { InputError } from "../model/errors.ts";

const PAGE_URL = new URL("../../dist/viewer/index.html", import.meta.url);

/**
 * The whole viewer as one document, which opens the first of these files and compares it with the second. It reads
 * them from `files/0@VERSION` and `files/1@VERSION` beside itself, unless a capture follows it in elements of class `capture`.
 */
export function viewerPage(files: readonly (Omit<ByteSource, "read"> & { version?: number })[]): string {
  let page: string;
  try {
    page = readFileSync(PAGE_URL, "utf8");
  } catch (cause) {
    throw new InputError("The viewer is not built. Run `npm run build`.", { cause });
  }
  const listed = files.map(({ name, sizeBytes, version }) => ({ name: basename(name), sizeBytes, version }));
  // No name can end the element or open a comment once its angle brackets are escaped.
  const json = JSON.stringify(listed).replaceAll("<", "\\u003c");
  return `${page}<script type="application/json" id="files">${json}</script>\n`;
}
