import type { Format } from "../format.ts";

export const rraFormat: Format = { writers: [] };
