import type { JSX } from "preact";
import { type ObjectSteps, stepsByFinding, stepsByObject } from "../../library/causes.ts";
import type { InstanceName, Launch, LaunchKey, LaunchRay } from "../../library/launch.ts";
import { sumOf } from "../../model/collections.ts";
import { hex64 } from "../../model/common.ts";
import { type Dispatch, launchCoordinates } from "../../model/dispatches.ts";
import { HitKind, RayFlag } from "../../model/flags.ts";
import { findPipeline } from "../../model/pipelines.ts";
import { counted, formatCount, formatShare } from "../../model/units.ts";
import { showFinding } from "../findings/related.tsx";
import { describeRecord } from "../pipelines/records.ts";
import { encodeNode, nodeTitle } from "../scene/node-names.ts";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { selectObject, showObject } from "../state/selection.ts";
import { Link, NameLink } from "../ui/controls.tsx";
import { formatFlags, formatMask, formatNumber, formatVector, instanceName, optional } from "../ui/format.ts";
import { type Fact, Facts, Figure, Pending, Section } from "../ui/layout.tsx";
import { type Column, Table } from "../ui/table.tsx";
import type { SelectedLaunch } from "./launch.ts";
import { kindOf, Paths } from "./paths.tsx";
import type { RayPath } from "./service.ts";

const FACES: Record<number, string> = {
  [HitKind.frontFacing]: "front face",
  [HitKind.backFacing]: "back face",
};

function InstanceLink({ capture, name }: ViewProps & { name: InstanceName }): JSX.Element {
  const { tlas, instance, blasBuild } = name;
  if (!capture.builds[tlas]) return <>instance {instance}</>;
  return (
    <NameLink to={showObject({ build: tlas, instance })} text={instanceName(capture, blasBuild, instance)} />
  );
}

function modelled(value: number | undefined): JSX.Element | undefined {
  return optional(value, (count) => <Figure provenance="modelled">{formatCount(count)}</Figure>);
}

function shaderFact({ capture }: ViewProps, dispatch: Dispatch, ray: LaunchRay): Fact {
  const { hit } = ray;
  const kind = hit ? "hit" : "miss";
  const record = ray.outcome === "miss" ? ray.missIndex : hit?.record;
  if (ray.isQuery || record === undefined) return ["Shader", undefined];
  const title = describeRecord(capture, dispatch, kind, record) ?? `${kind} record ${record}`;
  const pipeline = optional(findPipeline(capture.pipelines, dispatch.pipelineHash)?.apiHash, hex64);
  return [
    "Shader",
    pipeline ? <Link to={{ view: "pipelines", pipeline, record: `${kind}-${record}` }}>{title}</Link> : title,
  ];
}

function RayFacts({
  capture,
  dispatch,
  ray,
}: ViewProps & { dispatch: Dispatch; ray: LaunchRay }): JSX.Element {
  const { hit } = ray;
  const isZeroMask = ray.cullMask === 0;
  const primitive =
    hit?.geometry === undefined ? (
      hit && `${hit.primitive} of an unknown geometry`
    ) : (
      <Link to={showObject({ ...hit, build: hit.tlas })}>
        {hit.primitive} of geometry {hit.geometry}
      </Link>
    );
  const outcome = hit
    ? `hit at t = ${formatNumber(hit.t, 5)}, ${FACES[hit.hitKind] ?? `kind ${hit.hitKind}`}`
    : ray.outcome;
  return (
    <Section title={`${ray.isQuery ? "Ray query" : "Ray"} ${ray.ray}`}>
      <Facts
        rows={[
          ["Kind", kindOf(ray)],
          ["Site", ray.source],
          ["Outcome", !hit && ray.outcome === "hit" ? "hit; no shader saw what" : outcome],
          ["Instance", hit && <InstanceLink capture={capture} name={hit} />],
          ["Primitive", primitive],
          shaderFact({ capture }, dispatch, ray),
          ["Origin", formatVector(ray.origin)],
          ["Direction", formatVector(ray.direction)],
          ["Range", `${formatNumber(ray.tMin)} to ${formatNumber(ray.tMax)}`],
          ["Flags", formatFlags(RayFlag, ray.flags)],
          [
            "Cull mask",
            isZeroMask ? <span class="warning">0x00, which hits nothing</span> : formatMask(ray.cullMask),
          ],
          [
            "Table",
            ray.isQuery
              ? undefined
              : `offset ${ray.sbtOffset}, stride ${ray.sbtStride}, miss ${ray.missIndex}`,
          ],
          ["Calls", `${ray.anyHitCount} any-hit, ${ray.intersectionCount} intersection`],
          [
            "Tests",
            ray.modelled && (
              <>
                {modelled(ray.modelled.boxTests)} box, {modelled(ray.modelled.triangleTests)} triangle
              </>
            ),
          ],
        ]}
      />
    </Section>
  );
}

