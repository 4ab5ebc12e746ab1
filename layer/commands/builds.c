// The commands that write acceleration structures.

#include "commands/build_inputs.h"

static void note_change(Recording *recording, ChangeKind kind, VkAccelerationStructureKHR source,
                        VkAccelerationStructureKHR target, Region inputs) {
  Device *device = recording->device;
  StructureChange change = {kind, source ? address_of_structure(device, source) : 0,
                            address_of_structure(device, target), inputs};
  APPEND(recording->changes, change);
}

static BuildSource plan_build(BuildInputs *inputs, Arena *arena,
                              const VkAccelerationStructureBuildGeometryInfoKHR *info,
                              const VkAccelerationStructureBuildRangeInfoKHR *ranges) {
  Device *device = inputs->recording->device;
  GeometrySource *geometries =
      arena_allocate(arena, info->geometryCount * (sizeof *geometries + sizeof(uint32_t)));
  uint32_t *counts = (uint32_t *)(geometries + info->geometryCount);
  for (uint32_t i = 0; i < info->geometryCount; i++) {
    counts[i] = ranges[i].primitiveCount;
    geometries[i] =
        plan_geometry(inputs, info->pGeometries ? &info->pGeometries[i] : info->ppGeometries[i], &ranges[i]);
  }
  VkAccelerationStructureBuildSizesInfoKHR sizes = {
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
  device->vk.GetAccelerationStructureBuildSizesKHR(
      device->handle, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, info, counts, &sizes);

  bool is_update = info->mode == VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR;
  VkAccelerationStructureKHR source = is_update ? info->srcAccelerationStructure : VK_NULL_HANDLE;
  note_change(inputs->recording, is_update ? CHANGE_UPDATE : CHANGE_BUILD, source,
              info->dstAccelerationStructure, place_build(inputs));
  return (BuildSource){.structure_type = info->type,
                       .flags = info->flags,
                       .update_from = KEY(source),
                       .target = KEY(info->dstAccelerationStructure),
                       .required_bytes = sizes.accelerationStructureSize,
                       .scratch_address = info->scratchData.deviceAddress,
                       .scratch_bytes = is_update ? sizes.updateScratchSize : sizes.buildScratchSize,
                       .geometries = {geometries, info->geometryCount}};
}

static VKAPI_ATTR void VKAPI_CALL CmdBuildAccelerationStructuresKHR(
    VkCommandBuffer commands, uint32_t count, const VkAccelerationStructureBuildGeometryInfoKHR *infos,
    const VkAccelerationStructureBuildRangeInfoKHR *const *ranges) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  if (!recording->state.active) {
    device->vk.CmdBuildAccelerationStructuresKHR(commands, count, infos, ranges);
    return;
  }
  end_dispatch_run(recording);
  Arena arena = {0};
  BuildInputs inputs = {.recording = recording};
  BuildSource *builds = arena_allocate(&arena, count * sizeof *builds);
  for (uint32_t i = 0; i < count; i++) builds[i] = plan_build(&inputs, &arena, &infos[i], ranges[i]);
  if (!record_input_copies(&inputs)) {
    link_warn(&device->link, LAYER_WARNING_OUT_OF_MEMORY);
    for (uint32_t i = 1; i <= count; i++)
      recording->changes.items[recording->changes.count - i].inputs.size_bytes = 0;
  }
  uint32_t begin = write_timestamp(recording);
  device->vk.CmdBuildAccelerationStructuresKHR(commands, count, infos, ranges);
  NOTE(recording, BuildCommand, {builds, count}, begin, write_timestamp(recording));
  recording->state.summary.batch_count++;
  arena_free(&arena);
}

// Without a source, the target's content becomes unknown.
static CopyStructureCommand start_copy(Recording *recording, VkAccelerationStructureKHR source,
                                       VkAccelerationStructureKHR target,
                                       VkCopyAccelerationStructureModeKHR mode) {
  CopyStructureCommand copy = {.source = KEY(source),
                               .target = KEY(target),
                               .compact = mode == VK_COPY_ACCELERATION_STRUCTURE_MODE_COMPACT_KHR};
  end_dispatch_run(recording);
  // A generic structure's own size may be that of the rest of its buffer.
  if (copy.compact && recording->device->has_generic_structures) {
    copy.compacted_size = stash_compacted_size(recording, source);
    recording->state.summary.queries_sizes = true;
  }
  note_change(recording, CHANGE_COPY, source, target, (Region){0});
  recording->state.summary.batch_count++;
  copy.begin = write_timestamp(recording);
  return copy;
}

static void finish_copy(Recording *recording, CopyStructureCommand *copy) {
  copy->end = write_timestamp(recording);
  put_CopyStructureCommand(&recording->commands, copy);
}

static VKAPI_ATTR void VKAPI_CALL
CmdCopyAccelerationStructureKHR(VkCommandBuffer commands, const VkCopyAccelerationStructureInfoKHR *info) {
  Recording *recording = recording_of(commands);
  CopyStructureCommand copy = start_copy(recording, info->src, info->dst, info->mode);
  recording->device->vk.CmdCopyAccelerationStructureKHR(commands, info);
  finish_copy(recording, &copy);
}

static VKAPI_ATTR void VKAPI_CALL CmdCopyMemoryToAccelerationStructureKHR(
    VkCommandBuffer commands, const VkCopyMemoryToAccelerationStructureInfoKHR *info) {
  Recording *recording = recording_of(commands);
  link_warn(&recording->device->link, LAYER_WARNING_DESERIALISED);
  CopyStructureCommand copy = start_copy(recording, VK_NULL_HANDLE, info->dst, info->mode);
  recording->device->vk.CmdCopyMemoryToAccelerationStructureKHR(commands, info);
  finish_copy(recording, &copy);
}

static VKAPI_ATTR void VKAPI_CALL CmdBuildAccelerationStructuresIndirectKHR(
    VkCommandBuffer commands, uint32_t count, const VkAccelerationStructureBuildGeometryInfoKHR *infos,
    const VkDeviceAddress *addresses, const uint32_t *strides, const uint32_t *const *max_counts) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  link_warn(&device->link, LAYER_WARNING_INDIRECT_BUILD);
  for (uint32_t i = 0; i < count; i++) {
    NOTE(recording, OverwriteCommand, KEY(infos[i].dstAccelerationStructure));
    note_change(recording, CHANGE_COPY, VK_NULL_HANDLE, infos[i].dstAccelerationStructure, (Region){0});
  }
  device->vk.CmdBuildAccelerationStructuresIndirectKHR(commands, count, infos, addresses, strides,
                                                       max_counts);
}

const Hook build_hooks[] = {HOOK(CmdBuildAccelerationStructuresKHR),
                            HOOK(CmdCopyAccelerationStructureKHR),
                            HOOK(CmdCopyMemoryToAccelerationStructureKHR),
                            HOOK(CmdBuildAccelerationStructuresIndirectKHR),
                            {0}};
