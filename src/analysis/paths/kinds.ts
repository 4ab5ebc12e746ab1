import { RayFlag } from "../../model/flags.ts";

/** A shadow ray only asks whether anything is in the way. Of the others, a primary ray starts a path. */
export const PATH_KINDS = ["primary", "shadow", "bounce"] as const;
export type PathKind = (typeof PATH_KINDS)[number];

/** Either of these makes a shadow ray. */
export const VISIBILITY_FLAGS = RayFlag.skipClosestHit | RayFlag.terminateOnFirstHit;

/** Positions in `PATH_KINDS`. The kind is unknown where the earlier rays of a launch were lost. */
export const Kind = { primary: 0, shadow: 1, bounce: 2, unknown: 3 } as const;

/** What rays can be grouped by. */
export const RAY_GROUPINGS = ["dispatch", "site", "kind", "bounce"] as const;
export type RayGrouping = (typeof RAY_GROUPINGS)[number];
