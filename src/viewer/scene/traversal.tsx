import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Grid } from "../../analysis/heatmap/grid.ts";
import { heatmapScale, isClipped, type Scale } from "../../library/painting.ts";
import type { Probe } from "../../library/scene.ts";
import { useQuery } from "../state/query.ts";
import { NumberField } from "../ui/controls.tsx";
import { formatNumber } from "../ui/format.ts";
import { useGridImage } from "../ui/heatmap.tsx";
import { type Size, useSettled } from "../ui/hooks.ts";
import { Figure, Pending, Section } from "../ui/layout.tsx";
import { Legend, RampSelect, ramp } from "../ui/legend.tsx";
import { type Point, Tooltip } from "../ui/pointer.tsx";
import { TRAVERSAL_COUNTERS } from "./colorings.ts";
import { options } from "./state.ts";

/** While the camera moves, one ray stands for a square of this side. */
const DRAFT_PIXELS = 5;

function Picture({ traversal, scale, size }: { traversal: Grid; scale: Scale; size: Size }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const image = useGridImage(traversal, scale);
  useLayoutEffect(() => canvas.current?.getContext("2d")?.drawImage(image, 0, 0), [image]);
  const { width, height, values } = traversal;
  const [pointer, setPointer] = useState<Point>();
  // The pointer belongs to the scene's canvas underneath, so it is watched from the frame round both.
  useLayoutEffect(() => {
    const listening = new AbortController();
    const frame = canvas.current?.parentElement;
    const follow = ({ target, buttons, offsetX, offsetY }: PointerEvent): void =>
      setPointer(
        target instanceof HTMLCanvasElement && buttons === 0 ? { x: offsetX, y: offsetY } : undefined,
      );
    frame?.addEventListener("pointermove", follow, listening);
    frame?.addEventListener("pointerleave", () => setPointer(undefined), listening);
    return () => listening.abort();
  }, []);
  const pointed =
    pointer &&
    values[
      Math.floor((pointer.y / size.height) * height) * width + Math.floor((pointer.x / size.width) * width)
    ];
  return (
    <>
      <canvas ref={canvas} class="traversal" width={width} height={height} />
      {pointer && pointed !== undefined && (
        <Tooltip at={pointer} within={size}>
          <Figure provenance="modelled">{formatNumber(pointed)}</Figure>
        </Tooltip>
      )}
    </>
  );
}

/** The cost of one fresh ray per pixel, laid over the scene. */
export function TraversalLayer({ probe, size }: { probe: Probe; size: Size }): JSX.Element {
  const settings = {
    ...probe,
    counter: options.counter.value,
    firstHit: options.firstHit.value,
    childOrder: options.order.value,
  };
  const at = (pixels: number): Size => ({
    width: Math.ceil(size.width / pixels),
    height: Math.ceil(size.height / pixels),
  });
  const isResting = useSettled(probe.camera) === probe.camera;
  const draft = useQuery("traverse", { ...settings, ...at(DRAFT_PIXELS) });
  const full = useQuery("traverse", isResting && draft.value ? { ...settings, ...at(1) } : undefined);
  const traversal = full.value ?? draft.latest;
  if (!traversal) return <Pending query={draft} />;
  const scale = heatmapScale(traversal, ramp.value, options.counterTop.value);
  const { mean = 0, max = 0 } = traversal.range ?? {};
  return (
    <>
      <Picture traversal={traversal} scale={scale} size={size} />
      <Section
        title={`${TRAVERSAL_COUNTERS[settings.counter]} per pixel`}
        provenance="modelled"
        class="overlay key"
      >
        <Legend scale={scale} values={traversal.values} clipped={isClipped(traversal, scale)} />
        <p class="faint">
          Mean {formatNumber(mean)}, maximum {formatNumber(max)}
        </p>
        <div class="settings-row">
          <RampSelect />
          <NumberField label="Top" state={options.counterTop} />
        </div>
      </Section>
    </>
  );
}
