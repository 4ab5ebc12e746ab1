// Reads a budget file, and reports every fault in it with its line.

import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { lastAtOrBelow } from "../../model/collections.ts";
import { InputError, MultilineError } from "../../model/errors.ts";
import { suggestion } from "../../model/names.ts";
import { SEVERITIES, type Severity } from "../advisor/findings.ts";
import { FIGURE_NAMES, FIGURES, type FigureName, TIMES, type TimeName, type Unit } from "../diff/figures.ts";
import { type Bound, needsBaseline, readBound } from "./bounds.ts";

export type Scope = "frame" | "object" | "label" | "pipeline" | "rays" | "shader";

/** `time` is that of a label or a pipeline. */
export type LimitedFigure = FigureName | TimeName | "time";

export interface Limit {
  line: number;
  scope: Scope;
  /** Picks objects, labels, pipelines or rays by name. Each that it picks must keep the limit. */
  pattern?: string;
  figure: LimitedFigure;
  bound: Bound;
}

export interface Waiver {
  line: number;
  rule: string;
  /** A pattern for the name or key of an object, or one for a finding's id. With neither it covers the whole rule. */
  object?: string;
  id?: string;
  reason?: string;
}

export interface Budget {
  /** The file's name, for messages. */
  name: string;
  /** A path as it was typed, relative to the budget file. */
  baseline?: string;
  /** The lowest severity that fails the check. */
  failOn: Severity | "never";
  /** With `new`, only findings that the baseline lacks, or has less of, can fail. */
  findings?: "all" | "new";
  limits: Limit[];
  waivers: Waiver[];
}

export interface Problem {
  line: number;
  message: string;
}

const MAX_CHARACTERS = 1 << 20;
const LISTED_PROBLEMS = 20;

const fromSources = (...sources: string[]): FigureName[] =>
  FIGURE_NAMES.filter((name) => sources.includes(FIGURES[name].source));

export const FIGURES_OF_SCOPE: Record<Scope, readonly LimitedFigure[]> = {
  frame: [
    ...fromSources("replay", "rays", "structures", "builds", "outcomes"),
    ...(Object.keys(TIMES) as TimeName[]),
  ],
  object: fromSources("replay", "structures", "builds").filter((name) => name !== "workPerRay"),
  label: [...fromSources("replay", "rays"), "time"],
  pipeline: [...fromSources("replay", "rays", "pipelines"), "time"],
  rays: fromSources("replay", "rays").filter((name) => name !== "dispatchCount"),
  shader: fromSources("shaders"),
};

const NAMED_SCOPES = {
  objects: "object",
  labels: "label",
  pipelines: "pipeline",
  rays: "rays",
  shaders: "shader",
} as const;
const TOP_KEYS = [
  "baseline",
  "failOn",
  "findings",
  "limits",
  "objects",
  "labels",
  "pipelines",
  "rays",
  "shaders",
  "waivers",
] as const;
const FAIL_ON = [...SEVERITIES, "never"] as const;

export function isTime(figure: LimitedFigure): figure is TimeName | "time" {
  return !(figure in FIGURES);
}

export function unitOf(figure: LimitedFigure): Unit {
  return isTime(figure) ? "ns" : FIGURES[figure].unit;
}

export function budgetError(name: string, problems: readonly Problem[]): InputError {
  const sorted = problems.toSorted((a, b) => a.line - b.line);
  const lines = [
    ...new Set(
      sorted.map(({ line, message }) => `${name}:${line}: ${message.replaceAll("\n", "\\n")}`.trimEnd()),
    ),
  ];
  const more = lines.length > LISTED_PROBLEMS ? [`… and ${lines.length - LISTED_PROBLEMS} more.`] : [];
  return new MultilineError([...lines.slice(0, LISTED_PROBLEMS), ...more]);
}

/** Each method notes what is wrong with a node and goes on, so that one run shows every fault. */
class BudgetReader {
  readonly problems: Problem[] = [];
  readonly #text: string;
  readonly #lineStarts: number[];

