export type { Specialization } from "./constants.ts";
export type { EntryName } from "./entry-point.ts";
export { inspectShader, type ShaderInfo } from "./inspect.ts";
export {
  emptyClosestHitShader,
  type InstrumentedShader,
  type InstrumentOptions,
  instrumentShader,
  type Unrecorded,
  withTag,
} from "./instrument.ts";
export { Module } from "./module.ts";
export { UNKNOWN_GEOMETRY } from "./stages.ts";
