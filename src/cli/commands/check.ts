import { Command, Option } from "@commander-js/extra-typings";
import { VENDORS } from "../../analysis/findings.ts";
import { InputError } from "../../model/errors.ts";
import { examples, wholeNumber } from "../options.ts";
import { printJson, printLines, printWarnings } from "../output.ts";
import { withProgress } from "../progress.ts";

async function requireRules(ids: readonly string[]): Promise<void> {
  const { RULES } = await import("../../analysis/rules/index.ts");
  const known = RULES.map(({ id }) => id);
  const unknown = ids.find((id) => !known.includes(id));
  if (unknown === undefined) return;
  const { closest } = await import("fastest-levenshtein");
  throw new InputError(
    `There is no rule "${unknown}". Did you mean ${closest(unknown, known)}? docs/advisor.md lists them all.`,
  );
}

export const checkCommand = new Command("check")
  .description("find what is wrong or slow, and say what a fix would save")
  .argument("<file>", "a capture in any supported format")
  .addOption(
    new Option("--vendor <name>", "follow this vendor's advice (default: the captured device's)").choices(
      VENDORS,
    ),
  )
  .option("--rule <ids>", "run only these rules; may be repeated", (ids, earlier: string[] = []) => [
    ...earlier,
    ...ids.split(",").map((id) => id.trim()),
  ])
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
        "Judge the frame for a GPU other than the one it ran on.",
      ],
      ["rayscope check pr.rayscope --budget budget.jsonc --baseline main.rayscope", "Guard the frame in CI."],
    ),
  )
  .action(async (file, { vendor, rule: rules, sample: sampleRays, json, budget: budgetFile, baseline }) => {
    const { openFile } = await import("../../node/files.ts");
    const { openReplay } = await import("../../node/replay.ts");
    const { check } = await import("../../analysis/check.ts");
    const { checkReportLines } = await import("../findings.ts");
    const { openBudget } = await import("../../node/budget.ts");
    const { budgetLines } = await import("../budget-report.ts");

    await requireRules(rules ?? []);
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
        printWarnings(standing.warnings);
        if (!verdict.passed) process.exitCode = 1;
        return;
      }
      if (json) printJson(report);
      else printLines(checkReportLines(report));
      const showsTimes = report.findings.some(
        ({ evidence, saving }) => saving?.ns !== undefined || evidence.some(({ unit }) => unit === "ns"),
      );
      printWarnings(report.warnings, { showsTimes });
      if (report.findings.some(({ severity }) => severity === "error")) process.exitCode = 1;
    } finally {
      replay.close();
    }
  });
