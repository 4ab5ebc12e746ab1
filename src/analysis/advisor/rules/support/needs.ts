import { sumOf } from "../../../../model/collections.ts";
import type { ShaderStage } from "../../../../model/pipelines.ts";
import { lacksInputs } from "../../../validation/gaps.ts";
import type { Vendor } from "../../findings.ts";
import { type Context, FRAMES_TO_PROVE_STATIC } from "./context.ts";

/** Fewer fill only a few subgroups, whose times are mostly those of starting up. */
const MIN_TIMED_RAYS = 256;

const hasShader =
  (test: (stage: ShaderStage) => unknown) =>
  ({ capture }: Context): boolean =>
    capture.pipelines.some(({ stages }) => stages?.some(test));

export const TOO_LARGE = "the scene is too large to replay";

/** What a rule can need of a file: how to tell, and what to say where it is missing. */
const NEEDS = {
  scene: [({ capture }) => capture.builds.length > 0, "the file holds no acceleration structures"],
  rays: [({ capture }) => capture.dispatches.some(({ rayCount }) => rayCount > 0), "the file holds no rays"],
  replay: [({ workload }) => !workload.refusal, TOO_LARGE],
  history: [({ hasHistory }) => hasHistory, "the file holds a snapshot of the structures, not their builds"],
  inputs: [({ capture }) => !lacksInputs(capture), "some structures or their inputs were not recorded"],
  trees: [
    ({ capture }) => capture.builds.some(({ hasTree }) => hasTree),
    "the file holds none of the driver's own trees",
  ],
  frames: [
    ({ lastFrame }) => lastFrame >= FRAMES_TO_PROVE_STATIC,
    "too few frames were seen to tell what changes from frame to frame",
  ],
  sizes: [
    ({ capture }) => capture.structures.some(({ type, sizeBytes }) => type === "blas" && sizeBytes),
    "the file holds no structure sizes",
  ],
  calls: [
    ({ capture }) => capture.builds.some(({ scratch }) => scratch),
    "the file was not captured from Vulkan calls, so it lacks their arguments",
  ],
  limits: [({ capture }) => capture.origin.device?.limits !== undefined, "the file holds no device limits"],
  tables: [
    ({ capture }) => capture.dispatches.some(({ bindingTables }) => bindingTables),
    "the file holds no shader binding tables",
  ],
  shaders: [hasShader(({ traits }) => traits), "the file does not say what its shaders do"],
  sites: [hasShader(({ sites }) => sites), "the file does not say which shaders its rays ran"],
  clocks: [
    ({ capture }) =>
      sumOf(capture.dispatches, ({ clock, rayCount }) => (clock ? rayCount : 0)) >= MIN_TIMED_RAYS ||
      capture.pipelines.some(({ functions }) => functions.some(({ sampledNs }) => sampledNs)),
    "the file holds no shader times, or those of too few rays",
  ],
  stacks: [hasShader(({ stackBytes }) => stackBytes), "the file holds no stack sizes of shader stages"],
  times: [
    ({ capture: { timeline } }) => timeline.clock !== "cpu" && timeline.spans.length > 0,
    "the file holds no GPU times",
  ],
  allocations: [
    ({ capture }) => capture.structures.some(({ allocation }) => allocation),
    "the file does not say where structures lie in memory",
  ],
} satisfies Record<string, [isMet: (context: Context) => boolean, lack: string]>;

export type Need = keyof typeof NEEDS;

/** Why a rule cannot run, if it cannot. */
export function reasonToSkip(
  context: Context,
  { needs, vendors }: { needs: readonly Need[]; vendors?: readonly Vendor[] },
): string | undefined {
  const lack = needs.map((need) => NEEDS[need]).find(([isMet]) => !isMet(context))?.[1];
  if (lack || !vendors) return lack;
  if (!context.vendor) return "the advice depends on the GPU's vendor, which --vendor can name";
  return vendors.includes(context.vendor) ? undefined : "the advice is for the GPUs of other vendors";
}
