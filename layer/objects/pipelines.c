// Pipelines. The host hears of each, and answers those that concern rays with the code to use instead. The
// program's own modules stay as they are, so that a pipeline can fall back on them.

#include "layer.h"

// The three kinds of create info, as far as the layer cares.
typedef struct {
  const void *chain;
  VkPipelineCreateFlags flags;
  uint32_t stage_count;
  const VkPipelineShaderStageCreateInfo *stages;
  uint32_t group_count;
  const VkRayTracingShaderGroupCreateInfoKHR *groups;
  const VkPipelineLibraryCreateInfoKHR *libraries;
  uint32_t recursion_depth;
  // Further state that tells pipelines apart.
  uint32_t state[8];
  bool allows_early_tests;
} Description;

// One pipeline of a call.
typedef struct {
  Description description;
  uint64_t id;
  bool concerns_rays;
  PipelineReply reply;
  bool changed;
  bool keeps_original;
  bool refused;
} Creation;

// One call that creates pipelines.
typedef struct {
  Device *device;
  uint32_t type;
  VkPipelineCache cache;
  uint32_t count;
  const VkAllocationCallbacks *allocator;
  VkPipeline *pipelines;
  Arena arena;
  ARRAY(VkShaderModule) own_modules;
  Creation *creations;
} Call;

Pipeline find_pipeline(Device *device, VkPipeline handle) {
  mutex_lock(&device->lock);
  const Pipeline *known = map_get(&device->pipelines, KEY(handle));
  Pipeline pipeline = known ? *known : (Pipeline){.handle = handle, .was_bound = true, .was_used = true};
  mutex_unlock(&device->lock);
  return pipeline;
}

bool take_debut(Device *device, VkPipeline handle, bool is_use) {
  mutex_lock(&device->lock);
  Pipeline *pipeline = map_get(&device->pipelines, KEY(handle));
  bool *happened = !pipeline ? NULL : is_use ? &pipeline->was_used : &pipeline->was_bound;
  bool is_first = happened && !*happened;
  if (is_first) *happened = true;
  mutex_unlock(&device->lock);
  return is_first;
}

