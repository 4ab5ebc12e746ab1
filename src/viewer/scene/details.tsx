import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Place, SceneKey } from "../../library/places.ts";
import type { PlaceFacts } from "../../library/scene.ts";
import { boundsOfPoints } from "../../model/boxes.ts";
import { type BuildIndex, hex64 } from "../../model/common.ts";
import { BuildFlag, GeometryFlag, InstanceFlag } from "../../model/flags.ts";
import { type Box, transformAt, triangleArea } from "../../model/space.ts";
import { countPrimitives } from "../../model/structures.ts";
import { counted, formatBytes, formatCount, formatShare } from "../../model/units.ts";
import { RelatedFindings } from "../findings/related.tsx";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { isTlas, showObject } from "../state/selection.ts";
import { navigate } from "../state/url.ts";
import { Link } from "../ui/controls.tsx";
import { buildName, formatFlags, formatMask, formatNumber, formatVector, optional } from "../ui/format.ts";
import { type Fact, Facts, Figure, Pending, Section } from "../ui/layout.tsx";
import { numberColumn, Table } from "../ui/table.tsx";
import { encodeNode, nodeTitle } from "./node-names.ts";
import { keyOf } from "./state.ts";
import type { SceneMesh } from "./types.ts";

function boxFacts(box: Box | undefined): Fact[] {
  const numbers = Array.from(box ?? []);
  return box
    ? [
        ["Minimum", formatVector(numbers.slice(0, 3))],
        ["Maximum", formatVector(numbers.slice(3))],
      ]
    : [];
}

function StructureFacts({ capture, build }: ViewProps & { build: BuildIndex }): JSX.Element {
  const version = capture.builds[build];
  const { address, sizeBytes } = capture.structures[version.structure];
  const count = (value: number): string | undefined => (value > 0 ? formatCount(value) : undefined);
  return (
    <Facts
      rows={[
        ["Instances", count(version.instanceCount)],
        ["Geometries", count(version.geometries.length)],
        ["Triangles", count(countPrimitives(version, "triangles"))],
        ["Boxes", count(countPrimitives(version, "aabbs"))],
        ["Memory", optional(sizeBytes, formatBytes)],
        ["Build flags", formatFlags(BuildFlag, version.flags)],
        [
          "Made by",
          version.kind + (version.updateCount ? `, ${counted(version.updateCount, "refit")} deep` : ""),
        ],
        ["Address", optional(address, (it) => <span class="mono">{hex64(it)}</span>)],
      ]}
    />
  );
}

function InstanceFacts({
  mesh: { instances },
  instance,
}: {
  mesh: SceneMesh;
  instance: number;
}): JSX.Element {
  const matrix = [...transformAt(instances.transform, instance)].map((value, at) => (
    <span key={at}>{formatNumber(Math.abs(value) < 1e-6 ? 0 : value)}</span>
  ));
  return (
    <>
      <Facts
        rows={[
          ["Custom index", formatCount(instances.customIndex[instance])],
          ["Mask", formatMask(instances.mask[instance])],
          ["Hit offset", formatCount(instances.sbtOffset[instance])],
          ["Flags", formatFlags(InstanceFlag, instances.flags[instance])],
        ]}
      />
      <div class="matrix mono" title="Object to world">
        {matrix}
      </div>
    </>
  );
}

/** The steps of the recorded rays in an instance, and in the object that it is a part of. */
function Cost({ sceneKey, instance }: { sceneKey: SceneKey; instance: number }): JSX.Element {
  const query = useQuery("objectSteps", sceneKey);
  const found = query.value;
  const object = found?.objects[found.objectOf[instance]];
  const row = (steps: number): JSX.Element => (
    <Figure provenance="modelled">
      {formatCount(steps)} ({formatShare(steps / (found?.totalSteps || 1))})
    </Figure>
  );
  return (
    <Section title="Steps inside it" provenance="modelled">
      {!found && <Pending query={query} />}
      {found && object && (
        <Facts
          rows={[
            ["Instance", row(found.instanceSteps[instance])],
            ...(object.instanceCount > 1
              ? ([
                  ["Object", row(object.steps)],
                  ["Made of", `${formatCount(object.instanceCount)} × ${object.name}`],
                ] satisfies Fact[])
              : []),
          ]}
        />
      )}
    </Section>
  );
}

