import { type ByteSource, startsWith } from "../../model/bytes.ts";
import type { Capture } from "../../model/capture.ts";
import { WarningLog } from "../../model/warnings.ts";
import type { Format } from "../format.ts";
import { chunkNames, isRdf } from "../rdf/file.ts";
import type { Profile } from "./profile.ts";
import { MAGIC } from "./records.ts";

/** The file behind each capture that was read from one, as it holds much that the model does not. */
const files = new WeakMap<Capture, Profile>();

/** The same container holds .rra files, which may list code objects too. */
async function isRdfProfile(source: ByteSource): Promise<boolean> {
  const names = await chunkNames(source);
  return (
    ["SqttData", "QueueEvent", "CodeObject"].some((name) => names.has(name)) && !names.has("RawAccelStruct")
  );
}

async function readProfile(source: ByteSource, log: WarningLog): Promise<Profile> {
  return isRdf(await source.read(0, 8))
    ? (await import("./rdf-form.ts")).readRdfProfile(source, log)
    : (await import("./file.ts")).readRgpFile(source, log);
}

// The rest loads on first use, which keeps it out of every command's start-up.
export const rgpFormat: Format = {
  reader: {
    name: "rgp",
    detect: (head, source) => startsWith(head, MAGIC) || (isRdf(head) && isRdfProfile(source)),
    async read(source) {
      const log = new WarningLog();
      const file = await readProfile(source, log);
      const capture = await (await import("./read.ts")).captureOf(file, log);
      files.set(capture, file);
      return capture;
    },
  },
  writers: [
    {
      extensions: [".rgp"],
      description: "pipelines and GPU times, in Radeon GPU Profiler's format",
      async write(capture, sink) {
        const file = files.get(capture);
        if (!file) return (await import("./write.ts")).writeCapture(capture, sink);
        await (await import("./file.ts")).writeRgpFile(file, sink);
        return [];
      },
    },
  ],
};
