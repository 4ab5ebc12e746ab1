import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Culprit } from "../../analysis/advisor/findings.ts";
import type { TimeFilter } from "../../analysis/profile/index.ts";
import { CATEGORY, cellOf, heatmapScale, isClipped, launchOf } from "../../library/painting.ts";
import { ALL_VISIBLE } from "../../library/places.ts";
import { splitsOf } from "../../library/summary.ts";
import { boundsOfPoints, boxAt } from "../../model/boxes.ts";
import type { Camera } from "../../model/camera.ts";
import type { CaptureTables } from "../../model/capture.ts";
import { hex64 } from "../../model/common.ts";
import { launchCoordinates } from "../../model/dispatches.ts";
import { formatFineDuration } from "../../model/units.ts";
import { focusOn } from "../profile/focus.ts";
import { METRIC_TITLES, metricsOf } from "../rays/metrics.ts";
import { encodeCamera, overviewCamera, viewpoints } from "../scene/camera.ts";
import { SceneCanvas } from "../scene/canvas.tsx";
import { WithScene } from "../scene/loader.tsx";
import { useOwnCamera } from "../scene/navigation.ts";
import { selectionLines } from "../scene/selection-lines.ts";
import { keyOf } from "../scene/state.ts";
import type { SceneMesh, SceneObject } from "../scene/types.ts";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { isTlas, showLaunch, showObject } from "../state/selection.ts";
import { navigate, type Patch } from "../state/url.ts";
import { Link, Toggle } from "../ui/controls.tsx";
import { HeatmapCanvas } from "../ui/heatmap.tsx";
import { Pending, Section } from "../ui/layout.tsx";
import { Legend, ramp } from "../ui/legend.tsx";

const MIN_VISIBLE_SHARE = 0.15;
const MAX_OUTLINES = 64;
const BLAME_SCALE = { kind: "classes", classes: [{ color: CATEGORY.orange, title: "Blamed" }] } as const;

export function objectOf({
  tlasBuild,
  instance,
  build,
  geometry,
  primitive,
}: Culprit): SceneObject | undefined {
  if (tlasBuild !== undefined && instance !== undefined)
    return { build: tlasBuild, instance, geometry, primitive };
  return build === undefined ? undefined : { build, geometry, primitive };
}

/** The time of a shader or a dispatch, where its pass has times. */
export function timeFocusOf(
  capture: CaptureTables,
  { kind, name, dispatch }: Culprit,
): TimeFilter | undefined {
  if (dispatch === undefined || !capture.dispatches[dispatch].clock) return undefined;
  const parts = splitsOf(capture)[dispatch].parts.filter(({ timeNs }) => timeNs !== undefined);
  if (kind === "dispatch") return parts.length > 0 ? {} : undefined;
  const stage = kind === "shader" ? parts.find((part) => part.name === name)?.stage : undefined;
  return stage === undefined ? undefined : { part: stage };
}

/** Where a culprit is best looked at. */
export function showCulprit(capture: CaptureTables, culprit: Culprit): Patch | undefined {
  const { kind, dispatch, launch, ray, pipelineHash } = culprit;
  const focus = kind === "shader" && timeFocusOf(capture, culprit);
  if (focus) return { view: "profile", dispatch, ...focusOn(focus) };
  if (kind === "dispatch" && dispatch !== undefined) return showLaunch(dispatch, launch, ray);
  if (kind === "pipeline" && pipelineHash !== undefined)
    return { view: "pipelines", pipeline: hex64(pipelineHash) };
  const object = objectOf(culprit);
  return object && showObject(object);
}

function blamedInstances(capture: CaptureTables, mesh: SceneMesh, culprits: readonly Culprit[]): number[] {
  const structures = new Set(culprits.flatMap((it) => (it.kind === "blas" ? [it.structure] : [])));
  const named = new Set(culprits.map(({ instance }) => instance));
  return [...mesh.instances.blas.keys()].filter(
    (at) =>
      named.has(at) ||
      structures.has(capture.builds[mesh.blases[mesh.instances.blas[at]]?.build]?.structure ?? -1),
  );
}

interface FramedProps extends ViewProps {
  object: SceneObject;
  culprits: readonly Culprit[];
}

