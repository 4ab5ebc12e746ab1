// Structures of kinds that lavapipe lacks, and the mock stands in for.
#include "zoo.h"

#include "../../../layer/base/newer.h"

enum { MICROMAP_BYTES = 4096, MICROMAP_ALIGNMENT = 256 };

static Buffer device_buffer(Zoo *zoo, VkBufferUsageFlags usage) {
  return zoo_own_buffer(zoo, buffer_create(&zoo->gpu, NULL, 1 << 20, usage, IN_DEVICE_MEMORY));
}

static void trace_over_leaf(Zoo *zoo, VkCommandBuffer commands, const void *opacity) {
  Geometry geometries[] = {{zoo->wall.geometries[0], zoo->wall.ranges[0]}};
  geometries->info.geometry.triangles.pNext = opacity;
  Structure blas = structure_create(&zoo->gpu, "leaf", 0, geometries, 1);
  full_barrier(commands);
  zoo_build(zoo, commands, &blas);
  trace_over(zoo, commands, (const Structure *[]){&zoo->wall, &blas, &zoo->wall});
  structure_destroy(&zoo->gpu, &blas);
}

static VkMicromapEXT create_micromap(Zoo *zoo, const char *name) {
  VkMicromapCreateInfoEXT info = {STYPE(MICROMAP_CREATE_INFO_EXT), .size = MICROMAP_BYTES,
                                  .buffer =
                                      device_buffer(zoo, VK_BUFFER_USAGE_MICROMAP_STORAGE_BIT_EXT).handle};
  VkMicromapEXT micromap;
  CHECK(EXT(&zoo->gpu, vkCreateMicromapEXT)(zoo->gpu.device, &info, NULL, &micromap));
  name_object(&zoo->gpu, VK_OBJECT_TYPE_MICROMAP_EXT, (uint64_t)micromap, name);
  return OWN(zoo, EXT(&zoo->gpu, vkDestroyMicromapEXT), micromap);
}

static VkDeviceAddress micromap_input(Zoo *zoo, const void *data, size_t bytes) {
  Buffer buffer = zoo_own_buffer(zoo, buffer_create(&zoo->gpu, NULL, bytes + MICROMAP_ALIGNMENT,
                                                    VK_BUFFER_USAGE_MICROMAP_BUILD_INPUT_READ_ONLY_BIT_EXT,
                                                    IN_HOST_MEMORY));
  VkDeviceAddress address = align_up(buffer.address, MICROMAP_ALIGNMENT);
  memcpy((char *)buffer.mapped + (address - buffer.address), data, bytes);
  return address;
}

// One opaque triangle. The leaf uses a copy.
static void micromap(Zoo *zoo) {
  const VkMicromapUsageEXT usage = {1, 0, VK_OPACITY_MICROMAP_FORMAT_2_STATE_EXT};
  const VkMicromapTriangleEXT triangle = {0, 0, VK_OPACITY_MICROMAP_FORMAT_2_STATE_EXT};
  VkMicromapBuildInfoEXT build = {
      STYPE(MICROMAP_BUILD_INFO_EXT),
      .flags = VK_BUILD_MICROMAP_PREFER_FAST_TRACE_BIT_EXT,
      .dstMicromap = create_micromap(zoo, "original"),
      .usageCountsCount = 1,
      .pUsageCounts = &usage,
      .data.deviceAddress = micromap_input(zoo, &(uint32_t){1}, 4),
      .scratchData.deviceAddress =
          align_up(device_buffer(zoo, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT).address, MICROMAP_ALIGNMENT),
      .triangleArray.deviceAddress = micromap_input(zoo, &triangle, sizeof triangle),
      .triangleArrayStride = sizeof triangle};
  VkCopyMicromapInfoEXT copy = {STYPE(COPY_MICROMAP_INFO_EXT), .src = build.dstMicromap,
                                .dst = create_micromap(zoo, "holes")};
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(&zoo->gpu, vkCmdBuildMicromapsEXT)(commands, 1, &build);
  full_barrier(commands);
  EXT(&zoo->gpu, vkCmdCopyMicromapEXT)(commands, &copy);
  trace_over_leaf(zoo, commands,
                  &(VkAccelerationStructureTrianglesOpacityMicromapEXT){
                      STYPE(ACCELERATION_STRUCTURE_TRIANGLES_OPACITY_MICROMAP_EXT),
                      .indexType = VK_INDEX_TYPE_UINT32, .indexStride = 4,
                      .indexBuffer.deviceAddress = zoo_buffer(zoo, &(uint32_t){0}, 4, BUILD_INPUT).address,
                      .usageCountsCount = 1, .pUsageCounts = &usage, .micromap = copy.dst});
}

