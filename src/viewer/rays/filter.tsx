// Which rays a heatmap counts.

import type { JSX } from "preact";
import type { RayFilter } from "../../analysis/paths/filter.ts";
import { PATH_KINDS } from "../../library/causes.ts";
import type { CaptureTables } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { sitesOf } from "../../model/sites.ts";
import { formatCount } from "../../model/units.ts";
import { useQuery } from "../state/query.ts";
import { choiceParameter, indexParameter, type Parameter } from "../state/url.ts";
import { type Option, Select } from "../ui/controls.tsx";

const kind = choiceParameter("kind", ["all", ...PATH_KINDS]);
const bounce = indexParameter("bounce");
const site = indexParameter("site");

export function currentFilter(capture: CaptureTables, dispatch: DispatchIndex): RayFilter {
  return {
    kind: kind.value === "all" ? undefined : kind.value,
    bounce: bounce.value,
    site: sitesOf(capture, capture.dispatches[dispatch])[site.value ?? -1] && site.value,
  };
}

const ALL = -1;

function NumberSelect({
  label,
  state,
  options,
}: {
  label: string;
  state: Parameter<number | undefined>;
  options: Option<number>[];
}): JSX.Element | null {
  const { value = ALL } = state;
  if (options.length < 2 && value === ALL) return null;
  const stray =
    value === ALL || options.some((it) => it.value === value) ? [] : [{ value, title: String(value) }];
  return (
    <Select
      label={label}
      options={[{ value: ALL, title: "All" }, ...options, ...stray]}
      state={{ value, set: (next) => state.set(next === ALL ? undefined : next) }}
    />
  );
}

/** Offers what the dispatch has, with its count of rays. Sites are numbered anew in each capture. */
export function FilterSelects({
  dispatch,
  hasSites = true,
}: {
  dispatch: DispatchIndex;
  hasSites?: boolean;
}): JSX.Element {
  const groups = useQuery("rayGroups", { dispatch }).value;
  const titled = (title: string | number, rayCount: number | undefined): string =>
    rayCount === undefined ? String(title) : `${title} (${formatCount(rayCount)})`;
  const kinds = PATH_KINDS.map((value) => ({
    value,
    title: titled(value, groups && (groups.kind.find((it) => it.kind === value)?.rayCount ?? 0)),
  }));
  const numbered = (field: "bounce" | "site"): Option<number>[] =>
    (groups?.[field] ?? []).flatMap((group) => {
      const value = group[field];
      return value === undefined ? [] : { value, title: titled(group.source ?? value, group.rayCount) };
    });
  return (
    <span class="ray-filter">
      <Select label="Kind" options={[{ value: "all", title: "All" }, ...kinds]} state={kind} />
      <NumberSelect label="Bounce" state={bounce} options={numbered("bounce")} />
      {hasSites && <NumberSelect label="Site" state={site} options={numbered("site")} />}
    </span>
  );
}
