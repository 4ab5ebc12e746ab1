// Starts the runner, which is the native half of `measure`, and carries its messages.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { DeviceError, type Gpu, NoDeviceError, type RunnerLink } from "../measure/runner.ts";
import { messageSplitter } from "../model/wire.ts";
import { bundledPath, crashOf, makePrivateFolder, system } from "../vulkan/process/platform.ts";

export interface GpuOptions extends Pick<Gpu, "device"> {
  /** Added to this process's, for the driver. */
  environment?: NodeJS.ProcessEnv;
  /** Gets what the driver and Vulkan's layers print. By default that goes to this process's standard error. */
  onOutput?(text: string): void;
}

const LAST_OUTPUT_MS = 1000;

async function startRunner(path: string, options: GpuOptions): Promise<RunnerLink> {
  if (!existsSync(path)) {
    throw new NoDeviceError(
      `This copy of rayscope has no runner for ${process.platform} on ${process.arch}, which measuring needs. \`rayscope replay\` works without it.`,
    );
  }
  const { environment, onOutput = (text) => process.stderr.write(text) } = options;
  const folder = makePrivateFolder();
  let accept: (socket: Socket) => void;
  const accepted = new Promise<Socket>((resolve) => {
    accept = resolve;
  });
  const { server, address } = system.listen(folder, (socket) => accept(socket));
  const child = spawn(path, [address], {
    env: { ...process.env, ...environment },
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", onOutput);
    // A process that the driver has started may keep the stream open for good.
    child.on("exit", () => setTimeout(() => stream.destroy(), LAST_OUTPUT_MS).unref());
  }
  const ended = once(child, "close").then(
    ([status, signal]) =>
      new DeviceError(
        `The process that drives the GPU ended with ${crashOf({ status, signal }) ?? `status ${status}`}: ${signal === "SIGKILL" ? "the machine may be out of memory" : "its driver may have crashed"}.`,
      ),
    (error: Error) => new DeviceError(`The runner of measure could not be started: ${error.message}`),
  );
  const socket = await Promise.race([accepted, ended]).finally(() => {
    server.close();
    rmSync(folder, { recursive: true, force: true });
  });
  if (socket instanceof DeviceError) throw socket;

  let waiting: { resolve(reply: Uint8Array): void; reject(error: Error): void } | undefined;
  const fail = (): void => void ended.then((error) => waiting?.reject(error));
  // The socket closes after its last bytes, which may say why the runner ended.
  socket
    .on(
      "data",
      messageSplitter((reply) => waiting?.resolve(reply)),
    )
    .on("error", () => {})
    .on("close", fail);
  return {
    exchange: (request) =>
      new Promise((resolve, reject) => {
        waiting = { resolve, reject };
        if (socket.destroyed) fail();
        else socket.write(request);
      }),
    async close() {
      socket.destroy();
      await ended;
    },
  };
}

export function gpuWithRunner(path: string, options: GpuOptions): Gpu {
  return { device: options.device, connect: () => startRunner(path, options) };
}

/** This machine's GPU, for `measure` and `check`. Nothing starts until one of them needs it. */
export function localGpu(options: GpuOptions = {}): Gpu {
  return gpuWithRunner(bundledPath("runner"), options);
}