// A driver that is given binaries ignores the code.
static StageSource describe_stage(Arena *arena, const VkPipelineShaderStageCreateInfo *stage,
                                  bool has_binaries) {
  const VkShaderModuleCreateInfo *code =
      stage->module || has_binaries ? NULL
                                    : chain_find(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  const VkDebugUtilsObjectNameInfoEXT *name =
      chain_find(stage->pNext, VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT);
  const VkSpecializationInfo *given = stage->pSpecializationInfo;
  uint32_t count = given ? given->mapEntryCount : 0;
  Constant *constants = arena_allocate(arena, count * sizeof *constants);
  for (uint32_t i = 0; i < count; i++) {
    const VkSpecializationMapEntry *entry = &given->pMapEntries[i];
    constants[i] =
        (Constant){entry->constantID, {(const uint8_t *)given->pData + entry->offset, entry->size}};
  }
  return (StageSource){.stage_bit = stage->stage,
                       .entry_point = stage->pName,
                       .module = has_binaries ? 0 : KEY(stage->module),
                       .code = {code ? code->pCode : NULL, code ? code->codeSize : 0},
                       .code_concerns_rays = code && concerns_rays(code->pCode, code->codeSize),
                       .name = name ? name->pObjectName : NULL,
                       .constants = {constants, count}};
}

// Code that the layer cannot see may hold ray queries.
static bool stage_concerns_rays(Device *device, const StageSource *stage) {
  if (stage->module) return lookup(device, &device->ray_modules, stage->module);
  return stage->code.size ? stage->code_concerns_rays : device->has_ray_queries;
}

// All of a call's pipelines are described before any reply is awaited, so that the host works on them at
// once.
static void describe(Call *call, uint32_t index, Description description) {
  Device *device = call->device;
  const VkPipelineCreateFlags2CreateInfo *wide =
      chain_find(description.chain, VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO);
  const VkPipelineBinaryInfoKHR *binaries =
      chain_find(description.chain, VK_STRUCTURE_TYPE_PIPELINE_BINARY_INFO_KHR);
  if (wide) description.flags = (uint32_t)wide->flags;
  Creation *creation = &call->creations[index];
  *creation =
      (Creation){description, ++device->next_id, .concerns_rays = call->type == PIPELINE_TYPE_RAY_TRACING};

  StageSource *stages = arena_allocate(&call->arena, description.stage_count * sizeof *stages);
  for (uint32_t i = 0; i < description.stage_count; i++) {
    stages[i] = describe_stage(&call->arena, &description.stages[i], binaries && binaries->binaryCount);
    creation->concerns_rays |= stage_concerns_rays(device, &stages[i]);
  }
  GroupSource *groups = arena_allocate(&call->arena, description.group_count * sizeof *groups);
  for (uint32_t i = 0; i < description.group_count; i++) {
    const VkRayTracingShaderGroupCreateInfoKHR *group = &description.groups[i];
    groups[i] = (GroupSource){
        group->type,
        {group->generalShader, group->closestHitShader, group->anyHitShader, group->intersectionShader}};
  }
  uint32_t library_count = description.libraries ? description.libraries->libraryCount : 0;
  const VkPipeline *libraries = library_count ? description.libraries->pLibraries : NULL;
  for (uint32_t i = 0; i < library_count; i++)
    creation->concerns_rays |= find_pipeline(device, libraries[i]).traces;
  TELL(
      &device->link, PipelineDescribedMessage, .id = creation->id, .concerns_rays = creation->concerns_rays,
      .bind_point = call->type, .flags = description.flags,
      .max_recursion_depth = description.recursion_depth, .allow_early_tests = description.allows_early_tests,
      .state = {description.state, sizeof description.state}, .stages = {stages, description.stage_count},
      .groups = {groups, description.group_count}, .libraries = {(const uint64_t *)libraries, library_count});
}

static void request_shaders(Call *call, Creation *creation) {
  Link *link = &call->device->link;
  link_flush(link);
  Bytes request = {0};
  PUT(&request, ShadersRequest, link->stream, creation->id);
  WireReader reply = link_ask(link, request, &call->arena);
  take_PipelineReply(&reply, &creation->reply);
}

// Puts the code into the stage, if there is any.
static bool replace_code(Call *call, Creation *creation, VkPipelineShaderStageCreateInfo *stage, Blob code) {
  VkShaderModuleCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size, .pCode = code.data};
  if (!code.size) return false;
  creation->changed = true;
  VkShaderModuleCreateInfo *chained =
      stage->module ? NULL : chain_edit(&call->arena, &stage->pNext, info.sType);
  if (chained) {
    chained->pCode = info.pCode;
    chained->codeSize = info.codeSize;
  } else if (call->device->vk.CreateShaderModule(call->device->handle, &info, NULL, &stage->module) ==
             VK_SUCCESS) {
    APPEND(call->own_modules, stage->module);
  } else {
    creation->keeps_original = true;
  }
  return true;
}

// Hit groups without a closest-hit shader get one that only records. Group numbers do not change.
static void add_closest_hit(Call *call, Description *description, VkPipelineShaderStageCreateInfo *stages) {
  VkRayTracingShaderGroupCreateInfoKHR *groups =
      arena_copy(&call->arena, description->groups, description->group_count * sizeof *groups);
  for (uint32_t i = 0; i < description->group_count; i++) {
    bool is_hit_group = groups[i].type == VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR ||
                        groups[i].type == VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR;
    if (is_hit_group && groups[i].closestHitShader == VK_SHADER_UNUSED_KHR)
      groups[i].closestHitShader = description->stage_count;
  }
  description->groups = groups;
  description->stages = stages;
  description->stage_count++;
}

