import type { Format } from "../format.ts";
import { isRdf } from "./rdf.ts";

export const rraFormat: Format = {
  reader: {
    name: "rra",
    detect: isRdf,
    read: async (source) => (await import("./read.ts")).readRra(source),
  },
  writers: [],
};
