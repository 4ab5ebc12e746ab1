// Everything that the page can ask of the worker. Each view's `service.ts` runs here, and none on the page.

import type { Heatmap } from "../../analysis/heatmap/index.ts";
import { openCapture } from "../../library/open.ts";
import { type CaptureTables, type FormatName, tablesOf } from "../../model/capture.ts";
import { compareServices } from "../compare/service.ts";
import { findingsServices } from "../findings/service.ts";
import { pipelinesServices } from "../pipelines/service.ts";
import { profileServices } from "../profile/service.ts";
import { raysServices } from "../rays/service.ts";
import { sceneServices } from "../scene/service.ts";
import { tablesServices } from "../tables/service.ts";
import { replayPool } from "./pool.ts";
import type { FileReference, Slot } from "./protocol.ts";
import { type HeatmapRequest, type Job, Session } from "./session.ts";
import { sourceOf } from "./sources.ts";

export interface OpenedCapture extends CaptureTables {
  format: FormatName;
  fileName: string;
  fileBytes: number;
}

async function open(job: Job, { slot, file }: { slot: Slot; file: FileReference }): Promise<OpenedCapture> {
  const activity = `Opening ${file.name}`;
  job.report({ activity });
  const source = sourceOf(file);
  const capture = await openCapture(source);
  // Throws where another file was chosen meanwhile.
  job.report({ activity, share: 1 });
  job.replace(slot, await Session.open(capture, replayPool(), source));
  return { ...tablesOf(capture), format: capture.format, fileName: file.name, fileBytes: source.sizeBytes };
}

export const SERVICES = {
  open,
  heatmap: (job: Job, request: HeatmapRequest & { slot?: Slot }): Promise<Heatmap> =>
    job.session(request.slot).heatmap(job, request),
  ...sceneServices,
  ...raysServices,
  ...profileServices,
  ...tablesServices,
  ...pipelinesServices,
  ...findingsServices,
  ...compareServices,
} satisfies Record<string, (job: Job, args: never) => Promise<unknown>>;

export type ServiceName = keyof typeof SERVICES;
export type ServiceArgs<Name extends ServiceName> = Parameters<(typeof SERVICES)[Name]>[1];
export type ServiceResult<Name extends ServiceName> = Awaited<ReturnType<(typeof SERVICES)[Name]>>;
