// The native half of `rayscope measure`. It builds and traces what its host sends, and returns times.
// It keeps no objects and decides nothing: src/measure does, and has checked every input.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "runner_protocol.h"

// clang-format off
#define INSTANCE_FUNCTIONS(X) \
  X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) X(vkEnumerateDeviceExtensionProperties) \
  X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceMemoryProperties) \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkCreateDevice) X(vkGetDeviceProcAddr)

#define DEVICE_FUNCTIONS(X) \
  X(vkDestroyDevice) X(vkGetDeviceQueue) X(vkQueueSubmit) X(vkQueueWaitIdle) X(vkCreateCommandPool) \
  X(vkDestroyCommandPool) X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) X(vkEndCommandBuffer) \
  X(vkCreateQueryPool) X(vkDestroyQueryPool) X(vkGetQueryPoolResults) X(vkCmdResetQueryPool) \
  X(vkCmdWriteTimestamp) X(vkCmdPipelineBarrier) X(vkCreateBuffer) X(vkDestroyBuffer) \
  X(vkGetBufferMemoryRequirements) X(vkAllocateMemory) X(vkFreeMemory) X(vkBindBufferMemory) X(vkMapMemory) \
  X(vkGetBufferDeviceAddress) X(vkCmdCopyBuffer) X(vkGetAccelerationStructureBuildSizesKHR) \
  X(vkCreateAccelerationStructureKHR) X(vkDestroyAccelerationStructureKHR) \
  X(vkGetAccelerationStructureDeviceAddressKHR) X(vkCmdBuildAccelerationStructuresKHR) \
  X(vkCmdWriteAccelerationStructuresPropertiesKHR) X(vkCmdCopyAccelerationStructureKHR) \
  X(vkCreateShaderModule) X(vkDestroyShaderModule) X(vkCreatePipelineLayout) X(vkDestroyPipelineLayout) \
  X(vkCreateComputePipelines) X(vkCreateRayTracingPipelinesKHR) X(vkDestroyPipeline) \
  X(vkGetRayTracingShaderGroupHandlesKHR) X(vkCmdBindPipeline) X(vkCmdPushConstants) X(vkCmdTraceRaysKHR) \
  X(vkCmdDispatch)
// clang-format on

#define DECLARE_FUNCTION(name) extern PFN_##name name;
INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
DEVICE_FUNCTIONS(DECLARE_FUNCTION)

// The reverse of KEY.
#define HANDLE(Type, key) ((Type)(uintptr_t)(key))

// ---- main.c

// The reply to the current request, and memory that lasts until it has been sent.
extern Bytes *const reply;
extern Arena *const request_arena;
#define TEMPORARY(Type, count) ((Type *)arena_allocate(request_arena, (count) * sizeof(Type)))

// After a failure, this tells the host and ends the process.
void check(VkResult result, const char *call);
#define CHECK(function, ...) check(function(__VA_ARGS__), #function)

// ---- device.c

typedef struct {
  VkPhysicalDevice physical;
  VkDevice device;
  VkCommandBuffer commands;
} Gpu;

extern Gpu gpu;

void on_devices(const DevicesRequest *request);
void on_open(const OpenRequest *request);
void close_device(void);
// What is recorded between these two runs alone on the device. The second returns its time, once it has
// finished.
void begin_work(void);
double finish_work(void);

// ---- buffers.c

GpuBuffer create_buffer(VkDeviceSize size, VkBufferUsageFlags usage, VkMemoryPropertyFlags properties);
void destroy_buffer(const GpuBuffer *buffer);
void write_buffer(const GpuBuffer *buffer, VkDeviceSize offset, Blob bytes);
void on_allocate(const AllocateRequest *request);
void on_write(const WriteRequest *request);
void on_read(const ReadRequest *request);
void destroy_staging(void);

// ---- structures.c

void on_sizes(const SizesRequest *request);
void on_create(const CreateRequest *request);
void on_build(const BuildRequest *request);
void on_compacted_sizes(const CompactedSizesRequest *request);
void on_compact(const CompactRequest *request);
void on_destroy(const DestroyRequest *request);

// ---- pipelines.c

void on_trace(const TraceRequest *request);
void destroy_pipelines(void);
