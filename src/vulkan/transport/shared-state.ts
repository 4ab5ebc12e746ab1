import { closeSync, openSync, readSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { concatBytes } from "../../model/bytes.ts";
import { encode, type ValueOf } from "../../model/wire.ts";
import { Settings, SHARED_FILE, SharedWord } from "../protocol/shared-file.ts";

const HEARTBEAT_MS = 250;

// On a thread of its own, so that no long piece of work looks like a dead host.
const HEARTBEAT_SCRIPT = `
  const { file, offset, intervalMs } = require("node:worker_threads").workerData;
  const beat = new Uint32Array(1);
  setInterval(() => require("node:fs").writeSync(file, (beat[0]++, beat), 0, 4, offset), intervalMs);
`;

/** The host's side of the file that every device maps. */
export class SharedState {
  readonly #file: number;
  readonly #heartbeat: Worker;
  readonly #word = new Uint32Array(1);

  constructor(folder: string, settings: ValueOf<typeof Settings>) {
    const path = join(folder, SHARED_FILE);
    writeFileSync(path, concatBytes([new Uint8Array(SharedWord.count * 4), encode(Settings, settings)]));
    this.#file = openSync(path, "r+");
    const workerData = { file: this.#file, offset: SharedWord.heartbeat * 4, intervalMs: HEARTBEAT_MS };
    this.#heartbeat = new Worker(HEARTBEAT_SCRIPT, { eval: true, workerData, execArgv: [] });
    // A full disk may refuse even this. At worst the layer's patience runs out.
    this.#heartbeat.on("error", () => {});
  }

  read(name: keyof typeof SharedWord): number {
    readSync(this.#file, this.#word, 0, 4, SharedWord[name] * 4);
    return this.#word[0];
  }

  add(name: "requestCount" | "consumedKib", amount: number): void {
    if (amount > 0)
      writeSync(this.#file, Uint32Array.of(this.read(name) + amount), 0, 4, SharedWord[name] * 4);
  }

  async close(): Promise<void> {
    await this.#heartbeat.terminate();
    closeSync(this.#file);
  }
}
