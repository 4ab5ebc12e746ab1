import { expect, it, vi } from "vitest";
import { bytesOf } from "../../src/model/bytes.ts";
import { packChunks, unpackChunks } from "./support.ts";

it("streams large chunks where fetching is forbidden, as in the viewer's page", async () => {
  const fetch = vi.fn(async () => Promise.reject(new TypeError("Failed to fetch")));
  vi.stubGlobal("fetch", fetch);
  const data = bytesOf(Uint32Array.from({ length: 400_000 }, (_, index) => (index * index) % 1009));
  const [chunk] = await unpackChunks(await packChunks([{ name: "large", data }], { frameBytes: 500_000 }));
  expect(fetch).toHaveBeenCalled();
  expect(Buffer.compare(chunk.data, data)).toBe(0);
});
