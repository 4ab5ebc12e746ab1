import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { describe } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";

export const sharedPath = (...parts) => fromRoot("../shared", ...parts);

/** For suites that read driver samples from beside the checkout. They skip without them, but never in CI. */
export const describeWithShared = describe.skipIf(!existsSync(sharedPath("samples")) && !process.env.CI);

/** The bytes of a file under `samples`, unpacked if its name ends in `.xz`. */
export function readSample(name) {
  const path = sharedPath("samples", name);
  const bytes = name.endsWith(".xz")
    ? execFileSync("xz", ["-dc", path], { maxBuffer: 1 << 30 })
    : readFileSync(path);
  return new Uint8Array(bytes);
}
