import { type ByteSource, decodeText } from "../../model/bytes.ts";
import type { Capture } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import { formatBytes } from "../../model/units.ts";
import { DETECTION_BYTES } from "../format.ts";
import { EventPairer } from "./pairing.ts";
import { CSV_HEADING, parseCsv } from "./parse-csv.ts";
import { parseJson } from "./parse-json.ts";
import { parseText } from "./parse-lines.ts";

export const MAX_LOG_BYTES = 256 << 20;

const FORMS = [
  { sign: /\+----- NS -----\+|\d{16} +[+-]\d+: \w/, parse: parseText },
  { sign: /"batches"\s*:\s*\[|"time_ns"\s*:\s*"\d+",\s*"params"/, parse: parseJson },
  { sign: CSV_HEADING, parse: parseCsv },
  { sign: /^\d+,\d+,\d+,\w*(begin|end)_\w+,/im, parse: parseCsv },
] as const;

/** The form whose sign comes first, as a label or the program's own output may hold that of another. */
export function detectForm(head: string): (typeof FORMS)[number] | undefined {
  const found = FORMS.map((form) => ({ form, at: head.search(form.sign) })).filter(({ at }) => at >= 0);
  return found.sort((a, b) => a.at - b.at)[0]?.form;
}

export async function readLog(source: ByteSource): Promise<Capture> {
  const text = decodeText(await source.read(0, MAX_LOG_BYTES));
  const form = detectForm(text.slice(0, DETECTION_BYTES));
  if (!form) throw new InputError("not a u_trace log. Record one with MESA_GPU_TRACES=print.");
  const log = new EventPairer();
  if (source.sizeBytes > MAX_LOG_BYTES) {
    log.warnings.add(
      "log-too-long",
      `Only the first ${formatBytes(MAX_LOG_BYTES)} of the log were read. Split it between frames to read the rest.`,
    );
  }
  form.parse(text, log);
  return log.finish();
}
