// Programs that present, for the triggers. In frame n, scene "a" has its wall at depth 10 + n % 50.
#include "zoo.h"

#include <stdio.h>
#include <stdlib.h>

enum { FRAME_COUNT = 8, LONG_RUN_FRAMES = 2000 };

typedef void Frame(Zoo *zoo, uint32_t frame);

static void run_frames(Zoo *zoo, uint32_t count, Frame *draw) {
  Swapchain swapchain = swapchain_create(&zoo->gpu, (VkExtent2D){WIDTH, HEIGHT});
  for (uint32_t frame = 0; frame < count; frame++) {
    scene_move(&zoo->scenes[A], (float)(10 + frame % 50));
    draw(zoo, frame);
    zoo_report(zoo);
    swapchain_present(&zoo->gpu, &swapchain, &zoo->results);
  }
  swapchain_destroy(&zoo->gpu, &swapchain);
}

static void build_and_trace(Zoo *zoo, VkBuildAccelerationStructureModeKHR mode) {
  VkCommandBuffer commands = zoo_begin(zoo);
  structures_build(&zoo->gpu, commands, &zoo->scenes[A].tlas, 1, mode);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

static void rebuild_frame(Zoo *zoo, uint32_t frame) {
  (void)frame;
  build_and_trace(zoo, MODE_BUILD);
}

static void rebuilds(Zoo *zoo) {
  run_frames(zoo, FRAME_COUNT, rebuild_frame);
}

static void endless(Zoo *zoo) {
  run_frames(zoo, UINT32_MAX, rebuild_frame);
}

static void long_run(Zoo *zoo) {
  run_frames(zoo, LONG_RUN_FRAMES, rebuild_frame);
}

static void refit_frame(Zoo *zoo, uint32_t frame) {
  build_and_trace(zoo, frame == 0 ? MODE_BUILD : MODE_UPDATE);
}

static void refits(Zoo *zoo) {
  run_frames(zoo, FRAME_COUNT, refit_frame);
}

// Recorded once, long before the trigger.
static void replay_frame(Zoo *zoo, uint32_t frame) {
  static VkCommandBuffer commands;
  if (frame == 0) {
    commands = zoo_begin(zoo);
    zoo_build(zoo, commands, &zoo->scenes[A].tlas);
    zoo_trace(zoo, commands, A);
    zoo_end(commands);
  }
  zoo_submit(zoo->gpu.queues[0], 1, &commands);
}

static void prerecorded(Zoo *zoo) {
  run_frames(zoo, FRAME_COUNT, replay_frame);
}

// Every third frame has a command label around its second dispatch, and the next a queue label around it all.
static void labelled_frame(Zoo *zoo, uint32_t frame) {
  const Gpu *gpu = &zoo->gpu;
  VkDebugUtilsLabelEXT label = {STYPE(DEBUG_UTILS_LABEL_EXT), .pLabelName = "on the queue"};
  if (frame % 3 == 2) EXT(gpu, vkQueueBeginDebugUtilsLabelEXT)(gpu->queues[0], &label);
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  zoo_trace(zoo, commands, B);
  label_begin(gpu, commands, frame % 3 == 1 ? "marked" : "plain");
  zoo_trace(zoo, commands, A);
  label_end(gpu, commands);
  zoo_trace(zoo, commands, C);
  commands_run(gpu, commands);
  if (frame % 3 == 2) EXT(gpu, vkQueueEndDebugUtilsLabelEXT)(gpu->queues[0]);
}

static void labels(Zoo *zoo) {
  if (getenv("VKD3D_CONFIG")) fprintf(stderr, "VKD3D_CONFIG=%s\n", getenv("VKD3D_CONFIG"));
  run_frames(zoo, FRAME_COUNT, labelled_frame);
}

// Plays the user who creates the file, before frames 2 and 6.
static void touching_frame(Zoo *zoo, uint32_t frame) {
  const char *path = getenv("ZOO_TRIGGER_FILE");
  FILE *file = path && frame % 4 == 2 ? fopen(path, "w") : NULL;
  if (file) fclose(file);
  rebuild_frame(zoo, frame);
}

static void touches(Zoo *zoo) {
  run_frames(zoo, FRAME_COUNT, touching_frame);
}

const Case frame_cases[] = {
    {"rebuilds", rebuilds, .presents = true},       {"endless", endless, .presents = true},
    {"long-run", long_run, .presents = true},       {"refits", refits, .presents = true},
    {"prerecorded", prerecorded, .presents = true}, {"labels", labels, .presents = true},
    {"trigger-file", touches, .presents = true},    {0},
};
