// - The creation of a ray tracing pipeline is deferred until a thread joins it.
// - One that comes with binaries or feedback for its stages must have one for each stage.
// - Shaders may declare the capability RayTracingNV, whose instructions lavapipe knows.
// - A ray generation shader with hit objects or motion, which lavapipe does not know, does nothing.
// - A trace ends after its first rows, as a billion launches would take lavapipe minutes.
// - Compute pipelines can be made from module identifiers, and saved as binaries.
// - A pipeline that is not to be optimised is refused if its first shader holds an atomic addition.
#include "mock.h"
#include "shaders.h"

enum { MAX_MODULES = 16, MAX_ROWS = 8, HEADER_WORDS = 5, OP_CAPABILITY = 17, OP_ATOMIC_I_ADD = 234 };
enum { RAY_TRACING_KHR = 4479, RAY_TRACING_NV = 5340, MOTION_BLUR_NV = 5341, INVOCATION_REORDER_NV = 5383 };

static VkShaderModule atomic_modules[MAX_MODULES];
static uint32_t atomic_module_count;

static VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkShaderModule *module) {
  uint32_t *code = memcpy(malloc(info->codeSize), info->pCode, info->codeSize);
  bool has_atomic = false, is_unknown = false;
  for (size_t at = HEADER_WORDS; at < info->codeSize / 4; at += code[at] >> 16) {
    uint32_t op = code[at] & 0xffff;
    has_atomic |= op == OP_ATOMIC_I_ADD;
    if (op != OP_CAPABILITY) continue;
    is_unknown |= code[at + 1] == MOTION_BLUR_NV || code[at + 1] == INVOCATION_REORDER_NV;
    if (code[at + 1] == RAY_TRACING_NV) code[at + 1] = RAY_TRACING_KHR;
  }
  VkShaderModuleCreateInfo changed = {info->sType, info->pNext, info->flags, info->codeSize, code};
  if (is_unknown) {
    changed.codeSize = idle_rgen.size;
    changed.pCode = idle_rgen.words;
  }
  VkResult result = DEVICE(CreateShaderModule)(device, &changed, allocator, module);
  free(code);
  if (has_atomic) atomic_modules[atomic_module_count++ % MAX_MODULES] = *module;
  return result;
}

// Handles are used again, so each module is asked about only once.
static bool take_has_atomic(VkShaderModule module) {
  for (uint32_t i = 0; module && i < MAX_MODULES; i++) {
    if (atomic_modules[i] != module) continue;
    atomic_modules[i] = VK_NULL_HANDLE;
    return true;
  }
  return false;
}

// A pipeline's one binary is a byte, which says whether its shader held an atomic addition.
static VkPipeline atomic_pipeline;
static const uint8_t BINARIES[] = {false, true};

static VkResult CreatePipelineBinariesKHR(VkDevice device, const VkPipelineBinaryCreateInfoKHR *info,
                                          const VkAllocationCallbacks *allocator,
                                          VkPipelineBinaryHandlesInfoKHR *made) {
  (void)device, (void)allocator;
  made->pipelineBinaryCount = 1;
  if (made->pPipelineBinaries)
    made->pPipelineBinaries[0] = (VkPipelineBinaryKHR)&BINARIES[info->pipeline == atomic_pipeline];
  return VK_SUCCESS;
}

static VkResult GetPipelineBinaryDataKHR(VkDevice device, const VkPipelineBinaryDataInfoKHR *info,
                                         VkPipelineBinaryKeyKHR *key, size_t *size, uint8_t *data) {
  (void)device;
  key->keySize = 1;
  *size = 1;
  if (data) *data = *(const uint8_t *)info->pipelineBinary;
  return VK_SUCCESS;
}

static VkResult succeed(void) {
  return VK_SUCCESS;
}

// The one shader that has an identifier.
static VkShaderModuleCreateInfo identified;

