import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { BuildFlag } from "../../../../model/flags.ts";
import { capitalised } from "../../../../model/names.ts";
import { countPrimitives, triangleCorners } from "../../../../model/structures.ts";
import { counted } from "../../../../model/units.ts";
import type { Context, Version } from "../support/context.ts";
import { Memory, memorySeverity } from "../support/memory.ts";
import type { Rule } from "../support/rule.ts";
import { measured, structureCulprit, titles } from "../support/wording.ts";

// Exporters round each copy by itself, so they differ by this share of their coordinates.
const ROUNDING = 1e-5;
const MAX_SHAPES_OF_A_SIZE = 8;
const MIN_MOVED_TRIANGLES = 8;
const MIN_WARNING_BYTES = 4 * 1024;

async function cornersOf({ capture }: Context, { index }: Version): Promise<Float32Array[]> {
  return (await capture.readGeometry(index)).flatMap((one) =>
    one.kind === "triangles" ? triangleCorners(one) : [],
  );
}

function isMovedCopy(a: readonly Float32Array[], b: readonly Float32Array[], tolerance: number): boolean {
  const shift = [0, 1, 2].map((axis) => b[0][axis] - a[0][axis]);
  return a.every((corners, index) =>
    corners.every((value, at) => Math.abs(value + shift[at % 3] - b[index][at]) <= tolerance),
  );
}

/** Joins groups of equal BLASes whose meshes differ only by a translation. */
async function joinMovedCopies(context: Context, groups: readonly Version[][]): Promise<Version[][]> {
  const keyed = [];
  for (const group of groups) {
    const [blas] = group;
    const { bounds } = await context.survey(blas);
    const size = [0, 1, 2].map((axis) => (bounds[3 + axis] - bounds[axis]).toPrecision(2));
    const isMesh =
      countPrimitives(blas, "triangles") === blas.primitiveCount &&
      blas.primitiveCount >= MIN_MOVED_TRIANGLES;
    const key = isMesh
      ? `${size} ${blas.geometries.map((info) => [info.primitiveCount, info.flags])}`
      : blas.index;
    keyed.push({ group, key, reach: Math.max(...bounds.map(Math.abs)) });
  }
  const joined: Version[][] = [];
  for (const alike of groupsOf(keyed, ({ key }) => key)) {
    const shapes: { corners: Float32Array[]; members: Version[]; reach: number }[] = [];
    for (const { group, reach } of alike) {
      const corners = alike.length > 1 ? await cornersOf(context, group[0]) : [];
      const shape = shapes.find((one) =>
        isMovedCopy(one.corners, corners, Math.max(one.reach, reach) * ROUNDING),
      );
      if (shape) for (const blas of group) shape.members.push(blas);
      else joined.push(group);
      if (!shape && shapes.length < MAX_SHAPES_OF_A_SIZE) shapes.push({ corners, members: group, reach });
    }
  }
  return joined;
}

export const duplicateBlas: Rule = {
  id: "duplicate-blas",
  summary: "Several BLASes hold the same mesh",
  needs: ["scene", "inputs"],
  async find(context) {
    const instanced = await context.instanced();
    // Meshes that deform need a BLAS each, though they may start out alike.
    const rigid = context.blases.filter(
      (blas) =>
        instanced.has(blas.structure) &&
        blas.primitiveCount > 0 &&
        !(blas.flags & BuildFlag.allowUpdate) &&
        context.isWrittenOnce(blas) &&
        context.isAlive(blas),
    );
    const groups = (
      await joinMovedCopies(
        context,
        groupsOf(rigid, ({ contentHash }) => contentHash),
      )
    ).filter(({ length }) => length > 1);
    if (groups.length === 0) return [];

    const memory = new Memory(context);
    groups.sort((a, b) => memory.bytesOf(b.slice(1)) - memory.bytesOf(a.slice(1)));
    const copies = groups.flatMap((group) => group.slice(1));
    const saving = memory.savingOf(memory.bytesOf(copies));
    const [largest] = groups;
    const isMoved = largest.some(({ contentHash }) => contentHash !== largest[0].contentHash);
    const others =
      groups.length > 1
        ? ` ${counted(groups.length - 1, "other mesh is", "other meshes are")} repeated too.`
        : "";
    return [
      {
        severity: memorySeverity(saving, MIN_WARNING_BYTES),
        message:
          `${capitalised(titles(largest.map((blas) => structureCulprit(context, blas))))} hold the same ` +
          `${counted(largest[0].primitiveCount, "primitive")}${isMoved ? ", moved to different places" : ""}.${others}`,
        objects: groups.flat().map((blas) => structureCulprit(context, blas)),
        evidence: [
          measured("needless copies", copies.length),
          measured(
            "primitives in them",
            sumOf(copies, (blas) => blas.primitiveCount),
          ),
        ],
        fix: `Build each mesh once, and point all of its instances at that BLAS${isMoved ? ", with the offset in their transforms" : ""}.`,
        assetFix: "Make the copies instances of one mesh.",
        cost: memory.costOf(groups.flat()),
        saving,
      },
    ];
  },
};
