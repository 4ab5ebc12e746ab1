// What is bound in a command buffer. A shader knows its TLAS only as a set, a binding and an index, and
// the host needs this state to tell which structure that is.

#include "commands/recording.h"

// A descriptor array of structures is read up to this size.
enum { MAX_DESCRIPTOR_BYTES = 1 << 16 };

static const VkPipelineBindPoint BIND_POINTS[BIND_POINT_COUNT] = {
    [PIPELINE_TYPE_GRAPHICS] = VK_PIPELINE_BIND_POINT_GRAPHICS,
    [PIPELINE_TYPE_COMPUTE] = VK_PIPELINE_BIND_POINT_COMPUTE,
    [PIPELINE_TYPE_RAY_TRACING] = VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR,
};

static const VkShaderStageFlags STAGES[BIND_POINT_COUNT] = {
    [PIPELINE_TYPE_GRAPHICS] =
        VK_SHADER_STAGE_ALL_GRAPHICS | VK_SHADER_STAGE_TASK_BIT_EXT | VK_SHADER_STAGE_MESH_BIT_EXT,
    [PIPELINE_TYPE_COMPUTE] = VK_SHADER_STAGE_COMPUTE_BIT,
    [PIPELINE_TYPE_RAY_TRACING] = VK_SHADER_STAGE_RAYGEN_BIT_KHR | VK_SHADER_STAGE_ANY_HIT_BIT_KHR |
                                  VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR | VK_SHADER_STAGE_MISS_BIT_KHR |
                                  VK_SHADER_STAGE_INTERSECTION_BIT_KHR | VK_SHADER_STAGE_CALLABLE_BIT_KHR,
};

// Older commands name a bind point and newer ones name stages. Stages serve for both.
static VkShaderStageFlags stages_of(VkPipelineBindPoint point) {
  for (uint32_t type = 0; type < BIND_POINT_COUNT; type++) {
    if (BIND_POINTS[type] == point) return STAGES[type];
  }
  return 0;
}

#define FOR_EACH_TYPE(type, stages)                                                                          \
  for (uint32_t type = 0; type < BIND_POINT_COUNT; type++)                                                   \
    if ((stages)&STAGES[type])

void note_bindings(Recording *recording, uint32_t pipeline_type) {
  const BindPoint *point = &recording->state.points[pipeline_type];
  BoundSet sets[MAX_SETS];
  uint32_t set_count = MAX_SETS;
  while (set_count && point->sources[set_count - 1] == SET_SOURCE_NONE) set_count--;
  for (uint32_t set = 0; set < set_count; set++)
    sets[set] = (BoundSet){point->sources[set], KEY(point->sets[set])};
  BufferBinding in_buffers[MAX_STRUCTURE_BINDINGS];
  for (uint32_t i = 0; i < point->in_buffer_count; i++) {
    const StructureBinding *binding = &point->in_buffers[i];
    VkDeviceSize bytes =
        MIN(binding->count * recording->device->structure_descriptor_bytes, MAX_DESCRIPTOR_BYTES);
    in_buffers[i] = (BufferBinding){binding->set, binding->binding,
                                    stash_address(recording, PART_TABLES, binding->offset, bytes)};
  }
  NOTE(recording, BindingsCommand, pipeline_type, KEY(point->pipeline.handle), {sets, set_count},
       {in_buffers, point->in_buffer_count});
}

static inline Pipeline *cached_pipeline(Recording *recording, VkPipeline handle) {
  Pipeline *cached = &recording->state.cached_pipelines[HASH(KEY(handle)) >> (64 - CACHED_PIPELINE_BITS)];
  if (cached->handle == handle) return cached;
  *cached = find_pipeline(recording->device, handle);
  if (handle && !cached->was_bound) APPEND(recording->debuts, (Debut){handle, .is_use = false});
  return cached;
}

void note_pipeline_use(Recording *recording, uint32_t pipeline_type) {
  Pipeline *pipeline = &recording->state.points[pipeline_type].pipeline;
  if (pipeline->was_used || !pipeline->handle) return;
  APPEND(recording->debuts, (Debut){pipeline->handle, .is_use = true});
  pipeline->was_used = cached_pipeline(recording, pipeline->handle)->was_used = true;
}

