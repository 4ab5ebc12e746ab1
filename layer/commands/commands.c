// The commands that run shaders, and the labels around them.
//
// After each that may trace rays, the layer copies the counters. The tokens and log entries between two such
// readings belong to one dispatch, so shaders need not know which dispatch they are in. The barriers around
// the copy also keep two dispatches from sharing slots.

#include "commands/recording.h"

// The size of an indirect launch is not known in time. This is room for twice a 4K screen.
enum { INDIRECT_LAUNCHES = 1 << 24 };

// What is copied after a dispatch that may trace, besides the counters and the descriptors.
typedef struct {
  Indirection indirection;
  const VkStridedDeviceAddressRegionKHR *tables[TABLE_COUNT];
} Aftermath;

static Region stash_counter(Recording *recording, uint32_t word) {
  return stash_range(recording, PART_OUTPUT, (BufferRange){recording->device->control.buffer, word * 4, 4});
}

static void note_tracing(Recording *recording, const DispatchCommand *dispatch, const Aftermath *after) {
  Device *device = recording->device;
  const Indirection *indirection = &after->indirection;
  AddressRange arguments = indirection->at_address;
  if (!recording->state.active) return;
  full_barrier(device, recording->handle);
  if (dispatch->bind_point != PIPELINE_TYPE_GRAPHICS) note_bindings(recording, dispatch->bind_point);
  TableSource tables[TABLE_COUNT];
  bool has_indirect_tables = dispatch->launch == LAUNCH_INDIRECT_WITH_TABLES && arguments.size_bytes;
  if (has_indirect_tables) stash_indirect_tables(recording, indirection, tables);
  for (uint32_t i = 0; after->tables[0] && i < TABLE_COUNT; i++)
    tables[i] = stash_table(recording, after->tables[i]);
  TracingCommand tracing = {.ray_counter = stash_counter(recording, CONTROL_WORD_RAY_COUNTER),
                            .log_counter = stash_counter(recording, CONTROL_WORD_LOG_COUNTER),
                            .sequence_stride_bytes = indirection->stride,
                            .tables = {tables, has_indirect_tables || after->tables[0] ? TABLE_COUNT : 0}};
  tracing.indirect_arguments =
      arguments.size_bytes ? stash_address(recording, PART_OUTPUT, arguments.address, arguments.size_bytes)
                           : stash_range(recording, PART_OUTPUT, indirection->in_buffer);
  if (indirection->count_address)
    tracing.sequence_count =
        stash_address(recording, PART_OUTPUT, indirection->count_address, sizeof(uint32_t));
  put_TracingCommand(&recording->commands, &tracing);
  full_barrier(device, recording->handle);
}

// Adds a dispatch that may trace to what its submit's ray buffer is sized by.
static void count_launches(Recording *recording, const DispatchCommand *dispatch) {
  Summary *summary = &recording->state.summary;
  const uint32_t *workgroup = recording->state.points[dispatch->bind_point].pipeline.workgroup_size;
  uint64_t scale = MAX(recording->device->link.settings.resolution_scale, 1), all = 1, kept = 1;
  for (int axis = 0; axis < 3; axis++) {
    uint64_t extent = ((uint64_t)dispatch->first[axis] + dispatch->size[axis]) * MAX(workgroup[axis], 1);
    if (dispatch->launch != LAUNCH_DIRECT) extent = axis == 0 ? INDIRECT_LAUNCHES : 1;
    all *= extent;
    kept *= ALIGN_UP(extent, scale) / scale;
  }
  summary->launch_count += kept;
  if (dispatch->bind_point == PIPELINE_TYPE_RAY_TRACING)
    summary->max_trace_launches = MAX(summary->max_trace_launches, all);
}

