import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import {
  hidesParts,
  type Place,
  type SceneKey,
  type Visibility,
  visibleInstances,
} from "../../library/places.ts";
import type { Camera } from "../../model/camera.ts";
import { rayLines, useLaunch } from "../rays/launch.ts";
import type { ViewProps } from "../state/captures.ts";
import { call } from "../state/client.ts";
import { useQuery } from "../state/query.ts";
import { currentBuild, currentDispatch, isTlas, SHOW_ALL, selectObject } from "../state/selection.ts";
import { navigate, numbersOf, select, update } from "../state/url.ts";
import { buildName, optional } from "../ui/format.ts";
import { useKeys } from "../ui/hooks.ts";
import { NotInFile } from "../ui/layout.tsx";
import { decodeCamera, encodeCamera, overviewCamera, widened } from "./camera.ts";
import { SceneCanvas } from "./canvas.tsx";
import { ColoringKey, scaleOf } from "./coloring-key.tsx";
import { Details } from "./details.tsx";
import type { Lines } from "./draw/lines.ts";
import type { Look } from "./draw/renderer.ts";
import { useFraming } from "./framing.ts";
import { hidingOf } from "./hiding.ts";
import { WithScene } from "./loader.tsx";
import { encodeNode } from "./node-names.ts";
import { selectionLines } from "./selection-lines.ts";
import {
  BoxSettings,
  CameraSettings,
  currentSpeed,
  DEFAULT_MAX_DEPTH,
  DEFAULT_SPEED,
  Toolbar,
} from "./settings.tsx";
import { currentPlace, currentVisibility, keyOf, options } from "./state.ts";
import { TraversalLayer } from "./traversal.tsx";
import { TreePanel } from "./tree-panel.tsx";
import type { MeshBlas, SceneMesh } from "./types.ts";
import type { TreeBoxes } from "./worker/nodes.ts";
import { wayBack } from "./world.ts";

interface WorkspaceProps extends ViewProps {
  sceneKey: SceneKey;
  mesh: SceneMesh;
  /** The camera recovered from the program's rays. */
  programCamera?: Camera;
}

/** The camera of the address, or else the program's, or else one that sees everything. */
function useCamera({ capture, sceneKey, mesh, programCamera }: WorkspaceProps, aspect: number): Camera {
  // A BLAS on its own has no camera, but most likely the same way up as the world.
  const traced = isTlas(capture, sceneKey.build)
    ? undefined
    : capture.dispatches[currentDispatch.value ?? -1]?.tlasBuilds[0];
  const world = useQuery("programCamera", traced === undefined ? undefined : { build: traced }).value?.camera;
  const home = useMemo(
    () => (programCamera ? widened(programCamera, aspect) : overviewCamera(mesh.bounds, world)),
    [programCamera, world, aspect],
  );
  const text = options.camera.value;
  return useMemo(() => decodeCamera(numbersOf(text)) ?? home, [text, home]);
}

function setCamera(camera: Camera): void {
  options.camera.set(encodeCamera(camera));
}

function useBoxes(
  key: SceneKey,
  instance: number | undefined,
  { hiddenNodes }: Visibility,
): TreeBoxes | undefined {
  const request = {
    key,
    instance,
    minDepth: options.minDepth.value ?? 1,
    maxDepth: options.maxDepth.value ?? DEFAULT_MAX_DEPTH,
    byKind: options.boxColor.value === "kind",
    hiddenNodes,
  };
  return useQuery("treeBoxes", options.boxes.value ? request : undefined).latest;
}

/** Buttons over the picture, each with its key. One without a title is not shown. */
function Actions({
  actions,
}: {
  actions: Record<string, [title: string | undefined, act: () => void]>;
}): JSX.Element {
  const entries = Object.entries(actions);
  useKeys(Object.fromEntries(entries.map(([key, [, act]]) => [key, act])));
  return (
    <div class="buttons stage-buttons">
      {entries.map(
        ([key, [title, act]]) =>
          title && (
            <button
              key={key}
              type="button"
              onClick={act}
              title={`Press ${key.length > 1 ? key : key.toUpperCase()}`}
            >
              {title}
            </button>
          ),
      )}
    </div>
  );
}

