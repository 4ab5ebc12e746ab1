import { diffProfiles, profileCapture } from "../../src/analysis/diff/index.ts";
import { GeometryFlag } from "../../src/model/flags.ts";
import { geometryHash, loadContentHasher } from "../../src/model/hashes.ts";
import { memorySink } from "../../src/model/sink.ts";
import { createReplay } from "../../src/replay/index.ts";
import { captureScript } from "../replay/captures.ts";
import { moved, raysOf, triangles } from "../replay/scenes.ts";
import { span } from "../timeline/support.ts";

const hasher = await loadContentHasher();

export const PIPELINE = { apiHash: 0xa1n, kind: "ray-tracing", name: "tracer", functions: [] };

/** Triangles from `first` up to `end` of a strip that fills the unit square with `of` of them. */
export function strip(of, { first = 0, end = of, z = 5, flags = GeometryFlag.opaque } = {}) {
  const corners = [];
  for (let at = first; at < end; at++) corners.push(at / of, 0, z, (at + 1) / of, 0, z, at / of, 1, z);
  return triangles(corners, flags);
}

/**
 * One frame of objects in a row, `x` apart, with rays along the row. `traceNs` adds a timed frame for each
 * of its values. An object's other fields go to its build.
 */
export function frameOf(
  objects,
  {
    traceNs = [],
    dispatch = {},
    pipelines = [PIPELINE],
    origin = {},
    sink = memorySink(),
    rayCount = 200,
  } = {},
) {
  const script = captureScript(sink);
  const { tables } = script;
  const rows = objects.map(({ x = 0, geometry = strip(8), sizeBytes = 1024, ...fields }, blas) => {
    const build = script.blas([geometry], { frame: 0, ...fields });
    const contentHash = geometryHash(hasher, [geometry]);
    tables.builds[build].contentHash = contentHash;
    sink.writeGeometry(contentHash, [geometry]);
    tables.structures[blas].sizeBytes = sizeBytes;
    return { blas, transform: moved(x, 0, 0) };
  });
  const tlas = script.tlas(rows, { frame: 0 });
  tables.structures.at(-1).sizeBytes = 1024;
  const rays = Array.from({ length: rayCount }, (_, ray) => ({
    origin: [(10 * (ray + 0.3)) / rayCount, 0.1, 0],
    tlas,
  }));
  const pass = { label: "frame/light", pipelineHash: pipelines[0]?.apiHash };
  script.dispatch([raysOf(rays)], { ...pass, ...dispatch });
  tables.pipelines = pipelines;
  tables.origin = { frames: [0], ...origin };
  tables.timeline.queues = [{ name: "graphics" }];
  tables.timeline.spans = [1e9, ...traceNs].flatMap((ns, frame) => [
    span("cmd_buffer_annotation", frame * 2e9, ns, { frame, label: "frame" }),
    span("rays", frame * 2e9, ns, { frame, ...pass, recording: frame === 0 }),
  ]);
  return script.finish();
}

export async function profileOf(pending, options = {}) {
  const capture = await pending;
  return profileCapture(capture, { replay: createReplay(capture), ...options });
}

export const diffOf = async (before, after) => diffProfiles(await profileOf(before), await profileOf(after));
