// Commands that the GPU generates. They trace scene "a", and a plain launch into "b" follows.
#include "zoo.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
  VkIndirectCommandsTokenTypeEXT action;
  // Each starts with a word that names a pipeline of the execution set, if there is one, and a word of
  // padding.
  const void *sequences;
  uint32_t stride, max_count, count;
  VkIndirectExecutionSetEXT set;
} Stream;

enum { ACTION_OFFSET = 8 };

// A device with the extension need not generate commands for ray tracing stages.
static void require_stages(const Gpu *gpu, VkShaderStageFlags stages) {
  VkPhysicalDeviceDeviceGeneratedCommandsPropertiesEXT limits = {
      STYPE(PHYSICAL_DEVICE_DEVICE_GENERATED_COMMANDS_PROPERTIES_EXT)};
  vkGetPhysicalDeviceProperties2(
      gpu->physical, &(VkPhysicalDeviceProperties2){STYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &limits});
  if ((limits.supportedIndirectCommandsShaderStages & stages) == stages) return;
  fprintf(stderr, "The device generates commands only for the stages %#x.\n",
          limits.supportedIndirectCommandsShaderStages);
  exit(EXIT_UNSUPPORTED);
}

static VkIndirectCommandsLayoutEXT create_layout(Zoo *zoo, const Stream *stream, VkShaderStageFlags stages) {
  require_stages(&zoo->gpu, stages);
  VkIndirectCommandsExecutionSetTokenEXT choice = {VK_INDIRECT_EXECUTION_SET_INFO_TYPE_PIPELINES_EXT, stages};
  const VkIndirectCommandsLayoutTokenEXT tokens[] = {
      {STYPE(INDIRECT_COMMANDS_LAYOUT_TOKEN_EXT), .type = VK_INDIRECT_COMMANDS_TOKEN_TYPE_EXECUTION_SET_EXT,
       .data.pExecutionSet = &choice},
      {STYPE(INDIRECT_COMMANDS_LAYOUT_TOKEN_EXT), .type = stream->action, .offset = ACTION_OFFSET}};
  VkIndirectCommandsLayoutCreateInfoEXT info = {
      STYPE(INDIRECT_COMMANDS_LAYOUT_CREATE_INFO_EXT), .shaderStages = stages,
      .indirectStride = stream->stride, .tokenCount = stream->set ? 2 : 1, .pTokens = tokens + !stream->set};
  VkIndirectCommandsLayoutEXT layout;
  CHECK(EXT(&zoo->gpu, vkCreateIndirectCommandsLayoutEXT)(zoo->gpu.device, &info, NULL, &layout));
  return OWN(zoo, EXT(&zoo->gpu, vkDestroyIndirectCommandsLayoutEXT), layout);
}

static VkDeviceAddress preprocess_memory(Zoo *zoo, VkMemoryRequirements needs) {
  VkDevice device = zoo->gpu.device;
  if (!needs.size) return 0;
  VkBufferUsageFlags2CreateInfo usage = {STYPE(BUFFER_USAGE_FLAGS_2_CREATE_INFO),
                                         .usage = VK_BUFFER_USAGE_2_PREPROCESS_BUFFER_BIT_EXT |
                                                  VK_BUFFER_USAGE_2_SHADER_DEVICE_ADDRESS_BIT};
  Buffer buffer = {0};
  CHECK(vkCreateBuffer(device,
                       &(VkBufferCreateInfo){STYPE(BUFFER_CREATE_INFO), .pNext = &usage, .size = needs.size},
                       NULL, &buffer.handle));
  VkMemoryRequirements own;
  vkGetBufferMemoryRequirements(device, buffer.handle, &own);
  VkMemoryAllocateFlagsInfo flags = {STYPE(MEMORY_ALLOCATE_FLAGS_INFO),
                                     .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, own.size,
                                     (uint32_t)__builtin_ctz(needs.memoryTypeBits & own.memoryTypeBits)};
  CHECK(vkAllocateMemory(device, &allocation, NULL, &buffer.memory));
  CHECK(vkBindBufferMemory(device, zoo_own_buffer(zoo, buffer).handle, buffer.memory, 0));
  return vkGetBufferDeviceAddress(
      device, &(VkBufferDeviceAddressInfo){STYPE(BUFFER_DEVICE_ADDRESS_INFO), .buffer = buffer.handle});
}

static void execute(Zoo *zoo, VkCommandBuffer commands, Stream stream) {
  const Gpu *gpu = &zoo->gpu;
  const VkBufferUsageFlags usage = VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
  VkShaderStageFlags stages = zoo->tracer == BY_QUERY
                                  ? VK_SHADER_STAGE_COMPUTE_BIT
                                  : VK_SHADER_STAGE_RAYGEN_BIT_KHR | VK_SHADER_STAGE_MISS_BIT_KHR |
                                        VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR;
  VkGeneratedCommandsPipelineInfoEXT pipeline = {STYPE(GENERATED_COMMANDS_PIPELINE_INFO_EXT),
                                                 .pipeline = zoo->pipeline};
  VkGeneratedCommandsMemoryRequirementsInfoEXT question = {
      STYPE(GENERATED_COMMANDS_MEMORY_REQUIREMENTS_INFO_EXT), .pNext = stream.set ? NULL : &pipeline,
      .indirectExecutionSet = stream.set, .indirectCommandsLayout = create_layout(zoo, &stream, stages),
      .maxSequenceCount = stream.max_count};
  VkMemoryRequirements2 needs = {STYPE(MEMORY_REQUIREMENTS_2)};
  EXT(gpu, vkGetGeneratedCommandsMemoryRequirementsEXT)(gpu->device, &question, &needs);
  Buffer sequences = zoo_buffer(zoo, stream.sequences, stream.max_count * stream.stride, usage);
  VkGeneratedCommandsInfoEXT info = {STYPE(GENERATED_COMMANDS_INFO_EXT),
                                     .pNext = question.pNext,
                                     .shaderStages = stages,
                                     .indirectExecutionSet = stream.set,
                                     .indirectCommandsLayout = question.indirectCommandsLayout,
                                     .indirectAddress = sequences.address,
                                     .indirectAddressSize = sequences.size,
                                     .preprocessAddress = preprocess_memory(zoo, needs.memoryRequirements),
                                     .preprocessSize = needs.memoryRequirements.size,
                                     .maxSequenceCount = stream.max_count,
                                     .sequenceCountAddress =
                                         zoo_buffer(zoo, &stream.count, sizeof stream.count, usage).address};
  zoo_aim(zoo, commands, A, 0);
  EXT(gpu, vkCmdExecuteGeneratedCommandsEXT)(commands, VK_FALSE, &info);
  full_barrier(commands);
  zoo_bind(zoo, commands);
}

