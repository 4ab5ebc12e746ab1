export { RayscopeWriter } from "./formats/rayscope/writer.ts";
export { BuildFlag, GeometryFlag, HitKind, InstanceFlag, RayFlag } from "./model/flags.ts";
export { allocateInstances } from "./model/structures.ts";
export type { RayHit } from "./recorder/ray-history.ts";
export { Recorder } from "./recorder/recorder.ts";
export type { RecordedStructure } from "./recorder/structure-tracker.ts";
