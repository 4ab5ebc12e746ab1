import { expect, it } from "vitest";
import { formatRuns } from "../../src/model/units.ts";

it.each([
  [[], ""],
  [[7], "7"],
  [[7, 8], "7, 8"],
  [[0, 1, 2, 5, 9, 10, 1000, 1001, 1002, 1003], "0 to 2, 5, 9, 10, 1000 to 1003"],
])("lists the frames %j as %j", (frames, text) => expect(formatRuns(frames)).toBe(text));
