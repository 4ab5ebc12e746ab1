// - An indirect build takes as many primitives as it has room for, and an update without a source is a build.
// - Builds and copies on the host, and builds of micromaps, clusters and unknown types do nothing.
// - Of motion instances, only the first is built, which must be static.
// - A structure that can be updated and compacted asks for twice the room that it needs.
// - Conditional rendering does not skip builds, as it wrongly does on lavapipe.
#include "mock.h"

#include "../../../layer/base/newer.h"

enum { MICROMAP_BYTES = 1024, MOTION_HEAD_BYTES = 8 };

static void GetAccelerationStructureBuildSizesKHR(VkDevice device, VkAccelerationStructureBuildTypeKHR where,
                                                  const VkAccelerationStructureBuildGeometryInfoKHR *info,
                                                  const uint32_t *counts,
                                                  VkAccelerationStructureBuildSizesInfoKHR *sizes) {
  if (info->type > VK_ACCELERATION_STRUCTURE_TYPE_GENERIC_KHR) {
    if (counts || !is_case("micromap-structure")) abort();
    sizes->accelerationStructureSize = MICROMAP_BYTES;
    return;
  }
  DEVICE(GetAccelerationStructureBuildSizesKHR)(device, where, info, counts, sizes);
  if (info->flags & ALLOW_UPDATE && info->flags & ALLOW_COMPACTION) sizes->accelerationStructureSize *= 2;
}

static void build_one(VkCommandBuffer commands, VkAccelerationStructureBuildGeometryInfoKHR info,
                      const VkAccelerationStructureBuildRangeInfoKHR *ranges) {
  if (info.type > VK_ACCELERATION_STRUCTURE_TYPE_GENERIC_KHR) return;
  if (!info.srcAccelerationStructure) info.mode = MODE_BUILD;
  VkAccelerationStructureGeometryKHR first;
  const VkAccelerationStructureBuildRangeInfoKHR one = {.primitiveCount = 1};
  if (info.flags & VK_BUILD_ACCELERATION_STRUCTURE_MOTION_BIT_NV) {
    first = *info.pGeometries;
    if (!first.geometry.instances.arrayOfPointers) {
      // Lavapipe's addresses are pointers.
      static _Alignas(16) VkAccelerationStructureInstanceKHR aligned;
      memcpy(&aligned, (const char *)first.geometry.instances.data.hostAddress + MOTION_HEAD_BYTES,
             sizeof aligned);
      first.geometry.instances.data.hostAddress = &aligned;
    }
    info.flags = 0;
    info.pGeometries = &first;
    ranges = &one;
  }
  DEVICE(CmdBuildAccelerationStructuresKHR)(commands, 1, &info, &ranges);
}

// One for all command buffers, so that a secondary which is recorded meanwhile has it too.
static VkConditionalRenderingBeginInfoEXT condition;
static VkConditionalRenderingBeginInfo2EXT condition_at;

static void CmdBeginConditionalRenderingEXT(VkCommandBuffer commands,
                                            const VkConditionalRenderingBeginInfoEXT *info) {
  condition = *info;
  DEVICE(CmdBeginConditionalRenderingEXT)(commands, info);
}

static void CmdBeginConditionalRendering2EXT(VkCommandBuffer commands,
                                             const VkConditionalRenderingBeginInfo2EXT *info) {
  condition_at = *info;
  DEVICE(CmdBeginConditionalRendering2EXT)(commands, info);
}

static void CmdEndConditionalRenderingEXT(VkCommandBuffer commands) {
  condition_at.addressRange.address = 0;
  condition.buffer = VK_NULL_HANDLE;
  DEVICE(CmdEndConditionalRenderingEXT)(commands);
}

static void CmdBuildAccelerationStructuresKHR(VkCommandBuffer commands, uint32_t count,
                                              const VkAccelerationStructureBuildGeometryInfoKHR *infos,
                                              const VkAccelerationStructureBuildRangeInfoKHR *const *ranges) {
  if (condition.buffer || condition_at.addressRange.address) DEVICE(CmdEndConditionalRenderingEXT)(commands);
  for (uint32_t i = 0; i < count; i++) build_one(commands, infos[i], ranges[i]);
  if (condition.buffer) DEVICE(CmdBeginConditionalRenderingEXT)(commands, &condition);
  if (condition_at.addressRange.address) DEVICE(CmdBeginConditionalRendering2EXT)(commands, &condition_at);
}

static VkResult CreateMicromapEXT(VkDevice device, const VkMicromapCreateInfoEXT *info,
                                  const VkAllocationCallbacks *allocator, VkMicromapEXT *created) {
  (void)device, (void)allocator;
  *created = (VkMicromapEXT)info->buffer;
  return VK_SUCCESS;
}

static void GetMicromapBuildSizesEXT(VkDevice device, VkAccelerationStructureBuildTypeKHR where,
                                     const VkMicromapBuildInfoEXT *info, VkMicromapBuildSizesInfoEXT *sizes) {
  (void)device, (void)where, (void)info;
  sizes->micromapSize = sizes->buildScratchSize = MICROMAP_BYTES;
}

static void CmdBuildAccelerationStructuresIndirectKHR(
    VkCommandBuffer commands, uint32_t count, const VkAccelerationStructureBuildGeometryInfoKHR *infos,
    const VkDeviceAddress *addresses, const uint32_t *strides, const uint32_t *const *max_counts) {
  (void)addresses, (void)strides;
  if (count != 1 || infos->geometryCount != 1) abort();
  const VkAccelerationStructureBuildRangeInfoKHR range = {.primitiveCount = max_counts[0][0]},
                                                 *ranges = &range;
  DEVICE(CmdBuildAccelerationStructuresKHR)(commands, 1, infos, &ranges);
}

static VkResult succeed(void) {
  return VK_SUCCESS;
}

#define IGNORE(command)                                                                                      \
  { "vk" #command, (PFN_vkVoidFunction)succeed }

const Hook build_hooks[] = {HOOK(GetAccelerationStructureBuildSizesKHR),
                            HOOK(CmdBuildAccelerationStructuresKHR),
                            HOOK(CmdBuildAccelerationStructuresIndirectKHR),
                            HOOK(CmdBeginConditionalRenderingEXT),
                            HOOK(CmdBeginConditionalRendering2EXT),
                            HOOK(CmdEndConditionalRenderingEXT),
                            HOOK(CreateMicromapEXT),
                            HOOK(GetMicromapBuildSizesEXT),
                            IGNORE(BuildAccelerationStructuresKHR),
                            IGNORE(CopyAccelerationStructureKHR),
                            IGNORE(CopyMemoryToAccelerationStructureKHR),
                            IGNORE(DestroyMicromapEXT),
                            IGNORE(CmdBuildMicromapsEXT),
                            IGNORE(CmdCopyMicromapEXT),
                            IGNORE(CmdBuildClusterAccelerationStructureIndirectNV),
                            {0}};
