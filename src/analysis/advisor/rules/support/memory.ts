import { sumOf } from "../../../../model/collections.ts";
import type { Provenance } from "../../../../model/common.ts";
import type { Saving, Severity, Share } from "../../findings.ts";
import type { Context, Version } from "./context.ts";

// About what the modelled trees take, for files that hold no sizes.
const MODELLED_BYTES_PER_PRIMITIVE = 84;
const MODELLED_BYTES_PER_STRUCTURE = 256;
const WARNING_SHARE = 0.1;

/** The memory of the structures that rays last saw: the driver's sizes where the file has them. */
export class Memory {
  readonly provenance: Provenance;
  readonly totalBytes: number;
  readonly #context: Context;

  constructor(context: Context) {
    const resident = [...context.blases, ...context.tlases];
    const hasSizes = resident.every(
      ({ structure }) => context.capture.structures[structure].sizeBytes !== undefined,
    );
    this.#context = context;
    this.provenance = hasSizes ? "measured" : "modelled";
    this.totalBytes = this.bytesOf(resident);
  }

  bytesOf(versions: readonly Version[]): number {
    return sumOf(versions, ({ structure, primitiveCount }) =>
      this.provenance === "measured"
        ? (this.#context.capture.structures[structure].sizeBytes ?? 0)
        : MODELLED_BYTES_PER_STRUCTURE + primitiveCount * MODELLED_BYTES_PER_PRIMITIVE,
    );
  }

  costOf(versions: readonly Version[]): Share {
    return {
      resource: "memory",
      share: this.bytesOf(versions) / (this.totalBytes || 1),
      provenance: this.provenance,
    };
  }

  savingOf(bytes: number, provenance = this.provenance): Saving {
    return {
      resource: "memory",
      share: bytes / (this.totalBytes || 1),
      bytes: Math.round(bytes),
      provenance,
    };
  }
}

export function memorySeverity({ share, bytes = 0 }: Saving, minWarningBytes: number): Severity {
  return share >= WARNING_SHARE && bytes >= minWarningBytes ? "warning" : "hint";
}
