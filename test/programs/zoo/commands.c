// Kinds of launch, and the lives of command buffers.
#include "zoo.h"

static const VkCommandBufferUsageFlags SIMULTANEOUS = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
static const VkCommandBufferInheritanceInfo SECONDARY = {STYPE(COMMAND_BUFFER_INHERITANCE_INFO)};

// Starts commands in which the GPU writes a launch's arguments.
static VkCommandBuffer begin_indirect(Zoo *zoo, const void *arguments, size_t size, Buffer *written) {
  Buffer source = zoo_buffer(zoo, arguments, size, 0);
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  *written = zoo_own_buffer(zoo, buffer_create(&zoo->gpu, "arguments", size, usage, IN_DEVICE_MEMORY));
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  zoo_copy_on_gpu(zoo, commands, &source, written);
  zoo_bind(zoo, commands);
  zoo_aim(zoo, commands, B, 0);
  return commands;
}

// The arguments are gone by the end of the submit.
static void run_indirect(Zoo *zoo, VkCommandBuffer commands, const Buffer *written) {
  full_barrier(commands);
  vkCmdFillBuffer(commands, written->handle, 0, VK_WHOLE_SIZE, 0);
  commands_run(&zoo->gpu, commands);
}

static void query_indirect(Zoo *zoo) {
  const uint32_t words[] = {9, 3, 2, 2};
  Buffer written;
  VkCommandBuffer commands = begin_indirect(zoo, words, sizeof words, &written);
  vkCmdDispatchIndirect(commands, written.handle, sizeof *words);
  run_indirect(zoo, commands, &written);
}

static void query_base(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_aim(zoo, commands, B, 0);
  vkCmdDispatchBase(commands, 0, 3, 1, 2, 1, 1);
  commands_run(&zoo->gpu, commands);
}

static void trace_indirect(Zoo *zoo) {
  const VkTraceRaysIndirectCommandKHR sizes[] = {{7, 5, 3}, {7, 0, 3}};
  const BindingTable *table = &zoo->table;
  Buffer written;
  VkCommandBuffer commands = begin_indirect(zoo, sizes, sizeof sizes, &written);
  for (uint32_t i = 0; i < COUNT(sizes); i++) {
    EXT(&zoo->gpu, vkCmdTraceRaysIndirectKHR)
    (commands, &table->raygen, &table->miss, &table->hit, &table->callable,
     written.address + i * sizeof *sizes);
  }
  run_indirect(zoo, commands, &written);
}

static void trace_indirect2(Zoo *zoo) {
  VkTraceRaysIndirectCommand2KHR arguments = trace_command(zoo, (VkExtent3D){7, 5, 3});
  Buffer written;
  VkCommandBuffer commands = begin_indirect(zoo, &arguments, sizeof arguments, &written);
  EXT(&zoo->gpu, vkCmdTraceRaysIndirect2KHR)(commands, written.address);
  run_indirect(zoo, commands, &written);
}

static void empty_launch(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_aim(zoo, commands, A, 0);
  zoo_launch(zoo, commands, (VkExtent3D){WIDTH, 0, 1});
  zoo_trace(zoo, commands, B);
  commands_run(&zoo->gpu, commands);
}

static VkCommandBuffer rebuild_and_trace(Zoo *zoo, VkCommandBufferUsageFlags flags,
                                         const VkCommandBufferInheritanceInfo *secondary) {
  VkCommandBuffer commands = zoo_begin_with(zoo, zoo->gpu.pool, flags, secondary);
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  zoo_trace(zoo, commands, A);
  return zoo_end(commands);
}

static void move_on_gpu(Zoo *zoo, VkCommandBuffer commands, float depth) {
  const VkAccelerationStructureInstanceKHR instances[] = {wall_instance(&zoo->wall, 0, depth),
                                                          wall_instance(&zoo->wall, 1, depth)};
  vkCmdUpdateBuffer(commands, zoo->scenes[A].instances.handle, 0, sizeof instances, instances);
  full_barrier(commands);
}

static void secondary(Zoo *zoo) {
  VkCommandBuffer secondaries[2] = {rebuild_and_trace(zoo, 0, &SECONDARY),
                                    zoo_begin_with(zoo, zoo->gpu.pool, 0, &SECONDARY)};
  zoo_trace(zoo, secondaries[1], C);
  zoo_end(secondaries[1]);
  scene_move(&zoo->scenes[A], 5);
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, B);
  label_begin(&zoo->gpu, commands, "outer");
  vkCmdExecuteCommands(commands, COUNT(secondaries), secondaries);
  label_end(&zoo->gpu, commands);
  zoo_bind(zoo, commands);
  zoo_trace(zoo, commands, D);
  commands_run(&zoo->gpu, commands);
}

static void secondary_twice(Zoo *zoo) {
  VkCommandBuffer repeated = rebuild_and_trace(zoo, SIMULTANEOUS, &SECONDARY);
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  for (int depth = 5; depth <= 6; depth++) {
    move_on_gpu(zoo, commands, (float)depth);
    vkCmdExecuteCommands(commands, 1, &repeated);
  }
  commands_run(&zoo->gpu, commands);
}

static void reused(Zoo *zoo) {
  VkCommandBuffer commands = rebuild_and_trace(zoo, 0, NULL);
  for (int depth = 5; depth <= 6; depth++) {
    scene_move(&zoo->scenes[A], (float)depth);
    zoo_submit(zoo->gpu.queues[0], 1, &commands);
    zoo_report(zoo);
  }
  CHECK(vkResetCommandPool(zoo->gpu.device, zoo->gpu.pool, 0));
  CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){STYPE(COMMAND_BUFFER_BEGIN_INFO)}));
  zoo_bind(zoo, commands);
  zoo_trace(zoo, commands, B);
  commands_run(&zoo->gpu, commands);
}

static void simultaneous(Zoo *zoo) {
  VkCommandBuffer repeated = rebuild_and_trace(zoo, SIMULTANEOUS, NULL), move = commands_begin(&zoo->gpu);
  move_on_gpu(zoo, move, 5);
  zoo_submit(zoo->gpu.queues[0], 3, (VkCommandBuffer[]){repeated, zoo_end(move), repeated});
  zoo_submit(zoo->gpu.queues[0], 1, &repeated);
}

static void rebuilt_between(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, A);
  move_on_gpu(zoo, commands, 5);
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

// As many launches as Direct3D 12 allows.
static void huge_launch(Zoo *zoo) {
  zoo_use_groups(zoo, (ShaderGroup[]){{.general = &corner_rgen}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_aim(zoo, commands, A, 0);
  zoo_launch(zoo, commands, (VkExtent3D){1 << 15, 1 << 15, 1});
  commands_run(&zoo->gpu, commands);
}

const Case command_cases[] = {
    {"query-indirect", query_indirect, .tracer = BY_QUERY},
    {"query-base", query_base, .tracer = BY_QUERY},
    {"trace-indirect", trace_indirect, .tracer = BY_PIPELINE},
    {"trace-indirect2", trace_indirect2, BY_PIPELINE,
     .extensions = {VK_KHR_RAY_TRACING_MAINTENANCE_1_EXTENSION_NAME}, .features = &maintenance_features},
    {"empty-launch", .run = empty_launch},
    {"huge-launch", huge_launch, BY_PIPELINE, .own_pipeline = true},
    {"secondary", .run = secondary},
    {"secondary-twice", .run = secondary_twice},
    {"reused", .run = reused},
    {"simultaneous-use", .run = simultaneous},
    {"rebuilt-between", .run = rebuilt_between},
    {0},
};
