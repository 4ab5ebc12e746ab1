import { existsSync, readFileSync } from "node:fs";
import { xz } from "@napi-rs/lzma";
import { fromRoot } from "../../scripts/paths.ts";

/** Other people's files, which lie beside the checkout. Their tests skip where they are absent. */
export const hasShared = existsSync(fromRoot("../shared/samples"));

/** In test/samples, unless it is one of other people's. */
export const samplePath = (folder, ...rest) =>
  fromRoot(/^(sqtt|rdf|meshes)\b/.test(folder) ? "../shared/samples" : "test/samples", folder, ...rest);

/** The bytes of a sample, unpacked if its name ends in `.xz`. */
export function readSample(name) {
  const bytes = readFileSync(samplePath(name));
  return new Uint8Array(name.endsWith(".xz") ? xz.decompressSync(bytes) : bytes);
}
