import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatCount } from "../../model/units.ts";
import { openCapture } from "../state/captures.ts";
import { hrefOf, navigate, type Parameter, type Patch } from "../state/url.ts";
import type { Slot } from "../worker/protocol.ts";
import { Name } from "./name.tsx";

interface LinkProps {
  to: Patch;
  children: ComponentChildren;
  current?: boolean;
  title?: string;
  class?: string;
  "aria-label"?: string;
}

/** A real link to another state, so that it can be copied or opened in a new tab. */
export function Link({ to, children, current, ...rest }: LinkProps): JSX.Element {
  const follow = (event: MouseEvent): void => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(to);
  };
  return (
    <a href={hrefOf(to)} onClick={follow} aria-current={current ? "page" : undefined} {...rest}>
      {children}
    </a>
  );
}

export function NameLink({ to, text }: { to: Patch; text: string }): JSX.Element {
  return (
    <Link to={to} aria-label={text}>
      <Name text={text} />
    </Link>
  );
}

export interface Option<Value> {
  value: Value;
  title: string;
  /** Neighbours with the same one are listed under it. */
  group?: string;
}

interface ChoiceProps<Value> {
  label: string;
  options: readonly Option<Value>[];
  /** A parameter of the address, or anything shaped like one. */
  state: Parameter<Value>;
}

export function optionsOf<Value extends string>(titles: Record<Value, string>): Option<Value>[] {
  return (Object.keys(titles) as Value[]).map((value) => ({ value, title: titles[value] }));
}

export function Select<Value extends string | number>({
  label,
  options,
  state,
}: ChoiceProps<Value>): JSX.Element {
  const listed = (group: string | undefined): JSX.Element[] =>
    options
      .filter((option) => option.group === group)
      .map(({ value, title }) => (
        <option key={value} value={value}>
          {title}
        </option>
      ));
  const choose = (text: string): void => {
    const chosen = options.find(({ value }) => String(value) === text);
    if (chosen) state.set(chosen.value);
  };
  return (
    <label class="field">
      <span>{label}</span>
      <select
        aria-label={label}
        title={options.find(({ value }) => value === state.value)?.title}
        value={state.value}
        onChange={({ currentTarget }) => choose(currentTarget.value)}
      >
        {[...new Set(options.map(({ group }) => group))].map((group) =>
          group === undefined ? (
            listed(group)
          ) : (
            <optgroup key={group} label={group}>
              {listed(group)}
            </optgroup>
          ),
        )}
      </select>
    </label>
  );
}

/** A few choices side by side. */
export function Segments<Value extends string | number>({
  label,
  options,
  state,
}: ChoiceProps<Value>): JSX.Element {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(({ value, title }) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === state.value}
          onClick={() => state.set(value)}
        >
          {title}
        </button>
      ))}
    </fieldset>
  );
}

export function Toggle({ label, state }: { label: string; state: Parameter<boolean> }): JSX.Element {
  return (
    <label class="toggle">
      <input type="checkbox" checked={state.value} onChange={() => state.set(!state.value)} />
      {label}
    </label>
  );
}

interface SliderProps {
  label: string;
  min: number;
  max: number;
  step?: number;
  state: Parameter<number>;
}

export function Slider({ label, state, ...range }: SliderProps): JSX.Element {
  return (
    <label class="field">
      <span>{label}</span>
      <input
        type="range"
        {...range}
        value={state.value}
        onInput={(it) => state.set(+it.currentTarget.value)}
      />
      <output>{state.value}</output>
    </label>
  );
}

export function FileButton({ slot, children }: { slot: Slot; children: ComponentChildren }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const open = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    const [file] = currentTarget.files ?? [];
    if (file) void openCapture(slot, file);
    currentTarget.value = "";
  };
  return (
    <>
      <button type="button" onClick={() => input.current?.click()}>
        {children}
      </button>
      <input ref={input} type="file" hidden data-slot={slot} onChange={open} />
    </>
  );
}

/** A number that is not negative, or nothing for an automatic one. */
export function NumberField({
  label,
  state,
}: {
  label: string;
  state: Parameter<number | undefined>;
}): JSX.Element {
  // While it has the focus the text is the user's: `0.0` on the way to `0.05` must not turn into `0`.
  const [typed, setTyped] = useState<string>();
  const onInput = ({
    currentTarget: { value, valueAsNumber },
  }: {
    currentTarget: HTMLInputElement;
  }): void => {
    setTyped(value);
    state.set(valueAsNumber >= 0 ? valueAsNumber : undefined);
  };
  return (
    <label class="field">
      <span>{label}</span>
      <input
        type="number"
        min={0}
        step="any"
        placeholder="auto"
        value={typed ?? state.value ?? ""}
        onInput={onInput}
        onBlur={() => setTyped(undefined)}
      />
    </label>
  );
}

/** Lengthens a list by `step` items, while it has more. */
export function MoreButton({
  restCount,
  step,
  onClick,
}: {
  restCount: number;
  step: number;
  onClick(): void;
}): JSX.Element | null {
  if (restCount <= 0) return null;
  return (
    <button type="button" class="more" onClick={onClick}>
      Show {restCount > step ? `${step} of ${formatCount(restCount)}` : restCount} more
    </button>
  );
}
