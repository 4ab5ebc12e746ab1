import { spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import x11 from "x11";
import { findProgram } from "../../scripts/toolchain.ts";
import { watchKey } from "../../src/vulkan/key-trigger.ts";

// Where the usual keyboard map puts them.
const KEY_CODES = { F11: 95, F12: 96 };

describe.skipIf(!findProgram(["Xvfb"]) && !process.env.CI)("the key trigger", () => {
  let server;
  let display;
  let keyboard;
  let client;

  beforeAll(async () => {
    server = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp"], { stdio: ["ignore", "pipe", "ignore"] });
    display = `:${String((await once(server.stdout, "data"))[0]).trim()}`;
    ({ client } = await promisify(x11.createClient)({ display, shm: false }));
    keyboard = await promisify(client.require.bind(client))("xtest");
  });

  afterAll(() => {
    client.terminate();
    server.kill();
  });

  const send = (event, key) => keyboard.FakeInput(keyboard[event], KEY_CODES[key], 0, 0, 0, 0);

  it("fires once for a press of its own key, however long it is held", async () => {
    const [chosen, other] = [await watchKey("f12", display), await watchKey("F11", display)];
    send("KeyPress", "F12");
    await vi.waitUntil(chosen.wasPressed, 30_000);
    expect(other.wasPressed()).toBe(false);
    send("KeyPress", "F11");
    await vi.waitUntil(other.wasPressed, 30_000);
    expect(chosen.wasPressed()).toBe(false);
    chosen.close();
    other.close();
  });

  it("names what is wrong", async () => {
    await expect(watchKey("Launch code", display)).rejects.toThrow("no such key");
    await expect(watchKey("F12", "")).rejects.toThrow("DISPLAY is not set. Use --trigger FILE");
  });
});
