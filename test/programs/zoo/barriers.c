// A BLAS build, a TLAS build over it and a trace, with and without what must come between them.
#include "zoo.h"

#define BUILD_STAGE VK_PIPELINE_STAGE_ACCELERATION_STRUCTURE_BUILD_BIT_KHR
#define READ VK_ACCESS_ACCELERATION_STRUCTURE_READ_BIT_KHR
#define WRITE VK_ACCESS_ACCELERATION_STRUCTURE_WRITE_BIT_KHR

// Makes work in a stage wait for the builds so far.
typedef void Wait(Zoo *zoo, VkCommandBuffer commands, VkPipelineStageFlags stage);

static const VkMemoryBarrier MEMORY = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, WRITE, READ};

static void by_barrier(Zoo *zoo, VkCommandBuffer commands, VkPipelineStageFlags stage) {
  (void)zoo;
  vkCmdPipelineBarrier(commands, BUILD_STAGE, stage, 0, 1, &MEMORY, 0, NULL, 0, NULL);
}

static void by_barrier2(Zoo *zoo, VkCommandBuffer commands, VkPipelineStageFlags stage) {
  (void)zoo;
  VkMemoryBarrier2 memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, NULL, BUILD_STAGE, WRITE, stage, READ};
  vkCmdPipelineBarrier2(commands, &(VkDependencyInfo){STYPE(DEPENDENCY_INFO), .memoryBarrierCount = 1,
                                                      .pMemoryBarriers = &memory});
}

static VkEvent create_event(Zoo *zoo) {
  VkEvent event;
  CHECK(vkCreateEvent(zoo->gpu.device, &(VkEventCreateInfo){STYPE(EVENT_CREATE_INFO)}, NULL, &event));
  return OWN(zoo, vkDestroyEvent, event);
}

static void by_event(Zoo *zoo, VkCommandBuffer commands, VkPipelineStageFlags stage) {
  VkEvent event = create_event(zoo);
  vkCmdSetEvent(commands, event, BUILD_STAGE);
  vkCmdWaitEvents(commands, 1, &event, BUILD_STAGE, stage, 1, &MEMORY, 0, NULL, 0, NULL);
}

static void by_event2(Zoo *zoo, VkCommandBuffer commands, VkPipelineStageFlags stage) {
  VkEvent event = create_event(zoo);
  VkMemoryBarrier2 memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER_2, NULL, BUILD_STAGE, WRITE, stage, READ};
  VkDependencyInfo info = {STYPE(DEPENDENCY_INFO), .memoryBarrierCount = 1, .pMemoryBarriers = &memory};
  vkCmdSetEvent2(commands, event, &info);
  vkCmdWaitEvents2(commands, 1, &event, &info);
}

// The stage of a barrier that was copied from a pass of another kind.
static void by_wrong_stage(Zoo *zoo, VkCommandBuffer commands, VkPipelineStageFlags stage) {
  (void)stage;
  by_barrier(zoo, commands, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT);
}

static void build_alone(Zoo *zoo, VkCommandBuffer commands, const Structure *structure) {
  VkAccelerationStructureBuildGeometryInfoKHR info = structure_build_info(&zoo->gpu, structure, MODE_BUILD);
  const VkAccelerationStructureBuildRangeInfoKHR *ranges = structure->ranges;
  EXT(&zoo->gpu, vkCmdBuildAccelerationStructuresKHR)(commands, 1, &info, &ranges);
}

// Nothing waits for "unused" or for "aside", and nothing needs to.
static void build_and_trace(Zoo *zoo, Wait *before_tlas, Wait *before_trace) {
  Structure unused = build_second_wall(zoo, "unused");
  scene_move(&zoo->scenes[A], 5);
  VkCommandBuffer commands = zoo_begin(zoo);
  build_alone(zoo, commands, &zoo->wall);
  if (before_tlas) before_tlas(zoo, commands, BUILD_STAGE);
  build_alone(zoo, commands, &unused);
  build_alone(zoo, commands, &zoo->scenes[A].tlas);
  before_trace(zoo, commands,
               zoo->tracer == BY_QUERY ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
                                       : VK_PIPELINE_STAGE_RAY_TRACING_SHADER_BIT_KHR);
  Scene aside = scene_create(zoo, "aside", 9);
  aside.tlas.ranges[0].primitiveCount = 0;
  build_alone(zoo, commands, &aside.tlas);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
  scene_destroy(zoo, &aside);
  structure_destroy(&zoo->gpu, &unused);
}

static void narrow_barriers(Zoo *zoo) {
  build_and_trace(zoo, by_barrier, by_barrier2);
}

