import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { BlasNode, Place, SceneKey } from "../../library/places.ts";
import { useQuery } from "../state/query.ts";
import { Pending, Section } from "../ui/layout.tsx";
import type { TreeRow } from "./worker/tree-rows.ts";

const INDENT_PIXELS = 9;

interface TreePanelProps {
  sceneKey: SceneKey;
  selected: Place;
  /** Per instance. */
  visible: Uint8Array;
  hiddenNodes: readonly BlasNode[];
  onSelect(place: Place, byKey: boolean): void;
}

export function TreePanel({
  sceneKey,
  selected,
  visible,
  hiddenNodes,
  onSelect,
}: TreePanelProps): JSX.Element {
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const query = useQuery("treeRows", { key: sceneKey, selected, toggled, hiddenNodes });
  const list = useRef<HTMLDivElement>(null);
  const rows = query.latest?.rows ?? [];
  const current = rows.findIndex(({ isSelected }) => isSelected);
  const setOpen = ({ id }: TreeRow, isOpen: boolean): void => setToggled({ ...toggled, [id]: isOpen });

  // A new selection shows, even inside what the user had closed, and closes nothing.
  useLayoutEffect(
    () => setToggled(Object.fromEntries(rows.flatMap(({ id, isOpen }) => (isOpen ? [[id, true]] : [])))),
    [JSON.stringify(selected)],
  );
  useLayoutEffect(() => {
    list.current?.children[current]?.scrollIntoView({ block: "nearest" });
  }, [rows[current]?.id]);

  const onKey = (event: KeyboardEvent): void => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const opens = { ArrowLeft: false, ArrowRight: true }[event.key];
    if (step !== undefined && rows[current + step]) onSelect(rows[current + step].place, true);
    else if (opens !== undefined && rows[current]) setOpen(rows[current], opens);
    else return;
    event.preventDefault();
  };

  return (
    <Section title="Node tree" provenance={query.latest?.provenance} class="tree-panel">
      {!query.latest && <Pending query={query} />}
      {query.value && rows.length === 0 && <p class="faint">The structure is empty.</p>}
      <div ref={list} class="tree" role="tree" tabIndex={0} aria-label="Nodes" onKeyDown={onKey}>
        {rows.map((row, at) => (
          <div
            key={at}
            role="treeitem"
            tabIndex={-1}
            aria-level={row.depth + 1}
            aria-expanded={row.isOpen}
            aria-selected={row.isSelected}
            class={row.isHidden || visible[row.place.instance ?? -1] === 0 ? "hidden-row" : undefined}
            style={{ paddingLeft: `${6 + row.depth * INDENT_PIXELS}px` }}
            onPointerUp={() => onSelect(row.place, false)}
          >
            <span
              class="twisty"
              onPointerUp={(event) => {
                event.stopPropagation();
                setOpen(row, !row.isOpen);
              }}
            />
            <span>{row.title}</span>
            <span class="faint">{row.remark}</span>
          </div>
        ))}
      </div>
    </Section>
  );
}
