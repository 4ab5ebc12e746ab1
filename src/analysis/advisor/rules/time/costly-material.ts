import { groupsOf, sumOf } from "../../../../model/collections.ts";
import type { DispatchIndex } from "../../../../model/common.ts";
import { formatCount, formatShare } from "../../../../model/units.ts";
import type { ObjectProfile } from "../../../profile/index.ts";
import type { Observation, Rule } from "../support/rule.ts";
import {
  inFrame,
  objectCulprit,
  shaderCulprit,
  shaderTitle,
  sureShare,
  timeShare,
  watchProfiles,
  weightsIn,
} from "../support/shader-times.ts";
import { measured, titles } from "../support/wording.ts";

const MIN_RATIO = 4;
/** Of the frame's time, beyond what the objects would cost at the usual price. */
const HINT_SHARE = 0.03;
const WARNING_SHARE = 0.1;

interface SlowObject extends ObjectProfile {
  dispatch: DispatchIndex;
  weight: number;
  /** Its share if each call cost what the shader's median call does. */
  usualShare: number;
}

/** Takes the objects of one shader in one pass. */
function slowAmong(objects: ObjectProfile[], dispatch: DispatchIndex, weight: number): SlowObject[] {
  const called = objects.flatMap((object) => (object.callCount ? { object, calls: object.callCount } : []));
  called.sort((a, b) => a.object.share / a.calls - b.object.share / b.calls);
  let rest = sumOf(called, ({ calls }) => calls) / 2;
  const median = called.find(({ calls }) => {
    rest -= calls;
    return rest <= 0;
  });
  if (!median?.object.share) return [];
  return called.flatMap(({ object, calls }) => {
    const usualShare = (calls * median.object.share) / median.calls;
    return sureShare(object) >= MIN_RATIO * usualShare ? { ...object, dispatch, weight, usualShare } : [];
  });
}

export const costlyMaterial: Rule = {
  id: "costly-material",
  summary: "A shader takes far longer for some objects than for the rest",
  needs: ["clocks", "scene"],
  watch: (context) =>
    watchProfiles(context, (profiles) => {
      const slow = profiles.flatMap(({ dispatch = 0, objects }) =>
        groupsOf(objects, ({ stage }) => stage).flatMap((own) =>
          slowAmong(own, dispatch, weightsIn(context)[dispatch]),
        ),
      );
      slow.sort((a, b) => b.share * b.weight - a.share * a.weight);
      return groupsOf(slow, ({ shader }) => shader).flatMap((rows): Observation[] => {
        const { share, margin } = inFrame(rows);
        const usual = sumOf(rows, ({ usualShare, weight }) => usualShare * weight);
        const sureExcess = sureShare({ share, margin }) - usual;
        if (sureExcess < HINT_SHARE) return [];
        const [{ kind, shader, dispatch, records }] = rows;
        const culprit = shaderCulprit(context, shader, dispatch);
        const objects = groupsOf(rows, ({ name, structure }) => `${structure} ${name}`).flatMap((alike) =>
          objectCulprit(context, alike[0], alike[0].dispatch).map((object) => ({
            ...object,
            share: inFrame(alike).share,
          })),
        );
        if (objects.length === 0) return [];
        const through = objects.length === 1 && records.length === 1 ? ` (hit record ${records[0]})` : "";
        return [
          {
            severity: sureExcess >= WARNING_SHARE ? "warning" : "hint",
            message: `For ${titles(objects)}${through}, a call of the ${shaderTitle({ kind, name: shader })} takes ${formatCount(share / usual)} times as long as its median call. That is ${formatShare(share, 0)} of the ray tracing time.`,
            objects: [...objects, culprit],
            subject: culprit,
            evidence: [
              measured(
                "calls",
                sumOf(rows, ({ callCount = 0 }) => callCount),
              ),
            ],
            fix: "Find the branch or the textures that only this material uses, and make them cheaper, at least after the first bounce. The other lanes of a subgroup wait while one runs them.",
            assetFix: "Give it a simpler material: fewer layers and textures.",
            cost: timeShare(share),
            saving: { resource: "time", share: share - usual, margin, provenance: "modelled" },
          },
        ];
      });
    }),
};