function Framed({
  capture,
  object,
  culprits,
  mesh,
  program,
}: FramedProps & { mesh: SceneMesh; program?: Camera }): JSX.Element {
  const [isolates, setIsolates] = useState<boolean>();
  const inTlas = isTlas(capture, object.build);
  const { blamed, values, lines, cameras } = useMemo(() => {
    const instances = inTlas ? blamedInstances(capture, mesh, culprits) : [0];
    const marks = new Float32Array(mesh.instances.count).fill(Number.NaN);
    for (const instance of instances) marks[instance] = 0;
    const box =
      object.instance === undefined ? undefined : boundsOfPoints(boxAt(mesh.instanceBounds, object.instance));
    return {
      blamed: instances,
      values: marks,
      lines: selectionLines(mesh, instances.slice(0, MAX_OUTLINES)),
      cameras: box
        ? viewpoints(program ?? overviewCamera(mesh.bounds), box, 1.35)
        : [overviewCamera(mesh.bounds, program)],
    };
  }, [mesh, culprits, object.instance]);
  const view = useQuery("clearestView", {
    key: keyOf(capture, object.build),
    visibility: ALL_VISIBLE,
    aspect: 1,
    culling: "none",
    cameras,
    // Instances that are blamed together are one thing. Of a BLAS's many, one is framed, and the rest can be in its way.
    subject: {
      instances:
        object.instance === undefined || culprits[0].kind === "instance" ? blamed : [object.instance],
    },
  });
  // What is walled in on every side is shown without its walls.
  const alone = isolates ?? (blamed.length > 0 && (view.value?.visibleShare ?? 1) < MIN_VISIBLE_SHARE);
  const visible = useMemo(
    () => Uint8Array.from(values, (value) => +(!alone || value === 0)),
    [values, alone],
  );
  const { camera, onCamera } = useOwnCamera((!alone && view.value?.camera) || cameras[0]);
  if (!view.value && !view.error) return <Pending query={view} />;
  return (
    <SceneCanvas
      mesh={mesh}
      camera={camera}
      onCamera={onCamera}
      visible={visible}
      selected={blamed}
      values={values}
      look={{
        scale: BLAME_SCALE,
        muting: blamed.length > 0 ? 0.45 : 0,
        selectedWireframe: true,
      }}
      lines={lines}
    >
      <div class="overlay preview-actions">
        {inTlas && blamed.length > 0 && <Toggle label="Isolate" state={{ value: alone, set: setIsolates }} />}
        <Link
          to={{
            ...showObject(object),
            camera: encodeCamera(camera),
            isolate: alone ? blamed.join() : undefined,
          }}
        >
          Open in Scene
        </Link>
      </div>
    </SceneCanvas>
  );
}

export function CulpritScene(props: FramedProps): JSX.Element {
  return (
    <WithScene sceneKey={keyOf(props.capture, props.object.build)}>
      {(mesh, program) => <Framed {...props} mesh={mesh} program={program} />}
    </WithScene>
  );
}

/** The dispatch that a finding blames, with the first launch at fault marked. With a `focus`, it shows that time. */
export function CulpritDispatch({
  capture,
  dispatch,
  launch,
  focus,
}: ViewProps & { dispatch: number; launch?: number; focus?: TimeFilter }): JSX.Element {
  const { size } = capture.dispatches[dispatch];
  const metric = focus ? "time" : metricsOf(capture.dispatches[dispatch])[0];
  const slice = launchCoordinates(size, launch ?? 0)[2] || 0;
  const query = useQuery("heatmap", { dispatch, metric, slice, focus });
  const heatmap = query.value;
  if (!heatmap) return <Pending query={query} />;
  const scale = heatmapScale(heatmap, ramp.value);
  return (
    <div class="heatmap-pane">
      <HeatmapCanvas
        label="Heatmap"
        grid={heatmap}
        scale={scale}
        selected={launch === undefined ? undefined : cellOf(heatmap, size, launch)}
        onSelect={(cell, byKey) => byKey || navigate(showLaunch(dispatch, launchOf(heatmap, size, cell)))}
      />
      <Section
        title={focus?.part === undefined ? `${METRIC_TITLES[metric]} per launch` : "This shader's time"}
        provenance={heatmap.provenance}
        class="overlay key"
      >
        <Legend
          scale={scale}
          format={metric === "time" ? formatFineDuration : undefined}
          clipped={isClipped(heatmap, scale)}
        />
      </Section>
    </div>
  );
}
