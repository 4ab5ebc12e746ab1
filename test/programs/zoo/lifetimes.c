// Objects that end, or never begin, while something still names them. A faulty instance stands where no ray
// goes.
#include "zoo.h"

#include <stdio.h>

Buffer alias_of(Zoo *zoo, const Buffer *first, VkBufferUsageFlags usage) {
  VkDevice device = zoo->gpu.device;
  Buffer alias = *first;
  VkBufferCreateInfo info = {STYPE(BUFFER_CREATE_INFO), .size = first->size,
                             .usage = usage | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  CHECK(vkCreateBuffer(device, &info, NULL, &alias.handle));
  CHECK(vkBindBufferMemory(device, alias.handle, alias.memory, 0));
  alias.address = vkGetBufferDeviceAddress(
      device, &(VkBufferDeviceAddressInfo){STYPE(BUFFER_DEVICE_ADDRESS_INFO), .buffer = alias.handle});
  return alias;
}

// Of three buffers on one memory, the commands use the second. The others go before the submit.
static void alias_destroyed(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  // A miss table, and the corners after it.
  struct {
    char record[64];
    float corners[9];
  } data = {0};
  memcpy(data.corners, WALL_CORNERS, sizeof data.corners);
  CHECK(EXT(gpu, vkGetRayTracingShaderGroupHandlesKHR)(gpu->device, zoo->pipeline, MISS_GROUP, 1,
                                                       sizeof data.record, data.record));
  const VkBufferUsageFlags usage = BUILD_INPUT | VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR;
  Buffer first = buffer_from(gpu, NULL, &data, sizeof data, usage);
  Buffer used = zoo_own_buffer(zoo, alias_of(zoo, &first, usage)), third = alias_of(zoo, &first, usage);
  name_object(gpu, VK_OBJECT_TYPE_BUFFER, (uint64_t)used.handle, "bricks");
  Geometry wall = triangle_geometry(used.address + sizeof data.record, 3, 0, 1);
  Structure blas = structure_create(gpu, "aliased", 0, &wall, 1);
  *(VkAccelerationStructureInstanceKHR *)zoo->scenes[A].instances.mapped = wall_instance(&blas, 0, 1);

  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_build(zoo, commands, &blas);
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  zoo->table.miss = (VkStridedDeviceAddressRegionKHR){used.address, sizeof data.record, sizeof data.record};
  zoo_trace(zoo, commands, A);
  vkDestroyBuffer(gpu->device, first.handle, NULL);
  vkDestroyBuffer(gpu->device, third.handle, NULL);
  commands_run(gpu, commands);
  structure_destroy(gpu, &blas);
}

static void blas_buffer_destroyed(Zoo *zoo) {
  Structure blas = build_second_wall(zoo, "homeless");
  vkDestroyBuffer(zoo->gpu.device, blas.storage.handle, NULL);
  blas.storage.handle = VK_NULL_HANDLE;
  trace_over(zoo, zoo_begin(zoo), (const Structure *[]){&zoo->wall, &blas, &zoo->wall});
  structure_destroy(&zoo->gpu, &blas);
}

static void blas_memory_freed(Zoo *zoo) {
  Structure blas = build_second_wall(zoo, "homeless");
  ((VkAccelerationStructureInstanceKHR *)zoo->scenes[A].instances.mapped)[1] = wall_instance(&blas, 1, 1);
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  commands_run(&zoo->gpu, commands);
  vkFreeMemory(zoo->gpu.device, blas.storage.memory, NULL);
  blas.storage.memory = VK_NULL_HANDLE;
  zoo_trace_now(zoo, A);
  structure_destroy(&zoo->gpu, &blas);
}

static Structure zeroed_storage(Zoo *zoo) {
  static const char zeros[1 << 16];
  Structure model = zoo->wall;
  model.storage =
      zoo_buffer(zoo, zeros, sizeof zeros, VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR);
  model.address = model.storage.address;
  return model;
}

static void blas_never_built(Zoo *zoo) {
  Structure host = zeroed_storage(zoo), blas = place_in(zoo, &host, &host, host.storage.size, "unbuilt");
  trace_over(zoo, zoo_begin(zoo), (const Structure *[]){&zoo->wall, &blas, &zoo->wall});
}

// As far as the layer can tell, this is a BLAS made by a command that it does not know.
static void bare_storage(Zoo *zoo) {
  Structure blas = zeroed_storage(zoo);
  trace_over(zoo, zoo_begin(zoo), (const Structure *[]){&zoo->wall, &blas, &zoo->wall});
}

// The memory of scene "a" stays, so the rays still meet it. Its handle goes to a TLAS at another depth.
static void tlas_replaced(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  Structure *old = &zoo->scenes[A].tlas, *spare = &zoo->scenes[D].tlas;
  VkAccelerationStructureKHR handle = old->handle;
  EXT(gpu, vkDestroyAccelerationStructureKHR)(gpu->device, handle, NULL);
  old->handle = VK_NULL_HANDLE;
  Structure heir = place_in(zoo, spare, spare, spare->storage.size, "heir");
  for (uint32_t tries = 0; tries < 64 && heir.handle != handle; tries++)
    heir = place_in(zoo, spare, spare, spare->storage.size, "heir");
  if (heir.handle == handle) fputs("The handle was used again.\n", stderr);
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_build(zoo, commands, &heir);
  zoo_trace(zoo, commands, A);
  commands_run(gpu, commands);
}

// A build ignores its source, however stale. An update needs one, and the mock makes a build of one without.
static void build_modes(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  const Structure *a = &zoo->scenes[A].tlas, *b = &zoo->scenes[B].tlas;
  VkAccelerationStructureBuildGeometryInfoKHR build = structure_build_info(gpu, a, MODE_BUILD),
                                              update = structure_build_info(gpu, b, MODE_UPDATE);
  build.srcAccelerationStructure = a->handle;
  update.srcAccelerationStructure = VK_NULL_HANDLE;
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(gpu, vkCmdBuildAccelerationStructuresKHR)
  (commands, 1, &build, (const VkAccelerationStructureBuildRangeInfoKHR *[]){a->ranges});
  EXT(gpu, vkCmdBuildAccelerationStructuresKHR)
  (commands, 1, &update, (const VkAccelerationStructureBuildRangeInfoKHR *[]){b->ranges});
  full_barrier(commands);
  zoo_trace(zoo, commands, B);
  commands_run(gpu, commands);
}

const Case lifetime_cases[] = {
    {"alias-destroyed", alias_destroyed, .tracer = BY_PIPELINE},
    {"blas-buffer-destroyed", .run = blas_buffer_destroyed},
    {"blas-memory-freed", .run = blas_memory_freed},
    {"blas-never-built", .run = blas_never_built},
    {"bare-storage", .run = bare_storage},
    {"tlas-replaced", .run = tlas_replaced},
    {"build-modes", .run = build_modes},
    {0},
};
