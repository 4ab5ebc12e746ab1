import type { Format } from "../format.ts";
import { isRdf } from "../rdf/file.ts";

export const rraFormat: Format = {
  reader: {
    name: "rra",
    detect: isRdf,
    read: async (...args) => (await import("./read.ts")).readRra(...args),
  },
  writers: [
    {
      extensions: [".rra"],
      description: "structures and rays, for Radeon Raytracing Analyzer",
      write: async (...args) => (await import("./write.ts")).writeRra(...args),
    },
  ],
};
