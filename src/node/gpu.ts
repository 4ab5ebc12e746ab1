// Starts the runner, which is the native half of `measure`, and carries its messages.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { DeviceError, type Gpu, NoDeviceError, type RunnerLink } from "../measure/runner.ts";
import { messageSplitter } from "../model/wire.ts";
import { makePrivateFolder } from "../vulkan/process/platform.ts";

export interface GpuOptions extends Pick<Gpu, "device"> {
  /** Added to this process's, for the driver. */
  environment?: NodeJS.ProcessEnv;
  /** Gets what the driver and Vulkan's layers print. By default that goes to this process's standard error. */
  onOutput?(text: string): void;
}

/** The path holds from the sources too. */
const BUNDLED_RUNNER = fileURLToPath(
  new URL(`../../dist/runner/${process.arch}/rayscope-runner`, import.meta.url),
);

async function startRunner(path: string, options: GpuOptions): Promise<RunnerLink> {
  if (!existsSync(path)) {
    throw new NoDeviceError(
      `This copy of rayscope has no runner for ${process.platform} on ${process.arch}, which measuring needs. \`rayscope replay\` works without it.`,
    );
  }
  const { environment, onOutput = (text) => process.stderr.write(text) } = options;
  const folder = makePrivateFolder();
  const address = join(folder, "socket");
  const server = createServer().listen(address);
  const child = spawn(path, [address], {
    env: { ...process.env, ...environment },
    stdio: ["ignore", "pipe", "pipe"],
  });
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", onOutput);
  const ended = once(child, "close").then(
    ([status, signal]) =>
      new DeviceError(
        `The process that drives the GPU ended with ${signal ?? `status ${status}`}: ${signal === "SIGKILL" ? "the machine may be out of memory" : "its driver may have crashed"}.`,
      ),
    (error: Error) => new DeviceError(`The runner of measure could not be started: ${error.message}`),
  );
  const socket = await Promise.race([
    once(server, "connection").then(([accepted]) => accepted as Socket),
    ended,
  ]).finally(() => {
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
  return gpuWithRunner(BUNDLED_RUNNER, options);
}
