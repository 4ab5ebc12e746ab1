// Where passes spend their time. All of it is plain data, and all of it is measured.

import type { DispatchIndex, StructureIndex } from "../../model/common.ts";
import type { ShaderKind } from "../../model/pipelines.ts";
import type { Site } from "../../model/sites.ts";
import type { TimeBasis } from "../timing/index.ts";

export interface TimeShare {
  /** Its part of the pass, from 0 to 1. */
  share: number;
  /** Half the width of the 95% interval of `share`. It is wide where a few long laps hold most of the time. */
  margin?: number;
  /** `share` of the pass's time. */
  timeNs?: number;
  /** In the recorded launches. Traversal counts rays, and a launch's first shader counts launches. */
  callCount?: number;
  /** What one call adds to the pass, which runs many at once. */
  nsPerCall?: number;
  /** The part of its subgroups' lanes that was at work. */
  activeLaneShare?: number;
}

/** Traversal, or one shader without what it calls. */
export interface ProfilePart extends TimeShare {
  kind: ShaderKind | "traversal";
  name: string;
  /** The shader's position among the stages of the dispatch. */
  stage?: number;
  /** `mesh.rchit:12`, where it has debug information. */
  source?: string;
}

/** The same over several passes. */
export type FramePart = Pick<ProfilePart, "kind" | "name" | "share" | "margin" | "timeNs">;

/** A site's share holds the traversal of its rays and the shaders that they run, but not the rays that those trace. */
export interface SiteProfile extends Site, Partial<Pick<TimeShare, "share" | "timeNs">> {
  rayCount: number;
  traversalShare?: number;
  nsPerRay?: number;
}

/** One geometry of a BLAS, in all its instances. */
export interface ProfiledObject {
  name: string;
  structure: StructureIndex;
  /** Absent where the shader could not tell. */
  geometry?: number;
}

/** The time of one shader for one object. A launch's first shader works for the object that its path last hit. */
export interface ObjectProfile
  extends TimeShare,
    ProfiledObject,
    Required<Pick<ProfilePart, "kind" | "stage">> {
  shader: string;
  /** The hit records through which rays reached it. */
  records: number[];
  /** Its time a call, over that of the same shader for the other objects. Absent where there are none. */
  relativeCost?: number;
}

export interface RecordProfile extends Pick<TimeShare, "share" | "timeNs"> {
  record: number;
  shaders: string[];
  /** Costliest first. */
  objects: string[];
  callCount: number;
}

/** Chooses some of a pass's time. What it leaves out matches all. */
export interface TimeFilter {
  /** The rays of this site, without the time of the launch that traced them. */
  site?: number;
  /** A shader by its stage. */
  part?: number | "traversal";
  structure?: StructureIndex;
  geometry?: number;
}

/** Pass, then site, then traversal or shader, then object. A launch's first shader stands beside the sites. */
export interface FlameNode {
  name: string;
  kind: "pass" | "site" | "object" | ProfilePart["kind"];
  /** Of the pass, with its children. */
  share: number;
  filter: TimeFilter;
  children: FlameNode[];
}

/** What a capture's tables say of a pass, without its rays. */
export interface PassSplit {
  /** Absent for a pipeline of a thread trace, which stands for all its dispatches. */
  dispatch?: DispatchIndex;
  /** Its label, or else its pipeline's name or its number. */
  label: string;
  /** What the pass takes without rayscope in its way, as near as `timeBasis` allows. */
  timeNs?: number;
  timeBasis?: TimeBasis;
  subgroupSize?: number;
  /** Costliest first. Their shares add up to 1. Empty where the shaders were not timed. */
  parts: ProfilePart[];
  sites: SiteProfile[];
  /** What was measured otherwise than usual, or not at all. */
  notes: string[];
}

export interface DispatchProfile extends PassSplit {
  /** Costliest first, as are the records. */
  objects: ObjectProfile[];
  records: RecordProfile[];
  flame?: FlameNode;
}
