#include "common.h"

static Geometry opaque_geometry(VkGeometryTypeKHR type, uint32_t count) {
  return (Geometry){
      .info.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
      .info.geometryType = type,
      .info.flags = VK_GEOMETRY_OPAQUE_BIT_KHR,
      .range.primitiveCount = count,
  };
}

Geometry triangle_geometry(VkDeviceAddress vertices, uint32_t vertex_count, VkDeviceAddress indices,
                           uint32_t count) {
  Geometry geometry = opaque_geometry(VK_GEOMETRY_TYPE_TRIANGLES_KHR, count);
  geometry.info.geometry.triangles = (VkAccelerationStructureGeometryTrianglesDataKHR){
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
      .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
      .vertexData.deviceAddress = vertices,
      .vertexStride = 3 * sizeof(float),
      .maxVertex = vertex_count - 1,
      .indexType = indices ? VK_INDEX_TYPE_UINT32 : VK_INDEX_TYPE_NONE_KHR,
      .indexData.deviceAddress = indices,
  };
  return geometry;
}

Geometry box_geometry(VkDeviceAddress boxes, uint32_t count) {
  Geometry geometry = opaque_geometry(VK_GEOMETRY_TYPE_AABBS_KHR, count);
  geometry.info.geometry.aabbs = (VkAccelerationStructureGeometryAabbsDataKHR){
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_AABBS_DATA_KHR,
      .data.deviceAddress = boxes,
      .stride = sizeof(VkAabbPositionsKHR),
  };
  return geometry;
}

Geometry instance_geometry(VkDeviceAddress instances, uint32_t count) {
  Geometry geometry = opaque_geometry(VK_GEOMETRY_TYPE_INSTANCES_KHR, count);
  geometry.info.flags = 0;
  geometry.info.geometry.instances = (VkAccelerationStructureGeometryInstancesDataKHR){
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR,
      .data.deviceAddress = instances,
  };
  return geometry;
}

VkDeviceAddress structure_address(const Gpu *gpu, VkAccelerationStructureKHR handle) {
  VkAccelerationStructureDeviceAddressInfoKHR info = {
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR,
      .accelerationStructure = handle,
  };
  return EXT(gpu, vkGetAccelerationStructureDeviceAddressKHR)(gpu->device, &info);
}

static void allocate_structure(const Gpu *gpu, Structure *structure, const char *name, VkDeviceSize size) {
  structure->storage = buffer_create(gpu, name, size, VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR,
                                     IN_DEVICE_MEMORY);
  VkAccelerationStructureCreateInfoKHR info = {
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
      .buffer = structure->storage.handle,
      .size = size,
      .type = structure->type,
  };
  CHECK(EXT(gpu, vkCreateAccelerationStructureKHR)(gpu->device, &info, NULL, &structure->handle));
  name_object(gpu, VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR, (uint64_t)structure->handle, name);
  structure->address = structure_address(gpu, structure->handle);
}

Structure structure_create(const Gpu *gpu, const char *name, VkBuildAccelerationStructureFlagsKHR flags,
                           const Geometry *geometries, uint32_t count) {
  if (count > MAX_GEOMETRIES) fail("A structure can hold %d geometries.", MAX_GEOMETRIES);
  bool is_top = count > 0 && geometries[0].info.geometryType == VK_GEOMETRY_TYPE_INSTANCES_KHR;
  Structure structure = {
      .type = is_top ? VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR
                     : VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR,
      .flags = flags,
      .geometry_count = count,
  };
  uint32_t primitive_counts[MAX_GEOMETRIES] = {0};
  for (uint32_t i = 0; i < count; i++) {
    structure.geometries[i] = geometries[i].info;
    structure.ranges[i] = geometries[i].range;
    primitive_counts[i] = geometries[i].range.primitiveCount;
  }
  VkAccelerationStructureBuildGeometryInfoKHR info = structure_build_info(gpu, &structure, MODE_BUILD);
  VkAccelerationStructureBuildSizesInfoKHR sizes = {
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR,
  };
  EXT(gpu, vkGetAccelerationStructureBuildSizesKHR)(
      gpu->device, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &info, primitive_counts, &sizes);
  allocate_structure(gpu, &structure, name, sizes.accelerationStructureSize);

  VkDeviceSize scratch_bytes =
      sizes.buildScratchSize > sizes.updateScratchSize ? sizes.buildScratchSize : sizes.updateScratchSize;
  scratch_bytes += gpu->structures.minAccelerationStructureScratchOffsetAlignment;
  structure.scratch =
      buffer_create(gpu, "scratch", scratch_bytes, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, IN_DEVICE_MEMORY);
  return structure;
}

