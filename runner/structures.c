// Acceleration structures: their sizes, builds and compaction.

#include "runner.h"

static VkAccelerationStructureTypeKHR structure_type(bool is_tlas) {
  return is_tlas ? VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR
                 : VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR;
}

static VkAccelerationStructureGeometryKHR geometry_of(const BuildInput *input) {
  VkAccelerationStructureGeometryKHR geometry = {.sType =
                                                     VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
                                                 .geometryType = input->kind,
                                                 .flags = input->flags};
  if (input->kind == INPUT_KIND_TRIANGLES) {
    geometry.geometry.triangles = (VkAccelerationStructureGeometryTrianglesDataKHR){
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
        .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
        .vertexData.deviceAddress = input->data,
        .vertexStride = 3 * sizeof(float),
        .maxVertex = input->vertex_count - 1,
        .indexType = input->indices ? VK_INDEX_TYPE_UINT32 : VK_INDEX_TYPE_NONE_KHR,
        .indexData.deviceAddress = input->indices,
        .transformData.deviceAddress = input->transform};
  } else if (input->kind == INPUT_KIND_BOXES) {
    geometry.geometry.aabbs = (VkAccelerationStructureGeometryAabbsDataKHR){
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_AABBS_DATA_KHR,
        .data.deviceAddress = input->data,
        .stride = sizeof(VkAabbPositionsKHR)};
  } else {
    geometry.geometry.instances = (VkAccelerationStructureGeometryInstancesDataKHR){
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR,
        .data.deviceAddress = input->data};
  }
  return geometry;
}

static VkAccelerationStructureBuildGeometryInfoKHR build_info(const StructureBuild *build) {
  VkAccelerationStructureGeometryKHR *geometries =
      TEMPORARY(VkAccelerationStructureGeometryKHR, build->inputs.count);
  for (uint32_t i = 0; i < build->inputs.count; i++) geometries[i] = geometry_of(&build->inputs.items[i]);
  VkAccelerationStructureKHR structure = HANDLE(VkAccelerationStructureKHR, build->structure);
  return (VkAccelerationStructureBuildGeometryInfoKHR){
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
      .type = structure_type(build->is_tlas),
      .flags = build->flags,
      .mode = build->is_update ? VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR
                               : VK_BUILD_ACCELERATION_STRUCTURE_MODE_BUILD_KHR,
      .srcAccelerationStructure = build->is_update ? structure : VK_NULL_HANDLE,
      .dstAccelerationStructure = structure,
      .geometryCount = build->inputs.count,
      .pGeometries = geometries,
      .scratchData.deviceAddress = build->scratch};
}

void on_sizes(const SizesRequest *request) {
  StructureSizes *all = TEMPORARY(StructureSizes, request->builds.count);
  for (uint32_t i = 0; i < request->builds.count; i++) {
    const StructureBuild *build = &request->builds.items[i];
    uint32_t *counts = TEMPORARY(uint32_t, build->inputs.count);
    for (uint32_t j = 0; j < build->inputs.count; j++) counts[j] = build->inputs.items[j].primitive_count;
    VkAccelerationStructureBuildGeometryInfoKHR info = build_info(build);
    VkAccelerationStructureBuildSizesInfoKHR sizes = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
    vkGetAccelerationStructureBuildSizesKHR(gpu.device, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR,
                                            &info, counts, &sizes);
    all[i] = (StructureSizes){sizes.accelerationStructureSize,
                              MAX(sizes.buildScratchSize, sizes.updateScratchSize)};
  }
  PUT(reply, SizesReply, .sizes = {all, request->builds.count});
}

