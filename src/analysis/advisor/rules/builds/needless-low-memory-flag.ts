import { BuildFlag } from "../../../../model/flags.ts";
import { formatBytes } from "../../../../model/units.ts";
import { Memory } from "../support/memory.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix } from "../support/wording.ts";

/** Structures that take less of the device's memory than this are not what fills it. */
const AMPLE_MEMORY = 0.05;

export const needlessLowMemoryFlag: Rule = {
  id: "needless-low-memory-flag",
  summary: "Builds trade speed for memory that is not short",
  needs: ["scene", "sizes"],
  find(context) {
    const all = [...context.blases, ...context.tlases];
    const bytes = new Memory(context).bytesOf(all);
    const { memoryBytes = 0 } = context.capture.origin.device ?? {};
    if (bytes >= memoryBytes * AMPLE_MEMORY) return [];
    const verdict = {
      fault: `gives up speed to save memory, yet all structures take ${formatBytes(bytes)} of the device's ${formatBytes(memoryBytes)}`,
      fix: "Clear VK_BUILD_ACCELERATION_STRUCTURE_LOW_MEMORY_BIT_KHR on devices with room to spare.",
    };
    return byFix(
      "hint",
      buildCases(context, all, ({ flags }) => (flags & BuildFlag.lowMemory) !== 0 && verdict),
    );
  },
};
