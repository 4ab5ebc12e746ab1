import assert from "node:assert/strict";
import { releasedStructures } from "../../../src/analysis/statistics/released.ts";
import { check } from "../../../src/library/check.ts";
import { at, buildsOf, named, over } from "./known.ts";

function hasTrueSizes(capture) {
  const [evicted, heir, tight] = ["evicted", "heir", "tight"].map((name) => named(capture, name));
  const { requiredBytes } = buildsOf(capture, "evicted")[0];
  assert.deepEqual(
    [evicted.sizeBytes, heir.sizeBytes],
    [requiredBytes, buildsOf(capture, "heir")[0].requiredBytes],
  );
  assert.ok(
    tight.sizeBytes > 0 && tight.sizeBytes <= requiredBytes,
    `${tight.sizeBytes} of ${requiredBytes} bytes`,
  );
  assert.deepEqual(
    [evicted, heir, tight].map((it) => it.destroyedAt < capture.dispatches[0].sequence),
    [true, false, false],
  );
  assert.equal(new Set([evicted, heir, tight].map((it) => it.allocation.id)).size, 1);
}

const IN_HEAP = over("tight", "wall", "wall");

export const TRANSLATION = [
  { name: "generic-structures", dispatches: IN_HEAP, check: hasTrueSizes },
  {
    name: "address-commands",
    // The validation layer predates the extension, and cannot pass its handles on.
    unvalidated: true,
    tracer: "query",
    dispatches: [...IN_HEAP, at("b", 2, { size: [6, 2, 2], indirect: true })],
    check: hasTrueSizes,
  },
  {
    name: "refit-compacted",
    mock: true,
    dispatches: over("neighbour", "skinned", "wall"),
    async check(capture) {
      const [skinned, neighbour] = [named(capture, "skinned"), named(capture, "neighbour")];
      assert.ok(neighbour.address - skinned.address < buildsOf(capture, "skinned").at(-1).requiredBytes);
      const released = [...(await releasedStructures(capture))];
      assert.deepEqual(
        released.map((index) => capture.structures[index].name),
        ["released"],
      );
      const { findings } = await check(capture, { rules: ["unused-blas"] });
      assert.doesNotMatch(JSON.stringify(findings), /released/);
    },
  },
];
