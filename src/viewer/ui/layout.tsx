import type { ComponentChildren, JSX } from "preact";
import type { Provenance } from "../../model/common.ts";
import { formatShare } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";
import type { Query } from "../state/query.ts";
import type { Progress } from "../worker/protocol.ts";
import { signed } from "./format.ts";
import { Name } from "./name.tsx";

interface Parent {
  children?: ComponentChildren;
}

const MEANINGS: Record<Provenance, string> = {
  measured: "Reported by the driver or the GPU",
  modelled: "Derived by rayscope from its own trees or a replay; a GPU's figures differ",
};

/** Marks a whole section, column or picture. */
export function Badge({ provenance }: { provenance: Provenance }): JSX.Element {
  return (
    <span class={`badge ${provenance}`} title={MEANINGS[provenance]}>
      {provenance}
    </span>
  );
}

/** Marks one figure. A measured one stays plain. */
export function Figure({ provenance, children }: Parent & { provenance: Provenance }): JSX.Element {
  return (
    <span class={`figure ${provenance}`} title={MEANINGS[provenance]}>
      {children}
    </span>
  );
}

interface RelativeChangeProps {
  /** Of a figure for which less is better. */
  share: number;
  /** A change up to this size is neither good nor bad. */
  noise: number;
  provenance: Provenance;
}

export function RelativeChange({ share, noise, provenance }: RelativeChangeProps): JSX.Element {
  const tone = Math.abs(share) <= noise ? "faint" : share < 0 ? "good" : "error";
  return (
    <Figure provenance={provenance}>
      <span class={tone}>{share === 0 ? "same" : signed(share, formatShare)}</span>
    </Figure>
  );
}

interface SectionProps extends Parent {
  title: string;
  provenance?: Provenance;
  /** At the right of the title. */
  actions?: ComponentChildren;
  /** `card` gives it a frame, for use on a `.page`. */
  class?: string;
}

export function Section({
  title,
  provenance,
  actions,
  children,
  class: kind = "",
}: SectionProps): JSX.Element {
  return (
    <section class={`section ${kind}`} aria-label={title}>
      <header>
        <h2>
          <Name text={title} />
        </h2>
        {provenance && <Badge provenance={provenance} />}
        <span class="actions">{actions}</span>
      </header>
      {children}
    </section>
  );
}

export type Fact = [label: string, value: ComponentChildren];

/** Labels and values. A row whose value is `undefined` is left out. */
export function Facts({ rows }: { rows: readonly Fact[] }): JSX.Element {
  return (
    <dl class="facts">
      {rows.map(
        ([label, value]) =>
          value !== undefined && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** Fills a view that has no data. Say why, and how to get it. */
export function Empty({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <div>{children}</div>
    </div>
  );
}

/** Fills a view whose subject the file lacks. `formats` are those that can hold it. */
export function NotInFile({ subject, formats }: { subject: string; formats: string }): JSX.Element {
  return (
    <Empty title={`This file holds no ${subject}`}>
      They are in {formats}. Record some with <code>rayscope capture -- ./program</code>.
    </Empty>
  );
}

/** A share from 0 to 1 as a thin bar. */
export function Bar({
  share,
  provenance = "measured",
}: {
  share: number;
  provenance?: Provenance;
}): JSX.Element {
  return (
    <span class={`bar ${provenance}`}>
      <span style={{ width: `${Math.min(1, share || 0) * 100}%` }} />
    </span>
  );
}

export function ProgressBar({ progress: { activity, share } }: { progress: Progress }): JSX.Element {
  return (
    <span class="progress">
      <span>
        {activity}
        {share === undefined ? "…" : ` ${formatShare(Math.min(1, share), 0)}`}
      </span>
      <Bar share={share ?? 0} />
    </span>
  );
}

/** The progress or the error of a query that has no value yet. */
export function Pending({ query }: { query: Query<unknown> }): JSX.Element {
  if (query.error !== undefined) {
    return (
      <p class="pending error" role="alert">
        <span>
          <Prose text={query.error} />
        </span>
      </p>
    );
  }
  return <div class="pending">{query.progress && <ProgressBar progress={query.progress} />}</div>;
}

/** Vulkan's names are longer than a line, and read best broken at an underscore. */
function breakable(text: string): ComponentChildren {
  return text.split(/(?<=_)/).flatMap((piece, at) => (at === 0 ? piece : [<wbr key={at} />, piece]));
}

/** A message for the terminal, whose commands stand between backticks. */
export function Prose({ text }: { text: string }): JSX.Element {
  return (
    <>
      {text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : breakable(part)))}
    </>
  );
}

export function Warnings({ warnings }: { warnings: readonly Warning[] }): JSX.Element | null {
  if (warnings.length === 0) return null;
  return (
    <Section title="Warnings" class="card">
      <ul class="warnings">
        {warnings.map(({ code, message }, at) => (
          <li key={at}>
            <Prose text={message} /> <span class="faint">{code}</span>
          </li>
        ))}
      </ul>
    </Section>
  );
}
