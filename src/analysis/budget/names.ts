import { distance } from "fastest-levenshtein";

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

/** In a pattern, `*` stands for any text. Nothing else is special. */
export function matchesPattern(pattern: string, name: string): boolean {
  const [first, ...middle] = pattern.normalize().split("*");
  const text = name.normalize();
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of middle) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.slice(at).endsWith(last);
}
