import { Command } from "@commander-js/extra-typings";
import { repeatable } from "../terminal/options.ts";

/** A command that takes a capture and changes to its scene. `chooseWhatIfs` reads the options. */
export const commandWithWhatIfs = (name: string) =>
  new Command(name)
    .argument("<file>", "a capture with rays and structures")
    .optionsGroup(
      "What-ifs (each takes names, patterns with *, 'BLAS 3' or 'instance 4-9', joined by commas):",
    )
    .option("--split <blas>", "cut it into parts with small boxes", repeatable)
    .option(
      "--merge <instances>",
      "build them as one BLAS; a BLAS's name means all its instances",
      repeatable,
    )
    .option("--align <blas>", "turn its mesh onto its principal axes", repeatable)
    .option("--split-triangles <blas>", "remesh its thin triangles", repeatable)
    .option("--drop-degenerate <blas>", "leave out its triangles with no area", repeatable)
    .option("--opaque <blas>", "mark its geometry opaque", repeatable)
    .option("--drop <instances>", "leave them out of the TLAS", repeatable)
    .option("--rebuild <structure>", "build it in full where it was refitted", repeatable)
    .option("--fast-trace <structure>", "build it for fast tracing", repeatable)
    .option("--first-hit", "end rays that skip the closest-hit shader at their first hit");
