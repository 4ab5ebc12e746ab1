import { RayscopeWriter } from "../formats/rayscope/writer.ts";
import type { ByteSink } from "../model/bytes.ts";
import type { CaptureTables } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import type { CaptureSink, Journal } from "../model/sink.ts";
import { removeAtEnd } from "../vulkan/process/janitor.ts";
import { PendingFile, type Replacing } from "./pending-file.ts";

/** Disk space set aside for the last tables, which say what fitted. */
const RESERVE_BYTES = 4 << 20;

/**
 * A .rayscope file being recorded. It takes its name at the first commit, and opens from then on, whatever happens.
 * If the disk fills, it keeps what was written and says so in the capture.
 */
export interface CaptureFile extends CaptureSink<CaptureTables> {
  journal: Journal;
  /** Closes the file, and removes it unless something was committed. */
  discard(): void;
}

/** The system's refusal, as against a limit of the format. */
function isDiskError(error: unknown): error is InputError {
  return error instanceof InputError && error.cause !== undefined;
}

function reserveSpace(path: string): PendingFile {
  const reserve = new PendingFile(path);
  reserve.unlink();
  try {
    reserve.write(new Uint8Array(RESERVE_BYTES));
  } catch (error) {
    // A disk too small for the reserve may still hold a small capture.
    if (!isDiskError(error)) throw error;
  }
  return reserve;
}

export async function createCaptureFile(path: string, replacing?: Replacing): Promise<CaptureFile> {
  // This also refuses a bad path before the program starts. The file itself waits for something to hold.
  const reserve = reserveSpace(path);
  let pending: PendingFile | undefined;
  let removePartial: (() => void) | undefined;
  const file = (): PendingFile => {
    pending ??= new PendingFile(path, replacing);
    removePartial ??= removeAtEnd(pending.temporaryPath);
    return pending;
  };
  const bytes: ByteSink = {
    write: (part) => file().write(part),
    patch: (at, part) => file().patch(at, part),
  };
  const writer = await RayscopeWriter.create(bytes);
  let failure: InputError | undefined;
  let committed: CaptureTables | undefined;

  /** After one write has failed, none follows: it could name what is missing. */
  const attempt = (write: () => unknown): boolean => {
    try {
      if (!failure) write();
    } catch (error) {
      if (!isDiskError(error)) throw error;
      failure = error;
    }
    return !failure;
  };
  const withCause = (tables: CaptureTables, cause = failure): CaptureTables => {
    const warning = cause && { code: "disk-full", message: `The capture stops short. ${cause.message}` };
    return warning ? { ...tables, warnings: [warning, ...tables.warnings] } : tables;
  };

  return {
    writeGeometry: (contentHash, geometries) => attempt(() => writer.writeGeometry(contentHash, geometries)),
    writeInstances: (build, instances) => attempt(() => writer.writeInstances(build, instances)),
    writeTree: (build, tree) => attempt(() => writer.writeTree(build, tree)),
    writePicture: (position, picture) => attempt(() => writer.writePicture(position, picture)),
    writeRays: (batch) => attempt(() => writer.writeRays(batch)),
    journal: {
      writeEvents: (events) => attempt(() => writer.journal.writeEvents(events)),
      writeCompressedRays: (dispatch, rays) =>
        attempt(() => writer.journal.writeCompressedRays(dispatch, rays)),
      commit: (tables) =>
        attempt(() => {
          writer.journal.commit(tables);
          file().publish();
          committed = tables;
        }),
    },
    finish(tables) {
      reserve.discard();
      try {
        const saved = writer.finish(withCause(tables));
        file().commit();
        removePartial?.();
        return saved;
      } catch (error) {
        if (!committed || !isDiskError(error)) throw error;
        return withCause(committed, error);
      }
    },
    discard() {
      reserve.discard();
      pending?.discard();
      removePartial?.();
    },
  };
}
