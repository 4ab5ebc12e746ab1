import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { startViewer } from "./browser.ts";
import { writeSquares } from "./capture.ts";

const scratch = scratchFolder();
const CAPTURE = scratch("<!--<script>.rayscope");
let viewer;
let address;

/** Sends the path as it is, which `fetch` would tidy first. */
function get(path, { method = "GET", ...headers } = {}) {
  return new Promise((resolve, reject) => {
    request({ host: address.hostname, port: address.port, path, method, headers }, async (response) =>
      resolve({ status: response.statusCode, headers: response.headers, body: await buffer(response) }),
    )
      .on("error", reject)
      .end();
  });
}

beforeAll(async () => {
  await writeSquares(CAPTURE);
  writeFileSync(scratch("notes.txt"), "not for the viewer");
  viewer = await startViewer(CAPTURE);
  address = new URL(viewer.url);
});
afterAll(async () => expect(await viewer.stop()).toBe(0));

test("prints a loopback address with a token, which serves the page and names the file as text", async () => {
  expect(viewer.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  const { status, headers, body } = await get(address.pathname);
  expect([status, headers["referrer-policy"]]).toEqual([200, "no-referrer"]);
  expect(String(body)).toContain('"name":"\\u003c!--\\u003cscript>.rayscope"');
});

test("refuses a request without the token, or for another host", async () => {
  const wrongToken = `/${"0".repeat(32)}/`;
  for (const path of ["/", "/files/0", wrongToken, `${wrongToken}files/0`, address.pathname.slice(0, -2)]) {
    expect((await get(path)).status, path).toBe(403);
  }
  for (const host of ["example.invalid", "localhost.example.invalid", "127.0.0.1.example.invalid:80"]) {
    expect((await get(address.pathname, { host })).status, host).toBe(403);
  }
  expect((await get(address.pathname, { host: "localhost:8080" })).status).toBe(200);
});

test("measures only on a POST with the token, and only a finding that the file has", async () => {
  const post = (path) => get(path, { method: "POST" });
  expect((await post("/files/0/measure?finding=thin-triangles")).status).toBe(403);
  expect((await get(`${address.pathname}files/0/measure?finding=thin-triangles`)).status).toBe(404);
  const { status, body } = await post(`${address.pathname}files/0/measure?finding=nothing`);
  expect([status, String(body)]).toEqual([422, "The capture has no such finding.\n"]);
});

test("serves nothing but the page and the named file, and only for reading", async () => {
  for (const path of [
    "files/1",
    "files/0/",
    "files/../notes.txt",
    "../notes.txt",
    "%2e%2e/notes.txt",
    scratch("notes.txt"),
  ]) {
    expect((await get(address.pathname + path)).status, path).toBe(404);
  }
  expect((await get(`${address.pathname}files/0`, { method: "PUT" })).status).toBe(405);
});

test("serves the file whole and by range", async () => {
  const bytes = readFileSync(CAPTURE);
  const read = (range) => get(`${address.pathname}files/0`, range ? { range } : {});
  expect((await read()).body.equals(bytes)).toBe(true);
  expect((await read("bytes=3-10")).body).toEqual(bytes.subarray(3, 11));
  expect((await read("bytes=-5")).body).toEqual(bytes.subarray(-5));
  expect((await read(`bytes=${bytes.length - 2}-999999999999`)).body).toEqual(bytes.subarray(-2));
  for (const range of [`bytes=${bytes.length}-`, "bytes=9-3", "bytes=-", "lines=1-2"]) {
    expect((await read(range)).status, range).toBe(416);
  }
});

test("ends with a remedy for a busy port, a missing file and one that is no capture", async () => {
  const cases = [
    [[CAPTURE, "--port", address.port], "is in use. Choose another with --port"],
    [[scratch("absent.rayscope")], "cannot read it"],
    [[CAPTURE, scratch("notes.txt")], "notes.txt: not a capture"],
  ];
  for (const [args, message] of cases) {
    expect(await rayscope(["view", "--no-open", ...args])).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  }
});
