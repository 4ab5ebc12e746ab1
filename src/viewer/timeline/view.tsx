import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { FrameTime, Named } from "../../analysis/timing/index.ts";
import { frameTimes } from "../../library/summary.ts";
import type { Span } from "../../model/timeline.ts";
import { formatCount, formatDuration } from "../../model/units.ts";
import { PipelineLink } from "../pipelines/link.tsx";
import type { ViewProps } from "../state/captures.ts";
import { selection, showDispatch, showObject } from "../state/selection.ts";
import { Link, NameLink } from "../ui/controls.tsx";
import { buildName, dispatchName, optional, overheadOf, TIME_BASES } from "../ui/format.ts";
import { Empty, type Fact, Facts, NotInFile, Section } from "../ui/layout.tsx";
import { numberColumn, Table } from "../ui/table.tsx";
import { Chart } from "./chart.tsx";
import { linksOf } from "./links.ts";
import { spanTitle } from "./tracks.ts";

function SpanDetails({ capture, span }: ViewProps & { span: Span }): JSX.Element {
  const { dispatch = -1 } = span;
  const { builds, buildCount = builds.length, recordedTwin, note } = linksOf(capture, span);
  const isCaptured = capture.origin.frames?.includes(span.frame ?? -1);
  const args = Object.entries(span.args ?? {}).map(([name, value]): Fact => [name, String(value)]);
  return (
    <>
      <Section title={spanTitle(span)}>
        <Facts
          rows={[
            ["Duration", formatDuration(span.durationNs)],
            ["Includes", optional(overheadOf(span), (text) => <span class="warning">{text}</span>)],
            ["Stage", span.stage],
            ["Queue", capture.timeline.queues[span.queue]?.name],
            ["Frame", isCaptured ? `${span.frame}, captured` : span.frame],
            ["Submit", span.submit],
            ["Label", span.label],
            [
              "Dispatch",
              capture.dispatches[dispatch] && (
                <Link to={showDispatch(dispatch)}>{dispatchName(capture, dispatch)}</Link>
              ),
            ],
            [
              "Pipeline",
              optional(span.pipelineHash, (hash) => <PipelineLink capture={capture} hash={hash} />),
            ],
          ]}
        />
        {builds.length === 0 && note && <p class="faint">{note}</p>}
        {recordedTwin !== undefined && (
          <Link to={showDispatch(recordedTwin)}>The recorded rays of this pipeline</Link>
        )}
      </Section>
      {builds.length > 0 && (
        <Section
          title="Builds"
          actions={
            <span class="faint">
              {formatCount(builds.length)} of {formatCount(buildCount)}
            </span>
          }
        >
          {note && <p class="faint">{note}</p>}
          <Table<number>
            rows={builds}
            pageSize={16}
            columns={[
              {
                title: "Structure",
                kind: "wide",
                cell: (build) => <NameLink to={showObject({ build })} text={buildName(capture, build)} />,
              },
              { title: "Kind", cell: (build) => capture.builds[build].kind },
            ]}
          />
        </Section>
      )}
      {args.length > 0 && (
        <Section title="Arguments">
          <Facts rows={args} />
        </Section>
      )}
    </>
  );
}

function PerFrame({ capture }: ViewProps): JSX.Element {
  const times = useMemo(() => frameTimes(capture), [capture]);
  const groups = { Stage: times.stages, Pipeline: times.pipelines, Label: times.labels };
  return (
    <div class="page timeline-times">
      {Object.entries(groups).map(
        ([title, rows]) =>
          rows.length > 0 && (
            <Section key={title} title={`Time per ${times.unit}, by ${title.toLowerCase()}`} class="card">
              <Table<Named & FrameTime>
                rows={rows}
                pageSize={12}
                columns={[
                  { title, kind: "wide", cell: ({ name }) => name },
                  numberColumn("Median", (it) => it.medianNs, formatDuration),
                  numberColumn("Least", (it) => (it.frameCount > 1 ? it.minNs : undefined), formatDuration),
                  numberColumn("Most", (it) => (it.frameCount > 1 ? it.maxNs : undefined), formatDuration),
                  numberColumn(times.unit === "frame" ? "Frames" : "Repeats", (it) => it.frameCount),
                  {
                    title: "Taken from",
                    cell: ({ basis }) =>
                      optional(TIME_BASES[basis], (text) => <span class="faint">{text}</span>),
                  },
                ]}
              />
            </Section>
          ),
      )}
    </div>
  );
}

export function TimelineView({ capture }: ViewProps): JSX.Element {
  const { spans } = capture.timeline;
  if (spans.length === 0) {
    return <NotInFile subject="times" formats=".rayscope and .rgp files, u_trace logs and Perfetto traces" />;
  }
  const span = spans[selection.span.value ?? -1];
  return (
    <div class="panes timeline">
      <div class="workspace">
        <Chart capture={capture} />
        <PerFrame capture={capture} />
      </div>
      <aside class="side">
        {span ? (
          <SpanDetails capture={capture} span={span} />
        ) : (
          <Empty title="No span is selected">
            Click a span to reach its builds, its rays or its pipeline. The wheel zooms, and a drag pans.
          </Empty>
        )}
      </aside>
    </div>
  );
}
