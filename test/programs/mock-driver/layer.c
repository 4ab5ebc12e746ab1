// A layer that sits right above lavapipe and makes it act as other drivers do. It serves one device.
//
// - There are two queues. Both lead to the real one, and work that waits for a timeline value is held back
//   until its signal has been submitted.
// - The creation of a ray tracing pipeline is deferred until a thread joins it.
// - Shaders may declare the capability RayTracingNV, whose instructions lavapipe knows.
// - Compute pipelines can be made from module identifiers.
// - A compute pipeline that is not to be optimised is refused if its shader holds an atomic addition.
// - The device is lost from the moment that a command pool is trimmed.
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

enum { QUEUE_COUNT = 2, MAX_HELD = 16, MAX_BUFFERS = 8, MAX_MODULES = 16 };
enum {
  HEADER_WORDS = 5,
  OP_CAPABILITY = 17,
  OP_ATOMIC_I_ADD = 234,
  RAY_TRACING_KHR = 4479,
  RAY_TRACING_NV = 5340
};

static VkInstance the_instance;
static VkDevice the_device;
static VkQueue real_queue;
static PFN_vkGetInstanceProcAddr next_of_instance;
static PFN_vkGetDeviceProcAddr next_of_device;
static bool lost;

#define INSTANCE(name) ((PFN_vk##name)next_of_instance(the_instance, "vk" #name))
#define DEVICE(name) ((PFN_vk##name)next_of_device(the_device, "vk" #name))

static void *find(const void *chain, VkStructureType type) {
  const VkBaseInStructure *item = chain;
  while (item && item->sType != type) item = item->pNext;
  return (void *)item;
}

// ---- Queues

// At most one batch, which waits for and signals at most one value of one timeline.
typedef struct {
  uint32_t buffer_count;
  VkCommandBuffer buffers[MAX_BUFFERS];
  VkSemaphore timeline;
  uint64_t wait, signal;
  VkFence fence;
} Work;

typedef struct {
  void *loader_data;
  uint32_t count;
  Work held[MAX_HELD];
} Queue;

static Queue queues[QUEUE_COUNT];
static uint64_t signalled;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

static bool release_first(Queue *queue) {
  const Work *work = queue->held;
  if (!queue->count || work->wait > signalled) return false;
  uint32_t uses = work->timeline != VK_NULL_HANDLE;
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkTimelineSemaphoreSubmitInfo values = {
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, uses, &work->wait, uses, &work->signal};
  VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       &values,
                       uses,
                       &work->timeline,
                       &stages,
                       work->buffer_count,
                       work->buffers,
                       uses,
                       &work->timeline};
  if (DEVICE(QueueSubmit)(real_queue, 1, &info, work->fence) != VK_SUCCESS) abort();
  if (uses) signalled = work->signal;
  memmove(queue->held, queue->held + 1, --queue->count * sizeof *work);
  return true;
}

static VkResult QueueSubmit(VkQueue handle, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
  Queue *queue = (Queue *)handle;
  if (lost) return VK_SUCCESS;
  if (count > 1 || (count && info->commandBufferCount > MAX_BUFFERS) || queue->count == MAX_HELD) abort();
  Work work = {.buffer_count = count ? info->commandBufferCount : 0, .fence = fence};
  for (uint32_t i = 0; i < work.buffer_count; i++) work.buffers[i] = info->pCommandBuffers[i];
  const VkTimelineSemaphoreSubmitInfo *values =
      count ? find(info->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO) : NULL;
  if (values) {
    work.timeline = info->pWaitSemaphores[0];
    work.wait = values->pWaitSemaphoreValues[0];
    work.signal = values->pSignalSemaphoreValues[0];
  }
  pthread_mutex_lock(&queue_lock);
  queue->held[queue->count++] = work;
  while (release_first(&queues[0]) || release_first(&queues[1])) continue;
  pthread_mutex_unlock(&queue_lock);
  return VK_SUCCESS;
}

static void GetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue) {
  DEVICE(GetDeviceQueue)(device, family, 0, &real_queue);
  queues[index].loader_data = *(void **)device;
  *queue = (VkQueue)&queues[index];
}

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice gpu, uint32_t *count,
                                                   VkQueueFamilyProperties *families) {
  INSTANCE(GetPhysicalDeviceQueueFamilyProperties)(gpu, count, families);
  if (families) families->queueCount = QUEUE_COUNT;
}

// ---- A lost device

static void TrimCommandPool(void) {
  lost = true;
}

static VkResult DeviceWaitIdle(void) {
  return lost ? VK_ERROR_DEVICE_LOST : DEVICE(DeviceWaitIdle)(the_device);
}

static VkResult WaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                              uint64_t timeout_ns) {
  return lost ? VK_ERROR_DEVICE_LOST : DEVICE(WaitForFences)(device, count, fences, all, timeout_ns);
}

// ---- Shaders

static VkShaderModule atomic_modules[MAX_MODULES];
static uint32_t atomic_module_count;

static VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkShaderModule *module) {
  uint32_t *code = memcpy(malloc(info->codeSize), info->pCode, info->codeSize);
  bool has_atomic = false;
  for (size_t at = HEADER_WORDS; at < info->codeSize / 4; at += code[at] >> 16) {
    uint32_t op = code[at] & 0xffff;
    has_atomic |= op == OP_ATOMIC_I_ADD;
    if (op == OP_CAPABILITY && code[at + 1] == RAY_TRACING_NV) code[at + 1] = RAY_TRACING_KHR;
  }
  VkShaderModuleCreateInfo changed = {info->sType, info->pNext, info->flags, info->codeSize, code};
  VkResult result = DEVICE(CreateShaderModule)(device, &changed, allocator, module);
  free(code);
  if (has_atomic) atomic_modules[atomic_module_count++ % MAX_MODULES] = *module;
  return result;
}

static bool refuses(const VkComputePipelineCreateInfo *info) {
  for (uint32_t i = 0; info->flags & VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT && i < MAX_MODULES; i++) {
    if (atomic_modules[i] == info->stage.module) return true;
  }
  return false;
}

// The one shader that has an identifier. Its code must outlive the call.
static VkShaderModuleCreateInfo identified;

static void GetShaderModuleCreateInfoIdentifierEXT(VkDevice device, const VkShaderModuleCreateInfo *info,
                                                   VkShaderModuleIdentifierEXT *identifier) {
  (void)device;
  identified = *info;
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
    VkResult result = refuses(&info)
                          ? VK_ERROR_UNKNOWN
                          : DEVICE(CreateComputePipelines)(device, cache, 1, &info, allocator, &pipelines[i]);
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
  if (!operation)
    return DEVICE(CreateRayTracingPipelinesKHR)(device, operation, cache, count, infos, allocator, pipelines);
  deferred.infos = infos;
  deferred.count = count;
  deferred.pipelines = pipelines;
  return VK_OPERATION_DEFERRED_KHR;
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice gpu, const char *layer, uint32_t *count,
                                                   VkExtensionProperties *list) {
  if (layer) return INSTANCE(EnumerateDeviceExtensionProperties)(gpu, layer, count, list);
  *count -= list != NULL;
  VkResult result = INSTANCE(EnumerateDeviceExtensionProperties)(gpu, NULL, count, list);
  if (list) list[*count] = (VkExtensionProperties){VK_EXT_SHADER_MODULE_IDENTIFIER_EXTENSION_NAME, 1};
  ++*count;
  return result;
}

// ---- The loader's protocol

static VkResult CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                               VkInstance *instance) {
  VkLayerInstanceCreateInfo *link = find(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  while (link->function != VK_LAYER_LINK_INFO) link = find(link->pNext, link->sType);
  next_of_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  VkResult result = INSTANCE(CreateInstance)(info, allocator, instance);
  the_instance = *instance;
  return result;
}

static VkResult CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo *original,
                             const VkAllocationCallbacks *allocator, VkDevice *device) {
  VkLayerDeviceCreateInfo *link = find(original->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  while (link->function != VK_LAYER_LINK_INFO) link = find(link->pNext, link->sType);
  next_of_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;

  VkDeviceCreateInfo info = *original;
  VkDeviceQueueCreateInfo one_queue = *info.pQueueCreateInfos;
  one_queue.queueCount = 1;
  info.pQueueCreateInfos = &one_queue;
  VkPhysicalDeviceShaderModuleIdentifierFeaturesEXT *feature =
      find(info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MODULE_IDENTIFIER_FEATURES_EXT);
  if (feature) feature->shaderModuleIdentifier = VK_FALSE;
  VkResult result = INSTANCE(CreateDevice)(gpu, &info, allocator, device);
  if (feature) feature->shaderModuleIdentifier = VK_TRUE;
  the_device = *device;
  return result;
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char *name);
static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction find_hook(const char *name) {
#define HOOK(command)                                                                                        \
  {                                                                                                          \
    "vk" #command, (PFN_vkVoidFunction)command                                                               \
  }
  static const struct {
    const char *name;
    PFN_vkVoidFunction function;
  } hooks[] = {HOOK(GetInstanceProcAddr),
               HOOK(GetDeviceProcAddr),
               HOOK(CreateInstance),
               HOOK(CreateDevice),
               HOOK(EnumerateDeviceExtensionProperties),
               HOOK(GetPhysicalDeviceQueueFamilyProperties),
               HOOK(GetDeviceQueue),
               HOOK(QueueSubmit),
               HOOK(TrimCommandPool),
               HOOK(DeviceWaitIdle),
               {"vkQueueWaitIdle", (PFN_vkVoidFunction)DeviceWaitIdle},
               HOOK(WaitForFences),
               HOOK(CreateShaderModule),
               HOOK(GetShaderModuleCreateInfoIdentifierEXT),
               HOOK(CreateComputePipelines),
               HOOK(CreateRayTracingPipelinesKHR),
               HOOK(DeferredOperationJoinKHR)};
  for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
    if (strcmp(hooks[i].name, name) == 0) return hooks[i].function;
  }
  return NULL;
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char *name) {
  PFN_vkVoidFunction hook = find_hook(name);
  return hook || !instance ? hook : next_of_instance(instance, name);
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
  PFN_vkVoidFunction hook = find_hook(name);
  return hook ? hook : next_of_device(device, name);
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface) {
  interface->loaderLayerInterfaceVersion = 2;
  interface->pfnGetInstanceProcAddr = GetInstanceProcAddr;
  interface->pfnGetDeviceProcAddr = GetDeviceProcAddr;
  interface->pfnGetPhysicalDeviceProcAddr = NULL;
  return VK_SUCCESS;
}
