// Commands that the GPU generates. Nothing can come between the sequences of one call, so they are one
// dispatch.

#include "commands/recording.h"

// The launches of later sequences count only as far as one of these reaches.
enum { MAX_READ_SEQUENCES = 1024 };

// Of each sequence, the token that does the work.
typedef struct {
  VkIndirectCommandsTokenTypeEXT type;
  uint32_t offset;
  uint32_t stride;
} Action;

static VKAPI_ATTR VkResult VKAPI_CALL
CreateIndirectCommandsLayoutEXT(VkDevice handle, const VkIndirectCommandsLayoutCreateInfoEXT *info,
                                const VkAllocationCallbacks *allocator, VkIndirectCommandsLayoutEXT *layout) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateIndirectCommandsLayoutEXT(handle, info, allocator, layout);
  if (result != VK_SUCCESS) return result;
  const VkIndirectCommandsLayoutTokenEXT *last = &info->pTokens[info->tokenCount - 1];
  Action *action = allocate(sizeof *action);
  *action = (Action){last->type, last->offset, info->indirectStride};
  free(remember(device, &device->command_layouts, KEY(*layout), action));
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyIndirectCommandsLayoutEXT(VkDevice handle,
                                                                   VkIndirectCommandsLayoutEXT layout,
                                                                   const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  free(forget(device, &device->command_layouts, KEY(layout)));
  device->vk.DestroyIndirectCommandsLayoutEXT(handle, layout, allocator);
}

static VKAPI_ATTR void VKAPI_CALL CmdExecuteGeneratedCommandsEXT(VkCommandBuffer commands,
                                                                 VkBool32 is_preprocessed,
                                                                 const VkGeneratedCommandsInfoEXT *info) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  if (recording->state.in_pass) {
    note_draw(recording, info->indirectExecutionSet && device->has_ray_queries);
    device->vk.CmdExecuteGeneratedCommandsEXT(commands, is_preprocessed, info);
    return;
  }
  const Action *action = lookup(device, &device->command_layouts, KEY(info->indirectCommandsLayout));
  bool traces = action->type == VK_INDIRECT_COMMANDS_TOKEN_TYPE_TRACE_RAYS2_EXT;
  bool is_known = !info->indirectExecutionSet && info->maxSequenceCount &&
                  (traces || action->type == VK_INDIRECT_COMMANDS_TOKEN_TYPE_DISPATCH_EXT);
  DispatchCommand dispatch =
      start_generated(recording, traces ? PIPELINE_TYPE_RAY_TRACING : PIPELINE_TYPE_COMPUTE,
                      !is_known ? LAUNCH_UNKNOWN
                      : traces  ? LAUNCH_INDIRECT_WITH_TABLES
                                : LAUNCH_INDIRECT);
  device->vk.CmdExecuteGeneratedCommandsEXT(commands, is_preprocessed, info);
  VkDeviceSize bytes = (VkDeviceSize)(MIN(info->maxSequenceCount, MAX_READ_SEQUENCES) - 1) * action->stride +
                       (traces ? offsetof(VkTraceRaysIndirectCommand2KHR, depth) + sizeof(uint32_t)
                               : sizeof(VkDispatchIndirectCommand));
  Indirection sequences = {.at_address = {info->indirectAddress + action->offset, bytes},
                           .stride = action->stride,
                           .count_address = info->sequenceCountAddress};
  finish_generated(recording, dispatch, is_known ? sequences : (Indirection){0});
}

// Its tokens are not read. That it is noted keeps its rays from the next dispatch.
static VKAPI_ATTR void VKAPI_CALL CmdExecuteGeneratedCommandsNV(VkCommandBuffer commands,
                                                                VkBool32 is_preprocessed,
                                                                const VkGeneratedCommandsInfoNV *info) {
  Recording *recording = recording_of(commands);
  Device *device = recording->device;
  if (recording->state.in_pass) {
    note_draw(recording, false);
    device->vk.CmdExecuteGeneratedCommandsNV(commands, is_preprocessed, info);
    return;
  }
  DispatchCommand dispatch = start_generated(recording, PIPELINE_TYPE_COMPUTE, LAUNCH_UNKNOWN);
  device->vk.CmdExecuteGeneratedCommandsNV(commands, is_preprocessed, info);
  finish_generated(recording, dispatch, (Indirection){0});
}

const Hook generated_hooks[] = {HOOK(CreateIndirectCommandsLayoutEXT),
                                HOOK(DestroyIndirectCommandsLayoutEXT),
                                HOOK(CmdExecuteGeneratedCommandsEXT),
                                HOOK(CmdExecuteGeneratedCommandsNV),
                                {0}};
