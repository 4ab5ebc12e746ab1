// The ways to colour geometry. All but the plain ones are properties of the scene.

import { CATEGORY } from "../../library/painting.ts";
import type { PropertyValues, TraversalCounter } from "../../library/scene.ts";
import type { ChildOrder } from "../../replay/index.ts";

export interface Coloring {
  group: string;
  title: string;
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
const TREE_FIT = "How well the nodes and leaves of its tree fill their boxes, from 0 to 1.";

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
    "object-cost": {
      title: "Steps per object",
      scale: "logarithmic",
      note: "The traversal steps that the recorded rays take inside all instances and numbered parts of each object.",
    },
    cost: {
      title: "Steps per instance",
      scale: "logarithmic",
      note: "The traversal steps that the recorded rays take inside each instance.",
    },
    "blas-cost": {
      title: "Steps per BLAS",
      scale: "logarithmic",
      note: "The traversal steps that the recorded rays take inside all instances of each BLAS.",
    },
    tests: {
      title: "Tests per primitive",
      scale: "logarithmic",
      note: "How often the recorded rays test each primitive, summed over the instances of its BLAS.",
    },
    "never-hit": {
      title: "Never hit",
      scale: classes({ Hit: grey, "Primitive never hit": blue, "Instance never hit": orange }),
      note: "Where no recorded ray ends. A primitive counts as hit if it is in any instance.",
    },
  }),
  ...inGroup("Fit to the box", {
    fit: { title: "Triangle fit", scale: "share", note: FIT },
    "mean-fit": { title: "Mean fit of the BLAS", scale: "share", note: TREE_FIT },
    "min-fit": { title: "Worst fit of the BLAS", scale: "share", note: TREE_FIT },
  }),
  ...inGroup("Depth in the tree", {
    depth: { title: "Primitive depth", scale: "ramp" },
    "mean-depth": { title: "Mean depth of the BLAS", scale: "ramp" },
    "max-depth": { title: "Maximum depth of the BLAS", scale: "ramp" },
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
      scale: classes({ Whole: grey, Rebraided: green }),
    },
    split: { title: "Split triangles", scale: classes({ Whole: grey, Split: green }) },
  }),
  ...inGroup("Plain", { lit: { title: "Lit" }, technical: { title: "Technical drawing" } }),
};
export type ColoringName = keyof typeof COLORINGS;

export interface ColoringValues extends PropertyValues {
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
export const TRAVERSAL_COUNTERS: Record<TraversalCounter, string> = {
  steps: "Steps",
  instances: "Instances entered",
  "box-tests": "Box tests",
  "box-hits": "Box hits",
  "box-misses": "Box misses",
  "triangle-tests": "Triangle tests",
  "triangle-hits": "Triangle hits",
  "triangle-misses": "Triangle misses",
};
