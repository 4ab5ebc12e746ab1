// What translation layers from Direct3D 12 do. Their structures are generic, and reach to the end of a heap.
#include "zoo.h"

#include "../../../layer/base/newer.h"

enum { HEAP_BYTES = 1 << 20, STRUCTURE_ALIGNMENT = 256 };

typedef VkAccelerationStructureKHR Create(Zoo *zoo, const Buffer *heap, VkDeviceSize offset);

static VkAccelerationStructureKHR in_buffer(Zoo *zoo, const Buffer *heap, VkDeviceSize offset) {
  VkAccelerationStructureCreateInfoKHR info = {
      STYPE(ACCELERATION_STRUCTURE_CREATE_INFO_KHR), .buffer = heap->handle, .offset = offset,
      .size = heap->size - offset, .type = VK_ACCELERATION_STRUCTURE_TYPE_GENERIC_KHR};
  VkAccelerationStructureKHR handle;
  CHECK(EXT(&zoo->gpu, vkCreateAccelerationStructureKHR)(zoo->gpu.device, &info, NULL, &handle));
  return handle;
}

static VkAccelerationStructureKHR at_address(Zoo *zoo, const Buffer *heap, VkDeviceSize offset) {
  VkAccelerationStructureCreateInfo2KHR info = {.sType = 1000318015,
                                                .addressRange = {heap->address + offset, heap->size - offset},
                                                .type = VK_ACCELERATION_STRUCTURE_TYPE_GENERIC_KHR};
  VkAccelerationStructureKHR handle;
  CHECK(EXT(&zoo->gpu, vkCreateAccelerationStructure2KHR)(zoo->gpu.device, &info, NULL, &handle));
  return handle;
}

static Structure place(Zoo *zoo, Create *create, const Buffer *heap, VkDeviceSize offset, Structure blas,
                       const char *name) {
  blas.handle = OWN(zoo, EXT(&zoo->gpu, vkDestroyAccelerationStructureKHR), create(zoo, heap, offset));
  name_object(&zoo->gpu, VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR, (uint64_t)blas.handle, name);
  blas.address = structure_address(&zoo->gpu, blas.handle);
  return blas;
}

static Buffer create_heap(Zoo *zoo) {
  return zoo_own_buffer(zoo, buffer_create(&zoo->gpu, "heap", HEAP_BYTES,
                                           VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR,
                                           IN_DEVICE_MEMORY));
}

static void compact(Zoo *zoo, VkCommandBuffer commands, const Structure *source, const Structure *target) {
  VkCopyAccelerationStructureInfoKHR info = {STYPE(COPY_ACCELERATION_STRUCTURE_INFO_KHR),
                                             .src = source->handle, .dst = target->handle,
                                             .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_COMPACT_KHR};
  EXT(&zoo->gpu, vkCmdCopyAccelerationStructureKHR)(commands, &info);
  full_barrier(commands);
}

// "heir" is built over the start of "evicted", whose handle stays. "tight" is a compacted copy, far from
// both.
static void fill_heap(Zoo *zoo, Create *create) {
  Buffer heap = create_heap(zoo);
  Geometry walls[MAX_GEOMETRIES];
  for (uint32_t i = 0; i < COUNT(walls); i++)
    walls[i] = (Geometry){zoo->wall.geometries[0], zoo->wall.ranges[0]};
  Structure large = structure_create(&zoo->gpu, NULL, 0, walls, COUNT(walls));
  Structure evicted = place(zoo, create, &heap, STRUCTURE_ALIGNMENT, zoo->wall, "evicted");
  Structure heir = place(zoo, create, &heap, 0, large, "heir");
  Structure tight = place(zoo, create, &heap, HEAP_BYTES / 2, zoo->wall, "tight");
  VkCommandBuffer commands = zoo_begin(zoo);
  compact(zoo, commands, &zoo->wall, &tight);
  zoo_build(zoo, commands, &evicted);
  zoo_build(zoo, commands, &heir);
  trace_over(zoo, commands, (const Structure *[]){&tight, &zoo->wall, &zoo->wall});
  structure_destroy(&zoo->gpu, &large);
}

static void generic_structures(Zoo *zoo) {
  fill_heap(zoo, in_buffer);
}

// "neighbour" lies where a fresh build of "skinned" would reach, as the mock asks for twice what lavapipe
// needs. Nothing uses "released", whose handle stays.
static void refit_compacted(Zoo *zoo) {
  Buffer heap = create_heap(zoo);
  Geometry wall = {zoo->wall.geometries[0], zoo->wall.ranges[0]};
  Structure full = structure_create(&zoo->gpu, "full", ALLOW_UPDATE | ALLOW_COMPACTION, &wall, 1);
  Structure skinned = place(zoo, in_buffer, &heap, 0, full, "skinned");
  Structure neighbour = place(zoo, in_buffer, &heap, align_up(full.storage.size / 2, STRUCTURE_ALIGNMENT),
                              zoo->wall, "neighbour");
  Structure released = place(zoo, in_buffer, &heap, HEAP_BYTES / 2, zoo->wall, "released");
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_build(zoo, commands, &full);
  compact(zoo, commands, &full, &skinned);
  compact(zoo, commands, &zoo->wall, &neighbour);
  compact(zoo, commands, &zoo->wall, &released);
  structures_build(&zoo->gpu, commands, &skinned, 1, MODE_UPDATE);
  trace_over(zoo, commands, (const Structure *[]){&neighbour, &skinned, &zoo->wall});
  structure_destroy(&zoo->gpu, &full);
}

static void address_commands(Zoo *zoo) {
  fill_heap(zoo, at_address);
  const VkDispatchIndirectCommand groups = {3, 2, 2};
  Buffer arguments = zoo_buffer(zoo, &groups, sizeof groups, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
  VkDispatchIndirect2InfoKHR info = {.sType = 1000318011,
                                     .addressRange = {arguments.address, arguments.size}};
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_aim(zoo, commands, B, 0);
  EXT(&zoo->gpu, vkCmdDispatchIndirect2KHR)(commands, &info);
  commands_run(&zoo->gpu, commands);
}

const Case translation_cases[] = {
    {"generic-structures", .run = generic_structures},
    {"address-commands", address_commands, BY_QUERY, .extensions = {"VK_KHR_device_address_commands"}},
    {"refit-compacted", .run = refit_compacted},
    {0},
};
