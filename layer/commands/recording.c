// The lives of command pools and command buffers.

#include "commands/recording.h"

atomic_uint_fast64_t recording_generation = 1;
_Thread_local FoundRecording latest_recording;

Recording *find_recording(VkCommandBuffer handle) {
  uint64_t generation = recording_generation;
  Device *device = device_of(handle);
  Recording *recording = lookup(device, &device->recordings, KEY(handle));
  if (recording) latest_recording = (FoundRecording){handle, generation, recording};
  return recording;
}

void add_summary(Summary *total, const Summary *part) {
  total->traces |= part->traces;
  total->has_labels |= part->has_labels;
  total->queries_sizes |= part->queries_sizes;
  total->batch_count += part->batch_count;
  total->follower_count += part->follower_count;
  total->launch_count += part->launch_count;
  total->max_trace_launches = MAX(total->max_trace_launches, part->max_trace_launches);
}

void put_execution(Bytes *commands, StructureChanges *changes, const Recording *recording,
                   Placement placement) {
  if (!recording->state.active) return;
  PUT(commands, EnterCommand, placement.parts[PART_OUTPUT], recording->stashes[PART_OUTPUT].bytes,
      placement.parts[PART_TABLES]);
  wire_put(commands, recording->commands.items, recording->commands.count);
  PUT(commands, LeaveCommand, 0);
  Region inputs = placement.parts[PART_INPUTS];
  for (size_t i = 0; i < recording->changes.count; i++) {
    StructureChange change = recording->changes.items[i];
    change.inputs.offset += inputs.offset;
    if (!inputs.size_bytes) change.inputs = (Region){0};
    APPEND(*changes, change);
  }
}

static void reset_recording(Recording *recording) {
  release_stash(recording, false);
  recording->commands.count = recording->debuts.count = recording->changes.count = 0;
  recording->state = (RecordingState){0};
}

static void free_recording(void *item) {
  Recording *recording = item;
  if (!recording) return;
  forget(recording->device, &recording->device->recordings, KEY(recording->handle));
  recording_generation++;
  release_stash(recording, true);
  free(recording->debuts.items);
  free(recording->changes.items);
  free(recording->commands.items);
  free(recording);
}

static void free_pool(void *item) {
  Pool *pool = item;
  if (pool) map_free(&pool->recordings, free_recording);
  free(pool);
}

void release_recordings(Device *device) {
  map_free(&device->pools, free_pool);
  map_free(&device->recordings, NULL);
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo *info,
                                                        const VkAllocationCallbacks *allocator,
                                                        VkCommandPool *created) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateCommandPool(handle, info, allocator, created);
  if (result != VK_SUCCESS) return result;
  Pool *pool = allocate(sizeof *pool);
  pool->family = info->queueFamilyIndex;
  pool->is_protected = info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT;
  remember(device, &device->pools, KEY(*created), pool);
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyCommandPool(VkDevice handle, VkCommandPool pool,
                                                     const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  free_pool(forget(device, &device->pools, KEY(pool)));
  device->vk.DestroyCommandPool(handle, pool, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL ResetCommandPool(VkDevice handle, VkCommandPool pool,
                                                       VkCommandPoolResetFlags flags) {
  Device *device = device_of(handle);
  const Map *recordings = &((Pool *)lookup(device, &device->pools, KEY(pool)))->recordings;
  for (size_t i = 0; i < recordings->capacity; i++) {
    if (recordings->entries[i].key) reset_recording(recordings->entries[i].value);
  }
  return device->vk.ResetCommandPool(handle, pool, flags);
}

static VKAPI_ATTR VkResult VKAPI_CALL AllocateCommandBuffers(VkDevice handle,
                                                             const VkCommandBufferAllocateInfo *info,
                                                             VkCommandBuffer *buffers) {
  Device *device = device_of(handle);
  VkResult result = device->vk.AllocateCommandBuffers(handle, info, buffers);
  Pool *pool = lookup(device, &device->pools, KEY(info->commandPool));
  for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++) {
    Recording *recording = allocate(sizeof *recording);
    *recording = (Recording){.device = device,
                             .pool = pool,
                             .handle = buffers[i],
                             .is_secondary = info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY};
    map_put(&pool->recordings, KEY(buffers[i]), recording);
    remember(device, &device->recordings, KEY(buffers[i]), recording);
  }
  return result;
}

static VKAPI_ATTR void VKAPI_CALL FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                                                     const VkCommandBuffer *buffers) {
  Device *device = device_of(handle);
  Map *recordings = &((Pool *)lookup(device, &device->pools, KEY(pool)))->recordings;
  for (uint32_t i = 0; i < count; i++) free_recording(map_remove(recordings, KEY(buffers[i])));
  device->vk.FreeCommandBuffers(handle, pool, count, buffers);
}