// The shaders of a muted pipeline find that no launch has a slot.
static void set_muting(Recording *recording, uint32_t pipeline_type, bool mutes) {
  const RecordingState *state = &recording->state;
  if (!state->points[pipeline_type].pipeline.is_muted || !state->active) return;
  Device *device = recording->device;
  VkBuffer control = device->control.buffer;
  VkBufferCopy restoring = {CONTROL_WORD_UNMUTED_SLOT_CAPACITY * 4, CONTROL_WORD_SLOT_CAPACITY * 4, 4};
  full_barrier(device, recording->handle);
  if (mutes) device->vk.CmdFillBuffer(recording->handle, control, restoring.dstOffset, restoring.size, 0);
  else device->vk.CmdCopyBuffer(recording->handle, control, control, 1, &restoring);
  full_barrier(device, recording->handle);
}

// A command between its two timestamps.
typedef struct {
  Recording *recording;
  const DeviceFunctions *vk;
  DispatchCommand command;
} Dispatch;

static Dispatch start_dispatch(VkCommandBuffer commands, uint32_t pipeline_type, uint32_t launch,
                               VkExtent3D size) {
  Recording *recording = recording_of(commands);
  set_muting(recording, pipeline_type, true);
  return (Dispatch){recording,
                    &recording->device->vk,
                    {.bind_point = pipeline_type,
                     .launch = launch,
                     .size = {size.width, size.height, size.depth},
                     .pipeline = KEY(recording->state.points[pipeline_type].pipeline.handle),
                     .begin = write_timestamp(recording)}};
}

// The driver's commands if a compute dispatch needs no span of its own, else NULL.
static inline const DeviceFunctions *join_run(VkCommandBuffer commands) {
  Recording *recording = recording_of(commands);
  return join_dispatch_run(recording) ? &recording->device->vk : NULL;
}

static void finish_dispatch(Dispatch *dispatch, const Aftermath *after) {
  Recording *recording = dispatch->recording;
  DispatchCommand *command = &dispatch->command;
  command->end = write_timestamp(recording);
  set_muting(recording, command->bind_point, false);
  put_DispatchCommand(&recording->commands, command);
  if (command->launch == LAUNCH_DIRECT && !(command->size[0] && command->size[1] && command->size[2])) return;
  note_pipeline_use(recording, command->bind_point);
  bool may_trace = recording->state.points[PIPELINE_TYPE_COMPUTE].pipeline.traces ||
                   (command->launch == LAUNCH_UNKNOWN && recording->device->has_ray_queries);
  if (command->bind_point == PIPELINE_TYPE_COMPUTE && !may_trace) {
    open_dispatch_run(recording, command->end);
    return;
  }
  recording->state.summary.traces |= recording->state.active;
  count_launches(recording, command);
  note_tracing(recording, command, after);
}

static const VkExtent3D UNKNOWN_SIZE;
static const Aftermath NOTHING_MORE;

DispatchCommand start_generated(Recording *recording, uint32_t pipeline_type, uint32_t launch) {
  DispatchCommand command = start_dispatch(recording->handle, pipeline_type, launch, UNKNOWN_SIZE).command;
  if (launch == LAUNCH_UNKNOWN) command.pipeline = 0;
  return command;
}

void finish_generated(Recording *recording, DispatchCommand command, Indirection indirection) {
  finish_dispatch(&(Dispatch){.recording = recording, .command = command},
                  &(Aftermath){.indirection = indirection});
}

static VKAPI_ATTR void VKAPI_CALL CmdTraceRaysKHR(VkCommandBuffer commands,
                                                  const VkStridedDeviceAddressRegionKHR *raygen,
                                                  const VkStridedDeviceAddressRegionKHR *miss,
                                                  const VkStridedDeviceAddressRegionKHR *hit,
                                                  const VkStridedDeviceAddressRegionKHR *callable,
                                                  uint32_t width, uint32_t height, uint32_t depth) {
  Dispatch dispatch =
      start_dispatch(commands, PIPELINE_TYPE_RAY_TRACING, LAUNCH_DIRECT, (VkExtent3D){width, height, depth});
  dispatch.vk->CmdTraceRaysKHR(commands, raygen, miss, hit, callable, width, height, depth);
  finish_dispatch(&dispatch, &(Aftermath){.tables = {raygen, miss, hit, callable}});
}

