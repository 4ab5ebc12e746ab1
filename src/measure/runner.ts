// The host's end of its conversation with the runner.

import { InputError } from "../model/errors.ts";
import { type Reply, type Request, replies, requests } from "./protocol.ts";

/** A running runner. */
export interface RunnerLink {
  /** Sends a message and waits for the next. Rejects with a `DeviceError` if the runner has gone. */
  exchange(request: Uint8Array): Promise<Uint8Array>;
  /** Hangs up, and waits for the runner to end. */
  close(): Promise<void>;
}

/** The way to this machine's GPUs, from `localGpu` in `rayscope/node`. */
export interface Gpu {
  /** A number or a part of a name. By default the GPU that made the capture, or else the first that traces rays. */
  device?: string | number;
  connect(): Promise<RunnerLink>;
}

/** The machine cannot measure this, or not now. The capture itself is fine. */
export class DeviceError extends InputError {}

/** There is nothing to measure on, whatever the capture. */
export class NoDeviceError extends DeviceError {}

const VkResult = { outOfHostMemory: -1, outOfDeviceMemory: -2, deviceLost: -4, tooManyObjects: -10 };

function describeFailure(call: string, result: number): string {
  switch (result) {
    case VkResult.outOfHostMemory:
    case VkResult.outOfDeviceMemory:
    case VkResult.tooManyObjects:
      return `The device ran out of memory in ${call}. Close other programs that use it, or measure one --dispatch with fewer what-ifs.`;
    case VkResult.deviceLost:
      return `The device was lost in ${call}: its driver crashed, or reset it. If that happens again, send the capture to the driver's makers.`;
    default:
      return `The driver refused ${call} with VkResult ${result}.`;
  }
}

export class Runner {
  readonly #link: RunnerLink;

  constructor(link: RunnerLink) {
    this.#link = link;
  }

  /** One call at a time. */
  async call<Type extends Request["type"]>(
    type: Type,
    fields: Omit<Request<Type>, "type">,
  ): Promise<Reply<Type>> {
    const reply = replies.decode(
      await this.#link.exchange(requests.encode({ type, ...fields } as unknown as Request)),
    );
    if (reply.type === "failed") throw new DeviceError(describeFailure(reply.call, reply.result | 0));
    return reply as Reply<Type>;
  }
}

/** Lends a task a runner, which ends with it. The task frees what it has made on the device, unless it throws. */
export async function withRunner<Result>(
  gpu: Gpu,
  task: (runner: Runner) => Promise<Result>,
): Promise<Result> {
  const link = await gpu.connect();
  try {
    const runner = new Runner(link);
    const result = await task(runner);
    await runner.call("close", {});
    return result;
  } finally {
    await link.close();
  }
}
