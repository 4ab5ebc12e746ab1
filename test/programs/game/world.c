// Bumpy unit squares on a grid.

#include <math.h>
#include <stdlib.h>

#include "game.h"

// A streamed BLAS lives this long.
enum { STREAMED_FRAMES = 4, STRUCTURE_ALIGNMENT = 256 };

static uint32_t at_most(uint32_t value, uint32_t limit) {
  return value < limit ? value : limit;
}

// From 0 to 1. A regular grid would compress far better than a game's meshes, and the better the smaller it
// is.
static float noise(uint32_t seed) {
  uint32_t bits = seed * 2654435761u;
  bits = (bits ^ bits >> 15) * 2246822519u;
  return (float)((bits ^ bits >> 13) >> 8) / (1 << 24);
}

static void create_handle(const Gpu *gpu, const Group *group, uint32_t index) {
  Structure *structure = &group->items[index];
  VkAccelerationStructureCreateInfoKHR info = {
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
      .buffer = group->storage.handle,
      .offset = index * group->item_bytes,
      .size = group->item_bytes,
      .type = structure->type,
  };
  CHECK(EXT(gpu, vkCreateAccelerationStructureKHR)(gpu->device, &info, NULL, &structure->handle));
  structure->address = structure_address(gpu, structure->handle);
}

static void place_group(const Gpu *gpu, Group *group) {
  Structure *first = group->items;
  Geometry geometry = {first->geometries[0], first->ranges[0]};
  Structure sample = structure_create(gpu, "sample", first->flags, &geometry, 1);
  group->item_bytes = align_up(sample.storage.size, STRUCTURE_ALIGNMENT);
  VkDeviceSize scratch_bytes = align_up(sample.scratch.size, STRUCTURE_ALIGNMENT);
  structure_destroy(gpu, &sample);
  group->storage = buffer_create(gpu, "structures", group->count * group->item_bytes,
                                 VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR, IN_DEVICE_MEMORY);
  group->scratch = buffer_create(gpu, "scratch", at_most(group->count, MAX_BATCH) * scratch_bytes,
                                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, IN_DEVICE_MEMORY);
  for (uint32_t i = 0; i < group->count; i++) {
    group->items[i].scratch.address = group->scratch.address + i % MAX_BATCH * scratch_bytes;
    create_handle(gpu, group, i);
  }
}

static void build(const Gpu *gpu, VkCommandBuffer commands, const Structure *structures, uint32_t count,
                  VkBuildAccelerationStructureModeKHR mode) {
  for (uint32_t done = 0; done < count; done += MAX_BATCH)
    structures_build(gpu, commands, structures + done, at_most(count - done, MAX_BATCH), mode);
}

static Group create_meshes(const Gpu *gpu, uint32_t count, uint32_t triangle_count, uint32_t pool_mib,
                           VkBuildAccelerationStructureFlagsKHR flags) {
  if (!count) return (Group){0};
  uint32_t side = (uint32_t)ceil(sqrt(triangle_count / 2.0)), row = side + 1, vertex_count = row * row;
  size_t spacing = ((size_t)pool_mib << 20) / (3 * sizeof(float)) / count;
  if (spacing < vertex_count) spacing = vertex_count;
  float(*positions)[3] = allocate_zeroed(count * spacing, sizeof *positions);
  uint32_t(*triangles)[3] = allocate_zeroed((size_t)count * triangle_count, sizeof *triangles);
  for (size_t mesh = 0; mesh < count; mesh++) {
    for (uint32_t v = 0; v < vertex_count; v++) {
      float *position = positions[mesh * spacing + v];
      uint32_t seed = (uint32_t)(mesh * vertex_count + v) * 3;
      position[0] = (v % row + noise(seed) / 4) / side;
      position[1] = (v / row + noise(seed + 1) / 4) / side;
      position[2] = noise(seed + 2) / side;
    }
    for (uint32_t t = 0; t < triangle_count; t++) {
      uint32_t corner = t / 2 / side * row + t / 2 % side + (pool_mib ? mesh * spacing : 0);
      uint32_t *triangle = triangles[mesh * triangle_count + t];
      triangle[0] = corner + t % 2 * (row + 1);
      triangle[1] = corner + 1;
      triangle[2] = corner + row;
    }
  }
  Buffer vertices =
      buffer_upload(gpu, "vertices", positions, count * spacing * sizeof *positions, BUILD_INPUT);
  VkDeviceSize index_bytes = triangle_count * sizeof *triangles;
  Buffer indices = buffer_upload(gpu, "indices", triangles, count * index_bytes, BUILD_INPUT);
  free(positions);
  free(triangles);

  Group group = {allocate_zeroed(count, sizeof(Structure)), .count = count};
  for (size_t mesh = 0; mesh < count; mesh++) {
    VkDeviceAddress first = vertices.address + (pool_mib ? 0 : mesh * spacing * sizeof *positions);
    Geometry geometry = triangle_geometry(first, pool_mib ? count * spacing : vertex_count,
                                          indices.address + mesh * index_bytes, triangle_count);
    group.items[mesh] = (Structure){.type = VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR,
                                    .flags = flags,
                                    .geometry_count = 1,
                                    .geometries = {geometry.info},
                                    .ranges = {geometry.range}};
  }
  place_group(gpu, &group);
  for (uint32_t done = 0; done < count; done += MAX_BATCH) {
    VkCommandBuffer commands = commands_begin(gpu);
    build(gpu, commands, group.items + done, at_most(count - done, MAX_BATCH), MODE_BUILD);
    commands_run(gpu, commands);
  }
  return group;
}

