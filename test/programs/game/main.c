// Usage: game [SWITCH=NUMBER...]. After each frame it prints the frame's number, and when it began and ended,
// in nanoseconds of the monotonic clock.

#define _XOPEN_SOURCE 700
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#include "game.h"

typedef struct {
  Switches switches;
  Gpu gpu;
  Swapchain swapchain;
  VkSemaphore acquired;
  World world;
  Descriptors descriptors;
  VkDescriptorPool frame_pool;
  Programs programs;
  Buffer output;
  // One for the builds and the other work, and one for each trace.
  VkCommandBuffer *commands;
} Game;

static const VkDescriptorType BINDINGS[] = {VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR,
                                            VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};

static Switches read_switches(char **words) {
#define DEFAULT(name, value, help) .name = value,
#define MATCH(name, value, help)                                                                             \
  if (sscanf(*words, #name "=%" SCNu32, &switches.name) == 1) continue;
#define HELP(name, value, help) "\n  " #name "=" #value ": " help
  Switches switches = {SWITCHES(DEFAULT)};
  for (; *words; words++) {
    SWITCHES(MATCH)
    fail("%s is not a switch. They are:" SWITCHES(HELP), *words);
  }
  if (!switches.meshes || !switches.traces) fail("There must be a mesh and a trace.");
  return switches;
}

static uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void on_alarm(int number) {
  (void)number;
}

static void start_alarms(uint32_t interval_us) {
  struct timeval interval = {interval_us / 1000000, interval_us % 1000000};
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}

static void create_idle_buffers(const Gpu *gpu, uint32_t count) {
  enum { BUFFER_BYTES = 256 };
  const VkBufferUsageFlags usage =
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  Buffer heap = buffer_create(gpu, "heap", (count + 1ull) * BUFFER_BYTES, usage, IN_DEVICE_MEMORY);
  for (VkDeviceSize i = 0; i < count; i++) {
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = BUFFER_BYTES, .usage = usage};
    VkBufferDeviceAddressInfo which = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO};
    CHECK(vkCreateBuffer(gpu->device, &info, NULL, &which.buffer));
    CHECK(vkBindBufferMemory(gpu->device, which.buffer, heap.memory, i * BUFFER_BYTES));
    vkGetBufferDeviceAddress(gpu->device, &which);
  }
}

static void start(Game *game) {
  const Switches *switches = &game->switches;
  Gpu *gpu = &game->gpu;
  *gpu = gpu_create(&(GpuOptions){.name = "game",
                                  .extensions = {VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME},
                                  .vulkan13.pipelineCreationCacheControl = VK_TRUE,
                                  .presents = switches->present});
  if (switches->present) {
    game->swapchain = swapchain_create(gpu, (VkExtent2D){16, 16});
    VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    CHECK(vkCreateSemaphore(gpu->device, &semaphore, NULL, &game->acquired));
  }
  create_idle_buffers(gpu, switches->buffers);
  game->world = world_create(gpu, switches);
  game->descriptors = descriptors_create(gpu, BINDINGS, COUNT(BINDINGS), 0);
  game->programs = programs_create(gpu, switches, game->descriptors.layout);
  game->output = buffer_create(gpu, "output", (VkDeviceSize)switches->size * switches->size * sizeof(float),
                               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, IN_DEVICE_MEMORY);

  uint32_t set_count = switches->sets + 1;
  const VkDescriptorPoolSize sizes[] = {{BINDINGS[0], set_count}, {BINDINGS[1], set_count}};
  VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                     .maxSets = set_count,
                                     .poolSizeCount = COUNT(sizes),
                                     .pPoolSizes = sizes};
  CHECK(vkCreateDescriptorPool(gpu->device, &pool, NULL, &game->frame_pool));
  VkCommandBufferAllocateInfo buffers = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = gpu->pool,
                                         .commandBufferCount = switches->traces + 1};
  game->commands = allocate_zeroed(buffers.commandBufferCount, sizeof *game->commands);
  CHECK(vkAllocateCommandBuffers(gpu->device, &buffers, game->commands));
}

