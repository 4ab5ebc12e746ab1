import { Command } from "@commander-js/extra-typings";
import type { Diagnosis } from "../../vulkan/process/diagnosis.ts";
import { ExitStatus } from "../terminal/exit-status.ts";
import { examples } from "../terminal/options.ts";
import { colors, heading, plain, printJson, printLines, table, wrapped } from "../terminal/output.ts";

const DETAIL_INDENT = 21;

const yesOrNo = (value: boolean): string => (value ? "yes" : "no");

/** Lines after the first are commands, which must stay whole to be copied. */
function remedyLines(remedy: string): string[] {
  const [text, ...commands] = remedy.split("\n");
  return [...wrapped(text, DETAIL_INDENT), ...commands];
}

function verdict({ canCapture, checks }: Diagnosis): string {
  if (canCapture) return "Ready to capture.";
  return checks.at(-1)?.name === "loader"
    ? "Only a program that brings its own loader can be captured, which cannot be checked here."
    : "Capture will not work yet. Every other command does.";
}

export const doctorCommand = new Command("doctor")
  .summary("check that this machine can capture")
  .description("check that this machine can capture, and say what to install if not")
  .option("--json", "print JSON")
  .addHelpText(
    "after",
    examples(["rayscope doctor", "Check each need of capture. The status is 1 if one fails."]),
  )
  .action(async ({ json }) => {
    const { doctor } = await import("../../node/capture.ts");
    const diagnosis = await doctor();
    process.exitCode = diagnosis.canCapture ? 0 : ExitStatus.failedCheck;
    if (json) return printJson(diagnosis);

    const checks = diagnosis.checks.flatMap(({ name, ok, detail, remedy }) => [
      `${ok ? colors.green("ok     ") : colors.red("FAILED ")} ${name.padEnd(12)} ${plain(detail)}`,
      ...(remedy ? remedyLines(remedy) : []).map((line) => " ".repeat(DETAIL_INDENT) + line),
    ]);
    const devices = table(diagnosis.devices, [
      { title: "Device", cell: (device) => device.name },
      { title: "Driver", cell: (device) => device.driver },
      { title: "Pipelines", cell: (device) => yesOrNo(device.rayTracingPipelines) },
      { title: "Queries", cell: (device) => yesOrNo(device.rayQueries) },
    ]);
    printLines([
      ...checks,
      ...(diagnosis.devices.length > 0 ? ["", heading("Ray tracing support"), ...devices] : []),
      "",
      verdict(diagnosis),
    ]);
  });
