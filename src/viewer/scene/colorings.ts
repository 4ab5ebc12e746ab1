// The ways to colour geometry. worker/coloring-values.ts computes the values of each.

import { CATEGORY } from "../../analysis/heatmap/paint.ts";
import type { Provenance } from "../../model/common.ts";
import type { ChildOrder } from "../../replay/index.ts";

export interface Coloring {
  group: string;
  title: string;
  /** `tree` is that of the trees behind it: a driver's or rayscope's. */
  provenance?: Provenance | "tree";
  /** Without it there are no values. Class n is for the value n. */
  scale?: "ramp" | "share" | "logarithmic" | "identity" | readonly { color: string; title: string }[];
  note?: string;
}

const { blue, orange, green, pink, grey } = CATEGORY;
const classes = (colors: Record<string, string>): Coloring["scale"] =>
  Object.entries(colors).map(([title, color]) => ({ title, color }));
const OFF_ON = classes({ No: grey, Yes: orange });
const OPACITY = classes({ Opaque: blue, "Not opaque": orange });
const FIT = "How well a triangle fills its box, from 0 to 1. Low values waste box tests.";

function inGroup<Name extends string>(
  group: string,
  members: Record<Name, Omit<Coloring, "group">>,
): Record<Name, Coloring> {
  const entries = Object.entries<object>(members).map(([name, member]) => [name, { group, ...member }]);
  return Object.fromEntries(entries);
}

export const COLORINGS = {
  ...inGroup("Identity", {
    blas: { title: "BLAS", scale: "identity" },
    instance: { title: "Instance", scale: "identity" },
    geometry: { title: "Geometry", scale: "identity" },
  }),
  ...inGroup("The program's rays", {
    cost: {
      title: "Steps per instance",
      provenance: "modelled",
      scale: "logarithmic",
      note: "The traversal steps that the recorded rays take inside each instance.",
    },
    tests: {
      title: "Tests per primitive",
      provenance: "modelled",
      scale: "logarithmic",
      note: "How often the recorded rays test each primitive, summed over the instances of its BLAS.",
    },
    "never-hit": {
      title: "Never hit",
      provenance: "modelled",
      scale: classes({ Hit: grey, "Primitive never hit": blue, "Instance never hit": orange }),
      note: "Where no recorded ray ends. A primitive counts as hit if it is in any instance.",
    },
  }),
  ...inGroup("Fit to the box", {
    fit: { title: "Triangle fit", provenance: "tree", scale: "share", note: FIT },
    "mean-fit": { title: "Mean fit of the BLAS", provenance: "tree", scale: "share", note: FIT },
    "min-fit": { title: "Least fit of the BLAS", provenance: "tree", scale: "share", note: FIT },
  }),
  ...inGroup("Depth in the tree", {
    depth: { title: "Primitive depth", provenance: "tree", scale: "ramp" },
    "mean-depth": { title: "Mean depth of the BLAS", provenance: "tree", scale: "ramp" },
    "max-depth": { title: "Greatest depth of the BLAS", provenance: "tree", scale: "ramp" },
  }),
  ...inGroup("Build flags", {
    preference: {
      title: "Fast trace or fast build",
      scale: classes({ Neither: grey, "Fast trace": blue, "Fast build": orange, Both: pink }),
    },
    update: { title: "Allows updates", scale: OFF_ON },
    compaction: { title: "Allows compaction", scale: OFF_ON },
    "low-memory": { title: "Low memory", scale: OFF_ON },
  }),
  ...inGroup("Instance state", {
    mask: { title: "Mask", scale: "identity" },
    "forced-opacity": {
      title: "Forced opacity",
      scale: classes({ "Not forced": grey, Opaque: blue, "Not opaque": orange, Both: pink }),
    },
    "cull-disable": { title: "Culling disabled", scale: OFF_ON },
    "flip-facing": { title: "Facing flipped", scale: OFF_ON },
  }),
  ...inGroup("Opacity", {
    opacity: { title: "Resulting opacity", scale: OPACITY },
    "geometry-opacity": { title: "Geometry's opaque flag", scale: OPACITY },
  }),
  ...inGroup("Counts", {
    "instance-count": { title: "Instances of the BLAS", scale: "logarithmic" },
    "primitive-count": { title: "Primitives of the BLAS", scale: "logarithmic" },
  }),
  ...inGroup("The builder's edits", {
    rebraided: {
      title: "Rebraided instances",
      provenance: "tree",
      scale: classes({ Whole: grey, Rebraided: green }),
    },
    split: { title: "Split triangles", provenance: "tree", scale: classes({ Whole: grey, Split: green }) },
  }),
  ...inGroup("Plain", { lit: { title: "Lit" }, technical: { title: "Technical drawing" } }),
};
export type ColoringName = keyof typeof COLORINGS;

/** An instance's value comes first; where that is NaN or absent, its primitives have their own. */
export interface ColoringValues {
  instances?: Float32Array;
  primitives?: Float32Array;
  provenance?: Provenance;
  /** Of a ramp. They and the values are already logarithms where the scale is. */
  ends?: { low: number; high: number };
}

/** How the boxes of a tree are coloured: by their kind, or by their depth. */
export const NODE_COLORS = { box: CATEGORY.sky, leaf: orange };
export const DEPTH_RAMP = "plasma";

export const ORDER_TITLES: Record<ChildOrder, string> = {
  nearest: "Nearest",
  midpoint: "Midpoint",
  largest: "Largest",
};

/** The counters of a traversal from the viewer's camera. */
export const TRAVERSAL_COUNTERS = {
  steps: "Steps",
  instances: "Instances entered",
  "box-tests": "Box tests",
  "box-hits": "Box hits",
  "box-misses": "Box misses",
  "triangle-tests": "Triangle tests",
  "triangle-hits": "Triangle hits",
  "triangle-misses": "Triangle misses",
};
export type TraversalCounter = keyof typeof TRAVERSAL_COUNTERS;
