// The part of a pass's time that is selected, as the address holds it.

import type { FlameNode, TimeFilter } from "../../analysis/profile/index.ts";
import { CATEGORY } from "../../library/painting.ts";
import { type Patch, textParameter } from "../state/url.ts";

export const KIND_COLORS: Partial<Record<FlameNode["kind"], string>> = {
  traversal: CATEGORY.sky,
  raygen: CATEGORY.orange,
  compute: CATEGORY.orange,
  fragment: CATEGORY.orange,
  "closest-hit": CATEGORY.red,
  "any-hit": CATEGORY.pink,
  intersection: CATEGORY.green,
  miss: CATEGORY.yellow,
  callable: CATEGORY.blue,
};

const focus = textParameter("focus");

/** `site,part,structure,geometry`, each empty for all. */
function focusText({ site, part, structure, geometry }: TimeFilter): string {
  return [site, part, structure, geometry].join().replace(/,+$/, "");
}

export function currentFocus(): TimeFilter {
  const fields = focus.value.split(",");
  const [site, stage, structure, geometry] = fields.map((text) =>
    /^\d{1,9}$/.test(text) ? +text : undefined,
  );
  return { site, part: fields[1] === "traversal" ? "traversal" : stage, structure, geometry };
}

export function isFocused(filter: TimeFilter): boolean {
  return focusText(filter) === focusText(currentFocus());
}

export function focusOn(filter: TimeFilter): Patch {
  return { focus: focusText(filter) || undefined };
}
