// The commands that run shaders, and the labels around them.
//
// After each that may trace rays, the layer copies the ray counter. The tokens between two such readings
// belong to one dispatch, so shaders need not know which dispatch they are in. The barriers around the copy
// also keep two dispatches from sharing slots.

#include "commands/recording.h"

// Tables are read for their handles. Past this size the rest of one stays unknown.
enum { MAX_TABLE_BYTES = 16 << 20 };

// What is copied after a dispatch, besides the ray counter and the descriptors.
typedef struct {
  uint32_t pipeline_type;
  bool traces;
  BufferRange arguments;
  const VkStridedDeviceAddressRegionKHR *tables[4];
  uint32_t table_count;
} Aftermath;

// Ends a command with its closing timestamp and, if it may have traced, with its copies and bindings.
static void finish_dispatch(Recording *recording, const Aftermath *after) {
  Device *device = recording->device;
  Bytes *out = &recording->commands;
  if (!recording->state.active) return;
  put_u32(out, write_timestamp(recording));
  put_u32(out, after->traces);
  if (!after->traces) return;

  recording->state.traces = true;
  full_barrier(device, recording->handle);
  BufferRange counters = {device->control.buffer, CONTROL_WORD_RAY_COUNTER * 4, CONTROL_WORD_COUNTER_COUNT * 4};
  put_region(out, stash_range(recording, counters));
  put_region(out, stash_range(recording, after->arguments));
  put_u32(out, after->table_count);
  for (uint32_t i = 0; i < after->table_count; i++) {
    const VkStridedDeviceAddressRegionKHR *table = after->tables[i];
    put_u64(out, table->deviceAddress);
    put_u64(out, table->stride);
    put_u64(out, table->size);
    put_region(out, stash_table(recording, table->deviceAddress, MIN(table->size, MAX_TABLE_BYTES)));
  }
  if (after->pipeline_type != PIPELINE_TYPE_GRAPHICS) put_bindings(recording, after->pipeline_type);
  full_barrier(device, recording->handle);
}

static Recording *start_dispatch(VkCommandBuffer commands, uint32_t type, uint32_t launch, VkOffset3D first,
                                 VkExtent3D size) {
  Recording *recording = recording_of(commands);
  Bytes *out = begin_command(recording, type);
  put_u32(out, launch);
  put_raw(out, &first, sizeof first);
  put_raw(out, &size, sizeof size);
  put_u32(out, write_timestamp(recording));
  return recording;
}

static const VkOffset3D ORIGIN;
static const VkExtent3D UNKNOWN_SIZE;

static VKAPI_ATTR void VKAPI_CALL CmdTraceRaysKHR(VkCommandBuffer commands,
                                                  const VkStridedDeviceAddressRegionKHR *raygen,
                                                  const VkStridedDeviceAddressRegionKHR *miss,
                                                  const VkStridedDeviceAddressRegionKHR *hit,
                                                  const VkStridedDeviceAddressRegionKHR *callable,
                                                  uint32_t width, uint32_t height, uint32_t depth) {
  Recording *recording =
      start_dispatch(commands, COMMAND_TRACE_RAYS, LAUNCH_DIRECT, ORIGIN, (VkExtent3D){width, height, depth});
  recording->device->vk.CmdTraceRaysKHR(commands, raygen, miss, hit, callable, width, height, depth);
  finish_dispatch(
      recording,
      &(Aftermath){
          PIPELINE_TYPE_RAY_TRACING, width && height && depth, {0}, {raygen, miss, hit, callable}, 4});
}

static VKAPI_ATTR void VKAPI_CALL CmdTraceRaysIndirectKHR(VkCommandBuffer commands,
                                                          const VkStridedDeviceAddressRegionKHR *raygen,
                                                          const VkStridedDeviceAddressRegionKHR *miss,
                                                          const VkStridedDeviceAddressRegionKHR *hit,
                                                          const VkStridedDeviceAddressRegionKHR *callable,
                                                          VkDeviceAddress address) {
  Recording *recording = start_dispatch(commands, COMMAND_TRACE_RAYS, LAUNCH_INDIRECT, ORIGIN, UNKNOWN_SIZE);
  recording->device->vk.CmdTraceRaysIndirectKHR(commands, raygen, miss, hit, callable, address);
  BufferRange arguments =
      find_buffer_range(recording->device, address, sizeof(VkTraceRaysIndirectCommandKHR));
  finish_dispatch(recording,
                  &(Aftermath){PIPELINE_TYPE_RAY_TRACING, true, arguments, {raygen, miss, hit, callable}, 4});
}

static VKAPI_ATTR void VKAPI_CALL CmdTraceRaysIndirect2KHR(VkCommandBuffer commands,
                                                           VkDeviceAddress address) {
  Recording *recording =
      start_dispatch(commands, COMMAND_TRACE_RAYS, LAUNCH_INDIRECT_WITH_TABLES, ORIGIN, UNKNOWN_SIZE);
  recording->device->vk.CmdTraceRaysIndirect2KHR(commands, address);
  BufferRange arguments =
      find_buffer_range(recording->device, address, sizeof(VkTraceRaysIndirectCommand2KHR));
  finish_dispatch(
      recording,
      &(Aftermath){.pipeline_type = PIPELINE_TYPE_RAY_TRACING, .traces = true, .arguments = arguments});
}

