import { Command } from "@commander-js/extra-typings";
import { type CheckReport, VENDORS } from "../../analysis/advisor/findings.ts";
import { InputError } from "../../model/errors.ts";
import { ExitStatus } from "../terminal/exit-status.ts";
import { alternatives, examples, oneOf, wholeNumber } from "../terminal/options.ts";
import { printJson, printLines, printWarnings } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";

function ruleIds(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((id) => id.trim().toLowerCase())];
}

function citesTimes({ findings }: CheckReport): boolean {
  return findings.some(
    ({ evidence, saving }) => saving?.ns !== undefined || evidence.some(({ unit }) => unit === "ns"),
  );
}

export const checkCommand = new Command("check")
  .description("find what is wrong or slow, and say what a fix would save")
  .argument("<file>", "a capture in any supported format")
  .option(
    "--vendor <name>",
    `follow the advice of ${alternatives(VENDORS)} (default: the captured device's maker)`,
    oneOf(VENDORS),
  )
  .option("--rule <ids>", "run only these rules, joined by commas", ruleIds)
  .option("--sample <rays>", "price fixes on about this many rays (default: 40000)", wholeNumber(1))
  .option("--budget <file>", "hold the capture to the limits in this file; the status is 1 if one is broken")
  .option("--baseline <file>", "the capture that relative limits start from (default: the budget's own)")
  .option("--json", "print JSON")
  .addHelpText(
    "after",
    examples(
      [
        "rayscope check frame.rayscope",
        "List findings, costliest first. The status is 1 if one is an error.",
      ],
      [
        "rayscope check frame.rayscope --vendor arm",
        "Follow the advice of another GPU's maker. It predicts no times.",
      ],
      ["rayscope check pr.rayscope --budget budget.jsonc --baseline main.rayscope", "Guard the frame in CI."],
    ),
  )
  .action(async (file, { vendor, rule: rules, sample: sampleRays, json, budget: budgetFile, baseline }) => {
    const { openFile } = await import("../../node/files.ts");
    const { openReplay } = await import("../../node/replay.ts");
    const { check } = await import("../../analysis/advisor/check.ts");
    const { checkReportLines } = await import("../reports/findings.ts");
    const { openBudget } = await import("../../node/budget.ts");
    const { budgetLines } = await import("../reports/budget.ts");

    if (baseline !== undefined && budgetFile === undefined) {
      throw new InputError(
        "--baseline is for the limits of a --budget. To compare two captures, use `rayscope diff`.",
      );
    }
    const budget = budgetFile === undefined ? undefined : await openBudget(budgetFile, baseline);
    const capture = await openFile(file);
    const replay = openReplay(capture);
    try {
      const report = await withProgress("Checking", (onProgress) =>
        check(capture, { replay, vendor, rules, sampleRays, onProgress }),
      );
      if (budget) {
        const { findings, warnings, ...verdict } = await withProgress("Measuring", (onProgress) =>
          budget.check(capture, report, { replay, onProgress }),
        );
        const standing = { ...report, findings, warnings: [...report.warnings, ...warnings] };
        if (json) printJson({ ...standing, budget: verdict });
        else printLines([...checkReportLines(standing), "", ...budgetLines(verdict)]);
        const limitsTimes = verdict.limits.some(({ unit }) => unit === "ns");
        printWarnings(standing.warnings, { showsTimes: limitsTimes || citesTimes(standing) });
        if (!verdict.passed) process.exitCode = ExitStatus.failedCheck;
        return;
      }
      if (json) printJson(report);
      else printLines(checkReportLines(report));
      printWarnings(report.warnings, { showsTimes: citesTimes(report) });
      if (report.findings.some(({ severity }) => severity === "error"))
        process.exitCode = ExitStatus.failedCheck;
    } finally {
      replay.close();
    }
  });
