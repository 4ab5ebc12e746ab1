import { groupBy, sumOf } from "../../model/collections.ts";
import { Activity } from "../../model/shader-times.ts";
import { siteName } from "../../model/sites.ts";
import type { PlacedSum } from "./objects.ts";
import type { PartKey, TimedPass } from "./timed-pass.ts";
import type { FlameNode, TimeFilter } from "./types.ts";

/** A node keeps its costliest children. The others stay in its own share. */
const MAX_CHILDREN = 200;

function costliest(nodes: FlameNode[]): FlameNode[] {
  return nodes.sort((a, b) => b.share - a.share).slice(0, MAX_CHILDREN);
}

function partNode(pass: TimedPass, part: PartKey, sums: PlacedSum[], parent: TimeFilter): FlameNode {
  const filter = { ...parent, part };
  const children = [...groupBy(sums, ({ object }) => object)].flatMap(([object, own]): FlameNode[] => {
    if (!object || part === "traversal") return [];
    const { name, structure, geometry } = object;
    return [
      {
        name,
        kind: "object",
        share: pass.shareOf(own),
        filter: { ...filter, structure, geometry },
        children: [],
      },
    ];
  });
  return { ...pass.nameOf(part), share: pass.shareOf(sums), filter, children: costliest(children) };
}

export function flameOf(pass: TimedPass, label: string, sums: readonly PlacedSum[]): FlameNode {
  const inLaunches = pass.byPart(sums.filter(({ activity }) => activity === Activity.launch));
  for (const stage of pass.stages.keys())
    if (pass.raylessShare(stage) > 0 && !inLaunches.has(stage)) inLaunches.set(stage, []);
  const launchNodes = [...inLaunches].map(([part, own]) => {
    const node = partNode(pass, part, own, {});
    return { ...node, share: node.share + pass.raylessShare(part) };
  });
  const ofRays = sums.filter(({ activity }) => activity !== Activity.launch);
  const siteNodes = [...groupBy(ofRays, ({ site }) => site)].map(([site, own]): FlameNode => {
    const parts = [...pass.byPart(own)].map(([part, ofPart]) => partNode(pass, part, ofPart, { site }));
    const name = pass.sites[site] ? siteName(pass.sites[site]) : "unknown site";
    return {
      name,
      kind: "site",
      share: sumOf(parts, ({ share }) => share),
      filter: { site },
      children: costliest(parts),
    };
  });
  return {
    name: label,
    kind: "pass",
    share: 1,
    filter: {},
    children: costliest([...siteNodes, ...launchNodes]),
  };
}