static VKAPI_ATTR VkResult VKAPI_CALL ResetCommandBuffer(VkCommandBuffer commands,
                                                         VkCommandBufferResetFlags flags) {
  Recording *recording = recording_of(commands);
  reset_recording(recording);
  return recording->device->vk.ResetCommandBuffer(commands, flags);
}

static VKAPI_ATTR VkResult VKAPI_CALL BeginCommandBuffer(VkCommandBuffer commands,
                                                         const VkCommandBufferBeginInfo *info) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  reset_recording(recording);
  recording->state.active = device->link.alive && is_instrumentable(device, recording->pool->family) &&
                            !recording->pool->is_protected;
  recording->state.in_pass =
      recording->is_secondary && info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
  const VkCommandBufferInheritanceConditionalRenderingInfoEXT *inherited =
      recording->is_secondary
          ? chain_find(info->pInheritanceInfo,
                       VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_CONDITIONAL_RENDERING_INFO_EXT)
          : NULL;
  recording->state.may_inherit_predicate = inherited && inherited->conditionalRenderingEnable;
  return device->vk.BeginCommandBuffer(commands, info);
}

static VKAPI_ATTR VkResult VKAPI_CALL EndCommandBuffer(VkCommandBuffer commands) {
  Recording *recording = recording_of(commands);
  end_dispatch_run(recording);
  return recording->device->vk.EndCommandBuffer(commands);
}

// A predicate here may skip the secondary's gathers, so what they should have copied is left out.
static void note_secondary(Recording *recording, const Recording *secondary) {
  bool is_predicated = is_set(&recording->state.predicate);
  const bool *has_gathers = secondary->state.has_gathers;
  for (Part part = 0; part < PART_COUNT; part++) {
    recording->state.has_gathers[part] |= has_gathers[part];
    if (is_predicated && has_gathers[part])
      link_warn(&recording->device->link, LAYER_WARNING_INHERITED_PREDICATE);
  }
  Placement placement = stash_secondary(recording, secondary);
  if (is_predicated && has_gathers[PART_TABLES]) placement.parts[PART_TABLES] = (Region){0};
  StructureChanges *changes = &recording->changes;
  size_t first_change = changes->count;
  put_execution(&recording->commands, changes, secondary, placement);
  for (size_t i = first_change; is_predicated && i < changes->count; i++) {
    if (changes->items[i].needs_gathers) changes->items[i].inputs = (Region){0};
  }
}

static VKAPI_ATTR void VKAPI_CALL CmdExecuteCommands(VkCommandBuffer commands, uint32_t count,
                                                     const VkCommandBuffer *secondaries) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  RecordingState *state = &recording->state;
  end_dispatch_run(recording);
  for (uint32_t i = 0; i < count; i++) {
    device->vk.CmdExecuteCommands(commands, 1, &secondaries[i]);
    const Recording *secondary = recording_of(secondaries[i]);
    // A secondary buffer may end a suspended pass or leave one suspended, and then nothing may follow it.
    state->in_pass = is_in_pass_after(secondary, state->in_pass);
    state->has_pass |= secondary->state.has_pass;
    note_secondary(recording, secondary);
    add_summary(&state->summary, &secondary->state.summary);
    for (size_t at = 0; at < secondary->debuts.count; at++)
      APPEND(recording->debuts, secondary->debuts.items[at]);
    state->pass_traces |= secondary->state.pass_traces;
  }
}

const Hook recording_hooks[] = {HOOK(CreateCommandPool),  HOOK(DestroyCommandPool),
                                HOOK(ResetCommandPool),   HOOK(AllocateCommandBuffers),
                                HOOK(FreeCommandBuffers), HOOK(ResetCommandBuffer),
                                HOOK(BeginCommandBuffer), HOOK(EndCommandBuffer),
                                HOOK(CmdExecuteCommands), {0}};
