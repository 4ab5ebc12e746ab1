import { Command, Option } from "@commander-js/extra-typings";
import { InputError } from "../../model/errors.ts";
import { isSameFile, openFile } from "../../node/files.ts";
import { writeFileAtomically } from "../../node/pending-file.ts";
import { poolFor } from "../../node/threads.ts";
import { examples, wholeNumber } from "../terminal/options.ts";
import { printJson, printLines, printNote, printWarnings } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";

export const diffCommand = new Command("diff")
  .summary("compare two captures, and name the object behind a change")
  .description("compare two captures' rays, work, memory and time, and name the object behind a change")
  .argument("<before>", "a capture in any supported format")
  .argument("<after>", "a later one")
  .option("--full", "print every row, also those that did not change")
  .option("--sample <rays>", "estimate the modelled figures from about this many rays", wholeNumber(1))
  .option("--no-replay", "leave out modelled figures and the comparison of rays, which is much faster")
  .addOption(new Option("--picture <png>", "paint the launches that end differently").conflicts("replay"))
  .option("--json", "print JSON")
  .addOption(new Option("--markdown", "print Markdown, for a pull request").conflicts("json"))
  .addHelpText(
    "after",
    examples(
      ["rayscope diff before.rayscope after.rayscope", "See what a change did."],
      ["rayscope diff main.rayscope pr.rayscope --markdown", "Write a summary for a pull request."],
      ["rayscope diff good.rayscope bad.rayscope --picture where.png", "Find why a picture went wrong."],
      [
        "rayscope diff before.rayscope after.rayscope --full --no-replay",
        "Compare the time of every pass. `capture --timing-frames` sets the number of samples.",
      ],
    ),
  )
  .action(async (beforeName, afterName, { sample: sampleRays, replay, full, json, markdown, picture }) => {
    const { diff, outcomesPng } = await import("../../library/diff.ts");
    const { diffLines, diffMarkdown } = await import("../reports/diff.ts");

    const input = picture && [beforeName, afterName].find((name) => isSameFile(name, picture));
    if (input)
      throw new InputError(`${picture}: the picture would overwrite a capture. Give it another name.`);
    const [before, after] = [await openFile(beforeName), await openFile(afterName)];
    const pool = poolFor(before, after);
    const report = await withProgress("Replaying", (onProgress) =>
      diff(before, after, {
        names: [beforeName, afterName],
        replay,
        sampleRays,
        pool,
        onProgress,
        map: Boolean(picture),
      }),
    );
    if (json) printJson({ ...report, outcomes: report.outcomes && { ...report.outcomes, map: undefined } });
    else printLines((markdown ? diffMarkdown : diffLines)(report, { beforeName, afterName, full }));
    printWarnings(report.warnings);
    if (!picture) return;
    const png = outcomesPng(report.outcomes);
    await writeFileAtomically(picture, async (file) => file.write(png));
    printNote(`wrote ${picture}`);
  });
