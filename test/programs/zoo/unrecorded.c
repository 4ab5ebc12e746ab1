// What a capture cannot record, and must name. Each case also traces rays that must still be recorded.
#include "zoo.h"

#include <stdlib.h>

enum { SERIALISED_BYTES = 1 << 16, SERIALISED_ALIGNMENT = 256 };

static void deserialised(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  Buffer bytes =
      zoo_own_buffer(zoo, buffer_create(gpu, "serialised", SERIALISED_BYTES,
                                        BUILD_INPUT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, IN_DEVICE_MEMORY));
  VkDeviceAddress address = align_up(bytes.address, SERIALISED_ALIGNMENT);
  VkCopyAccelerationStructureToMemoryInfoKHR save = {
      STYPE(COPY_ACCELERATION_STRUCTURE_TO_MEMORY_INFO_KHR), .src = zoo->wall.handle,
      .dst.deviceAddress = address, .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_SERIALIZE_KHR};
  Structure loaded = build_second_wall(zoo, "replaced");
  VkCopyMemoryToAccelerationStructureInfoKHR load = {
      STYPE(COPY_MEMORY_TO_ACCELERATION_STRUCTURE_INFO_KHR), .src.deviceAddress = address,
      .dst = loaded.handle, .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_DESERIALIZE_KHR};
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(gpu, vkCmdCopyAccelerationStructureToMemoryKHR)(commands, &save);
  full_barrier(commands);
  EXT(gpu, vkCmdCopyMemoryToAccelerationStructureKHR)(commands, &load);
  full_barrier(commands);
  trace_over(zoo, commands, (const Structure *[]){&zoo->wall, &loaded, &zoo->wall});
  structure_destroy(gpu, &loaded);
}

static void shader_object(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  VkShaderCreateInfoEXT info = {STYPE(SHADER_CREATE_INFO_EXT),
                                .stage = query_comp.stage,
                                .codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT,
                                .codeSize = query_comp.size,
                                .pCode = query_comp.words,
                                .pName = "main",
                                .setLayoutCount = 1,
                                .pSetLayouts = &zoo->set_layout,
                                .pushConstantRangeCount = 1,
                                .pPushConstantRanges =
                                    &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, sizeof(Arguments)}};
  VkShaderEXT shader;
  CHECK(EXT(gpu, vkCreateShadersEXT)(gpu->device, 1, &info, NULL, &shader));
  OWN(zoo, EXT(gpu, vkDestroyShaderEXT), shader);
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, B);
  EXT(gpu, vkCmdBindShadersEXT)(commands, 1, &info.stage, &shader);
  zoo_trace(zoo, commands, A);
  commands_run(gpu, commands);
}

