import type { JSX } from "preact";
import type {
  CheckReport,
  Culprit,
  Figure as Evidence,
  Finding,
  Vendor,
} from "../../analysis/advisor/findings.ts";
import type { Change, WhatIf } from "../../analysis/what-if/types.ts";
import type { CaptureTables } from "../../model/capture.ts";
import { groupBy } from "../../model/collections.ts";
import { counted, formatBytes, formatCount, formatDuration, formatShare } from "../../model/units.ts";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { selection } from "../state/selection.ts";
import { indexParameter, update } from "../state/url.ts";
import { Link } from "../ui/controls.tsx";
import { distinctName, formatCompact, formatNumber, optional } from "../ui/format.ts";
import { useKeys } from "../ui/hooks.ts";
import { Empty, type Fact, Facts, Figure, Pending, Prose, RelativeChange, Section } from "../ui/layout.tsx";
import { Table } from "../ui/table.tsx";
import { CulpritDispatch, CulpritScene, objectOf, showCulprit, timeFocusOf } from "./culprit.tsx";
import { MeasureSection } from "./measure.tsx";
import { FindingList, findingId, Severity, ShareOf } from "./related.tsx";

const FORMATS: Record<Evidence["unit"], (value: number) => string> = {
  count: formatCount,
  bytes: formatBytes,
  ns: formatDuration,
  share: formatShare,
  ratio: formatNumber,
};

const VENDOR_NAMES: Record<Vendor, string> = { amd: "AMD", arm: "Arm", intel: "Intel", nvidia: "NVIDIA" };

const chosenCulprit = indexParameter("culprit");

function WhatIfTable({ change }: { change: WhatIf }): JSX.Element {
  const query = useQuery("tryWhatIf", { change });
  const report = query.value;
  if (!report) return <Pending query={query} />;
  const { counters } = report;
  const all: [title: string, change: Change, format: (value: number) => string][] = [
    ["Work", report.work, formatCompact],
    ["Steps", counters.steps, formatCompact],
    ["Triangle tests", counters.triangleTests, formatCompact],
    ["Instances entered", counters.instancesEntered, formatCompact],
    ["Any-hit candidates", counters.anyHitCandidates, formatCompact],
    ["Tree memory", report.structureBytes, formatBytes],
  ];
  const relative = ({ before, after, margin }: Change): JSX.Element | undefined =>
    before === 0 ? undefined : (
      <RelativeChange share={after / before - 1} noise={(margin ?? 0) / before} provenance="modelled" />
    );
  return (
    <>
      <p>If you {report.description}:</p>
      <Table<(typeof all)[number]>
        rows={all.filter(([, { before, after }]) => before + after > 0)}
        columns={[
          { title: "", kind: "wide", cell: ([title]) => title },
          {
            title: "Now",
            kind: "number",
            cell: ([, it, format]) => <Figure provenance="modelled">{format(it.before)}</Figure>,
          },
          {
            title: "After",
            kind: "number",
            cell: ([, it, format]) => <Figure provenance="modelled">{format(it.after)}</Figure>,
          },
          { title: "Change", kind: "number", cell: ([, it]) => relative(it) },
        ]}
      />
      <p class="faint">
        From {counted(report.rayCount, "ray")}
        {report.sampleShare !== undefined && `, ${formatShare(report.sampleShare)} of all`}.{" "}
        {report.changedRayCount > 0
          ? `${formatCount(report.changedRayCount)} of them would hit elsewhere.`
          : "No hit moves."}
      </p>
    </>
  );
}

function culpritName(capture: CaptureTables, { kind, name, instance, structure, geometry }: Culprit): string {
  const part = geometry === undefined ? "" : `, geometry ${geometry}`;
  if (kind === "instance") return `${name} #${instance}${part}`;
  return (kind === "blas" || kind === "tlas") && structure !== undefined
    ? distinctName(capture, structure) + part
    : name;
}

