import type { JSX } from "preact";
import type { FlameNode, TimeFilter } from "../../analysis/profile/index.ts";
import { formatDuration, formatShare } from "../../model/units.ts";
import { navigate } from "../state/url.ts";
import { currentFocus, focusOn, isFocused, KIND_COLORS } from "./focus.ts";

/** Narrower bars could not be hit. The tables list them. */
const MIN_DRAWN_SHARE = 0.002;
const MIN_NAMED_SHARE = 0.02;
const MIN_NUMBERED_SHARE = 0.08;

/** Whether all of a node's time is in the focus. */
function isInFocus(filter: TimeFilter): boolean {
  const wanted = Object.entries(currentFocus()) as [keyof TimeFilter, unknown][];
  return wanted.every(([field, value]) => value === undefined || value === filter[field]);
}

interface BarProps {
  node: FlameNode;
  parent?: FlameNode;
  timeNs?: number;
}

function FlameBar({ node, parent, timeNs }: BarProps): JSX.Element {
  const { name, kind, share, filter, children } = node;
  const time = timeNs === undefined ? "" : `, ${formatDuration(share * timeNs)}`;
  const title = `${name}${kind === name ? "" : ` (${kind})`}: ${formatShare(share)}${time}`;
  const color = KIND_COLORS[kind === "object" && parent ? parent.kind : kind];
  return (
    <li style={{ width: `${(share / (parent?.share ?? share)) * 100}%` }}>
      <button
        type="button"
        class={`flame-bar ${kind}${isInFocus(filter) ? "" : " outside"}`}
        style={color && { "--bar": color }}
        title={title}
        aria-label={title}
        aria-current={parent && isFocused(filter)}
        onClick={() => navigate(focusOn(isFocused(filter) ? {} : filter))}
      >
        {share >= MIN_NAMED_SHARE && (
          <>
            <span>{name}</span>
            {share >= MIN_NUMBERED_SHARE && (
              <span class="share">{parent ? formatShare(share, 0) : time.slice(2)}</span>
            )}
          </>
        )}
      </button>
      <ul>
        {children.map(
          (child, at) =>
            child.share >= MIN_DRAWN_SHARE && (
              <FlameBar key={at} node={child} parent={node} timeNs={timeNs} />
            ),
        )}
      </ul>
    </li>
  );
}

/** Pass, site, traversal or shader, object, from the top down. A bar is as wide as its time. */
export function FlameChart({ root, timeNs }: { root: FlameNode; timeNs?: number }): JSX.Element {
  return (
    <ul class="flame" aria-label="Flame chart">
      <FlameBar node={root} timeNs={timeNs} />
    </ul>
  );
}
