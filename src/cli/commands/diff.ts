import { Command, Option } from "@commander-js/extra-typings";
import { examples, wholeNumber } from "../terminal/options.ts";
import { printJson, printLines, printWarnings } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";

// The diff says these in its own words: in a warning, or beside each time.
const RESTATED_WARNINGS = ["rays-lost", "cold-frame"];

export const diffCommand = new Command("diff")
  .summary("compare two captures, and name the object behind a change")
  .description("compare two captures' rays, work, memory and time, and name the object behind a change")
  .argument("<before>", "a capture in any supported format")
  .argument("<after>", "a later one")
  .option("--full", "print every row, also those that did not change")
  .option("--sample <rays>", "estimate the modelled figures from about this many rays", wholeNumber(1))
  .option("--no-replay", "leave out the modelled figures, which is much faster")
  .option("--json", "print JSON")
  .addOption(new Option("--markdown", "print Markdown, for a pull request").conflicts("json"))
  .addHelpText(
    "after",
    examples(
      ["rayscope diff before.rayscope after.rayscope", "See what a change did."],
      ["rayscope diff main.rayscope pr.rayscope --markdown", "Write a summary for a pull request."],
      [
        "rayscope diff before.rayscope after.rayscope --full --no-replay",
        "Compare the time of every pass. `capture --timing-frames` sets the number of samples.",
      ],
    ),
  )
  .action(async (beforeName, afterName, options) => {
    const { openFile } = await import("../../node/files.ts");
    const { profileWithReplay } = await import("../../node/profile.ts");
    const { diffProfiles, profileCapture } = await import("../../analysis/diff/index.ts");
    const { diffLines, diffMarkdown } = await import("../reports/diff.ts");

    const names = [beforeName, afterName];
    const captures = [await openFile(beforeName), await openFile(afterName)];
    const profiles = [];
    for (const [at, capture] of captures.entries()) {
      const profile = options.replay ? profileWithReplay : profileCapture;
      profiles.push(
        await withProgress(`Replaying ${at + 1} of 2`, (onProgress) =>
          profile(capture, { sampleRays: options.sample, onProgress }),
        ),
      );
    }
    const diff = diffProfiles(profiles[0], profiles[1]);
    for (const [at, { warnings }] of captures.entries()) {
      for (const warning of warnings.filter(({ code }) => !RESTATED_WARNINGS.includes(code))) {
        diff.warnings.push({ ...warning, message: `${names[at]}: ${warning.message}` });
      }
    }

    const view = { beforeName, afterName, full: options.full };
    if (options.json) printJson(diff);
    else printLines(options.markdown ? diffMarkdown(diff, view) : diffLines(diff, view));
    printWarnings(diff.warnings);
  });