void on_create(const CreateRequest *request) {
  StructureHandle *all = TEMPORARY(StructureHandle, request->places.count);
  for (uint32_t i = 0; i < request->places.count; i++) {
    const StructurePlace *place = &request->places.items[i];
    VkAccelerationStructureCreateInfoKHR info = {.sType =
                                                     VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
                                                 .buffer = HANDLE(VkBuffer, request->buffer.handle),
                                                 .offset = place->offset,
                                                 .size = place->size_bytes,
                                                 .type = structure_type(place->is_tlas)};
    VkAccelerationStructureDeviceAddressInfoKHR created = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR};
    CHECK(vkCreateAccelerationStructureKHR, gpu.device, &info, NULL, &created.accelerationStructure);
    all[i] = (StructureHandle){KEY(created.accelerationStructure),
                               vkGetAccelerationStructureDeviceAddressKHR(gpu.device, &created)};
  }
  PUT(reply, CreateReply, .structures = {all, request->places.count});
}

void on_build(const BuildRequest *request) {
  uint32_t count = request->builds.count;
  VkAccelerationStructureBuildGeometryInfoKHR *infos =
      TEMPORARY(VkAccelerationStructureBuildGeometryInfoKHR, count);
  const VkAccelerationStructureBuildRangeInfoKHR **ranges =
      TEMPORARY(const VkAccelerationStructureBuildRangeInfoKHR *, count);
  for (uint32_t i = 0; i < count; i++) {
    const StructureBuild *build = &request->builds.items[i];
    VkAccelerationStructureBuildRangeInfoKHR *own =
        TEMPORARY(VkAccelerationStructureBuildRangeInfoKHR, build->inputs.count);
    for (uint32_t j = 0; j < build->inputs.count; j++)
      own[j].primitiveCount = build->inputs.items[j].primitive_count;
    infos[i] = build_info(build);
    ranges[i] = own;
  }
  begin_work();
  vkCmdBuildAccelerationStructuresKHR(gpu.commands, count, infos, ranges);
  PUT(reply, BuildReply, .ns = finish_work());
}

void on_compacted_sizes(const CompactedSizesRequest *request) {
  uint32_t count = request->structures.count;
  VkAccelerationStructureKHR *structures = TEMPORARY(VkAccelerationStructureKHR, count);
  for (uint32_t i = 0; i < count; i++)
    structures[i] = HANDLE(VkAccelerationStructureKHR, request->structures.items[i]);
  VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                .queryType = VK_QUERY_TYPE_ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR,
                                .queryCount = count};
  VkQueryPool pool;
  CHECK(vkCreateQueryPool, gpu.device, &info, NULL, &pool);
  begin_work();
  vkCmdResetQueryPool(gpu.commands, pool, 0, count);
  vkCmdWriteAccelerationStructuresPropertiesKHR(gpu.commands, count, structures, info.queryType, pool, 0);
  finish_work();
  uint64_t *sizes = TEMPORARY(uint64_t, count);
  CHECK(vkGetQueryPoolResults, gpu.device, pool, 0, count, count * sizeof *sizes, sizes, sizeof *sizes,
        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  vkDestroyQueryPool(gpu.device, pool, NULL);
  PUT(reply, CompactedSizesReply, .sizes = {sizes, count});
}

void on_compact(const CompactRequest *request) {
  begin_work();
  for (uint32_t i = 0; i < request->copies.count; i++) {
    VkCopyAccelerationStructureInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_COPY_ACCELERATION_STRUCTURE_INFO_KHR,
        .src = HANDLE(VkAccelerationStructureKHR, request->copies.items[i].source),
        .dst = HANDLE(VkAccelerationStructureKHR, request->copies.items[i].destination),
        .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_COMPACT_KHR};
    vkCmdCopyAccelerationStructureKHR(gpu.commands, &info);
  }
  PUT(reply, CompactReply, .ns = finish_work());
}

void on_destroy(const DestroyRequest *request) {
  for (uint32_t i = 0; i < request->structures.count; i++)
    vkDestroyAccelerationStructureKHR(gpu.device,
                                      HANDLE(VkAccelerationStructureKHR, request->structures.items[i]), NULL);
  for (uint32_t i = 0; i < request->buffers.count; i++) destroy_buffer(&request->buffers.items[i]);
  PUT(reply, DestroyReply, 0);
}
