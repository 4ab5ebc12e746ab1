import type { JSX } from "preact";
import type { Scale } from "../../analysis/heatmap/paint.ts";
import { formatCount } from "../../model/units.ts";
import type { Query } from "../state/query.ts";
import { Pending, Section } from "../ui/layout.tsx";
import { Legend, RampSelect, ramp } from "../ui/legend.tsx";
import { COLORINGS, type ColoringName, type ColoringValues } from "./colorings.ts";
import { options } from "./state.ts";

export function scaleOf(name: ColoringName, values: ColoringValues | undefined): Scale | undefined {
  const { scale } = COLORINGS[name];
  if (!scale || !values) return undefined;
  if (typeof scale !== "string") return { kind: "classes", classes: scale };
  return scale === "identity"
    ? { kind: scale }
    : { kind: "ramp", ramp: ramp.value, low: 0, high: 1, ...values.ends };
}

export function ColoringKey({
  query,
  scale,
}: {
  query: Query<ColoringValues>;
  scale?: Scale;
}): JSX.Element | null {
  const { title, note, scale: kind } = COLORINGS[options.coloring.value];
  if (!kind || kind === "identity") return null;
  const { primitives, instances, provenance } = query.value ?? {};
  const format = kind === "logarithmic" ? (value: number) => formatCount(Math.expm1(value)) : undefined;
  return (
    <Section title={title} provenance={provenance} class="overlay key">
      {scale ? (
        <Legend scale={scale} values={primitives ?? instances} format={format} />
      ) : (
        <Pending query={query} />
      )}
      {note && <p class="faint">{note}</p>}
      {scale?.kind === "ramp" && <RampSelect />}
    </Section>
  );
}
