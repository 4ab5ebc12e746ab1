// A cause of divergence in words.
import { NONE } from "../../../model/common.ts";
import { listedNames } from "../../../model/names.ts";
import type { Divergence } from "./divergences.ts";

export interface Names {
  kinds: readonly string[];
  objects: readonly string[];
  /** Of ray classes, which are sites where `areSites`. */
  classes: readonly string[];
  areSites: boolean;
  shaders: readonly string[];
}

export function causeText({ change, rayClass, from = NONE, to = NONE }: Divergence, names: Names): string {
  const objects = listedNames(names.objects);
  const rays = `${names.kinds.length === 1 ? `${names.kinds[0]} ` : ""}rays${names.areSites ? ` (${names.classes[rayClass]})` : ""}`;
  const leaving = objects ? `${rays} from ${objects}` : rays;
  const target = objects || "anything";
  const rayOf = (own: number): string =>
    names.areSites ? `the ray of ${names.classes[own]}` : own === 1 ? "a shadow ray" : "another ray";
  switch (change) {
    case "lost-hit":
      return `${rays} no longer hit ${target}`;
    case "new-hit":
      return `${rays} now hit ${objects || "something"}`;
    case "now-invalid":
      return `${leaving} now hold NaN or infinity`;
    case "now-valid":
      return `${leaving} no longer hold NaN or infinity`;
    case "new-self-hit":
      return `${leaving} now hit the surface that they start on`;
    case "lost-self-hit":
      return `${leaving} no longer hit the surface that they start on`;
    case "other-shader":
      return `${rays} that hit ${target} now run ${names.shaders[to]}, not ${names.shaders[from]}`;
    case "other-distance":
      return `${rays} hit ${target} at another distance`;
    case "other-direction":
      return `${leaving} point another way`;
    case "other-ray": {
      const paths = objects ? `paths that hit ${objects}` : "launches";
      if (to === NONE) return `${paths} now end before ${rayOf(from)}`;
      return from === NONE
        ? `${paths} now go on with ${rayOf(to)}`
        : `${paths} now trace ${rayOf(to)}, not ${rayOf(from)}`;
    }
  }
}
