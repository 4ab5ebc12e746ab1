import { writeFileSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { ChunkName } from "../../src/formats/rra/chunks.ts";
import { scanFile } from "../../src/formats/rra/history/scan.ts";
import { openCapture, openCaptureWith } from "../../src/formats/table.ts";
import { bytesSource } from "../../src/model/bytes.ts";
import { openFile } from "../../src/node/files.ts";
import { scratchFolder } from "../support/cli.ts";
import { packChunks, sampleBytes, unpackChunks } from "./support.ts";

const scratch = scratchFolder();

it("counts many rays on another thread, with the same totals and warnings", async () => {
  const chunks = await unpackChunks(sampleBytes("radv-26.2.6-navi31-a"));
  const tokens = chunks.find(({ name }) => name === ChunkName.tokens);
  const repeats = Math.ceil(2 ** 25 / tokens.data.length);
  tokens.data = Buffer.concat(Array(repeats).fill(tokens.data)).subarray(0, -4);
  const bytes = await packChunks(chunks);
  writeFileSync(scratch("many.rra"), bytes);
  const { dispatches, warnings } = await openCapture(bytesSource(bytes));
  expect(dispatches[0].rayCount).toBeGreaterThan(100_000);
  expect(warnings.map(({ message }) => message).join()).toContain("ends inside a token");
  expect(await openFile(scratch("many.rra"))).toMatchObject({ dispatches, warnings });

  const scanThread = vi.fn(async (jobs) => {
    const scans = await scanFile(bytesSource(bytes), jobs);
    scans[0].rays.anyHitCount = 7;
    return scans;
  });
  expect((await openCaptureWith(bytesSource(bytes), { scanThread })).dispatches[0].anyHitCount).toBe(7);
});
