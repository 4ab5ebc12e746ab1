import { extname } from "node:path";
import { Command } from "@commander-js/extra-typings";
import { WRITERS } from "../../formats/table.ts";
import { InputError } from "../../model/errors.ts";
import { formatBytes } from "../../model/units.ts";
import { openFile, writeFileAtomically } from "../../node/files.ts";
import { printNote, printWarnings } from "../output.ts";

export const exportCommand = new Command("export")
  .description("write a capture in another format")
  .argument("<file>", "a capture in any supported format")
  .requiredOption("-o, --output <file>", "the file to write; its extension chooses the format")
  .action(async (path, { output }) => {
    const writer = WRITERS.find(({ extensions }) => extensions.includes(extname(output).toLowerCase()));
    if (!writer) {
      const known = WRITERS.flatMap(({ extensions }) => extensions).join(", ");
      throw new InputError(`${output}: the extension names no format. Use one of ${known}.`);
    }
    const capture = await openFile(path);
    await writeFileAtomically(output, async (file) => {
      const traversal = () => Promise.reject(new InputError("this format needs a replay"));
      const warnings = await writer.write(capture, file, { traversal });
      printWarnings([...capture.warnings, ...warnings]);
      printNote(`wrote ${output} (${formatBytes(file.sizeBytes)})`);
    });
  });
