import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { frameTimes } from "../../library/summary.ts";
import { sumOf } from "../../model/collections.ts";
import { hex64 } from "../../model/common.ts";
import { PipelineFlag } from "../../model/flags.ts";
import {
  type ListedFunction,
  type Pipeline,
  type ShaderStage,
  shownFunctions,
} from "../../model/pipelines.ts";
import { formatBytes, formatCount, formatDuration, formatShare } from "../../model/units.ts";
import type { ViewProps } from "../state/captures.ts";
import { selection } from "../state/selection.ts";
import { select } from "../state/url.ts";
import { formatFlags, optional, TIME_BASES } from "../ui/format.ts";
import { Facts, NotInFile, Section } from "../ui/layout.tsx";
import { numberColumn, Table } from "../ui/table.tsx";
import { BindingTables } from "./binding-tables.tsx";

function Functions({ pipeline }: { pipeline: Pipeline }): JSX.Element {
  const { stages, instrumented } = pipeline;
  const functions = shownFunctions(pipeline);
  const sampledNs = sumOf(functions, (it) => it.sampledNs ?? 0);
  const remarks = [
    instrumented && "Stack sizes are those of the instrumented shaders; the program's own may be smaller.",
    sampledNs > 0 && "Sampled time is wave time on the SIMDs that were traced in detail.",
    functions.every((it) => it.vgprCount === undefined) &&
      "Registers are known only from a driver's .rgp file.",
  ];
  return (
    <Section title="Functions" provenance="measured" class="card">
      <Table<ListedFunction>
        rows={functions}
        columns={[
          { title: "Function", cell: (it) => it.name },
          { title: "Role", cell: (it) => it.role },
          { title: "Shader", cell: (it) => stages?.[it.stage ?? -1]?.name },
          { title: "Internal hash", kind: "mono", cell: (it) => optional(it.internalHash, hex64) },
          numberColumn("Stack", (it) => it.stackBytes, formatBytes),
          numberColumn("VGPRs", (it) => it.vgprCount),
          numberColumn("SGPRs", (it) => it.sgprCount),
          numberColumn("Scratch", (it) => it.scratchBytes, formatBytes),
          numberColumn("LDS", (it) => it.ldsBytes, formatBytes),
          numberColumn("Wave", (it) => it.waveSize),
          numberColumn("Code", (it) => it.codeBytes, formatBytes),
          numberColumn(
            "Sampled time",
            (it) => (sampledNs > 0 ? it.sampledNs : undefined),
            (ns) => formatShare(ns / sampledNs),
          ),
        ]}
      />
      <p class="faint">{remarks.filter(Boolean).join(" ")}</p>
    </Section>
  );
}

function traitsOf({ traits, kind }: ShaderStage): string | undefined {
  const words = [
    traits?.tracesRays && "traces rays",
    traits?.usesRayQueries && "uses ray queries",
    traits && kind === "any-hit" && (traits.canIgnoreHit ? "can ignore a hit" : "accepts every hit"),
    traits?.hasSideEffects && kind === "any-hit" && "has side effects",
    traits?.workgroupSize && `groups of ${traits.workgroupSize.join("×")}`,
  ];
  return words.filter(Boolean).join(", ") || undefined;
}

function Stages({ stages }: { stages: ShaderStage[] }): JSX.Element {
  return (
    <Section title="Shaders" class="card">
      <Table<ShaderStage>
        rows={stages}
        columns={[
          { title: "Stage", cell: (it, at) => `${at} ${it.kind}` },
          { title: "Name", cell: (it) => it.name },
          { title: "Entry point", cell: (it) => it.entryPoint },
          { title: "Code hash", kind: "mono", cell: (it) => optional(it.codeHash, hex64) },
          { title: "Traits", cell: traitsOf },
          numberColumn("SPIR-V instructions", (it) => it.traits?.instructionCount),
        ]}
      />
    </Section>
  );
}

function PipelinePage({ capture, pipeline }: ViewProps & { pipeline: Pipeline }): JSX.Element {
  const { apiHash, name, kind, stages } = pipeline;
  const times = useMemo(() => frameTimes(capture), [capture]);
  const time = times.pipelines.find((it) => it.apiHash === apiHash);
  const users = [...capture.dispatches.keys()].filter(
    (at) => capture.dispatches[at].pipelineHash === apiHash,
  );
  const overhead = time && TIME_BASES[time.basis];
  return (
    <div class="page">
      <Section title={name || "Pipeline"} class="card">
        <Facts
          rows={[
            ["API hash", <span class="mono">{hex64(apiHash)}</span>],
            ["Kind", kind + (pipeline.onePiece ? ", compiled in one piece" : "")],
            ["Groups", optional(pipeline.groups?.length || undefined, formatCount)],
            ["Recursion limit", pipeline.maxRecursionDepth],
            ["Flags", optional(pipeline.flags || undefined, (flags) => formatFlags(PipelineFlag, flags))],
            [
              "Rays",
              users.length > 0
                ? formatCount(sumOf(users, (at) => capture.dispatches[at].rayCount))
                : undefined,
            ],
            [
              `${times.clock.toUpperCase()} time per ${times.unit}`,
              time && formatDuration(time.medianNs) + (overhead ? `, with ${overhead}` : ""),
            ],
            ["Waves", optional(pipeline.waveCount, formatCount)],
            ["Wave time", optional(pipeline.waveNs, formatDuration)],
          ]}
        />
      </Section>
      {kind === "ray-tracing" && users.length > 0 && <BindingTables capture={capture} users={users} />}
      {pipeline.functions.length > 0 && <Functions pipeline={pipeline} />}
      {stages && <Stages stages={stages} />}
    </div>
  );
}

export function PipelinesView({ capture }: ViewProps): JSX.Element {
  const ranked = useMemo(() => {
    const traced = new Set(capture.dispatches.map(({ pipelineHash }) => pipelineHash));
    const rank = ({ kind, apiHash }: Pipeline): number =>
      Number(kind === "ray-tracing") + 2 * Number(traced.has(apiHash));
    return capture.pipelines.toSorted((a, b) => rank(b) - rank(a) || (b.waveNs ?? 0) - (a.waveNs ?? 0));
  }, [capture]);
  const pipeline = ranked.find(({ apiHash }) => hex64(apiHash) === selection.pipeline.value) ?? ranked.at(0);
  if (!pipeline) {
    return <NotInFile subject="pipelines" formats=".rayscope and .rgp files" />;
  }
  return (
    <div class="workspace">
      <div class="panes">
        <aside class="side">
          <Section title="Pipelines" actions={<span class="faint">{formatCount(ranked.length)}</span>}>
            <Table<Pipeline>
              rows={ranked}
              isSelected={(it) => it === pipeline}
              onSelect={({ apiHash }, byKey) =>
                select({ pipeline: hex64(apiHash), record: undefined }, byKey)
              }
              columns={[
                {
                  title: "Name",
                  kind: "wide",
                  cell: (it) => it.name || <span class="mono">{hex64(it.apiHash)}</span>,
                },
                { title: "Kind", cell: (it) => <span class="faint">{it.kind}</span> },
              ]}
            />
          </Section>
        </aside>
        <PipelinePage capture={capture} pipeline={pipeline} />
      </div>
    </div>
  );
}
