// The commands that the layer calls further down the chain. Each is also looked up under its other
// suffixes, as a program may have it from the core or from an extension.
#pragma once

#include "base/newer.h"

// clang-format off
#define INSTANCE_FUNCTIONS(X) \
  X(DestroyInstance) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceFeatures2) \
  X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceFormatProperties) \
  X(GetPhysicalDeviceQueueFamilyProperties) X(GetPhysicalDeviceSurfaceCapabilitiesKHR)

#define DRAW_FUNCTIONS(X) \
  X(CmdDraw) X(CmdDrawIndexed) X(CmdDrawMultiEXT) X(CmdDrawMultiIndexedEXT) X(CmdDrawIndirectByteCountEXT) \
  X(CmdDrawIndirect) X(CmdDrawIndexedIndirect) X(CmdDrawIndirectCount) X(CmdDrawIndexedIndirectCount) \
  X(CmdDrawMeshTasksEXT) X(CmdDrawMeshTasksIndirectEXT) X(CmdDrawMeshTasksIndirectCountEXT) \
  X(CmdDrawMeshTasksNV) X(CmdDrawMeshTasksIndirectNV) X(CmdDrawMeshTasksIndirectCountNV) \
  X(CmdDrawIndirect2KHR) X(CmdDrawIndexedIndirect2KHR) X(CmdDrawIndirectCount2KHR) \
  X(CmdDrawIndexedIndirectCount2KHR) X(CmdDrawIndirectByteCount2EXT) \
  X(CmdDrawMeshTasksIndirect2EXT) X(CmdDrawMeshTasksIndirectCount2EXT) \
  X(CmdDrawIndirectCountAMD) X(CmdDrawIndexedIndirectCountAMD)

