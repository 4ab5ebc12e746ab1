import { render } from "preact";
import type { PageFile } from "../node/viewer-page.ts";
import { App } from "./shell/app.tsx";
import { openCapture } from "./state/captures.ts";
import type { FileReference } from "./worker/protocol.ts";

function referenceTo({ name, sizeBytes, url }: PageFile): FileReference {
  if (url !== undefined) return { name, sizeBytes, url: new URL(url, location.href).href };
  const pieces = [...document.querySelectorAll("script.capture")];
  const blob = new Blob(pieces.map(({ textContent }) => textContent ?? ""));
  for (const piece of pieces) piece.remove();
  return { name, sizeBytes, blob, base64: true };
}

const [main, other]: (PageFile | undefined)[] = JSON.parse(
  document.getElementById("files")?.textContent ?? "[]",
);
if (main) void openCapture("main", referenceTo(main));
if (other) void openCapture("other", referenceTo(other));
render(<App />, document.getElementById("app") as HTMLElement);
