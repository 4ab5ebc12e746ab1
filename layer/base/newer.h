// Commands that the oldest headers which build the layer do not declare. Arguments that the layer passes on
// unread are plain pointers.
#pragma once

#include <vulkan/vulkan_core.h>

typedef void(VKAPI_PTR *PFN_vkCmdEndRendering2)(VkCommandBuffer, const void *);

#ifndef VK_KHR_opacity_micromap
#define VK_ACCELERATION_STRUCTURE_TYPE_OPACITY_MICROMAP_KHR ((VkAccelerationStructureTypeKHR)1000623000)
#define VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_TRIANGLES_OPACITY_MICROMAP_KHR ((VkStructureType)1000623003)

typedef struct {
  VkStructureType sType;
  void *pNext;
  VkIndexType indexType;
  VkDeviceAddress indexBuffer;
  VkDeviceSize indexStride;
  uint32_t baseTriangle;
  VkAccelerationStructureKHR micromap;
} VkAccelerationStructureTrianglesOpacityMicromapKHR;
#endif

#ifndef VK_NV_cluster_acceleration_structure
typedef void VkClusterAccelerationStructureCommandsInfoNV;
typedef void(VKAPI_PTR *PFN_vkCmdBuildClusterAccelerationStructureIndirectNV)(VkCommandBuffer, const void *);
#endif

#ifndef VK_NV_partitioned_acceleration_structure
typedef void VkBuildPartitionedAccelerationStructureInfoNV;
typedef void(VKAPI_PTR *PFN_vkCmdBuildPartitionedAccelerationStructuresNV)(VkCommandBuffer, const void *);
#endif

#ifndef VK_EXT_descriptor_heap
typedef void VkBindHeapInfoEXT;
typedef void(VKAPI_PTR *PFN_vkCmdBindResourceHeapEXT)(VkCommandBuffer, const void *);
#endif

#ifndef VK_KHR_device_address_commands
typedef struct {
  VkDeviceAddress address;
  VkDeviceSize size;
} VkDeviceAddressRangeKHR;

typedef struct {
  VkStructureType sType;
  const void *pNext;
  VkDeviceAddressRangeKHR addressRange;
  VkFlags addressFlags;
} VkDispatchIndirect2InfoKHR;

typedef struct {
  VkStructureType sType;
  const void *pNext;
  VkAccelerationStructureCreateFlagsKHR createFlags;
  VkDeviceAddressRangeKHR addressRange;
  VkFlags addressFlags;
  VkAccelerationStructureTypeKHR type;
} VkAccelerationStructureCreateInfo2KHR;

typedef struct {
  VkStructureType sType;
  const void *pNext;
  VkDeviceAddressRangeKHR addressRange;
  VkFlags addressFlags;
  VkConditionalRenderingFlagsEXT flags;
} VkConditionalRenderingBeginInfo2EXT;

typedef void VkDrawIndirect2InfoKHR, VkDrawIndirectCount2InfoKHR, VkBindTransformFeedbackBuffer2InfoEXT;

typedef VkResult(VKAPI_PTR *PFN_vkCreateAccelerationStructure2KHR)(
    VkDevice, const VkAccelerationStructureCreateInfo2KHR *, const VkAllocationCallbacks *,
    VkAccelerationStructureKHR *);
typedef void(VKAPI_PTR *PFN_vkCmdDispatchIndirect2KHR)(VkCommandBuffer, const VkDispatchIndirect2InfoKHR *);
typedef void(VKAPI_PTR *PFN_vkCmdBeginConditionalRendering2EXT)(VkCommandBuffer,
                                                                const VkConditionalRenderingBeginInfo2EXT *);
typedef void(VKAPI_PTR *PFN_vkCmdDrawIndirect2KHR)(VkCommandBuffer, const void *);
typedef PFN_vkCmdDrawIndirect2KHR PFN_vkCmdDrawIndexedIndirect2KHR, PFN_vkCmdDrawIndirectCount2KHR,
    PFN_vkCmdDrawIndexedIndirectCount2KHR, PFN_vkCmdDrawMeshTasksIndirect2EXT,
    PFN_vkCmdDrawMeshTasksIndirectCount2EXT;
typedef void(VKAPI_PTR *PFN_vkCmdDrawIndirectByteCount2EXT)(VkCommandBuffer, uint32_t, uint32_t, const void *,
                                                            uint32_t, uint32_t);
#endif
