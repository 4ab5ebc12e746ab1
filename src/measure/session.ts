// Traces a capture's dispatches in several variants, which take turns so that they see the same clocks and heat.

import type { Capture } from "../model/capture.ts";
import { sumOf } from "../model/collections.ts";
import type { DispatchIndex } from "../model/common.ts";
import { type Dispatch, launchCount, recordedLaunchCount } from "../model/dispatches.ts";
import { InputError } from "../model/errors.ts";
import { findPipeline, type ShaderKind } from "../model/pipelines.ts";
import type { CapturedScene, CaptureReplay } from "../replay/index.ts";
import { chainByCoherence, chainByLaunch } from "./launches.ts";
import { agreementOf, countChangedRays, locateUnseenHits } from "./outcomes.ts";
import { countSites, type RayBand, readBands, tlasBuildsOf } from "./ray-bands.ts";
import { interleave, interleaveBuilds, MIN_TRACE_ROUNDS, type Timer, traceRounds, warmUp } from "./rounds.ts";
import type { Runner } from "./runner.ts";
import { type GpuScene, SceneLoader, structureBytes } from "./scenes.ts";
import { sumSamples } from "./statistics.ts";
import { BandTracer, MAX_COPIES, type Pass, type Probe, type RayOrder, type Schedule } from "./tracing.ts";
import type { GpuDevice, TraceMethod } from "./types.ts";
import type { Variant } from "./variant.ts";

export interface SessionOptions {
  /** By default all. */
  dispatches?: readonly DispatchIndex[];
  /** How often each side is traced. By default as often as fits in about two seconds. */
  rounds?: number;
  /** In place of those two seconds. */
  budgetNs?: number;
  /** Leaves out the times of builds and of sites. */
  tracesOnly?: boolean;
  /** Of a frame with more rays, stripes are traced that hold about so many. */
  maxRays?: number;
  limits?: Partial<Limits>;
  onProgress?(done: number, total: number): void;
}

export interface Limits {
  /** The most rays on the GPU at once. Each takes about 60 bytes there. */
  bandRays: number;
  submitNs: number;
  /** The launches of a scaled capture are repeated until there are so many, or as many as the program had. */
  fillLaunches: number;
}

/** Each list of samples has a time per round. Lists of them follow the order of the variants. */
export interface DispatchSamples {
  dispatch: DispatchIndex;
  rayCount: number;
  method: TraceMethod;
  scaledBy: number;
  samples: number[][];
  sites: Map<number, { rayCount: number; samples: number[] }>;
}

export interface SessionResult {
  dispatches: DispatchSamples[];
  agreement: { compared: number; agreed: number };
  invalidRayCount: number;
  variants: { changedRayCount: number; structureBytes: number; buildSamples: number[] }[];
}

// Windows resets a GPU after 2 s in one submit. A processor has no watchdog, and one copy of the rays fills it.
const GPU_LIMITS: Limits = { bandRays: 2 ** 23, submitNs: 250e6, fillLaunches: 2 ** 21 };
const SOFTWARE_LIMITS: Limits = { ...GPU_LIMITS, submitNs: Infinity, fillLaunches: 0 };

/** Those with most rays. Each sends a chain of all rays to the GPU. */
const MAX_SITES = 32;

/** How many launches the program had for each that was kept. */
function launchScale(dispatch: Dispatch): number {
  return launchCount(dispatch.size) / recordedLaunchCount(dispatch);
}

/** Empty where the capture does not list the pipeline's shaders. */
function shaderKindsOf({ pipelines }: Capture, { pipelineHash }: Dispatch): ShaderKind[] {
  return findPipeline(pipelines, pipelineHash)?.stages?.map(({ kind }) => kind) ?? [];
}

function mayRunAnyHit(capture: Capture, dispatch: Dispatch): boolean {
  const kinds = shaderKindsOf(capture, dispatch);
  return (
    dispatch.kind !== "ray-tracing" ||
    Boolean(dispatch.anyHitCount) ||
    kinds.length === 0 ||
    kinds.includes("any-hit")
  );
}

/** The first variant is the captured frame. */
export class Session {
  readonly #capture: Capture;
  readonly #replay: Pick<CaptureReplay, "describe">;
  readonly #runner: Runner;
  readonly #device: GpuDevice;
  readonly #variants: readonly Variant[];
  readonly #options: SessionOptions;
  readonly #limits: Limits;
  readonly #loader: SceneLoader;
  readonly #result: SessionResult;
  /** Each scene of the current dispatch, in each variant. */
  #loaded = new Map<CapturedScene, GpuScene[]>();
  #totalRays = 0;
  #doneRays = 0;

