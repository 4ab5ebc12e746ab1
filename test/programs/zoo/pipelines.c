// The ways to make a pipeline.
#include "zoo.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static VkPipeline create(Zoo *zoo, const VkRayTracingPipelineCreateInfoKHR *info) {
  return ray_tracing_pipeline_from(&zoo->gpu, info);
}

static PipelineParts own_parts(Zoo *zoo, const ShaderGroup *groups, uint32_t count) {
  PipelineParts parts = pipeline_parts_create(&zoo->gpu, groups, count);
  for (uint32_t i = 0; i < parts.stage_count; i++) OWN(zoo, vkDestroyShaderModule, parts.stages[i].module);
  return parts;
}

static void trace_with(Zoo *zoo, VkPipeline pipeline, uint32_t slot) {
  zoo_use_pipeline(zoo, pipeline);
  zoo_trace_now(zoo, slot);
}

static void queries_in_stages(Zoo *zoo) {
  zoo_use_groups(zoo, (ShaderGroup[]){{.general = &query_rgen}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
  zoo_trace_now(zoo, B);
  zoo_use_groups(zoo, (ShaderGroup[]){USUAL_GROUPS[0], USUAL_GROUPS[1], {.closest_hit = &query_rchit}});
  zoo_trace_now(zoo, D);
}

// The hit group comes from a library inside a library.
static VkPipeline link_libraries(Zoo *zoo, VkPipelineCreateFlags flags) {
  VkRayTracingPipelineInterfaceCreateInfoKHR interface = {
      STYPE(RAY_TRACING_PIPELINE_INTERFACE_CREATE_INFO_KHR), .maxPipelineRayPayloadSize = sizeof(float),
      .maxPipelineRayHitAttributeSize = 2 * sizeof(float)};
  VkPipeline made[GROUP_COUNT];
  for (uint32_t group = GROUP_COUNT; group-- > 0;) {
    PipelineParts parts = own_parts(zoo, &USUAL_GROUPS[group], 1);
    VkPipelineLibraryCreateInfoKHR inner = {STYPE(PIPELINE_LIBRARY_CREATE_INFO_KHR),
                                            .libraryCount = group != HIT_GROUP,
                                            .pLibraries = made + group + 1};
    VkRayTracingPipelineCreateInfoKHR info = pipeline_info(&parts, zoo->layout, 1);
    info.flags = group == RAYGEN_GROUP ? flags : VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
    info.pLibraryInfo = &inner;
    info.pLibraryInterface = &interface;
    made[group] = create(zoo, &info);
  }
  OWN(zoo, vkDestroyPipeline, made[HIT_GROUP]);
  OWN(zoo, vkDestroyPipeline, made[MISS_GROUP]);
  return made[RAYGEN_GROUP];
}

static void libraries(Zoo *zoo) {
  trace_with(zoo, link_libraries(zoo, 0), B);
}

// The mock refuses the instrumented ray generation shader. Those of the libraries would find the shadow rays.
static void refused_link(Zoo *zoo) {
  use_shadow_pipeline(zoo);
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, A);
  zoo_use_pipeline(zoo, link_libraries(zoo, VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT));
  zoo_bind(zoo, commands);
  zoo_trace(zoo, commands, B);
  commands_run(&zoo->gpu, commands);
}

typedef struct {
  const Gpu *gpu;
  VkDeferredOperationKHR operation;
} Deferral;

static void *join(void *argument) {
  const Deferral *deferral = argument;
  while (EXT(deferral->gpu, vkDeferredOperationJoinKHR)(deferral->gpu->device, deferral->operation) ==
         VK_THREAD_IDLE_KHR)
    continue;
  return NULL;
}

static void deferred(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  Deferral deferral = {.gpu = gpu};
  CHECK(EXT(gpu, vkCreateDeferredOperationKHR)(gpu->device, NULL, &deferral.operation));
  PipelineParts parts = own_parts(zoo, USUAL_GROUPS, GROUP_COUNT);
  VkRayTracingPipelineCreateInfoKHR info = pipeline_info(&parts, zoo->layout, 1);
  VkPipeline pipeline = VK_NULL_HANDLE;
  VkResult result = EXT(gpu, vkCreateRayTracingPipelinesKHR)(gpu->device, deferral.operation, VK_NULL_HANDLE,
                                                             1, &info, NULL, &pipeline);
  CHECK(result);
  pthread_t thread;
  if (result == VK_OPERATION_DEFERRED_KHR && pthread_create(&thread, NULL, join, &deferral) == 0)
    pthread_join(thread, NULL);
  if (EXT(gpu, vkGetDeferredOperationResultKHR)(gpu->device, deferral.operation) != VK_SUCCESS)
    fail("The deferred operation did not succeed.");
  EXT(gpu, vkDestroyDeferredOperationKHR)(gpu->device, deferral.operation, NULL);
  trace_with(zoo, pipeline, B);
}

static VkShaderModuleCreateInfo code_of(const Shader *shader) {
  return (VkShaderModuleCreateInfo){STYPE(SHADER_MODULE_CREATE_INFO), .codeSize = shader->size,
                                    .pCode = shader->words};
}

static void chained_code(Zoo *zoo) {
  PipelineParts parts = own_parts(zoo, USUAL_GROUPS, GROUP_COUNT);
  VkShaderModuleCreateInfo code[GROUP_COUNT];
  VkDebugUtilsObjectNameInfoEXT names[GROUP_COUNT];
  for (uint32_t i = 0; i < GROUP_COUNT; i++) {
    code[i] = code_of(parts.shaders[i]);
    names[i] = (VkDebugUtilsObjectNameInfoEXT){STYPE(DEBUG_UTILS_OBJECT_NAME_INFO_EXT), .pNext = &code[i],
                                               .pObjectName = parts.shaders[i]->name};
    parts.stages[i].pNext = &names[i];
    parts.stages[i].module = VK_NULL_HANDLE;
  }
  VkRayTracingPipelineCreateInfoKHR info = pipeline_info(&parts, zoo->layout, 1);
  trace_with(zoo, create(zoo, &info), B);
}

// One module holds all stages, two of them under the same name.
static void entry_points(Zoo *zoo) {
  PipelineParts parts = own_parts(zoo, USUAL_GROUPS, GROUP_COUNT);
  VkShaderModule module = OWN(zoo, vkDestroyShaderModule, shader_stage(&zoo->gpu, &all_in_one_link).module);
  for (uint32_t i = 0; i < GROUP_COUNT; i++) parts.stages[i].module = module;
  VkRayTracingPipelineCreateInfoKHR info = pipeline_info(&parts, zoo->layout, 1);
  parts.stages[RAYGEN_GROUP].pName = "anySlot";
  trace_with(zoo, create(zoo, &info), B);
  parts.stages[RAYGEN_GROUP].pName = "lastSlot";
  trace_with(zoo, create(zoo, &info), B);
}

// The second pipeline comes from the saved data of the first one's cache.
static void caches(Zoo *zoo) {
  VkDevice device = zoo->gpu.device;
  VkComputePipelineCreateInfo info = zoo_compute_info(zoo, &query_comp);
  VkPipelineCacheCreateInfo saved = {STYPE(PIPELINE_CACHE_CREATE_INFO)};
  for (uint32_t slot = B; slot <= C; slot++) {
    VkPipelineCache cache;
    VkPipeline pipeline;
    CHECK(vkCreatePipelineCache(device, &saved, NULL, &cache));
    CHECK(
        vkCreateComputePipelines(device, OWN(zoo, vkDestroyPipelineCache, cache), 1, &info, NULL, &pipeline));
    trace_with(zoo, pipeline, slot);
    CHECK(vkGetPipelineCacheData(device, cache, &saved.initialDataSize, NULL));
    void *data = realloc((void *)saved.pInitialData, saved.initialDataSize);
    CHECK(vkGetPipelineCacheData(device, cache, &saved.initialDataSize, data));
    saved.pInitialData = data;
  }
  free((void *)saved.pInitialData);
}

// One call makes a pipeline from an identifier and another from code. Only the first may fail.
static void identifiers(Zoo *zoo) {
  VkDevice device = zoo->gpu.device;
  VkShaderModuleCreateInfo code = code_of(&query_comp);
  VkShaderModuleIdentifierEXT identifier = {STYPE(SHADER_MODULE_IDENTIFIER_EXT)};
  EXT(&zoo->gpu, vkGetShaderModuleCreateInfoIdentifierEXT)(device, &code, &identifier);
  VkPipelineShaderStageModuleIdentifierCreateInfoEXT named = {
      STYPE(PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT),
      .identifierSize = identifier.identifierSize, .pIdentifier = identifier.identifier};
  VkComputePipelineCreateInfo with_code = zoo_compute_info(zoo, &query_comp),
                              infos[] = {with_code, with_code};
  infos[0].flags |= VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
  infos[0].stage.module = VK_NULL_HANDLE;
  infos[0].stage.pNext = &named;
  VkPipeline pipelines[COUNT(infos)];
  CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, COUNT(infos), infos, NULL, pipelines));
  if (!pipelines[1]) fail("A pipeline that came with code was not made.");
  fputs(pipelines[0] ? "The identifier was enough.\n" : "The identifier needed code.\n", stderr);
  if (!pipelines[0]) CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &with_code, NULL, pipelines));
  trace_with(zoo, pipelines[0], B);
  trace_with(zoo, pipelines[1], C);
}

