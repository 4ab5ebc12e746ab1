// Captures of the example program. Each costs seconds of shader compilation, so all test files share them.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fromRoot, isStale } from "../../scripts/paths.ts";
import { rayscope } from "./cli.ts";
import { programPath, vulkanEnvironment } from "./vulkan.ts";

/** Each value of `--mistake`, and the object that it affects. */
export const PLANTED_OBJECTS = {
  "thin-triangles": "mosaic",
  "degenerate-triangles": "urn",
  "instance-overlap": "gourd",
  "empty-instance-box": "column",
  "duplicate-blas": "orb",
  "needless-any-hit": "terrace",
  "missing-compaction": "knot",
  "refit-decay": "banner",
  "redundant-build": "boulder",
};

/** Each value of `--bug`, and the object that it affects most. */
export const PLANTED_BUGS = {
  "nan-normals": "urn",
  "shadow-acne": "terrace",
  "light-leak": "knot",
  "wrong-mask": "knot",
  "wrong-table-offset": "gourd",
};

const FOLDER = fromRoot("build/example-captures");
const PROGRAM = programPath("path-tracer");
const SMALL = ["--size", "128x72", "--samples", "1"];
const INPUTS = [PROGRAM, fromRoot("dist"), fromRoot("test/support/example-captures.ts")];
const POLL_MS = 100;

function isAbandoned(lock) {
  try {
    const pid = Number(readFileSync(lock, "utf8"));
    if (pid > 0) process.kill(pid, 0);
    return false;
  } catch (error) {
    return error.code === "ESRCH";
  }
}

/** The lock only saves work: a capture gets its name by a rename, so two writers would do no harm. */
async function withLock(lock, task) {
  for (;;) {
    try {
      writeFileSync(lock, String(process.pid), { flag: "wx" });
      break;
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
      if (isAbandoned(lock)) rmSync(lock, { force: true });
      await sleep(POLL_MS);
    }
  }
  try {
    await task();
  } finally {
    rmSync(lock, { force: true });
  }
}

/**
 * The path of a small capture of `path-tracer`, with one mistake or bug or none. Of several frames it holds the
 * rays of the last and the times of all. Callers must not change the file.
 */
export async function exampleCapture(mistake = undefined, { frames = 1 } = {}) {
  const path = `${FOLDER}/${mistake ?? "clean"}${frames > 1 ? `-${frames}-frames` : ""}.rayscope`;
  mkdirSync(FOLDER, { recursive: true });
  await withLock(`${path}.lock`, async () => {
    if (!isStale(path, INPUTS)) return;
    const capture = ["capture", "-o", path, ...(frames > 1 ? ["--frame", String(frames - 1)] : [])];
    const program = [PROGRAM, ...SMALL, "--frames", String(frames), "--output", `${path}.png`];
    const { status, stderr } = await rayscope(
      [
        ...capture,
        "--",
        ...program,
        ...(mistake ? [mistake in PLANTED_BUGS ? "--bug" : "--mistake", mistake] : []),
      ],
      { env: vulkanEnvironment() },
    );
    if (status !== 0) throw new Error(`Capturing the example ended with status ${status}:\n${stderr}`);
  });
  return path;
}
