import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { InputError } from "../../../model/errors.ts";
import type { ProcessTree, ProgramEnd, ProgramOptions } from "../system.ts";

const SEARCH_MS = 100;

function describeSpawnFailure(program: string, error: NodeJS.ErrnoException): InputError {
  if (error.code === "ENOENT") {
    const local = !program.includes("/") && existsSync(program);
    return new InputError(
      `${program}: no such program. ${local ? `Write ./${program} for the one in this folder.` : "Check the path."}`,
    );
  }
  if (error.code === "EACCES")
    return new InputError(`${program}: it is not executable. Check the path, or run chmod +x on it.`);
  return new InputError(`${program}: could not be started: ${error.message}`);
}

/** The processes that could load the layer are those whose environment names the folder. */
function isLaunched(processId: number | string, folder: string): boolean {
  try {
    return readFileSync(`/proc/${processId}/environ`, "utf8").includes(`=${folder}\0`);
  } catch {
    return false;
  }
}

function isAnyLaunched(folder: string): boolean {
  return readdirSync("/proc").some((name) => /^\d+$/.test(name) && isLaunched(name, folder));
}

export function start({ command, folder, environment, silent }: ProgramOptions): ProcessTree {
  const [program, ...args] = command;
  const streams = silent ? "ignore" : "inherit";
  // Processes that the program starts inherit the fourth stream, so its end says that a launcher's game is over too.
  const child = spawn(program, args, { env: environment, stdio: [streams, streams, streams, "pipe"] });
  const lifeline = child.stdio[3] as Socket | null;
  let search: NodeJS.Timeout | undefined;

  const programEnded = new Promise<ProgramEnd>((resolve, reject) => {
    child.on("error", (error) => reject(describeSpawnFailure(program, error)));
    child.on("exit", (status, signal) => resolve({ status, signal }));
  });
  const allEnded = new Promise<void>((resolve) => {
    // Some launchers pass on no streams. A process shows no environment while it starts, hence the second look.
    const look = (wasEmpty: boolean): void => {
      const isEmpty = !isAnyLaunched(folder);
      if (isEmpty && wasEmpty) resolve();
      else search = setTimeout(look, SEARCH_MS, isEmpty);
    };
    lifeline
      ?.resume()
      .on("error", () => {})
      .on("close", () => look(false));
  });

  const signalAll = (signal: NodeJS.Signals, processId?: number): void => {
    try {
      // In a sandbox a process has another number than here, where that number may be a stranger's.
      if (processId && processId !== child.pid && isLaunched(processId, folder))
        process.kill(processId, signal);
    } catch {
      // It has ended already.
    }
    child.kill(signal);
  };
  return {
    programEnded,
    allEnded,
    stop: (processId) => signalAll("SIGTERM", processId),
    kill: (processId) => signalAll("SIGKILL", processId),
    release() {
      clearTimeout(search);
      lifeline?.removeAllListeners("close").destroy();
      child.unref();
    },
  };
}
