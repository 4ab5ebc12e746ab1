// The frame's picture, alone or under a heatmap.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { OVERLAY_OPACITY } from "../../library/painting.ts";
import type { CaptureTables } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { pictureExtent, pictureOf } from "../../model/pictures.ts";
import { formatSize } from "../../model/units.ts";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { choiceParameter } from "../state/url.ts";
import { optionsOf, Segments } from "../ui/controls.tsx";
import { canvasOf, type Underlay } from "../ui/heatmap.tsx";
import { Facts, Section } from "../ui/layout.tsx";
import type { Slot } from "../worker/protocol.ts";

export const layers = choiceParameter("layers", ["heatmap", "picture", "both"]);

/** How many launches wide and high its frame's picture is. Absent without one that is laid out as the dispatch. */
export function extentOf(capture: CaptureTables, index: DispatchIndex): [number, number] | undefined {
  const dispatch = capture.dispatches[index];
  const picture = capture.pictures[pictureOf(capture, dispatch) ?? -1];
  return picture && pictureExtent(picture, dispatch);
}

export function usePicture(picture: number | undefined, slot?: Slot): HTMLCanvasElement | undefined {
  const pixels = useQuery("picture", picture === undefined ? undefined : { picture, slot }).value;
  return useMemo(() => pixels && canvasOf(pixels), [pixels]);
}

/** Absent where only the heatmap is to be shown. */
export function useUnderlay(capture: CaptureTables, index: DispatchIndex, slot?: Slot): Underlay | undefined {
  const dispatch = capture.dispatches[index];
  const extent = layers.value === "heatmap" ? undefined : extentOf(capture, index);
  const image = usePicture(extent && pictureOf(capture, dispatch), slot);
  if (!extent) return undefined;
  const [columns, rows] = extent.map((side) => side / dispatch.resolutionScale);
  return { image, columns, rows, heatmapOpacity: layers.value === "both" ? OVERLAY_OPACITY : 0 };
}

export function LayerSelect(): JSX.Element {
  return (
    <Segments
      label="Show"
      options={optionsOf({ heatmap: "Heatmap", picture: "Picture", both: "Both" })}
      state={layers}
    />
  );
}

export function PictureFacts({ capture, index }: ViewProps & { index: DispatchIndex }): JSX.Element {
  const { frame, width, height, source, toneMapped } =
    capture.pictures[pictureOf(capture, capture.dispatches[index]) ?? 0];
  return (
    <Section title="Picture">
      <Facts
        rows={[
          ["Frame", frame],
          ["Size", formatSize([width, height, 1])],
          ["Format", source],
          ["Highlights", toneMapped ? "tone-mapped" : undefined],
        ]}
      />
    </Section>
  );
}