// Returns the description to create the pipeline from.
static Description instrument(Call *call, uint32_t index) {
  Creation *creation = &call->creations[index];
  Description description = creation->description;
  if (!creation->concerns_rays) return description;
  request_shaders(call, creation);
  const PipelineReply *reply = &creation->reply;
  VkPipelineShaderStageCreateInfo *stages =
      arena_allocate(&call->arena, (description.stage_count + 1) * sizeof *stages);
  for (uint32_t i = 0; i < description.stage_count; i++) {
    stages[i] = description.stages[i];
    if (i < reply->replacements.count) replace_code(call, creation, &stages[i], reply->replacements.items[i]);
  }
  description.stages = stages;
  VkPipelineShaderStageCreateInfo *added = &stages[description.stage_count];
  *added = (VkPipelineShaderStageCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR,
                                             .pName = "main"};
  if (replace_code(call, creation, added, reply->added_closest_hit))
    add_closest_hit(call, &description, stages);
  return description;
}

static void report_pipeline(Call *call, Creation *creation, VkPipeline pipeline) {
  Device *device = call->device;
  const PipelineReply *reply = &creation->reply;
  uint32_t group_count = pipeline ? reply->group_count : 0;
  size_t handle_bytes = (size_t)group_count * device->group_handle_bytes;
  void *handles = arena_allocate(&call->arena, handle_bytes);
  if (group_count && device->vk.GetRayTracingShaderGroupHandlesKHR(device->handle, pipeline, 0, group_count,
                                                                   handle_bytes, handles) != VK_SUCCESS)
    handle_bytes = 0;
  uint32_t question_count = pipeline ? reply->stack_questions.count : 0;
  uint64_t *stack_sizes = arena_allocate(&call->arena, question_count * sizeof *stack_sizes);
  for (uint32_t i = 0; i < question_count; i++) {
    StackQuestion question = reply->stack_questions.items[i];
    stack_sizes[i] = device->vk.GetRayTracingShaderGroupStackSizeKHR(device->handle, pipeline, question.group,
                                                                     question.shader);
  }
  TELL(&device->link, PipelineCreatedMessage, creation->id, KEY(pipeline), !creation->refused,
       {handles, handle_bytes}, {stack_sizes, question_count});
  if (!pipeline) return;
  const VkPipelineLibraryCreateInfoKHR *libraries = creation->description.libraries;
  bool keeps_instrumented_libraries =
      creation->refused && call->type == PIPELINE_TYPE_RAY_TRACING && libraries && libraries->libraryCount;
  Pipeline *known = allocate(sizeof *known);
  // A first bind matters only for the warnings of what will not be recorded.
  *known = (Pipeline){pipeline, .traces = reply->traces && !creation->refused,
                      .is_muted = reply->is_muted || keeps_instrumented_libraries,
                      .was_bound = !creation->concerns_rays};
  memcpy(known->workgroup_size, reply->workgroup_size, sizeof known->workgroup_size);
  free(remember(device, &device->pipelines, KEY(pipeline), known));
}

static VkResult call_driver(Call *call, VkPipelineCache cache, uint32_t count, const void *infos,
                            VkPipeline *pipelines) {
  const DeviceFunctions *vk = &call->device->vk;
  VkDevice device = call->device->handle;
  switch (call->type) {
  case PIPELINE_TYPE_GRAPHICS:
    return vk->CreateGraphicsPipelines(device, cache, count, infos, call->allocator, pipelines);
  case PIPELINE_TYPE_COMPUTE:
    return vk->CreateComputePipelines(device, cache, count, infos, call->allocator, pipelines);
  default:
    return vk->CreateRayTracingPipelinesKHR(device, VK_NULL_HANDLE, cache, count, infos, call->allocator,
                                            pipelines);
  }
}

