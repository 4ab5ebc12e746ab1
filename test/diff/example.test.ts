import { expect, it } from "vitest";
import { diffProfiles } from "../../src/analysis/diff/index.ts";
import { diff as diffCaptures } from "../../src/index.ts";
import { openFile } from "../../src/node/files.ts";
import { exampleCapture, PLANTED_OBJECTS } from "../support/example-captures.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import { profileOf } from "./captures.ts";

/** The profiles of a capture as it is, and as a program without debug names would give it. */
async function profilesOf(mistake) {
  const capture = await openFile(await exampleCapture(mistake));
  const structures = capture.structures.map((structure) => ({ ...structure, name: undefined }));
  return { capture, named: await profileOf(capture), unnamed: await profileOf({ ...capture, structures }) };
}

describeWithVulkan("the example's mistakes", () => {
  let pending: ReturnType<typeof profilesOf>;

  it.each(Object.entries(PLANTED_OBJECTS))("%s: the diff names %s first", async (mistake, object) => {
    pending ??= profilesOf(undefined);
    const [clean, planted] = [await pending, await profilesOf(mistake)];
    for (const diff of [diffProfiles(planted.named, clean.named), diffProfiles(clean.named, planted.named)]) {
      expect(diff.warnings).toEqual([]);
      expect(diff.objects[0].name).toBe(object);
      // The example numbers its instances in order, so a mistake that adds some renumbers the later ones.
      const changed = diff.objects.filter(
        ({ type, status, notes }) =>
          type === "blas" &&
          status !== "same" &&
          !(notes.length === 1 && notes[0].startsWith("custom index")),
      );
      expect(changed).toHaveLength(1);
    }
    // No mistake changes the picture.
    expect((await diffCaptures(clean.capture, planted.capture)).outcomes.causes).toEqual([]);
    const [first] = diffProfiles(planted.unnamed, clean.unnamed).objects;
    expect(first.structures.after.map((index) => clean.capture.structures[index].name)).toEqual([object]);
  });
});