  constructor(
    capture: Capture,
    replay: Pick<CaptureReplay, "describe">,
    { runner, device }: { runner: Runner; device: GpuDevice },
    variants: readonly Variant[],
    options: SessionOptions,
  ) {
    this.#capture = capture;
    this.#replay = replay;
    this.#runner = runner;
    this.#device = device;
    this.#variants = variants;
    this.#options = options;
    this.#limits = { ...(device.isSoftware ? SOFTWARE_LIMITS : GPU_LIMITS), ...options.limits };
    this.#loader = new SceneLoader(runner);
    this.#result = {
      dispatches: [],
      agreement: { compared: 0, agreed: 0 },
      invalidRayCount: 0,
      variants: variants.map(() => ({ changedRayCount: 0, structureBytes: 0, buildSamples: [] })),
    };
  }

  async run(): Promise<SessionResult> {
    const { dispatches } = this.#capture;
    const { tracesOnly } = this.#options;
    const chosen = (this.#options.dispatches ?? [...dispatches.keys()]).filter(
      (index) => dispatches[index].rayCount > 0,
    );
    this.#totalRays = sumOf(chosen, (index) => dispatches[index].rayCount);
    let largest: DispatchIndex | undefined;
    // Dispatches that share their TLASes follow each other, so that each scene is built once.
    const firstTlas = (index: DispatchIndex): number => dispatches[index].tlasBuilds[0] ?? 0;
    for (const index of chosen.toSorted((a, b) => firstTlas(a) - firstTlas(b))) {
      this.#advance(0);
      const scenes = await this.#loadScenes(index);
      if (structureBytes(scenes[0]) > this.#result.variants[0].structureBytes) {
        largest = index;
        for (const [at, variant] of this.#result.variants.entries())
          variant.structureBytes = structureBytes(scenes[at]);
      }
      await this.#traceDispatch(index, scenes);
    }
    if (largest !== undefined && !tracesOnly) await this.#timeBuilds(await this.#loadScenes(largest));
    await this.#loader.keepOnly([]);
    this.#result.dispatches.sort((a, b) => a.dispatch - b.dispatch);
    return this.#result;
  }

  /** Per variant, the scenes of a dispatch. */
  async #loadScenes(index: DispatchIndex): Promise<GpuScene[][]> {
    const loaded = new Map<CapturedScene, GpuScene[]>();
    for (const tlas of tlasBuildsOf(this.#capture, index)) {
      const captured = await this.#replay.describe(tlas, this.#capture.dispatches[index].sequence);
      const scenes = this.#loaded.get(captured) ?? [];
      for (const variant of this.#variants.slice(scenes.length)) {
        scenes.push(
          scenes[0] && !variant.editsScene ? scenes[0] : await this.#loader.load(variant.plan(captured)),
        );
      }
      loaded.set(captured, scenes);
    }
    this.#loaded = loaded;
    await this.#loader.keepOnly([...loaded.values()].flat());
    return this.#variants.map((_, at) => [...loaded.values()].map((scenes) => scenes[at]));
  }

  #methodOf({ kind }: Dispatch, { method }: Variant): TraceMethod {
    const { traceMethods, name } = this.#device;
    if (method && traceMethods.length < 2) {
      throw new InputError(
        `${name} traces only with ${traceMethods[0] === "pipeline" ? "pipelines" : "queries"}, so it cannot compare the two.`,
      );
    }
    const own = kind === "ray-tracing" ? "pipeline" : "queries";
    return method ?? (traceMethods.includes(own) ? own : traceMethods[0]);
  }

  async #traceDispatch(index: DispatchIndex, scenes: GpuScene[][]): Promise<void> {
    const dispatch = this.#capture.dispatches[index];
    const row: DispatchSamples = {
      dispatch: index,
      rayCount: 0,
      method: this.#methodOf(dispatch, this.#variants[0]),
      scaledBy: (launchScale(dispatch) * (dispatch.rayCount + dispatch.lostRayCount)) / dispatch.rayCount,
      samples: this.#variants.map(() => [0]),
      sites: new Map(),
    };
    const { bandRays, fillLaunches, submitNs } = this.#limits;
    const fairShare = ((this.#options.maxRays ?? Infinity) * dispatch.rayCount) / this.#totalRays;
    const stride = Math.max(1, Math.ceil(dispatch.rayCount / Math.max(fairShare, fillLaunches)));
    const scaledBy = row.scaledBy;
    for await (const band of readBands(this.#capture, index, bandRays, stride)) {
      this.#result.invalidRayCount += band.invalidCount;
      if (band.count === 0) continue;
      row.scaledBy = scaledBy / band.keptShare;
      const tracer = new BandTracer(this.#runner, band, submitNs);
      await this.#traceBand(tracer, band, scenes, row);
      await tracer.free();
      this.#advance(band.count / band.keptShare);
    }
    if (row.rayCount > 0) this.#result.dispatches.push(row);
  }

  #advance(rayCount: number): void {
    this.#doneRays += rayCount;
    this.#options.onProgress?.(this.#doneRays, this.#totalRays);
  }

  /** Traces each variant once, which checks its hits and tells its speed. */
  async #probe(
    tracer: BandTracer,
    band: RayBand,
    scenes: GpuScene[][],
    dispatch: Dispatch,
  ): Promise<(Pass & Omit<Probe, "distances">)[]> {
    const chains = chainByLaunch(band);
    const recordedOrder = await tracer.createOrder(chains);
    const hasIntersection =
      scenes.flat().some(({ boxTable }) => boxTable !== 0n) ||
      shaderKindsOf(this.#capture, dispatch).includes("intersection");
    const passOf = async (at: number, order: RayOrder): Promise<Pass> => ({
      order,
      scenes: await tracer.createSceneTable(scenes[at]),
      method: this.#methodOf(dispatch, this.#variants[at]),
      hasAnyHit: mayRunAnyHit(this.#capture, dispatch),
      hasIntersection,
    });
    const baseline = await passOf(0, recordedOrder);
    const { distances: before, ...speed } = await tracer.probe(baseline);
    const { compared, agreed } = agreementOf(band, before);
    this.#result.agreement.compared += compared;
    this.#result.agreement.agreed += agreed;
    locateUnseenHits(band, before);
    await tracer.writeSteps(recordedOrder, chains);

    const passes = [{ ...baseline, ...speed }];
    for (const [at, variant] of [...this.#variants.entries()].slice(1)) {
      const { sortsRays, editRayFlags } = variant;
      const order =
        sortsRays || editRayFlags
          ? await tracer.createOrder(sortsRays ? chainByCoherence(band) : chains, editRayFlags)
          : recordedOrder;
      const pass = await passOf(at, order);
      const { distances: after, ...speed } = await tracer.probe(pass);
      this.#result.variants[at].changedRayCount += countChangedRays(band, variant, before, after);
      passes.push({ ...pass, ...speed });
    }
    return passes;
  }

  async #traceBand(
    tracer: BandTracer,
    band: RayBand,
    scenes: GpuScene[][],
    row: DispatchSamples,
  ): Promise<void> {
    const dispatch = this.#capture.dispatches[row.dispatch];
    const passes = await this.#probe(tracer, band, scenes, dispatch);
    const [baseline] = passes;
    const toFill = this.#limits.fillLaunches / (baseline.order.width * baseline.order.height);
    const copies = Math.max(1, Math.round(Math.min(launchScale(dispatch), toFill, MAX_COPIES)));
    // Sides with one grid are cut alike, as each further submit costs a little.
    const scheduleOf = ({ order }: Pass): Schedule =>
      tracer.schedule(
        order,
        passes.filter((other) => other.order.width === order.width && other.order.height === order.height),
        copies,
      );
    const timerOf =
      (pass: Pass, schedule = scheduleOf(pass)): Timer =>
      async () =>
        (await tracer.time(pass, schedule)) * row.scaledBy;
    const timers = passes.map((pass) => timerOf(pass));

    const runNs = ((await timers[0]()) / row.scaledBy) * copies;
    if (!this.#device.isSoftware) await warmUp(timers[0], runNs);
    const frameShare = band.count / band.keptShare / this.#totalRays;
    const rounds =
      this.#options.rounds ?? traceRounds(runNs * timers.length, frameShare, this.#options.budgetNs);
    const samples = await interleave(timers, rounds);
    row.samples = row.samples.map((earlier, at) => sumSamples([earlier, samples[at]]));
    row.rayCount += band.count;
    if (this.#options.tracesOnly) return;

    const sites = [...countSites(band)].sort(([, a], [, b]) => b - a).slice(0, MAX_SITES);
    for (const [site, rayCount] of sites) {
      let [own] = samples;
      if (rayCount < band.count) {
        const order = await tracer.createOrder(chainByLaunch(band, (ray) => band.site?.[ray] === site));
        // Some of a launch's rays take no longer than all, so the same slices are short enough.
        const schedule = tracer.schedule(
          order,
          order.height === baseline.order.height ? [baseline] : [await tracer.probe({ ...baseline, order })],
          copies,
        );
        [own] = await interleave(
          [timerOf({ ...baseline, order }, schedule)],
          Math.min(rounds, MIN_TRACE_ROUNDS),
        );
        await order.memory.free();
      }
      const earlier = row.sites.get(site) ?? { rayCount: 0, samples: [0] };
      row.sites.set(site, {
        rayCount: earlier.rayCount + rayCount,
        samples: sumSamples([earlier.samples, own]),
      });
    }
  }

  async #timeBuilds(scenes: GpuScene[][]): Promise<void> {
    const edited = [...this.#variants.keys()].filter((at) => at === 0 || this.#variants[at].editsScene);
    const timers = edited.map((at) => () => this.#loader.timeBuilds(scenes[at]));
    const samples = await interleaveBuilds(timers, this.#options.rounds);
    for (const [at, variant] of this.#result.variants.entries()) {
      variant.buildSamples = samples[Math.max(edited.indexOf(at), 0)];
    }
  }
}
