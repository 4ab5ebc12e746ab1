import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Badge, Facts, Figure, Section } from "../ui/layout.tsx";

const KEYS: Record<string, [keys: string, action: string][]> = {
  Everywhere: [
    ["1 to 9", "Switch view"],
    ["T", "Light or dark"],
    ["Alt ←", "Back to the selection before"],
  ],
  Scene: [
    ["Drag, right drag, wheel", "Turn, pan, zoom"],
    ["Arrows, W A S D Q E", "Turn, move; Shift is faster"],
    ["Z, X", "Roll the free camera"],
    ["Click, Shift click", "Select, select more"],
    ["F, G, R", "Frame the object, its primitive, reset"],
    ["Backspace", "From a BLAS back to its TLAS"],
    ["I, H, U", "Isolate, hide, show all"],
    ["B, Esc", "Boxes on or off, select nothing"],
  ],
  Rays: [
    ["Click, arrows", "Select a launch"],
    ["Wheel, + − 0", "Zoom, fit"],
    ["Drag", "Mark a rectangle; pan when zoomed"],
    ["Shift drag", "Mark a rectangle when zoomed"],
    ["H, Esc", "Select the hottest launch, or nothing"],
  ],
  "Tables and findings": [["↑ ↓, Enter", "Select a row, open it"]],
  Timeline: [
    ["Arrows, F", "Select a span, frame it"],
    ["W S, A D", "Zoom, pan"],
  ],
};

export function Help({ onClose }: { onClose(): void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="help" onClose={onClose} aria-label="Keys and notation">
      <Section
        title="Notation"
        actions={
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
        }
      >
        <p>
          <Badge provenance="measured" /> A plain figure such as 1,024 comes from the driver or the GPU.
        </p>
        <p>
          <Badge provenance="modelled" /> A figure such as <Figure provenance="modelled">1,024</Figure> comes
          from replaying the rays in rayscope. A dash is a value that the capture does not hold.
        </p>
      </Section>
      <div class="help-keys">
        {Object.entries(KEYS).map(([title, keys]) => (
          <Section key={title} title={title}>
            <Facts rows={keys} />
          </Section>
        ))}
      </div>
    </dialog>
  );
}
