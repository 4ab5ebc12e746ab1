import type { ByteSource } from "../../model/bytes.ts";
import { type Capture, createCapture, type Device } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import { WarningLog } from "../../model/warnings.ts";
import type { ReadOptions } from "../format.ts";
import { RdfFile } from "../rdf/file.ts";
import { ChunkName } from "./chunks.ts";
import { decodeDevice } from "./device.ts";
import { HistoryStore } from "./history/read.ts";
import { readLabels } from "./labels.ts";
import { StructureStore } from "./structures/store.ts";

async function readDevice(file: RdfFile, isRadv: boolean): Promise<Device | undefined> {
  const [chunk] = file.named(ChunkName.device);
  return chunk && decodeDevice(await file.data(chunk), chunk.version, isRadv);
}

export async function readRra(source: ByteSource, { scanThread }: ReadOptions = {}): Promise<Capture> {
  const log = new WarningLog();
  const file = await RdfFile.open(source, log);
  const noted = file.named(ChunkName.notes).at(0);
  // A driver's file has none, and their parser is slow to load.
  const notes = noted && (await (await import("./notes.ts")).readNotes(file, noted, log));
  const labels = await readLabels(file);
  const scene = new StructureStore(file, log);
  const history = new HistoryStore(file, scene, log);
  await history.start(notes, scanThread);
  await scene.load(labels.structures, notes);
  await history.load(labels, notes !== undefined);

  if (scene.builds.length === 0 && history.dispatches.every(({ rayCount }) => rayCount === 0)) {
    throw new InputError(
      log.list.length > 0
        ? `no structure or ray in it is readable. ${log.list[0].message}`
        : "it is an RDF container without acceleration structures or rays, perhaps of another of AMD's tools. " +
            "Give an .rra or .rgp file.",
    );
  }
  if (scene.isOldRadv && history.dispatches.length > 0) {
    log.add(
      "old-radv-history",
      "RADV 25.0 drops a frame's last ray if it is a miss, mixes up dispatches of different submits, and leaves " +
        "no sign of either or of a resolution scale. For exact rays, use Mesa 26 or `rayscope capture`.",
    );
  }
  return createCapture("rra", {
    origin: { device: notes ? notes.device : await readDevice(file, scene.isRadv) },
    structures: scene.structures,
    builds: scene.builds,
    dispatches: history.dispatches,
    warnings: log.list,
    readGeometry: (build) => scene.geometry(build),
    readInstances: (build) => scene.instances(build),
    readTree: (build) => scene.tree(build),
    readRays: (dispatch) => history.rays(dispatch),
  });
}