static VKAPI_ATTR void VKAPI_CALL CmdTraceRaysIndirectKHR(VkCommandBuffer commands,
                                                          const VkStridedDeviceAddressRegionKHR *raygen,
                                                          const VkStridedDeviceAddressRegionKHR *miss,
                                                          const VkStridedDeviceAddressRegionKHR *hit,
                                                          const VkStridedDeviceAddressRegionKHR *callable,
                                                          VkDeviceAddress address) {
  Dispatch dispatch = start_dispatch(commands, PIPELINE_TYPE_RAY_TRACING, LAUNCH_INDIRECT, UNKNOWN_SIZE);
  dispatch.vk->CmdTraceRaysIndirectKHR(commands, raygen, miss, hit, callable, address);
  finish_dispatch(&dispatch,
                  &(Aftermath){.indirection.at_address = {address, sizeof(VkTraceRaysIndirectCommandKHR)},
                               .tables = {raygen, miss, hit, callable}});
}

static VKAPI_ATTR void VKAPI_CALL CmdTraceRaysIndirect2KHR(VkCommandBuffer commands,
                                                           VkDeviceAddress address) {
  Dispatch dispatch =
      start_dispatch(commands, PIPELINE_TYPE_RAY_TRACING, LAUNCH_INDIRECT_WITH_TABLES, UNKNOWN_SIZE);
  dispatch.vk->CmdTraceRaysIndirect2KHR(commands, address);
  finish_dispatch(&dispatch,
                  &(Aftermath){.indirection.at_address = {address, sizeof(VkTraceRaysIndirectCommand2KHR)}});
}

static VKAPI_ATTR void VKAPI_CALL CmdSetRayTracingPipelineStackSizeKHR(VkCommandBuffer commands,
                                                                       uint32_t bytes) {
  Recording *recording = recording_of(commands);
  NOTE(recording, StackSizeCommand, bytes);
  recording->device->vk.CmdSetRayTracingPipelineStackSizeKHR(commands, bytes);
}

static VKAPI_ATTR void VKAPI_CALL CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  const DeviceFunctions *joined = join_run(commands);
  if (joined) {
    joined->CmdDispatch(commands, x, y, z);
    return;
  }
  Dispatch dispatch = start_dispatch(commands, PIPELINE_TYPE_COMPUTE, LAUNCH_DIRECT, (VkExtent3D){x, y, z});
  dispatch.vk->CmdDispatch(commands, x, y, z);
  finish_dispatch(&dispatch, &NOTHING_MORE);
}

static VKAPI_ATTR void VKAPI_CALL CmdDispatchBase(VkCommandBuffer commands, uint32_t first_x,
                                                  uint32_t first_y, uint32_t first_z, uint32_t x, uint32_t y,
                                                  uint32_t z) {
  const DeviceFunctions *joined = join_run(commands);
  if (joined) {
    joined->CmdDispatchBase(commands, first_x, first_y, first_z, x, y, z);
    return;
  }
  Dispatch dispatch = start_dispatch(commands, PIPELINE_TYPE_COMPUTE, LAUNCH_DIRECT, (VkExtent3D){x, y, z});
  memcpy(dispatch.command.first, (uint32_t[]){first_x, first_y, first_z}, sizeof dispatch.command.first);
  dispatch.vk->CmdDispatchBase(commands, first_x, first_y, first_z, x, y, z);
  finish_dispatch(&dispatch, &NOTHING_MORE);
}

