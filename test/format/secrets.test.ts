import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { ChunkKind } from "../../src/formats/rayscope/chunks.ts";
import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { BytesSink } from "../../src/model/bytes.ts";
import { maskSecrets } from "../../src/model/secrets.ts";
import { Recorder } from "../../src/recorder/recorder.ts";
import { open, packRecords, unpackRecords } from "./support.ts";

describe("a command line", () => {
  it.each([
    ["-AUTH_PASSWORD=0a1b 2c|-epicapp=Sugar", "-AUTH_PASSWORD=***|-epicapp=Sugar"],
    ["--accessToken|-Ab_9x|--width|854", "--accessToken|***|--width|854"],
    ["+password|hunter2|+map|dust", "+password|***|+map|dust"],
    ["/ApiKey:abc|--db-pass=x|--cdkey|1-2-3", "/ApiKey:***|--db-pass=***|--cdkey|***"],
    ["env|STEAM_TOKEN=abc|./game", "env|STEAM_TOKEN=***|./game"],
    ["Lobby?Password=abc?Name=me", "Lobby?Password=***?Name=me"],
    ["--server=wss://me:p@ss@host/x?ticket=9&room=2", "--server=wss://me:***@host/x?ticket=***&room=2"],
    ["sh|-c|./game --token 'a b' --secret=c -w 3", "sh|-c|./game --token *** --secret=*** -w 3"],
    ["-H|Authorization: Bearer abc", "-H|Authorization: Bearer ***"],
    ['--config|{"user":"me","password":"a \\" b"}', '--config|{"user":"me","password":***}'],
    ["--as|eyJhbGc.eyJzdWI.c2ln", "--as|***"],
  ])("is masked: %s", (given, masked) => {
    expect(maskSecrets(given.split("|")).join("|")).toBe(masked);
    expect(maskSecrets(masked.split("|")).join("|")).toBe(masked);
  });

  it.each([
    "--passes|3|--keyframes=2|--author|me",
    "--no-auth|--level|3",
    "/opt/token/game|secret level.glb",
  ])("stays as it is: %s", (given) => expect(maskSecrets(given.split("|")).join("|")).toBe(given));
});

it("a secret is never stored", async () => {
  const file = new BytesSink();
  const origin = { command: ["game", "--token", "abc"] };
  (await Recorder.create(await RayscopeWriter.create(file), { origin })).finish();
  const { record } = (await unpackRecords(file.bytes())).find(({ kind }) => kind === ChunkKind.commit);
  expect(record.origin.command).toEqual(["game", "--token", "***"]);
});

it("a secret in a file of version 1 is masked as it opens", async () => {
  const chunks = await unpackRecords(readFileSync(fromRoot("test/fixtures/version-1.rayscope")));
  chunks.find(({ kind, key }) => kind === ChunkKind.table && key === 0n).record.command = ["game", "-pw=abc"];
  expect((await open(await packRecords(chunks))).origin.command).toEqual(["game", "-pw=***"]);
});
