import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useQuery } from "../state/query.ts";
import { paintGrid, type Scale } from "../ui/colors.ts";
import { NumberField } from "../ui/controls.tsx";
import { formatNumber } from "../ui/format.ts";
import { type Size, useSettled } from "../ui/hooks.ts";
import { Pending, Section } from "../ui/layout.tsx";
import { Legend, RampSelect, ramp } from "../ui/legend.tsx";
import { TRAVERSAL_COUNTERS } from "./colorings.ts";
import { options } from "./state.ts";
import type { Probe, Traversal } from "./worker/probes.ts";

/** While the camera moves, one ray stands for a square of this side. */
const DRAFT_PIXELS = 5;

function Picture({ traversal, scale }: { traversal: Traversal; scale: Scale }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    canvas.current?.getContext("2d")?.putImageData(paintGrid(traversal, scale), 0, 0);
  }, [traversal, JSON.stringify(scale)]);
  return <canvas ref={canvas} class="traversal" width={traversal.width} height={traversal.height} />;
}

/** The cost of one fresh ray per pixel, laid over the scene. */
export function TraversalLayer({ probe, size }: { probe: Probe; size: Size }): JSX.Element {
  const settings = { ...probe, counter: options.counter.value, firstHit: options.firstHit.value };
  const at = (pixels: number): Size => ({
    width: Math.ceil(size.width / pixels),
    height: Math.ceil(size.height / pixels),
  });
  const isResting = useSettled(probe.camera) === probe.camera;
  const draft = useQuery("traverse", { ...settings, ...at(DRAFT_PIXELS) });
  const full = useQuery("traverse", isResting && draft.value ? { ...settings, ...at(1) } : undefined);
  const traversal = full.value ?? draft.latest;
  if (!traversal) return <Pending query={draft} />;
  const high = options.counterTop.value || traversal.percentile99 || 1;
  const scale: Scale = { kind: "ramp", ramp: ramp.value, low: 0, high };
  return (
    <>
      <Picture traversal={traversal} scale={scale} />
      <Section
        title={`${TRAVERSAL_COUNTERS[settings.counter]} per pixel`}
        provenance="modelled"
        class="overlay key"
      >
        <Legend scale={scale} values={traversal.values} clipped={traversal.max > high} />
        <p class="faint">
          Mean {formatNumber(traversal.mean)}, maximum {formatNumber(traversal.max)}
        </p>
        <div class="settings-row">
          <RampSelect />
          <NumberField label="Top" state={options.counterTop} />
        </div>
      </Section>
    </>
  );
}