  constructor(text: string) {
    this.#text = text;
    this.#lineStarts = [0, ...[...text.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length)];
  }

  lineOf({ offset }: Pick<Node, "offset">): number {
    return lastAtOrBelow(this.#lineStarts, offset, (start) => start) + 1;
  }

  reject(node: Pick<Node, "offset">, message: string): undefined {
    this.problems.push({ line: this.lineOf(node), message });
  }

  /** The members of an object. With `keys`, any other key is a fault. */
  members<Key extends string>(node: Node, what: string, keys?: readonly Key[]): Map<Key, Node> {
    const members = new Map<Key, Node>();
    if (node.type !== "object") {
      this.reject(node, `${what} must be an object in braces: { "${keys?.[0] ?? "NAME"}": … }.`);
      return members;
    }
    for (const { children: [key, value] = [] } of node.children ?? []) {
      if (keys && !keys.includes(key.value)) {
        this.reject(
          key,
          `"${key.value}" is not a key of ${what}. ${misplaced(key.value, keys) ?? suggestion(key.value, keys)}`,
        );
      } else if (members.has(key.value)) {
        this.reject(
          key,
          `"${key.value}" is given twice in ${what}. Keep one; for several limits, write a list.`,
        );
      } else members.set(key.value, value);
    }
    return members;
  }

  string(node: Node | undefined, key: string, choices?: readonly string[]): string | undefined {
    if (!node) return undefined;
    if (node.type !== "string" || node.value === "")
      return this.reject(node, `"${key}" must be text in quotes.`);
    const value = choices ? choices.find((choice) => choice === node.value.trim().toLowerCase()) : node.value;
    if (value !== undefined || !choices) return value;
    return this.reject(
      node,
      `"${node.value}" is not a value of "${key}". ${suggestion(node.value, choices)}`,
    );
  }

  limits(node: Node, scope: Scope, pattern?: string): Limit[] {
    const what = pattern === undefined ? '"limits"' : `the ${scope} "${pattern}"`;
    return [...this.members(node, what, FIGURES_OF_SCOPE[scope])].flatMap(([figure, value]) =>
      (value.type === "array" && value.children?.length ? value.children : [value]).flatMap((item) => {
        const bound = this.#bound(item, figure, scope);
        return bound ? [{ line: this.lineOf(item), scope, pattern, figure, bound }] : [];
      }),
    );
  }

  #bound(node: Node, figure: LimitedFigure, scope: Scope): Bound | undefined {
    if (node.type !== "string" && node.type !== "number") {
      return this.reject(
        node,
        `The limit on "${figure}" must be a number, text such as "+5%", or a list of those.`,
      );
    }
    const typed =
      node.type === "string" ? node.value : this.#text.slice(node.offset, node.offset + node.length);
    try {
      const bound = readBound(typed, unitOf(figure));
      if (figure === "divergedLaunchCount") {
        if (!needsBaseline(bound)) return bound;
        return this.reject(
          node,
          `${figure}: it already counts from the baseline. Give a count, or "0.1% of total".`,
        );
      }
      const addsUp = scope !== "frame" && figure !== "workPerRay" && FIGURES_OF_SCOPE.frame.includes(figure);
      if (bound.kind !== "total-share" || addsUp) return bound;
      return this.reject(
        node,
        `${figure}: here it is no part of a total. Give an amount, or growth such as "+5%".`,
      );
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return this.reject(node, `${figure}: ${error.message}`);
    }
  }

