// The zstddec package holds zstd's streaming decoder, compiled for size. Inlined, it is about a third faster. Its wrapper
// is left behind, as that hides errors, copies each block, and makes Node load an HTTP client.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fromRoot, isStale } from "../paths.ts";
import { optimise } from "./optimise.ts";

export const DECODER_PACKAGE = "node_modules/zstddec";

const OUTPUT = fromRoot("src/formats/zstd/generated/decoder.ts");
const WRAPPER = fromRoot(DECODER_PACKAGE, "dist/zstddec-stream.mjs");
const INPUTS = [WRAPPER, fromRoot("scripts/build/zstd.ts"), fromRoot("scripts/build/optimise.ts")];

export async function buildZstdDecoder(): Promise<void> {
  if (!isStale(OUTPUT, INPUTS)) return;
  // Every WebAssembly module starts with these letters in base64.
  const [base64] = /AGFzbQ[\w+/=]+/.exec(readFileSync(WRAPPER, "utf8")) ?? [];
  if (!base64) throw new Error(`${WRAPPER} holds no WebAssembly.`);
  const binary = Buffer.from(await optimise(Buffer.from(base64, "base64")));
  const licence = readFileSync(fromRoot(DECODER_PACKAGE, "LICENSE"), "utf8");
  mkdirSync(dirname(OUTPUT), { recursive: true });
  writeFileSync(
    OUTPUT,
    `/* From zstddec.\n\n${licence}*/\n\nexport const DECODER_BASE64: string = "${binary.toString("base64")}";\n`,
  );
}
