// Removes temporary files even if this process is killed: a small process of its own outlives it to do so.

import { spawn } from "node:child_process";
import { rmSync } from "node:fs";
import type { Socket } from "node:net";
import { parse, resolve } from "node:path";

// Each line is the whole list. Windows keeps a file for as long as the program, which may run on, has it mapped.
const SCRIPT = `
  let paths = [];
  const isGone = (path) => {
    try {
      fs.rmSync(path, { recursive: true, force: true });
      return true;
    } catch {}
  };
  const sweep = (waitMs) => {
    paths = paths.filter((path) => !isGone(path));
    if (paths.length > 0 && os.uptime() < lastUptime) setTimeout(sweep, waitMs, Math.min(2 * waitMs, 5000));
  };
  let lastUptime;
  readline
    .createInterface(process.stdin)
    .on("line", (line) => (paths = JSON.parse(line)))
    .on("close", () => {
      lastUptime = os.uptime() + 24 * 3600;
      sweep(50);
    });
`;

const watched = new Set<string>();
let janitor: Socket | undefined;

function startJanitor(): Socket {
  const child = spawn(process.execPath, ["-e", SCRIPT], {
    // Apart from this process's terminal, its options for Node and its folder, which Windows would lock.
    detached: true,
    env: { ...process.env, NODE_OPTIONS: undefined },
    cwd: parse(process.execPath).root,
    stdio: ["pipe", "ignore", "ignore"],
    windowsHide: true,
  });
  // Without it, only the cleaning after a kill is lost.
  child.on("error", () => {}).unref();
  return (child.stdin as Socket).on("error", () => {}).unref();
}

function tellJanitor(): void {
  janitor ??= startJanitor();
  janitor.write(`${JSON.stringify([...watched])}\n`);
  if (watched.size > 0) return;
  janitor.end();
  janitor = undefined;
}

/** Returns a function that removes the file or folder now. What is still in use then goes after this process. */
export function removeAtEnd(path: string): () => void {
  const absolute = resolve(path);
  watched.add(absolute);
  tellJanitor();
  return () => {
    try {
      rmSync(absolute, { recursive: true, force: true });
    } catch {
      return;
    }
    if (watched.delete(absolute)) tellJanitor();
  };
}
