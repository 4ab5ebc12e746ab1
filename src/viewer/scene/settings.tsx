import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Scale } from "../../analysis/heatmap/paint.ts";
import { type Camera, nearestAxis, UP_AXES, type UpAxis } from "../../model/camera.ts";
import type { BuildIndex } from "../../model/common.ts";
import { residentBuilds } from "../../model/scene.ts";
import { formatCount } from "../../model/units.ts";
import { clamp } from "../../model/vectors.ts";
import type { ViewProps } from "../state/captures.ts";
import { isTlas, selectObject } from "../state/selection.ts";
import { navigate, type Parameter, update } from "../state/url.ts";
import { optionsOf, Segments, Select, Slider, Toggle } from "../ui/controls.tsx";
import { buildName, formatMask } from "../ui/format.ts";
import { Section } from "../ui/layout.tsx";
import { Legend } from "../ui/legend.tsx";
import {
  COLORINGS,
  type ColoringName,
  DEPTH_RAMP,
  NODE_COLORS,
  ORDER_TITLES,
  TRAVERSAL_COUNTERS,
} from "./colorings.ts";
import { options } from "./state.ts";
import { CONTROLS, type Controls, CULLINGS } from "./types.ts";
import type { TreeBoxes } from "./worker/nodes.ts";

/** The Tables view leads to the others. */
const MAX_LISTED_STRUCTURES = 500;
export const DEFAULT_MAX_DEPTH = 4;
export const DEFAULT_SPEED = 5;
const MAX_SPEED = 10;

/** Each step doubles it. */
export function currentSpeed(): number {
  return clamp(options.speed.value ?? DEFAULT_SPEED, 1, MAX_SPEED);
}

const COLORING_OPTIONS = Object.entries(COLORINGS).map(([value, { title, group }]) => ({
  value: value as ColoringName,
  title,
  group,
}));

export function Toolbar({ capture, build }: ViewProps & { build: BuildIndex }): JSX.Element {
  const structures = useMemo(() => {
    const traced = capture.dispatches.flatMap(({ tlasBuilds }) => tlasBuilds);
    const all = [...new Set([...traced, ...residentBuilds(capture)])].filter((it) => capture.builds[it]);
    all.sort((a, b) => Number(isTlas(capture, b)) - Number(isTlas(capture, a)));
    const listed = [...new Set([...all.slice(0, MAX_LISTED_STRUCTURES), build])];
    const hasTwin = (index: BuildIndex): boolean =>
      listed.some((it) => it !== index && capture.builds[it].structure === capture.builds[index].structure);
    return listed.map((value) => ({
      value,
      title: buildName(capture, value) + (hasTwin(value) ? `, build ${value}` : ""),
      group: isTlas(capture, value) ? "TLAS" : "BLAS",
    }));
  }, [capture, build]);
  return (
    <div class="toolbar">
      <Select
        label="Structure"
        options={structures}
        state={{ value: build, set: (it) => navigate(selectObject({ build: it })) }}
      />
      <Segments
        label="Mode"
        state={options.mode}
        options={optionsOf({ geometry: "Geometry", traversal: "Traversal" })}
      />
      {options.mode.value === "geometry" ? (
        <>
          <Select label="Colour" state={options.coloring} options={COLORING_OPTIONS} />
          <Toggle label="Surfaces" state={options.surfaces} />
          <Toggle label="Wireframe" state={options.wireframe} />
        </>
      ) : (
        <>
          <Select label="Counter" state={options.counter} options={optionsOf(TRAVERSAL_COUNTERS)} />
          <Select label="First child" state={options.order} options={optionsOf(ORDER_TITLES)} />
          <Toggle label="End at the first hit" state={options.firstHit} />
        </>
      )}
      <Toggle label="Boxes" state={options.boxes} />
      <Select label="Cull" state={options.cull} options={optionsOf(CULLINGS)} />
      <span class="spacer" />
      {isTlas(capture, build) && <MaskFilter />}
    </div>
  );
}

