// The messages between the page and the worker that holds its captures.

/** `main` is the capture that the views show; Compare sets `other` against it. */
export type Slot = "main" | "other";

export type FileReference = { name: string; sizeBytes: number } & (
  | { url: string }
  | { blob: Blob; base64?: boolean }
);

export type Request =
  | { kind: "start"; workerSource: string }
  | { kind: "call"; id: number; service: string; args: unknown }
  | { kind: "cancel"; id: number };

export type Reply =
  | { kind: "progress"; id: number; progress: Progress }
  | { kind: "result"; id: number; result: unknown }
  | { kind: "error"; id: number; message: string };

export interface Progress {
  /** Such as "Replaying rays". */
  activity: string;
  /** From 0 to 1; absent where the length of the work is not known. */
  share?: number;
}
