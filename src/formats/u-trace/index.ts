import { decodeText } from "../../model/bytes.ts";
import type { Format } from "../format.ts";
import { detectForm, readLog } from "./read.ts";
import { writeJsonLog, writeTextLog } from "./write.ts";

export const uTraceFormat: Format = {
  reader: {
    name: "u_trace",
    detect: (head) => detectForm(decodeText(head)) !== undefined,
    read: readLog,
  },
  writers: [
    { extensions: [".txt", ".log"], description: "times as a Mesa u_trace text log", write: writeTextLog },
    { extensions: [".json"], description: "times as a Mesa u_trace JSON log", write: writeJsonLog },
  ],
};