// Creates one pipeline of a call by itself. It can then name its base only by handle.
static VkResult create_alone(Call *call, VkPipelineCache cache, const void *infos, uint32_t index,
                             VkPipeline *pipeline) {
#define LAYOUT(Info)                                                                                         \
  { sizeof(Info), offsetof(Info, basePipelineHandle), offsetof(Info, basePipelineIndex) }
  static const struct {
    size_t bytes, base_handle, base_index;
  } layouts[] = {[PIPELINE_TYPE_GRAPHICS] = LAYOUT(VkGraphicsPipelineCreateInfo),
                 [PIPELINE_TYPE_COMPUTE] = LAYOUT(VkComputePipelineCreateInfo),
                 [PIPELINE_TYPE_RAY_TRACING] = LAYOUT(VkRayTracingPipelineCreateInfoKHR)};
#undef LAYOUT
  size_t bytes = layouts[call->type].bytes;
  uint8_t *info = arena_copy(&call->arena, (const uint8_t *)infos + index * bytes, bytes);
  int32_t *base = (int32_t *)(info + layouts[call->type].base_index);
  if (*base >= 0 && (uint32_t)*base < index) {
    *(VkPipeline *)(info + layouts[call->type].base_handle) = call->pipelines[*base];
    *base = -1;
  }
  return call_driver(call, cache, 1, info, pipeline);
}

static VkResult create_changed(Call *call, const void *originals, const void *changed, uint32_t index) {
  Creation *creation = &call->creations[index];
  VkPipeline *pipeline = &call->pipelines[index];
  // A module identifier names code that the layer never saw. This answer makes the program supply it.
  if (creation->reply.demands_code) return VK_PIPELINE_COMPILE_REQUIRED;
  if (creation->changed && !creation->keeps_original) {
    // The baked address differs between runs, so the program's cache would only fill with useless entries.
    VkResult result = create_alone(call, VK_NULL_HANDLE, changed, index, pipeline);
    if (result >= VK_SUCCESS) return result;
  }
  creation->refused = creation->changed;
  return create_alone(call, call->cache, originals, index, pipeline);
}

// Instrumented libraries have no twins to link one from.
static void create_twin(Call *call, const void *originals, uint32_t index) {
  const Creation *creation = &call->creations[index];
  const Description *description = &creation->description;
  if (!call->pipelines[index] || !(description->flags & VK_PIPELINE_CREATE_2_CAPTURE_DATA_BIT_KHR)) return;
  bool links_instrumented =
      creation->reply.traces && description->libraries && description->libraries->libraryCount;
  if (!links_instrumented && (!creation->changed || creation->refused)) return;
  VkPipeline twin = VK_NULL_HANDLE;
  if (!links_instrumented) create_alone(call, VK_NULL_HANDLE, originals, index, &twin);
  remember_twin(call->device, call->pipelines[index], twin);
}

static Call begin_call(VkDevice handle, uint32_t type, VkPipelineCache cache, uint32_t count,
                       const VkAllocationCallbacks *allocator, VkPipeline *pipelines) {
  Call call = {.device = device_of(handle),
               .type = type,
               .cache = cache,
               .count = count,
               .allocator = allocator,
               .pipelines = pipelines};
  call.creations = arena_allocate(&call.arena, count * sizeof *call.creations);
  memset(pipelines, 0, count * sizeof *pipelines);
  return call;
}

