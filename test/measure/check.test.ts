// How `check` uses what it measures. The driver is real, but its name and its times are scripted.
import { expect, it } from "vitest";
import { checkReportLines } from "../../src/cli/reports/findings.ts";
import { check, parseBudget } from "../../src/library/check.ts";
import { measureFindings } from "../../src/measure/findings.ts";
import { replies, requests } from "../../src/measure/protocol.ts";
import { Stage } from "../../src/model/timeline.ts";
import { createReplay } from "../../src/replay/index.ts";
import { grid, record, seeThrough, shifted, slivers } from "../support/scenes.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import { checkedGpu } from "./support.ts";

const DEVICE = { name: "Some GPU", vendorId: 0x1234, deviceId: 7 };
const MS = 1e6;

/** The model ranks the slivers first, and the floor that is not opaque second. */
async function faulty({ device = DEVICE, programNs } = {}) {
  const capture = await record((stage) =>
    stage.show([
      stage.blas("floor", seeThrough(shifted(grid(4), 0.5, 0, 2))),
      stage.blas("mosaic", shifted(slivers(64), 0, 0, 1)),
    ]),
  );
  const span = { stage: Stage.rays, queue: 0, startNs: 0, durationNs: programNs, dispatch: 0 };
  const timeline = programNs ? { ...capture.timeline, clock: "gpu", spans: [span] } : capture.timeline;
  return Object.assign(capture, { origin: { ...capture.origin, device }, timeline });
}

describeWithVulkan("check on a GPU", () => {
  const lavapipe = checkedGpu();

  /** `frameMs` has the time of the captured frame, and then that of each fix. */
  function scripted(frameMs, facts = {}) {
    const sceneTables = new Set();
    return {
      async connect() {
        const link = await lavapipe.connect();
        async function exchange(bytes) {
          const request = requests.decode(bytes);
          if (request.type === "trace") {
            const [, , , table, , distances] = new BigUint64Array(
              Uint8Array.from(request.constants).buffer,
              0,
              6,
            );
            const ms = frameMs[[...sceneTables.add(table)].indexOf(table)];
            if (ms === undefined)
              return replies.encode({ type: "failed", call: "vkQueueSubmit", result: -4 >>> 0 });
            if (distances === 0n)
              return replies.encode({ type: "trace", ns: (ms * MS * request.height) / 32 });
          }
          const reply = replies.decode(await link.exchange(bytes));
          if (reply.devices) reply.devices = [{ ...reply.devices[0], ...DEVICE, deviceType: 2, ...facts }];
          return replies.encode(reply);
        }
        return { close: link.close, exchange };
      },
    };
  }
  const grades = ({ findings }) =>
    findings.map(({ rule, severity, saving }) => [rule, severity, saving?.provenance]);
  const text = (report) => checkReportLines(report).join(" ").replace(/\s+/g, " ");

  it("ranks and grades by the measurement, and says when a fix does not pay", async () => {
    const capture = await faulty({ programNs: 20 * MS });
    const modelled = await check(capture);
    const [first, second] = modelled.findings.map(({ rule }) => rule);
    expect([first, second].sort()).toEqual(["needless-any-hit", "thin-triangles"]);

    const report = await check(capture, { gpu: scripted([10, 11, 6]), isGpuOptional: true });
    expect(grades(report)).toEqual([
      [second, "warning", "measured"],
      [first, "hint", "measured"],
    ]);
    expect(report.findings[0].saving).toMatchObject({
      share: 0.2,
      ns: 4 * MS,
      totalNs: 20 * MS,
      modelledShare: modelled.findings[1].saving.timeShare,
    });
    expect(report.measurement).toMatchObject({ fixCount: 2, agreement: { compared: 1024, agreed: 1024 } });
    expect(text(report)).toContain("4.00 ms, 20.0% of the 20.0 ms that the program traces (measured)");
    expect(text(report)).toContain("this fix does not pay, but costs 1.00 ms");
    expect(text(report)).toContain("2 fixes were measured on Some GPU");
  });

  it("calls a change within the noise none, and a share one of traversal where the pass was not timed", async () => {
    const report = await check(await faulty(), { gpu: scripted([10, 9.99, 5]) });
    expect(text(report)).toMatch(/50\.0% of traversal time \(measured\).*nothing beyond the noise/);
  });

  it("measures a fix that was too large for the model", async () => {
    const capture = await faulty();
    const modelled = await check(capture, { rules: ["thin-triangles"] });
    const [{ saving, ...finding }] = modelled.findings;
    const report = { ...modelled, findings: [{ ...finding, untriedFix: saving.whatIf }] };
    const replay = createReplay(capture);
    const { findings } = await measureFindings(capture, replay, report, { gpu: scripted([10, 7]) });
    replay.close();
    expect(findings[0].saving).toMatchObject({ share: 0.3, whatIf: saving.whatIf });
  });

  it.each([
    ["another GPU", { name: "Other GPU" }],
    ["a processor", { deviceType: 4 }],
  ])("leaves %s alone unless asked", async (_, facts) => {
    const capture = await faulty();
    expect(await check(capture, { gpu: scripted([10, 5, 5], facts), isGpuOptional: true })).toEqual(
      await check(capture),
    );
    const asked = await check(capture, { gpu: scripted([10, 5, 5], facts) });
    expect(asked.measurement.fixCount).toBe(2);
    expect(text(asked).includes("says little about a GPU")).toBe("deviceType" in facts);
  });

  it("keeps the modelled findings when the device is lost, unless it was asked for", async () => {
    const capture = await faulty();
    const report = await check(capture, { gpu: scripted([10]), isGpuOptional: true });
    expect(report.findings).toEqual((await check(capture)).findings);
    expect(report.warnings).toEqual([{ code: "not-measured", message: expect.stringContaining("was lost") }]);
    await expect(check(capture, { gpu: scripted([10]) })).rejects.toThrow("was lost");
  });

  it("gives a budget the same verdict", async () => {
    const capture = await faulty();
    const budget = parseBudget('{ "failOn": "warning" }');
    const report = await check(capture, { budget, gpu: scripted([10, 10, 10]) });
    expect(report.findings.map(({ severity }) => severity)).toEqual(["hint", "hint"]);
    expect(report.budget).toEqual({ ...(await check(capture, { budget })).budget, passed: false });
  });
});
