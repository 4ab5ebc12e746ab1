// Build inputs, and the lives of structures.
#include "zoo.h"

static VkAccelerationStructureInstanceKHR *instances_of(Zoo *zoo, uint32_t slot) {
  return zoo->scenes[slot].instances.mapped;
}

void trace_over(Zoo *zoo, VkCommandBuffer commands, const Structure *const blases[MAX_INSTANCES]) {
  for (uint32_t i = 0; i < MAX_INSTANCES; i++) instances_of(zoo, A)[i] = wall_instance(blases[i], i, 5);
  zoo->scenes[A].tlas.ranges[0].primitiveCount = MAX_INSTANCES;
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

// Geometry n is the wall, n steps nearer to the rays. Each names its part of one buffer in another way.
static void batch(Zoo *zoo, bool by_pointers) {
  enum { LAYERS = 5, BLAS_COUNT = 3 };
  struct {
    float corners[LAYERS][9];
    uint32_t wide[LAYERS * 3];
    uint16_t narrow[4];
    VkTransformMatrixKHR transforms[2] __attribute__((aligned(16)));
  } data = {.narrow = {9, 0, 1, 2}, .transforms[1].matrix = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, -0.5f}}};
  for (uint32_t i = 0; i < LAYERS * 9; i++)
    data.corners[i / 9][i % 9] = i % 3 < 2 ? WALL_CORNERS[i % 9] : (float)(i / 9) / -8;
  for (uint32_t i = 0; i < LAYERS * 3; i++) data.wide[i] = i;
  VkDeviceAddress base = zoo_buffer(zoo, &data, sizeof data, BUILD_INPUT).address;
#define ADDRESS_OF(field) (base + (size_t)((char *)data.field - (char *)&data))

  Geometry layers[LAYERS];
  for (uint32_t i = 0; i < LAYERS; i++) layers[i] = triangle_geometry(base, LAYERS * 3, 0, 1);
  layers[1].range.primitiveOffset = sizeof *data.corners;
  layers[2] = triangle_geometry(base, LAYERS * 3, ADDRESS_OF(wide), 1);
  layers[2].range.primitiveOffset = 6 * sizeof *data.wide;
  layers[3] = triangle_geometry(base, LAYERS * 3, ADDRESS_OF(narrow), 1);
  layers[3].info.geometry.triangles.indexType = VK_INDEX_TYPE_UINT16;
  layers[3].range = (VkAccelerationStructureBuildRangeInfoKHR){1, sizeof *data.narrow, .firstVertex = 9};
  layers[4].info.geometry.triangles.transformData.deviceAddress = ADDRESS_OF(transforms);
  layers[4].range.transformOffset = sizeof *data.transforms;

  Structure blases[BLAS_COUNT] = {structure_create(&zoo->gpu, "one", 0, layers, 1),
                                  structure_create(&zoo->gpu, "five", 0, layers, 5),
                                  structure_create(&zoo->gpu, "two", 0, layers, 2)};
  VkAccelerationStructureBuildGeometryInfoKHR infos[BLAS_COUNT];
  const VkAccelerationStructureBuildRangeInfoKHR *ranges[BLAS_COUNT];
  const VkAccelerationStructureGeometryKHR *pointers[LAYERS];
  for (uint32_t i = 0; i < LAYERS; i++) pointers[i] = &layers[i].info;
  for (uint32_t i = 0; i < BLAS_COUNT; i++) {
    infos[i] = structure_build_info(&zoo->gpu, &blases[i], MODE_BUILD);
    ranges[i] = blases[i].ranges;
    if (!by_pointers) continue;
    infos[i].pGeometries = NULL;
    infos[i].ppGeometries = pointers;
  }
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(&zoo->gpu, vkCmdBuildAccelerationStructuresKHR)(commands, BLAS_COUNT, infos, ranges);
  full_barrier(commands);
  trace_over(zoo, commands, (const Structure *[]){&blases[1], &blases[0], &blases[2]});
  for (uint32_t i = 0; i < BLAS_COUNT; i++) structure_destroy(&zoo->gpu, &blases[i]);
}

static void geometry_array(Zoo *zoo) {
  batch(zoo, false);
}

static void geometry_pointers(Zoo *zoo) {
  batch(zoo, true);
}

