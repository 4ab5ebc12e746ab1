// Programs that present, for the triggers. In frame n, scene "a" has its wall at depth 10 + n % 50.
#include "zoo.h"

#include <stdio.h>
#include <stdlib.h>

enum { FRAME_COUNT = 8, LONG_RUN_FRAMES = 2000 };

typedef void Frame(Zoo *zoo, uint32_t frame);

static void run_frames_on(Zoo *zoo, Swapchain swapchain, const Buffer *pixels, uint32_t count, Frame *draw) {
  for (uint32_t frame = 0; frame < count; frame++) {
    scene_move(&zoo->scenes[A], (float)(10 + frame % 50));
    draw(zoo, frame);
    zoo_report(zoo);
    swapchain_present(&zoo->gpu, &swapchain, pixels);
  }
  swapchain_destroy(&zoo->gpu, &swapchain);
}

static void run_frames(Zoo *zoo, uint32_t count, Frame *draw) {
  run_frames_on(zoo, swapchain_create(&zoo->gpu, (VkExtent2D){WIDTH, HEIGHT}), &zoo->results, count, draw);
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

// The program draws to images of its own, which it binds to the swapchain's memory. The same call binds an
// ordinary image.
static void aliases(Zoo *zoo) {
  VkDevice device = zoo->gpu.device;
  Swapchain swapchain = swapchain_create(&zoo->gpu, (VkExtent2D){WIDTH, HEIGHT});
  uint32_t count;
  CHECK(vkGetSwapchainImagesKHR(device, swapchain.handle, &count, NULL));
  VkImageSwapchainCreateInfoKHR owner = {STYPE(IMAGE_SWAPCHAIN_CREATE_INFO_KHR), NULL, swapchain.handle};
  VkImageCreateInfo info = {STYPE(IMAGE_CREATE_INFO),
                            .imageType = VK_IMAGE_TYPE_2D,
                            .format = VK_FORMAT_B8G8R8A8_UNORM,
                            .extent = {WIDTH, HEIGHT, 1},
                            .mipLevels = 1,
                            .arrayLayers = 1,
                            .samples = VK_SAMPLE_COUNT_1_BIT,
                            .usage = VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  VkBindImageMemorySwapchainInfoKHR places[MAX_IMAGES];
  VkBindImageMemoryInfo binds[MAX_IMAGES + 1];
  for (uint32_t i = 0; i <= count; i++) {
    info.pNext = i < count ? &owner : NULL;
    binds[i] = (VkBindImageMemoryInfo){STYPE(BIND_IMAGE_MEMORY_INFO)};
    CHECK(vkCreateImage(device, &info, NULL, &binds[i].image));
    OWN(zoo, vkDestroyImage, binds[i].image);
    if (i == count) break;
    places[i] = (VkBindImageMemorySwapchainInfoKHR){STYPE(BIND_IMAGE_MEMORY_SWAPCHAIN_INFO_KHR), NULL,
                                                    swapchain.handle, i};
    binds[i].pNext = &places[i];
    swapchain.images[i] = binds[i].image;
  }
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device, binds[count].image, &needs);
  VkMemoryAllocateInfo allocation = {STYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size,
                                     .memoryTypeIndex = (uint32_t)__builtin_ctz(needs.memoryTypeBits)};
  CHECK(vkAllocateMemory(device, &allocation, NULL, &binds[count].memory));
  OWN(zoo, vkFreeMemory, binds[count].memory);
  CHECK(vkBindImageMemory2(device, count + 1, binds));
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  change_layout(commands, binds[count].image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
  commands_run(&zoo->gpu, commands);
  uint8_t grey[WIDTH * HEIGHT * 4];
  Buffer pixels =
      zoo_buffer(zoo, memset(grey, 77, sizeof grey), sizeof grey, VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
  run_frames_on(zoo, swapchain, &pixels, FRAME_COUNT, rebuild_frame);
}

// Commands that take any object, given a swapchain and a fence.
static void annotations(Zoo *zoo) {
  VkDevice device = zoo->gpu.device;
  Swapchain swapchain = swapchain_create(&zoo->gpu, (VkExtent2D){WIDTH, HEIGHT});
  VkPrivateDataSlot slot;
  CHECK(vkCreatePrivateDataSlot(device, &(VkPrivateDataSlotCreateInfo){STYPE(PRIVATE_DATA_SLOT_CREATE_INFO)},
                                NULL, &slot));
  OWN(zoo, vkDestroyPrivateDataSlot, slot);
  const VkObjectType types[] = {VK_OBJECT_TYPE_SWAPCHAIN_KHR, VK_OBJECT_TYPE_FENCE};
  const uint64_t objects[] = {(uint64_t)swapchain.handle, (uint64_t)swapchain.acquired};
  for (uint32_t i = 0; i < COUNT(objects); i++) {
    VkDebugUtilsObjectTagInfoEXT tag = {
        STYPE(DEBUG_UTILS_OBJECT_TAG_INFO_EXT), NULL, types[i], objects[i], 1, sizeof i, &i};
    CHECK(EXT(&zoo->gpu, vkSetDebugUtilsObjectTagEXT)(device, &tag));
    uint64_t before = 1, after = 1;
    vkGetPrivateData(device, types[i], objects[i], slot, &before);
    CHECK(vkSetPrivateData(device, types[i], objects[i], slot, 40 + i));
    vkGetPrivateData(device, types[i], objects[i], slot, &after);
    if (before != 0 || after != 40 + i) fail("Object %u lost its private data.", i);
  }
  run_frames_on(zoo, swapchain, &zoo->results, 1, rebuild_frame);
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
    {"trigger-file", touches, .presents = true},    {"swapchain-aliases", aliases, .presents = true},
    {"annotations", annotations, .presents = true}, {0},
};
