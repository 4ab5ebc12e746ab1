// Acceleration structures. A build's inputs are copied on the GPU right before it, which is the only
// moment at which they are sure to be what the build reads.

#include "commands/recording.h"

static void report_structure(Device *device, VkAccelerationStructureKHR structure,
                             VkAccelerationStructureTypeKHR type, VkDeviceSize size, VkBuffer buffer,
                             bool has_address) {
  VkAccelerationStructureDeviceAddressInfoKHR which = {
      VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR, NULL, structure};
  VkDeviceAddress address =
      has_address ? device->vk.GetAccelerationStructureDeviceAddressKHR(device->handle, &which) : 0;
  Allocation allocation = allocation_of(device, buffer);
  if (type == VK_ACCELERATION_STRUCTURE_TYPE_GENERIC_KHR) device->has_generic_structures = true;
  Bytes *out = link_begin(&device->link, MESSAGE_STRUCTURE_CREATED);
  put_u64(out, KEY(structure));
  put_u64(out, address);
  put_u64(out, size);
  put_u32(out, type);
  put_u64(out, allocation.id);
  put_u64(out, allocation.size);
  link_end(&device->link);
}

static VKAPI_ATTR VkResult VKAPI_CALL
CreateAccelerationStructureKHR(VkDevice handle, const VkAccelerationStructureCreateInfoKHR *info,
                               const VkAllocationCallbacks *allocator, VkAccelerationStructureKHR *created) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateAccelerationStructureKHR(handle, info, allocator, created);
  if (result == VK_SUCCESS)
    report_structure(device, *created, info->type, info->size, info->buffer,
                     has_device_address(device, info->buffer));
  return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
CreateAccelerationStructure2KHR(VkDevice handle, const VkAccelerationStructureCreateInfo2KHR *info,
                                const VkAllocationCallbacks *allocator, VkAccelerationStructureKHR *created) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateAccelerationStructure2KHR(handle, info, allocator, created);
  VkBuffer buffer = find_buffer_range(device, info->addressRange.address, 1).buffer;
  if (result == VK_SUCCESS)
    report_structure(device, *created, info->type, info->addressRange.size, buffer, true);
  return result;
}

// Drivers answer even where the buffer lacks the usage that would let the layer ask.
static VKAPI_ATTR VkDeviceAddress VKAPI_CALL GetAccelerationStructureDeviceAddressKHR(
    VkDevice handle, const VkAccelerationStructureDeviceAddressInfoKHR *info) {
  Device *device = device_of(handle);
  VkDeviceAddress address = device->vk.GetAccelerationStructureDeviceAddressKHR(handle, info);
  Bytes *out = link_begin(&device->link, MESSAGE_STRUCTURE_ADDRESS);
  put_u64(out, KEY(info->accelerationStructure));
  put_u64(out, address);
  link_end(&device->link);
  return address;
}

static VKAPI_ATTR void VKAPI_CALL DestroyAccelerationStructureKHR(VkDevice handle,
                                                                  VkAccelerationStructureKHR structure,
                                                                  const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  // The host must hear of the work that used it first.
  drain_finished(device);
  link_tell(&device->link, MESSAGE_STRUCTURE_DESTROYED, KEY(structure));
  device->vk.DestroyAccelerationStructureKHR(handle, structure, allocator);
}

// The geometries of a call often share one large vertex buffer, which is then copied once.
typedef struct {
  Recording *recording;
  struct {
    VkDeviceAddress address;
    Region region;
  } recent[16];
  size_t count;
} Inputs;

static void put_input(Inputs *inputs, VkDeviceAddress address, VkDeviceSize size) {
  Recording *recording = inputs->recording;
  BufferRange range =
      address && size ? find_buffer_range(recording->device, address, size) : (BufferRange){0};
  for (size_t i = 0; range.size && i < MIN(inputs->count, COUNT_OF(inputs->recent)); i++) {
    VkDeviceAddress start = inputs->recent[i].address;
    Region known = inputs->recent[i].region;
    if (address >= start && address + range.size <= start + known.size) {
      put_region(&recording->commands, (Region){known.offset + (address - start), range.size});
      return;
    }
  }
  Region region = stash_range(recording, range);
  put_region(&recording->commands, region);
  if (region.size <= sizeof(VkTransformMatrixKHR)) return;
  size_t slot = inputs->count++ % COUNT_OF(inputs->recent);
  inputs->recent[slot].address = address;
  inputs->recent[slot].region = region;
}

// The widest format that a driver may accept for a vertex, four doubles.
enum { MAX_VERTEX_BYTES = 32, FEW_TRIANGLES = 64 };

