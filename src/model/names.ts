// Names as people type them.
import { distance } from "fastest-levenshtein";
import { formatCount } from "./units.ts";

const LISTED_CHOICES = 24;
const MAX_COMPARED_LENGTH = 200;
const MIN_STEM_LENGTH = 3;

/** A sentence that offers the choice nearest to a wrong name, or else lists the choices. */
export function suggestion(name: string, choices: readonly string[]): string {
  const folded = (text: string): string =>
    text.slice(0, MAX_COMPARED_LENGTH).toLowerCase().replace(/[-_ ]/g, "");
  const typed = folded(name);
  const ranked = choices
    .map((choice) => ({ choice, edits: distance(typed, folded(choice)) }))
    .sort((a, b) => a.edits - b.edits);
  if (ranked.length === 0) return "";
  // Failing a misspelling, it may be a word of the name: `rays` for `rayCount`.
  const stem = typed.replace(/e?s$/, "");
  const nearest =
    ranked.find(({ edits }) => edits <= Math.max(2, typed.length / 3)) ??
    ranked.find(({ choice }) => stem.length >= MIN_STEM_LENGTH && folded(choice).startsWith(stem));
  if (nearest) return `Did you mean "${nearest.choice}"?`;
  const more = choices.length > LISTED_CHOICES ? ", …" : ".";
  return `Choose from ${choices.slice(0, LISTED_CHOICES).join(", ")}${more}`;
}

/** `*` stands for any text, and nothing else is special. Differently composed accents are equal. */
export function matchesPattern(pattern: string, name: string): boolean {
  const text = name.normalize();
  const [first, ...rest] = pattern.normalize().split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}

const NAMED_IN_SENTENCE = 3;

/** "a", "a and b", or "a, b, c and 4 more". `total` counts names that are not given too. */
export function listedNames(names: readonly string[], total = names.length): string {
  const shown = names.slice(0, NAMED_IN_SENTENCE);
  const last = total > shown.length ? `${formatCount(total - shown.length)} more` : (shown.pop() ?? "");
  return shown.length > 0 ? `${shown.join(", ")} and ${last}` : last;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Keeps both ends, since names often differ only in their last characters. */
export function shortened(text: string, limit: number): string {
  const letters = [...text];
  if (letters.length <= limit) return text;
  const tail = Math.floor(limit / 2);
  return `${letters.slice(0, limit - tail - 1).join("")}…${letters.slice(-tail).join("")}`;
}