static void finish(Zoo *zoo, VkCommandBuffer commands) {
  zoo_trace(zoo, commands, B);
  commands_run(&zoo->gpu, commands);
}

// The first sequence is empty, and the last lies past the count.
static void dispatch_from(Zoo *zoo, VkIndirectExecutionSetEXT set) {
  const uint32_t sequences[][5] = {{0, 0, 4, 0, 1}, {0, 0, 3, 2, 2}, {0, 0, 4, 8, 3}};
  VkCommandBuffer commands = zoo_begin(zoo);
  execute(zoo, commands,
          (Stream){VK_INDIRECT_COMMANDS_TOKEN_TYPE_DISPATCH_EXT, sequences, sizeof *sequences,
                   COUNT(sequences), 2, set});
  finish(zoo, commands);
}

static void generated_dispatch(Zoo *zoo) {
  dispatch_from(zoo, VK_NULL_HANDLE);
}

// The first call counts no sequence, so nothing may follow its addresses.
static void generated_trace(Zoo *zoo) {
  use_shadow_pipeline(zoo);
  struct {
    uint64_t unused;
    VkTraceRaysIndirectCommand2KHR trace;
  } stale = {0, {4096, 64, 4096, 64, .width = 1, .height = 1, .depth = 1}},
    sequence = {0, trace_command(zoo, (VkExtent3D){7, 5, 3})};
  VkCommandBuffer commands = zoo_begin(zoo);
  execute(zoo, commands,
          (Stream){VK_INDIRECT_COMMANDS_TOKEN_TYPE_TRACE_RAYS2_EXT, &stale, sizeof stale, 1, 0, NULL});
  execute(zoo, commands,
          (Stream){VK_INDIRECT_COMMANDS_TOKEN_TYPE_TRACE_RAYS2_EXT, &sequence, sizeof sequence, 1, 1, NULL});
  finish(zoo, commands);
}

static void execution_set(Zoo *zoo) {
  VkPipelineCreateFlags2CreateInfo flags = {STYPE(PIPELINE_CREATE_FLAGS_2_CREATE_INFO),
                                            .flags = VK_PIPELINE_CREATE_2_INDIRECT_BINDABLE_BIT_EXT};
  VkComputePipelineCreateInfo compute = zoo_compute_info(zoo, &query_comp);
  compute.pNext = &flags;
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(zoo->gpu.device, VK_NULL_HANDLE, 1, &compute, NULL, &pipeline));
  zoo_use_pipeline(zoo, pipeline);
  VkIndirectExecutionSetPipelineInfoEXT members = {STYPE(INDIRECT_EXECUTION_SET_PIPELINE_INFO_EXT),
                                                   .initialPipeline = pipeline, .maxPipelineCount = 1};
  VkIndirectExecutionSetCreateInfoEXT info = {STYPE(INDIRECT_EXECUTION_SET_CREATE_INFO_EXT),
                                              .info.pPipelineInfo = &members};
  VkIndirectExecutionSetEXT set;
  CHECK(EXT(&zoo->gpu, vkCreateIndirectExecutionSetEXT)(zoo->gpu.device, &info, NULL, &set));
  dispatch_from(zoo, OWN(zoo, EXT(&zoo->gpu, vkDestroyIndirectExecutionSetEXT), set));
}

static VkPhysicalDeviceMaintenance5Features flag_features = {
    STYPE(PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES), .pNext = &maintenance_features, .maintenance5 = VK_TRUE};
static VkPhysicalDeviceDeviceGeneratedCommandsFeaturesEXT generated_features = {
    STYPE(PHYSICAL_DEVICE_DEVICE_GENERATED_COMMANDS_FEATURES_EXT), .pNext = &flag_features,
    .deviceGeneratedCommands = VK_TRUE};

#define GENERATES                                                                                            \
  .extensions = {VK_EXT_DEVICE_GENERATED_COMMANDS_EXTENSION_NAME, VK_KHR_MAINTENANCE_5_EXTENSION_NAME,       \
                 VK_KHR_RAY_TRACING_MAINTENANCE_1_EXTENSION_NAME},                                           \
  .features = &generated_features

const Case generated_cases[] = {
    {"generated-dispatch", generated_dispatch, BY_QUERY, GENERATES},
    {"generated-trace", generated_trace, BY_PIPELINE, .own_pipeline = true, GENERATES},
    {"execution-set", execution_set, BY_QUERY, .own_pipeline = true, GENERATES},
    {0},
};