function Explanation({
  capture,
  finding,
  culprit,
}: ViewProps & { finding: Finding; culprit?: Culprit }): JSX.Element {
  const { rule, message, fix, evidence, cost, saving, objects } = finding;
  const figures = evidence.map(
    ({ name, value, unit, provenance }): Fact => [
      name,
      <Figure provenance={provenance}>{FORMATS[unit](value)}</Figure>,
    ],
  );
  const saved = saving && (
    <>
      <ShareOf share={saving} />
      {optional(saving.bytes, (bytes) => (
        <>
          , <Figure provenance={saving.provenance}>{formatBytes(bytes)}</Figure>
        </>
      ))}
    </>
  );
  return (
    <>
      <Section title={rule} actions={<Severity finding={finding} />}>
        <p>
          <Prose text={message} />
        </p>
        <Facts rows={[...figures, ["costs now", cost && <ShareOf share={cost} />]]} />
      </Section>
      <Section title="Fix">
        <p>
          <Prose text={fix} />
        </p>
        <Facts
          rows={[
            ["saves", saved],
            ["these builds took", optional(saving?.ns, formatDuration)],
          ]}
        />
      </Section>
      <MeasureSection key={finding.id} id={finding.id} />
      {saving?.whatIf && (
        <Section title="What if" provenance="modelled">
          <WhatIfTable change={saving.whatIf} />
        </Section>
      )}
      {objects.length > 0 && (
        <Section title="Objects">
          <Table<Culprit>
            rows={objects}
            pageSize={8}
            isSelected={(it) => it === culprit}
            onSelect={(it) => chosenCulprit.set(objects.indexOf(it))}
            columns={[
              {
                title: "Name",
                kind: "wide",
                cell: (it) => culpritName(capture, it),
              },
              { title: "Kind", cell: (it) => it.kind.replace(/^.las$/, (name) => name.toUpperCase()) },
              {
                title: "",
                cell: (it) => optional(showCulprit(capture, it), (to) => <Link to={to}>Show</Link>),
              },
            ]}
          />
        </Section>
      )}
    </>
  );
}

function Coverage({
  report: { checked, skipped, rayCount = 0, sampleShare, vendor },
}: {
  report: CheckReport;
}): JSX.Element {
  const byReason = [...groupBy(skipped, ({ reason }) => reason)];
  return (
    <div class="coverage faint">
      <p>
        {counted(checked.length, "rule")} ran
        {vendor && checked.length > 0 && `, following the advice of ${VENDOR_NAMES[vendor]}`}.
        {sampleShare !== undefined && ` Shares of traversal come from ${counted(rayCount, "sampled ray")}.`}
      </p>
      {skipped.length > 0 && (
        <details>
          <summary>{counted(skipped.length, "rule")} could not run</summary>
          {byReason.map(([reason, rules]) => (
            <p key={reason}>
              {rules.map(({ rule }) => rule).join(", ")}: <Prose text={reason} />
            </p>
          ))}
        </details>
      )}
    </div>
  );
}

function Picture({
  capture,
  finding,
  culprit,
}: ViewProps & { finding: Finding; culprit?: Culprit }): JSX.Element {
  const object = culprit && culprit.kind !== "dispatch" ? objectOf(culprit) : undefined;
  if (object)
    return <CulpritScene key={object.build} capture={capture} object={object} culprits={finding.objects} />;
  const dispatch =
    culprit?.dispatch ??
    capture.dispatches.findIndex(
      (it) => it.pipelineHash !== undefined && it.pipelineHash === culprit?.pipelineHash,
    );
  if (capture.dispatches[dispatch]) {
    const isOfTime = (finding.cost ?? finding.saving)?.resource === "time";
    const focus = culprit && isOfTime ? timeFocusOf(capture, culprit) : undefined;
    return <CulpritDispatch capture={capture} dispatch={dispatch} launch={culprit?.launch} focus={focus} />;
  }
  return (
    <Empty title="Nothing to draw">This finding is about no one place in the scene or the picture.</Empty>
  );
}

export function FindingsView({ capture }: ViewProps): JSX.Element {
  const query = useQuery("findings", {});
  const report = query.value;
  const findings = report?.findings ?? [];
  const current = Math.max(
    0,
    findings.findIndex((_, at) => findingId(findings, at) === selection.finding.value),
  );
  const step = (by: number): void =>
    findings[current + by] && update({ finding: findingId(findings, current + by) });
  useKeys({ ArrowUp: () => step(-1), ArrowDown: () => step(1) });
  if (!report) return <Pending query={query} />;
  if (findings.length === 0) {
    const isBare = capture.builds.length + capture.dispatches.length === 0;
    return (
      <Empty title={isBare ? "This file holds too little to check" : "Nothing to fix"}>
        {isBare && (
          <p>
            Most rules need structures and rays. Record them with <code>rayscope capture -- ./program</code>.
          </p>
        )}
        <Coverage report={report} />
      </Empty>
    );
  }
  const finding = findings[current];
  const culprit = finding.objects[chosenCulprit.value ?? 0] ?? finding.objects.at(0);
  return (
    <div class="panes findings">
      <aside class="side">
        <Section
          title={counted(findings.length, "finding")}
          actions={<span class="faint">errors first, then by gain</span>}
        >
          <FindingList findings={findings} listed={[...findings.keys()]} current={current} />
          <Coverage report={report} />
        </Section>
      </aside>
      <div class="stage">
        <Picture capture={capture} finding={finding} culprit={culprit} />
      </div>
      <aside class="side explanation">
        <Explanation capture={capture} finding={finding} culprit={culprit} />
      </aside>
    </div>
  );
}
