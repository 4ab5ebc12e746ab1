import type { Format } from "../format.ts";

export const rgpFormat: Format = { writers: [] };
