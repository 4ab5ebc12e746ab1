// A lane is a `KernelRunner` on the calling thread or in a worker, behind the same calls.

import { InputError } from "../model/errors.ts";
import type { PoolWorker, WorkerPool } from "./api.ts";
import type { Bank, Block } from "./banks.ts";
import { TooLargeError } from "./limits.ts";
import { KernelRunner } from "./runner.ts";

type Method = keyof KernelRunner;

export interface Request {
  method: Method;
  args: unknown[];
}

/** The kinds of error that callers tell apart, the narrowest first. */
export const ERROR_TYPES = [TooLargeError, InputError, Error];

/**
 * A worker gives the buffers of a request back as `spent`. Every heap lets tens of megabytes of garbage pile up, so
 * it is best all in one.
 */
export type Reply = { result: unknown; spent: ArrayBuffer[] } | { message: string; errorType: number };

/** Calls run in the order in which they are made. */
export abstract class Lane {
  /** Calls that have not returned yet. */
  pending = 0;
  /** The banks whose memory it has, or where it cannot share them, the blocks of which it has a copy. */
  readonly sent = new WeakSet<Bank | Block>();
  abstract readonly isRemote: boolean;

  /** `transfer` is given away to a remote lane. */
  async call<Name extends Method>(
    method: Name,
    args: Parameters<KernelRunner[Name]>,
    transfer: ArrayBuffer[] = [],
  ): Promise<ReturnType<KernelRunner[Name]>> {
    this.pending++;
    try {
      return (await this.send({ method, args }, transfer)) as ReturnType<KernelRunner[Name]>;
    } finally {
      this.pending--;
    }
  }

  protected abstract send(request: Request, transfer: ArrayBuffer[]): Promise<unknown>;
}

export class LocalLane extends Lane {
  readonly isRemote = false;
  readonly #runner = new KernelRunner();

  override async send({ method, args }: Request): Promise<unknown> {
    // Starting later keeps a filter that traces rays of its own out of a kernel that is busy.
    await undefined;
    return Reflect.apply(this.#runner[method], this.#runner, args);
  }
}

export class RemoteLane extends Lane {
  readonly isRemote = true;
  readonly #worker: PoolWorker;
  readonly #awaited: { resolve(result: unknown): void; reject(error: unknown): void }[] = [];
  #failure: unknown;

  constructor(pool: WorkerPool) {
    super();
    this.#worker = pool.start(
      (reply) => this.#settle(reply as Reply),
      (error) => this.#fail(error),
    );
  }

  close(): void {
    this.#fail(new Error("The replay engine was closed"));
    this.#worker.close();
  }

  protected override send(request: Request, transfer: ArrayBuffer[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#worker.post(request, transfer);
      this.#worker.setBusy?.(true);
      this.#awaited.push({ resolve, reject });
    });
  }

  #settle(reply: Reply): void {
    const call = this.#awaited.shift();
    if (this.#awaited.length === 0) this.#worker.setBusy?.(false);
    if ("result" in reply) call?.resolve(reply.result);
    else call?.reject(new (ERROR_TYPES[reply.errorType] ?? Error)(reply.message));
  }

  #fail(error: unknown): void {
    this.#failure ??= error;
    for (const { reject } of this.#awaited.splice(0)) reject(error);
  }
}

/** The memory behind every typed array in some plain data. */
export function buffersOf(value: unknown, found = new Set<ArrayBuffer>()): Set<ArrayBuffer> {
  if (ArrayBuffer.isView(value)) {
    if (value.buffer instanceof ArrayBuffer) found.add(value.buffer);
  } else if (typeof value === "object" && value !== null) {
    for (const part of Object.values(value)) buffersOf(part, found);
  }
  return found;
}
