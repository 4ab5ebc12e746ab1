import { distance } from "fastest-levenshtein";
import { matchesWildcards } from "../wildcards.ts";

const LISTED_CHOICES = 24;
const MOST_COMPARED_LENGTH = 200;

/** A sentence that offers the choice nearest to a wrong name, or else lists the choices. */
export function suggestion(name: string, choices: readonly string[]): string {
  const folded = (text: string): string =>
    text.slice(0, MOST_COMPARED_LENGTH).toLowerCase().replace(/[-_ ]/g, "");
  const typed = folded(name);
  const ranked = choices.map((choice) => ({ choice, edits: distance(typed, folded(choice)) }));
  const [nearest] = ranked.sort((a, b) => a.edits - b.edits);
  if (!nearest) return "";
  if (nearest.edits <= Math.max(2, typed.length / 3)) return `Did you mean "${nearest.choice}"?`;
  const more = choices.length > LISTED_CHOICES ? ", …" : ".";
  return `Choose from ${choices.slice(0, LISTED_CHOICES).join(", ")}${more}`;
}

/** Takes differently composed accents as equal, since a budget is typed in an editor. */
export function matchesPattern(pattern: string, name: string): boolean {
  return matchesWildcards(pattern.normalize(), name.normalize());
}
