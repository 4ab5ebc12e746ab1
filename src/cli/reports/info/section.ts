import type { Capture } from "../../../model/capture.ts";

export interface SectionOptions {
  /** The most rows that a table prints. JSON always has all. */
  rowLimit: number;
  /** Asks for figures that are slow to get, such as those of modelled trees. */
  full: boolean;
}

/** One part of `rayscope info`: the keys it adds to the JSON, and its lines for a terminal (none without data). */
export type InfoSection = (
  capture: Capture,
  options: SectionOptions,
) => Promise<{ json: Record<string, unknown>; lines: string[] }>;