static void gpu_written_instances(Zoo *zoo) {
  const Scene *scene = &zoo->scenes[A];
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  zoo_copy_on_gpu(zoo, commands, &zoo->scenes[D].instances, &scene->instances);
  zoo_build(zoo, commands, &scene->tlas);
  vkCmdFillBuffer(commands, scene->instances.handle, 0, VK_WHOLE_SIZE, 0);
  zoo_bind(zoo, commands);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

const Structure *point_at_instances(Zoo *zoo) {
  const VkDeviceAddress pointers[] = {zoo->scenes[C].instances.address,
                                      zoo->scenes[C].instances.address +
                                          2 * sizeof(VkAccelerationStructureInstanceKHR)};
  instances_of(zoo, C)[2] = wall_instance(&zoo->wall, 1, 3);
  instances_of(zoo, C)[1] = wall_instance(NULL, 1, 9);
  Structure *tlas = &zoo->scenes[A].tlas;
  tlas->geometries[0].geometry.instances.arrayOfPointers = VK_TRUE;
  tlas->geometries[0].geometry.instances.data.deviceAddress =
      zoo_buffer(zoo, pointers, sizeof pointers, BUILD_INPUT).address;
  return tlas;
}

// The pipeline, its set and its push constants are all in place before the build.
static void instance_pointers(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_aim(zoo, commands, A, 0);
  zoo_build(zoo, commands, point_at_instances(zoo));
  zoo_launch(zoo, commands, (VkExtent3D){WIDTH, HEIGHT, 1});
  commands_run(&zoo->gpu, commands);
}

Structure place_in(Zoo *zoo, const Structure *host, const Structure *model, VkDeviceSize size,
                   const char *name) {
  Structure placed = *model;
  VkAccelerationStructureCreateInfoKHR info = {STYPE(ACCELERATION_STRUCTURE_CREATE_INFO_KHR),
                                               .buffer = host->storage.handle, .size = size,
                                               .type = model->type};
  CHECK(EXT(&zoo->gpu, vkCreateAccelerationStructureKHR)(zoo->gpu.device, &info, NULL, &placed.handle));
  name_object(&zoo->gpu, VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR, (uint64_t)placed.handle, name);
  placed.address = structure_address(&zoo->gpu, placed.handle);
  OWN(zoo, EXT(&zoo->gpu, vkDestroyAccelerationStructureKHR), placed.handle);
  return placed;
}

static void destroy_handle(Zoo *zoo, Structure *structure) {
  EXT(&zoo->gpu, vkDestroyAccelerationStructureKHR)(zoo->gpu.device, structure->handle, NULL);
  structure->handle = VK_NULL_HANDLE;
}

static void aliased(Zoo *zoo) {
  Scene scene = scene_create(zoo, "built", 5);
  zoo_own_buffer(zoo, scene.tlas.storage);
  Structure twin = place_in(zoo, &scene.tlas, &scene.tlas, scene.tlas.storage.size, NULL);
  Structure shorter = place_in(zoo, &scene.tlas, &scene.tlas, scene.tlas.storage.size - 1, "shorter");
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  zoo_build(zoo, commands, &scene.tlas);
  commands_run(&zoo->gpu, commands);
  destroy_handle(zoo, &scene.tlas);
  zoo_write_slot(zoo, zoo->set, B, &twin);
  zoo_write_slot(zoo, zoo->set, C, &shorter);

  commands = zoo_begin(zoo);
  zoo_trace_address(zoo, commands, &twin);
  zoo_trace(zoo, commands, B);
  zoo_trace(zoo, commands, C);
  commands_run(&zoo->gpu, commands);
  scene.tlas.storage = (Buffer){0};
  scene_destroy(zoo, &scene);
}

// A BLAS takes the place of a TLAS that rays have met.
static void recycled(Zoo *zoo) {
  Structure *old = &zoo->scenes[B].tlas;
  zoo_trace_now(zoo, B);
  zoo_write_slot(zoo, zoo->set, B, &zoo->scenes[C].tlas);
  destroy_handle(zoo, old);
  Structure heir = place_in(zoo, old, &zoo->wall, old->storage.size, "heir");
  if (heir.address != old->address) fail("The address was not used again.");
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_build(zoo, commands, &heir);
  trace_over(zoo, commands, (const Structure *[]){&heir, &zoo->wall, &zoo->wall});
}

static void null_instance(Zoo *zoo) {
  trace_over(zoo, zoo_begin(zoo), (const Structure *[]){&zoo->wall, NULL, &zoo->wall});
}

Structure build_second_wall(Zoo *zoo, const char *name) {
  Geometry geometry = {zoo->wall.geometries[0], zoo->wall.ranges[0]};
  Structure blas = structure_create(&zoo->gpu, name, ALLOW_COMPACTION, &geometry, 1);
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  zoo_build(zoo, commands, &blas);
  commands_run(&zoo->gpu, commands);
  return blas;
}

// A program's mistake. Its memory stays, so that the driver survives it.
static void destroyed_blas(Zoo *zoo) {
  Structure gone = build_second_wall(zoo, "gone");
  destroy_handle(zoo, &gone);
  trace_over(zoo, zoo_begin(zoo), (const Structure *[]){&zoo->wall, &gone, &zoo->wall});
  if (instances_of(zoo, A)[1].accelerationStructureReference != gone.address)
    fail("The instances were changed.");
  structure_destroy(&zoo->gpu, &gone);
}

static void compacted(Zoo *zoo) {
  Structure blas = build_second_wall(zoo, "loose");
  structure_compact(&zoo->gpu, &blas, "tight");
  trace_over(zoo, zoo_begin(zoo), (const Structure *[]){&blas, &zoo->wall, &zoo->wall});
  structure_destroy(&zoo->gpu, &blas);
}

const Case structure_cases[] = {
    {"geometry-array", .run = geometry_array},
    {"geometry-pointers", .run = geometry_pointers},
    {"gpu-written-instances", .run = gpu_written_instances},
    {"instance-pointers", .run = instance_pointers},
    {"aliased-address", .run = aliased},
    {"recycled-address", .run = recycled},
    {"null-instance", .run = null_instance},
    {"destroyed-blas", .run = destroyed_blas},
    {"compacted", .run = compacted},
    {0},
};
