import type { Format } from "../format.ts";

export const perfettoFormat: Format = {
  reader: {
    name: "perfetto",
    detect: async (head) => (await import("./packets.ts")).looksLikeTrace(head),
    read: async (source) => (await import("./read.ts")).readTrace(source),
  },
  writers: [
    {
      extensions: [".pftrace", ".perfetto-trace"],
      description: "times as a Perfetto trace",
      write: async (capture, sink) => (await import("./write.ts")).writeTrace(capture, sink),
    },
  ],
};
