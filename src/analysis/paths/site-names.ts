import type { CaptureTables } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { siteName, sitesOf } from "../../model/sites.ts";

/** Per site of a dispatch, a name such as `camera.rgen:47`. */
export function siteNames(tables: CaptureTables, dispatch: DispatchIndex): string[] {
  return sitesOf(tables, tables.dispatches[dispatch]).map(siteName);
}
