import type { JSX } from "preact";
import type { SceneKey } from "../../library/places.ts";
import type { Camera } from "../../model/camera.ts";
import { useQuery } from "../state/query.ts";
import { Pending } from "../ui/layout.tsx";
import type { SceneMesh } from "./types.ts";

interface WithSceneProps {
  sceneKey: SceneKey;
  /** `program` is the camera recovered from the program's rays. */
  children(mesh: SceneMesh, program: Camera | undefined): JSX.Element;
}

/** Shows progress until a scene can be drawn. */
export function WithScene({ sceneKey, children }: WithSceneProps): JSX.Element {
  const mesh = useQuery("sceneMesh", sceneKey);
  const recovered = useQuery("programCamera", sceneKey);
  if (!mesh.value) return <Pending query={mesh} />;
  if (!recovered.value && !recovered.error) return <Pending query={recovered} />;
  return children(mesh.value, recovered.value?.camera);
}