function primitiveFacts(corners: PlaceFacts["corners"]): Fact[] {
  if (corners?.length !== 3) return boxFacts(corners && boundsOfPoints(corners.flat()));
  return [
    ["Area", formatNumber(triangleArea(new Float32Array(corners.flat()), 0))],
    ...corners.map((corner, at): Fact => [`Vertex ${at}`, formatVector(corner)]),
  ];
}

/** The BLASes of a TLAS, those that place most triangles first. A click selects the first instance of one. */
function Contents({ capture, build, mesh }: ViewProps & { build: BuildIndex; mesh: SceneMesh }): JSX.Element {
  const rows = useMemo(() => {
    const uses = mesh.blases.map((blas) => ({ ...blas, instance: -1, count: 0 }));
    for (const [instance, blas] of mesh.instances.blas.entries()) {
      if (uses[blas] && uses[blas].count++ === 0) uses[blas].instance = instance;
    }
    return uses.sort((a, b) => b.count * b.vertexCount - a.count * a.vertexCount);
  }, [mesh]);
  return (
    <Section title="Contents">
      <Table<(typeof rows)[number]>
        rows={rows}
        pageSize={18}
        onSelect={({ instance }) => navigate(showObject({ build, instance }))}
        columns={[
          { title: "BLAS", kind: "wide", cell: (it) => buildName(capture, it.build) },
          numberColumn("Instances", (it) => it.count),
          numberColumn("Primitives", (it) => it.geometryStarts.at(-1)),
        ]}
      />
    </Section>
  );
}

interface DetailsProps extends ViewProps {
  build: BuildIndex;
  mesh: SceneMesh;
  place: Place;
  facts?: PlaceFacts;
}

/** From the smallest thing that is selected out to its structure. */
export function Details({ capture, build, mesh, place, facts }: DetailsProps): JSX.Element {
  const { instance, node, geometry, primitive } = place;
  const inTlas = isTlas(capture, build);
  const blasBuild = instance === undefined ? undefined : mesh.blases[mesh.instances.blas[instance]]?.build;
  const info = capture.builds[blasBuild ?? -1]?.geometries[geometry ?? -1];
  const shown = blasBuild ?? build;
  const { structure } = capture.builds[shown];
  const { type, name } = capture.structures[structure];
  const key = keyOf(capture, build);
  const noun = info?.kind === "aabbs" ? "Procedural box" : "Triangle";
  return (
    <>
      <RelatedFindings structure={structure} instance={inTlas ? instance : undefined} />
      {instance !== undefined && key.dispatch !== undefined && <Cost sceneKey={key} instance={instance} />}
      {node !== undefined && facts?.node && (
        <Section title={nodeTitle(node)} provenance={facts.node.provenance}>
          <Facts
            rows={[
              ["Depth", facts.node.depth],
              [
                "Parent",
                optional(facts.node.parent, (it) => (
                  <Link to={{ node: encodeNode(it) }}>{nodeTitle(it)}</Link>
                )),
              ],
              [
                "Offset",
                optional(facts.node.offsetBytes, (it) => <span class="mono">0x{it.toString(16)}</span>),
              ],
              ["Children", facts.node.childCount],
              ["Instances", optional(facts.instances?.length, formatCount)],
              ...boxFacts(facts.node.box),
            ]}
          />
        </Section>
      )}
      {info && (
        <Section title={primitive === undefined ? `Geometry ${geometry}` : `${noun} ${primitive}`}>
          <Facts
            rows={[
              ["Geometry", `${geometry}, with ${counted(info.primitiveCount, "primitive")}`],
              ["Flags", formatFlags(GeometryFlag, info.flags)],
              ["Vertex format", info.layout?.vertexFormat],
              ...primitiveFacts(facts?.corners),
            ]}
          />
        </Section>
      )}
      {inTlas && instance !== undefined && (
        <Section title={`Instance ${instance}`}>
          {blasBuild === undefined && (
            <p class="warning">
              No BLAS lives at its address, {hex64(mesh.instances.blasAddress[instance])}.
            </p>
          )}
          <InstanceFacts mesh={mesh} instance={instance} />
        </Section>
      )}
      <Section
        title={`${type.toUpperCase()} ${name || structure}`}
        actions={shown !== build && <Link to={showObject({ build: shown })}>Open alone</Link>}
      >
        <StructureFacts capture={capture} build={shown} />
        {instance === undefined && node === undefined && <p class="faint">Click to select something.</p>}
      </Section>
      {inTlas && instance === undefined && <Contents capture={capture} build={build} mesh={mesh} />}
    </>
  );
}
