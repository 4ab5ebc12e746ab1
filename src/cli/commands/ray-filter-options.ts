import { InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { PATH_KINDS } from "../../library/ray-terms.ts";
import { alternatives, listOf, oneOf } from "../terminal/options.ts";

const MAX_BOUNCE = 9999;

function bounceRange(text: string): number[] {
  const [, first, last = first] = /^(\d+)(?:\s*-\s*(\d+))?$/.exec(text) ?? [];
  if (!(Number(first) <= Number(last) && Number(last) <= MAX_BOUNCE))
    throw new InvalidArgumentError(`Give numbers or ranges up to ${MAX_BOUNCE}, such as 1 or 0,2-4.`);
  return Array.from({ length: Number(last) - Number(first) + 1 }, (_, at) => Number(first) + at);
}

/** `lead` says what the options apply to, where that is not all that the command does. */
export function rayFilterOptions(lead = "") {
  return {
    kind: new Option(
      "--kind <kinds>",
      `${lead}only rays of these kinds: ${alternatives(PATH_KINDS)}`,
    ).argParser(listOf((text) => [oneOf(PATH_KINDS)(text)])),
    bounce: new Option("--bounce <ranges>", `${lead}only rays of these bounces: 1 or 0,2-4`).argParser(
      listOf(bounceRange),
    ),
    site: new Option(
      "--site <sites>",
      `${lead}only rays of these sites, by number or source: camera.rgen:47`,
    ).argParser(listOf((text) => [/^\d+$/.test(text) ? Number(text) : text])),
  };
}
