// The rays of a launch as paths: each from its primary ray on, with the shadow rays under the hit that they start at.

import type { JSX } from "preact";
import { pathsOf } from "../../library/causes.ts";
import type { LaunchRay } from "../../library/launch.ts";
import type { CaptureTables } from "../../model/capture.ts";
import type { Dispatch } from "../../model/dispatches.ts";
import { formatCount } from "../../model/units.ts";
import type { ViewProps } from "../state/captures.ts";
import { select } from "../state/url.ts";
import { instanceName, optional } from "../ui/format.ts";
import { Figure } from "../ui/layout.tsx";
import { Table } from "../ui/table.tsx";
import { OUTCOME_COLORS } from "./launch.ts";

export function kindOf({ kind, bounce }: LaunchRay): string | undefined {
  return kind === "bounce" ? `bounce ${bounce}` : kind;
}

function resultOf(
  capture: CaptureTables,
  { hit, occluder, outcome, cullMask, kind }: LaunchRay,
): JSX.Element | string {
  if (hit) return instanceName(capture, hit.blasBuild, hit.instance);
  if (occluder) {
    const name = instanceName(capture, occluder.blasBuild, occluder.instance);
    return <Figure provenance="modelled">{name + (occluder.uncertain ? "?" : "")}</Figure>;
  }
  if (cullMask === 0) return `${outcome}, mask 0`;
  return kind === "shadow" && outcome !== "unknown" ? { hit: "blocked", miss: "clear" }[outcome] : outcome;
}

function stepsOf({ storedSteps, modelled }: LaunchRay, { steps }: Dispatch): JSX.Element | undefined {
  const provenance = storedSteps === undefined ? "modelled" : (steps?.provenance ?? "measured");
  return optional(storedSteps ?? modelled?.steps, (count) => (
    <Figure provenance={provenance}>{formatCount(count)}</Figure>
  ));
}

interface PathsProps extends ViewProps {
  dispatch: Dispatch;
  rays: readonly LaunchRay[];
  selected?: LaunchRay;
}

export function Paths({ capture, dispatch, rays, selected }: PathsProps): JSX.Element {
  const paths = pathsOf(rays);
  const starts = new Set(paths.slice(1).map(([first]) => first));
  return (
    <div class="ray-list">
      <Table
        rows={paths.flat()}
        isSelected={(it) => it === selected}
        onSelect={(it, byKey) => select({ ray: it.ray }, byKey)}
        columns={[
          {
            title: paths.length > 1 ? `${paths.length} paths` : "Path",
            cell: (it) => (
              <span class={starts.has(it) ? "path-start" : it.kind === "shadow" ? "path-branch" : undefined}>
                {kindOf(it) ?? "ray"}
              </span>
            ),
          },
          {
            title: "Ends at",
            kind: "wide",
            cell: (it) => (
              <>
                <span class="swatch" style={{ background: OUTCOME_COLORS[it.outcome] }} />
                {resultOf(capture, it)}
              </>
            ),
          },
          { title: "Steps", kind: "number", cell: (it) => stepsOf(it, dispatch) },
        ]}
      />
    </div>
  );
}
