// Several processes prepare their work at once, and take turns on the GPU, by util-linux's `flock`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { requests } from "../../src/measure/protocol.ts";
import type { Gpu } from "../../src/measure/runner.ts";

/** The rounds of a measurement follow each other faster than this. */
const IDLE_MS = 10;

export function alone(lockPath: string, command: string[]): string[] {
  return ["flock", lockPath, ...command];
}

/** Resolves to the function that ends the turn. */
async function takeTurn(lockPath: string): Promise<() => void> {
  const holder = spawn("flock", [lockPath, "sh", "-c", "echo; cat"]);
  await once(holder.stdout, "data");
  return () => holder.stdin.end();
}

/** Holds the lock while requests keep coming, but not while the device starts. */
export function takingTurns(lockPath: string, gpu: Gpu): Gpu {
  return {
    async connect() {
      const link = await gpu.connect();
      let isOpen = false;
      let endTurn: (() => void) | undefined;
      let idle: NodeJS.Timeout | undefined;
      async function exchange(request: Uint8Array): Promise<Uint8Array> {
        if (!isOpen) {
          isOpen = requests.decode(request).type === "open";
          return link.exchange(request);
        }
        clearTimeout(idle);
        endTurn ??= await takeTurn(lockPath);
        return link.exchange(request).finally(() => {
          idle = setTimeout(() => {
            endTurn?.();
            endTurn = undefined;
          }, IDLE_MS);
        });
      }
      return { exchange, close: link.close };
    },
  };
}
