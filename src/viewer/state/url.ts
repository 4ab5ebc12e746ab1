// The state of the viewer lives after the # of its address, so a link, a reload and Back all keep it.

import { batch, computed, type ReadonlySignal, signal } from "@preact/signals";
import { PARAMETER_NAMES, type ParameterName } from "./parameter-names.ts";

/** `undefined` removes a parameter. */
export type Patch = Partial<Record<ParameterName, string | number | boolean>>;

/** Browsers refuse to rewrite the address many times a second, as a drag would. */
const WRITE_DELAY_MS = 150;

/** How the viewer looks. These outlast Back and the opening of another file. */
const PREFERENCES: readonly ParameterName[] = ["theme", "ramp"];

/** The parameters that mean something only beside the present value of another, and go when that changes. */
const DEPENDENTS: Partial<Record<ParameterName, readonly ParameterName[]>> = {
  dispatch: ["top", "zoom", "site", "bounce", "focus", "time-top"],
  focus: ["time-top"],
  kind: ["top"],
  bounce: ["top"],
  site: ["top"],
  metric: ["top"],
  counter: ["counter-top"],
  table: ["filter", "sort", "row", "scroll"],
  filter: ["scroll"],
  sort: ["scroll"],
  region: ["region-scroll"],
  "region-table": ["region-filter", "region-sort", "region-scroll"],
  "region-filter": ["region-scroll"],
  "region-sort": ["region-scroll"],
  finding: ["culprit"],
};

/** What a step of the history keeps beside its address. */
interface Step {
  /** Names the files that the address is about. */
  files: string;
}

const parameters = signal(new URLSearchParams(location.hash.slice(1)));
let writeTimer: number | undefined;

/** The files of the present step. Empty for those that the page came with. */
export const stepFiles = signal((history.state as Step | null)?.files ?? "");

function readAddress(): void {
  const step: Step | null = history.state;
  const read = new URLSearchParams(location.hash.slice(1));
  const preferred = PREFERENCES.map((name) => [name, parameters.peek().get(name) ?? undefined]);
  batch(() => {
    // An address that was typed has no step yet, and is taken as it is.
    parameters.value = step ? patched(Object.fromEntries(preferred), read) : read;
    if (step) stepFiles.value = step.files;
  });
  write();
}

addEventListener("popstate", readAddress);

function patched(patch: Patch, base: URLSearchParams): URLSearchParams {
  const next = new URLSearchParams(base);
  for (const [name, value] of Object.entries(patch)) {
    if (value === undefined) next.delete(name);
    else next.set(name, String(value));
    if (next.get(name) === base.get(name)) continue;
    for (const dependent of DEPENDENTS[name as ParameterName] ?? [])
      if (!(dependent in patch)) next.delete(dependent);
  }
  return next;
}

function hashOf(values: URLSearchParams): string {
  return `#${values.toString().replace(/%2C|%3A/g, decodeURIComponent)}`;
}

function currentStep(): Step {
  return { files: stepFiles.peek() };
}

function write(): void {
  clearTimeout(writeTimer);
  history.replaceState(currentStep(), "", hashOf(parameters.peek()));
}

/** The address that `navigate` would go to. */
export function hrefOf(patch: Patch): string {
  return hashOf(patched(patch, parameters.value));
}

/** Changes the state in place: for options, cameras and the arrow keys. */
export function update(patch: Patch): void {
  parameters.value = patched(patch, parameters.peek());
  clearTimeout(writeTimer);
  const { hash } = location;
  // The address may change, by Back or by hand, a moment before `popstate` says so.
  writeTimer = window.setTimeout(() => location.hash === hash && write(), WRITE_DELAY_MS);
}

/** Changes the state as a step that Back undoes: for views, selections and files. */
export function navigate(patch: Patch, files = stepFiles.peek()): void {
  const next = patched(patch, parameters.peek());
  if (next.toString() === parameters.peek().toString() && files === stepFiles.peek()) return;
  write();
  batch(() => {
    parameters.value = next;
    stepFiles.value = files;
  });
  history.pushState(currentStep(), "", hashOf(next));
}

/** A click is a step of the history, and an arrow key is not. */
export function select(patch: Patch, byKey: boolean): void {
  (byKey ? update : navigate)(patch);
}

/** The present values of these parameters, to go back to. */
export function snapshot(names: readonly ParameterName[]): Patch {
  return Object.fromEntries(names.map((name) => [name, parameters.peek().get(name) ?? undefined]));
}

/** Forgets all but the user's choice of colours. */
export const CLEAR_STATE: Patch = Object.fromEntries(
  Object.values(PARAMETER_NAMES)
    .flat()
    .flatMap((name) => (PREFERENCES.includes(name) ? [] : [[name, undefined]])),
);

/** A parameter of the address. What cannot be parsed reads as its default. */
export interface Parameter<Value> {
  readonly value: Value;
  set(value: Value): void;
}

function parameter<Value extends Patch[ParameterName]>(
  name: ParameterName,
  fallback: Value,
  parse: (text: string) => Value | undefined,
): Parameter<Value> {
  const current: ReadonlySignal<Value> = computed(() => {
    const text = parameters.value.get(name);
    return text === null ? fallback : (parse(text) ?? fallback);
  });
  return {
    get value() {
      return current.value;
    },
    set: (value) => update({ [name]: value === fallback ? undefined : value }),
  };
}

export function textParameter(name: ParameterName): Parameter<string> {
  return parameter<string>(name, "", (text) => text);
}

export function indexParameter(name: ParameterName): Parameter<number | undefined> {
  return parameter<number | undefined>(name, undefined, (text) =>
    /^\d{1,15}$/.test(text) ? +text : undefined,
  );
}

export function numberParameter(name: ParameterName): Parameter<number | undefined> {
  return parameter<number | undefined>(name, undefined, (text) =>
    text !== "" && Number.isFinite(+text) ? +text : undefined,
  );
}

export function switchParameter(name: ParameterName, fallback = false): Parameter<boolean> {
  return parameter<boolean>(name, fallback, (text) => (text === String(!fallback) ? !fallback : undefined));
}

/** The first choice is the default. */
export function choiceParameter<Choice extends string>(
  name: ParameterName,
  choices: readonly Choice[],
): Parameter<Choice> {
  return parameter(name, choices[0], (text) => choices.find((choice) => choice === text));
}

/** The numbers of a parameter such as `1,2,3`; none if any is not a number. */
export function numbersOf(text: string): number[] {
  const numbers = text ? text.split(",").map(Number) : [];
  return numbers.every(Number.isFinite) ? numbers : [];
}