static void events(Zoo *zoo) {
  build_and_trace(zoo, by_event2, by_event);
}

static void no_barrier(Zoo *zoo) {
  build_and_trace(zoo, NULL, by_barrier);
}

static void wrong_stage(Zoo *zoo) {
  build_and_trace(zoo, by_barrier2, by_wrong_stage);
}

static void shared_scratch(Zoo *zoo, Wait *between) {
  Structure second = zoo->scenes[B].tlas;
  second.scratch = zoo->scenes[A].tlas.scratch;
  scene_move(&zoo->scenes[A], 5);
  VkCommandBuffer commands = zoo_begin(zoo);
  build_alone(zoo, commands, &zoo->scenes[A].tlas);
  between(zoo, commands, BUILD_STAGE);
  zoo_build(zoo, commands, &second);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

static void scratch_two_calls(Zoo *zoo) {
  shared_scratch(zoo, by_wrong_stage);
}

static void before_writes(Zoo *zoo, VkCommandBuffer commands, VkPipelineStageFlags stage) {
  (void)zoo;
  const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, WRITE, READ | WRITE};
  vkCmdPipelineBarrier(commands, BUILD_STAGE, stage, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void scratch_reused(Zoo *zoo) {
  shared_scratch(zoo, before_writes);
}

static void built_twice(Zoo *zoo) {
  Structure again = zoo->scenes[A].tlas;
  again.scratch = zoo->scenes[B].tlas.scratch;
  scene_move(&zoo->scenes[A], 5);
  VkCommandBuffer commands = zoo_begin(zoo);
  build_alone(zoo, commands, &zoo->scenes[A].tlas);
  zoo_build(zoo, commands, &again);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

static void upload_instance(Zoo *zoo, VkCommandBuffer commands, uint32_t index) {
  VkAccelerationStructureInstanceKHR instance = wall_instance(&zoo->wall, index, 5);
  vkCmdUpdateBuffer(commands, zoo->scenes[A].instances.handle, index * sizeof instance, sizeof instance,
                    &instance);
}

// The build reads the first two instances. Nothing waits for the last upload.
static void upload_and_build(Zoo *zoo, uint32_t last) {
  const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                                  VK_ACCESS_SHADER_READ_BIT};
  VkCommandBuffer commands = zoo_begin(zoo);
  for (uint32_t index = 0; index < MAX_INSTANCES; index++)
    if (index != last) upload_instance(zoo, commands, index);
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, BUILD_STAGE, 0, 1, &memory, 0, NULL, 0,
                       NULL);
  upload_instance(zoo, commands, last);
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

static void upload_awaited(Zoo *zoo) {
  upload_and_build(zoo, 2);
}

static void upload_unawaited(Zoo *zoo) {
  upload_and_build(zoo, 1);
}

// The stage of all transfers includes that of copying structures.
static void clone_and_build(Zoo *zoo, VkPipelineStageFlags awaited) {
  Structure clone = build_second_wall(zoo, "clone");
  VkCopyAccelerationStructureInfoKHR copy = {STYPE(COPY_ACCELERATION_STRUCTURE_INFO_KHR),
                                             .src = zoo->wall.handle, .dst = clone.handle};
  const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT, READ};
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(&zoo->gpu, vkCmdCopyAccelerationStructureKHR)(commands, &copy);
  vkCmdPipelineBarrier(commands, awaited, BUILD_STAGE, 0, 1, &memory, 0, NULL, 0, NULL);
  trace_over(zoo, commands, (const Structure *[]){&clone, &zoo->wall, &zoo->wall});
  structure_destroy(&zoo->gpu, &clone);
}

static void copy_awaited(Zoo *zoo) {
  clone_and_build(zoo, VK_PIPELINE_STAGE_TRANSFER_BIT);
}

static void copy_unawaited(Zoo *zoo) {
  clone_and_build(zoo, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
}

const Case barrier_cases[] = {
    {"narrow-barriers", .run = narrow_barriers},
    {"events", .run = events},
    {"no-barrier", .run = no_barrier},
    {"wrong-stage", .run = wrong_stage},
    {"scratch-two-calls", .run = scratch_two_calls},
    {"scratch-reused", .run = scratch_reused},
    {"built-twice", .run = built_twice},
    {"upload-awaited", .run = upload_awaited},
    {"upload-unawaited", .run = upload_unawaited},
    {"copy-awaited", copy_awaited, .extensions = {VK_KHR_RAY_TRACING_MAINTENANCE_1_EXTENSION_NAME},
     .features = &maintenance_features},
    {"copy-unawaited", .run = copy_unawaited},
    {0},
};