static void put_triangles(Inputs *inputs, const VkAccelerationStructureGeometryTrianglesDataKHR *data,
                          const VkAccelerationStructureBuildRangeInfoKHR *range) {
  bool indexed = data->indexType != VK_INDEX_TYPE_NONE_KHR;
  VkDeviceSize corners = (VkDeviceSize)range->primitiveCount * 3;
  VkDeviceSize vertex_count = indexed ? (VkDeviceSize)data->maxVertex + 1 : corners;
  // Most drivers ignore maxVertex, so programs get away with one that is far too small.
  if (range->primitiveCount <= FEW_TRIANGLES || vertex_count < range->primitiveCount / 4)
    vertex_count = MAX(vertex_count, corners);
  VkDeviceAddress vertices = data->vertexData.deviceAddress + (indexed ? 0 : range->primitiveOffset);
  VkDeviceAddress indices = indexed ? data->indexData.deviceAddress + range->primitiveOffset : 0;
  VkDeviceAddress transform =
      data->transformData.deviceAddress ? data->transformData.deviceAddress + range->transformOffset : 0;

  Bytes *out = &inputs->recording->commands;
  put_u32(out, data->vertexFormat);
  put_u64(out, data->vertexStride);
  put_u32(out, data->maxVertex);
  put_u32(out, range->firstVertex);
  put_u32(out, data->indexType);
  put_u64(out, vertices);
  put_u64(out, indices);
  put_u64(out, transform);
  VkDeviceSize vertex_bytes = corners ? (vertex_count - 1) * data->vertexStride + MAX_VERTEX_BYTES : 0;
  put_input(inputs, vertices + range->firstVertex * data->vertexStride, vertex_bytes);
  put_input(inputs, indices, corners * (data->indexType == VK_INDEX_TYPE_UINT16 ? 2 : 4));
  put_input(inputs, transform, sizeof(VkTransformMatrixKHR));
}

static void put_geometry(Inputs *inputs, const VkAccelerationStructureGeometryKHR *geometry,
                         const VkAccelerationStructureBuildRangeInfoKHR *range) {
  Bytes *out = &inputs->recording->commands;
  const VkAccelerationStructureGeometryDataKHR *data = &geometry->geometry;
  VkDeviceSize count = range->primitiveCount;
  put_u32(out, geometry->geometryType);
  put_u32(out, geometry->flags);
  put_u32(out, range->primitiveCount);
  if (geometry->geometryType == VK_GEOMETRY_TYPE_TRIANGLES_KHR) {
    put_u32(out, data->triangles.pNext != NULL);
    put_triangles(inputs, &data->triangles, range);
  } else if (geometry->geometryType == VK_GEOMETRY_TYPE_AABBS_KHR) {
    VkDeviceAddress boxes = data->aabbs.data.deviceAddress + range->primitiveOffset;
    put_u64(out, boxes);
    put_u64(out, data->aabbs.stride);
    put_input(inputs, boxes, count ? (count - 1) * data->aabbs.stride + sizeof(VkAabbPositionsKHR) : 0);
  } else if (geometry->geometryType == VK_GEOMETRY_TYPE_INSTANCES_KHR) {
    VkDeviceAddress instances = data->instances.data.deviceAddress + range->primitiveOffset;
    put_u64(out, instances);
    if (data->instances.arrayOfPointers)
      put_region(out, stash_pointed_instances(inputs->recording, instances, range->primitiveCount));
    else put_input(inputs, instances, count * sizeof(VkAccelerationStructureInstanceKHR));
  }
}

static void put_build(Inputs *inputs, const VkAccelerationStructureBuildGeometryInfoKHR *info,
                      const VkAccelerationStructureBuildRangeInfoKHR *ranges) {
  Device *device = inputs->recording->device;
  uint32_t *counts = allocate(info->geometryCount * sizeof *counts);
  for (uint32_t i = 0; i < info->geometryCount; i++) counts[i] = ranges[i].primitiveCount;
  VkAccelerationStructureBuildSizesInfoKHR sizes = {
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
  device->vk.GetAccelerationStructureBuildSizesKHR(
      device->handle, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, info, counts, &sizes);
  free(counts);

  bool is_update = info->mode == VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR;
  Bytes *out = &inputs->recording->commands;
  put_u32(out, info->type);
  put_u32(out, info->flags);
  put_u64(out, is_update ? KEY(info->srcAccelerationStructure) : 0);
  put_u64(out, KEY(info->dstAccelerationStructure));
  put_u64(out, sizes.accelerationStructureSize);
  put_u64(out, info->scratchData.deviceAddress);
  put_u64(out, is_update ? sizes.updateScratchSize : sizes.buildScratchSize);
  put_u32(out, info->geometryCount);
  for (uint32_t i = 0; i < info->geometryCount; i++) {
    put_geometry(inputs, info->pGeometries ? &info->pGeometries[i] : info->ppGeometries[i], &ranges[i]);
  }
}

static VKAPI_ATTR void VKAPI_CALL CmdBuildAccelerationStructuresKHR(
    VkCommandBuffer commands, uint32_t count, const VkAccelerationStructureBuildGeometryInfoKHR *infos,
    const VkAccelerationStructureBuildRangeInfoKHR *const *ranges) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  Bytes *out = begin_command(recording, COMMAND_BUILD);
  if (recording->state.active) {
    Inputs inputs = {.recording = recording};
    put_u32(out, count);
    full_barrier(device, commands);
    for (uint32_t i = 0; i < count; i++) put_build(&inputs, &infos[i], ranges[i]);
    full_barrier(device, commands);
  }
  put_u32(out, write_timestamp(recording));
  device->vk.CmdBuildAccelerationStructuresKHR(commands, count, infos, ranges);
  put_u32(out, write_timestamp(recording));
}