VkAccelerationStructureBuildGeometryInfoKHR structure_build_info(const Gpu *gpu, const Structure *structure,
                                                                 VkBuildAccelerationStructureModeKHR mode) {
  return (VkAccelerationStructureBuildGeometryInfoKHR){
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
      .type = structure->type,
      .flags = structure->flags,
      .mode = mode,
      .srcAccelerationStructure = mode == MODE_UPDATE ? structure->handle : VK_NULL_HANDLE,
      .dstAccelerationStructure = structure->handle,
      .geometryCount = structure->geometry_count,
      .pGeometries = structure->geometries,
      .scratchData.deviceAddress = align_up(structure->scratch.address,
                                            gpu->structures.minAccelerationStructureScratchOffsetAlignment),
  };
}

void structures_build(const Gpu *gpu, VkCommandBuffer commands, const Structure *structures, uint32_t count,
                      VkBuildAccelerationStructureModeKHR mode) {
  if (count > MAX_BATCH) fail("One call can build %d structures.", MAX_BATCH);
  VkAccelerationStructureBuildGeometryInfoKHR infos[MAX_BATCH];
  const VkAccelerationStructureBuildRangeInfoKHR *ranges[MAX_BATCH];
  for (uint32_t i = 0; i < count; i++) {
    infos[i] = structure_build_info(gpu, &structures[i], mode);
    ranges[i] = structures[i].ranges;
  }
  EXT(gpu, vkCmdBuildAccelerationStructuresKHR)(commands, count, infos, ranges);
  full_barrier(commands);
}

static VkDeviceSize compacted_size(const Gpu *gpu, const Structure *structure) {
  VkQueryPoolCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
      .queryType = VK_QUERY_TYPE_ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR,
      .queryCount = 1,
  };
  VkQueryPool pool;
  CHECK(vkCreateQueryPool(gpu->device, &info, NULL, &pool));
  VkCommandBuffer commands = commands_begin(gpu);
  vkCmdResetQueryPool(commands, pool, 0, 1);
  EXT(gpu, vkCmdWriteAccelerationStructuresPropertiesKHR)(commands, 1, &structure->handle, info.queryType,
                                                          pool, 0);
  commands_run(gpu, commands);
  VkDeviceSize size;
  CHECK(vkGetQueryPoolResults(gpu->device, pool, 0, 1, sizeof size, &size, sizeof size,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
  vkDestroyQueryPool(gpu->device, pool, NULL);
  return size;
}

void structure_compact(const Gpu *gpu, Structure *structure, const char *name) {
  Structure original = *structure;
  structure->scratch = (Buffer){0};
  allocate_structure(gpu, structure, name, compacted_size(gpu, &original));
  VkCopyAccelerationStructureInfoKHR copy = {
      .sType = VK_STRUCTURE_TYPE_COPY_ACCELERATION_STRUCTURE_INFO_KHR,
      .src = original.handle,
      .dst = structure->handle,
      .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_COMPACT_KHR,
  };
  VkCommandBuffer commands = commands_begin(gpu);
  EXT(gpu, vkCmdCopyAccelerationStructureKHR)(commands, &copy);
  commands_run(gpu, commands);
  structure_destroy(gpu, &original);
}

void structure_destroy(const Gpu *gpu, Structure *structure) {
  EXT(gpu, vkDestroyAccelerationStructureKHR)(gpu->device, structure->handle, NULL);
  buffer_destroy(gpu, &structure->storage);
  buffer_destroy(gpu, &structure->scratch);
  *structure = (Structure){0};
}
