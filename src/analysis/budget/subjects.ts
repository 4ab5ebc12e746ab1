// The things that a limit can be about, each with its values in the capture and in the baseline.

import { hex64 } from "../../model/common.ts";
import type { Warning } from "../../model/warnings.ts";
import type { Changes, TimeChange } from "../diff/changes.ts";
import type { TimeName } from "../diff/figures.ts";
import type { Diff, PassChange } from "../diff/index.ts";
import { compareByName } from "../diff/pass-changes.ts";
import type { PassProfile, Profile } from "../diff/profile.ts";
import type { Scope } from "./read.ts";

export interface BudgetProfile extends Profile {
  /** By kind, bounce and site, where a limit needs them. */
  rays?: PassProfile[];
  /** Each shader by its name, and traversal. */
  shaders?: PassProfile[];
  /** The capture's own, which say what it lacks. */
  warnings?: Warning[];
}

export interface Subject {
  /** Absent for the whole frame. */
  name?: string;
  /** All that a pattern may call it: its names on both sides, and for a pipeline its hashes. */
  aliases: string[];
  figures: Changes;
  times: Partial<Record<TimeName | "time", TimeChange>>;
  status?: string;
  /** An object that did not change while another did. */
  isBystander?: boolean;
  /** How far its share may be off. */
  margin?: number;
  /** Set where no `*` picks it. */
  needsExactName?: boolean;
}

function passSubject({ name, figures, time, status }: PassChange, aliases: string[] = []): Subject {
  return { name, aliases: [name, ...aliases], figures, times: { time }, status };
}

export function subjectsOf(
  diff: Diff,
  before: BudgetProfile,
  after: BudgetProfile,
): Record<Scope, Subject[]> {
  const present = (subjects: Subject[]): Subject[] => subjects.filter(({ status }) => status !== "removed");
  const hasSceneChanged = diff.objects.some(({ ownsWork }) => ownsWork);
  return {
    frame: [{ aliases: [], figures: diff.totals, times: diff.times }],
    object: present(
      diff.objects.map(({ name, names, figures, status, ownsWork }) => {
        const isBystander = hasSceneChanged && !ownsWork;
        return { name, aliases: [...names.after, ...names.before], figures, times: {}, status, isBystander };
      }),
    ),
    label: present(diff.labels.map((label) => passSubject(label))),
    rays: present(compareByName(before.rays ?? [], after.rays ?? []).map((rays) => passSubject(rays))),
    shader: present(
      compareByName(before.shaders ?? [], after.shaders ?? []).map((shader) => ({
        ...passSubject(shader),
        margin: after.parts.find(({ name }) => name === shader.name)?.margin,
        needsExactName: shader.name === "traversal",
      })),
    ),
    pipeline: present(
      diff.pipelines.map((pipeline) => {
        const hashes = Object.values(pipeline.apiHashes).flatMap((hash) =>
          hash === undefined ? [] : hex64(hash),
        );
        return passSubject(pipeline, [...(pipeline.names.before ? [pipeline.names.before] : []), ...hashes]);
      }),
    ),
  };
}
