// A build's inputs are copied on the GPU right before it, which is the only moment at which they are sure to
// be what the build reads. Those of one build lie together, so that it can be kept or dropped by itself.
#pragma once

#include "commands/gather.h"

typedef struct {
  VkBuffer source;
  VkBuffer target;
  VkBufferCopy copy;
  VkDeviceAddress source_address;
  VkDeviceAddress target_address;
} InputCopy;

// The copies for one command.
typedef struct {
  Recording *recording;
  // Holds what the geometries refer to.
  Arena arena;
  ARRAY(InputCopy) copies;
  Gathers gathers;
  // Of the build that is being planned. Its copies count from 0 until it has been given room.
  VkDeviceSize bytes;
  size_t first_copy;
  size_t first_gather;
} BuildInputs;

GeometrySource plan_geometry(BuildInputs *inputs, const VkAccelerationStructureGeometryKHR *geometry,
                             const VkAccelerationStructureBuildRangeInfoKHR *range,
                             VkBuildAccelerationStructureFlagsKHR flags);
// Ends the geometries of a build, and returns where their inputs will lie.
Region place_build(BuildInputs *inputs);
// Ends the builds, and puts barriers around their copies. Returns false without memory.
bool record_input_copies(BuildInputs *inputs);

// build_sizes.c
VkAccelerationStructureBuildSizesInfoKHR
build_sizes(Device *device, const VkAccelerationStructureBuildGeometryInfoKHR *info, const uint32_t *counts);
