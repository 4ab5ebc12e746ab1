// Runs a program under the layer, on whichever system this is.

import { existsSync, rmSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { getSystemErrorMap } from "node:util";
import { errorMessage, InputError } from "../../model/errors.ts";
import { Variable } from "../protocol/messages.ts";
import { linux } from "./linux/system.ts";
import type { ProcessTree, ProgramEnd, ProgramOptions, System } from "./system.ts";
import { windows } from "./windows/system.ts";

export type { ProgramEnd };

/** The host's end of one connection from the layer. Neither of these throws. */
export interface Peer {
  receive(bytes: Uint8Array): void;
  close(): void;
}

/** The way back to the layer. */
export interface Line {
  send(bytes: Uint8Array): void;
  hangUp(): void;
}

export interface LaunchOptions extends ProgramOptions {
  connect(line: Line): Peer;
  /** Until it has, the game may be yet to come: a launcher, too, may look at the GPU. */
  hasTraced?(): boolean;
  /** The program has ended, but processes that it started have not. */
  onLingering(): void;
}

export interface LaunchedProgram {
  /** Settles once the program has ended and all device sockets have closed. */
  ended: Promise<ProgramEnd>;
  /** Ends the program, and another process of its, and waits for no others after them. */
  stop(processId?: number): void;
  /** Stops listening and waiting. A program that has not ended runs on. */
  close(): void;
}

export const system: System = process.platform === "win32" ? windows : linux;
export const isSupportedSystem = process.platform === "linux" || process.platform === "win32";

// Enough for the layer's manifest and settings.
const MIN_FREE_BYTES = 1 << 12;
const LINGER_NOTE_MS = 500;
// Windows gives a process that crashes the code of the exception as its status.
const MIN_CRASH_STATUS = 0xc0000000;

/** Native code that came with this package. The path holds from the sources too. */
export function bundledPath(file: keyof System["files"]): string {
  const folder = file === "runner" ? "runner" : "layer";
  return fileURLToPath(
    new URL(`../../../dist/${folder}/${process.arch}/${system.files[file]}`, import.meta.url),
  );
}

export function bundledLayerPath(): string {
  return bundledPath("layer");
}

export function checkCanCapture(layerPath: string): void {
  if (!isSupportedSystem)
    throw new InputError("capture needs Linux or Windows. Every other command works here.");
  if (!existsSync(layerPath))
    throw new InputError(
      "the capture layer has not been built. Run `rayscope doctor` to see what is missing.",
    );
}

/** The signal or the exception that ended a process, if one did. */
export function crashOf({ status, signal }: ProgramEnd): string | undefined {
  const isException = status !== null && status >= MIN_CRASH_STATUS && status < MIN_CRASH_STATUS + 0x10000;
  return signal ?? (isException ? `exception 0x${status.toString(16).toUpperCase()}` : undefined);
}

/** A folder that only this user can enter. */
export function makePrivateFolder(): string {
  const parent = system.temporaryFolder();
  let folder: string | undefined;
  try {
    folder = system.makeFolder(parent);
    writeFileSync(join(folder, "room"), new Uint8Array(MIN_FREE_BYTES));
    rmSync(join(folder, "room"));
    return folder;
  } catch (error) {
    if (folder) rmSync(folder, { recursive: true, force: true });
    if (error instanceof InputError) throw error;
    const cause =
      getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? errorMessage(error);
    throw new InputError(
      `${parent}: cannot keep temporary files there: ${cause}. Set ${system.temporaryVariable} to another folder.`,
    );
  }
}

/** Starts a program under the layer. Its standard streams are this process's own. */
export function launch(options: LaunchOptions): LaunchedProgram {
  const sockets = new Set<Socket>();
  const timers: NodeJS.Timeout[] = [];
  let stopping = false;
  let end: ProgramEnd | undefined;
  let hasDescendants = true;
  let isClosed = false;
  let settle = (): void => {};

  const { server, address } = system.listen(options.folder, (socket) => {
    sockets.add(socket);
    const peer = options.connect({ send: (bytes) => socket.write(bytes), hangUp: () => socket.destroy() });
    socket.on("data", peer.receive);
    // A program that dies resets its socket, which `close` then reports.
    socket.on("error", () => {});
    socket.on("close", () => {
      peer.close();
      sockets.delete(socket);
      settle();
    });
  });

  let tree: ProcessTree;
  try {
    const environment = {
      ...options.environment,
      ...system.layerVariables(options),
      [Variable.socket]: address,
      [Variable.folder]: options.folder,
      [Variable.headless]: options.headless ? "1" : undefined,
    };
    tree = system.start({ ...options, environment });
  } catch (error) {
    server.close();
    throw error;
  }

  const ended = new Promise<ProgramEnd>((resolve, reject) => {
    const isOver = (): boolean =>
      sockets.size === 0 && (isClosed || stopping || !hasDescendants || options.hasTraced?.() === true);
    // Waiting for a turn of the event loop lets a connection that is already on its way arrive.
    settle = () => void setImmediate(() => end && isOver() && resolve(end));
    server.on("error", reject);
    tree.programEnded.then((programEnd) => {
      end = programEnd;
      if (!isClosed)
        timers.push(setTimeout(() => hasDescendants && !stopping && options.onLingering(), LINGER_NOTE_MS));
      settle();
    }, reject);
    void tree.allEnded.then(() => {
      hasDescendants = false;
      settle();
    });
  });

  function close(): void {
    isClosed = true;
    for (const timer of timers) clearTimeout(timer);
    for (const socket of sockets) socket.destroy();
    server.close();
    tree.release();
  }

  function stop(processId?: number): void {
    tree.stop(processId);
    stopping = true;
    const insist = (): void => {
      tree.kill(processId);
      for (const socket of sockets) socket.destroy();
    };
    timers.push(setTimeout(insist, system.graceMs).unref());
    settle();
  }

  return { ended, stop, close };
}
