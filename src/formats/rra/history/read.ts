// The dispatches of a file. A driver stores no totals, so opening it passes over all tokens once.

import { type BuildIndex, type DispatchIndex, NONE, type Size3 } from "../../../model/common.ts";
import { addRayTotals, type Dispatch, launchCount, sampledSize } from "../../../model/dispatches.ts";
import { type RayBatch, RayKind } from "../../../model/rays.ts";
import { counted, formatCount, formatSize } from "../../../model/units.ts";
import type { WarningLog } from "../../../model/warnings.ts";
import type { Chunk, RdfFile } from "../../rdf/file.ts";
import { canHold } from "../../zstd.ts";
import { ChunkName, HISTORY_VERSION, isNewerThan } from "../chunks.ts";
import type { Labels } from "../labels.ts";
import {
  type DispatchNote,
  emptyTokenTotals,
  type Notes,
  type TokenSummary,
  type TokenTotals,
} from "../notes.ts";
import type { StructureStore } from "../structures/store.ts";
import { type AssemblerSettings, type CountedBatch, RayAssembler } from "./assembler.ts";
import { decodeMetadata, type Metadata } from "./metadata.ts";
import { LAUNCH_MASK, PayloadWords } from "./tokens.ts";
import { untangle } from "./untangle.ts";

const MAX_LAUNCHES = LAUNCH_MASK + 1;
const MAX_PROBED_DISPATCHES = 4;
const NO_SIZE: Size3 = [0, 0, 0];

interface Scan extends TokenTotals {
  tlasBuilds: Iterable<BuildIndex>;
  /** Absent where the tokens were not passed over. */
  assembler?: RayAssembler;
}

function addSteps(steps: Scan["steps"], batch: CountedBatch): void {
  const { count, iterations, instancesEntered } = batch;
  let rayCount = 0;
  let iterationSum = 0;
  let instanceSum = 0;
  for (let row = 0; row < count; row++) {
    if (iterations[row] === NONE) continue;
    rayCount++;
    iterationSum += iterations[row];
    instanceSum += instancesEntered[row];
  }
  steps.rayCount += rayCount;
  steps.iterations += iterationSum;
  steps.instancesEntered += instanceSum;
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
  #countsFromTMin: Promise<boolean> | undefined;

  constructor(file: RdfFile, structures: StructureStore, log: WarningLog) {
    this.#file = file;
    this.#structures = structures;
    this.#log = log;
  }

  async load(labels: Labels, notes: Notes | undefined): Promise<void> {
    const metadataChunks = this.#file.named(ChunkName.metadata);
    const tokenChunks = this.#file.named(ChunkName.tokens);
    for (let index = 0; index < Math.max(metadataChunks.length, tokenChunks.length); index++) {
      const metadata = await this.#readMetadata(index, metadataChunks.at(index));
      const chunk = this.#usableTokens(index, tokenChunks.at(index));
      const label = metadata.marker && labels.markerAt(metadata.marker);
      await this.#add(metadata, chunk, label, notes?.dispatches[index], notes !== undefined);
    }
  }

  async *rays(dispatch: DispatchIndex): AsyncIterable<RayBatch> {
    const { chunk, settings } = this.#streams[dispatch];
    const { hasDriverCounters } = this.dispatches[dispatch];
    this.#countsFromTMin ??= this.#probeDistances();
    const countsFromTMin = await this.#countsFromTMin;
    const assembler = new RayAssembler({ ...settings, countsFromTMin, isFinalPass: true });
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

  async *#batches(chunk: Chunk | undefined, assembler: RayAssembler): AsyncIterable<CountedBatch> {
    for await (const piece of chunk ? this.#file.pieces(chunk) : []) yield* assembler.push(piece);
    yield* assembler.finish();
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
  ): Promise<Scan | undefined> {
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
    const tlasBuilds = summary.tlasAddresses.map((address) => this.#structures.tlasAt(address));
    return { ...summary, tlasBuilds: tlasBuilds.filter((build) => build !== NONE) };
  }

  async #scan(chunk: Chunk | undefined, settings: AssemblerSettings): Promise<Scan> {
    const assembler = new RayAssembler(settings);
    const scan = { ...emptyTokenTotals(), assembler, tlasBuilds: assembler.tlasBuilds };
    for await (const batch of this.#batches(chunk, assembler)) {
      addRayTotals(scan.rays, batch);
      addSteps(scan.steps, batch);
      assembler.recycle(batch);
    }
    return scan;
  }

  async #add(
    { lostBytes, marker: _marker, ...metadata }: Metadata,
    chunk: Chunk | undefined,
    label: string | undefined,
    note: DispatchNote | undefined,
    isExported: boolean,
  ): Promise<void> {
    const index = this.dispatches.length;
    let settings: AssemblerSettings = {
      ...geometryOf(metadata.size, note),
      dispatch: index,
      kind: metadata.kind === "ray-tracing" ? RayKind.trace : RayKind.query,
      producer: this.#structures.producer,
      countsFromTMin: false,
      tokenBytes: chunk?.plainBytes ?? 0,
      isFinalPass: false,
      tlasAt: (address) => this.#structures.tlasAt(address),
    };
    const summary = settings.size === note?.size ? note.summary : undefined;
    let scan = (await this.#recall(index, chunk, summary)) ?? (await this.#scan(chunk, settings));
    // The driver does not know the size of an indirect dispatch or of a draw.
    const [width, height, depth] = scan.assembler?.extent ?? NO_SIZE;
    if (launchCount(metadata.size) === 0 && width > 0 && width * height * depth <= MAX_LAUNCHES) {
      settings = { ...settings, ...geometryOf([width, height, depth], undefined) };
      scan = await this.#scan(chunk, settings);
    }
    const { assembler, rays: totals, steps, tlasBuilds } = scan;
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
    if (!assembler) return;
    const { faults } = assembler;
    // AMD's driver says when its buffer was full, and cuts it anywhere. Otherwise a query may be abandoned, and
    // so have no end, or be asked to proceed after its end, and so have two.
    const explained = lostBytes > 0 ? { cutBytes: 0 } : { unfinished: 0, strayEnds: 0 };
    const isAmd = settings.producer === "amd";
    this.#warnOfFaults(index, chunk?.dataOffset ?? 0, isAmd ? { ...faults, ...explained } : faults);
  }

  #warnOfFaults(index: DispatchIndex, offset: number, faults: RayAssembler["faults"]): void {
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
