#include "commands/build_inputs.h"

// Below this, a copy of all the vertices is cheap whatever share of them is used.
enum { MIN_GATHERED_SPAN_BYTES = 4096 };
// The same where a predicate could skip the gather, which makes a larger copy worth its cost.
enum { MIN_SKIPPABLE_SPAN_BYTES = 1 << 20 };
enum { FEW_TRIANGLES = 64, INPUT_ALIGNMENT = 16, MOTION_INSTANCE_BYTES = 160 };

static Region take_room(BuildInputs *inputs, VkDeviceSize size) {
  Region region = {inputs->bytes, size};
  inputs->bytes += ALIGN_UP(size, INPUT_ALIGNMENT);
  return region;
}

static FoundRange range_at(const BuildInputs *inputs, VkDeviceAddress address, VkDeviceSize size) {
  return address && size ? find_buffer_range(inputs->recording->device, address, size) : (FoundRange){0};
}

static Region plan_copy(BuildInputs *inputs, VkDeviceAddress address, VkDeviceSize size) {
  FoundRange found = range_at(inputs, address, size);
  BufferRange range = found.range;
  Region region = take_room(inputs, range.size);
  if (found.is_aliased) plan_range(&inputs->gathers, address, range.size, region.offset);
  else if (range.size)
    APPEND(inputs->copies,
           (InputCopy){range.buffer, .copy = {range.offset, region.offset, range.size}, address});
  return region;
}

static Region plan_gather(BuildInputs *inputs, Gather gather) {
  Region region = take_room(inputs, (VkDeviceSize)gather.count * ALIGN_UP(gather.item_bytes, 4));
  gather.target = region.offset;
  APPEND(inputs->gathers, gather);
  return region;
}

// 0 for a format that the host cannot read.
static uint32_t vertex_bytes_of(const Settings *settings, VkFormat format) {
  for (uint32_t i = 0; i < settings->vertex_formats.count; i++) {
    if (settings->vertex_formats.items[i].format == format)
      return settings->vertex_formats.items[i].size_bytes;
  }
  return 0;
}

// Engines set maxVertex to a whole pool, and only the indices, which the GPU may have written, say what is
// used.
static void plan_vertices(BuildInputs *inputs, GeometrySource *source, uint32_t index_bytes) {
  uint32_t vertex_bytes = vertex_bytes_of(&inputs->recording->device->link.settings, source->vertex_format);
  VkDeviceSize corners = (VkDeviceSize)source->primitive_count * 3, stride = source->stride_bytes;
  if (!corners || !vertex_bytes) return;
  VkDeviceSize vertex_count = index_bytes ? (VkDeviceSize)source->max_vertex + 1 : corners;
  // Most drivers ignore maxVertex, so programs get away with one that is far too small.
  if (source->primitive_count <= FEW_TRIANGLES || vertex_count < source->primitive_count / 4)
    vertex_count = MAX(vertex_count, corners);
  VkDeviceAddress first = source->address + source->first_vertex * stride;
  VkDeviceSize span = (vertex_count - 1) * stride + vertex_bytes;
  VkDeviceSize min_span =
      inputs->recording->state.may_inherit_predicate ? MIN_SKIPPABLE_SPAN_BYTES : MIN_GATHERED_SPAN_BYTES;
  if (!index_bytes || span < min_span || span <= corners * vertex_bytes * 2) {
    source->data = plan_copy(inputs, first, span);
    return;
  }
  VkDeviceSize reach = range_at(inputs, first, VK_WHOLE_SIZE).range.size;
  source->gathered_stride_bytes = ALIGN_UP(vertex_bytes, 4);
  source->gathered_limit = reach < vertex_bytes ? 0 : MIN((reach - vertex_bytes) / stride + 1, UINT32_MAX);
  source->data = plan_gather(inputs, (Gather){.source = first,
                                              .indices = source->index_address,
                                              .count = source->indices.size_bytes / index_bytes,
                                              .index_bytes = index_bytes,
                                              .index_limit = source->gathered_limit,
                                              .source_stride = stride,
                                              .item_bytes = vertex_bytes});
}

static void read_extensions(GeometrySource *source, const VkBaseInStructure *item) {
  for (; item; item = item->pNext) {
    if (item->sType == VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_TRIANGLES_OPACITY_MICROMAP_EXT) {
      source->micromap =
          MICROMAP_KEY(((const VkAccelerationStructureTrianglesOpacityMicromapEXT *)item)->micromap);
      source->has_micromap = true;
    } else if (item->sType == VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_TRIANGLES_OPACITY_MICROMAP_KHR) {
      source->micromap = KEY(((const VkAccelerationStructureTrianglesOpacityMicromapKHR *)item)->micromap);
      source->has_micromap = true;
    } else {
      source->extended = true;
    }
  }
}

static void plan_triangles(BuildInputs *inputs, GeometrySource *source,
                           const VkAccelerationStructureGeometryTrianglesDataKHR *data,
                           const VkAccelerationStructureBuildRangeInfoKHR *range) {
  bool indexed = data->indexType != VK_INDEX_TYPE_NONE_KHR;
  uint32_t index_bytes = !indexed ? 0 : data->indexType == VK_INDEX_TYPE_UINT16 ? 2 : 4;
  source->address = data->vertexData.deviceAddress + (indexed ? 0 : range->primitiveOffset);
  source->stride_bytes = data->vertexStride;
  read_extensions(source, data->pNext);
  source->vertex_format = data->vertexFormat;
  source->max_vertex = data->maxVertex;
  source->first_vertex = range->firstVertex;
  source->index_type = data->indexType;
  if (indexed) source->index_address = data->indexData.deviceAddress + range->primitiveOffset;
  if (data->transformData.deviceAddress)
    source->transform_address = data->transformData.deviceAddress + range->transformOffset;
  source->indices = plan_copy(inputs, source->index_address, range->primitiveCount * 3ull * index_bytes);
  source->transform = plan_copy(inputs, source->transform_address, sizeof(VkTransformMatrixKHR));
  plan_vertices(inputs, source, index_bytes);
}

