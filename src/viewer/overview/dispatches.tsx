import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { HEATMAP_METRICS, type Heatmap, heatmapScale, isClipped } from "../../library/painting.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { pictureOf } from "../../model/pictures.ts";
import { DispatchFacts } from "../rays/dispatch.tsx";
import { metricsOf } from "../rays/metrics.ts";
import { extentOf, usePicture } from "../rays/picture.tsx";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { currentDispatch, showDispatch } from "../state/selection.ts";
import { Link, MoreButton } from "../ui/controls.tsx";
import { dispatchName } from "../ui/format.ts";
import { useGridImage } from "../ui/heatmap.tsx";
import { Badge, Pending, Section } from "../ui/layout.tsx";
import { Legend, ramp } from "../ui/legend.tsx";

const CARDS_PER_PAGE = 4;
const THUMBNAIL_PIXELS = 900;

function SmallImage({ image }: { image: HTMLCanvasElement }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const shrink = Math.min(1, THUMBNAIL_PIXELS / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * shrink));
  useLayoutEffect(() => canvas.current?.getContext("2d")?.drawImage(image, 0, 0, width, height), [image]);
  return <canvas ref={canvas} width={width} height={height} class={width < 256 ? "coarse" : undefined} />;
}

/** The picture of the selected dispatch's frame. It leads to the busiest dispatch that is laid out as it. */
export function PictureCard({ capture }: ViewProps): JSX.Element | null {
  const { dispatches, pictures } = capture;
  const current = dispatches[currentDispatch.value ?? -1];
  const position = current && pictureOf(capture, current);
  const image = usePicture(position);
  if (position === undefined) return null;
  const [dispatch] = [...dispatches.keys()]
    .filter((at) => dispatches[at].frame === current.frame && extentOf(capture, at))
    .sort((a, b) => dispatches[b].rayCount - dispatches[a].rayCount);
  const shown = image && <SmallImage image={image} />;
  return (
    <Section title={`Frame ${pictures[position].frame}`} class="card frame-picture">
      {dispatch === undefined ? (
        <>
          <div class="thumbnail">{shown}</div>
          <p class="faint">No dispatch is laid out as this picture, so its pixels lead to no rays.</p>
        </>
      ) : (
        <Link
          to={{ ...showDispatch(dispatch), layers: "picture" }}
          class="thumbnail"
          title="Open the picture"
        >
          {shown}
        </Link>
      )}
    </Section>
  );
}

function Thumbnail({ heatmap, isSlice }: { heatmap: Heatmap; isSlice: boolean }): JSX.Element {
  const scale = heatmapScale(heatmap, ramp.value);
  const image = useGridImage(heatmap, scale);
  return (
    <>
      <Link
        to={{ ...showDispatch(heatmap.dispatch), metric: heatmap.metric, layers: undefined }}
        class="thumbnail"
        title="Open in Rays"
      >
        <SmallImage image={image} />
      </Link>
      <div class="thumbnail-key">
        <span class="faint">
          {HEATMAP_METRICS[heatmap.metric].title}
          {isSlice && ", slice 0"} <Badge provenance={heatmap.provenance} />
        </span>
        <Legend scale={scale} clipped={isClipped(heatmap, scale)} />
      </div>
    </>
  );
}

function DispatchCard({ capture, index }: ViewProps & { index: DispatchIndex }): JSX.Element {
  const { rayCount, size } = capture.dispatches[index];
  const [metric] = metricsOf(capture.dispatches[index]);
  const query = useQuery("heatmap", rayCount > 0 ? { dispatch: index, metric, slice: 0 } : undefined);
  return (
    <Section
      title={dispatchName(capture, index)}
      class="card"
      actions={<Link to={showDispatch(index)}>Rays</Link>}
    >
      <div class="dispatch">
        <div class="dispatch-picture">
          {rayCount === 0 && <p class="pending faint">This dispatch traced no rays.</p>}
          {rayCount > 0 &&
            (query.value ? (
              <Thumbnail heatmap={query.value} isSlice={size[2] > 1} />
            ) : (
              <Pending query={query} />
            ))}
        </div>
        <DispatchFacts capture={capture} index={index} />
      </div>
    </Section>
  );
}

/** Those with most rays first. Each card costs a replay, so they come a few at a time. */
export function DispatchCards({ capture }: ViewProps): JSX.Element {
  const [count, setCount] = useState(CARDS_PER_PAGE);
  const { dispatches } = capture;
  const order = [...dispatches.keys()].sort((a, b) => dispatches[b].rayCount - dispatches[a].rayCount);
  return (
    <>
      {order.slice(0, count).map((index) => (
        <DispatchCard key={index} capture={capture} index={index} />
      ))}
      <MoreButton
        restCount={order.length - count}
        step={CARDS_PER_PAGE}
        onClick={() => setCount(count + CARDS_PER_PAGE)}
      />
    </>
  );
}
