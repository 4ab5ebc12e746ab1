import type { ByteSink, ByteSource } from "../model/bytes.ts";
import type { Capture, FormatName } from "../model/capture.ts";
import type { BuildIndex, DispatchIndex } from "../model/common.ts";
import type { RayBatch } from "../model/rays.ts";
import type { Tree } from "../model/tree.ts";
import type { Warning } from "../model/warnings.ts";
import type { ScanThread } from "./rra/history/scan.ts";

export interface ReadOptions {
  /** Lets the rays of an .rra file be counted while its structures are decoded. */
  scanThread?: ScanThread;
}

export interface FormatReader {
  name: FormatName;
  /** Decides from the first `DETECTION_BYTES` of the file or from an index in it, never from its name. */
  detect(head: Uint8Array, source: ByteSource): boolean | Promise<boolean>;
  /** Keeps what is readable and warns of the rest. Throws `InputError` where nothing is. */
  read(source: ByteSource, options?: ReadOptions): Promise<Capture>;
}

export const DETECTION_BYTES = 1 << 20;

/** Trees and step counts for a writer that needs them: the driver's where the capture has them, else modelled. */
export interface Traversal {
  tree(build: BuildIndex): Promise<Tree>;
  /** The rays of a dispatch, with `iterations` and `instancesEntered` present. */
  countedRays(dispatch: DispatchIndex): AsyncIterable<RayBatch>;
}

export interface WriteContext {
  /** Starts a replay on first use, so formats that need none pay nothing. */
  traversal(): Promise<Traversal>;
}

export interface FormatWriter {
  /** Lower case, with the dot. */
  extensions: readonly string[];
  /** A few words for help texts. */
  description: string;
  /** Returns warnings about what the format cannot hold. Throws `InputError` where it can hold nothing. */
  write(capture: Capture, sink: ByteSink, context: WriteContext): Promise<Warning[]>;
}

export interface Format {
  reader?: FormatReader;
  writers: readonly FormatWriter[];
}
