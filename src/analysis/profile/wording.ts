import { sumOf } from "../../model/collections.ts";
import { formatShare } from "../../model/units.ts";
import type { FramePart } from "./types.ts";

const MAX_NAMED_PARTS = 4;
const MIN_NAMED_SHARE = 0.02;
const MIN_SHOWN_SHARE = 0.005;
const MIN_TABLED_MARGIN = 0.01;
/** A sentence has less room than a table. */
const MIN_TOLD_MARGIN = 0.05;

/** The margin of a share, where it is worth a cell of a table. */
export function shownMargin({ margin = 0 }: { margin?: number }): number | undefined {
  return margin >= MIN_TABLED_MARGIN ? margin : undefined;
}

/** `traversal 52%, mesh.rchit 31% ±8%, camera.rgen 15%, others 2%`, from parts that come costliest first. */
export function splitText(parts: readonly FramePart[]): string {
  const named = parts.filter(({ share }, at) => at < MAX_NAMED_PARTS && share >= MIN_NAMED_SHARE);
  const rest = parts.slice(named.length);
  const others =
    rest.length === 1 ? rest[0] : { name: "others", share: sumOf(rest, ({ share }) => share), margin: 0 };
  return (others.share >= MIN_SHOWN_SHARE ? [...named, others] : named)
    .map(({ name, share, margin = 0 }) => {
      const noise = margin >= MIN_TOLD_MARGIN ? ` ±${formatShare(margin, 0)}` : "";
      return `${name} ${formatShare(share, 0)}${noise}`;
    })
    .join(", ");
}
