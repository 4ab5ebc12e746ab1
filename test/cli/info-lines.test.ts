import { expect, it } from "vitest";
import { pipelineLines } from "../../src/cli/reports/info/pipelines.ts";
import { info } from "../../src/index.ts";
import { queries } from "../advisor/cases/rays.ts";
import { record } from "../support/scenes.ts";

it("counts a pipeline with ray queries as one for ray tracing", async () => {
  const capture = await record((stage) => stage.floor(queries(stage, {})));
  expect(pipelineLines(await info(capture), 8, false)[0]).toContain("1 pipeline, 1 for ray tracing");
});