static VkResult finish_call(Call *call, const void *originals, const void *changed) {
  Device *device = call->device;
  bool is_untouched = true;
  for (uint32_t i = 0; i < call->count; i++)
    is_untouched &= !call->creations[i].changed && !call->creations[i].reply.demands_code;
  VkResult result =
      is_untouched ? call_driver(call, call->cache, call->count, originals, call->pipelines) : VK_SUCCESS;
  // One at a time, so that what befalls one pipeline leaves the others as the program asked for them.
  for (uint32_t i = 0; !is_untouched && i < call->count; i++) {
    VkResult own = create_changed(call, originals, changed, i);
    if (own == VK_SUCCESS) continue;
    if (result >= VK_SUCCESS) result = own;
    if (call->creations[i].description.flags & VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT) break;
  }
  for (uint32_t i = 0; i < call->count; i++) {
    create_twin(call, originals, i);
    report_pipeline(call, &call->creations[i], call->pipelines[i]);
  }
  for (size_t i = 0; i < call->own_modules.count; i++)
    device->vk.DestroyShaderModule(device->handle, call->own_modules.items[i], NULL);
  free(call->own_modules.items);
  arena_free(&call->arena);
  return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateComputePipelines(VkDevice device, VkPipelineCache cache,
                                                             uint32_t count,
                                                             const VkComputePipelineCreateInfo *originals,
                                                             const VkAllocationCallbacks *allocator,
                                                             VkPipeline *pipelines) {
  Call call = begin_call(device, PIPELINE_TYPE_COMPUTE, cache, count, allocator, pipelines);
  VkComputePipelineCreateInfo *infos = arena_copy(&call.arena, originals, count * sizeof *infos);
  for (uint32_t i = 0; i < count; i++) {
    Description description = {
        .chain = infos[i].pNext, .flags = infos[i].flags, .stage_count = 1, .stages = &originals[i].stage};
    describe(&call, i, description);
  }
  for (uint32_t i = 0; i < count; i++) infos[i].stage = instrument(&call, i).stages[0];
  return finish_call(&call, originals, infos);
}

// A fragment shader that stores loses its early depth test unless it asks for one, which is right only
// where its alpha does not decide coverage.
static bool allows_early_tests(const VkGraphicsPipelineCreateInfo *info) {
  for (uint32_t i = 0; info->pDynamicState && i < info->pDynamicState->dynamicStateCount; i++) {
    if (info->pDynamicState->pDynamicStates[i] == VK_DYNAMIC_STATE_ALPHA_TO_COVERAGE_ENABLE_EXT) return false;
  }
  return info->pMultisampleState && !info->pMultisampleState->alphaToCoverageEnable;
}

// Most fixed state may be a dangling pointer when it is not in use. This reads what is safe to read.
static Description describe_graphics(const VkGraphicsPipelineCreateInfo *info) {
  const VkGraphicsPipelineLibraryCreateInfoEXT *part =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
  const VkGraphicsPipelineLibraryFlagsEXT with_shaders =
      VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
      VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT;
  Description description = {
      .chain = info->pNext,
      .flags = info->flags,
      .stage_count = !part || part->flags & with_shaders ? info->stageCount : 0,
      .stages = info->pStages,
      .libraries = chain_find(info->pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR),
      .state = {info->subpass, part ? part->flags : 0},
  };
  bool has_vertices = false;
  for (uint32_t i = 0; i < description.stage_count; i++)
    has_vertices |= info->pStages[i].stage == VK_SHADER_STAGE_VERTEX_BIT;
  const VkPipelineRasterizationStateCreateInfo *raster = has_vertices ? info->pRasterizationState : NULL;
  if (raster) {
    const uint32_t fields[] = {raster->polygonMode, raster->cullMode, raster->frontFace,
                               raster->depthBiasEnable, raster->rasterizerDiscardEnable};
    memcpy(description.state + 2, fields, sizeof fields);
    description.allows_early_tests =
        !part && !description.libraries && !raster->rasterizerDiscardEnable && allows_early_tests(info);
  }
  if (has_vertices && !part && !description.libraries && info->pInputAssemblyState)
    description.state[7] = info->pInputAssemblyState->topology;
  return description;
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateGraphicsPipelines(VkDevice device, VkPipelineCache cache,
                                                              uint32_t count,
                                                              const VkGraphicsPipelineCreateInfo *originals,
                                                              const VkAllocationCallbacks *allocator,
                                                              VkPipeline *pipelines) {
  Call call = begin_call(device, PIPELINE_TYPE_GRAPHICS, cache, count, allocator, pipelines);
  VkGraphicsPipelineCreateInfo *infos = arena_copy(&call.arena, originals, count * sizeof *infos);
  for (uint32_t i = 0; i < count; i++) describe(&call, i, describe_graphics(&originals[i]));
  for (uint32_t i = 0; i < count; i++) {
    Description description = instrument(&call, i);
    if (description.stage_count) infos[i].pStages = description.stages;
  }
  return finish_call(&call, originals, infos);
}

// Feedback per stage must be for all of them or none, and the program has no room for an added one. Returns
// false where it lies behind a structure that cannot be copied.
static bool drop_stage_feedback(Arena *arena, const void **chain) {
  const VkStructureType type = VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO;
  const VkPipelineCreationFeedbackCreateInfo *asked = chain_find(*chain, type);
  if (!asked || !asked->pipelineStageCreationFeedbackCount) return true;
  VkPipelineCreationFeedbackCreateInfo *copy = chain_edit(arena, chain, type);
  if (copy) copy->pipelineStageCreationFeedbackCount = 0;
  return copy;
}

// Deferred work is done at once, which spares keeping the changed arguments alive. It is still reported as
// deferred, since some programs and the validation layer mishandle the other answer. The operation, which the
// driver never saw used, counts as complete.
static VKAPI_ATTR VkResult VKAPI_CALL
CreateRayTracingPipelinesKHR(VkDevice device, VkDeferredOperationKHR operation, VkPipelineCache cache,
                             uint32_t count, const VkRayTracingPipelineCreateInfoKHR *originals,
                             const VkAllocationCallbacks *allocator, VkPipeline *pipelines) {
  Call call = begin_call(device, PIPELINE_TYPE_RAY_TRACING, cache, count, allocator, pipelines);
  VkRayTracingPipelineCreateInfoKHR *infos = arena_copy(&call.arena, originals, count * sizeof *infos);
  for (uint32_t i = 0; i < count; i++) {
    VkRayTracingPipelineCreateInfoKHR *info = &infos[i];
    const VkRayTracingPipelineInterfaceCreateInfoKHR *linkage = info->pLibraryInterface;
    Description description = {info->pNext,
                               info->flags,
                               info->stageCount,
                               info->pStages,
                               info->groupCount,
                               info->pGroups,
                               info->pLibraryInfo,
                               info->maxPipelineRayRecursionDepth,
                               {linkage ? linkage->maxPipelineRayPayloadSize : 0,
                                linkage ? linkage->maxPipelineRayHitAttributeSize : 0},
                               false};
    describe(&call, i, description);
  }
  for (uint32_t i = 0; i < count; i++) {
    VkRayTracingPipelineCreateInfoKHR *info = &infos[i];
    Description description = instrument(&call, i);
    if (description.stage_count != info->stageCount && !drop_stage_feedback(&call.arena, &info->pNext)) {
      link_warn(&call.device->link, LAYER_WARNING_UNKNOWN_STRUCTURE);
      call.creations[i].keeps_original = true;
    }
    info->stageCount = description.stage_count;
    info->pStages = description.stages;
    info->pGroups = description.groups;
  }
  VkResult result = finish_call(&call, originals, infos);
  return operation && result == VK_SUCCESS ? VK_OPERATION_DEFERRED_KHR : result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyPipeline(VkDevice handle, VkPipeline pipeline,
                                                  const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  // The host must hear of the work that used it first.
  drain_finished(device);
  free(forget(device, &device->pipelines, KEY(pipeline)));
  destroy_twin(device, pipeline, allocator);
  if (device->link.alive)
    TELL(&device->link, PipelineDestroyedMessage, KEY(pipeline), SHARED(&device->link, FRAME_COUNT));
  device->vk.DestroyPipeline(handle, pipeline, allocator);
}

const Hook pipeline_hooks[] = {HOOK(CreateComputePipelines),
                               HOOK(CreateGraphicsPipelines),
                               HOOK(CreateRayTracingPipelinesKHR),
                               HOOK(DestroyPipeline),
                               {0}};
