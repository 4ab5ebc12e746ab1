// What capture needs of an operating system. The folders beside this file implement it.

import type { Server, Socket } from "node:net";

export interface ProgramEnd {
  status: number | null;
  signal: NodeJS.Signals | null;
}

export interface ProgramOptions {
  command: string[];
  /** From `makePrivateFolder`. */
  folder: string;
  environment: NodeJS.ProcessEnv;
  headless: boolean;
  /** Drops what the program prints. */
  silent?: boolean;
  layerPath: string;
}

/** A program, and all the processes that it starts. */
export interface ProcessTree {
  /** Rejects if the program could not be started. */
  programEnded: Promise<ProgramEnd>;
  allEnded: Promise<void>;
  /** Asks the program to end, and that process of the tree. */
  stop(processId?: number): void;
  kill(processId?: number): void;
  /** Stops watching. What has not ended runs on. */
  release(): void;
}

export interface Listening {
  server: Server;
  /** For `os_connect`. */
  address: string;
}

export interface Key {
  isDown(): boolean | Promise<boolean>;
  close(): void;
}

export interface System {
  name: string;
  /** In the package's folders for this processor. */
  files: { layer: string; probe: string; runner: string };
  /** How long a program has to end by itself once it is asked to. */
  graceMs: number;
  temporaryFolder(): string;
  temporaryVariable: string;
  /** Makes a new folder in that one, which only this user can enter. */
  makeFolder(parent: string): string;
  /** Only this user can connect. */
  listen(folder: string, accept: (socket: Socket) => void): Listening;
  /** The variables under which the Vulkan loader loads the layer. Other processes are not affected. */
  layerVariables(options: ProgramOptions): NodeJS.ProcessEnv;
  /** The program's standard streams are this process's own. */
  start(options: ProgramOptions): ProcessTree;
  /** `name` is an X key name such as `F12`, `Pause` or `c`, in any case. */
  openKey(name: string, display: string | undefined): Promise<Key>;
  advice: {
    loaderFile: string;
    getLoader: string;
    getDriver: string;
    getRayTracing: string;
    getCompiler: string;
    /** Why a loader of this version would pass over the layer here, if it would. */
    whyIgnored(loaderVersion: string, layerPath: string): { cause: string; remedy: string } | undefined;
  };
}
