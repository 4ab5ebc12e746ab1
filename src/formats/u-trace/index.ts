import type { Format } from "../format.ts";

export const uTraceFormat: Format = { writers: [] };
