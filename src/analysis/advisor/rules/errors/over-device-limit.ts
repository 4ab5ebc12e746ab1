import { launchCount } from "../../../../model/dispatches.ts";
import { formatCount } from "../../../../model/units.ts";
import type { Culprit } from "../../findings.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, type Case, dispatchCulprit, structureCulprit } from "../support/wording.ts";

export const overDeviceLimit: Rule = {
  id: "over-device-limit",
  summary: "A build or launch is larger than the device allows",
  needs: ["limits"],
  find(context) {
    const { origin, dispatches } = context.capture;
    const limits = origin.device?.limits;
    const over = (object: () => Culprit, count: number, noun: string, limit: number | undefined): Case[] =>
      limit && count > limit
        ? [
            {
              object: object(),
              subject: noun,
              fault: `has ${formatCount(count)} ${noun}, and the device allows ${formatCount(limit)}`,
              fix: `Divide the ${noun} among several.`,
            },
          ]
        : [];
    const builds = context.versions.flatMap((build) => {
      const object = (): Culprit => structureCulprit(context, build);
      if (build.type === "tlas")
        return over(object, build.instanceCount, "instances", limits?.maxInstanceCount);
      return [
        ...over(object, build.geometries.length, "geometries", limits?.maxGeometryCount),
        ...over(object, build.primitiveCount, "primitives", limits?.maxPrimitiveCount),
      ];
    });
    const launches = dispatches.flatMap(({ kind, size }, index) =>
      kind === "ray-tracing"
        ? over(() => dispatchCulprit(context, index), launchCount(size), "launches", limits?.maxLaunchCount)
        : [],
    );
    return byFix("error", [...builds, ...launches]);
  },
};