static void GetShaderModuleCreateInfoIdentifierEXT(VkDevice device, const VkShaderModuleCreateInfo *info,
                                                   VkShaderModuleIdentifierEXT *identifier) {
  (void)device;
  // The validation layer passes a copy of the code, and frees it after the call.
  free((void *)identified.pCode);
  identified = *info;
  identified.pCode = memcpy(malloc(info->codeSize), info->pCode, info->codeSize);
  identifier->identifierSize = 1;
  identifier->identifier[0] = 1;
}

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo *infos,
                                       const VkAllocationCallbacks *allocator, VkPipeline *pipelines) {
  VkResult worst = VK_SUCCESS;
  for (uint32_t i = 0; i < count; i++) {
    VkComputePipelineCreateInfo info = infos[i];
    if (find(info.stage.pNext, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT)) {
      info.stage.pNext = &identified;
      info.flags &= ~(VkPipelineCreateFlags)VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
    }
    pipelines[i] = VK_NULL_HANDLE;
    bool has_atomic = take_has_atomic(info.stage.module);
    VkResult result = has_atomic && info.flags & VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT
                          ? VK_ERROR_UNKNOWN
                          : DEVICE(CreateComputePipelines)(device, cache, 1, &info, allocator, &pipelines[i]);
    if (has_atomic) atomic_pipeline = pipelines[i];
    if (result != VK_SUCCESS) worst = result;
  }
  return worst;
}

static struct {
  const VkRayTracingPipelineCreateInfoKHR *infos;
  uint32_t count;
  VkPipeline *pipelines;
} deferred;

static VkResult DeferredOperationJoinKHR(void) {
  if (!deferred.count) return VK_SUCCESS;
  return DEVICE(CreateRayTracingPipelinesKHR)(the_device, VK_NULL_HANDLE, VK_NULL_HANDLE, deferred.count,
                                              deferred.infos, NULL, deferred.pipelines);
}

static VkResult CreateRayTracingPipelinesKHR(VkDevice device, VkDeferredOperationKHR operation,
                                             VkPipelineCache cache, uint32_t count,
                                             const VkRayTracingPipelineCreateInfoKHR *infos,
                                             const VkAllocationCallbacks *allocator, VkPipeline *pipelines) {
  const VkPipelineBinaryInfoKHR *binaries = find(infos->pNext, VK_STRUCTURE_TYPE_PIPELINE_BINARY_INFO_KHR);
  if (binaries && binaries->binaryCount != infos->stageCount) abort();
  const VkPipelineCreationFeedbackCreateInfo *feedback =
      find(infos->pNext, VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO);
  uint32_t feedback_count = feedback ? feedback->pipelineStageCreationFeedbackCount : 0;
  if (feedback_count && feedback_count != infos->stageCount) abort();
  if (infos->flags & VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT && take_has_atomic(infos->pStages->module))
    return VK_ERROR_UNKNOWN;
  if (!operation)
    return DEVICE(CreateRayTracingPipelinesKHR)(device, operation, cache, count, infos, allocator, pipelines);
  deferred.infos = infos;
  deferred.count = count;
  deferred.pipelines = pipelines;
  return VK_OPERATION_DEFERRED_KHR;
}

typedef const VkStridedDeviceAddressRegionKHR *Table;

static void CmdTraceRaysKHR(VkCommandBuffer commands, Table raygen, Table miss, Table hit, Table callable,
                            uint32_t width, uint32_t height, uint32_t depth) {
  DEVICE(CmdTraceRaysKHR)
  (commands, raygen, miss, hit, callable, width, height < MAX_ROWS ? height : MAX_ROWS, depth);
  count_trace(commands);
}

const Hook pipeline_hooks[] = {HOOK(CmdTraceRaysKHR),
                               HOOK(CreateShaderModule),
                               HOOK(GetShaderModuleCreateInfoIdentifierEXT),
                               HOOK(CreateComputePipelines),
                               HOOK(CreatePipelineBinariesKHR),
                               HOOK(GetPipelineBinaryDataKHR),
                               {"vkDestroyPipelineBinaryKHR", (PFN_vkVoidFunction)succeed},
                               {"vkReleaseCapturedPipelineDataKHR", (PFN_vkVoidFunction)succeed},
                               HOOK(CreateRayTracingPipelinesKHR),
                               HOOK(DeferredOperationJoinKHR),
                               {0}};