// It is generic, as vkd3d-proton makes it, and its build has no ranges. Only the mock can run this.
static VkAccelerationStructureKHR build_without_ranges(Zoo *zoo, VkCommandBuffer commands, uint32_t type) {
  Structure host = {.type = VK_ACCELERATION_STRUCTURE_TYPE_GENERIC_KHR,
                    .storage = device_buffer(zoo, VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR)};
  VkAccelerationStructureGeometryKHR geometry = {STYPE(ACCELERATION_STRUCTURE_GEOMETRY_KHR),
                                                 .geometryType = type};
  VkAccelerationStructureBuildGeometryInfoKHR info = {
      STYPE(ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR),
      .type = type,
      .flags = FAST_TRACE,
      .dstAccelerationStructure = place_in(zoo, &host, &host, host.storage.size, "holes").handle,
      .geometryCount = 1,
      .pGeometries = &geometry};
  EXT(&zoo->gpu, vkCmdBuildAccelerationStructuresKHR)
  (commands, 1, &info, (const VkAccelerationStructureBuildRangeInfoKHR *[]){NULL});
  return info.dstAccelerationStructure;
}

static void micromap_structure(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  trace_over_leaf(
      zoo, commands,
      &(VkAccelerationStructureTrianglesOpacityMicromapKHR){
          STYPE(ACCELERATION_STRUCTURE_TRIANGLES_OPACITY_MICROMAP_KHR), .indexType = VK_INDEX_TYPE_NONE_KHR,
          .micromap =
              build_without_ranges(zoo, commands, VK_ACCELERATION_STRUCTURE_TYPE_OPACITY_MICROMAP_KHR)});
}

static void build_aside(Zoo *zoo, uint32_t type) {
  VkCommandBuffer commands = zoo_begin(zoo);
  build_without_ranges(zoo, commands, type);
  zoo_trace(zoo, commands, B);
  commands_run(&zoo->gpu, commands);
}

static void unknown_build(Zoo *zoo) {
  build_aside(zoo, 1000999000);
}

// The extension is off, so the driver must get no question about the micromap.
static void micromap_unasked(Zoo *zoo) {
  build_aside(zoo, VK_ACCELERATION_STRUCTURE_TYPE_OPACITY_MICROMAP_KHR);
}