#define DEVICE_FUNCTIONS(X) \
  DRAW_FUNCTIONS(X) \
  X(DestroyDevice) X(GetDeviceQueue) X(GetDeviceQueue2) X(DeviceWaitIdle) X(GetCalibratedTimestampsEXT) \
  X(SetDebugUtilsObjectNameEXT) X(SetDebugUtilsObjectTagEXT) X(SetPrivateData) X(GetPrivateData) \
  X(AllocateMemory) X(FreeMemory) X(MapMemory) \
  X(CreateBuffer) X(DestroyBuffer) X(BindBufferMemory) X(BindBufferMemory2) X(GetBufferDeviceAddress) \
  X(GetBufferMemoryRequirements) X(GetDeviceBufferMemoryRequirements) \
  X(CreateImage) X(DestroyImage) X(BindImageMemory) X(BindImageMemory2) X(GetImageMemoryRequirements) \
  X(CreateSwapchainKHR) X(DestroySwapchainKHR) X(GetSwapchainImagesKHR) X(CmdCopyImageToBuffer) \
  X(CreateFence) X(DestroyFence) X(ResetFences) X(WaitForFences) X(GetFenceStatus) \
  X(CreateSemaphore) X(DestroySemaphore) X(WaitSemaphores) X(SignalSemaphore) X(GetSemaphoreCounterValue) \
  X(CreateQueryPool) X(DestroyQueryPool) \
  X(CreateShaderModule) X(DestroyShaderModule) X(CreateShadersEXT) \
  X(CreateGraphicsPipelines) X(CreateComputePipelines) X(CreateRayTracingPipelinesKHR) X(DestroyPipeline) \
  X(CreatePipelineBinariesKHR) X(ReleaseCapturedPipelineDataKHR) \
  X(GetRayTracingShaderGroupHandlesKHR) X(GetRayTracingShaderGroupStackSizeKHR) \
  X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) X(CreatePipelineLayout) X(DestroyPipelineLayout) \
  X(AllocateDescriptorSets) X(FreeDescriptorSets) X(ResetDescriptorPool) X(DestroyDescriptorPool) \
  X(UpdateDescriptorSets) X(UpdateDescriptorSetWithTemplate) \
  X(CreateDescriptorUpdateTemplate) X(DestroyDescriptorUpdateTemplate) \
  X(GetDescriptorEXT) X(GetDescriptorSetLayoutBindingOffsetEXT) \
  X(CreateAccelerationStructureKHR) X(CreateAccelerationStructure2KHR) X(DestroyAccelerationStructureKHR) \
  X(GetAccelerationStructureDeviceAddressKHR) X(GetAccelerationStructureBuildSizesKHR) \
  X(BuildAccelerationStructuresKHR) X(CopyAccelerationStructureKHR) X(CopyMemoryToAccelerationStructureKHR) \
  X(CreateMicromapEXT) X(DestroyMicromapEXT) X(GetMicromapBuildSizesEXT) \
  X(CmdBuildMicromapsEXT) X(CmdCopyMicromapEXT) X(CmdCopyMemoryToMicromapEXT) \
  X(CreateAccelerationStructureNV) X(CmdBuildClusterAccelerationStructureIndirectNV) \
  X(CmdBuildPartitionedAccelerationStructuresNV) X(CmdBindResourceHeapEXT) \
  X(CreateIndirectCommandsLayoutEXT) X(DestroyIndirectCommandsLayoutEXT) \
  X(CmdExecuteGeneratedCommandsEXT) X(CmdExecuteGeneratedCommandsNV) \
  X(CreateCommandPool) X(DestroyCommandPool) X(ResetCommandPool) X(AllocateCommandBuffers) \
  X(FreeCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer) X(ResetCommandBuffer) \
  X(CmdPipelineBarrier) X(CmdPipelineBarrier2) X(CmdWaitEvents) X(CmdWaitEvents2) \
  X(CmdCopyBuffer) X(CmdCopyBuffer2) X(CmdFillBuffer) X(CmdUpdateBuffer) X(CmdExecuteCommands) \
  X(CmdBeginConditionalRenderingEXT) X(CmdBeginConditionalRendering2EXT) X(CmdEndConditionalRenderingEXT) \
  X(CmdResetQueryPool) X(CmdWriteTimestamp) X(CmdCopyQueryPoolResults) \
  X(CmdBeginDebugUtilsLabelEXT) X(CmdEndDebugUtilsLabelEXT) \
  X(CmdBindPipeline) X(CmdBindShadersEXT) X(CmdBindDescriptorSets) X(CmdBindDescriptorSets2) \
  X(CmdPushDescriptorSet) X(CmdPushDescriptorSet2) \
  X(CmdPushDescriptorSetWithTemplate) X(CmdPushDescriptorSetWithTemplate2) \
  X(CmdBindDescriptorBuffersEXT) X(CmdSetDescriptorBufferOffsetsEXT) X(CmdSetDescriptorBufferOffsets2EXT) \
  X(CmdBuildAccelerationStructuresKHR) X(CmdBuildAccelerationStructuresIndirectKHR) \
  X(CmdCopyAccelerationStructureKHR) X(CmdCopyMemoryToAccelerationStructureKHR) \
  X(CmdWriteAccelerationStructuresPropertiesKHR) X(CmdDispatchIndirect2KHR) \
  X(CmdTraceRaysKHR) X(CmdTraceRaysIndirectKHR) X(CmdTraceRaysIndirect2KHR) \
  X(CmdSetRayTracingPipelineStackSizeKHR) X(CmdDispatch) X(CmdDispatchBase) X(CmdDispatchIndirect) \
  X(CreateRenderPass) X(CreateRenderPass2) X(DestroyRenderPass) \
  X(CmdBeginRenderPass) X(CmdBeginRenderPass2) X(CmdEndRenderPass) X(CmdEndRenderPass2) \
  X(CmdBeginRendering) X(CmdEndRendering) X(CmdEndRendering2) \
  X(QueueSubmit) X(QueueSubmit2) X(QueueBindSparse) X(QueueWaitIdle) X(QueuePresentKHR) \
  X(QueueBeginDebugUtilsLabelEXT) X(QueueEndDebugUtilsLabelEXT) X(QueueInsertDebugUtilsLabelEXT)
// clang-format on

#define DECLARE_FUNCTION(name) PFN_vk##name name;

typedef struct {
  PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
  INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
} InstanceFunctions;

typedef struct {
  PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
  DEVICE_FUNCTIONS(DECLARE_FUNCTION)
} DeviceFunctions;
