// The text form, and what CSV shares with it. Both go to standard output by default, so the program's own text may
// lie between lines or in front of one.
import { FREE_TEXT, type TextArguments } from "../tracepoints.ts";
import type { EventPairer } from "./pairing.ts";

/** The lines that are not blank. `ended` is false for a last line that has no line break. */
export function* linesOf(text: string): Generator<{ line: string; place: string; ended: boolean }> {
  let number = 0;
  for (const [, line, lineBreak] of text.matchAll(/([^\r\n]*)(\r{0,2}\n|\r|$)/g)) {
    number++;
    if (line.trim() !== "") yield { line, place: `line ${number}`, ended: lineBreak !== "" };
  }
}

/** Reads `key=value, key=value, `. Nothing in it is quoted, but a label's text (`str`) always comes last. */
export function parseArguments(list: string): TextArguments {
  const text = list.trim().replace(/,$/, "");
  if (text === "") return {};
  if (!/^\w+=/.test(text)) return { [FREE_TEXT]: list.trim() };
  const label = /(?:^|,\s*)str=(.*)$/s.exec(text);
  const pairs = text.slice(0, label?.index).split(/,\s*(?=\w+=)/);
  const entries = pairs.filter(Boolean).map((pair) => /^(\w+)=(.*)$/s.exec(pair)?.slice(1) ?? []);
  return Object.fromEntries(label ? [...entries, ["str", label[1]]] : entries);
}

const TEXT_EVENT = /(\d{16,20})\s+([+-]\d{1,10}):\s+(\w+):?(.*)$/s;
const FRAME_END = /END OF FRAME (\d{1,9})(?: \(ctx (\d{1,9})\))?/;

export function parseText(text: string, log: EventPairer): void {
  let previousNs: bigint | undefined;
  // A frame's number is printed at its end, and a log may start at any frame.
  const frameEnds = new RegExp(`${FRAME_END.source}\\s*?$`, "gm");
  const enterNextFrame = (): void => {
    const next = frameEnds.exec(text);
    log.frame = next ? Number(next[1]) : log.frame + 1;
    if (next) log.context = Number(next[2] ?? 0);
    else frameEnds.lastIndex = text.length;
  };
  log.frame = -1;
  enterNextFrame();
  for (const { line, place, ended } of linesOf(text)) {
    const [, time, difference, name, list] = TEXT_EVENT.exec(line) ?? [];
    if (name !== undefined && !ended) log.damage(place, "the last line is unfinished and was left out");
    else if (name !== undefined) {
      const timeNs = BigInt(time);
      if (previousNs && BigInt.asIntN(32, timeNs - previousNs - BigInt(difference)) !== 0n) {
        log.damage(place, "the time does not follow from the event before it");
      }
      previousNs = timeNs;
      log.add({ name, timeNs, args: parseArguments(list), place });
    } else if (line.includes("+----- NS -----+")) {
      log.beginBatch();
      previousNs = undefined;
    } else if (/ELAPSED: -?\d+ ns/.test(line)) previousNs = undefined;
    else if (FRAME_END.test(line)) enterNextFrame();
    else log.skip(place);
  }
}
