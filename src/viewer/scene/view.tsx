import type { JSX } from "preact";
import type { ViewProps } from "../state/captures.ts";
import { Empty } from "../ui/layout.tsx";

export function SceneView({ capture }: ViewProps): JSX.Element {
  return <Empty title="Scene is not in this build">{capture.fileName}</Empty>;
}