// The last of them is the one that the frame uses.
static void write_sets(Game *game) {
  const Gpu *gpu = &game->gpu;
  CHECK(vkResetDescriptorPool(gpu->device, game->frame_pool, 0));
  VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                      .descriptorPool = game->frame_pool,
                                      .descriptorSetCount = 1,
                                      .pSetLayouts = &game->descriptors.set_layout};
  for (uint32_t i = 0; i <= game->switches.sets; i++) {
    CHECK(vkAllocateDescriptorSets(gpu->device, &info, &game->descriptors.set));
    descriptors_set_structure(gpu, game->descriptors.set, 0, &game->world.tlas);
    descriptors_set_buffer(gpu, game->descriptors.set, 1, &game->output);
  }
}

static VkCommandBuffer begin(VkCommandBuffer commands) {
  VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  CHECK(vkBeginCommandBuffer(commands, &info));
  return commands;
}

static void submit(const Gpu *gpu, VkCommandBuffer commands, VkSemaphore awaited) {
  full_barrier(commands);
  CHECK(vkEndCommandBuffer(commands));
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .waitSemaphoreCount = awaited != VK_NULL_HANDLE,
                       .pWaitSemaphores = &awaited,
                       .pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT},
                       .commandBufferCount = 1,
                       .pCommandBuffers = &commands};
  CHECK(vkQueueSubmit(gpu->queues[0], 1, &info, VK_NULL_HANDLE));
}

static void record_other_work(const Game *game, VkCommandBuffer commands) {
  const Switches *switches = &game->switches;
  descriptors_bind(commands, VK_PIPELINE_BIND_POINT_COMPUTE, &game->descriptors);
  for (uint32_t i = 0; i < switches->binds || i < switches->dispatches || i < switches->labels; i++) {
    if (i < switches->labels) label_begin(&game->gpu, commands, "pass");
    if (i < switches->binds || i == 0)
      vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, game->programs.compute[i % 2]);
    if (i < switches->dispatches) vkCmdDispatch(commands, 1, 1, 1);
    if (i < switches->barriers) full_barrier(commands);
    if (i < switches->labels) label_end(&game->gpu, commands);
  }
}

// Returns an image that the commands make ready to present.
static uint32_t acquire_image(const Game *game, VkCommandBuffer commands) {
  const Swapchain *swapchain = &game->swapchain;
  uint32_t index;
  CHECK(vkAcquireNextImageKHR(game->gpu.device, swapchain->handle, UINT64_MAX, game->acquired, VK_NULL_HANDLE,
                              &index));
  change_layout(commands, swapchain->images[index], VK_IMAGE_LAYOUT_UNDEFINED,
                VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
  return index;
}

// The CPU and the GPU take turns, so that whatever a layer adds to either shows in the frame's time.
static void run_frame(Game *game, uint32_t frame) {
  const Switches *switches = &game->switches;
  const Gpu *gpu = &game->gpu;
  CHECK(vkResetCommandPool(gpu->device, gpu->pool, 0));
  write_sets(game);
  VkCommandBuffer commands = begin(game->commands[0]);
  uint32_t image = switches->present ? acquire_image(game, commands) : 0;
  world_animate(gpu, switches, &game->world, commands, frame);
  record_other_work(game, commands);
  submit(gpu, commands, game->acquired);

  for (uint32_t trace = 1; trace <= switches->traces; trace++) {
    commands = begin(game->commands[trace]);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, game->programs.tracing);
    descriptors_bind(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, &game->descriptors);
    trace_rays(gpu, commands, &game->programs.table, (VkExtent3D){switches->size, switches->size, 1});
    submit(gpu, commands, VK_NULL_HANDLE);
  }
  if (switches->crash && frame + 1 == switches->frames) abort();
  CHECK(vkQueueWaitIdle(gpu->queues[0]));
  VkPresentInfoKHR present = {.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                              .swapchainCount = 1,
                              .pSwapchains = &game->swapchain.handle,
                              .pImageIndices = &image};
  if (switches->present) CHECK(vkQueuePresentKHR(gpu->queues[0], &present));
}

int main(int argc, char **argv) {
  Game game = {.switches = read_switches(argv + (argc > 0))};
  start_alarms(game.switches.alarm_us);
  start(&game);
  for (uint32_t frame = 0; frame < game.switches.frames; frame++) {
    uint64_t begin_ns = now_ns();
    run_frame(&game, frame);
    printf("%" PRIu32 " %" PRIu64 " %" PRIu64 "\n", frame, begin_ns, now_ns());
    fflush(stdout);
  }
  // Like many a game, it leaves its objects to the driver.
  if (game.switches.present) swapchain_destroy(&game.gpu, &game.swapchain);
  gpu_destroy(&game.gpu);
  return 0;
}
