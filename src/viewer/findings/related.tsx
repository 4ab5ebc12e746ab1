// Findings as other views list them.
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Finding, Resource, Saving, Share } from "../../analysis/advisor/findings.ts";
import { rangeText } from "../../library/savings.ts";
import type { StructureIndex } from "../../model/common.ts";
import { counted, formatShare } from "../../model/units.ts";
import { useQuery } from "../state/query.ts";
import type { Patch } from "../state/url.ts";
import { Link } from "../ui/controls.tsx";
import { Figure, Pending, Section } from "../ui/layout.tsx";
import { Name } from "../ui/name.tsx";

const TOP_COUNT = 4;

const RESOURCE_NAMES: Record<Resource, string> = {
  work: "traversal",
  memory: "memory",
  build: "build work",
  time: "the time",
};

/** Names a finding in an address: by its rule, with `:2` for the second of that rule. Its rank would not last. */
export function findingId(findings: readonly Finding[], position: number): string {
  const { rule } = findings[position];
  const turn = findings.slice(0, position + 1).filter((it) => it.rule === rule).length;
  return turn > 1 ? `${rule}:${turn}` : rule;
}

export function showFinding(findings: readonly Finding[], position: number): Patch {
  return { view: "findings", finding: findingId(findings, position), culprit: undefined };
}

export function ShareOf({
  share: { share, range, resource, provenance },
}: {
  share: Share & Pick<Saving, "range">;
}): JSX.Element {
  return (
    <>
      <Figure provenance={provenance}>{range ? rangeText(range) : formatShare(share)}</Figure> of{" "}
      {RESOURCE_NAMES[resource]}
    </>
  );
}

export function Severity({ finding }: { finding: Finding }): JSX.Element {
  return <span class={`severity ${finding.severity}`}>{finding.severity}</span>;
}

interface ListProps {
  findings: readonly Finding[];
  /** Positions in `findings`. */
  listed: readonly number[];
  current?: number;
}

export function FindingList({ findings, listed, current }: ListProps): JSX.Element {
  const list = useRef<HTMLOListElement>(null);
  useLayoutEffect(() => {
    list.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [current]);
  return (
    <ol class="finding-list" ref={list}>
      {listed.map((at) => {
        const finding = findings[at];
        const { rule, objects, saving, cost } = finding;
        const share = saving ?? cost;
        return (
          <li key={at}>
            <Link to={showFinding(findings, at)} current={at === current}>
              <span class="finding-rule">{rule}</span>
              <Severity finding={finding} />
              <span class="finding-object">
                <Name
                  text={(objects[0]?.name ?? "") + (objects.length > 1 ? ` +${objects.length - 1}` : "")}
                />
              </span>
              <span class="finding-share">
                {share && (saving ? "saves " : "costs ")}
                {share && <ShareOf share={share} />}
              </span>
            </Link>
          </li>
        );
      })}
    </ol>
  );
}

export function TopFindings(): JSX.Element | null {
  const query = useQuery("findings", {});
  const { findings = [], checked } = query.value ?? {};
  if (checked?.length === 0) return null;
  return (
    <Section
      title="Findings"
      class="card"
      actions={findings.length > 0 && <Link to={{ view: "findings" }}>All {findings.length}</Link>}
    >
      {!checked && <Pending query={query} />}
      {checked && findings.length === 0 && (
        <p class="faint">{counted(checked.length, "rule")} ran on this file and found nothing.</p>
      )}
      {findings.length > 0 && (
        <FindingList findings={findings} listed={[...findings.keys()].slice(0, TOP_COUNT)} />
      )}
    </Section>
  );
}

/** Those that blame a structure, or this instance of it. */
export function RelatedFindings({
  structure,
  instance,
}: {
  structure: StructureIndex;
  instance?: number;
}): JSX.Element | null {
  const findings = useQuery("findings", {}).value?.findings ?? [];
  const listed = [...findings.keys()].filter((at) =>
    findings[at].objects.some(
      (it) =>
        it.structure === structure &&
        (it.kind !== "instance" || instance === undefined || it.instance === instance),
    ),
  );
  if (listed.length === 0) return null;
  return (
    <Section title="Findings">
      <FindingList findings={findings} listed={listed} />
    </Section>
  );
}
