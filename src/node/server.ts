import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import type { Gpu } from "../measure/runner.ts";
import type { ByteSource } from "../model/bytes.ts";
import { errorMessage, InputError } from "../model/errors.ts";
import { localGpu } from "./gpu.ts";
import { measureService } from "./measure-service.ts";
import { ServedFile } from "./served-files.ts";
import { viewerPage } from "./viewer-page.ts";

export interface ViewerServer {
  /** Holds the token, without which every request is refused. */
  url: string;
  close(): Promise<void>;
}

const LOOPBACK = "127.0.0.1";
/** Any port is taken, so that the viewer can be reached through a tunnel. A foreign name means DNS rebinding. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const MEASURE = "/measure";
const PIECE_BYTES = 1 << 20;

const HEADERS = {
  "Cache-Control": "no-store",
  "Content-Security-Policy": "frame-ancestors 'none'",
  // These two isolate the page, which lets its workers share memory.
  "Cross-Origin-Embedder-Policy": "require-corp",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
};

function refuse(response: ServerResponse, status: number, reason: string): void {
  response.writeHead(status, { "Content-Type": "text/plain; charset=utf-8" }).end(`${reason}\n`);
}

function startsWithSecret(text: string, secret: string): boolean {
  const given = Buffer.from(text).subarray(0, secret.length);
  return given.length === secret.length && timingSafeEqual(given, Buffer.from(secret));
}

/** The one range that a header asks for, cut to the file. Absent where it names no byte of the file. */
function parseRange(header: string, sizeBytes: number): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header) ?? [];
  if (!first && !last) return undefined;
  const start = first ? Number(first) : Math.max(0, sizeBytes - Number(last));
  const end = first && last ? Math.min(Number(last) + 1, sizeBytes) : sizeBytes;
  return start < end ? { start, end } : undefined;
}

async function sendFile(
  source: ByteSource,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { sizeBytes } = source;
  const header = request.headers.range;
  const range = header ? parseRange(header, sizeBytes) : { start: 0, end: sizeBytes };
  if (!range) {
    response.setHeader("Content-Range", `bytes */${sizeBytes}`);
    return refuse(response, 416, "The range is not in the file.");
  }
  const { start, end } = range;
  response.writeHead(header ? 206 : 200, {
    "Accept-Ranges": "bytes",
    "Content-Length": end - start,
    "Content-Type": "application/octet-stream",
    ...(header && { "Content-Range": `bytes ${start}-${end - 1}/${sizeBytes}` }),
  });
  await pipeline(async function* () {
    for (let at = start; at < end && request.method === "GET"; at += PIECE_BYTES) {
      const wantedBytes = Math.min(PIECE_BYTES, end - at);
      const piece = await source.read(at, wantedBytes);
      if (piece.length < wantedBytes) throw new Error(`${source.name} has shrunk`);
      yield piece;
    }
  }, response);
}

function sendPage(files: readonly ServedFile[], response: ServerResponse): void {
  try {
    const page = viewerPage(files.map((file) => file.latest()));
    response.writeHead(200, { "Content-Type": "text/html; charset=utf-8" }).end(page);
  } catch (error) {
    refuse(response, 500, errorMessage(error));
  }
}

/** Serves the viewer, these files and measurements of their findings to this machine alone. Port 0 takes a free one. */
export async function serveViewer(
  sources: readonly ByteSource[],
  port = 0,
  gpu: Gpu = localGpu(),
): Promise<ViewerServer> {
  const root = `/${randomBytes(16).toString("hex")}/`;
  const files = sources.map((source) => new ServedFile(source));
  /** `files/0` is the first file, and `files/0@2` its third version. */
  const sourceAt = (path: string): ByteSource | undefined => {
    const [, at, version] = /^files\/(\d)(?:@(\d+))?$/.exec(path.slice(root.length)) ?? [];
    return files[Number(at)]?.version(version === undefined ? undefined : Number(version));
  };
  const measure = measureService(gpu);
  // Fails here, where the user is looking, if the viewer is not built.
  viewerPage([]);

  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    const [path, search] = (request.url ?? "").split("?");
    if (!LOOPBACK_HOST.test(request.headers.host ?? "") || !startsWithSecret(path, root)) {
      return refuse(response, 403, "Open the address that `rayscope view` printed, with its token.");
    }
    const measured = path.endsWith(MEASURE) ? sourceAt(path.slice(0, -MEASURE.length)) : undefined;
    if (measured && request.method === "POST") {
      return void measure(measured, new URLSearchParams(search).get("finding") ?? "").then(
        (result) =>
          response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(result)),
        (error) => refuse(response, error instanceof InputError ? 422 : 500, errorMessage(error)),
      );
    }
    if (request.method !== "GET" && request.method !== "HEAD") {
      response.setHeader("Allow", "GET, HEAD");
      return refuse(response, 405, "The viewer only reads.");
    }
    if (path === root) return sendPage(files, response);
    const source = sourceAt(path);
    if (!source) return refuse(response, 404, "There is no such file.");
    sendFile(source, request, response).catch(() => response.destroy());
  });

  try {
    await once(server.listen(port, LOOPBACK), "listening");
  } catch (cause) {
    const reason = (cause as NodeJS.ErrnoException).code === "EADDRINUSE" ? "is in use" : "cannot be opened";
    throw new InputError(`Port ${port} ${reason}. Choose another with --port, or leave it out.`, { cause });
  }
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}${root}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
