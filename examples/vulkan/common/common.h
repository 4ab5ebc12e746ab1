// Just enough on top of Vulkan 1.3 for small ray tracing programs. Every handle is public, so a program can
// drop to plain Vulkan wherever it needs something unusual. Any failure prints its cause and ends the
// process.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan.h>

#define COUNT(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))
#define CHECK(call) check_result((call), #call)
// An extension function of the device, as in EXT(gpu, vkCmdTraceRaysKHR)(commands, ...).
#define EXT(gpu, name) ((PFN_##name)device_function((gpu), #name))

enum {
  MAX_QUEUES = 4,
  MAX_GEOMETRIES = 8,
  MAX_BATCH = 256,
  MAX_BINDINGS = 8,
  MAX_GROUPS = 16,
  MAX_IMAGES = 8
};
// The exit status of a program for which no device has what it asks for.
enum { EXIT_UNSUPPORTED = 77 };

// ---- errors.c

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void check_result(VkResult result, const char *call);
void *allocate_zeroed(size_t count, size_t item_bytes);

// ---- gpu.c

// What a program needs beyond ray tracing pipelines, device addresses, scalar layout and synchronization2.
typedef struct {
  const char *name;
  const char *extensions[8];
  VkPhysicalDeviceFeatures features;
  VkPhysicalDeviceVulkan12Features vulkan12;
  VkPhysicalDeviceVulkan13Features vulkan13;
  VkPhysicalDeviceAccelerationStructureFeaturesKHR structures;
  VkPhysicalDeviceRayTracingPipelineFeaturesKHR ray_tracing;
  void *more_features;  // A chain of the extensions' own feature structures.
  uint32_t queue_count; // Wanted; the device may give fewer.
  bool presents;        // Enables headless surfaces and swapchains.
} GpuOptions;

typedef struct {
  VkInstance instance;
  VkPhysicalDevice physical;
  VkDevice device;
  uint32_t queue_family, queue_count;
  VkQueue queues[MAX_QUEUES];
  VkCommandPool pool;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceRayTracingPipelinePropertiesKHR ray_tracing;
  VkPhysicalDeviceAccelerationStructurePropertiesKHR structures;
} Gpu;

// Picks a device that has the extensions, preferring hardware to software.
Gpu gpu_create(const GpuOptions *options);
void gpu_destroy(Gpu *gpu);
PFN_vkVoidFunction device_function(const Gpu *gpu, const char *name);
void name_object(const Gpu *gpu, VkObjectType type, uint64_t handle, const char *name);

// ---- commands.c

VkCommandBuffer commands_begin(const Gpu *gpu);
// Ends the commands, runs them on the first queue, waits for them and frees them.
void commands_run(const Gpu *gpu, VkCommandBuffer commands);
// Orders everything before against everything after, reads by the host included.
void full_barrier(VkCommandBuffer commands);
void label_begin(const Gpu *gpu, VkCommandBuffer commands, const char *name);
void label_end(const Gpu *gpu, VkCommandBuffer commands);

// ---- buffers.c

#define BUILD_INPUT VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR

typedef enum { IN_HOST_MEMORY, IN_DEVICE_MEMORY } Placement;

typedef struct {
  VkBuffer handle;
  VkDeviceMemory memory;
  VkDeviceAddress address;
  VkDeviceSize size;
  void *mapped; // Null in device memory.
} Buffer;

static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

Buffer buffer_create(const Gpu *gpu, const char *name, VkDeviceSize size, VkBufferUsageFlags usage,
                     Placement where);
// A mapped buffer that holds a copy of the data.
Buffer buffer_from(const Gpu *gpu, const char *name, const void *data, VkDeviceSize size,
                   VkBufferUsageFlags usage);
// The same in device memory. Waits for the transfer.
Buffer buffer_upload(const Gpu *gpu, const char *name, const void *data, VkDeviceSize size,
                     VkBufferUsageFlags usage);
void buffer_destroy(const Gpu *gpu, Buffer *buffer);

// ---- structures.c

#define FAST_TRACE VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_TRACE_BIT_KHR
#define FAST_BUILD VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_BUILD_BIT_KHR
#define ALLOW_UPDATE VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_UPDATE_BIT_KHR
#define ALLOW_COMPACTION VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_COMPACTION_BIT_KHR
#define MODE_BUILD VK_BUILD_ACCELERATION_STRUCTURE_MODE_BUILD_KHR
#define MODE_UPDATE VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR

typedef struct {
  VkAccelerationStructureGeometryKHR info;
  VkAccelerationStructureBuildRangeInfoKHR range;
} Geometry;

// Each build reads `geometries` from scratch, so they can be changed between builds.
typedef struct {
  VkAccelerationStructureKHR handle;
  VkDeviceAddress address;
  VkAccelerationStructureTypeKHR type;
  VkBuildAccelerationStructureFlagsKHR flags;
  uint32_t geometry_count;
  VkAccelerationStructureGeometryKHR geometries[MAX_GEOMETRIES];
  VkAccelerationStructureBuildRangeInfoKHR ranges[MAX_GEOMETRIES];
  Buffer storage, scratch;
} Structure;

// Opaque, with three packed floats a vertex and 32-bit indices, or none where `indices` is 0.
Geometry triangle_geometry(VkDeviceAddress vertices, uint32_t vertex_count, VkDeviceAddress indices,
                           uint32_t count);
