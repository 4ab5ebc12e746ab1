// Inspects and instruments the code of one stage. Any thread can do it.

import { InputError } from "../../model/errors.ts";
import {
  type EntryName,
  type InstrumentedShader,
  inspectShader,
  instrumentShader,
  Module,
  type ShaderInfo,
  type Specialization,
} from "../../spirv/index.ts";

export interface StageJob {
  code: Uint8Array;
  entry: EntryName;
  constants: Specialization;
  controlAddress: bigint;
  allowEarlyTests: boolean;
  isTimed: boolean;
  allowTwin: boolean;
  checksPayload: boolean;
  hasFragmentStores: boolean;
  hasViews: boolean;
}

export interface StageCode {
  info?: ShaderInfo;
  instrumented?: InstrumentedShader;
  /** Why it runs unchanged. */
  problem?: string;
}

export function instrumentStage(job: StageJob): StageCode {
  const { code, entry, constants, controlAddress, hasFragmentStores, ...options } = job;
  let info: ShaderInfo | undefined;
  try {
    const module = new Module(code);
    info = inspectShader(module, entry, constants);
    if (entry.kind === "fragment" && info.traits.usesRayQueries && !hasFragmentStores)
      return { info, problem: "this device cannot store from fragment shaders" };
    return {
      info,
      instrumented: instrumentShader(module, entry, controlAddress, options),
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { info, problem: error.message };
  }
}
