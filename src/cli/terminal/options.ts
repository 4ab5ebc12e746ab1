import { InvalidArgumentError } from "@commander-js/extra-typings";
import { parseBytes } from "../../model/units.ts";

/** A parser for an option that takes a whole number. */
export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Give a whole number, ${range}.`);
  };
}

/** A parser for an option that takes one of a few values, in any case. */
export function oneOf<const Choice extends string | number>(
  choices: readonly Choice[],
): (text: string) => Choice {
  return (text) => {
    const choice = choices.find((known) => String(known) === text.toLowerCase());
    if (choice === undefined) throw new InvalidArgumentError(`Give ${alternatives(choices)}.`);
    return choice;
  };
}

/** `a, b or c`. */
export function alternatives(choices: readonly (string | number)[]): string {
  return `${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}`;
}

/** A parser for an option that may be given several times. */
export function repeatable(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** A parser for an option that takes items joined by commas, and may be given several times. */
export function listOf<Item>(parse: (item: string) => Item[]): (text: string, earlier?: Item[]) => Item[] {
  return (text, earlier = []) => [
    ...new Set([...earlier, ...text.split(",").flatMap((item) => parse(item.trim()))]),
  ];
}

export function byteSize(text: string): number {
  const bytes = parseBytes(text);
  if (!bytes) throw new InvalidArgumentError("Give a size such as 512MiB or 2GiB.");
  return bytes;
}

/** Text to follow a command's help. Each example is a command line and what it does. */
export function examples(...rows: [commandLine: string, purpose: string][]): string {
  return `\nExamples:\n${rows.map(([line, purpose]) => `  ${line}\n      ${purpose}`).join("\n")}`;
}
