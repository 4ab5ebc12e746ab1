import { basename } from "node:path";
import { Command, Option } from "@commander-js/extra-typings";
import type { CheckResult } from "../../library/check.ts";
import { VENDORS } from "../../library/terms.ts";
import { InputError } from "../../model/errors.ts";
import { openFile } from "../../node/files.ts";
import { poolFor } from "../../node/threads.ts";
import { ExitStatus } from "../terminal/exit-status.ts";
import { alternatives, examples, oneOf, wholeNumber } from "../terminal/options.ts";
import { printJson, printLines, printWarnings } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";

function ruleIds(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((id) => id.trim().toLowerCase())];
}

function citesTimes({ findings, budget }: CheckResult): boolean {
  const figures = [...findings.flatMap(({ evidence }) => evidence), ...(budget?.limits ?? [])];
  return figures.some(({ unit }) => unit === "ns") || findings.some(({ saving }) => saving?.ns !== undefined);
}

export const checkCommand = new Command("check")
  .description("find what is wrong or slow, and say what a fix would save")
  .argument("<file>", "a capture in any supported format")
  .option(
    "--vendor <name>",
    `follow the advice of ${alternatives(VENDORS)} (default: the captured device's vendor)`,
    oneOf(VENDORS),
  )
  .option("--rule <ids>", "run only these rules, joined by commas", ruleIds)
  .option("--sample <rays>", "price fixes on about this many rays (default: 40000)", wholeNumber(1))
  .option(
    "--measure",
    "try the top fixes on a GPU (default: if the one that made the capture is here, but not with --budget or --vendor)",
  )
  .option("--no-measure", "give only modelled savings, the same in every run")
  .option("--device <which>", "measure on this device: its number, or a part of its name")
  .option("--budget <file>", "hold the capture to the limits in this file; the status is 1 if one is broken")
  .option(
    "--baseline <file>",
    "the capture that relative limits and new findings start from (default: the budget's own)",
  )
  .option("--json", "print JSON")
  .addOption(new Option("--markdown", "print Markdown, for a pull request or an artist").conflicts("json"))
  .addHelpText(
    "after",
    examples(
      [
        "rayscope check frame.rayscope",
        "List findings, largest gain first. The status is 1 if one is an error.",
      ],
      [
        "rayscope check frame.rayscope --vendor arm",
        "Follow the advice of another GPU's vendor. It predicts no times.",
      ],
      ["rayscope check pr.rayscope --budget budget.jsonc --baseline main.rayscope", "Guard the frame in CI."],
    ),
  )
  .action(async (file, options) => {
    const {
      vendor,
      rule: rules,
      sample: sampleRays,
      json,
      markdown,
      budget,
      baseline,
      measure,
      device,
    } = options;
    const { check } = await import("../../library/check.ts");
    const { localGpu } = await import("../../node/gpu.ts");
    const { openBudget } = await import("../../node/budget.ts");
    const { checkReportLines } = await import("../reports/findings.ts");
    const { budgetLines } = await import("../reports/budget.ts");
    const { checkMarkdownLines } = await import("../reports/markdown.ts");

    if (baseline !== undefined && budget === undefined) {
      throw new InputError(
        "--baseline is for the limits of a --budget. To compare two captures, use `rayscope diff`.",
      );
    }
    const limits = budget === undefined ? {} : await openBudget(budget, baseline);
    const capture = await openFile(file);
    const pool = poolFor(capture, limits.baseline);
    const isGpuOptional = measure === undefined && device === undefined;
    // A budget must give one verdict everywhere, and advice for another vendor is not about this GPU.
    const usesGpu = isGpuOptional ? budget === undefined && vendor === undefined : measure !== false;
    const gpu = usesGpu ? localGpu({ device }) : undefined;
    const report = await withProgress("Checking", (onProgress) =>
      check(capture, { ...limits, vendor, rules, sampleRays, pool, onProgress, gpu, isGpuOptional }),
    );
    if (json) printJson(report);
    else if (markdown) printLines(checkMarkdownLines(basename(file), report));
    else
      printLines([
        ...checkReportLines(report),
        ...(report.budget ? ["", ...budgetLines(report.budget)] : []),
      ]);
    printWarnings(report.warnings, { showsTimes: citesTimes(report) });
    const passed = report.budget?.passed ?? report.findings.every(({ severity }) => severity !== "error");
    if (!passed) process.exitCode = ExitStatus.failedCheck;
  });