static inline void note_bind(Recording *recording, uint32_t type, uint64_t pipeline) {
  RecordingState *state = &recording->state;
  if (!state->binds.count || state->binds.end != recording->commands.count || state->binds.type != type) {
    state->binds.start = recording->commands.count;
    state->binds.type = type;
    state->binds.count = 0;
    NOTE(recording, BindPipelinesCommand, .bind_point = type);
  }
  wire_extend_list(&recording->commands, state->binds.start, state->binds.count++, pipeline);
  state->binds.end = recording->commands.count;
}

static inline void set_pipeline(Recording *recording, uint32_t type, VkPipeline handle) {
  BindPoint *point = &recording->state.points[type];
  // Draws can trace only with ray queries.
  bool matters = type != PIPELINE_TYPE_GRAPHICS || recording->device->has_ray_queries;
  point->is_noted &= point->pipeline.handle == handle;
  point->pipeline = matters ? *cached_pipeline(recording, handle) : (Pipeline){.handle = handle};
  note_bind(recording, type, KEY(handle));
}

static VKAPI_ATTR void VKAPI_CALL CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point,
                                                  VkPipeline pipeline) {
  Recording *recording = recording_of(commands);
  for (uint32_t type = 0; type < BIND_POINT_COUNT; type++) {
    if (BIND_POINTS[type] == point) set_pipeline(recording, type, pipeline);
  }
  recording->device->vk.CmdBindPipeline(commands, point, pipeline);
}

static VKAPI_ATTR void VKAPI_CALL CmdBindShadersEXT(VkCommandBuffer commands, uint32_t count,
                                                    const VkShaderStageFlagBits *stages,
                                                    const VkShaderEXT *shaders) {
  Recording *recording = recording_of(commands);
  for (uint32_t i = 0; i < count; i++) {
    FOR_EACH_TYPE (type, stages[i]) set_pipeline(recording, type, VK_NULL_HANDLE);
    if (stages[i] == VK_SHADER_STAGE_COMPUTE_BIT)
      recording->state.compute_shader = shaders ? shaders[i] : VK_NULL_HANDLE;
  }
  recording->device->vk.CmdBindShadersEXT(commands, count, stages, shaders);
}

static void set_source(BindPoint *point, uint32_t set, uint8_t source, VkDescriptorSet handle) {
  if (set >= MAX_SETS) return;
  point->is_noted = false;
  point->sources[set] = source;
  point->sets[set] = handle;
  for (uint32_t i = point->in_buffer_count; i-- > 0;) {
    if (point->in_buffers[i].set == set) point->in_buffers[i] = point->in_buffers[--point->in_buffer_count];
  }
}

static const StructureBindings *bindings_of(Recording *recording, VkPipelineLayout layout) {
  static const StructureBindings none;
  const StructureBindings *bindings =
      lookup(recording->device, &recording->device->pipeline_layouts, KEY(layout));
  return bindings ? bindings : &none;
}

static uint32_t count_in_set(const StructureBindings *layout, uint32_t set) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < layout->count; i++) count += layout->items[i].set == set;
  return count;
}

// Sets that cannot hold structures, such as those of materials, are passed over.
static Device *bind_sets(VkCommandBuffer commands, VkShaderStageFlags stages, VkPipelineLayout layout,
                         uint32_t first, uint32_t count, const VkDescriptorSet *sets) {
  Recording *recording = recording_of(commands);
  const StructureBindings *bindings = bindings_of(recording, layout);
  FOR_EACH_TYPE (type, stages) {
    for (uint32_t i = 0; i < count; i++) {
      if (count_in_set(bindings, first + i))
        set_source(&recording->state.points[type], first + i, SET_SOURCE_SET, sets[i]);
    }
  }
  return recording->device;
}

static VKAPI_ATTR void VKAPI_CALL CmdBindDescriptorSets(VkCommandBuffer commands, VkPipelineBindPoint point,
                                                        VkPipelineLayout layout, uint32_t first,
                                                        uint32_t count, const VkDescriptorSet *sets,
                                                        uint32_t offset_count, const uint32_t *offsets) {
  Device *device = bind_sets(commands, stages_of(point), layout, first, count, sets);
  device->vk.CmdBindDescriptorSets(commands, point, layout, first, count, sets, offset_count, offsets);
}

static VKAPI_ATTR void VKAPI_CALL CmdBindDescriptorSets2(VkCommandBuffer commands,
                                                         const VkBindDescriptorSetsInfo *info) {
  Device *device = bind_sets(commands, info->stageFlags, info->layout, info->firstSet,
                             info->descriptorSetCount, info->pDescriptorSets);
  device->vk.CmdBindDescriptorSets2(commands, info);
}

