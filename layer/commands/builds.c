// The commands that write acceleration structures and micromaps.

#include "commands/build_inputs.h"

static void note_change(Recording *recording, ChangeKind kind, uint64_t source, uint64_t target,
                        Region inputs) {
  Device *device = recording->device;
  StructureChange change = {kind, source ? address_of_structure(device, source) : 0,
                            address_of_structure(device, target), .inputs = inputs};
  APPEND(recording->changes, change);
}

static void note_overwrite(Recording *recording, VkAccelerationStructureKHR target) {
  NOTE(recording, OverwriteCommand, KEY(target));
  note_change(recording, CHANGE_COPY, 0, KEY(target), (Region){0});
}

static bool has_geometry(VkAccelerationStructureTypeKHR type) {
  return type == VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR ||
         type == VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR;
}

// A micromap has neither ranges nor counts.
static BuildSource plan_build(BuildInputs *inputs, const VkAccelerationStructureBuildGeometryInfoKHR *info,
                              const VkAccelerationStructureBuildRangeInfoKHR *ranges) {
  Device *device = inputs->recording->device;
  uint32_t geometry_count = has_geometry(info->type) ? info->geometryCount : 0;
  GeometrySource *geometries =
      arena_allocate(&inputs->arena, geometry_count * (sizeof *geometries + sizeof(uint32_t)));
  uint32_t *counts = geometry_count ? (uint32_t *)(geometries + geometry_count) : NULL;
  for (uint32_t i = 0; i < geometry_count; i++) {
    counts[i] = ranges[i].primitiveCount;
    geometries[i] = plan_geometry(inputs, info->pGeometries ? &info->pGeometries[i] : info->ppGeometries[i],
                                  &ranges[i], info->flags);
  }
  VkAccelerationStructureBuildSizesInfoKHR sizes = build_sizes(device, info, counts);

  bool is_update = info->mode == VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR;
  uint64_t source = is_update ? KEY(info->srcAccelerationStructure) : 0;
  bool needs_gathers = inputs->first_gather < inputs->gathers.count;
  note_change(inputs->recording, is_update ? CHANGE_UPDATE : CHANGE_BUILD, source,
              KEY(info->dstAccelerationStructure), place_build(inputs));
  StructureChanges *changes = &inputs->recording->changes;
  changes->items[changes->count - 1].needs_gathers = needs_gathers;
  return (BuildSource){.structure_type = info->type,
                       .flags = info->flags,
                       .is_update = is_update,
                       .update_from = source,
                       .target = KEY(info->dstAccelerationStructure),
                       .required_bytes = sizes.accelerationStructureSize,
                       .scratch_address = info->scratchData.deviceAddress,
                       .scratch_bytes = is_update ? sizes.updateScratchSize : sizes.buildScratchSize,
                       .geometries = {geometries, geometry_count}};
}

static void finish_builds(Recording *recording, const BuildSource *builds, uint32_t count, uint32_t begin) {
  NOTE(recording, BuildCommand, {builds, count}, begin, write_timestamp(recording));
  recording->state.summary.batch_count++;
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
  BuildInputs inputs = {.recording = recording};
  BuildSource *builds = arena_allocate(&inputs.arena, count * sizeof *builds);
  uint32_t known_count = 0;
  size_t first_change = recording->changes.count;
  for (uint32_t i = 0; i < count; i++) {
    if (has_geometry(infos[i].type) && (ranges[i] || !infos[i].geometryCount)) {
      builds[known_count++] = plan_build(&inputs, &infos[i], ranges[i]);
    } else if (infos[i].type == VK_ACCELERATION_STRUCTURE_TYPE_OPACITY_MICROMAP_KHR &&
               device->has_micromap_structures) {
      builds[known_count++] = plan_build(&inputs, &infos[i], NULL);
    } else {
      link_warn(&device->link, LAYER_WARNING_UNKNOWN_BUILD);
      note_overwrite(recording, infos[i].dstAccelerationStructure);
    }
  }
  if (!record_input_copies(&inputs)) {
    link_warn(&device->link, LAYER_WARNING_OUT_OF_MEMORY);
    for (size_t i = first_change; i < recording->changes.count; i++)
      recording->changes.items[i].inputs.size_bytes = 0;
  }
  uint32_t begin = write_timestamp(recording);
  device->vk.CmdBuildAccelerationStructuresKHR(commands, count, infos, ranges);
  finish_builds(recording, builds, known_count, begin);
  arena_free(&inputs.arena);
}

static BuildSource plan_micromap(Recording *recording, const VkMicromapBuildInfoEXT *info) {
  Device *device = recording->device;
  VkMicromapBuildSizesInfoEXT sizes = {.sType = VK_STRUCTURE_TYPE_MICROMAP_BUILD_SIZES_INFO_EXT};
  device->vk.GetMicromapBuildSizesEXT(device->handle, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, info,
                                      &sizes);
  note_change(recording, CHANGE_BUILD, 0, MICROMAP_KEY(info->dstMicromap), (Region){0});
  VkFlags flags = (info->flags & VK_BUILD_MICROMAP_PREFER_FAST_TRACE_BIT_EXT
                       ? VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_TRACE_BIT_KHR
                       : 0) |
                  (info->flags & VK_BUILD_MICROMAP_PREFER_FAST_BUILD_BIT_EXT
                       ? VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_BUILD_BIT_KHR
                       : 0) |
                  (info->flags & VK_BUILD_MICROMAP_ALLOW_COMPACTION_BIT_EXT
                       ? VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_COMPACTION_BIT_KHR
                       : 0);
  return (BuildSource){.structure_type = VK_ACCELERATION_STRUCTURE_TYPE_OPACITY_MICROMAP_KHR,
                       .flags = flags,
                       .target = MICROMAP_KEY(info->dstMicromap),
                       .required_bytes = sizes.micromapSize,
                       .scratch_address = info->scratchData.deviceAddress,
                       .scratch_bytes = sizes.buildScratchSize};
}

