import type { Format } from "../format.ts";
import { looksLikeTrace } from "./packets.ts";
import { readTrace } from "./read.ts";
import { writeTrace } from "./write.ts";

export const perfettoFormat: Format = {
  reader: { name: "perfetto", detect: looksLikeTrace, read: readTrace },
  writers: [
    {
      extensions: [".pftrace", ".perfetto-trace"],
      description: "times as a Perfetto trace",
      write: writeTrace,
    },
  ],
};
