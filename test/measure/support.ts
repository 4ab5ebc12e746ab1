import { afterEach, expect } from "vitest";
import { buildRunner } from "../../scripts/build/runner.ts";
import { fromRoot } from "../../scripts/paths.ts";
import { listDevices } from "../../src/measure/devices.ts";
import { traceVariants } from "../../src/measure/index.ts";
import { withRunner } from "../../src/measure/runner.ts";
import { gpuWithRunner } from "../../src/node/gpu.ts";
import { createReplay } from "../../src/replay/index.ts";
import { vulkanEnvironment } from "../support/vulkan.ts";

// UBSan traps, as its runtime would load the system's C++ library, with which a newer validation layer cannot load.
const SANITIZERS = ["-O1", "-g", "-fsanitize=address,undefined", "-fsanitize-undefined-trap-on-error"];

/**
 * lavapipe behind the validation layer and a runner with sanitizers. A test fails if either prints anything.
 * `requests` holds all that the runner was sent in the current test.
 */
export function checkedGpu() {
  let output = "";
  const requests = [];
  const takeOutput = () => {
    const printed = output;
    output = "";
    return printed;
  };
  afterEach(() => {
    requests.length = 0;
    expect(takeOutput()).toBe("");
  });
  const options = {
    // The driver and the validation layer leak.
    environment: { ...vulkanEnvironment({ validation: true }), ASAN_OPTIONS: "detect_leaks=0" },
    onOutput: (text) => {
      output += text;
    },
  };
  return {
    requests,
    takeOutput,
    async connect() {
      const link = await gpuWithRunner(
        buildRunner(fromRoot("build/sanitized-runner"), SANITIZERS),
        options,
      ).connect();
      return {
        close: link.close,
        exchange(request) {
          requests.push(request);
          return link.exchange(request);
        },
      };
    },
  };
}

/** The samples and outcomes of the frame and of each list of what-ifs, from the least work that gives them. */
export async function traceOnce(gpu, capture, whatIfLists = [], options = {}) {
  const replay = createReplay(capture);
  try {
    return await withRunner(gpu, async (runner) => {
      const [device] = await listDevices(runner);
      return traceVariants(capture, replay, { runner, device }, whatIfLists, {
        rounds: 1,
        tracesOnly: true,
        ...options,
      });
    });
  } finally {
    replay.close();
  }
}