static VKAPI_ATTR void VKAPI_CALL CmdBuildMicromapsEXT(VkCommandBuffer commands, uint32_t count,
                                                       const VkMicromapBuildInfoEXT *infos) {
  Recording *recording = recording_of(commands);
  BuildSource *builds = allocate(count * sizeof *builds);
  for (uint32_t i = 0; i < count; i++) builds[i] = plan_micromap(recording, &infos[i]);
  uint32_t begin = write_timestamp(recording);
  recording->device->vk.CmdBuildMicromapsEXT(commands, count, infos);
  finish_builds(recording, builds, count, begin);
  free(builds);
}

// Without a source, the target's content becomes unknown.
static CopyStructureCommand start_copy(Recording *recording, CopyStructureCommand copy) {
  note_change(recording, CHANGE_COPY, copy.source, copy.target, (Region){0});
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
  CopyStructureCommand copy = {.source = KEY(info->src),
                               .target = KEY(info->dst),
                               .compact = info->mode == VK_COPY_ACCELERATION_STRUCTURE_MODE_COMPACT_KHR};
  end_dispatch_run(recording);
  // A generic structure's own size may be that of the rest of its buffer.
  if (copy.compact && recording->device->has_generic_structures) {
    copy.compacted_size = stash_compacted_size(recording, info->src);
    recording->state.summary.queries_sizes = true;
  }
  copy = start_copy(recording, copy);
  recording->device->vk.CmdCopyAccelerationStructureKHR(commands, info);
  finish_copy(recording, &copy);
}

static VKAPI_ATTR void VKAPI_CALL CmdCopyMemoryToAccelerationStructureKHR(
    VkCommandBuffer commands, const VkCopyMemoryToAccelerationStructureInfoKHR *info) {
  Recording *recording = recording_of(commands);
  link_warn(&recording->device->link, LAYER_WARNING_DESERIALISED);
  CopyStructureCommand copy = start_copy(recording, (CopyStructureCommand){.target = KEY(info->dst)});
  recording->device->vk.CmdCopyMemoryToAccelerationStructureKHR(commands, info);
  finish_copy(recording, &copy);
}

static VKAPI_ATTR void VKAPI_CALL CmdCopyMicromapEXT(VkCommandBuffer commands,
                                                     const VkCopyMicromapInfoEXT *info) {
  Recording *recording = recording_of(commands);
  CopyStructureCommand copy = {.source = MICROMAP_KEY(info->src),
                               .target = MICROMAP_KEY(info->dst),
                               .compact = info->mode == VK_COPY_MICROMAP_MODE_COMPACT_EXT};
  copy = start_copy(recording, copy);
  recording->device->vk.CmdCopyMicromapEXT(commands, info);
  finish_copy(recording, &copy);
}

static VKAPI_ATTR void VKAPI_CALL CmdCopyMemoryToMicromapEXT(VkCommandBuffer commands,
                                                             const VkCopyMemoryToMicromapInfoEXT *info) {
  Recording *recording = recording_of(commands);
  link_warn(&recording->device->link, LAYER_WARNING_DESERIALISED);
  CopyStructureCommand copy =
      start_copy(recording, (CopyStructureCommand){.target = MICROMAP_KEY(info->dst)});
  recording->device->vk.CmdCopyMemoryToMicromapEXT(commands, info);
  finish_copy(recording, &copy);
}

static VKAPI_ATTR void VKAPI_CALL CmdBuildAccelerationStructuresIndirectKHR(
    VkCommandBuffer commands, uint32_t count, const VkAccelerationStructureBuildGeometryInfoKHR *infos,
    const VkDeviceAddress *addresses, const uint32_t *strides, const uint32_t *const *max_counts) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  link_warn(&device->link, LAYER_WARNING_INDIRECT_BUILD);
  for (uint32_t i = 0; i < count; i++) note_overwrite(recording, infos[i].dstAccelerationStructure);
  device->vk.CmdBuildAccelerationStructuresIndirectKHR(commands, count, infos, addresses, strides,
                                                       max_counts);
}

const Hook build_hooks[] = {HOOK(CmdBuildAccelerationStructuresKHR),
                            HOOK(CmdCopyAccelerationStructureKHR),
                            HOOK(CmdCopyMemoryToAccelerationStructureKHR),
                            HOOK(CmdBuildAccelerationStructuresIndirectKHR),
                            HOOK(CmdBuildMicromapsEXT),
                            HOOK(CmdCopyMicromapEXT),
                            HOOK(CmdCopyMemoryToMicromapEXT),
                            {0}};