static void indirect_build(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  Structure blas = build_second_wall(zoo, "replaced");
  VkAccelerationStructureBuildGeometryInfoKHR info = structure_build_info(gpu, &blas, MODE_BUILD);
  Buffer range = zoo_buffer(zoo, blas.ranges, sizeof *blas.ranges, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
  const uint32_t stride = sizeof *blas.ranges, *most = &blas.ranges[0].primitiveCount;
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(gpu, vkCmdBuildAccelerationStructuresIndirectKHR)(commands, 1, &info, &range.address, &stride, &most);
  full_barrier(commands);
  trace_over(zoo, commands, (const Structure *[]){&zoo->wall, &blas, &zoo->wall});
  structure_destroy(gpu, &blas);
}

static void host_build(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  Structure model = zoo->wall;
  model.storage = zoo_own_buffer(zoo, buffer_create(gpu, NULL, model.storage.size,
                                                    VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR,
                                                    IN_HOST_MEMORY));
  Structure blas = place_in(zoo, &model, &model, model.storage.size, "on the host");
  blas.geometries[0].geometry.triangles.vertexData.hostAddress = WALL_CORNERS;
  VkAccelerationStructureBuildGeometryInfoKHR info = structure_build_info(gpu, &blas, MODE_BUILD);
  info.scratchData.hostAddress = allocate_zeroed(1, blas.scratch.size);
  const VkAccelerationStructureBuildRangeInfoKHR *ranges = blas.ranges;
  CHECK(EXT(gpu, vkBuildAccelerationStructuresKHR)(gpu->device, VK_NULL_HANDLE, 1, &info, &ranges));
  free(info.scratchData.hostAddress);
  zoo_trace_now(zoo, B);
}

// The mock writes nothing, and no ray comes near the instance.
static void written_on_host(Zoo *zoo, bool is_deserialised) {
  const Gpu *gpu = &zoo->gpu;
  Geometry geometry = {zoo->wall.geometries[0], zoo->wall.ranges[0]};
  Structure blas = structure_create(gpu, "replaced", 0, &geometry, 1);
  static _Alignas(16) char serialised[16];
  VkCopyMemoryToAccelerationStructureInfoKHR load = {
      STYPE(COPY_MEMORY_TO_ACCELERATION_STRUCTURE_INFO_KHR), .src.hostAddress = serialised,
      .dst = blas.handle, .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_DESERIALIZE_KHR};
  VkCopyAccelerationStructureInfoKHR copy = {STYPE(COPY_ACCELERATION_STRUCTURE_INFO_KHR),
                                             .src = zoo->wall.handle, .dst = blas.handle};
  CHECK(is_deserialised ? EXT(gpu, vkCopyMemoryToAccelerationStructureKHR)(gpu->device, NULL, &load)
                        : EXT(gpu, vkCopyAccelerationStructureKHR)(gpu->device, NULL, &copy));
  trace_over(zoo, zoo_begin(zoo), (const Structure *[]){&zoo->wall, &blas, &zoo->wall});
  structure_destroy(gpu, &blas);
}

static void host_copy(Zoo *zoo) {
  written_on_host(zoo, false);
}

static void host_deserialised(Zoo *zoo) {
  written_on_host(zoo, true);
}

static void trace_first_with(Zoo *zoo, const Shader *raygen) {
  zoo_use_groups(zoo, (ShaderGroup[]){{.general = raygen}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
  zoo_trace_now(zoo, A);
  zoo_use_usual_pipeline(zoo);
  zoo_trace_now(zoo, B);
}

static void hit_objects(Zoo *zoo) {
  zoo_use_groups(zoo,
                 (ShaderGroup[]){{.general = &hit_object_reused_rgen}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
  zoo_trace_now(zoo, C);
  trace_first_with(zoo, &hit_object_rgen);
}

static void motion(Zoo *zoo) {
  trace_first_with(zoo, &motion_rgen);
}

static VkPhysicalDeviceShaderObjectFeaturesEXT object_features = {
    STYPE(PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT), .shaderObject = VK_TRUE};
static VkPhysicalDeviceRayTracingInvocationReorderFeaturesNV reorder_features = {
    STYPE(PHYSICAL_DEVICE_RAY_TRACING_INVOCATION_REORDER_FEATURES_NV),
    .rayTracingInvocationReorder = VK_TRUE};
static VkPhysicalDeviceRayTracingMotionBlurFeaturesNV motion_features = {
    STYPE(PHYSICAL_DEVICE_RAY_TRACING_MOTION_BLUR_FEATURES_NV), .rayTracingMotionBlur = VK_TRUE};

const Case unrecorded_cases[] = {
    {"deserialised", .run = deserialised},
    {"shader-object", shader_object, BY_QUERY, .extensions = {VK_EXT_SHADER_OBJECT_EXTENSION_NAME},
     .features = &object_features},
    {"indirect-build", indirect_build, .structures.accelerationStructureIndirectBuild = VK_TRUE},
    {"host-build", host_build, .structures.accelerationStructureHostCommands = VK_TRUE},
    {"host-copy", host_copy, .structures.accelerationStructureHostCommands = VK_TRUE},
    {"host-deserialised", host_deserialised, .structures.accelerationStructureHostCommands = VK_TRUE},
    {"hit-objects", hit_objects, BY_PIPELINE, .own_pipeline = true,
     .extensions = {VK_NV_RAY_TRACING_INVOCATION_REORDER_EXTENSION_NAME}, .features = &reorder_features},
    {"motion", motion, BY_PIPELINE, .own_pipeline = true,
     .extensions = {VK_NV_RAY_TRACING_MOTION_BLUR_EXTENSION_NAME}, .features = &motion_features,
     .pipeline_flags = VK_PIPELINE_CREATE_RAY_TRACING_ALLOW_MOTION_BIT_NV},
    {0},
};