// The caller ends the command with a timestamp. Without a source, the target's content becomes unknown.
static Recording *start_copy(VkCommandBuffer commands, VkAccelerationStructureKHR source,
                             VkAccelerationStructureKHR target, VkCopyAccelerationStructureModeKHR mode) {
  Recording *recording = recording_of(commands);
  Bytes *out = begin_command(recording, COMMAND_COPY_STRUCTURE);
  put_u64(out, KEY(source));
  put_u64(out, KEY(target));
  bool compacts = mode == VK_COPY_ACCELERATION_STRUCTURE_MODE_COMPACT_KHR;
  put_u32(out, compacts);
  // A generic structure's own size may be that of the rest of its buffer.
  bool needs_size = compacts && recording->device->has_generic_structures;
  put_region(out, needs_size ? stash_compacted_size(recording, source) : (Region){0});
  put_u32(out, write_timestamp(recording));
  return recording;
}

static VKAPI_ATTR void VKAPI_CALL
CmdCopyAccelerationStructureKHR(VkCommandBuffer commands, const VkCopyAccelerationStructureInfoKHR *info) {
  Recording *recording = start_copy(commands, info->src, info->dst, info->mode);
  recording->device->vk.CmdCopyAccelerationStructureKHR(commands, info);
  put_u32(&recording->commands, write_timestamp(recording));
}

static VKAPI_ATTR void VKAPI_CALL CmdBuildAccelerationStructuresIndirectKHR(
    VkCommandBuffer commands, uint32_t count, const VkAccelerationStructureBuildGeometryInfoKHR *infos,
    const VkDeviceAddress *addresses, const uint32_t *strides, const uint32_t *const *max_counts) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  link_warn(&device->link, TROUBLE_INDIRECT_BUILD);
  for (uint32_t i = 0; i < count; i++)
    put_u64(begin_command(recording, COMMAND_OVERWRITE), KEY(infos[i].dstAccelerationStructure));
  device->vk.CmdBuildAccelerationStructuresIndirectKHR(commands, count, infos, addresses, strides,
                                                       max_counts);
}

static VKAPI_ATTR void VKAPI_CALL CmdCopyMemoryToAccelerationStructureKHR(
    VkCommandBuffer commands, const VkCopyMemoryToAccelerationStructureInfoKHR *info) {
  Recording *recording = start_copy(commands, VK_NULL_HANDLE, info->dst, info->mode);
  link_warn(&recording->device->link, TROUBLE_DESERIALISED);
  recording->device->vk.CmdCopyMemoryToAccelerationStructureKHR(commands, info);
  put_u32(&recording->commands, write_timestamp(recording));
}

static VKAPI_ATTR VkResult VKAPI_CALL
BuildAccelerationStructuresKHR(VkDevice handle, VkDeferredOperationKHR operation, uint32_t count,
                               const VkAccelerationStructureBuildGeometryInfoKHR *infos,
                               const VkAccelerationStructureBuildRangeInfoKHR *const *ranges) {
  Device *device = device_of(handle);
  link_warn(&device->link, TROUBLE_HOST_BUILD);
  return device->vk.BuildAccelerationStructuresKHR(handle, operation, count, infos, ranges);
}

const Hook build_hooks[] = {HOOK(CreateAccelerationStructureKHR),
                            HOOK(CreateAccelerationStructure2KHR),
                            HOOK(DestroyAccelerationStructureKHR),
                            HOOK(GetAccelerationStructureDeviceAddressKHR),
                            HOOK(CmdBuildAccelerationStructuresKHR),
                            HOOK(CmdCopyAccelerationStructureKHR),
                            HOOK(CmdBuildAccelerationStructuresIndirectKHR),
                            HOOK(CmdCopyMemoryToAccelerationStructureKHR),
                            HOOK(BuildAccelerationStructuresKHR),
                            {0}};
