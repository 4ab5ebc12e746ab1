import type { JSX } from "preact";

/** Names that differ mostly do so at their ends, as paths and numbered parts do. */
const TAIL_LETTERS = 8;
const MAX_UNCUT_LETTERS = 20;

/** A name that is cut in its middle where there is no room for it, and is whole in its tooltip. */
export function Name({ text }: { text: string }): JSX.Element {
  const letters = [...text];
  const cut = letters.length > MAX_UNCUT_LETTERS ? -TAIL_LETTERS : letters.length;
  return (
    <span class="name" title={text}>
      <span>{letters.slice(0, cut).join("")}</span>
      {cut < 0 && <span>{letters.slice(cut).join("")}</span>}
    </span>
  );
}
