import { encode } from "fast-png";
import { InputError } from "../model/errors.ts";
import type { ProgressListener } from "../model/progress.ts";
import type { CaptureSink } from "../model/sink.ts";
import { createEngine } from "../replay/index.ts";
import type { View } from "../tracer/camera.ts";
import { type TraceSceneOptions, traceScene } from "../tracer/trace.ts";
import { openScene } from "./scene.ts";
import { letSignalsIn } from "./signals.ts";

export interface TraceOptions extends Omit<TraceSceneOptions, "onProgress"> {
  /** True also returns the rendered picture as a PNG. False leaves it out of the capture, and loads no colour textures. */
  image?: boolean;
  onProgress?: ProgressListener;
}

export interface TraceResult<Saved> {
  /** What the sink made of the capture. */
  saved: Saved;
  view: View;
  /** Only with `image`. */
  png?: Uint8Array;
}

/** Rays are numbered in 32 bits within a dispatch. */
const MAX_RAYS = 2 ** 32 - 1;

/** Renders a glTF, GLB or OBJ file on the CPU, and records it into the sink. */
export async function traceFile<Saved>(
  path: string,
  sink: CaptureSink<Saved>,
  options: TraceOptions = {},
): Promise<TraceResult<Saved>> {
  const { size = [640, 640], samples = 1, bounces = 1, image } = options;
  if (size[0] * size[1] * samples * (bounces + 1) * 2 > MAX_RAYS) {
    throw new InputError(
      "That could be more rays than a dispatch holds. Lower --size, --samples or --bounces.",
    );
  }
  const scene = await openScene(path, { colorTextures: image !== false });
  const engine = createEngine();
  try {
    const { result, view, picture } = await traceScene(scene, engine, sink, {
      ...options,
      onProgress(done, total) {
        options.onProgress?.(done, total);
        return letSignalsIn();
      },
    });
    const png = image
      ? encode({ width: view.width, height: view.height, channels: 3, data: picture() })
      : undefined;
    return { saved: result, view, png };
  } finally {
    engine.close();
  }
}
