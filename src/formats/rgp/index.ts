import { startsWith } from "../../model/bytes.ts";
import type { Capture } from "../../model/capture.ts";
import { WarningLog } from "../../model/warnings.ts";
import type { Format } from "../format.ts";
import type { RgpFile } from "./file.ts";
import { MAGIC } from "./records.ts";

/** The file behind each capture that was read from one, as it holds much that the model does not. */
const files = new WeakMap<Capture, RgpFile>();

// The rest loads on first use, which keeps it out of every command's start-up.
export const rgpFormat: Format = {
  reader: {
    name: "rgp",
    detect: (head) => startsWith(head, MAGIC),
    async read(source) {
      const [{ readRgpFile }, { captureOf }] = await Promise.all([import("./file.ts"), import("./read.ts")]);
      const log = new WarningLog();
      const file = await readRgpFile(source, log);
      const capture = await captureOf(file, log);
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
