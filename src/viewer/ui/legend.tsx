import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { rampColor, type Scale } from "../../library/painting.ts";
import { choiceParameter } from "../state/url.ts";
import { Select } from "./controls.tsx";
import { formatNumber } from "./format.ts";

const RAMP_CHOICES = ["viridis", "inferno", "plasma", "cividis", "grey", "turbo"] as const;
const MAX_BINS = 64;

/** The ramp that the user chose, for every view. */
export const ramp = choiceParameter("ramp", RAMP_CHOICES);

export function RampSelect(): JSX.Element {
  return (
    <Select label="Ramp" state={ramp} options={RAMP_CHOICES.map((value) => ({ value, title: value }))} />
  );
}

/** Whole numbers get bins of a whole width, or the bars would alternate. Outliers fall into the end bins. */
function countBins(values: Float32Array, low: number, high: number): number[] {
  const isWhole =
    Number.isInteger(low) && high - low >= 1 && !values.subarray(0, 1 << 16).some((it) => it % 1);
  const binWidth = isWhole ? Math.ceil((high - low + 1) / MAX_BINS) : (high - low) / MAX_BINS || 1;
  const bins = new Uint32Array(isWhole ? Math.floor((high - low) / binWidth) + 1 : MAX_BINS);
  const last = bins.length - 1;
  for (let at = 0; at < values.length; at++) {
    const value = values[at];
    if (!Number.isNaN(value)) bins[Math.max(0, Math.min(last, (value - low) / binWidth)) | 0]++;
  }
  return [...bins];
}

function Histogram({
  values,
  scale,
}: {
  values: Float32Array;
  scale: Scale & { kind: "ramp" };
}): JSX.Element {
  const [bins, setBins] = useState<number[]>([]);
  // Counted after the picture has been painted, as either can take a while on millions of values.
  useEffect(() => setBins(countBins(values, scale.low, scale.high)), [values, scale.low, scale.high]);
  const tallest = Math.max(...bins, 1);
  return (
    <div class="histogram" role="img" aria-label="Histogram, with heights as square roots of the counts">
      {bins.map((count, at) => (
        <span
          key={at}
          title={formatNumber(count)}
          style={{
            height: `${Math.sqrt(count / tallest) * 100}%`,
            background: rampColor(scale.ramp, at / (bins.length - 1 || 1)),
          }}
        />
      ))}
    </div>
  );
}

interface LegendProps {
  scale: Scale;
  /** Adds their histogram over a ramp. */
  values?: Float32Array;
  /** Some values lie above the top of the ramp. */
  clipped?: boolean;
  format?(value: number): string;
}

export function Legend({ scale, values, clipped, format = formatNumber }: LegendProps): JSX.Element | null {
  if (scale.kind === "identity") return null;
  if (scale.kind === "classes") {
    return (
      <ul class="classes">
        {scale.classes.map(({ color, title }) => (
          <li key={title}>
            <span class="swatch" style={{ background: color }} />
            {title}
          </li>
        ))}
      </ul>
    );
  }
  const stops = Array.from({ length: 17 }, (_, at) => rampColor(scale.ramp, at / 16));
  return (
    <div class="legend">
      {values && <Histogram values={values} scale={scale} />}
      <div class="ramp" style={{ background: `linear-gradient(to right, ${stops.join()})` }} />
      <div class="ticks">
        <span>{format(scale.low)}</span>
        <span>{format((scale.low + scale.high) / 2)}</span>
        <span>
          {format(scale.high)}
          {clipped && "+"}
        </span>
      </div>
    </div>
  );
}
