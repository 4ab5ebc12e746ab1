import { InputError } from "../../../model/errors.ts";
import { suggestion } from "../../../model/names.ts";
import { buildsOnGraphicsQueue } from "./builds/builds-on-graphics-queue.ts";
import { missingCompaction } from "./builds/missing-compaction.ts";
import { missingFastTraceFlag } from "./builds/missing-fast-trace-flag.ts";
import { needlessCompactionFlag } from "./builds/needless-compaction-flag.ts";
import { needlessLowMemoryFlag } from "./builds/needless-low-memory-flag.ts";
import { needlessUpdateFlag } from "./builds/needless-update-flag.ts";
import { rebuildCouldRefit } from "./builds/rebuild-could-refit.ts";
import { redundantBuild } from "./builds/redundant-build.ts";
import { refitDecay } from "./builds/refit-decay.ts";
import { rigidMotion } from "./builds/rigid-motion.ts";
import { slowBuilds } from "./builds/slow-builds.ts";
import { tlasPolicy } from "./builds/tlas-policy.ts";
import { unbatchedBuilds } from "./builds/unbatched-builds.ts";
import { unpooledBlas } from "./builds/unpooled-blas.ts";
import { unusedBlas } from "./builds/unused-blas.ts";
import { blasInTlasCall } from "./errors/blas-in-tlas-call.ts";
import { conflictingFlags } from "./errors/conflicting-flags.ts";
import { conflictingRayFlags } from "./errors/conflicting-ray-flags.ts";
import { foreignRecord } from "./errors/foreign-record.ts";
import { hitGroupMismatch } from "./errors/hit-group-mismatch.ts";
import { indexPastMaxVertex } from "./errors/index-past-max-vertex.ts";
import { invalidHitKind } from "./errors/invalid-hit-kind.ts";
import { invalidRayRange } from "./errors/invalid-ray-range.ts";
import { invalidTree } from "./errors/invalid-tree.ts";
import { invertedAabb } from "./errors/inverted-aabb.ts";
import { misalignedBuildInput } from "./errors/misaligned-build-input.ts";
import { misalignedTable } from "./errors/misaligned-table.ts";
import { missingBarrier } from "./errors/missing-barrier.ts";
import { nanRay } from "./errors/nan-ray.ts";
import { nanVertex } from "./errors/nan-vertex.ts";
import { outdatedTlas } from "./errors/outdated-tlas.ts";
import { overDeviceLimit } from "./errors/over-device-limit.ts";
import { overlappingBuildMemory } from "./errors/overlapping-build-memory.ts";
import { recursionTooDeep } from "./errors/recursion-too-deep.ts";
import { singularTransform } from "./errors/singular-transform.ts";
import { staleBlas } from "./errors/stale-blas.ts";
import { structureTooSmall } from "./errors/structure-too-small.ts";
import { tableIndexOutOfRange } from "./errors/table-index-out-of-range.ts";
import { unbuiltTlas } from "./errors/unbuilt-tlas.ts";
import { updateChangesActivity } from "./errors/update-changes-activity.ts";
import { updateMismatch } from "./errors/update-mismatch.ts";
import { updateNotAllowed } from "./errors/update-not-allowed.ts";
import { costlyLaunches } from "./rays/costly-launches.ts";
import { divergentQueryShading } from "./rays/divergent-query-shading.ts";
import { dynamicQueryFlags } from "./rays/dynamic-query-flags.ts";
import { faceCulling } from "./rays/face-culling.ts";
import { futileRays } from "./rays/futile-rays.ts";
import { heavyAnyHit } from "./rays/heavy-any-hit.ts";
import { lightLeak } from "./rays/light-leak.ts";
import { missingFirstHitFlag } from "./rays/missing-first-hit-flag.ts";
import { missingSkipAabbsFlag } from "./rays/missing-skip-aabbs-flag.ts";
import { nanPayload } from "./rays/nan-payload.ts";
import { oversizedStack } from "./rays/oversized-stack.ts";
import { querySharedMemory } from "./rays/query-shared-memory.ts";
import { queryWorkgroupSize } from "./rays/query-workgroup-size.ts";
import { repeatedRays } from "./rays/repeated-rays.ts";
import { selfIntersection } from "./rays/self-intersection.ts";
import { severalQueryObjects } from "./rays/several-query-objects.ts";
import { uniformHitRecords } from "./rays/uniform-hit-records.ts";
import { unusedRecursion } from "./rays/unused-recursion.ts";
import { unusedShaders } from "./rays/unused-shaders.ts";
import { anyHitRejects } from "./scene/any-hit-rejects.ts";
import { degenerateTriangles } from "./scene/degenerate-triangles.ts";
import { diagonalBlas } from "./scene/diagonal-blas.ts";
import { duplicateBlas } from "./scene/duplicate-blas.ts";
import { duplicateInstance } from "./scene/duplicate-instance.ts";
import { emptyBlas } from "./scene/empty-blas.ts";
import { emptyInstanceBox } from "./scene/empty-instance-box.ts";
import { enclosingInstance } from "./scene/enclosing-instance.ts";
import { instanceOverlap } from "./scene/instance-overlap.ts";
import { looseAabbs } from "./scene/loose-aabbs.ts";
import { needlessAnyHit } from "./scene/needless-any-hit.ts";
import { needlessNoDuplicateFlag } from "./scene/needless-no-duplicate-flag.ts";
import { thinTriangles } from "./scene/thin-triangles.ts";
import { unreachableInstance } from "./scene/unreachable-instance.ts";
import { unseenDetail } from "./scene/unseen-detail.ts";
import type { Rule } from "./support/rule.ts";
import { costlyMaterial } from "./time/costly-material.ts";
import { costlyShader } from "./time/costly-shader.ts";
import { divergentShading } from "./time/divergent-shading.ts";
import { longTail } from "./time/long-tail.ts";
import { rareSlowShader } from "./time/rare-slow-shader.ts";

