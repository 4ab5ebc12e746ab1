import { Command, Option } from "@commander-js/extra-typings";
import { InputError } from "../../model/errors.ts";
import { openFile } from "../../node/files.ts";
import { poolFor } from "../../node/threads.ts";
import { printAsCsv, printAsJson, printAsTable, printTables } from "../reports/query.ts";
import { examples } from "../terminal/options.ts";
import { printWarnings } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";

export const queryCommand = new Command("query")
  .summary("run SQL on a capture")
  .description("run SQL on a capture's structures, triangles, rays, pipelines and times")
  .argument("<file>", "a capture in any supported format")
  .argument("[sql]", "in DuckDB's dialect; without it, the tables and columns are listed")
  .option("--json", "print an array of rows")
  .addOption(new Option("--csv", "print CSV").conflicts("json"))
  .allowExcessArguments()
  // SQL may start with a comment, which looks like an option.
  .allowUnknownOption()
  .addHelpText(
    "after",
    examples(
      ["rayscope query frame.rayscope", "List the tables and their columns."],
      [
        'rayscope query frame.rayscope "SELECT outcome, count(*) FROM rays GROUP BY ALL"',
        "Count hits and misses.",
      ],
      [
        'rayscope query frame.rayscope "SELECT blas_name, avg(modelled_steps) FROM rays GROUP BY ALL"',
        "Replay the rays, and see what those that end on each BLAS cost.",
      ],
    ),
  )
  .action(async (path, sql, format, command) => {
    const option = command.args.find((word) => /^--?[a-z]\S*$/i.test(word));
    if (option) command.error(`unknown option '${option}'`);
    if (command.args.length > 2) throw new InputError("Put the SQL in quotes, so that it is one argument.");
    const capture = await openFile(path);
    if (sql === undefined) {
      const { listTables } = await import("../../library/list-tables.ts");
      await printTables(listTables(capture), format);
    } else {
      const { streamQuery } = await import("../../node/stream-query.ts");
      const print = format.json ? printAsJson : format.csv ? printAsCsv : printAsTable;
      await streamQuery(
        capture,
        sql,
        { pool: poolFor(capture), whileLoading: (load) => withProgress("Loading", load) },
        print,
      );
    }
    printWarnings(capture.warnings, { showsTimes: /\bspans\b/i.test(sql ?? "") });
  });
