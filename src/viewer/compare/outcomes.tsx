// The launches whose rays end differently in the two captures, by cause.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { OutcomeCause, Outcomes } from "../../analysis/diff/index.ts";
import type { OutcomeMap } from "../../analysis/diff/outcomes/index.ts";
import { CATEGORY, shownSize } from "../../library/painting.ts";
import type { Size3 } from "../../model/common.ts";
import { pictureOf } from "../../model/pictures.ts";
import { formatCount } from "../../model/units.ts";
import { clamp } from "../../model/vectors.ts";
import { extentOf, usePicture } from "../rays/picture.tsx";
import { showFile } from "../state/captures.ts";
import { showLaunch } from "../state/selection.ts";
import { navigate, type Patch } from "../state/url.ts";
import { Link } from "../ui/controls.tsx";
import { HeatmapCanvas } from "../ui/heatmap.tsx";
import { Section } from "../ui/layout.tsx";
import { Table } from "../ui/table.tsx";
import type { Side, Sides } from "./sides.ts";

/** All later causes share the last. */
const COLORS = [CATEGORY.orange, CATEGORY.sky, CATEGORY.green, CATEGORY.pink, CATEGORY.yellow, CATEGORY.red];
const SCALE = { kind: "classes", classes: COLORS.map((color) => ({ color, title: "" })) } as const;

function showRay({ slot, capture }: Side, dispatch: number, [x, y, z]: Size3, ray?: number): Patch {
  const [width, height] = capture.dispatches[dispatch].size;
  const launch = x + width * (y + height * z);
  return { ...showFile(slot), ...showLaunch(dispatch, launch, ray), dispatch, layers: "picture" };
}

function CauseMap({
  map,
  causes,
  after,
}: {
  map: OutcomeMap;
  causes: OutcomeCause[];
  after: Side;
}): JSX.Element {
  const { capture, slot } = after;
  const { dispatches, width, height, resolutionScale: scale } = map;
  const extent = extentOf(capture, dispatches.after);
  const image = usePicture(extent && pictureOf(capture, capture.dispatches[dispatches.after]), slot);
  const values = useMemo(() => map.causes.map((cause) => Math.min(cause, COLORS.length - 1)), [map]);
  const shown = shownSize(map);
  const placeOf = (cell: number): Size3 => [(cell % width) * scale, Math.floor(cell / width) * scale, 0];
  return (
    <div class="cause-map" style={{ aspectRatio: String(clamp(shown.width / shown.height, 1, 3)) }}>
      <HeatmapCanvas
        label="Causes"
        grid={{ width, height, lanes: 1, values }}
        scale={SCALE}
        underlay={extent && { image, columns: extent[0] / scale, rows: extent[1] / scale, heatmapOpacity: 1 }}
        onSelect={(cell, byKey) => byKey || navigate(showRay(after, dispatches.after, placeOf(cell)))}
        describe={(cell) => causes[map.causes[cell]]?.effect ?? "the same"}
      />
    </div>
  );
}

export function OutcomeChanges({
  outcomes,
  sides,
}: {
  outcomes: Outcomes;
  sides: Sides;
}): JSX.Element | null {
  const { causes, map, launchCount, divergedLaunchCount, resampled } = outcomes;
  if (causes.length === 0) return null;
  const link = (side: keyof Sides, title: string, { dispatches, example }: OutcomeCause): JSX.Element => (
    <Link to={showRay(sides[side], dispatches[side], example.launch, example.rays[side])}>{title}</Link>
  );
  return (
    <Section
      title="Rays that end differently"
      class="card"
      actions={
        <span class="faint">
          {resampled && "about "}
          {formatCount(divergedLaunchCount)} of {formatCount(launchCount)} launches
        </span>
      }
    >
      <div class="causes">
        {map && <CauseMap map={map} causes={causes} after={sides.after} />}
        <div class="cause-list">
          <Table<OutcomeCause>
            rows={causes}
            pageSize={COLORS.length}
            columns={[
              {
                title: "",
                cell: (_, at) => (
                  <span class="swatch" style={{ background: COLORS[Math.min(at, COLORS.length - 1)] }} />
                ),
              },
              { title: "Cause", kind: "wide", cell: ({ message }) => <span class="cause">{message}</span> },
              { title: "Launches", kind: "number", cell: (it) => formatCount(it.launchCount) },
              {
                title: "One of them",
                cell: (it) => (
                  <>
                    {link("before", "Before", it)} {link("after", "After", it)}
                  </>
                ),
              },
            ]}
          />
          <p class="faint">
            What blocks a shadow ray is modelled.
            {resampled && " The captures drew other samples, so scattered launches are marked by chance."}
          </p>
        </div>
      </div>
    </Section>
  );
}