static void note_push(Recording *recording, uint32_t type, VkPipelineLayout layout, uint32_t set,
                      StructureWrite write) {
  set_source(&recording->state.points[type], set, SET_SOURCE_PUSH, VK_NULL_HANDLE);
  // A write that overruns its binding goes on in the next.
  const StructureBindings *bindings = bindings_of(recording, layout);
  ARRAY(DescriptorBinding) of_set = {0};
  for (const StructureBinding *item = bindings->items; item < bindings->items + bindings->count; item++) {
    if (item->set == set) APPEND(of_set, (DescriptorBinding){item->binding, item->count});
  }
  NOTE(recording, PushStructuresCommand, type, set, {of_set.items, (uint32_t)of_set.count}, write);
  free(of_set.items);
}

static Device *push_writes(VkCommandBuffer commands, VkShaderStageFlags stages, VkPipelineLayout layout,
                           uint32_t set, uint32_t count, const VkWriteDescriptorSet *writes) {
  Recording *recording = recording_of(commands);
  FOR_EACH_TYPE (type, stages) {
    for (uint32_t i = 0; i < count; i++) {
      if (writes_structures(&writes[i])) note_push(recording, type, layout, set, structure_write(&writes[i]));
    }
  }
  return recording->device;
}

static VKAPI_ATTR void VKAPI_CALL CmdPushDescriptorSet(VkCommandBuffer commands, VkPipelineBindPoint point,
                                                       VkPipelineLayout layout, uint32_t set, uint32_t count,
                                                       const VkWriteDescriptorSet *writes) {
  push_writes(commands, stages_of(point), layout, set, count, writes)
      ->vk.CmdPushDescriptorSet(commands, point, layout, set, count, writes);
}

static VKAPI_ATTR void VKAPI_CALL CmdPushDescriptorSet2(VkCommandBuffer commands,
                                                        const VkPushDescriptorSetInfo *info) {
  Device *device = push_writes(commands, info->stageFlags, info->layout, info->set,
                               info->descriptorWriteCount, info->pDescriptorWrites);
  device->vk.CmdPushDescriptorSet2(commands, info);
}

static Device *push_template(VkCommandBuffer commands, VkDescriptorUpdateTemplate handle,
                             VkPipelineLayout layout, uint32_t set, const void *data) {
  Recording *recording = recording_of(commands);
  const Template *template = lookup(recording->device, &recording->device->templates, KEY(handle));
  Arena arena = {0};
  FOR_EACH_TYPE (type, template ? stages_of(template->point) : 0) {
    for (uint32_t i = 0; i < template->count; i++)
      note_push(recording, type, layout, set, template_write(&arena, &template->entries[i], data));
  }
  arena_free(&arena);
  return recording->device;
}

static VKAPI_ATTR void VKAPI_CALL CmdPushDescriptorSetWithTemplate(VkCommandBuffer commands,
                                                                   VkDescriptorUpdateTemplate template,
                                                                   VkPipelineLayout layout, uint32_t set,
                                                                   const void *data) {
  push_template(commands, template, layout, set, data)
      ->vk.CmdPushDescriptorSetWithTemplate(commands, template, layout, set, data);
}

static VKAPI_ATTR void VKAPI_CALL
CmdPushDescriptorSetWithTemplate2(VkCommandBuffer commands, const VkPushDescriptorSetWithTemplateInfo *info) {
  push_template(commands, info->descriptorUpdateTemplate, info->layout, info->set, info->pData)
      ->vk.CmdPushDescriptorSetWithTemplate2(commands, info);
}

static VKAPI_ATTR void VKAPI_CALL CmdBindDescriptorBuffersEXT(VkCommandBuffer commands, uint32_t count,
                                                              const VkDescriptorBufferBindingInfoEXT *infos) {
  Recording *recording = recording_of(commands);
  for (uint32_t i = 0; i < MIN(count, MAX_DESCRIPTOR_BUFFERS); i++)
    recording->state.descriptor_buffers[i] = infos[i].address;
  recording->device->vk.CmdBindDescriptorBuffersEXT(commands, count, infos);
}