static VKAPI_ATTR void VKAPI_CALL CmdDispatchIndirect(VkCommandBuffer commands, VkBuffer buffer,
                                                      VkDeviceSize offset) {
  const DeviceFunctions *joined = join_run(commands);
  if (joined) {
    joined->CmdDispatchIndirect(commands, buffer, offset);
    return;
  }
  Dispatch dispatch = start_dispatch(commands, PIPELINE_TYPE_COMPUTE, LAUNCH_INDIRECT, UNKNOWN_SIZE);
  dispatch.vk->CmdDispatchIndirect(commands, buffer, offset);
  finish_dispatch(&dispatch,
                  &(Aftermath){.indirection.in_buffer = {buffer, offset, sizeof(VkDispatchIndirectCommand)}});
}

static VKAPI_ATTR void VKAPI_CALL CmdDispatchIndirect2KHR(VkCommandBuffer commands,
                                                          const VkDispatchIndirect2InfoKHR *info) {
  const DeviceFunctions *joined = join_run(commands);
  if (joined) {
    joined->CmdDispatchIndirect2KHR(commands, info);
    return;
  }
  Dispatch dispatch = start_dispatch(commands, PIPELINE_TYPE_COMPUTE, LAUNCH_INDIRECT, UNKNOWN_SIZE);
  dispatch.vk->CmdDispatchIndirect2KHR(commands, info);
  AddressRange arguments = {info->addressRange.address, sizeof(VkDispatchIndirectCommand)};
  finish_dispatch(&dispatch, &(Aftermath){.indirection.at_address = arguments});
}

static DispatchCommand pass_command(VkRect2D area, uint32_t view_mask) {
  uint32_t depth = 1;
  while (view_mask >>= 1) depth++;
  return (DispatchCommand){.bind_point = PIPELINE_TYPE_GRAPHICS,
                           .launch = LAUNCH_DIRECT,
                           .first = {area.offset.x, area.offset.y, 0},
                           .size = {area.extent.width, area.extent.height, depth},
                           .end = ABSENT};
}

static Recording *begin_pass(VkCommandBuffer commands, VkRect2D area, uint32_t view_mask,
                             VkRenderingFlags flags) {
  Recording *recording = recording_of(commands);
  RecordingState *state = &recording->state;
  if (flags & VK_RENDERING_RESUMING_BIT) {
    // Its earlier parts may lie in another command buffer, and may have traced. If so, they are in the
    // same submit, and have told it.
    state->pass_traces = recording->device->has_ray_queries;
  } else {
    DispatchCommand pass = pass_command(area, view_mask);
    pass.begin = write_timestamp(recording);
    put_DispatchCommand(&recording->commands, &pass);
  }
  state->in_pass = state->has_pass = true;
  state->pass_area = area;
  state->pass_view_mask = view_mask;
  state->points[PIPELINE_TYPE_GRAPHICS].is_noted = false;
  state->pass_suspends = flags & VK_RENDERING_SUSPENDING_BIT;
  if (flags & (VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT))
    recording->device->suspends_passes = true;
  return recording;
}

// Its subpass dependencies, which the layer does not read, may be barriers.
static Device *begin_pass_object(VkCommandBuffer commands, const VkRenderPassBeginInfo *info) {
  uint32_t view_mask = view_mask_of(recording_of(commands)->device, info->renderPass);
  Recording *recording = begin_pass(commands, info->renderArea, view_mask, 0);
  NOTE(recording, BarrierCommand, ALL_STAGES, ALL_STAGES);
  return recording->device;
}

static void end_pass(Recording *recording) {
  RecordingState *state = &recording->state;
  if (state->pass_suspends) return;
  state->in_pass = false;
  NOTE(recording, PassEndCommand, write_timestamp(recording));
  if (!state->pass_traces) return;
  state->pass_traces = false;
  DispatchCommand pass = pass_command(state->pass_area, state->pass_view_mask);
  count_launches(recording, &pass);
  note_tracing(recording, &pass, &NOTHING_MORE);
}

static VKAPI_ATTR void VKAPI_CALL CmdBeginRenderPass(VkCommandBuffer commands,
                                                     const VkRenderPassBeginInfo *info,
                                                     VkSubpassContents contents) {
  begin_pass_object(commands, info)->vk.CmdBeginRenderPass(commands, info, contents);
}

