import { type CaptureTables, type Origin, withoutSecrets } from "../model/capture.ts";
import { sumOf } from "../model/collections.ts";
import { type Dispatch, emptyRayTotals, type RayTotals } from "../model/dispatches.ts";
import { InputError } from "../model/errors.ts";
import { type ContentHasher, loadContentHasher } from "../model/hashes.ts";
import { MAX_PICTURE_PIXELS, type Picture, type PictureInfo } from "../model/pictures.ts";
import type { CaptureSink } from "../model/sink.ts";
import { counted } from "../model/units.ts";
import { WarningLog } from "../model/warnings.ts";
import { BuildContent, type Deferred, type GeometryInputs, type InstanceInputs } from "./build-content.ts";
import { decodePackedTokens } from "./packed-tokens.ts";
import { PipelineRegistry, type RegistryOptions } from "./pipeline-registry.ts";
import { DispatchRecorder, type RayBudget } from "./ray-history.ts";
import {
  type BuildContext,
  type BuildOptions,
  type RecordedStructure,
  type StructureDescription,
  StructureTracker,
} from "./structure-tracker.ts";
import { TableData } from "./table-data.ts";
import { Tracepoints } from "./tracepoints.ts";

export interface RecorderOptions extends RegistryOptions {
  origin?: Origin;
  /** Room for rays, at `RAY_BYTES` each. Unlimited by default. Rays that do not fit are counted. */
  bufferBytes?: number;
  /** Keeps the launches whose x, y and z are all multiples of this. */
  resolutionScale?: number;
  /** Follows the program but records no rays until `startCapture`. */
  waitForTrigger?: boolean;
  /** How many frames on each side of a captured one keep their spans. */
  timingFrames?: number;
  /** Says that spans are timed on the CPU. */
  clock?: "cpu";
}

type Derived = keyof RayTotals | "sequence" | "resolutionScale" | "lostRayCount" | "tlasBuilds" | "frame";
export type DispatchDescription = Pick<Dispatch, "size"> & Partial<Omit<Dispatch, Derived>>;

/** How many rows each table has at a commit. */
type RowCounts = Record<"structures" | "builds" | "dispatches" | "pictures" | "frames", number>;

/** What a ray takes of `RecorderOptions.bufferBytes`. */
export const RAY_BYTES = 80;
export const DEFAULT_TIMING_FRAMES = 30;

/**
 * Turns the events of a renderer into a capture. Report builds and dispatches when they execute, in that
 * order. The recorder keeps the arrays that it is given, so pass copies of any that will change.
 */
export class Recorder<Result> {
  readonly origin: Origin;
  readonly pipelines: PipelineRegistry;
  readonly tracepoints: Tracepoints;
  readonly warnings = new WarningLog();
  readonly #sink: CaptureSink<Result>;
  readonly #structures: StructureTracker;
  readonly #hash: ContentHasher;
  readonly #resolutionScale: number;
  readonly #budget: RayBudget;
  readonly #tableData = new TableData();
  readonly #dispatches: DispatchRecorder[] = [];
  readonly #pictures: PictureInfo[] = [];
  #frame = 0;
  #capturing = false;
  #committedRows: RowCounts | undefined;
  /** Where the capture ends, once the sink has had no room for a commit. */
  #lastRows: RowCounts | undefined;

  static async create<Result>(
    sink: CaptureSink<Result>,
    options: RecorderOptions = {},
  ): Promise<Recorder<Result>> {
    return new Recorder(sink, options, await loadContentHasher());
  }

  private constructor(sink: CaptureSink<Result>, options: RecorderOptions, hash: ContentHasher) {
    const {
      resolutionScale = 1,
      bufferBytes = Number.POSITIVE_INFINITY,
      timingFrames = DEFAULT_TIMING_FRAMES,
    } = options;
    if (!Number.isInteger(resolutionScale) || resolutionScale < 1) {
      throw new InputError(`The resolution scale must be a whole number from 1, not ${resolutionScale}.`);
    }
    this.origin = withoutSecrets({ createdAt: new Date().toISOString(), ...options.origin });
    this.pipelines = new PipelineRegistry(options);
    this.tracepoints = new Tracepoints(this.pipelines, {
      timingFrames,
      clock: options.clock,
      journal: sink.journal,
    });
    this.#sink = sink;
    this.#structures = new StructureTracker(sink, this.warnings);
    this.#hash = hash;
    this.#resolutionScale = resolutionScale;
    this.#budget = { remaining: Math.max(0, Math.floor(bufferBytes / RAY_BYTES)) };
    if (!options.waitForTrigger) this.startCapture();
  }

