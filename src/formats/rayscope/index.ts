import { startsWith } from "../../model/bytes.ts";
import type { Format } from "../format.ts";
import { FILE_MAGIC } from "./chunks.ts";

export const rayscopeFormat: Format = {
  reader: {
    name: "rayscope",
    detect: (head) => startsWith(head, FILE_MAGIC),
    read: async (source) => (await import("./reader.ts")).readRayscope(source),
  },
  writers: [
    {
      extensions: [".rayscope"],
      description: "rayscope's own compressed format",
      async write(capture, sink) {
        await (await import("./writer.ts")).writeRayscope(capture, sink);
        return [];
      },
    },
  ],
};
