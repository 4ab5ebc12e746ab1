// Cross-compiles the layer and the runner, which the package carries for both systems.

import { releaseLayer } from "./layer.ts";
import { buildIfPossible, findTarget } from "./native.ts";
import { releaseRunner } from "./runner.ts";

export function build(): void {
  // On Windows those two steps have done this. Only a package, which needs Linux's too, may mind.
  if (process.platform === "win32") {
    if (process.env.npm_lifecycle_event === "prepack") throw new Error("Make the package on Linux.");
    return;
  }
  const excuse =
    "Capture for Windows was not built: it needs mingw-w64 (Debian: gcc-mingw-w64-x86-64-win32).";
  buildIfPossible(findTarget("windows"), excuse, (target) => {
    releaseLayer(target);
    releaseRunner(target);
  });
}
