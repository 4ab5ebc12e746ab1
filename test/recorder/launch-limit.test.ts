import { expect, test } from "vitest";
import { keepsLaunch, launchCount, recordedLaunchCount } from "../../src/model/dispatches.ts";

test.each([1, 2, 3])("the launches under a limit are counted at scale %i", (resolutionScale) => {
  const dispatch = { size: [5, 4, 3], resolutionScale };
  let kept = 0;
  for (let launchLimit = 0; launchLimit <= launchCount(dispatch.size); launchLimit++) {
    expect(recordedLaunchCount({ ...dispatch, launchLimit })).toBe(kept);
    if (keepsLaunch(dispatch, launchLimit)) kept++;
  }
});
