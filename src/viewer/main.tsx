import { render } from "preact";
import type { ByteSource } from "../model/bytes.ts";
import { App } from "./shell/app.tsx";
import { startWith } from "./state/captures.ts";
import type { FileReference } from "./worker/protocol.ts";

/** As `viewerPage` lists it. */
type ListedFile = Omit<ByteSource, "read"> & { version?: number };

/** An exported page holds its capture, and a served one has it beside itself. */
function referenceTo(file: ListedFile, position: number): FileReference {
  const pieces = [...document.querySelectorAll("script.capture")];
  if (pieces.length === 0)
    return { ...file, url: new URL(`files/${position}@${file.version}`, location.href).href };
  const base64 = new Blob(pieces.map(({ textContent }) => textContent ?? ""));
  for (const piece of pieces) piece.remove();
  return { ...file, base64 };
}

const listed: ListedFile[] = JSON.parse(document.getElementById("files")?.textContent ?? "[]");
const [first, second] = listed.map(referenceTo);
startWith({ first, second });
render(<App />, document.getElementById("app") as HTMLElement);
