import type { JSX } from "preact";
import type { ViewProps } from "../state/captures.ts";
import { choiceParameter, indexParameter, navigate, switchParameter, textParameter } from "../state/url.ts";
import { optionsOf, Segments, Toggle } from "../ui/controls.tsx";
import { NotInFile } from "../ui/layout.tsx";
import { SheetView } from "./grid.tsx";
import type { SheetName } from "./sheets.ts";

const TITLES: Record<SheetName, string> = {
  structures: "Structures",
  instances: "Instances",
  geometries: "Geometries",
  triangles: "Triangles",
  builds: "Builds",
  dispatches: "Dispatches",
  records: "Records",
};

const FILTER_EXAMPLES: Partial<Record<SheetName, string>> = {
  geometries: "primitive_count > 1000",
  triangles: "area < 1e-6",
  dispatches: "ray_count > 1000",
  records: "ray_count = 0",
};

const name = choiceParameter("table", Object.keys(TITLES) as SheetName[]);
const filter = textParameter("filter");
const sort = textParameter("sort");
const scroll = indexParameter("scroll");
const withCost = switchParameter("cost");

export function TablesView({ capture }: ViewProps): JSX.Element {
  if (capture.structures.length + capture.dispatches.length === 0) {
    return <NotInFile subject="structures or rays" formats=".rayscope and .rra files" />;
  }
  const hasCost = !["builds", "dispatches", "records"].includes(name.value);
  const choose = (table: SheetName): void => navigate({ table });
  return (
    <SheetView
      sheet={{ name: name.value, withCost: hasCost && withCost.value }}
      filter={filter}
      sort={sort}
      scroll={scroll}
      filterExample={FILTER_EXAMPLES[name.value] ?? "triangle_count > 1000"}
      before={
        <>
          <Segments label="Table" options={optionsOf(TITLES)} state={{ value: name.value, set: choose }} />
          {hasCost && <Toggle label="Trees and ray cost" state={withCost} />}
        </>
      }
    />
  );
}
