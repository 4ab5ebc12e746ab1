import type { Box } from "../../../../model/space.ts";
import { type Geometry, triangleCorners } from "../../../../model/structures.ts";
import { boundGeometries } from "../../../../replay/primitives.ts";
import { boxWaste, isCollapsed, THIN_WASTE, triangleBoxArea } from "../../../what-if/triangles.ts";

/** Primitives that share a fault, and the first of them. */
export interface Faulty {
  count: number;
  geometry?: number;
  primitive?: number;
}

/** What one pass over a BLAS tells the rules. */
export interface Survey {
  bounds: Box;
  thin: Faulty;
  degenerate: Faulty;
  /** Those of the degenerate triangles that have two equal corners. */
  collapsedCount: number;
  /** Active by Vulkan's rule, which looks at x alone, yet with NaN elsewhere. */
  partlyNan: Faulty;
  inverted: Faulty;
  /** The part of the area of all triangles' boxes that is in those of thin ones. */
  thinAreaShare: number;
  worstWaste: number;
}

function note(faulty: Faulty, geometry: number, primitive: number): void {
  if (faulty.count++ === 0) Object.assign(faulty, { geometry, primitive });
}

function surveyBoxes(survey: Survey, boxes: Float32Array, geometry: number): void {
  for (let at = 0; at + 6 <= boxes.length; at += 6) {
    if (Number.isNaN(boxes[at])) continue;
    if (Number.isNaN(boxes[at + 1]) || Number.isNaN(boxes[at + 2])) note(survey.partlyNan, geometry, at / 6);
    else if (boxes[at] > boxes[at + 3] || boxes[at + 1] > boxes[at + 4] || boxes[at + 2] > boxes[at + 5]) {
      note(survey.inverted, geometry, at / 6);
    }
  }
}

export function isInactiveTriangle(corners: Float32Array, at: number): boolean {
  return Number.isNaN(corners[at]) || Number.isNaN(corners[at + 3]) || Number.isNaN(corners[at + 6]);
}

export function surveyGeometries(geometries: readonly Geometry[]): Survey {
  const survey: Survey = {
    bounds: boundGeometries(geometries),
    thin: { count: 0 },
    degenerate: { count: 0 },
    collapsedCount: 0,
    partlyNan: { count: 0 },
    inverted: { count: 0 },
    thinAreaShare: 0,
    worstWaste: 0,
  };
  let area = 0;
  let thinArea = 0;
  for (const [index, geometry] of geometries.entries()) {
    if (geometry.kind === "aabbs") {
      surveyBoxes(survey, geometry.boxes, index);
      continue;
    }
    const corners = triangleCorners(geometry);
    for (let at = 0; at < corners.length; at += 9) {
      const waste = boxWaste(corners, at);
      if (Number.isNaN(waste)) {
        const isPartlyNan =
          !isInactiveTriangle(corners, at) && corners.subarray(at, at + 9).some(Number.isNaN);
        if (isPartlyNan) note(survey.partlyNan, index, at / 9);
        continue;
      }
      if (waste === Infinity) {
        note(survey.degenerate, index, at / 9);
        if (isCollapsed(corners, at)) survey.collapsedCount++;
        continue;
      }
      const boxArea = triangleBoxArea(corners, at);
      area += boxArea;
      if (waste < THIN_WASTE) continue;
      note(survey.thin, index, at / 9);
      thinArea += boxArea;
      survey.worstWaste = Math.max(survey.worstWaste, waste);
    }
  }
  survey.thinAreaShare = area > 0 ? thinArea / area : 0;
  return survey;
}