function MaskFilter(): JSX.Element {
  const mask = (options.mask.value ?? 0xff) & 0xff;
  return (
    <span class="field">
      <span>Mask {formatMask(mask)}</span>
      <fieldset class="segments mask" aria-label="Instance mask">
        {[7, 6, 5, 4, 3, 2, 1, 0].map((bit) => (
          <button
            key={bit}
            type="button"
            aria-label={`Bit ${bit}`}
            aria-pressed={(mask & (1 << bit)) !== 0}
            onClick={() => options.mask.set(mask ^ (1 << bit))}
          >
            {(mask >> bit) & 1}
          </button>
        ))}
      </fieldset>
    </span>
  );
}

export function BoxSettings({ boxes, ofBlas }: { boxes?: TreeBoxes; ofBlas: boolean }): JSX.Element {
  const deepest = boxes?.deepest ?? DEFAULT_MAX_DEPTH;
  const from = Math.min(options.minDepth.value ?? 1, deepest);
  const to = Math.min(options.maxDepth.value ?? DEFAULT_MAX_DEPTH, deepest);
  const scale: Scale =
    options.boxColor.value === "depth"
      ? { kind: "ramp", ramp: DEPTH_RAMP, low: 1, high: deepest }
      : {
          kind: "classes",
          classes: [
            { color: NODE_COLORS.box, title: "Box node" },
            { color: NODE_COLORS.leaf, title: "Leaf" },
          ],
        };
  return (
    <Section
      title={ofBlas ? "BLAS boxes" : "TLAS boxes"}
      class="settings"
      actions={
        <Segments
          label="Box colour"
          state={options.boxColor}
          options={optionsOf({ depth: "Depth", kind: "Kind" })}
        />
      }
    >
      <Slider
        label="From depth"
        min={1}
        max={deepest}
        state={{ value: from, set: (it) => update({ "min-depth": it, "max-depth": Math.max(it, to) }) }}
      />
      <Slider
        label="To depth"
        min={1}
        max={deepest}
        state={{ value: to, set: (it) => update({ "max-depth": it, "min-depth": Math.min(it, from) }) }}
      />
      <Legend scale={scale} />
      {boxes && boxes.omittedCount > 0 && (
        <p class="faint">{formatCount(boxes.omittedCount)} more are not drawn.</p>
      )}
    </Section>
  );
}

export function CameraSettings({
  camera,
  onCamera,
}: {
  camera: Camera;
  onCamera(camera: Camera): void;
}): JSX.Element {
  const field = <Name extends keyof Camera>(name: Name, value = camera[name]): Parameter<Camera[Name]> => ({
    value,
    set: (next) => onCamera({ ...camera, [name]: next }),
  });
  const setControls = (controls: Controls): void => {
    options.controls.set(controls);
    // The other two keep an axis up.
    if (options.camera.value && controls !== "free")
      onCamera({ ...camera, up: UP_AXES[nearestAxis(camera.up)] });
  };
  const axes = (Object.keys(UP_AXES) as UpAxis[]).map((value) => ({ value, title: value }));
  return (
    <Section
      title="Camera"
      class="settings"
      actions={
        <Segments
          label="Controls"
          state={{ value: options.controls.value, set: setControls }}
          options={optionsOf(CONTROLS)}
        />
      }
    >
      <Slider
        label="Field of view"
        min={5}
        max={140}
        state={field("verticalFovDegrees", Math.round(camera.verticalFovDegrees))}
      />
      <Slider
        label="Speed"
        min={1}
        max={MAX_SPEED}
        state={{ value: currentSpeed(), set: options.speed.set }}
      />
      <div class="settings-row">
        <Select
          label="Up"
          options={axes}
          state={{ value: nearestAxis(camera.up), set: (axis) => onCamera({ ...camera, up: UP_AXES[axis] }) }}
        />
        <Toggle label="Mirror" state={field("mirrored")} />
        <Toggle label="Orthographic" state={field("orthographic")} />
      </div>
    </Section>
  );
}
