import type { JSX } from "preact";
import type { ViewProps } from "../state/captures.ts";
import { Empty } from "../ui/layout.tsx";

export function RaysView({ capture }: ViewProps): JSX.Element {
  return <Empty title="Rays is not in this build">{capture.fileName}</Empty>;
}
