import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import x11 from "x11";
import { findProgram } from "../../scripts/toolchain.ts";
import { openFile } from "../../src/node/files.ts";
import { watchKey } from "../../src/vulkan/process/key-trigger.ts";
import { CLI, scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, programPath, vulkanEnvironment } from "../support/vulkan.ts";

// Where the usual keyboard map puts them.
const KEY_CODES = { F11: 95, F12: 96, Pause: 127 };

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

  describeWithVulkan("in a capture", () => {
    const scratch = scratchFolder();

    it("takes a frame at each press", async () => {
      const options = ["--key", "Pause", "--headless", "-o", scratch("key.rayscope")];
      const host = spawn(
        process.execPath,
        [CLI, "capture", ...options, "--", programPath("zoo"), "endless"],
        {
          env: { ...process.env, ...vulkanEnvironment(), DISPLAY: display },
        },
      );
      onTestFinished(() => host.kill());
      let notes = "";
      host.stderr.on("data", (bytes) => {
        notes += bytes;
      });
      const noted = () => [...notes.matchAll(/captured frame (\d+)/g)].map((match) => Number(match[1]));
      await once(host.stdout, "data");
      host.stdout.resume();
      // A slow host may miss a tap, so this goes on until it has seen two.
      while (noted().length < 2) {
        for (const event of ["KeyRelease", "KeyPress"]) {
          send(event, "Pause");
          await setTimeout(200);
        }
      }
      host.kill("SIGINT");
      await once(host, "close");

      const capture = await openFile(scratch("key.rayscope"));
      const taken = capture.dispatches.slice(0, 2);
      expect(taken.map(({ frame, rayCount }) => [frame, rayCount])).toEqual(
        noted()
          .slice(0, 2)
          .map((frame) => [frame, 8]),
      );
      expect(taken[0].frame).toBeGreaterThan(0);
    });
  });

  it("names what is wrong", async () => {
    await expect(watchKey("Launch code", display)).rejects.toThrow("no such key");
    await expect(watchKey("F12", "")).rejects.toThrow("DISPLAY is not set. Use --trigger FILE");
  });
});
