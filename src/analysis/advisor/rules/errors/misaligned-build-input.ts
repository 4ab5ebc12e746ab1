import { hex64 } from "../../../../model/common.ts";
import type { Context, Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, structureCulprit } from "../support/wording.ts";

type Requirement = [what: string, address: bigint | undefined, alignmentBytes: number];

/** Of the smallest component, or of the whole where the format is packed. */
function vertexAlignment(format = ""): number {
  const [, bits = "8"] = /PACK(\d+)$/.exec(format) ?? /^[RGBA](\d+)/.exec(format) ?? [];
  return Math.ceil(Number(bits) / 8);
}

function requirements(
  { capture }: Context,
  { scratch, instanceAddress, geometries }: Version,
): Requirement[] {
  return [
    ["scratch memory", scratch?.address, capture.origin.device?.limits?.scratchAlignmentBytes ?? 1],
    // An array of instances needs 16 bytes, but one of pointers to them only 8.
    ["instances", instanceAddress, 8],
    ...geometries.flatMap(({ kind, layout }): Requirement[] => [
      kind === "aabbs"
        ? ["boxes", layout?.address, 8]
        : ["vertices", layout?.address, vertexAlignment(layout?.vertexFormat)],
      ["indices", layout?.indexAddress, (layout?.indexBits ?? 8) / 8],
      ["transform", layout?.transformAddress, 16],
    ]),
  ];
}

export const misalignedBuildInput: Rule = {
  id: "misaligned-build-input",
  summary: "A build reads or writes at a misaligned address",
  needs: ["calls"],
  find(context) {
    const builds = context.versions.filter(({ scratch }) => scratch);
    const cases = builds.flatMap((build) =>
      requirements(context, build).flatMap(([what, address, alignment]) =>
        address && alignment > 0 && address % BigInt(alignment) !== 0n
          ? {
              object: structureCulprit(context, build),
              subject: what,
              fault: `is built with its ${what} at ${hex64(address)}, which is not a multiple of ${alignment}`,
              fix: `Align the device address of the ${what}; the alignment of its buffer may be less (VUIDs 03710 to 03715 and 03810).`,
            }
          : [],
      ),
    );
    return byFix("error", cases);
  },
};
