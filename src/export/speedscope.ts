// The flame chart of each pass in speedscope's format: https://www.speedscope.app/file-format-schema.json

import type { DispatchProfile, FlameNode } from "../analysis/profile/index.ts";
import { profilePasses } from "../analysis/profile/index.ts";
import { sumOf } from "../model/collections.ts";
import { InputError } from "../model/errors.ts";
import type { Warning } from "../model/warnings.ts";
import type { ExportJob } from "./writer.ts";

interface Sample {
  /** Positions in the file's frames, outermost first. */
  stack: number[];
  weight: number;
}

/** A file without objects and sites, such as a thread trace, has only the parts. */
function rootOf({ flame, label, parts }: DispatchProfile): FlameNode {
  const children = parts.map(({ name, kind, share }) => ({ name, kind, share, filter: {}, children: [] }));
  return flame ?? { name: label, kind: "pass", share: 1, filter: {}, children };
}

export async function writeSpeedscope({ capture, sink, onProgress }: ExportJob): Promise<Warning[]> {
  const passes = (await profilePasses(capture, { onProgress })).filter(({ parts }) => parts.length > 0);
  if (passes.length === 0)
    throw new InputError(
      "the capture holds no shader times. Capture a Vulkan program on a device with a shader clock.",
    );
  const frames = new Map<string, number>();
  const samplesOf = ({ name, share, children }: FlameNode, above: number[], total: number): Sample[] => {
    if (!frames.has(name)) frames.set(name, frames.size);
    const stack = [...above, frames.get(name) ?? 0];
    const weight = Math.round((share - sumOf(children, (child) => child.share)) * total);
    return [
      ...children.flatMap((child) => samplesOf(child, stack, total)),
      ...(weight > 0 ? [{ stack, weight }] : []),
    ];
  };
  const profileOf = (name: string, some: DispatchProfile[]): object => {
    const hasTimes = some.every(({ parts }) => parts[0].timeNs !== undefined);
    // Without times, weights are millionths of the pass.
    const samples = some.flatMap((pass) => samplesOf(rootOf(pass), [], (hasTimes && pass.timeNs) || 1e6));
    return {
      type: "sampled",
      name,
      unit: hasTimes ? "nanoseconds" : "none",
      startValue: 0,
      endValue: sumOf(samples, ({ weight }) => weight),
      samples: samples.map(({ stack }) => stack),
      weights: samples.map(({ weight }) => weight),
    };
  };
  const profiles = passes.map((pass) => profileOf(pass.label, [pass]));
  if (passes.length > 1) profiles.unshift(profileOf("All passes", passes));
  const file = {
    $schema: "https://www.speedscope.app/file-format-schema.json",
    exporter: "rayscope",
    shared: { frames: [...frames.keys()].map((name) => ({ name })) },
    profiles,
  };
  sink.write(new TextEncoder().encode(`${JSON.stringify(file)}\n`));
  return [];
}
