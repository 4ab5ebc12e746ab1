import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { LaunchRay } from "../../library/launch.ts";
import { ALL_VISIBLE, type SceneKey, visibleInstances } from "../../library/places.ts";
import { radiusOf } from "../../model/boxes.ts";
import type { Camera } from "../../model/camera.ts";
import type { BuildIndex } from "../../model/common.ts";
import { add, length, scale, subtract } from "../../model/vectors.ts";
import { encodeCamera, overviewCamera, turned } from "../scene/camera.ts";
import { SceneCanvas } from "../scene/canvas.tsx";
import { WithScene } from "../scene/loader.tsx";
import { useOwnCamera } from "../scene/navigation.ts";
import type { SceneMesh } from "../scene/types.ts";
import { selectObject } from "../state/selection.ts";
import { Link, Toggle } from "../ui/controls.tsx";
import { Pending } from "../ui/layout.tsx";
import { rayEnd, rayLines, type SelectedLaunch, showsVisits } from "./launch.ts";

const HIT_SCALE = {
  kind: "classes",
  classes: [{ color: "#9fb4d8", title: "Hit by the selected ray" }],
} as const;

/** From the program's own camera the first ray would be a dot, so this one stands a little aside and nearer. */
function besideRay(ray: LaunchRay | undefined, mesh: SceneMesh, program: Camera | undefined): Camera {
  const home = program ?? overviewCamera(mesh.bounds);
  if (!ray) return home;
  const startsAtEye = length(subtract(ray.origin, home.eye)) < radiusOf(mesh.bounds) / 50;
  if (startsAtEye && ray.outcome !== "hit") return home;
  const target = startsAtEye ? rayEnd(ray, mesh.bounds) : ray.origin;
  const eye = add(target, scale(subtract(home.eye, target), 0.7));
  return length(subtract(eye, target)) > 0 ? turned({ ...home, eye, target }, -0.45, -0.15, "orbit") : home;
}

interface PreviewProps {
  tlas: BuildIndex;
  mesh: SceneMesh;
  program?: Camera;
  launch: SelectedLaunch;
}

function Preview({ tlas, mesh, program, launch }: PreviewProps): JSX.Element {
  const first = launch.rays.latest?.rays[0];
  const start = useMemo(() => besideRay(first, mesh, program), [first, mesh, program]);
  const { camera, onCamera } = useOwnCamera(start);
  const visible = useMemo(() => visibleInstances(mesh.instances.mask, ALL_VISIBLE), [mesh]);
  const lines = useMemo(
    () => rayLines(launch, tlas, mesh.bounds),
    [mesh, launch.rays.value, launch.ray, launch.path.value, showsVisits.value],
  );
  const { instance, geometry, primitive } = launch.ray?.hit ?? launch.ray?.occluder ?? {};
  const marks = useMemo(
    () => new Float32Array(mesh.instances.count).map((_, at) => (at === instance ? 0 : Number.NaN)),
    [mesh, instance],
  );
  // Without its geometry, the number of a primitive would select another's.
  const part = geometry === undefined ? {} : { geometry, primitive };
  const inScene = { ...selectObject({ build: tlas, instance, ...part }), view: "scene" };
  return (
    <SceneCanvas
      mesh={mesh}
      camera={camera}
      onCamera={onCamera}
      visible={visible}
      selected={instance === undefined ? [] : [instance]}
      values={marks}
      look={{ scale: HIT_SCALE, muting: 0.35 }}
      lines={lines}
    >
      <div class="overlay preview-actions">
        <Toggle label="Visited boxes" state={showsVisits} />
        <Link to={{ ...inScene, camera: encodeCamera(camera) }}>Open in Scene</Link>
      </div>
    </SceneCanvas>
  );
}

/** The rays of the selected launch in 3D. */
export function ScenePreview({
  sceneKey,
  launch,
}: {
  sceneKey: SceneKey;
  launch: SelectedLaunch;
}): JSX.Element {
  return (
    <WithScene sceneKey={sceneKey}>
      {(mesh, program) =>
        launch.rays.latest ? (
          <Preview tlas={sceneKey.build} mesh={mesh} program={program} launch={launch} />
        ) : (
          <Pending query={launch.rays} />
        )
      }
    </WithScene>
  );
}
