// The dispatches of a file.

import { sumOf } from "../../../model/collections.ts";
import { type DispatchIndex, NONE, type Size3 } from "../../../model/common.ts";
import { type Dispatch, launchCount, sampledSize } from "../../../model/dispatches.ts";
import { type RayBatch, RayKind } from "../../../model/rays.ts";
import { counted, formatCount, formatSize } from "../../../model/units.ts";
import type { WarningLog } from "../../../model/warnings.ts";
import type { Chunk, RdfFile } from "../../rdf/file.ts";
import { canHold } from "../../zstd/decompress.ts";
import { ChunkName, HISTORY_VERSION, isNewerThan } from "../chunks.ts";
import type { Labels } from "../labels.ts";
import type { DispatchNote, Notes, TokenSummary, TokenTotals } from "../notes.ts";
import type { Producer } from "../structures/memory.ts";
import type { StructureStore } from "../structures/store.ts";
import { type AssemblerSettings, type CountedBatch, RayAssembler } from "./assembler.ts";
import { decodeMetadata, type Metadata } from "./metadata.ts";
import { type Scan, type ScanThread, scanTokens } from "./scan.ts";
import { LAUNCH_MASK, PayloadWords } from "./tokens.ts";
import { untangle } from "./untangle.ts";

const MAX_LAUNCHES = LAUNCH_MASK + 1;
const MAX_PROBED_DISPATCHES = 4;
// Fewer bytes of tokens are scanned sooner than a thread starts.
const MIN_BYTES_FOR_THREAD = 32 << 20;
const NO_SIZE: Size3 = [0, 0, 0];

/** The scan of a dispatch, or the part of one that rayscope noted. */
type Totals = TokenTotals & Partial<Scan> & { tlasAddresses: bigint[] };

/** What is known of a dispatch before its tokens are read. */
interface Listed {
  metadata: Metadata;
  chunk: Chunk | undefined;
  note: DispatchNote | undefined;
}

/** The full size and scale that rayscope noted, if they lead to the size that is stored. */
function geometryOf(
  storedSize: Size3,
  note: DispatchNote | undefined,
): Pick<AssemblerSettings, "storedSize" | "size" | "resolutionScale"> {
  const fits =
    note &&
    launchCount(note.size) < NONE &&
    sampledSize(note.size, note.resolutionScale).every((count, axis) => count === storedSize[axis]);
  return {
    storedSize,
    size: fits ? note.size : storedSize,
    resolutionScale: fits ? note.resolutionScale : 1,
  };
}

export class HistoryStore {
  readonly dispatches: Dispatch[] = [];
  readonly #file: RdfFile;
  readonly #structures: StructureStore;
  readonly #log: WarningLog;
  readonly #streams: { chunk: Chunk | undefined; settings: AssemblerSettings }[] = [];
  readonly #listed: Listed[] = [];
  #started: { producer: Producer; scans: Promise<Scan[]> } | undefined;
  #countsFromTMin: Promise<boolean> | undefined;

  constructor(file: RdfFile, structures: StructureStore, log: WarningLog) {
    this.#file = file;
    this.#structures = structures;
    this.#log = log;
  }

  /** Lists the dispatches, and starts to scan a driver's rays on `thread`. The structures need not be loaded. */
  async start(notes: Notes | undefined, thread?: ScanThread): Promise<void> {
    const metadataChunks = this.#file.named(ChunkName.metadata);
    const tokenChunks = this.#file.named(ChunkName.tokens);
    for (let index = 0; index < Math.max(metadataChunks.length, tokenChunks.length); index++) {
      const metadata = await this.#readMetadata(index, metadataChunks.at(index));
      const chunk = this.#usableTokens(index, tokenChunks.at(index));
      this.#listed.push({ metadata, chunk, note: notes?.dispatches[index] });
    }
    if (!thread || notes || sumOf(tokenChunks, ({ plainBytes }) => plainBytes) < MIN_BYTES_FOR_THREAD) return;
    const producer = await this.#structures.likelyProducer();
    const scans = thread(
      this.#listed.map(({ chunk }, index) => ({ chunk, settings: this.#settingsOf(index, producer) })),
    );
    // A failure is reported where the scans are awaited.
    scans.catch(() => {});
    this.#started = { producer, scans };
  }

