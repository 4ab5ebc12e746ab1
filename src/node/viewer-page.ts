import { readFileSync } from "node:fs";
import { InputError } from "../model/errors.ts";

/** A capture that the page opens as it starts. A second one is what Compare sets it against. */
export interface PageFile {
  name: string;
  sizeBytes: number;
  /** Relative to the page. Without it, the file follows the page in base64, in elements of class `capture`. */
  url?: string;
}

const PAGE_URL = new URL("../../dist/viewer/index.html", import.meta.url);

/** The whole viewer as one document. It is left open, so that a capture can follow it. */
export function viewerPage(files: readonly PageFile[]): string {
  let page: string;
  try {
    page = readFileSync(PAGE_URL, "utf8");
  } catch (cause) {
    throw new InputError("The viewer is not built. Run `npm run build`.", { cause });
  }
  // No name can end the element or open a comment once its angle brackets are escaped.
  const json = JSON.stringify(files).replaceAll("<", "\\u003c");
  return `${page}<script type="application/json" id="files">${json}</script>\n`;
}
