// The messages between the page and the worker that holds its captures.

/** The views show one of two files, and Compare both. */
export const SLOTS = ["first", "second"] as const;
export type Slot = (typeof SLOTS)[number];

/** A file that the user chose, one that the server has, or the text of one that is in the page. */
export type FileReference =
  File | ({ name: string; sizeBytes: number } & ({ url: string } | { base64: Blob }));

export type Request =
  | { kind: "replay-worker-failed"; id: number; message: string }
  | { kind: "call"; id: number; service: string; args: unknown; slot: Slot }
  | { kind: "cancel"; id: number };

export type Reply =
  | { kind: "progress"; id: number; progress: Progress }
  | { kind: "result"; id: number; result: unknown }
  | { kind: "error"; id: number; message: string };

/** A worker with this name traces rays for the other end of the port that it is sent. */
export const REPLAY_WORKER = "replay";

/** The page starts those, since in Firefox a worker that starts another now and then hangs for good. */
export type PoolRequest =
  { kind: "start-replay-worker"; id: number; port: MessagePort } | { kind: "stop-replay-worker"; id: number };

export interface Progress {
  /** Such as "Replaying rays". */
  activity: string;
  /** From 0 to 1; absent where the length of the work is not known. */
  share?: number;
}