function Occluder({
  capture,
  occluder,
}: ViewProps & { occluder: NonNullable<LaunchRay["occluder"]> }): JSX.Element {
  const { tlas, primitive, geometry, t, uncertain } = occluder;
  return (
    <Section title="Occluder" provenance="modelled">
      <Facts
        rows={[
          ["Instance", <InstanceLink capture={capture} name={occluder} />],
          [
            "Primitive",
            <Link to={showObject({ ...occluder, build: tlas })}>
              {primitive} of geometry {geometry}
            </Link>,
          ],
          ["At", `t = ${formatNumber(t, 5)}`],
        ]}
      />
      {uncertain && (
        <p class="faint">
          It is not opaque, so the program's shader may have let the ray through to something else.
        </p>
      )}
    </Section>
  );
}

function Visits({ capture, tlas, path }: ViewProps & { tlas: number; path: RayPath }): JSX.Element {
  return (
    <Section
      title="Nodes visited"
      provenance="modelled"
      actions={<span class="faint">{counted(path.visits.length, "step")}</span>}
    >
      <Table
        rows={path.visits}
        pageSize={40}
        columns={[
          { title: "Step", kind: "number", cell: (_, at) => at + 1 },
          {
            title: "In",
            kind: "wide",
            cell: ({ instance, blasBuild }) =>
              blasBuild === undefined ? "TLAS" : instanceName(capture, blasBuild, instance ?? 0),
          },
          {
            title: "Node",
            cell: ({ node, instance }) => (
              <Link
                to={{
                  ...selectObject({ build: tlas, instance }),
                  view: "scene",
                  camera: "selection",
                  node: encodeNode(node),
                }}
              >
                {nodeTitle(node)}
              </Link>
            ),
          },
          { title: "New hit", kind: "number", cell: ({ hitT }) => optional(hitT, formatNumber) },
        ]}
      />
    </Section>
  );
}

function StepShares({ capture, launch }: ViewProps & { launch: Launch }): JSX.Element {
  const findings = useQuery("findings", {}).value?.findings ?? [];
  const objects = stepsByObject(capture, launch.instances);
  const total = sumOf(objects, (it) => it.steps) + launch.tlasSteps;
  const blamed = stepsByFinding(capture, findings, launch.instances);
  const shares: Column<{ steps: number }>[] = [
    { title: "Steps", kind: "number", cell: (row) => modelled(row.steps) },
    { title: "Share", kind: "number", cell: (row) => formatShare(row.steps / total, 0) },
  ];
  const nameOf = ({ name, instances }: ObjectSteps): JSX.Element | string => {
    if (instances.length < 2)
      return instances[0] ? <InstanceLink capture={capture} name={instances[0]} /> : name;
    const [{ tlas, instance }, ...others] = instances;
    const also = others.flatMap((it) => (it.tlas === tlas ? it.instance : [])).join();
    return (
      <NameLink
        to={{ ...showObject({ build: tlas, instance }), also }}
        text={`${name} ×${instances.length}`}
      />
    );
  };
  return (
    <>
      <Section title="Steps by object" provenance="modelled">
        <Table<ObjectSteps>
          rows={[...objects, { name: "The TLAS", steps: launch.tlasSteps, instances: [] }].sort(
            (a, b) => b.steps - a.steps,
          )}
          pageSize={4}
          columns={[{ title: "Object", kind: "wide", cell: nameOf }, ...shares]}
        />
      </Section>
      {blamed.length > 0 && (
        <Section title="Steps by finding" provenance="modelled">
          <Table<(typeof blamed)[number]>
            rows={blamed}
            pageSize={3}
            columns={[
              {
                title: "In the objects of",
                kind: "wide",
                cell: ({ finding }) => (
                  <NameLink to={showFinding(findings, finding)} text={findings[finding].rule} />
                ),
              },
              ...shares,
            ]}
          />
        </Section>
      )}
    </>
  );
}

export function Inspector({
  capture,
  launch,
  launchKey,
  isCostFirst,
}: ViewProps & { launch: SelectedLaunch; launchKey: LaunchKey; isCostFirst: boolean }): JSX.Element {
  const dispatch = capture.dispatches[launchKey.dispatch];
  const { ray, path } = launch;
  const found = launch.rays.value;
  const place = launchCoordinates(dispatch.size, launchKey.launch).slice(0, dispatch.size[2] > 1 ? 3 : 2);
  const costs = found && found.instances.length > 0 && <StepShares capture={capture} launch={found} />;
  return (
    <>
      <Section
        title={`Launch ${place.join(", ")}`}
        class="ray-tree"
        actions={found && <span class="faint">{counted(found.rays.length + found.omittedCount, "ray")}</span>}
      >
        {!found && <Pending query={launch.rays} />}
        {found?.rays.length === 0 && <p class="faint">The capture holds no ray of this launch.</p>}
        {found && found.rays.length > 0 && (
          <Paths capture={capture} dispatch={dispatch} rays={found.rays} selected={ray} />
        )}
        {found && found.omittedCount > 0 && (
          <p class="faint">Only the first {formatCount(found.rays.length)} are listed.</p>
        )}
      </Section>
      {isCostFirst && costs}
      {ray?.occluder && <Occluder capture={capture} occluder={ray.occluder} />}
      {ray && <RayFacts capture={capture} dispatch={dispatch} ray={ray} />}
      {!isCostFirst && costs}
      {ray?.tlas !== undefined && path.value && (
        <Visits key={ray.ray} capture={capture} tlas={ray.tlas} path={path.value} />
      )}
    </>
  );
}
