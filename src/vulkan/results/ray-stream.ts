// The way of a device's tokens from the spool, through the workers, into their dispatches.

import { type BuildIndex, NONE } from "../../model/common.ts";
import { RAYS_PER_BATCH } from "../../model/rays.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { DispatchRecorder } from "../../recorder/ray-history.ts";
import { BLOCK_TOKENS, TOKEN_BYTES } from "../../spirv/ray-buffer.ts";
import type { Spool, StoredPayload } from "../transport/spool.ts";
import type { JobPool } from "../workers/job-pool.ts";
import type { PackedTokens } from "../workers/pack-tokens.ts";
import type { TokenContext } from "./token-context.ts";

/** A dispatch whose tokens are on their way. */
export interface RayTarget {
  rays: DispatchRecorder;
  context: TokenContext;
  /** How many of the submit's tokens, from `context.tokensBefore` on, are its own. */
  tokenCount: number;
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
  /** Those of the latest submit that have yet to get all their tokens, the next one last. */
  #targets: RayTarget[] = [];
  #receivedCount = 0;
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
    for (const { rays, context, tokenCount } of this.#targets)
      rays.addLostRays(Math.min(tokenCount, context.tokensBefore + tokenCount - this.#receivedCount));
    this.#targets = targets.filter((target) => target.tokenCount > 0).reverse();
    this.#receivedCount = 0;
  }

  addTokens(payload: StoredPayload): void {
    const { spool, pool, compresses } = this.#options;
    const paths = spool.filesOf(payload);
    const first = this.#receivedCount;
    this.#receivedCount += payload.sizeBytes / TOKEN_BYTES;
    for (let start = first, target = this.#targets.at(-1); target; target = this.#targets.at(-1)) {
      const { context, tokenCount } = target;
      start = Math.max(start, context.tokensBefore);
      if (start >= this.#receivedCount) break;
      const file = Math.floor((start - first) / RAYS_PER_BATCH);
      const targetEnd = context.tokensBefore + tokenCount;
      const end = Math.min(targetEnd, this.#receivedCount, first + (file + 1) * RAYS_PER_BATCH);
      const [firstToken, count] = [(start - first) % BLOCK_TOKENS, end - start];
      const offset = ((start - firstToken - first) % RAYS_PER_BATCH) * TOKEN_BYTES;
      const sizeBytes = Math.ceil((firstToken + count) / BLOCK_TOKENS) * BLOCK_TOKENS * TOKEN_BYTES;
      const tokens = paths[file]
        ? { path: paths[file], offset, sizeBytes }
        : payload.bytes.slice(offset, offset + sizeBytes);
      const firstRay = start - context.tokensBefore;
      const job = { tokens, firstToken, tokenCount: count, firstRay, context, compresses };
      this.#inOrder(pool.run("packTokens", job, sizeBytes), this.#write.bind(this, target));
      if (end === targetEnd) this.#targets.pop();
      start = end;
    }
    // Without the bytes, which may be part of a large packet.
    const files = { ...payload, bytes: new Uint8Array() };
    if (paths.length > 0) this.#inOrder(Promise.resolve(files), (done) => spool.release(done));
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