static void trace_nv(Zoo *zoo) {
  zoo_use_groups(zoo, (ShaderGroup[]){{.general = &nv_rgen}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
  zoo_trace_now(zoo, B);
}

// One module of another compiler's holds all stages.
static void foreign(Zoo *zoo, const Shader *query, const Shader *pipeline) {
  if (zoo->tracer == BY_QUERY) {
    Shader compute = {query->name, VK_SHADER_STAGE_COMPUTE_BIT, query->words, query->size};
    zoo_use_pipeline(zoo, compute_pipeline(&zoo->gpu, NULL, zoo->layout, &compute));
  } else {
    static const char *const NAMES[GROUP_COUNT] = {"trace", "sky", "wall"};
    PipelineParts parts = own_parts(zoo, USUAL_GROUPS, GROUP_COUNT);
    VkShaderModule module = OWN(zoo, vkDestroyShaderModule, shader_stage(&zoo->gpu, pipeline).module);
    for (uint32_t i = 0; i < GROUP_COUNT; i++) {
      parts.stages[i].module = module;
      parts.stages[i].pName = NAMES[i];
    }
    VkRayTracingPipelineCreateInfoKHR info = pipeline_info(&parts, zoo->layout, 1);
    zoo_use_pipeline(zoo, create(zoo, &info));
  }
  zoo_trace_now(zoo, B);
  zoo_trace_now(zoo, C);
}

static void dxc(Zoo *zoo) {
  foreign(zoo, &dxc_query_spvasm, &dxc_pipeline_spvasm);
}

static void slang(Zoo *zoo) {
  foreign(zoo, &slang_query_spvasm, &slang_pipeline_spvasm);
}

// The mock refuses binaries that do not match the stages, and the hit group has no closest-hit shader.
static void tracing_binaries(Zoo *zoo) {
  PipelineParts parts = pipeline_parts_create(&zoo->gpu, USUAL_GROUPS, GROUP_COUNT);
  VkRayTracingPipelineCreateInfoKHR info = pipeline_info(&parts, zoo->layout, 1);
  parts.groups[HIT_GROUP].closestHitShader = VK_SHADER_UNUSED_KHR;
  info.stageCount--;
  info.pNext = &(VkPipelineBinaryInfoKHR){STYPE(PIPELINE_BINARY_INFO_KHR), .binaryCount = 2,
                                          .pPipelineBinaries = (VkPipelineBinaryKHR[2]){0}};
  OWN(zoo, vkDestroyPipeline, ray_tracing_pipeline_from(&zoo->gpu, &info));
  pipeline_parts_destroy(&zoo->gpu, &parts);
  zoo_trace_now(zoo, B);
}

// The pipeline skips triangles, which does not bind a query that skips boxes.
static void skip_flags(Zoo *zoo) {
  zoo_use_groups(zoo, (ShaderGroup[]){{.general = &skip_boxes_rgen}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
  zoo_trace_now(zoo, B);
}

// Saves the first pipeline as a program would for its next run, and makes a second from what was saved.
static void binaries(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  VkPipelineCreateFlags2CreateInfo keep = {STYPE(PIPELINE_CREATE_FLAGS_2_CREATE_INFO),
                                           .flags = VK_PIPELINE_CREATE_2_CAPTURE_DATA_BIT_KHR};
  VkComputePipelineCreateInfo info = zoo_compute_info(zoo, &query_comp);
  VkPipeline pipeline;
  info.pNext = &keep;
  CHECK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));

  VkPipelineBinaryKHR binary;
  VkPipelineBinaryCreateInfoKHR source = {STYPE(PIPELINE_BINARY_CREATE_INFO_KHR), .pipeline = pipeline};
  VkPipelineBinaryHandlesInfoKHR made = {STYPE(PIPELINE_BINARY_HANDLES_INFO_KHR), .pipelineBinaryCount = 1,
                                         .pPipelineBinaries = &binary};
  CHECK(EXT(gpu, vkCreatePipelineBinariesKHR)(gpu->device, &source, NULL, &made));
  OWN(zoo, EXT(gpu, vkDestroyPipelineBinaryKHR), binary);
  VkReleaseCapturedPipelineDataInfoKHR release = {STYPE(RELEASE_CAPTURED_PIPELINE_DATA_INFO_KHR),
                                                  .pipeline = pipeline};
  CHECK(EXT(gpu, vkReleaseCapturedPipelineDataKHR)(gpu->device, &release, NULL));
  trace_with(zoo, pipeline, B);

  // It must be the same with and without capture.
  uint8_t saved;
  VkPipelineBinaryDataInfoKHR which = {STYPE(PIPELINE_BINARY_DATA_INFO_KHR), .pipelineBinary = binary};
  VkPipelineBinaryKeyKHR key = {STYPE(PIPELINE_BINARY_KEY_KHR)};
  CHECK(EXT(gpu, vkGetPipelineBinaryDataKHR)(gpu->device, &which, &key, &(size_t){sizeof saved}, &saved));
  printf("binary %d\n", saved);

  VkPipelineBinaryInfoKHR loaded = {STYPE(PIPELINE_BINARY_INFO_KHR), .binaryCount = 1,
                                    .pPipelineBinaries = &binary};
  info.pNext = &loaded;
  CHECK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
  trace_with(zoo, pipeline, C);
}

static VkPhysicalDeviceMaintenance5Features chained_features = {STYPE(PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES),
                                                                .maintenance5 = VK_TRUE};
static VkPhysicalDeviceShaderModuleIdentifierFeaturesEXT identifier_features = {
    STYPE(PHYSICAL_DEVICE_SHADER_MODULE_IDENTIFIER_FEATURES_EXT), .shaderModuleIdentifier = VK_TRUE};
static VkPhysicalDevicePipelineBinaryFeaturesKHR binary_features = {
    STYPE(PHYSICAL_DEVICE_PIPELINE_BINARY_FEATURES_KHR), .pNext = &chained_features,
    .pipelineBinaries = VK_TRUE};

const Case pipeline_cases[] = {
    {"queries-in-stages", queries_in_stages, BY_PIPELINE, .own_pipeline = true, .queries = true},
    {"libraries", libraries, BY_PIPELINE, .own_pipeline = true,
     .extensions = {VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME}},
    {"refused-link", refused_link, BY_PIPELINE, .own_pipeline = true,
     .extensions = {VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME}},
    {"deferred", deferred, BY_PIPELINE, .own_pipeline = true},
    {"chained-code", chained_code, BY_PIPELINE, .own_pipeline = true,
     .extensions = {VK_KHR_MAINTENANCE_5_EXTENSION_NAME}, .features = &chained_features},
    {"entry-points", entry_points, BY_PIPELINE, .own_pipeline = true},
    {"caches", caches, BY_QUERY, .own_pipeline = true},
    {"identifiers", identifiers, BY_QUERY, .own_pipeline = true,
     .extensions = {VK_EXT_SHADER_MODULE_IDENTIFIER_EXTENSION_NAME}, .features = &identifier_features},
    {"trace-nv", trace_nv, BY_PIPELINE, .own_pipeline = true},
    {"dxc", dxc, .own_pipeline = true},
    {"slang", slang, .own_pipeline = true},
    {"binaries", binaries, BY_QUERY, .own_pipeline = true,
     .extensions = {VK_KHR_PIPELINE_BINARY_EXTENSION_NAME, VK_KHR_MAINTENANCE_5_EXTENSION_NAME},
     .features = &binary_features},
    {"tracing-binaries", tracing_binaries, .tracer = BY_PIPELINE},
    {"skip-flags", skip_flags, BY_PIPELINE, .own_pipeline = true, .queries = true,
     .pipeline_flags = VK_PIPELINE_CREATE_RAY_TRACING_SKIP_TRIANGLES_BIT_KHR},
    {0},
};
