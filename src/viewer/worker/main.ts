import { createReplayServer } from "../../library/explore.ts";
import { errorMessage, InputError } from "../../model/errors.ts";
import { noteFailedWorker } from "./pool.ts";
import { Cancelled } from "./progress.ts";
import { REPLAY_WORKER, type Reply, type Request, type Slot } from "./protocol.ts";
import { SERVICES, type ServiceName } from "./services.ts";
import type { Job, Session } from "./session.ts";

const PROGRESS_INTERVAL_MS = 100;

const sessions: Partial<Record<Slot, Session>> = {};
const awaited = new Set<number>();

function reply(message: Reply, transfer: Transferable[] = []): void {
  self.postMessage(message, { transfer });
}

async function call(id: number, service: ServiceName, args: unknown, defaultSlot: Slot): Promise<void> {
  const transfer = new Set<Transferable>();
  const used = new Set<Session>();
  let last = { activity: "", atMs: 0 };
  const job: Job = {
    session(slot = defaultSlot) {
      const session = sessions[slot];
      if (!session) throw new InputError("No capture is open.");
      used.add(session);
      return session;
    },
    replace(slot, session) {
      sessions[slot]?.close();
      sessions[slot] = session;
    },
    report(progress) {
      if (!awaited.has(id)) throw new Cancelled();
      if (progress.activity === last.activity && performance.now() < last.atMs + PROGRESS_INTERVAL_MS) return;
      last = { activity: progress.activity, atMs: performance.now() };
      reply({ kind: "progress", id, progress });
    },
    transfer(...arrays) {
      for (const { buffer } of arrays) transfer.add(buffer as ArrayBuffer);
    },
  };
  awaited.add(id);
  try {
    const result = await SERVICES[service](job, args as never);
    for (const { source } of used) if (source?.failure) throw source.failure;
    if (awaited.has(id)) reply({ kind: "result", id, result }, [...transfer]);
  } catch (cause) {
    if (!awaited.has(id)) return;
    // The page cancels the work on a file only once it has heard that the next one is open.
    const isReplaced = [...used].some((session) => !Object.values(sessions).includes(session));
    const error = isReplaced ? new InputError("Another file was opened.") : cause;
    const isFault = !(error instanceof InputError);
    if (isFault) console.error(error);
    const preface = isFault ? "This is a fault in rayscope; please report it: " : "";
    reply({ kind: "error", id, message: preface + errorMessage(error) });
  } finally {
    awaited.delete(id);
  }
}

if (self.name === REPLAY_WORKER) {
  self.onmessage = ({ data: port }: MessageEvent<MessagePort>) => {
    const serve = createReplayServer((message, transfer) => port.postMessage(message, transfer));
    port.onmessage = ({ data }) => serve(data);
  };
} else {
  self.onmessage = ({ data }: MessageEvent<Request>) => {
    if (data.kind === "replay-worker-failed") noteFailedWorker(data.id, data.message);
    else if (data.kind === "cancel") awaited.delete(data.id);
    else void call(data.id, data.service as ServiceName, data.args, data.slot);
  };
}
