// The tables of a diff that are about what the program does, not about what that costs.
import type { Diff } from "../../analysis/diff/index.ts";
import { shaderText } from "../../library/terms.ts";
import { formatCount } from "../../model/units.ts";
import { type SheetTable, sheetTable } from "../terminal/sheet.ts";

export function outcomesTable({ outcomes }: Diff, rowLimit?: number): SheetTable[] {
  const remark = `${outcomes?.resampled ? "beyond chance; " : ""}measured, but what blocks a shadow ray is modelled`;
  return sheetTable(
    { title: "Launches that end differently", remark },
    outcomes?.causes ?? [],
    [
      { title: "Launches", align: "right", cell: ({ launchCount }) => formatCount(launchCount) },
      {
        title: "Such as",
        cell: ({ example: { launch, position } }) =>
          `(${launch.slice(0, launch[2] ? 3 : 2).join(", ")}) ray ${position}`,
      },
      { title: "First difference", cell: ({ effect }) => effect },
    ],
    rowLimit,
  );
}

export function inputsTable({ pipelines, rays = [] }: Diff, rowLimit?: number): SheetTable[] {
  const ofPipelines = pipelines.flatMap(({ name, shaders, inputs }) => {
    const edits = shaders.flatMap((shader) => {
      const { before, after } = shader.instructionCounts;
      const sizes =
        before && after && before !== after
          ? ` (${formatCount(before)} → ${formatCount(after)} instructions)`
          : "";
      return shader.status === "same" ? [] : shaderText(shader) + sizes;
    });
    return [...edits, ...inputs.map(({ text }) => text)].map((text) => ({ owner: name, text }));
  });
  const ofRays = new Map(rays.map(({ rays: owner, text }) => [`${owner} ${text}`, { owner, text }]));
  return sheetTable(
    { title: "Shaders, tables and rays" },
    [...ofRays.values(), ...ofPipelines],
    [
      { title: "Of", cell: ({ owner }) => owner },
      { title: "What changed", cell: ({ text }) => text },
    ],
    rowLimit,
  );
}
