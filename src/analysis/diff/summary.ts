// A diff in a few sentences: whether the picture changed, what the frame gained or lost, and what caused that.

import { capitalised, listedNames } from "../../model/names.ts";
import { counted, formatCount, formatShare, formatSignedShare } from "../../model/units.ts";
import { hasMoved, mayHaveMoved } from "./changes.ts";
import { FIGURES, type FigureName } from "./figures.ts";
import { shaderText } from "./inputs/shaders.ts";
import { shaderTimeSentence } from "./shader-times.ts";
import type { DiffFacts as Facts } from "./types.ts";

const LISTED_CAUSES = 3;
/** Less than this part of the frame is the noise of rays that graze an edge. */
export const MIN_CHANGE = 0.001;

function outcomeSentences({ outcomes }: Facts): string[] {
  if (!outcomes || outcomes.causes.length === 0) return [];
  const { causes, divergedLaunchCount, launchCount, resampled } = outcomes;
  const share = formatShare(divergedLaunchCount / launchCount);
  return [
    `The picture changed: rays end differently in ${resampled ? "about " : ""}${formatCount(divergedLaunchCount)} ` +
      `of ${counted(launchCount, "launch", "launches")} (${share}).`,
    ...causes.slice(0, LISTED_CAUSES).map(({ message }) => `${capitalised(message)}.`),
  ];
}

function frameSentence({ totals, outcomes }: Facts, figures: readonly FigureName[]): string[] {
  const changes = figures.flatMap((name) => {
    const { relative = 0 } = totals[name] ?? {};
    const { title, provenance } = FIGURES[name];
    const source = provenance === "modelled" ? " (modelled)" : "";
    return Math.abs(relative) < MIN_CHANGE
      ? []
      : `${title.toLowerCase()} ${formatSignedShare(relative)}${source}`;
  });
  const frame = outcomes?.causes.length ? "With that other picture, the frame" : "The frame";
  return changes.length > 0 ? [`${frame} has ${changes.join(", ")}.`] : [];
}

function objectSentence({ objects, totals }: Facts, figures: readonly FigureName[]): string[] {
  const changed = objects.filter(({ status }) => status !== "same");
  const [first] = changed;
  if (!first) return [];
  const parts = figures.flatMap((name) => {
    const part = (first.figures[name]?.delta ?? 0) / (totals[name]?.before ?? 0);
    if (!Number.isFinite(part) || Math.abs(part) < MIN_CHANGE || (name === "work" && !first.ownsWork))
      return [];
    return `${formatSignedShare(part)} of the frame's ${FIGURES[name].title.toLowerCase()}`;
  });
  const lead =
    changed.length === 1
      ? "One object changed,"
      : `Of ${formatCount(changed.length)} changed objects, the largest change is in`;
  const notes = first.notes.length > 0 ? `: ${first.notes.join(", ")}` : "";
  return [`${lead} ${first.name}${notes}.${parts.length > 0 ? ` Its own part is ${parts.join(", ")}.` : ""}`];
}

function programSentences({ pipelines, rays = [], outcomes }: Facts): string[] {
  const said = new Set(outcomes?.causes.slice(0, LISTED_CAUSES).flatMap(({ reasons }) => reasons));
  const shaders = pipelines.flatMap(({ shaders: own = [] }) => own.filter(({ status }) => status !== "same"));
  const edited = shaders.filter((shader) => shader.status === "changed" && !said.has(shaderText(shader)));
  const names = [...new Set(edited.map(({ name }) => name))];
  const ofRays = new Set(
    rays.flatMap(({ rays: whose, text }) =>
      said.has(text) ? [] : `${capitalised(whose.endsWith(" rays") ? whose : `rays of ${whose}`)}: ${text}.`,
    ),
  );
  return [
    ...(names.length > 0 ? [`The code of ${listedNames(names)} changed.`] : []),
    ...[...ofRays].slice(0, LISTED_CAUSES),
  ];
}

function whenNothingStandsOut(diff: Facts): string[] {
  const passes = [...diff.labels, ...diff.pipelines];
  const figures = [diff.totals, ...passes.map((pass) => pass.figures)].flatMap((changes) =>
    Object.values(changes),
  );
  const times = [...Object.values(diff.times), ...passes.map(({ time }) => time)];
  if (figures.some(({ delta }) => delta) || passes.some(({ status }) => status && status !== "same"))
    return [];
  if (figures.every(({ delta }) => delta === undefined)) {
    return [
      times.some((time) => time?.verdict)
        ? "The two files have only times in common."
        : "The two files have no figure in common.",
    ];
  }
  if (times.some(hasMoved) || times.some(mayHaveMoved))
    return ["Of what both files hold, only times changed."];
  return Object.values(diff.totals).some(({ delta }) => delta === undefined)
    ? ["Only one file has some of the figures. Those that both have are the same."]
    : ["Nothing changed that these captures can show."];
}

export function summarizeDiff(diff: Facts): string[] {
  const isOtherSize = diff.warnings.some(({ code }) => code === "different-size");
  const figures = [isOtherSize ? "workPerRay" : "work", "structureBytes", "builtPrimitiveCount"] as const;
  const sentences = [
    ...outcomeSentences(diff),
    ...frameSentence(diff, figures),
    ...objectSentence(diff, figures),
    ...programSentences(diff),
    ...diff.shaderTimes
      .filter((change) => change.hasMoved)
      .slice(0, LISTED_CAUSES)
      .map(shaderTimeSentence),
  ];
  return sentences.length > 0 ? sentences : whenNothingStandsOut(diff);
}
