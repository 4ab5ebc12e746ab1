import { randomBytes } from "node:crypto";
import { truncateSync, writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { fileSource } from "../../src/node/files.ts";
import { MIN_PARALLEL_BYTES } from "../../src/node/read-range.ts";
import { scratchFolder } from "../support/cli.ts";

const scratch = scratchFolder();

it("reads a large range whole, and what is left of it once the file is cut", async () => {
  const bytes = randomBytes(MIN_PARALLEL_BYTES + 10);
  writeFileSync(scratch("large"), bytes);
  const source = fileSource(scratch("large"));
  expect(bytes.subarray(3).equals(await source.read(3, bytes.length))).toBe(true);
  truncateSync(scratch("large"), 5_000_000);
  expect(bytes.subarray(3, 5_000_000).equals(await source.read(3, bytes.length))).toBe(true);
});