export const RULES: readonly Rule[] = [
  // What-ifs share a budget in this order, so the most common causes come first.
  refitDecay,
  thinTriangles,
  degenerateTriangles,
  emptyInstanceBox,
  instanceOverlap,
  needlessAnyHit,
  duplicateBlas,
  missingCompaction,
  redundantBuild,

  blasInTlasCall,
  conflictingFlags,
  conflictingRayFlags,
  foreignRecord,
  hitGroupMismatch,
  indexPastMaxVertex,
  invalidHitKind,
  invalidRayRange,
  invalidTree,
  invertedAabb,
  misalignedBuildInput,
  misalignedTable,
  missingBarrier,
  nanRay,
  nanVertex,
  outdatedTlas,
  overDeviceLimit,
  overlappingBuildMemory,
  recursionTooDeep,
  singularTransform,
  staleBlas,
  structureTooSmall,
  tableIndexOutOfRange,
  unbuiltTlas,
  updateChangesActivity,
  updateMismatch,
  updateNotAllowed,

  anyHitRejects,
  diagonalBlas,
  duplicateInstance,
  emptyBlas,
  enclosingInstance,
  looseAabbs,
  needlessNoDuplicateFlag,
  unreachableInstance,
  unseenDetail,

  buildsOnGraphicsQueue,
  missingFastTraceFlag,
  needlessCompactionFlag,
  needlessLowMemoryFlag,
  needlessUpdateFlag,
  rebuildCouldRefit,
  rigidMotion,
  slowBuilds,
  tlasPolicy,
  unbatchedBuilds,
  unpooledBlas,
  unusedBlas,

  costlyLaunches,
  divergentQueryShading,
  dynamicQueryFlags,
  faceCulling,
  futileRays,
  heavyAnyHit,
  missingFirstHitFlag,
  missingSkipAabbsFlag,
  nanPayload,
  oversizedStack,
  querySharedMemory,
  queryWorkgroupSize,
  repeatedRays,
  selfIntersection,
  lightLeak,
  severalQueryObjects,
  uniformHitRecords,
  unusedRecursion,
  unusedShaders,

  costlyMaterial,
  costlyShader,
  divergentShading,
  longTail,
  rareSlowShader,
];

const RULE_IDS: readonly string[] = RULES.map(({ id }) => id);

/** All of them, unless `ids` names some. Throws `InputError` for an id that is unknown. */
export function chooseRules(ids: readonly string[] = RULE_IDS): Rule[] {
  const unknown = ids.find((id) => !RULE_IDS.includes(id));
  if (unknown !== undefined)
    throw new InputError(`There is no rule "${unknown}". ${suggestion(unknown, RULE_IDS)}`);
  return RULES.filter(({ id }) => ids.includes(id));
}
