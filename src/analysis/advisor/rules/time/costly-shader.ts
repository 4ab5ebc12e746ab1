import { formatShare } from "../../../../model/units.ts";
import type { ProfilePart } from "../../../profile/index.ts";
import type { Observation, Rule } from "../support/rule.ts";
import {
  mainObjects,
  shaderTitle,
  sureShare,
  timedShaders,
  timeShare,
  watchProfiles,
} from "../support/shader-times.ts";
import { measured, titles } from "../support/wording.ts";

interface Advice {
  hintShare: number;
  warningShare: number;
  fix: string;
}

/** A renderer shades somewhere, and there a large share is less of a surprise. */
const SHADING: Advice = {
  hintShare: 0.4,
  warningShare: 0.6,
  fix: "Make this shader cheaper before tuning the structures: shade later bounces with a simpler material and coarser mips. `rayscope profile` splits its time by object.",
};
/** The others are meant to be light. */
const LIGHT = { hintShare: 0.15, warningShare: 0.3 };
const ADVICE: Partial<Record<ProfilePart["kind"], Advice>> = {
  "closest-hit": { ...SHADING, hintShare: 0.25, warningShare: 0.5 },
  "any-hit": {
    ...LIGHT,
    fix: "Keep it to one alpha test. Trim the geometry to its opaque part, or add opacity micromaps, so that it runs less often.",
  },
  intersection: {
    ...LIGHT,
    fix: "Reject rays early with a cheap test, tighten the boxes, and leave normals and materials to the closest-hit shader. Or use triangles.",
  },
  miss: {
    ...LIGHT,
    fix: "Bake the sky into a texture once a frame, and only look it up here.",
  },
};

export const costlyShader: Rule = {
  id: "costly-shader",
  summary: "One shader takes much of the time",
  needs: ["clocks"],
  yieldsTo: ["costly-material", "rare-slow-shader"],
  watch: (context) =>
    watchProfiles(context, (profiles) =>
      timedShaders(context).flatMap((shader): Observation[] => {
        const { culprit, part, share } = shader;
        const { hintShare, warningShare, fix } = ADVICE[shader.kind] ?? SHADING;
        if (sureShare(shader) < hintShare) return [];
        const objects = mainObjects(context, profiles, shader);
        const reason = objects.length > 0 ? ` Much of that is for ${titles(objects)}.` : "";
        return [
          {
            severity: sureShare(shader) >= warningShare ? "warning" : "hint",
            message: `The ${shaderTitle(part)} takes ${formatShare(share, 0)} of the ray tracing time, without the rays that it traces.${reason}`,
            objects: [culprit, ...objects],
            subject: culprit,
            evidence: [
              ...(part.callCount === undefined ? [] : [measured("calls", part.callCount)]),
              ...(part.activeLaneShare === undefined
                ? []
                : [measured("active lanes", part.activeLaneShare, "share")]),
            ],
            fix,
            cost: timeShare(share),
          },
        ];
      }),
    ),
};
