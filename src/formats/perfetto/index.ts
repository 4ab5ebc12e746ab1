import type { Format } from "../format.ts";

export const perfettoFormat: Format = { writers: [] };
