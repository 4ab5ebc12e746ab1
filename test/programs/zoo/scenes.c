#include "zoo.h"

const float WALL_CORNERS[9] = {2, -2, 0, 2, 62, 0, -62, -2, 0};

enum { SCENE_INSTANCES = 2, INSTANCE_SPACING = 100 };

VkAccelerationStructureInstanceKHR wall_instance(const Structure *blas, uint32_t index, float depth) {
  return (VkAccelerationStructureInstanceKHR){
      .transform.matrix = {{1, 0, 0, (float)(index * INSTANCE_SPACING)}, {0, 1, 0, 0}, {0, 0, 1, depth}},
      .mask = 0xff,
      .accelerationStructureReference = blas ? blas->address : 0,
  };
}

Scene scene_create(Zoo *zoo, const char *name, float depth) {
  VkAccelerationStructureInstanceKHR instances[MAX_INSTANCES];
  for (uint32_t i = 0; i < MAX_INSTANCES; i++) instances[i] = wall_instance(&zoo->wall, i, depth);
  Scene scene = {.instances = buffer_from(&zoo->gpu, "instances", instances, sizeof instances,
                                          BUILD_INPUT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)};
  Geometry geometry = instance_geometry(scene.instances.address, MAX_INSTANCES);
  scene.tlas = structure_create(&zoo->gpu, name, ALLOW_UPDATE, &geometry, 1);
  scene.tlas.ranges[0].primitiveCount = SCENE_INSTANCES;
  return scene;
}

void scene_move(const Scene *scene, float depth) {
  VkAccelerationStructureInstanceKHR *instances = scene->instances.mapped;
  for (uint32_t i = 0; i < MAX_INSTANCES; i++) instances[i].transform.matrix[2][3] = depth;
}

void scene_destroy(Zoo *zoo, Scene *scene) {
  structure_destroy(&zoo->gpu, &scene->tlas);
  buffer_destroy(&zoo->gpu, &scene->instances);
}

void zoo_build(Zoo *zoo, VkCommandBuffer commands, const Structure *structure) {
  structures_build(&zoo->gpu, commands, structure, 1, MODE_BUILD);
}

void scenes_create(Zoo *zoo) {
  Buffer corners = zoo_buffer(zoo, WALL_CORNERS, sizeof WALL_CORNERS, BUILD_INPUT);
  Geometry wall = triangle_geometry(corners.address, 3, 0, 1);
  zoo->wall = structure_create(&zoo->gpu, "wall", ALLOW_COMPACTION, &wall, 1);
  Structure tlases[SLOT_COUNT];
  for (uint32_t slot = 0; slot < SLOT_COUNT; slot++) {
    zoo->scenes[slot] = scene_create(zoo, (char[]){(char)('a' + slot), 0}, (float)slot + 1);
    tlases[slot] = zoo->scenes[slot].tlas;
  }
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  zoo_build(zoo, commands, &zoo->wall);
  structures_build(&zoo->gpu, commands, tlases, SLOT_COUNT, MODE_BUILD);
  commands_run(&zoo->gpu, commands);
}