// One instance of each layout, which stand as usual at time 0.
static void trace_over_motion(Zoo *zoo, bool by_pointers) {
  enum { STRIDE = 160, DEPTH = 5 };
  const VkDeviceAddress wall = zoo->wall.address;
  const VkAccelerationStructureMotionInstanceNV instances[MAX_INSTANCES] = {
      {VK_ACCELERATION_STRUCTURE_MOTION_INSTANCE_TYPE_STATIC_NV,
       .data.staticInstance = wall_instance(&zoo->wall, 0, DEPTH)},
      {VK_ACCELERATION_STRUCTURE_MOTION_INSTANCE_TYPE_MATRIX_MOTION_NV,
       .data.matrixMotionInstance = {wall_instance(NULL, 1, DEPTH).transform,
                                     wall_instance(NULL, 1, 9).transform, .mask = 0xff,
                                     .accelerationStructureReference = wall}},
      // Half a turn about z undoes the mirroring.
      {VK_ACCELERATION_STRUCTURE_MOTION_INSTANCE_TYPE_SRT_MOTION_NV,
       .data.srtMotionInstance = {{.sx = -1, .sy = -1, .sz = 1, .pvx = 10, .qz = 1, .tx = 210, .tz = DEPTH},
                                  {.sx = 1, .sy = 1, .sz = 1, .qw = 1, .tx = 300},
                                  .mask = 0xff,
                                  .accelerationStructureReference = wall}}};
  char bytes[MAX_INSTANCES][STRIDE] = {0};
  for (uint32_t i = 0; i < MAX_INSTANCES; i++) {
    if (by_pointers) memcpy(bytes[i], &instances[i].data, sizeof instances[i].data);
    else memcpy(bytes[i], &instances[i], sizeof instances[i]);
  }
  VkDeviceAddress address = zoo_buffer(zoo, bytes, sizeof bytes, BUILD_INPUT).address,
                  pointers[MAX_INSTANCES];
  for (uint32_t i = 0; i < MAX_INSTANCES; i++) pointers[i] = address + i * STRIDE + instances[i].type;
  if (by_pointers) address = zoo_buffer(zoo, pointers, sizeof pointers, BUILD_INPUT).address;

  Structure tlas = zoo->scenes[A].tlas;
  tlas.flags = VK_BUILD_ACCELERATION_STRUCTURE_MOTION_BIT_NV;
  tlas.geometries[0].geometry.instances.data.deviceAddress = address;
  tlas.geometries[0].geometry.instances.arrayOfPointers = by_pointers;
  tlas.ranges[0].primitiveCount = MAX_INSTANCES;
  tlas.scratch = device_buffer(zoo, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  VkAccelerationStructureMotionInfoNV motion = {STYPE(ACCELERATION_STRUCTURE_MOTION_INFO_NV),
                                                .maxInstances = MAX_INSTANCES};
  Buffer storage = device_buffer(zoo, VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR);
  VkAccelerationStructureCreateInfoKHR info = {STYPE(ACCELERATION_STRUCTURE_CREATE_INFO_KHR),
                                               .pNext = &motion,
                                               .createFlags = VK_ACCELERATION_STRUCTURE_CREATE_MOTION_BIT_NV,
                                               .buffer = storage.handle,
                                               .size = storage.size,
                                               .type = tlas.type};
  CHECK(EXT(&zoo->gpu, vkCreateAccelerationStructureKHR)(zoo->gpu.device, &info, NULL, &tlas.handle));
  OWN(zoo, EXT(&zoo->gpu, vkDestroyAccelerationStructureKHR), tlas.handle);
  name_object(&zoo->gpu, VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR, (uint64_t)tlas.handle, "moving");
  zoo_write_slot(zoo, zoo->set, A, &tlas);
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_build(zoo, commands, &tlas);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

static void motion_instances(Zoo *zoo) {
  trace_over_motion(zoo, false);
}

static void motion_pointers(Zoo *zoo) {
  trace_over_motion(zoo, true);
}

// The mock builds nothing, so the instance points to zeros in a buffer of no special kind.
static void clusters(Zoo *zoo) {
  static const char zeros[1 << 12];
  Structure blas = {.address =
                        zoo_buffer(zoo, zeros, sizeof zeros, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT).address};
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(&zoo->gpu, vkCmdBuildClusterAccelerationStructureIndirectNV)(commands, NULL);
  trace_over(zoo, commands, (const Structure *[]){&zoo->wall, &blas, &zoo->wall});
}

static void unused_extensions(Zoo *zoo) {
  zoo_trace_now(zoo, B);
}

static VkPhysicalDeviceOpacityMicromapFeaturesEXT micromap_features = {
    STYPE(PHYSICAL_DEVICE_OPACITY_MICROMAP_FEATURES_EXT), .micromap = VK_TRUE};
static VkPhysicalDeviceRayTracingMotionBlurFeaturesNV motion_features = {
    STYPE(PHYSICAL_DEVICE_RAY_TRACING_MOTION_BLUR_FEATURES_NV), .rayTracingMotionBlur = VK_TRUE};

#define WITH_MOTION                                                                                          \
  .tracer = BY_PIPELINE, .extensions = {VK_NV_RAY_TRACING_MOTION_BLUR_EXTENSION_NAME},                       \
  .features = &motion_features, .pipeline_flags = VK_PIPELINE_CREATE_RAY_TRACING_ALLOW_MOTION_BIT_NV

const Case extension_cases[] = {
    {"micromap", micromap, .extensions = {VK_EXT_OPACITY_MICROMAP_EXTENSION_NAME},
     .features = &micromap_features},
    {"micromap-structure", micromap_structure, .extensions = {"VK_KHR_opacity_micromap"}},
    {"micromap-unasked", .run = micromap_unasked},
    {"unknown-build", .run = unknown_build},
    {"motion-instances", motion_instances, WITH_MOTION},
    {"motion-pointers", motion_pointers, WITH_MOTION},
    {"clusters", .run = clusters},
    {"unused-extensions", unused_extensions,
     .extensions = {VK_EXT_OPACITY_MICROMAP_EXTENSION_NAME, VK_NV_RAY_TRACING_MOTION_BLUR_EXTENSION_NAME}},
    {0},
};