World world_create(const Gpu *gpu, const Switches *switches) {
  World world = {
      .fixed = create_meshes(gpu, switches->meshes, switches->triangles, switches->pool_mib, FAST_TRACE),
      .skinned = create_meshes(gpu, switches->skinned, switches->skinned_triangles, 0, ALLOW_UPDATE),
      .streamed =
          create_meshes(gpu, switches->streamed * STREAMED_FRAMES, switches->triangles, 0, FAST_TRACE),
  };
  uint32_t blas_count = world.fixed.count + world.skinned.count + world.streamed.count;
  uint32_t count = switches->instances > blas_count ? switches->instances : blas_count;
  uint32_t row = (uint32_t)ceil(sqrt(count));
  VkAccelerationStructureInstanceKHR *instances = allocate_zeroed(count, sizeof *instances);
  for (uint32_t i = 0; i < count; i++) {
    const Group *group = &world.fixed;
    uint32_t blas = i % blas_count;
    for (const Group *next = &world.skinned; blas >= group->count; group = next, next = &world.streamed)
      blas -= group->count;
    // The whole grid is a unit square.
    float scale = 1.0f / row;
    instances[i] = (VkAccelerationStructureInstanceKHR){
        .transform = {{{scale, 0, 0, i % row * scale}, {0, scale, 0, i / row * scale}, {0, 0, scale, 0}}},
        .mask = 0xff,
        .accelerationStructureReference = group->items[blas].address,
    };
  }
  world.instances = buffer_upload(gpu, "instances", instances, count * sizeof *instances, BUILD_INPUT);
  free(instances);
  Geometry geometry = instance_geometry(world.instances.address, count);
  world.tlas = structure_create(gpu, "world", FAST_TRACE, &geometry, 1);
  return world;
}

void world_animate(const Gpu *gpu, const Switches *switches, World *world, VkCommandBuffer commands,
                   uint32_t frame) {
  uint32_t first = frame % STREAMED_FRAMES * switches->streamed;
  for (uint32_t i = first; i < first + switches->streamed; i++) {
    EXT(gpu, vkDestroyAccelerationStructureKHR)(gpu->device, world->streamed.items[i].handle, NULL);
    create_handle(gpu, &world->streamed, i);
  }
  // The first instance sinks, so that each frame's TLAS can be told from the others.
  float height = frame / -1024.0f;
  vkCmdUpdateBuffer(commands, world->instances.handle, offsetof(VkTransformMatrixKHR, matrix[2][3]),
                    sizeof height, &height);
  full_barrier(commands);
  if (switches->streamed) build(gpu, commands, world->streamed.items + first, switches->streamed, MODE_BUILD);
  build(gpu, commands, world->skinned.items, world->skinned.count, MODE_UPDATE);
  build(gpu, commands, &world->tlas, 1, MODE_BUILD);
}
