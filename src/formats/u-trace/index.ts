import { decodeText } from "../../model/bytes.ts";
import type { Format } from "../format.ts";

export const uTraceFormat: Format = {
  reader: {
    name: "u_trace",
    detect: async (head) => (await import("./read.ts")).detectForm(decodeText(head)) !== undefined,
    read: async (source) => (await import("./read.ts")).readLog(source),
  },
  writers: [
    {
      extensions: [".txt", ".log"],
      description: "times as a Mesa u_trace text log",
      write: async (capture, sink) => (await import("./write.ts")).writeTextLog(capture, sink),
    },
    {
      extensions: [".json"],
      description: "times as a Mesa u_trace JSON log",
      write: async (capture, sink) => (await import("./write.ts")).writeJsonLog(capture, sink),
    },
  ],
};