// Opaque and packed.
Geometry box_geometry(VkDeviceAddress boxes, uint32_t count);
Geometry instance_geometry(VkDeviceAddress instances, uint32_t count);

// Not yet built. It is a TLAS if its geometry holds instances.
Structure structure_create(const Gpu *gpu, const char *name, VkBuildAccelerationStructureFlagsKHR flags,
                           const Geometry *geometries, uint32_t count);
VkDeviceAddress structure_address(const Gpu *gpu, VkAccelerationStructureKHR handle);
VkAccelerationStructureBuildGeometryInfoKHR structure_build_info(const Gpu *gpu, const Structure *structure,
                                                                 VkBuildAccelerationStructureModeKHR mode);
// Records one call that builds or updates them all, and a barrier after it.
void structures_build(const Gpu *gpu, VkCommandBuffer commands, const Structure *structures, uint32_t count,
                      VkBuildAccelerationStructureModeKHR mode);
// Replaces a built structure by a compacted copy and destroys the original. Waits for the copy.
void structure_compact(const Gpu *gpu, Structure *structure, const char *name);
void structure_destroy(const Gpu *gpu, Structure *structure);

// ---- descriptors.c

// One descriptor set and the pipeline layout made of it, both visible to all stages.
typedef struct {
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkDescriptorPool pool;
  VkDescriptorSet set;
} Descriptors;

Descriptors descriptors_create(const Gpu *gpu, const VkDescriptorType *types, uint32_t count,
                               uint32_t push_bytes);
void descriptors_set_structure(const Gpu *gpu, VkDescriptorSet set, uint32_t binding, const Structure *tlas);
void descriptors_set_buffer(const Gpu *gpu, VkDescriptorSet set, uint32_t binding, const Buffer *storage);
void descriptors_bind(VkCommandBuffer commands, VkPipelineBindPoint point, const Descriptors *descriptors);
void descriptors_destroy(const Gpu *gpu, Descriptors *descriptors);

// ---- pipelines.c

// The build defines one of these in "shaders.h" for each shader of a program: `sky_rmiss` for sky.rmiss.
typedef struct {
  const char *name;
  VkShaderStageFlagBits stage;
  const uint32_t *words;
  size_t size;
} Shader;

// Either a general shader (ray generation, miss, callable) or a hit group.
typedef struct {
  const Shader *general, *closest_hit, *any_hit, *intersection;
} ShaderGroup;

// Stages and groups as Vulkan takes them. A shader that is in several groups is one stage.
typedef struct {
  uint32_t stage_count, group_count;
  const Shader *shaders[3 * MAX_GROUPS];
  VkPipelineShaderStageCreateInfo stages[3 * MAX_GROUPS];
  VkRayTracingShaderGroupCreateInfoKHR groups[MAX_GROUPS];
} PipelineParts;

// The caller destroys the stage's module.
VkPipelineShaderStageCreateInfo shader_stage(const Gpu *gpu, const Shader *shader);
PipelineParts pipeline_parts_create(const Gpu *gpu, const ShaderGroup *groups, uint32_t count);
VkRayTracingPipelineCreateInfoKHR pipeline_info(const PipelineParts *parts, VkPipelineLayout layout,
                                                uint32_t depth);
void pipeline_parts_destroy(const Gpu *gpu, PipelineParts *parts);
VkPipeline ray_tracing_pipeline_from(const Gpu *gpu, const VkRayTracingPipelineCreateInfoKHR *info);
VkPipeline ray_tracing_pipeline(const Gpu *gpu, const char *name, VkPipelineLayout layout,
                                const ShaderGroup *groups, uint32_t count, uint32_t depth);
VkPipeline compute_pipeline(const Gpu *gpu, const char *name, VkPipelineLayout layout, const Shader *shader);

// ---- binding-table.c

#define NULL_GROUP UINT32_MAX

// Shaders see `data` as the one word of their shader record.
typedef struct {
  uint32_t group, data;
} Record;

typedef struct {
  const Record *records;
  uint32_t count;
} Records;

typedef struct {
  uint32_t raygen_group;
  Records miss, hit, callable;
} BindingTableLayout;

typedef struct {
  Buffer buffer;
  VkStridedDeviceAddressRegionKHR raygen, miss, hit, callable;
} BindingTable;

BindingTable binding_table_create(const Gpu *gpu, VkPipeline pipeline, const BindingTableLayout *layout);
void trace_rays(const Gpu *gpu, VkCommandBuffer commands, const BindingTable *table, VkExtent3D size);

// ---- swapchain.c

// On a surface of VK_EXT_headless_surface, which needs no display.
typedef struct {
  VkSurfaceKHR surface;
  VkSwapchainKHR handle;
  VkExtent2D size;
  VkImage images[MAX_IMAGES];
  VkFence acquired;
  VkSemaphore drawn[MAX_IMAGES];
} Swapchain;

Swapchain swapchain_create(const Gpu *gpu, VkExtent2D size);
void change_layout(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to);
// Presents a buffer of 8-bit blue, green, red and alpha, and so ends a frame.
void swapchain_present(const Gpu *gpu, const Swapchain *swapchain, const Buffer *pixels);
void swapchain_destroy(const Gpu *gpu, Swapchain *swapchain);

// ---- png.c

void write_png(const char *path, const uint8_t *bgra, uint32_t width, uint32_t height);
