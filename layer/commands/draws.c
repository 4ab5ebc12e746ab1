// Draws whose shaders hold ray queries. Nothing can be copied inside a render pass, so all of its draws count
// as one dispatch, and the host is told of each change in what they have bound.

#include "commands/recording.h"

void note_draw(Recording *recording, bool chooses_pipelines) {
  RecordingState *state = &recording->state;
  BindPoint *point = &state->points[PIPELINE_TYPE_GRAPHICS];
  if (!state->active || !(point->pipeline.traces || chooses_pipelines) || point->is_noted) return;
  state->summary.traces = state->pass_traces = point->is_noted = true;
  note_pipeline_use(recording, PIPELINE_TYPE_GRAPHICS);
  note_bindings(recording, PIPELINE_TYPE_GRAPHICS);
}

static const DeviceFunctions *before_draw(VkCommandBuffer commands) {
  Recording *recording = recording_of(commands);
  note_draw(recording, false);
  return &recording->device->vk;
}

#define DRAW(name, parameters, ...)                                                                          \
  static VKAPI_ATTR void VKAPI_CALL name parameters {                                                        \
    before_draw(commands)->name(commands, __VA_ARGS__);                                                      \
  }

#define INDIRECT_DRAW(name)                                                                                  \
  DRAW(name,                                                                                                 \
       (VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, uint32_t count, uint32_t stride),    \
       buffer, offset, count, stride)

#define COUNTED_DRAW(name)                                                                                   \
  DRAW(name,                                                                                                 \
       (VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, VkBuffer counter,                    \
        VkDeviceSize counter_offset, uint32_t most, uint32_t stride),                                        \
       buffer, offset, counter, counter_offset, most, stride)

#define ADDRESSED_DRAW(name, Info) DRAW(name, (VkCommandBuffer commands, const Info *info), info)

DRAW(CmdDraw,
     (VkCommandBuffer commands, uint32_t count, uint32_t instances, uint32_t first, uint32_t first_instance),
     count, instances, first, first_instance)
DRAW(CmdDrawIndexed,
     (VkCommandBuffer commands, uint32_t count, uint32_t instances, uint32_t first, int32_t offset,
      uint32_t first_instance),
     count, instances, first, offset, first_instance)
DRAW(CmdDrawMultiEXT,
     (VkCommandBuffer commands, uint32_t count, const VkMultiDrawInfoEXT *draws, uint32_t instances,
      uint32_t first_instance, uint32_t stride),
     count, draws, instances, first_instance, stride)
DRAW(CmdDrawMultiIndexedEXT,
     (VkCommandBuffer commands, uint32_t count, const VkMultiDrawIndexedInfoEXT *draws, uint32_t instances,
      uint32_t first_instance, uint32_t stride, const int32_t *offset),
     count, draws, instances, first_instance, stride, offset)
DRAW(CmdDrawIndirectByteCountEXT,
     (VkCommandBuffer commands, uint32_t instances, uint32_t first_instance, VkBuffer counter,
      VkDeviceSize counter_offset, uint32_t skipped, uint32_t stride),
     instances, first_instance, counter, counter_offset, skipped, stride)
DRAW(CmdDrawMeshTasksEXT, (VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z), x, y, z)
DRAW(CmdDrawMeshTasksNV, (VkCommandBuffer commands, uint32_t count, uint32_t first), count, first)
INDIRECT_DRAW(CmdDrawIndirect)
INDIRECT_DRAW(CmdDrawIndexedIndirect)
INDIRECT_DRAW(CmdDrawMeshTasksIndirectEXT)
INDIRECT_DRAW(CmdDrawMeshTasksIndirectNV)
COUNTED_DRAW(CmdDrawIndirectCount)
COUNTED_DRAW(CmdDrawIndirectCountAMD)
COUNTED_DRAW(CmdDrawIndexedIndirectCountAMD)
COUNTED_DRAW(CmdDrawIndexedIndirectCount)
COUNTED_DRAW(CmdDrawMeshTasksIndirectCountEXT)
COUNTED_DRAW(CmdDrawMeshTasksIndirectCountNV)
ADDRESSED_DRAW(CmdDrawIndirect2KHR, VkDrawIndirect2InfoKHR)
ADDRESSED_DRAW(CmdDrawIndexedIndirect2KHR, VkDrawIndirect2InfoKHR)
ADDRESSED_DRAW(CmdDrawMeshTasksIndirect2EXT, VkDrawIndirect2InfoKHR)
ADDRESSED_DRAW(CmdDrawIndirectCount2KHR, VkDrawIndirectCount2InfoKHR)
ADDRESSED_DRAW(CmdDrawIndexedIndirectCount2KHR, VkDrawIndirectCount2InfoKHR)
ADDRESSED_DRAW(CmdDrawMeshTasksIndirectCount2EXT, VkDrawIndirectCount2InfoKHR)
DRAW(CmdDrawIndirectByteCount2EXT,
     (VkCommandBuffer commands, uint32_t instances, uint32_t first_instance,
      const VkBindTransformFeedbackBuffer2InfoEXT *counter, uint32_t skipped, uint32_t stride),
     instances, first_instance, counter, skipped, stride)

#define DRAW_HOOK(name) HOOK(name),

const Hook draw_hooks[] = {DRAW_FUNCTIONS(DRAW_HOOK){0}};