static void bind_set_in_buffer(BindPoint *point, const StructureBindings *layout, uint32_t set,
                               VkDeviceAddress address) {
  if (!count_in_set(layout, set)) return;
  set_source(point, set, SET_SOURCE_BUFFER, VK_NULL_HANDLE);
  for (uint32_t i = 0; i < layout->count && point->in_buffer_count < MAX_STRUCTURE_BINDINGS; i++) {
    StructureBinding binding = layout->items[i];
    binding.offset += address;
    if (binding.set == set) point->in_buffers[point->in_buffer_count++] = binding;
  }
}

static Device *set_offsets(VkCommandBuffer commands, const VkSetDescriptorBufferOffsetsInfoEXT *info) {
  Recording *recording = recording_of(commands);
  const StructureBindings *layout = bindings_of(recording, info->layout);
  FOR_EACH_TYPE (type, info->stageFlags) {
    for (uint32_t i = 0; i < info->setCount; i++) {
      if (info->pBufferIndices[i] >= MAX_DESCRIPTOR_BUFFERS) continue;
      VkDeviceAddress address =
          recording->state.descriptor_buffers[info->pBufferIndices[i]] + info->pOffsets[i];
      bind_set_in_buffer(&recording->state.points[type], layout, info->firstSet + i, address);
    }
  }
  return recording->device;
}

static VKAPI_ATTR void VKAPI_CALL CmdSetDescriptorBufferOffsetsEXT(VkCommandBuffer commands,
                                                                   VkPipelineBindPoint point,
                                                                   VkPipelineLayout layout, uint32_t first,
                                                                   uint32_t count, const uint32_t *buffers,
                                                                   const VkDeviceSize *offsets) {
  VkSetDescriptorBufferOffsetsInfoEXT info = {.stageFlags = stages_of(point),
                                              .layout = layout,
                                              .firstSet = first,
                                              .setCount = count,
                                              .pBufferIndices = buffers,
                                              .pOffsets = offsets};
  set_offsets(commands, &info)
      ->vk.CmdSetDescriptorBufferOffsetsEXT(commands, point, layout, first, count, buffers, offsets);
}

static VKAPI_ATTR void VKAPI_CALL
CmdSetDescriptorBufferOffsets2EXT(VkCommandBuffer commands, const VkSetDescriptorBufferOffsetsInfoEXT *info) {
  set_offsets(commands, info)->vk.CmdSetDescriptorBufferOffsets2EXT(commands, info);
}

static VKAPI_ATTR void VKAPI_CALL
CmdBeginConditionalRenderingEXT(VkCommandBuffer commands, const VkConditionalRenderingBeginInfoEXT *info) {
  Recording *recording = recording_of(commands);
  recording->state.predicate.in_buffer = *info;
  recording->state.predicate.in_buffer.pNext = NULL;
  recording->device->vk.CmdBeginConditionalRenderingEXT(commands, info);
}

static VKAPI_ATTR void VKAPI_CALL
CmdBeginConditionalRendering2EXT(VkCommandBuffer commands, const VkConditionalRenderingBeginInfo2EXT *info) {
  Recording *recording = recording_of(commands);
  recording->state.predicate.at_address = *info;
  recording->state.predicate.at_address.pNext = NULL;
  recording->device->vk.CmdBeginConditionalRendering2EXT(commands, info);
}

static VKAPI_ATTR void VKAPI_CALL CmdEndConditionalRenderingEXT(VkCommandBuffer commands) {
  Recording *recording = recording_of(commands);
  recording->state.predicate = (Predicate){0};
  recording->device->vk.CmdEndConditionalRenderingEXT(commands);
}

const Hook binding_hooks[] = {HOOK(CmdBeginConditionalRenderingEXT),
                              HOOK(CmdBeginConditionalRendering2EXT),
                              HOOK(CmdEndConditionalRenderingEXT),
                              HOOK(CmdBindPipeline),
                              HOOK(CmdBindShadersEXT),
                              HOOK(CmdBindDescriptorSets),
                              HOOK(CmdBindDescriptorSets2),
                              HOOK(CmdPushDescriptorSet),
                              HOOK(CmdPushDescriptorSet2),
                              HOOK(CmdPushDescriptorSetWithTemplate),
                              HOOK(CmdPushDescriptorSetWithTemplate2),
                              HOOK(CmdBindDescriptorBuffersEXT),
                              HOOK(CmdSetDescriptorBufferOffsetsEXT),
                              HOOK(CmdSetDescriptorBufferOffsets2EXT),
                              {0}};
