import type { JSX } from "preact";
import type { Region } from "../../analysis/heatmap/grid.ts";
import {
  choiceParameter,
  indexParameter,
  navigate,
  numbersOf,
  type Patch,
  textParameter,
} from "../state/url.ts";
import { SheetView } from "../tables/grid.tsx";
import { optionsOf, Segments } from "../ui/controls.tsx";
import type { RegionKey } from "./region-sheets.ts";

const corners = textParameter("region");
const name = choiceParameter("region-table", ["launches", "rays"]);
const filter = textParameter("region-filter");
const sort = textParameter("region-sort");
const scroll = indexParameter("region-scroll");

export const CLEAR_REGION: Patch = { region: undefined, "region-filter": undefined };

export function markedRegion(): Region | undefined {
  const numbers = numbersOf(corners.value).map(Math.floor);
  return numbers.length === 4 ? (numbers as Region) : undefined;
}

/** What a marked rectangle holds. A click on a row selects its launch or its ray. */
export function RegionTable(place: Omit<RegionKey, "name">): JSX.Element {
  return (
    <SheetView
      sheet={{ ...place, name: name.value }}
      filter={filter}
      sort={sort}
      scroll={scroll}
      filterExample={name.value === "rays" ? "t < 0.01" : "ray_count > 2"}
      before={
        <Segments
          label="In the rectangle"
          options={optionsOf({ launches: "Launches", rays: "Rays" })}
          state={name}
        />
      }
      after={
        <button type="button" onClick={() => navigate(CLEAR_REGION)}>
          Close
        </button>
      }
    />
  );
}