GeometrySource plan_geometry(BuildInputs *inputs, const VkAccelerationStructureGeometryKHR *geometry,
                             const VkAccelerationStructureBuildRangeInfoKHR *range,
                             VkBuildAccelerationStructureFlagsKHR flags) {
  Device *device = inputs->recording->device;
  const VkAccelerationStructureGeometryDataKHR *data = &geometry->geometry;
  uint32_t count = range->primitiveCount;
  GeometrySource source = {
      .geometry_type = geometry->geometryType, .flags = geometry->flags, .primitive_count = count};
  if (geometry->geometryType == VK_GEOMETRY_TYPE_TRIANGLES_KHR) {
    plan_triangles(inputs, &source, &data->triangles, range);
  } else if (geometry->geometryType == VK_GEOMETRY_TYPE_AABBS_KHR) {
    source.address = data->aabbs.data.deviceAddress + range->primitiveOffset;
    source.stride_bytes = data->aabbs.stride;
    if (count)
      source.data =
          plan_copy(inputs, source.address, (count - 1) * source.stride_bytes + sizeof(VkAabbPositionsKHR));
  } else if (geometry->geometryType == VK_GEOMETRY_TYPE_INSTANCES_KHR) {
    source.address = data->instances.data.deviceAddress + range->primitiveOffset;
    bool has_motion = flags & VK_BUILD_ACCELERATION_STRUCTURE_MOTION_BIT_NV;
    source.stride_bytes = has_motion ? MOTION_INSTANCE_BYTES : sizeof(VkAccelerationStructureInstanceKHR);
    source.has_pointers = data->instances.arrayOfPointers;
    Gather pointers = {.kind = has_motion ? GATHER_MOTION_INSTANCES : GATHER_ITEMS,
                       .indices = source.address,
                       .count = count,
                       .index_bytes = sizeof(VkDeviceAddress),
                       .item_bytes = source.stride_bytes};
    source.data = data->instances.arrayOfPointers
                      ? plan_gather(inputs, pointers)
                      : plan_copy(inputs, source.address, count * source.stride_bytes);
  }
  if (geometry->geometryType != VK_GEOMETRY_TYPE_INSTANCES_KHR) {
    source.name = buffer_name_at(device, &inputs->arena, source.address);
    if (!source.name) source.name = buffer_name_at(device, &inputs->arena, source.index_address);
  }
  return source;
}

Region place_build(BuildInputs *inputs) {
  StashSpace space = reserve_stash(inputs->recording, PART_INPUTS, inputs->bytes);
  if (!space.buffer) {
    inputs->copies.count = inputs->first_copy;
    inputs->gathers.count = inputs->first_gather;
  }
  for (; inputs->first_copy < inputs->copies.count; inputs->first_copy++) {
    InputCopy *item = &inputs->copies.items[inputs->first_copy];
    item->target = space.buffer;
    item->target_address = space.address + item->copy.dstOffset;
    item->copy.dstOffset += space.offset;
  }
  for (; inputs->first_gather < inputs->gathers.count; inputs->first_gather++)
    inputs->gathers.items[inputs->first_gather].target += space.address;
  inputs->bytes = 0;
  return space.region;
}

static int compare_buffers(const void *left, const void *right) {
  const InputCopy *a = left, *b = right;
  if (a->source != b->source) return KEY(a->source) < KEY(b->source) ? -1 : 1;
  return (KEY(a->target) > KEY(b->target)) - (KEY(a->target) < KEY(b->target));
}

// One command for each pair of buffers.
static void record_copies(const Recording *recording, InputCopy *copies, size_t count) {
  qsort(copies, count, sizeof *copies, compare_buffers);
  VkBufferCopy *regions = allocate(count * sizeof *regions);
  for (size_t first = 0, last = 0; last < count; last++) {
    regions[last] = copies[last].copy;
    if (last + 1 < count && compare_buffers(&copies[last], &copies[last + 1]) == 0) continue;
    recording->device->vk.CmdCopyBuffer(recording->handle, copies[last].source, copies[last].target,
                                        (uint32_t)(last + 1 - first), regions + first);
    first = last + 1;
  }
  free(regions);
}

// A GPU makes copies one after another, at some microseconds each. A shader makes them all at once.
static void gather_small_copies(BuildInputs *inputs) {
  enum { MIN_GATHERED_COPIES = 16, MAX_SMALL_BYTES = 1 << 18 };
  if (inputs->copies.count < MIN_GATHERED_COPIES || inputs->recording->state.may_inherit_predicate) return;
  size_t kept = 0;
  for (size_t i = 0; i < inputs->copies.count; i++) {
    InputCopy item = inputs->copies.items[i];
    if (item.copy.size > MAX_SMALL_BYTES) inputs->copies.items[kept++] = item;
    else plan_range(&inputs->gathers, item.source_address, item.copy.size, item.target_address);
  }
  inputs->copies.count = kept;
}

bool record_input_copies(BuildInputs *inputs) {
  Recording *recording = inputs->recording;
  gather_small_copies(inputs);
  if (inputs->copies.count) {
    full_barrier(recording->device, recording->handle);
    record_copies(recording, inputs->copies.items, inputs->copies.count);
  }
  bool recorded = record_gathers(recording, PART_INPUTS, inputs->gathers);
  full_barrier(recording->device, recording->handle);
  free(inputs->copies.items);
  return recorded;
}
