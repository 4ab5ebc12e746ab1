import type { RayBatch } from "../../../../model/rays.ts";
import { readPayloadFault } from "../../../../model/shader-times.ts";
import { stageNames, stagesOf } from "../../../../model/sites.ts";
import { counted } from "../../../../model/units.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { shaderCulprit, shaderTitle } from "../support/shader-times.ts";
import { type FaultyRay, faultyRay, sourcesOf, surfaceAt } from "../support/sources.ts";
import { measured } from "../support/wording.ts";

const MAX_EXAMPLES = 1024;

/** The calls of one shader that left one kind of value in one member. */
interface Tally {
  shader: string;
  title: string;
  place: string;
  isNan: boolean;
  count: number;
  /** Every `step`-th of them. */
  examples: FaultyRay[];
  step: number;
}

/** A shader that is given NaN is not to blame for returning it. */
function isFiniteRay({ origin, direction }: RayBatch, row: number): boolean {
  return [0, 1, 2].every((axis) => Number.isFinite(origin[row * 3 + axis] + direction[row * 3 + axis]));
}

export const nanPayload: Rule = {
  id: "nan-payload",
  summary: "A closest-hit or miss shader returns NaN or infinity in its payload",
  needs: ["rays", "sites"],
  watch(context) {
    const { capture } = context;
    const tallies = new Map<string, Tally>();
    const tallyOf = (dispatch: number, stageIndex: number, code: number): Tally | undefined => {
      const stages = stagesOf(capture, capture.dispatches[dispatch]);
      const [stage, fault] = [stages[stageIndex], readPayloadFault(code)];
      if (!stage || !fault) return undefined;
      const shader = stageNames(stages)[stageIndex];
      const member = stage.payloadMembers?.[fault.member];
      const place = member
        ? `"${member}" of its payload`
        : fault.member > 0
          ? `member ${fault.member} of its payload`
          : "its payload";
      const title = shaderTitle({ kind: stage.kind, name: shader });
      const key = `${shader} ${code}`;
      const tally = tallies.get(key) ?? {
        shader,
        title,
        place,
        isNan: fault.value === "nan",
        count: 0,
        examples: [],
        step: 1,
      };
      tallies.set(key, tally);
      return tally;
    };
    return {
      add(batch) {
        const { payloadFault, shader, dispatch } = batch;
        if (!payloadFault || !shader) return;
        const known = new Map<number, Tally | undefined>();
        for (let row = 0; row < batch.count; row++) {
          if (payloadFault[row] === 0 || !isFiniteRay(batch, row)) continue;
          const key = shader[row] * 256 + payloadFault[row];
          if (!known.has(key)) known.set(key, tallyOf(dispatch, shader[row], payloadFault[row]));
          const tally = known.get(key);
          if (!tally || tally.count++ % tally.step !== 0) continue;
          if (
            tally.examples.push(faultyRay(batch, row, surfaceAt(batch, row, batch.tlas[row]))) < MAX_EXAMPLES
          )
            continue;
          tally.examples = tally.examples.filter((_, at) => at % 2 === 0);
          tally.step *= 2;
        }
      },
      async finish() {
        const observations: Observation[] = [];
        for (const { shader, title, place, isNan, count, examples } of tallies.values()) {
          const sources = await sourcesOf(context, examples);
          const cause = sources.objectList ? `, for ${sources.objectList}` : "";
          observations.push({
            // Infinity may be meant, as for the distance of a miss.
            ...(isNan ? { severity: "warning", affectsImage: true } : { severity: "hint", isGuess: true }),
            message: `The ${title} returns ${isNan ? "NaN" : "infinity"} in ${place} in ${counted(count, "call")}${cause}. One is at launch ${sources.place}.`,
            objects: [
              ...sources.objects,
              { ...shaderCulprit(context, shader, examples[0].dispatch), launch: examples[0].launch },
            ],
            subject: `${shader}/${isNan ? "nan" : "infinity"}`,
            evidence: [measured("calls at fault", count)],
            fix: "Look for zero normals, tangents or texture coordinates in what was hit, and guard the shader's normalisations and divisions. Filters spread one such pixel over the picture.",
          });
        }
        return observations;
      },
    };
  },
};
