// A load with the shape of a game's frame, and a switch for each thing that games do at scale.
#pragma once

#include "common.h"

#define SWITCHES(X)                                                                                          \
  X(frames, 12, "frames to run")                                                                             \
  X(present, 1, "0 needs no surface, and ends no frame")                                                     \
  X(crash, 0, "1 aborts after the last frame's trace")                                                       \
  X(alarm_us, 0, "interrupts it with a signal this often, as a profiler or a runtime does")                  \
  X(size, 16, "the trace has size x size launches, of one ray each")                                         \
  X(meshes, 1, "BLASes that are built once")                                                                 \
  X(triangles, 32, "in each of those, and in each streamed one")                                             \
  X(pool_mib, 0, "spreads their vertices over a buffer of this size, all of which each maxVertex covers")    \
  X(instances, 1, "in the TLAS, which each frame builds; at least one for each BLAS")                        \
  X(skinned, 0, "BLASes that each frame refits")                                                             \
  X(skinned_triangles, 2048, "in each of those")                                                             \
  X(streamed, 0, "BLASes that each frame destroys, creates and builds")                                      \
  X(sets, 0, "descriptor sets with the TLAS that each frame allocates and writes")                           \
  X(binds, 0, "pipeline binds in a frame")                                                                   \
  X(dispatches, 0, "compute dispatches in a frame")                                                          \
  X(barriers, 0, "after the first so many of those")                                                         \
  X(labels, 0, "debug labels in a frame")                                                                    \
  X(traces, 1, "submits in a frame that trace")                                                              \
  X(buffers, 0, "idle buffers with addresses")                                                               \
  X(pipelines, 0, "compute pipelines that are never used")                                                   \
  X(materials, 0,                                                                                            \
    "distinct closest-hit shaders of 120 KiB, in a library that the driver may refuse to compile")

typedef struct {
#define DECLARE(name, value, help) uint32_t name;
  SWITCHES(DECLARE)
#undef DECLARE
} Switches;

// Structures of one size that share their memory, as an engine's do.
typedef struct {
  Structure *items;
  uint32_t count;
  Buffer storage, scratch;
  VkDeviceSize item_bytes;
} Group;

typedef struct {
  Group fixed, skinned, streamed;
  Buffer instances;
  Structure tlas;
} World;

// world.c
World world_create(const Gpu *gpu, const Switches *switches);
void world_animate(const Gpu *gpu, const Switches *switches, World *world, VkCommandBuffer commands,
                   uint32_t frame);

// programs.c
typedef struct {
  VkPipeline compute[2], tracing;
  BindingTable table;
} Programs;

Programs programs_create(const Gpu *gpu, const Switches *switches, VkPipelineLayout layout);
