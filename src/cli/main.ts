#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError, type CommandUnknownOpts } from "@commander-js/extra-typings";
import { InputError, MultilineError } from "../model/errors.ts";
import { ExitStatus } from "./terminal/exit-status.ts";
import { examples } from "./terminal/options.ts";
import { printError } from "./terminal/output.ts";

const COMMANDS = new Map<string, () => Promise<CommandUnknownOpts>>([
  ["capture", async () => (await import("./commands/capture.ts")).captureCommand],
  ["trace", async () => (await import("./commands/trace.ts")).traceCommand],
  ["info", async () => (await import("./commands/info.ts")).infoCommand],
  ["profile", async () => (await import("./commands/profile.ts")).profileCommand],
  ["replay", async () => (await import("./commands/replay.ts")).replayCommand],
  ["measure", async () => (await import("./commands/measure.ts")).measureCommand],
  ["check", async () => (await import("./commands/check.ts")).checkCommand],
  ["diff", async () => (await import("./commands/diff.ts")).diffCommand],
  ["query", async () => (await import("./commands/query.ts")).queryCommand],
  ["export", async () => (await import("./commands/export.ts")).exportCommand],
  ["view", async () => (await import("./commands/view.ts")).viewCommand],
  ["doctor", async () => (await import("./commands/doctor.ts")).doctorCommand],
]);

// Loading the other commands would slow a short run.
const named = COMMANDS.get(process.argv[2]);
const commands = await Promise.all((named ? [named] : [...COMMANDS.values()]).map((load) => load()));

const EXIT_STATUS_HELP = `
Exit status:
  0   all is well
  1   an error finding, a broken budget, or a failed check of doctor
  2   bad usage or input, or an output that cannot be written
  70  a fault in rayscope
capture passes on a program's own status if that is not 0.`;

const program = new Command("rayscope")
  .description("A ray tracing profiler for every GPU.")
  .version(createRequire(import.meta.url)("../../package.json").version, "-V, --version", "print the version")
  .helpCommand("help [command]", "print the help of a command")
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .enablePositionalOptions()
  .exitOverride()
  .addHelpText(
    "after",
    examples(
      ["rayscope capture -o frame.rayscope -- ./game", "Record the first frame that traces rays."],
      ["rayscope check frame.rayscope", "List what to fix, by cost."],
      ["rayscope view frame.rayscope", "Explore it in a browser."],
    ),
  )
  .addHelpText("after", EXIT_STATUS_HELP);
for (const command of commands) program.addCommand(command);
for (const command of [program, ...commands]) {
  const name = command === program ? "rayscope" : `rayscope ${command.name()}`;
  command.exitOverride();
  command.helpOption("-h, --help", "print this help");
  command.configureOutput({
    outputError: (text) =>
      printError(
        ...text
          .replace(/^error: /, "")
          .trimEnd()
          .split("\n"),
      ),
  });
  command.showHelpAfterError(`Run \`${name} --help\` for usage and examples.`);
}

/** Says what went wrong, and returns the exit status. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : ExitStatus.badInput;
  if (error instanceof InputError) {
    printError(...(error instanceof MultilineError ? error.lines : [error.message]));
    return ExitStatus.badInput;
  }
  const trace = `${error instanceof Error ? error.stack : error}`;
  printError("this is a fault in rayscope; please report it.", ...trace.split("\n"));
  return ExitStatus.fault;
}

// Node's own status for these is 1, which a script would take for a finding.
process.on("uncaughtException", (error) => process.exit(report(error)));
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` may close the pipe early, which is no fault.
  if (error.code === "EPIPE") process.exit();
  process.exit(report(new InputError(`cannot write the output: ${error.message}`)));
});
// A note that nobody reads must not cost a capture.
process.stderr.on("error", () => {});

// With nothing on its event loop, Node 20 can wait for a WebAssembly compiler thread that in turn waits for it.
const keepAlive = setInterval(() => {}, 1000);

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error);
} finally {
  clearInterval(keepAlive);
}
