import { spawn } from "node:child_process";
import { Command } from "@commander-js/extra-typings";
import { openCapture } from "../../library/open.ts";
import { fileSource } from "../../node/files.ts";
import { examples, wholeNumber } from "../terminal/options.ts";
import { printLines, printNote } from "../terminal/output.ts";

const OPENERS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

function openBrowser(url: string): void {
  const { BROWSER } = process.env;
  const [program, ...args] = BROWSER ? [BROWSER] : (OPENERS[process.platform] ?? ["xdg-open"]);
  const failed = (): void => printNote("no browser opened; paste the address into one");
  spawn(program, [...args, url], { stdio: "ignore", detached: true })
    .on("error", failed)
    .on("exit", (status) => status && failed())
    .unref();
}

export const viewCommand = new Command("view")
  .description("explore a capture in a browser")
  .argument("[file]", "a capture in any supported format; without one, drop a file on the page")
  .argument("[other]", "a later capture to compare it with")
  .option("--port <number>", "the port on this machine (default: any free one)", wholeNumber(0, 65535))
  .option("--device <which>", "measure findings on this device: its number, or a part of its name")
  .option("--no-open", "only print the address")
  .addHelpText(
    "after",
    examples(
      ["rayscope view frame.rayscope", "Open it in the default browser."],
      ["rayscope view before.rayscope after.rayscope", "See what a change did."],
      ["rayscope view frame.rra --port 8080 --no-open", "Serve it for `ssh -L 8080:127.0.0.1:8080`."],
    ),
  )
  .action(async (file, other, { port, open, device }) => {
    const sources = [file, other].flatMap((path) => (path === undefined ? [] : fileSource(path)));
    // A file that cannot be read is reported here, where the user is looking.
    for (const source of sources) await openCapture(source);
    const { serveViewer } = await import("../../node/server.ts");
    const { localGpu } = await import("../../node/gpu.ts");
    const server = await serveViewer(sources, port, localGpu({ device }));
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void server.close());
    printLines([server.url]);
    printNote("the viewer is running; press Ctrl+C to stop it");
    if (open) openBrowser(server.url);
  });
