import type { JSX } from "preact";
import { hex64 } from "../../model/common.ts";
import { findPipeline } from "../../model/pipelines.ts";
import type { ViewProps } from "../state/captures.ts";
import { Link } from "../ui/controls.tsx";

/** Only its hash, where the file names a pipeline that it does not list. */
export function PipelineLink({ capture, hash }: ViewProps & { hash: bigint }): JSX.Element {
  const pipeline = findPipeline(capture.pipelines, hash);
  const name = pipeline?.name || <span class="mono">{hex64(hash)}</span>;
  return pipeline ? (
    <Link to={{ view: "pipelines", pipeline: hex64(hash) }}>{name}</Link>
  ) : (
    <span>{name}</span>
  );
}