static VKAPI_ATTR void VKAPI_CALL CmdSetRayTracingPipelineStackSizeKHR(VkCommandBuffer commands,
                                                                       uint32_t bytes) {
  Recording *recording = recording_of(commands);
  put_u32(begin_command(recording, COMMAND_STACK_SIZE), bytes);
  recording->device->vk.CmdSetRayTracingPipelineStackSizeKHR(commands, bytes);
}

static void finish_compute(Recording *recording, bool has_work, BufferRange arguments) {
  bool traces = has_work && recording->state.points[PIPELINE_TYPE_COMPUTE].traces;
  finish_dispatch(
      recording,
      &(Aftermath){.pipeline_type = PIPELINE_TYPE_COMPUTE, .traces = traces, .arguments = arguments});
}

static VKAPI_ATTR void VKAPI_CALL CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  Recording *recording =
      start_dispatch(commands, COMMAND_DISPATCH, LAUNCH_DIRECT, ORIGIN, (VkExtent3D){x, y, z});
  recording->device->vk.CmdDispatch(commands, x, y, z);
  finish_compute(recording, x && y && z, (BufferRange){0});
}

static VKAPI_ATTR void VKAPI_CALL CmdDispatchBase(VkCommandBuffer commands, uint32_t first_x,
                                                  uint32_t first_y, uint32_t first_z, uint32_t x, uint32_t y,
                                                  uint32_t z) {
  VkOffset3D first = {(int32_t)first_x, (int32_t)first_y, (int32_t)first_z};
  Recording *recording =
      start_dispatch(commands, COMMAND_DISPATCH, LAUNCH_DIRECT, first, (VkExtent3D){x, y, z});
  recording->device->vk.CmdDispatchBase(commands, first_x, first_y, first_z, x, y, z);
  finish_compute(recording, x && y && z, (BufferRange){0});
}

static VKAPI_ATTR void VKAPI_CALL CmdDispatchIndirect(VkCommandBuffer commands, VkBuffer buffer,
                                                      VkDeviceSize offset) {
  Recording *recording = start_dispatch(commands, COMMAND_DISPATCH, LAUNCH_INDIRECT, ORIGIN, UNKNOWN_SIZE);
  recording->device->vk.CmdDispatchIndirect(commands, buffer, offset);
  finish_compute(recording, true, (BufferRange){buffer, offset, sizeof(VkDispatchIndirectCommand)});
}

static VKAPI_ATTR void VKAPI_CALL CmdDispatchIndirect2KHR(VkCommandBuffer commands,
                                                          const VkDispatchIndirect2InfoKHR *info) {
  Recording *recording = start_dispatch(commands, COMMAND_DISPATCH, LAUNCH_INDIRECT, ORIGIN, UNKNOWN_SIZE);
  Device *device = recording->device;
  device->vk.CmdDispatchIndirect2KHR(commands, info);
  finish_compute(recording, true,
                 find_buffer_range(device, info->addressRange.address, sizeof(VkDispatchIndirectCommand)));
}

static Recording *begin_pass(VkCommandBuffer commands, VkRect2D area, VkRenderingFlags flags) {
  Recording *recording = recording_of(commands);
  RecordingState *state = &recording->state;
  if (flags & VK_RENDERING_RESUMING_BIT) {
    // Its earlier parts may lie in another command buffer, and may have traced.
    state->pass_traces = recording->device->has_ray_queries;
  } else {
    VkOffset3D first = {area.offset.x, area.offset.y, 0};
    start_dispatch(commands, COMMAND_PASS_BEGIN, LAUNCH_DIRECT, first,
                   (VkExtent3D){area.extent.width, area.extent.height, 1});
  }
  state->in_pass = true;
  state->points[PIPELINE_TYPE_GRAPHICS].is_noted = false;
  state->pass_suspends = flags & VK_RENDERING_SUSPENDING_BIT;
  if (flags & (VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT))
    recording->device->suspends_passes = true;
  return recording;
}

// Its subpass dependencies, which the layer does not read, may be barriers.
static Device *begin_pass_object(VkCommandBuffer commands, const VkRenderPassBeginInfo *info) {
  Recording *recording = begin_pass(commands, info->renderArea, 0);
  put_barrier(&recording->commands, ALL_STAGES, ALL_STAGES);
  return recording->device;
}

static void end_pass(Recording *recording) {
  RecordingState *state = &recording->state;
  if (state->pass_suspends) return;
  state->in_pass = false;
  begin_command(recording, COMMAND_PASS_END);
  finish_dispatch(recording,
                  &(Aftermath){.pipeline_type = PIPELINE_TYPE_GRAPHICS, .traces = state->pass_traces});
  state->pass_traces = false;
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
  begin_pass(commands, info->renderArea, info->flags)->device->vk.CmdBeginRendering(commands, info);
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
  Bytes *out = begin_command(recording, COMMAND_LABEL_BEGIN);
  put_text(out, label->pLabelName);
  put_u32(out, write_label_timestamp(recording));
}

static VKAPI_ATTR void VKAPI_CALL CmdEndDebugUtilsLabelEXT(VkCommandBuffer commands) {
  Recording *recording = recording_of(commands);
  if (recording) put_u32(begin_command(recording, COMMAND_LABEL_END), write_label_timestamp(recording));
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
