import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { BlasStatistics, SceneStatistics, TlasStatistics } from "../../analysis/statistics/index.ts";
import type { FrameTimes } from "../../analysis/timing/index.ts";
import { frameTimes, summarize } from "../../library/summary.ts";
import { Stage } from "../../model/timeline.ts";
import { formatBytes, formatCount, formatDuration, formatRuns, formatShare } from "../../model/units.ts";
import { TopFindings } from "../findings/related.tsx";
import { TimeSplit } from "../profile/view.tsx";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { showObject } from "../state/selection.ts";
import { Link, NameLink } from "../ui/controls.tsx";
import { buildName, optional, TIME_BASES } from "../ui/format.ts";
import { Bar, Facts, Pending, Section, Warnings } from "../ui/layout.tsx";
import { numberColumn, Table } from "../ui/table.tsx";
import { DispatchCards, PictureCard } from "./dispatches.tsx";

const FORMAT_TITLES = {
  rayscope: "rayscope capture",
  rra: "Radeon Raytracing Analyzer scene",
  rgp: "Radeon GPU Profiler trace",
  u_trace: "u_trace log",
  perfetto: "Perfetto trace",
};

/** Only what the file can tell: a timeline has no triangles, which is not the same as 0. */
function Totals({ capture, times }: ViewProps & { times: FrameTimes }): JSX.Element {
  const it = useMemo(() => summarize(capture), [capture]);
  const { structures, dispatches, pipelines, timeline } = capture;
  const count = (known: unknown, value: number): string | undefined =>
    known ? formatCount(value) : undefined;
  const frame = times.unit === "frame" ? times.stages.find(({ name }) => name === Stage.frame) : undefined;
  const overhead = frame && TIME_BASES[frame.basis];
  const totals = {
    [`${times.clock.toUpperCase()} frame, ${overhead ? `with ${overhead}` : "median"}`]:
      frame && formatDuration(frame.medianNs),
    [dispatches.some(({ resolutionScale }) => resolutionScale > 1) ? "Rays, sampled" : "Rays"]: count(
      dispatches.length,
      it.rayCount,
    ),
    "Lost rays": count(it.lostRayCount, it.lostRayCount),
    Hits: it.rayCount > it.unknownCount ? formatShare(it.hitCount / it.rayCount) : undefined,
    "Unknown outcomes": it.unknownCount > 0 ? formatShare(it.unknownCount / it.rayCount) : undefined,
    Dispatches: count(dispatches.length, it.dispatchCount),
    TLASes: count(structures.length, it.tlasCount),
    Instances: count(structures.length, it.instanceCount),
    BLASes: count(structures.length, it.blasCount),
    Triangles: count(structures.length, it.triangleCount),
    "Procedural boxes": count(it.aabbCount, it.aabbCount),
    Memory: optional(it.structureBytes, formatBytes),
    Pipelines: count(pipelines.length, pipelines.length),
    Spans: count(structures.length === 0, timeline.spans.length),
  };
  return (
    <dl class="card totals" aria-label="Totals">
      {Object.entries(totals).map(
        ([label, value]) =>
          value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Times({ times: { stages, clock, unit } }: { times: FrameTimes }): JSX.Element | null {
  if (stages.length === 0) return null;
  // What ran only as the program started is no part of a usual frame.
  const rows = stages.toSorted((a, b) => Number(b.basis === "clean") - Number(a.basis === "clean"));
  return (
    <Section
      title={`${clock.toUpperCase()} time per ${unit}, by stage`}
      provenance="measured"
      class="card"
      actions={<Link to={{ view: "timeline" }}>Timeline</Link>}
    >
      <Table<(typeof stages)[number]>
        rows={rows}
        pageSize={10}
        columns={[
          { title: "Stage", cell: ({ name }) => name },
          {
            title: "",
            kind: "wide",
            cell: ({ medianNs, basis }) =>
              (basis === "clean") === (rows[0].basis === "clean") && (
                <Bar share={medianNs / rows[0].medianNs} />
              ),
          },
          numberColumn("Median", (it) => it.medianNs, formatDuration),
          numberColumn(unit === "frame" ? "Frames" : "Repeats", (it) => it.frameCount),
          {
            title: "Taken from",
            cell: ({ basis }) => optional(TIME_BASES[basis], (text) => <span class="faint">{text}</span>),
          },
        ]}
      />
      <p class="faint">Stages overlap, so they do not add up.</p>
    </Section>
  );
}

function Structures({
  capture,
  statistics: { tlases, blases },
}: ViewProps & { statistics: SceneStatistics }): JSX.Element {
  const weight = (blas: BlasStatistics): number => blas.sizeBytes ?? blas.triangleCount + blas.aabbCount;
  const largest = useMemo(() => blases.toSorted((a, b) => weight(b) - weight(a)), [blases]);
  const name = (row: { build: number }): JSX.Element => (
    <NameLink to={showObject({ build: row.build })} text={buildName(capture, row.build)} />
  );
  const emptyCount = blases.filter((blas) => blas.triangleCount + blas.aabbCount === 0).length;
  return (
    <Section title="Structures" class="card" actions={<Link to={{ view: "tables" }}>Tables</Link>}>
      <Table<TlasStatistics>
        rows={tlases}
        pageSize={4}
        columns={[
          { title: "TLAS", kind: "wide", cell: name },
          numberColumn("Instances", (it) => it.instanceCount),
          numberColumn("Inactive", (it) => it.inactiveCount || undefined),
          numberColumn("Missing BLAS", (it) => it.missingBlasCount || undefined),
          numberColumn("BLASes", (it) => it.blasCount),
          numberColumn("Triangles placed", (it) => it.triangleCount),
          numberColumn("Memory", (it) => it.sizeBytes, formatBytes),
          numberColumn("With BLASes", (it) => it.effectiveBytes, formatBytes),
        ]}
      />
      <Table<BlasStatistics>
        rows={largest}
        pageSize={6}
        columns={[
          { title: "BLAS, largest first", kind: "wide", cell: name },
          numberColumn("Instances", (it) => it.instanceCount),
          numberColumn("Triangles", (it) => it.triangleCount || undefined),
          numberColumn("Boxes", (it) => it.aabbCount || undefined),
          numberColumn("Memory", (it) => it.sizeBytes, formatBytes),
          { title: "", cell: (it) => <Bar share={weight(it) / weight(largest[0])} /> },
        ]}
      />
      {emptyCount > 0 && <p class="faint">Empty BLASes: {formatCount(emptyCount)}</p>}
    </Section>
  );
}

function Source({ capture }: ViewProps): JSX.Element {
  const { command, device, createdAt, frames } = capture.origin;
  return (
    <Section title="Source" class="card">
      <Facts
        rows={[
          ["File", `${capture.fileName}, ${formatBytes(capture.fileBytes)}`],
          ["Format", FORMAT_TITLES[capture.format]],
          ["Program", optional(command, (words) => <span class="mono">{words.join(" ")}</span>)],
          ["Device", device?.name],
          ["Driver", device?.driver],
          ["Device memory", optional(device?.memoryBytes, formatBytes)],
          ["Frames", formatRuns(frames ?? []) || undefined],
          ["Recorded", createdAt?.replace("T", " ").replace(/(\.\d+)?Z$/, " UTC")],
        ]}
      />
    </Section>
  );
}

export function OverviewView({ capture }: ViewProps): JSX.Element {
  const times = useMemo(() => frameTimes(capture), [capture]);
  const statistics = useQuery("sceneStatistics", capture.builds.length > 0 ? {} : undefined);
  // A check reads the whole file, so its warnings include any damage.
  const warnings = useQuery("findings", {}).value?.warnings ?? capture.warnings;
  return (
    <div class="page">
      <Totals capture={capture} times={times} />
      <div class="columns">
        {capture.dispatches.length + capture.builds.length > 0 && (
          <div>
            <DispatchCards capture={capture} />
            {statistics.value ? (
              <Structures capture={capture} statistics={statistics.value} />
            ) : (
              statistics.error && <Pending query={statistics} />
            )}
          </div>
        )}
        <div>
          <TimeSplit capture={capture} />
          <TopFindings />
          <PictureCard capture={capture} />
          <Times times={times} />
          <Warnings warnings={warnings} />
          <Source capture={capture} />
        </div>
      </div>
    </div>
  );
}
