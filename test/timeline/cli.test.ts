import { describe, expect, it } from "vitest";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { samplePath } from "../support/samples.ts";

const scratch = scratchFolder();

describe("timelines on the command line", () => {
  it("gives the same stages for a log and for its Perfetto export", async () => {
    const log = samplePath("u_trace/anv-25.0.7-dg2-basic.txt");
    const { format, stages } = await rayscopeJson(["info", log]);
    expect(format).toBe("u_trace");
    expect(stages).toContainEqual({ name: "RT", spanCount: 4, totalNs: 299_584 });
    expect(await rayscope(["export", log, "-o", scratch("log.pftrace")])).toMatchObject({ status: 0 });
    expect(await rayscopeJson(["info", scratch("log.pftrace")])).toMatchObject({
      format: "perfetto",
      stages,
    });
  });
});