  /** Counted from 0. */
  get frame(): number {
    return this.#frame;
  }

  /** Records from the start of the current frame until `stopCapture`. */
  startCapture(): void {
    this.#capturing = true;
    this.#structures.startCapture();
    this.tracepoints.markCaptured();
  }

  stopCapture(): void {
    this.#capturing = false;
    this.#structures.stopCapture();
  }

  /** Ends the current frame. A renderer that never calls this has one frame. */
  nextFrame(): void {
    this.#frame++;
    this.#structures.beginFrame(this.#frame);
    this.tracepoints.beginFrame(this.#frame);
    if (this.#capturing) this.tracepoints.markCaptured();
  }

  createStructure(description: StructureDescription): RecordedStructure {
    return this.#structures.create(description);
  }

  /** Gives its address to a structure that was created without one. */
  placeStructure(structure: RecordedStructure, address: bigint): void {
    this.#structures.place(structure, address);
  }

  buildBlas(
    structure: RecordedStructure,
    geometries: GeometryInputs[] | Deferred<GeometryInputs[]>,
    options: BuildOptions = {},
  ): void {
    this.#structures.build(structure, BuildContent.ofBlas(geometries, this.#hash), options);
  }

  buildTlas(
    structure: RecordedStructure,
    instances: InstanceInputs | Deferred<InstanceInputs>,
    options: BuildOptions = {},
  ): void {
    this.#structures.build(structure, BuildContent.ofTlas(instances, this.#hash), options);
  }

  buildMicromap(structure: RecordedStructure, options: BuildOptions = {}): void {
    const content = BuildContent.ofMicromap(this.#structures.nextSequence(), this.#hash);
    this.#structures.build(structure, content, options);
  }

  copyStructure(
    source: RecordedStructure,
    destination: RecordedStructure,
    { compact, ...context }: BuildContext & { compact?: boolean } = {},
  ): void {
    if (this.#structures.copy(source, destination, compact ? "compact" : "copy", context)) return;
    this.warnings.add(
      "copy-of-unbuilt",
      "A structure was copied from one with no recorded build, so it is empty here.",
    );
  }

  destroyStructure(structure: RecordedStructure): void {
    this.#structures.destroy(structure);
  }

  findStructure(address: bigint, device?: number): RecordedStructure | undefined {
    return this.#structures.find(address, device);
  }

  /** The top-level structures that a ray could be traced against now. */
  liveTlases(device?: number): RecordedStructure[] {
    return this.#structures.liveTlases(device);
  }

  beginDispatch(description: DispatchDescription): DispatchRecorder {
    if (!this.#capturing) throw new InputError("Rays can be recorded only after startCapture().");
    const dispatch: Dispatch = {
      kind: "ray-tracing",
      ...description,
      ...emptyRayTotals(),
      bindingTables: this.#tableData.share(this.#dispatches.length, description.bindingTables),
      sequence: this.#structures.nextSequence(),
      frame: this.#frame,
      resolutionScale: this.#resolutionScale,
      lostRayCount: 0,
      tlasBuilds: [],
    };
    this.tracepoints.usePipeline(dispatch.pipelineHash);
    const shared = { sink: this.#sink, structures: this.#structures, budget: this.#budget };
    const recorder = new DispatchRecorder(this.#dispatches.length, dispatch, shared);
    this.#dispatches.push(recorder);
    return recorder;
  }

  /** Stores what a frame looked like, by default the current one. Only a frame with a dispatch keeps it, and only its first. */
  addPicture({ rgb, frame = this.#frame, ...rest }: Omit<Picture, "frame"> & { frame?: number }): void {
    const { width, height } = rest;
    const isSized = [width, height].every((side) => Number.isInteger(side) && side > 0);
    if (!isSized || width * height > MAX_PICTURE_PIXELS || rgb.length !== width * height * 3) {
      throw new InputError(
        `A picture of ${width} by ${height} pixels cannot have ${rgb.length} bytes. Give it three for each pixel.`,
      );
    }
    const isTraced = this.#dispatches.findLast(({ dispatch }) => dispatch.frame === frame);
    if (!isTraced || !this.#sink.writePicture || this.#pictures.some((it) => it.frame === frame)) return;
    this.#sink.writePicture(this.#pictures.length, { ...rest, frame, rgb });
    this.#pictures.push({ ...rest, frame });
  }

  /**
   * Takes RADV's packed end-trace tokens, whose dispatch numbers are positions in `dispatches` and whose
   * launch indices count the full size.
   */
  addPackedTokens(bytes: Uint8Array, dispatches: readonly DispatchRecorder[]): void {
    for (const { dispatch, tlasAddress, ray } of decodePackedTokens(bytes)) {
      const target = dispatches[dispatch];
      if (!target) throw new InputError(`A packed token names dispatch ${dispatch} of ${dispatches.length}.`);
      if (!target.dispatch.hasDriverCounters) {
        target.end();
        target.dispatch.hasDriverCounters = true;
      }
      target.addRay({ ...ray, tlas: this.findStructure(tlasAddress) });
    }
  }

  /**
   * Makes the frames that have ended readable, even if this process dies. Call it between dispatches.
   * Returns false where the sink had no room for them. The capture then ends: with them if it has some of
   * their rays, else before them.
   */
  commit(): boolean {
    if (!this.#sink.journal) return true;
    if (this.#lastRows) return false;
    const tables = this.#tables();
    const rows: RowCounts = {
      structures: tables.structures.length,
      builds: tables.builds.length,
      dispatches: tables.dispatches.length,
      pictures: tables.pictures.length,
      frames: tables.origin.frames?.length ?? 0,
    };
    if (this.#sink.journal.commit(tables)) {
      this.#committedRows = rows;
      return true;
    }
    const hasRays = tables.dispatches.slice(this.#committedRows?.dispatches).some((it) => it.rayCount > 0);
    this.#lastRows = hasRays ? rows : (this.#committedRows ?? rows);
    return false;
  }

  finish(): Result {
    this.tracepoints.beginFrame(this.#frame + 1);
    return this.#sink.finish(this.#tables());
  }

  #tables(): CaptureTables {
    for (const recorder of this.#dispatches) recorder.end();
    const last = this.#lastRows;
    const recorders = this.#dispatches.slice(0, last?.dispatches);
    const dispatches = recorders.map((recorder) => recorder.dispatch);
    const warnings = new WarningLog([...this.warnings.list]);
    const refused = sumOf(recorders, (recorder) => recorder.refusedRayCount);
    if (refused > 0) {
      const remedy = "Make room there, or save the capture elsewhere.";
      warnings.add("rays-lost", `${counted(refused, "ray")} did not fit on the disk. ${remedy}`, refused);
    }
    const lost = sumOf(dispatches, (dispatch) => dispatch.lostRayCount) - refused;
    if (lost > 0) {
      const remedy = "Give the ray buffer more room, or raise the resolution scale.";
      warnings.add("rays-lost", `${counted(lost, "ray")} did not fit. ${remedy}`, lost);
    }
    const { structures, builds, omittedBuilds } = this.#structures.tables();
    const { timeline, usedPipelines, capturedFrames, lastFrameWithSpans, droppedEventCount } =
      this.tracepoints.tables();
    if (droppedEventCount > 0) {
      const message =
        "A frame had too many spans and binds to hold until its trigger, so its first ones are missing.";
      warnings.add(
        "times-dropped",
        `${message} End frames more often, or capture from the start of this one.`,
        droppedEventCount,
      );
    }
    // A renderer that ends each frame with `nextFrame` has begun one more than it drew.
    const lastIsUsed = [dispatches.at(-1)?.frame, builds.at(-1)?.frame, lastFrameWithSpans].includes(
      this.#frame,
    );
    const frames = capturedFrames.filter((frame) => frame !== this.#frame || frame === 0 || lastIsUsed);
    const pipelines = new Map([...usedPipelines, ...this.pipelines.list()].map((it) => [it.apiHash, it]));
    return {
      origin: { ...this.origin, frames: frames.slice(0, last?.frames), omittedBuilds },
      structures: structures.slice(0, last?.structures),
      builds: builds.slice(0, last?.builds),
      dispatches,
      pipelines: [...pipelines.values()],
      pictures: this.#pictures.slice(0, last?.pictures),
      timeline,
      warnings: warnings.list,
    };
  }
}