  #ruleOf(node: Node, id: string, rules: readonly string[]): string | undefined {
    const [rule] = id.split(/[:#]/);
    if (rules.includes(rule)) return rule;
    return this.reject(node, `The id "${id}" does not start with a rule. ${suggestion(rule, rules)}`);
  }

  waivers(node: Node, rules: readonly string[]): Waiver[] {
    if (node.type !== "array") this.reject(node, '"waivers" must be a list: [{ "rule": …, "object": … }].');
    return (node.type === "array" ? (node.children ?? []) : []).flatMap((item) => {
      const faultCount = this.problems.length;
      const members = this.members(item, "a waiver", ["rule", "object", "id", "reason"]);
      if (!members.has("rule") && !members.has("id") && this.problems.length === faultCount)
        this.reject(item, 'A waiver needs a "rule", or the "id" of a finding.');
      if (members.has("id") && (members.has("rule") || members.has("object")))
        this.reject(
          item,
          'An "id" names the rule and the object. Give it alone, or give "rule" and "object".',
        );
      const id = this.string(members.get("id"), "id")?.trim();
      const rule = id ? this.#ruleOf(item, id, rules) : this.string(members.get("rule"), "rule", rules);
      const object = this.string(members.get("object"), "object");
      const reason = this.string(members.get("reason"), "reason");
      return rule ? [{ line: this.lineOf(item), rule, object, id, reason }] : [];
    });
  }
}

/** Says where a key belongs that is spelled right, or what an everyday word is called here. */
function misplaced(key: string, keys: readonly string[]): string | undefined {
  if (key === "memory" && keys.includes("structureBytes")) return 'Did you mean "structureBytes"?';
  if (key === "time" && keys.includes("traceTime")) return "Choose from traceTime, buildTime, totalTime.";
  if (key in TIMES && keys.includes("time")) return 'Did you mean "time"?';
  const sections = Object.entries({ limits: "frame", ...NAMED_SCOPES } as const).filter(([, scope]) =>
    FIGURES_OF_SCOPE[scope].includes(key as LimitedFigure),
  );
  return sections.length > 0
    ? `It belongs under ${sections.map(([name]) => `"${name}"`).join(" or ")}.`
    : undefined;
}

function syntaxMessage({ error }: ParseError): string {
  const code = printParseErrorCode(error);
  const cause = code.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
  const remedies: Partial<Record<typeof code, string>> = {
    InvalidSymbol:
      'Put keys, and values with a unit or a sign, in straight double quotes: "structureBytes": "64 MiB".',
    InvalidEscapeCharacter: "In a path, write / in place of \\.",
  };
  return `This is not valid JSON (${cause}). ${remedies[code] ?? "Check the commas, quotes and braces here."}`;
}

/** `rules` are the ids that a waiver may name. Throws `InputError` with a line for each fault. */
export function readBudget(text: string, name: string, rules: readonly string[]): Budget {
  if (text.length > MAX_CHARACTERS)
    throw new InputError(`${name}: it is too long to be a budget. Check the path.`);
  const reader = new BudgetReader(text);
  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new InputError(`${name}: it is nested too deeply to be a budget. Check the path.`);
  }
  // What follows the first fault of syntax is as a rule only its echo.
  if (errors.length > 0)
    throw budgetError(name, [{ line: reader.lineOf(errors[0]), message: syntaxMessage(errors[0]) }]);
  if (!root)
    throw new InputError(
      `${name}: it is empty. A budget reads like { "limits": { "structureBytes": "64 MiB" } }.`,
    );

  const budget: Budget = { name, failOn: "error", limits: [], waivers: [] };
  for (const [key, node] of reader.members(root, "a budget", TOP_KEYS)) {
    if (key === "baseline") budget.baseline = reader.string(node, key);
    else if (key === "failOn") budget.failOn = reader.string(node, key, FAIL_ON) as Budget["failOn"];
    else if (key === "findings")
      budget.findings = reader.string(node, key, ["all", "new"]) as Budget["findings"];
    else if (key === "waivers") budget.waivers = reader.waivers(node, rules);
    else if (key === "limits") budget.limits = budget.limits.concat(reader.limits(node, "frame"));
    else {
      const named = [...reader.members(node, `"${key}"`)];
      budget.limits = budget.limits.concat(
        named.flatMap(([pattern, limits]) => reader.limits(limits, NAMED_SCOPES[key], pattern)),
      );
    }
  }
  if (reader.problems.length > 0) throw budgetError(name, reader.problems);
  return budget;
}