function Workspace(props: WorkspaceProps): JSX.Element {
  const { capture, sceneKey: key, mesh, programCamera } = props;
  const { build } = key;
  const inTlas = isTlas(capture, build);
  const place = currentPlace(capture, build);
  const visibility = currentVisibility(capture, build);
  const { hiddenNodes } = visibility;
  const isTraversal = options.mode.value === "traversal";
  const [size, setSize] = useState({ width: 0, height: 0 });
  const aspect = size.width / size.height || 1;
  const camera = useCamera(props, aspect);

  const facts = useQuery("placeFacts", { key, place }).value;
  const coloring = useQuery("coloringValues", { key, name: options.coloring.value });
  const hiddenPrimitives = useQuery(
    "hiddenPrimitives",
    hiddenNodes.length > 0 ? { key, hiddenNodes } : undefined,
  );
  const boxes = useBoxes(key, inTlas ? place.instance : 0, visibility);
  const launch = useLaunch(capture);

  const also = numbersOf(options.also.value).filter((instance) => instance in mesh.instances.mask);
  const selected =
    facts?.instances ?? (inTlas && place.instance !== undefined ? [place.instance, ...also] : []);
  const blas: MeshBlas | undefined = mesh.blases[mesh.instances.blas[place.instance ?? -1]];
  const visible = useMemo(
    () => visibleInstances(mesh.instances.mask, visibility),
    [JSON.stringify(visibility)],
  );
  const drawsSurfaces = options.surfaces.value && !isTraversal;
  const drawn = useMemo(() => (drawsSurfaces ? visible : new Uint8Array()), [drawsSurfaces, visible]);
  const lines = useMemo(
    (): Lines[] => [
      ...(boxes ? [{ floats: boxes.lines, widthPixels: 1.2, hiddenOpacity: 0.12 }] : []),
      ...selectionLines(mesh, facts?.instances ? [] : selected, facts?.outline),
      ...rayLines(launch, build, mesh.bounds),
    ],
    [boxes, selected.join(), facts, launch.rays.value, launch.path.value],
  );

  const probe = { key, visibility, camera, aspect, culling: options.cull.value };
  const framed = useFraming({ probe, mesh, place, facts, selected, visible });

  const selectPlace = ({ node, instance, ...part }: Place, byKey = false): void =>
    select(
      {
        ...selectObject({ build, ...part, instance: inTlas ? instance : undefined }),
        node: optional(node, encodeNode),
      },
      byKey,
    );
  const pick = async (x: number, y: number, adding: boolean): Promise<void> => {
    const hit = await call("pick", { ...probe, x, y });
    if (!adding || selected.length === 0) selectPlace(hit);
    else if (hit.instance !== undefined && hit.instance !== place.instance) {
      const others = also.filter((instance) => instance !== hit.instance);
      options.also.set((others.length < also.length ? others : [...others, hit.instance]).join());
    }
  };
  const nodes = blas && facts?.blasNodes && { build: blas.build, ...facts.blasNodes };
  const hiding = hidingOf(visibility, { instances: selected, nodes });
  const noun = !nodes ? "" : place.node === undefined ? " leaf" : " node";

  const world = wayBack(capture, build);
  const scale = scaleOf(options.coloring.value, coloring.value);
  const wholeGeometry = place.primitive === undefined ? place.geometry : undefined;
  const look: Look = {
    scale,
    technical: options.coloring.value === "technical",
    wireframe: options.wireframe.value,
    culling: options.cull.value,
    selectedPrimitives:
      blas && optional(wholeGeometry, (at) => [blas.geometryStarts[at], blas.geometryStarts[at + 1]]),
  };
  // Hatching the only instance would set it apart from nothing.
  const hatched = mesh.instances.count > 1 ? selected : wholeGeometry === undefined ? [] : [0];
  return (
    <div class="panes">
      <aside class="side scene-side">
        <TreePanel
          sceneKey={key}
          selected={place}
          visible={visible}
          hiddenNodes={hiddenNodes}
          onSelect={selectPlace}
        />
        {options.boxes.value && (
          <BoxSettings boxes={boxes} ofBlas={!inTlas || place.instance !== undefined} />
        )}
        <CameraSettings camera={camera} onCamera={setCamera} />
      </aside>
      <div class="stage">
        <SceneCanvas
          isMain
          isClear={isTraversal}
          mesh={mesh}
          camera={camera}
          visible={drawn}
          selected={hatched}
          values={coloring.value?.instances}
          primitiveValues={coloring.value?.primitives}
          hiddenPrimitives={hiddenPrimitives.latest}
          look={look}
          lines={lines}
          controls={options.controls.value}
          speed={2 ** (currentSpeed() - DEFAULT_SPEED)}
          onCamera={setCamera}
          onPick={pick}
          onSize={setSize}
        >
          {isTraversal && size.width * size.height > 0 && <TraversalLayer probe={probe} size={size} />}
          {!isTraversal && <ColoringKey query={coloring} scale={scale} />}
          <Actions
            actions={{
              Backspace: [
                world && `Back to ${buildName(capture, world.build)}`,
                () => world && navigate(world.patch),
              ],
              r: [programCamera ? "Program's camera" : "Reset camera", () => options.camera.set("")],
              f: [selected.length > 0 || facts?.outline ? "Frame" : "Frame all", framed.object],
              g: [place.primitive === undefined ? undefined : "Frame primitive", framed.part],
              i: [hiding && `Isolate${noun}`, () => update(hiding?.isolate ?? {})],
              h: [hiding && (hiding.isHidden ? "Show" : "Hide") + noun, () => update(hiding?.hide ?? {})],
              u: [hidesParts(visibility) ? "Show all" : undefined, () => update(SHOW_ALL)],
              b: [undefined, () => options.boxes.set(!options.boxes.value)],
              Escape: [
                undefined,
                () => navigate({ ...selectObject({ build }), launch: undefined, ray: undefined }),
              ],
            }}
          />
        </SceneCanvas>
      </div>
      <aside class="side">
        <Details capture={capture} build={build} mesh={mesh} place={place} facts={facts} />
      </aside>
    </div>
  );
}

export function SceneView({ capture }: ViewProps): JSX.Element {
  const build = currentBuild.value;
  if (build === undefined) {
    return <NotInFile subject="acceleration structures" formats=".rayscope and .rra files" />;
  }
  const key = keyOf(capture, build);
  return (
    <div class="workspace">
      <Toolbar capture={capture} build={build} />
      <WithScene key={JSON.stringify(key)} sceneKey={key}>
        {(mesh, program) => (
          <Workspace capture={capture} sceneKey={key} mesh={mesh} programCamera={program} />
        )}
      </WithScene>
    </div>
  );
}
