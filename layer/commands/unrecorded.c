// The first use of a feature whose work is not recorded. Translation layers enable all that they can.

#include "layer.h"

static const DeviceFunctions *note_use(const void *handle, uint32_t warning) {
  Device *device = device_of(handle);
  if (!(atomic_fetch_or(&device->told_warnings, 1u << warning) >> warning & 1))
    link_warn(&device->link, warning);
  return &device->vk;
}

static VKAPI_ATTR VkResult VKAPI_CALL
CreateAccelerationStructureNV(VkDevice device, const VkAccelerationStructureCreateInfoNV *info,
                              const VkAllocationCallbacks *allocator, VkAccelerationStructureNV *created) {
  return note_use(device, LAYER_WARNING_NV_STRUCTURE)
      ->CreateAccelerationStructureNV(device, info, allocator, created);
}

static VKAPI_ATTR void VKAPI_CALL CmdBuildClusterAccelerationStructureIndirectNV(
    VkCommandBuffer commands, const VkClusterAccelerationStructureCommandsInfoNV *info) {
  note_use(commands, LAYER_WARNING_CLUSTER_BUILD)
      ->CmdBuildClusterAccelerationStructureIndirectNV(commands, info);
}

static VKAPI_ATTR void VKAPI_CALL CmdBuildPartitionedAccelerationStructuresNV(
    VkCommandBuffer commands, const VkBuildPartitionedAccelerationStructureInfoNV *info) {
  note_use(commands, LAYER_WARNING_PARTITIONED_BUILD)
      ->CmdBuildPartitionedAccelerationStructuresNV(commands, info);
}

static VKAPI_ATTR void VKAPI_CALL CmdBindResourceHeapEXT(VkCommandBuffer commands,
                                                         const VkBindHeapInfoEXT *info) {
  note_use(commands, LAYER_WARNING_DESCRIPTOR_HEAP)->CmdBindResourceHeapEXT(commands, info);
}

static VKAPI_ATTR VkResult VKAPI_CALL
BuildAccelerationStructuresKHR(VkDevice device, VkDeferredOperationKHR operation, uint32_t count,
                               const VkAccelerationStructureBuildGeometryInfoKHR *infos,
                               const VkAccelerationStructureBuildRangeInfoKHR *const *ranges) {
  return note_use(device, LAYER_WARNING_HOST_BUILD)
      ->BuildAccelerationStructuresKHR(device, operation, count, infos, ranges);
}

static VKAPI_ATTR VkResult VKAPI_CALL CopyAccelerationStructureKHR(
    VkDevice device, VkDeferredOperationKHR operation, const VkCopyAccelerationStructureInfoKHR *info) {
  return note_use(device, LAYER_WARNING_HOST_BUILD)->CopyAccelerationStructureKHR(device, operation, info);
}

static VKAPI_ATTR VkResult VKAPI_CALL
CopyMemoryToAccelerationStructureKHR(VkDevice device, VkDeferredOperationKHR operation,
                                     const VkCopyMemoryToAccelerationStructureInfoKHR *info) {
  return note_use(device, LAYER_WARNING_DESERIALISED)
      ->CopyMemoryToAccelerationStructureKHR(device, operation, info);
}

const Hook unrecorded_hooks[] = {HOOK(BuildAccelerationStructuresKHR),
                                 HOOK(CopyAccelerationStructureKHR),
                                 HOOK(CopyMemoryToAccelerationStructureKHR),
                                 HOOK(CreateAccelerationStructureNV),
                                 HOOK(CmdBuildClusterAccelerationStructureIndirectNV),
                                 HOOK(CmdBuildPartitionedAccelerationStructuresNV),
                                 HOOK(CmdBindResourceHeapEXT),
                                 {0}};
