import type { Format } from "../format.ts";

export const rayscopeFormat: Format = { writers: [] };
