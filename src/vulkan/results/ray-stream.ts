// The way of a device's logs and tokens from the spool, through the workers, into their dispatches.

import { type BuildIndex, NONE } from "../../model/common.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { DispatchRecorder } from "../../recorder/ray-history.ts";
import { ENTRY_BYTES } from "../../spirv/log-layout.ts";
import { BLOCK_TOKENS, TOKEN_BYTES } from "../../spirv/ray-buffer.ts";
import type { Spool, StoredPayload } from "../transport/spool.ts";
import type { JobPool } from "../workers/job-pool.ts";
import type { PackedTokens } from "../workers/pack-tokens.ts";
import type { LogStream, PageTimes } from "./log-stream.ts";
import { Pieces } from "./pieces.ts";
import type { TokenContext } from "./token-context.ts";

/** A dispatch whose tokens are on their way. */
export interface RayTarget {
  rays: DispatchRecorder;
  context: TokenContext;
  /** How many of the submit's tokens, from `context.tokensBefore` on, are its own. */
  tokenCount: number;
  /** Absent if its shaders are not timed. */
  log?: LogStream;
  /** The TLAS builds that it does not wait for. */
  racingBuilds: Set<BuildIndex>;
  /** Of its rays so far. */
  hasUnknownTlas?: boolean;
}

export interface RayStreamOptions {
  spool: Spool;
  pool: JobPool;
  warnings: WarningLog;
  /** Whether the sink takes rays that are already compressed. */
  compresses: boolean;
}

const STRAYS =
  "Some rays came from work that the layer does not see, and are filed under launch 0 of another dispatch.";
const TLAS_UNKNOWN =
  "Some rays name a TLAS that is null, unbuilt or could not be told from the others, so they cannot be replayed.";

export class RayStream {
  readonly #options: RayStreamOptions;
  #tokens = new Pieces<RayTarget>([], TOKEN_BYTES);
  #entries = new Pieces<LogStream>([], ENTRY_BYTES);
  #written: Promise<void> = Promise.resolve();

  constructor(options: RayStreamOptions) {
    this.#options = options;
  }

  /** Resolves once the tokens so far are in the sink. */
  get written(): Promise<void> {
    return this.#written;
  }

  /** Takes the dispatches of a submit in their order, and counts as lost what the one before still lacks. */
  beginSubmit(targets: RayTarget[]): void {
    for (const { target, start, end } of this.#tokens.missing) target.rays.addLostRays(end - start);
    for (const { target } of this.#entries.missing) target.end();
    const tokens = targets.map((target) => {
      const start = target.context.tokensBefore;
      return { target, start, end: start + target.tokenCount };
    });
    const entries = targets.flatMap(({ log }) => {
      if (!log) return [];
      const start = log.context.entriesBefore;
      return { target: log, start, end: start + log.context.entryCount };
    });
    this.#tokens = new Pieces(tokens, TOKEN_BYTES, BLOCK_TOKENS);
    this.#entries = new Pieces(entries, ENTRY_BYTES);
  }

  addLog(payload: StoredPayload): void {
    for (const piece of this.#entries.cut(payload, this.#options.spool))
      this.#inOrder(piece.target.add(piece), () => {});
    this.#release(payload);
  }

  addTokens(payload: StoredPayload): void {
    const { spool, pool, compresses } = this.#options;
    for (const { target, start, end, blocks, sizeBytes } of this.#tokens.cut(payload, spool)) {
      const { context, log } = target;
      const place = {
        firstToken: start % BLOCK_TOKENS,
        tokenCount: end - start,
        firstRay: start - context.tokensBefore,
      };
      const pack = (times?: PageTimes): Promise<PackedTokens> =>
        pool.run("packTokens", { tokens: blocks, ...place, ...times, context, compresses }, sizeBytes);
      this.#inOrder(log ? log.nextPage(place).then(pack) : pack(), this.#write.bind(this, target));
    }
    this.#release(payload);
  }

  #release(payload: StoredPayload): void {
    const { spool } = this.#options;
    // Without the bytes, which may be part of a large packet.
    const files = { ...payload, bytes: new Uint8Array() };
    if (spool.filesOf(payload).length > 0)
      this.#inOrder(Promise.resolve(files), (done) => spool.release(done));
  }

  #inOrder<Result>(job: Promise<Result>, use: (result: Result) => Promise<void> | void): void {
    this.#written = Promise.all([job, this.#written]).then(([result]) => use(result));
    // Whoever awaits `written` hears of a failure.
    this.#written.catch(() => {});
  }

  #write(target: RayTarget, { rays: packed, summary, strayCount, hasUnknownTlas }: PackedTokens): void {
    const { rays, racingBuilds } = target;
    const { warnings } = this.#options;
    rays.addSummarizedRays(packed, summary);
    if (strayCount > 0) warnings.add("rays-stray", STRAYS, strayCount);
    if (hasUnknownTlas) warnings.add("tlas-unknown", TLAS_UNKNOWN);
    target.hasUnknownTlas ||= hasUnknownTlas;
    if (summary.tlasBuilds.includes(NONE)) rays.dispatch.hasNullTlas = !target.hasUnknownTlas || undefined;
    const racing = rays.dispatch.tlasBuilds.filter((build) => racingBuilds.has(build));
    if (racing.length > 0) rays.dispatch.missingBarrierAfter = racing;
  }
}
