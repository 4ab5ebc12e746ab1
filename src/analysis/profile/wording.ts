import { sumOf } from "../../model/collections.ts";
import { formatShare } from "../../model/units.ts";
import type { FramePart } from "./types.ts";

const MAX_NAMED_PARTS = 4;
const MIN_NAMED_SHARE = 0.02;

/** `traversal 52%, mesh.rchit 31%, camera.rgen 15%, others 2%`, from parts that come costliest first. */
export function splitText(parts: readonly FramePart[]): string {
  const named = parts.filter(({ share }, at) => at < MAX_NAMED_PARTS && share >= MIN_NAMED_SHARE);
  const others = { name: "others", share: sumOf(parts.slice(named.length), ({ share }) => share) };
  const shown = others.share >= 0.005 ? [...named, others] : named;
  return shown.map(({ name, share }) => `${name} ${formatShare(share, 0)}`).join(", ");
}
