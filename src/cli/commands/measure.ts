import { extname } from "node:path";
import { MIN_ROUNDS, TRACE_METHODS } from "../../library/terms.ts";
import type { MeasureReport } from "../../measure/types.ts";
import { InputError, MultilineError } from "../../model/errors.ts";
import { openFile } from "../../node/files.ts";
import { PendingFile } from "../../node/pending-file.ts";
import { examples, oneOf, repeatable, wholeNumber } from "../terminal/options.ts";
import { paragraphs, printJson, printLines, printWarnings } from "../terminal/output.ts";
import { namingFile, refuseToReplace } from "../terminal/paths.ts";
import { withProgress } from "../terminal/progress.ts";
import { commandWithWhatIfs } from "./what-if-options.ts";

const MAX_ROUNDS = 10_000;

const isSavedRun = (path: string): boolean => extname(path).toLowerCase() === ".json";

export const measureCommand = commandWithWhatIfs("measure")
  .summary("time the captured rays on this machine's GPU, and try changes there")
  .description("build the captured structures on a GPU and trace the captured rays through them")
  .argument("[more...]", "further captures; a folder stands for all in it")
  .option("--add-flag <flag[:structure]>", "build it, or all, with a flag such as low-memory", repeatable)
  .option("--remove-flag <flag[:structure]>", "build it, or all, without the flag", repeatable)
  .option("--compact <structure>", "compact it after its build", repeatable)
  .option("--trace-with <method>", "trace every ray with a pipeline, or with queries", oneOf(TRACE_METHODS))
  .option("--sort-rays", "trace similar rays together: a bound on what reordering can win")
  .optionsGroup("Options:")
  .option(
    "--device <which>",
    "a device's number, or a part of its name (default: the capture's, or else the first GPU)",
  )
  .option("--dispatch <index>", "measure only this dispatch", wholeNumber(0))
  .option(
    "--rounds <count>",
    "how often to trace each side (default: 7 to 41, for about two seconds)",
    wholeNumber(MIN_ROUNDS, MAX_ROUNDS),
  )
  .option("-o, --output <file>", "save the results as a .json file, for a later --baseline")
  .option("--baseline <file>", "compare with saved results; the input may be saved results too")
  .option("--json", "print JSON")
  .addHelpText(
    "after",
    examples(
      ["rayscope measure frame.rayscope --merge 'wall*'", "See what the change saves on this GPU."],
      ["rayscope measure captures/ -o old.json", "Time a folder of captures, and keep the results."],
      ["rayscope measure captures/ --baseline old.json", "Compare another driver or GPU with them."],
    ),
  )
  .action(async (first, more, { device, dispatch, rounds, output, baseline, json, ...named }) => {
    const { chooseChanges, compareRuns, measure, NoDeviceError } = await import("../../library/measure.ts");
    const { localGpu } = await import("../../node/gpu.ts");
    const { capturesIn, isFolder, openRun } = await import("../../node/measure-runs.ts");
    const { comparisonLines, measureLines } = await import("../reports/measure.ts");

    const given = [first, ...more];
    const paths = given.flatMap((path) => (isFolder(path) ? capturesIn(path) : path));
    const [saved, files] = [paths.filter(isSavedRun), paths.filter((path) => !isSavedRun(path))];
    if (saved.length > 0 && (baseline === undefined || output !== undefined)) {
      throw new InputError(
        `${saved[0]}: saved results can only be compared. Give --baseline, and no --output.`,
      );
    }
    if (output !== undefined) {
      if (!isSavedRun(output))
        throw new InputError(`${output}: results are JSON. Give --output a name that ends in .json.`);
      refuseToReplace([...paths, ...(baseline === undefined ? [] : [baseline])], output);
    }
    // These are opened first, so that a bad path costs no measuring.
    const earlier = baseline === undefined ? undefined : await openRun(baseline);
    const savedResults = (await Promise.all(saved.map(openRun))).flat();
    const outputFile = output === undefined ? undefined : new PendingFile(output);

    const isSingle = given.length === 1 && paths[0] === first;
    const gpu = localGpu({ device });
    const results: (MeasureReport & { file: string })[] = [];
    const failures: string[] = [];
    const measureFile = async (file: string): Promise<void> => {
      const capture = await openFile(file);
      const report = await namingFile(file, async () => {
        const changes = await chooseChanges(capture, named);
        return withProgress(`Measuring ${isSingle ? "" : file}`.trim(), (onProgress) =>
          measure(capture, { gpu, changes, dispatch, rounds, onProgress }),
        );
      });
      results.push({ file, ...report });
      if (!json && !earlier)
        printLines(
          paragraphs(
            isSingle ? [measureLines(capture, report)] : [[...measureLines(capture, report, file), ""]],
          ),
        );
      const warnings = report.warnings.map((one) =>
        isSingle ? one : { ...one, message: `${file}: ${one.message}` },
      );
      printWarnings(warnings, { showsTimes: false });
    };
    try {
      for (const file of files) {
        // One capture that crashes a driver must not cost the results of the others.
        await measureFile(file).catch((error) => {
          if (!(error instanceof InputError)) throw error;
          if (error.cause instanceof NoDeviceError) throw error.cause;
          failures.push(error.message);
        });
      }
      if (results.length > 0) {
        outputFile?.write(new TextEncoder().encode(`${JSON.stringify(results, undefined, 2)}\n`));
        outputFile?.commit();
      }
    } finally {
      outputFile?.discard();
    }

    const current = [...savedResults, ...results];
    if (current.length > 0 && earlier) {
      const comparison = compareRuns(earlier, current);
      if (json) printJson(comparison);
      else printLines(comparisonLines(comparison));
    } else if (current.length > 0 && json) printJson(isSingle ? results[0] : results);
    if (failures.length > 0) throw new MultilineError(failures);
  });
