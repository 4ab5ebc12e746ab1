import { writeFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { writeRayscope } from "../../src/formats/rayscope/writer.ts";
import { BytesSink } from "../../src/model/bytes.ts";
import { Outcome } from "../../src/model/rays.ts";
import { openFile } from "../../src/node/files.ts";
import { createReplay } from "../../src/replay/index.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { exampleCapture } from "../support/example-captures.ts";
import { readSample } from "../support/samples.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import { captureScript } from "./captures.ts";
import { raysOf, triangles, wall } from "./scenes.ts";

const scratch = scratchFolder();

async function save(name, script) {
  const sink = new BytesSink();
  await writeRayscope(script.finish(), sink);
  writeFileSync(scratch(name), sink.bytes());
}

describe("rayscope replay", () => {
  beforeAll(async () => {
    const script = captureScript();
    script.blas([triangles(wall(1))], { name: "wall" });
    const tlas = script.tlas([{}]);
    await save("no-rays.rayscope", script);
    const hit = { tlas, outcome: Outcome.hit, t: 1, instance: 0, geometry: 0, primitive: 0 };
    script.dispatch([raysOf([hit, hit, hit])], { label: "right" });
    script.dispatch([raysOf([0, 1].map(() => ({ tlas, outcome: Outcome.miss })))], { label: "wrong" });
    await save("rays.rayscope", script);
  });

  it("reports agreement and cost as JSON", async () => {
    expect(
      await rayscopeJson(["replay", scratch("rays.rayscope"), "--threads", "2", "--width", "8"]),
    ).toMatchObject({
      rayCount: 5,
      provenance: "modelled",
      agreement: { compared: 5, agreed: 3, disagreements: { extra: 2 } },
      total: { steps: 20, finalHits: 5 },
      blases: [{ name: "wall", cost: { steps: 10 } }],
    });
    expect(await rayscopeJson(["replay", scratch("rays.rayscope"), "--dispatch", "0"])).toMatchObject({
      agreement: { compared: 3, agreed: 3 },
      warnings: [],
    });
  });

  it("prints tables, and warns of disagreement apart from them", async () => {
    const { status, stdout, stderr } = await rayscope(["replay", scratch("rays.rayscope")]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/modelled: 5 rays through 2 trees[\s\S]*right +3 +12[\s\S]*wall +50.0%/);
    expect(stderr).toContain("[replay-disagrees]");
  });

  it.each([
    [["no-rays.rayscope"], "no-rays.rayscope: it holds no rays"],
    [["rays.rayscope", "--dispatch", "2"], "no dispatch 2. Choose from 0 to 1"],
    [["rays.rayscope", "--builder", "best"], "sah, ploc or lbvh"],
  ])("refuses %o", async ([file, ...options], message) => {
    const { status, stderr } = await rayscope(["replay", scratch(file), ...options]);
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});

describe("through RADV's trees", () => {
  it.each(["25.0.7-navi21-a", "26.2.6-navi31-edge", "26.2.6-gfx1201-a"])(
    "finds every hit of %s",
    async (name) => {
      writeFileSync(scratch(name), readSample(`rra/radv-${name}.rra.xz`));
      const { rayCount, trees, agreement } = await rayscopeJson(["replay", scratch(name)]);
      expect([trees.modelled, agreement.agreed]).toEqual([0, rayCount]);
    },
  );
});

describeWithVulkan("against lavapipe", () => {
  it("agrees on 99.99% of the example's rays, most of them unguided", async () => {
    const { agreement } = await rayscopeJson(["replay", await exampleCapture()]);
    expect(agreement.agreed / agreement.compared).toBeGreaterThanOrEqual(0.9999);
    expect(agreement.independent.compared).toBeGreaterThan(Math.max(10_000, agreement.compared / 2));
  });

  it("agrees on which face was hit", async () => {
    const pairs = new Set();
    await createReplay(await openFile(await exampleCapture())).run({
      onRays({ rays, results }) {
        for (let row = 0; row < rays.count; row++) {
          if (rays.t[row] > 0 && rays.primitive[row] === results.primitive[row]) {
            pairs.add(`${rays.hitKind[row]} ${results.hitKind[row]}`);
          }
        }
      },
    });
    expect([...pairs]).toContain("254 254");
    expect([...pairs].filter((pair) => new Set(pair.split(" ")).size > 1)).toEqual([]);
  });
});