  async load(labels: Labels, isExported: boolean): Promise<void> {
    const scans = await this.#started?.scans;
    const areValid = this.#started?.producer === this.#structures.producer;
    for (const [index, listed] of this.#listed.entries()) {
      const { marker } = listed.metadata;
      await this.#add(
        listed,
        marker && labels.markerAt(marker),
        isExported,
        areValid ? scans?.[index] : undefined,
      );
    }
  }

  async *rays(dispatch: DispatchIndex): AsyncIterable<RayBatch> {
    const { chunk, settings } = this.#streams[dispatch];
    const { hasDriverCounters } = this.dispatches[dispatch];
    this.#countsFromTMin ??= this.#probeDistances();
    const countsFromTMin = await this.#countsFromTMin;
    const assembler = new RayAssembler({
      ...settings,
      countsFromTMin,
      isFinalPass: true,
      tlasAt: (address) => this.#structures.tlasAt(address),
    });
    for await (const batch of this.#batches(chunk, assembler)) {
      for (const rows of assembler.takeTangles(batch)) await untangle(this.#structures, batch, rows);
      const { iterations: _iterations, instancesEntered: _instancesEntered, ...uncounted } = batch;
      yield hasDriverCounters ? batch : uncounted;
    }
  }

  /** A setting of AMD's driver turns its shift by tMin off. Only the misses of traces show that. */
  async #probeDistances(): Promise<boolean> {
    if (this.#structures.producer !== "amd") return false;
    const traces = this.#streams.filter(
      ({ chunk, settings }) => chunk?.plainBytes && settings.kind === RayKind.trace,
    );
    for (const { chunk, settings } of traces.slice(0, MAX_PROBED_DISPATCHES)) {
      const assembler = new RayAssembler({ ...settings, isFinalPass: true });
      for await (const _first of this.#batches(chunk, assembler)) break;
      if (assembler.hasMissAtTMax) return false;
    }
    return true;
  }

  #batches(chunk: Chunk | undefined, assembler: RayAssembler): AsyncIterable<CountedBatch> {
    return assembler.assemble(chunk ? this.#file.pieces(chunk) : []);
  }

  async #readMetadata(index: DispatchIndex, chunk: Chunk | undefined): Promise<Metadata> {
    const metadata = chunk && decodeMetadata(await this.#file.data(chunk));
    if (metadata && launchCount(metadata.size) <= MAX_LAUNCHES) return metadata;
    this.#log.add(
      "file-damaged",
      `The metadata of dispatch ${index} is ${chunk ? `damaged, at offset ${chunk.dataOffset}` : "missing"}. ` +
        "Its size was taken from its rays.",
    );
    return { kind: "ray-tracing", lostBytes: 0, ...metadata, size: NO_SIZE };
  }

  #usableTokens(index: DispatchIndex, chunk: Chunk | undefined): Chunk | undefined {
    if (chunk && !isNewerThan(chunk.version, HISTORY_VERSION)) return chunk;
    const cause = chunk
      ? `at offset ${chunk.dataOffset} need a newer rayscope`
      : "are missing from the index";
    this.#log.add("file-damaged", `The rays of dispatch ${index} ${cause}.`);
    return undefined;
  }

  /** The totals that rayscope noted as it wrote the tokens, if these are unchanged. */
  async #recall(
    index: DispatchIndex,
    chunk: Chunk | undefined,
    summary: TokenSummary | undefined,
  ): Promise<Totals | undefined> {
    if (!chunk || chunk.storedBytes !== summary?.storedBytes) return undefined;
    const { rayCount, hitCount, missCount, unknownCount } = summary.rays;
    const fits =
      rayCount * PayloadWords.begin * 4 <= chunk.plainBytes && canHold(chunk.storedBytes, chunk.plainBytes);
    if (!fits || rayCount !== hitCount + missCount + unknownCount) return undefined;
    if ((await this.#file.checksum(chunk)) !== summary.checksum) {
      this.#log.add(
        "file-damaged",
        `The rays of dispatch ${index}, at offset ${chunk.dataOffset}, have changed since they were written, so some may be wrong. Copy the file again.`,
      );
      return undefined;
    }
    return summary;
  }

  #settingsOf(dispatch: DispatchIndex, producer: Producer): AssemblerSettings {
    const { metadata, chunk, note } = this.#listed[dispatch];
    return {
      ...geometryOf(metadata.size, note),
      dispatch,
      kind: metadata.kind === "ray-tracing" ? RayKind.trace : RayKind.query,
      producer,
      countsFromTMin: false,
      tokenBytes: chunk?.plainBytes ?? 0,
      isFinalPass: false,
    };
  }

  async #scan(chunk: Chunk | undefined, settings: AssemblerSettings, done?: Scan): Promise<Totals> {
    const scan = done ?? (await scanTokens(this.#file, { chunk, settings }));
    for (const { code, message } of scan.warnings) this.#log.add(code, message);
    return { ...scan, tlasAddresses: [...scan.tlasUses.keys()] };
  }

  async #add(
    { metadata: { lostBytes, marker: _marker, ...metadata }, chunk, note }: Listed,
    label: string | undefined,
    isExported: boolean,
    done: Scan | undefined,
  ): Promise<void> {
    const index = this.dispatches.length;
    let settings = this.#settingsOf(index, this.#structures.producer);
    const summary = settings.size === note?.size ? note.summary : undefined;
    let scan = (await this.#recall(index, chunk, summary)) ?? (await this.#scan(chunk, settings, done));
    // The driver does not know the size of an indirect dispatch or of a draw.
    const [width, height, depth] = scan.extent ?? NO_SIZE;
    if (launchCount(metadata.size) === 0 && width > 0 && width * height * depth <= MAX_LAUNCHES) {
      settings = { ...settings, ...geometryOf([width, height, depth], undefined) };
      scan = await this.#scan(chunk, settings);
    }
    const { faults, rays: totals, steps, tlasUses = [] } = scan;
    const tlasBuilds = new Set(scan.tlasAddresses.map((address) => this.#structures.tlasAt(address)));
    tlasBuilds.delete(NONE);
    const isModelled = note?.modelled ?? isExported;
    const estimatedLoss =
      lostBytes > 0 ? Math.ceil((lostBytes * totals.rayCount) / (settings.tokenBytes || 1)) : 0;
    const dispatch: Dispatch = {
      ...metadata,
      ...totals,
      sequence: this.#structures.builds.length + index,
      size: settings.size,
      resolutionScale: settings.resolutionScale,
      lostRayCount: note?.lostRayCount ?? estimatedLoss,
      tlasBuilds: [...tlasBuilds].sort((a, b) => a - b),
      hasDriverCounters: !isModelled && steps.rayCount > 0,
      steps: steps.rayCount > 0 ? { provenance: isModelled ? "modelled" : "measured", ...steps } : undefined,
      label,
    };
    this.dispatches.push(dispatch);
    this.#streams.push({ chunk, settings });
    if (lostBytes > 0 || dispatch.lostRayCount > 0) {
      const loss = lostBytes > 0 ? `${formatCount(lostBytes)} bytes of history, or about ` : "";
      this.#log.add(
        "rays-lost",
        `Dispatch ${index} lost ${loss}${counted(dispatch.lostRayCount, "ray")}. Capture again with a larger ray buffer.`,
        dispatch.lostRayCount,
      );
    }
    if (!faults) return;
    // Address 0 is Vulkan's null structure, which every ray misses.
    const withoutTlas = sumOf([...tlasUses], ([address, { rayCount }]) =>
      address && this.#structures.tlasAt(address) === NONE ? rayCount : 0,
    );
    // AMD's driver says when its buffer was full, and cuts it anywhere. Otherwise a query may be abandoned, and
    // so have no end, or be asked to proceed after its end, and so have two.
    const explained = lostBytes > 0 ? { cutBytes: 0 } : { unfinished: 0, strayEnds: 0 };
    const isAmd = settings.producer === "amd";
    this.#warnOfFaults(index, chunk?.dataOffset ?? 0, { ...faults, withoutTlas, ...(isAmd && explained) });
  }

  #warnOfFaults(
    index: DispatchIndex,
    offset: number,
    faults: Scan["faults"] & { withoutTlas: number },
  ): void {
    const warn = (code: string, count: number, message: (rays: string) => string): void => {
      if (count > 0) this.#log.add(code, `Dispatch ${index} ${message(counted(count, "ray"))}`, count);
    };
    const where = `in the chunk at offset ${offset}`;
    const size = formatSize(this.dispatches[index].size);
    warn(
      "file-damaged",
      faults.outside,
      (rays) => `has ${rays} outside its size of ${size}, ${where}; skipped.`,
    );
    warn("file-damaged", Math.sign(faults.cutBytes), () => `ends inside a token, ${where}.`);
    warn(
      "rays-lost",
      faults.outside + faults.waves > 0 ? 0 : faults.strayEnds,
      (rays) => `has the ends of ${rays} without their beginnings, ${where}; skipped.`,
    );
    warn("rays-lost", faults.waves, () => "logs rays a wave at a time, which rayscope cannot read; skipped.");
    warn(
      "rays-unfinished",
      faults.unfinished,
      (rays) =>
        `has ${rays} without an end, ${where}, so their outcome is unknown. Capture again with a larger ray buffer.`,
    );
    warn(
      "launches-share-ids",
      faults.sharedId,
      (rays) =>
        `has ${rays} whose launches share an id, so its picture is sheared and the counters of misses may be swapped. ` +
        "Choose a RADV_RRA_TRACE_RESOLUTION_SCALE that divides the width and height.",
    );
    warn(
      "tlas-missing",
      faults.withoutTlas,
      (rays) => `has ${rays} whose TLAS is not in the file. They cannot be replayed.`,
    );
  }
}