static VKAPI_ATTR void VKAPI_CALL CmdBeginRenderPass2(VkCommandBuffer commands,
                                                      const VkRenderPassBeginInfo *info,
                                                      const VkSubpassBeginInfo *subpass) {
  begin_pass_object(commands, info)->vk.CmdBeginRenderPass2(commands, info, subpass);
}

static VKAPI_ATTR void VKAPI_CALL CmdBeginRendering(VkCommandBuffer commands, const VkRenderingInfo *info) {
  begin_pass(commands, info->renderArea, info->viewMask, info->flags)
      ->device->vk.CmdBeginRendering(commands, info);
}

static VKAPI_ATTR void VKAPI_CALL CmdEndRenderPass(VkCommandBuffer commands) {
  device_of(commands)->vk.CmdEndRenderPass(commands);
  end_pass(recording_of(commands));
}

static VKAPI_ATTR void VKAPI_CALL CmdEndRenderPass2(VkCommandBuffer commands, const VkSubpassEndInfo *info) {
  device_of(commands)->vk.CmdEndRenderPass2(commands, info);
  end_pass(recording_of(commands));
}

static VKAPI_ATTR void VKAPI_CALL CmdEndRendering(VkCommandBuffer commands) {
  device_of(commands)->vk.CmdEndRendering(commands);
  end_pass(recording_of(commands));
}

static VKAPI_ATTR void VKAPI_CALL CmdEndRendering2(VkCommandBuffer commands, const void *info) {
  device_of(commands)->vk.CmdEndRendering2(commands, info);
  end_pass(recording_of(commands));
}

// A command buffer that has done nothing yet may be about to resume a pass, and no timestamp may come before
// that.
static uint32_t write_label_timestamp(Recording *recording) {
  bool may_resume = recording->device->suspends_passes && !recording->state.timestamp_count;
  return may_resume ? ABSENT : write_timestamp(recording);
}

// The loader routes labels here for every device, also one whose command buffers the layer does not know.
static VKAPI_ATTR void VKAPI_CALL CmdBeginDebugUtilsLabelEXT(VkCommandBuffer commands,
                                                             const VkDebugUtilsLabelEXT *label) {
  device_of(commands)->vk.CmdBeginDebugUtilsLabelEXT(commands, label);
  Recording *recording = recording_of(commands);
  if (!recording) return;
  recording->state.summary.has_labels = true;
  NOTE(recording, LabelBeginCommand, label->pLabelName, write_label_timestamp(recording));
}

static VKAPI_ATTR void VKAPI_CALL CmdEndDebugUtilsLabelEXT(VkCommandBuffer commands) {
  Recording *recording = recording_of(commands);
  if (recording) {
    recording->state.summary.has_labels = true;
    NOTE(recording, LabelEndCommand, write_label_timestamp(recording));
  }
  device_of(commands)->vk.CmdEndDebugUtilsLabelEXT(commands);
}

const Hook command_hooks[] = {HOOK(CmdTraceRaysKHR),
                              HOOK(CmdTraceRaysIndirectKHR),
                              HOOK(CmdTraceRaysIndirect2KHR),
                              HOOK(CmdSetRayTracingPipelineStackSizeKHR),
                              HOOK(CmdDispatch),
                              HOOK(CmdDispatchBase),
                              HOOK(CmdDispatchIndirect),
                              HOOK(CmdDispatchIndirect2KHR),
                              HOOK(CmdBeginRenderPass),
                              HOOK(CmdBeginRenderPass2),
                              HOOK(CmdBeginRendering),
                              HOOK(CmdEndRenderPass),
                              HOOK(CmdEndRenderPass2),
                              HOOK(CmdEndRendering),
                              HOOK(CmdEndRendering2),
                              HOOK(CmdBeginDebugUtilsLabelEXT),
                              HOOK(CmdEndDebugUtilsLabelEXT),
                              {0}};
