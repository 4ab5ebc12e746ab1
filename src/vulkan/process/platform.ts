// Processes and sockets: all of capture that depends on the operating system.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { getSystemErrorMap } from "node:util";
import { errorMessage, InputError } from "../../model/errors.ts";
import { Variable } from "../protocol/messages.ts";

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

export interface ProgramEnd {
  status: number | null;
  signal: NodeJS.Signals | null;
}

export interface LaunchOptions {
  command: string[];
  /** From `makePrivateFolder`. */
  folder: string;
  environment: NodeJS.ProcessEnv;
  headless: boolean;
  /** Drops what the program prints. */
  silent?: boolean;
  layerPath: string;
  connect(line: Line): Peer;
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

const LAYER_NAME = "VK_LAYER_RAYSCOPE_capture";

// sockaddr_un holds 108 bytes, of which the private folder and the socket's name take some.
const MAX_SOCKET_FOLDER_BYTES = 70;
// Enough for the layer's manifest and settings.
const MIN_FREE_BYTES = 1 << 12;
const KILL_AFTER_MS = 5000;
const LINGER_NOTE_MS = 500;

/** The layer that came with this package. The path holds from the sources too. */
export function bundledLayerPath(): string {
  return fileURLToPath(
    new URL(`../../../dist/layer/${process.arch}/libVkLayer_rayscope.so`, import.meta.url),
  );
}

export function checkCanCapture(layerPath: string): void {
  if (process.platform !== "linux")
    throw new InputError("capture needs Linux. Every other command works here.");
  if (!existsSync(layerPath))
    throw new InputError(
      "the capture layer has not been built. Run `rayscope doctor` to see what is missing.",
    );
}

/** A folder that only this user can enter, short enough to hold a socket. */
export function makePrivateFolder(): string {
  const parent = Buffer.byteLength(tmpdir()) > MAX_SOCKET_FOLDER_BYTES ? "/tmp" : tmpdir();
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(parent, "rayscope-"));
    writeFileSync(join(folder, "room"), new Uint8Array(MIN_FREE_BYTES));
    rmSync(join(folder, "room"));
    return folder;
  } catch (error) {
    if (folder) rmSync(folder, { recursive: true, force: true });
    const cause =
      getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? errorMessage(error);
    throw new InputError(
      `${parent}: cannot keep temporary files there: ${cause}. Set TMPDIR to another folder.`,
    );
  }
}

/**
 * Installs the layer as an implicit one, for processes with the returned environment alone. Every loader
 * looks in XDG_DATA_DIRS, and only an implicit layer can offer the headless surface extension.
 */
function layerEnvironment(
  folder: string,
  options: Pick<LaunchOptions, "environment" | "headless" | "layerPath">,
): NodeJS.ProcessEnv {
  const surfaces = [
    { name: "VK_KHR_surface", spec_version: "25" },
    { name: "VK_EXT_headless_surface", spec_version: "1" },
  ];
  const layer = {
    name: LAYER_NAME,
    type: "GLOBAL",
    library_path: options.layerPath,
    api_version: "1.4.0",
    implementation_version: "1",
    description: "rayscope capture",
    disable_environment: { RAYSCOPE_DISABLE: "1" },
    ...(options.headless && { instance_extensions: surfaces }),
  };
  const manifests = join(folder, "vulkan/implicit_layer.d");
  mkdirSync(manifests, { recursive: true });
  writeFileSync(join(manifests, "rayscope.json"), JSON.stringify({ file_format_version: "1.2.0", layer }));

  const environment = { ...options.environment };
  environment.XDG_DATA_DIRS = `${folder}:${environment.XDG_DATA_DIRS || "/usr/local/share:/usr/share"}`;
  // This variable replaces the loader's search.
  if (environment.VK_IMPLICIT_LAYER_PATH) environment.VK_IMPLICIT_LAYER_PATH += `:${manifests}`;
  environment[Variable.socket] = join(folder, "socket");
  environment[Variable.folder] = folder;
  environment[Variable.headless] = options.headless ? "1" : undefined;
  if (options.headless && !environment.DISPLAY && !environment.WAYLAND_DISPLAY)
    environment.SDL_VIDEODRIVER ??= "offscreen";
  return environment;
}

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

/** In a sandbox a process has another number than here, where that number may be a stranger's. */
function signalIfLaunched(processId: number, folder: string, signal: NodeJS.Signals): void {
  try {
    if (readFileSync(`/proc/${processId}/environ`, "utf8").includes(folder)) process.kill(processId, signal);
  } catch {
    // It has ended already.
  }
}

/** Starts a program under the layer. Its standard streams are this process's own. */
export function launch(options: LaunchOptions): LaunchedProgram {
  const { folder } = options;
  const environment = layerEnvironment(folder, options);
  const sockets = new Set<Socket>();
  const timers: NodeJS.Timeout[] = [];
  let hasConnected = false;
  let stopping = false;
  let end: ProgramEnd | undefined;
  let hasDescendants = true;
  let settle = (): void => {};

  const server = createServer((socket) => {
    hasConnected = true;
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
  }).listen(environment[Variable.socket]);

  const [program, ...args] = options.command;
  const streams = options.silent ? "ignore" : "inherit";
  // Processes that the program starts inherit the fourth stream, so its end says that a launcher's game is over too.
  const child = spawn(program, args, { env: environment, stdio: [streams, streams, streams, "pipe"] });
  const lifeline = child.stdio[3] as Socket | null;

  const ended = new Promise<ProgramEnd>((resolve, reject) => {
    // Waiting for a turn of the event loop lets a connection that is already on its way arrive.
    settle = () =>
      void setImmediate(
        () => end && sockets.size === 0 && (hasConnected || stopping || !hasDescendants) && resolve(end),
      );
    server.on("error", reject);
    child.on("error", (error) => reject(describeSpawnFailure(program, error)));
    child.on("exit", (status, signal) => {
      end = { status, signal };
      timers.push(setTimeout(() => hasDescendants && !stopping && options.onLingering(), LINGER_NOTE_MS));
      settle();
    });
    if (lifeline) {
      void once(lifeline.resume(), "close")
        .catch(() => {})
        .then(() => {
          hasDescendants = false;
          settle();
        });
    }
  });

  function close(): void {
    for (const timer of timers) clearTimeout(timer);
    for (const socket of [...sockets, lifeline]) socket?.destroy();
    server.close();
    child.unref();
  }

  function stop(processId?: number): void {
    const signalAll = (which: NodeJS.Signals): void => {
      if (processId && processId !== child.pid) signalIfLaunched(processId, folder, which);
      child.kill(which);
    };
    signalAll("SIGTERM");
    stopping = true;
    const insist = (): void => {
      signalAll("SIGKILL");
      for (const socket of sockets) socket.destroy();
    };
    timers.push(setTimeout(insist, KILL_AFTER_MS).unref());
    settle();
  }

  return { ended, stop, close };
}
