// The loader's protocol, and the extensions, features and limits that the mock claims on lavapipe's behalf.
#include "mock.h"

#include <stddef.h>

VkInstance the_instance;
VkDevice the_device;
PFN_vkGetInstanceProcAddr next_of_instance;
PFN_vkGetDeviceProcAddr next_of_device;

static const VkExtensionProperties EXTENSIONS[] = {
    {VK_EXT_SHADER_MODULE_IDENTIFIER_EXTENSION_NAME, 1},
    {VK_KHR_PIPELINE_BINARY_EXTENSION_NAME, 1},
    {VK_EXT_OPACITY_MICROMAP_EXTENSION_NAME, 1},
    {"VK_KHR_opacity_micromap", 1},
    {VK_NV_RAY_TRACING_INVOCATION_REORDER_EXTENSION_NAME, 1},
    {VK_NV_RAY_TRACING_MOTION_BLUR_EXTENSION_NAME, 1},
};

#define FEATURE(type, Features, member)                                                                      \
  { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, offsetof(VkPhysicalDevice##Features, member) }

static const struct {
  VkStructureType type;
  size_t offset;
} FEATURES[] = {
    FEATURE(SHADER_MODULE_IDENTIFIER_FEATURES_EXT, ShaderModuleIdentifierFeaturesEXT, shaderModuleIdentifier),
    FEATURE(CONDITIONAL_RENDERING_FEATURES_EXT, ConditionalRenderingFeaturesEXT,
            inheritedConditionalRendering),
    FEATURE(PIPELINE_BINARY_FEATURES_KHR, PipelineBinaryFeaturesKHR, pipelineBinaries),
    FEATURE(OPACITY_MICROMAP_FEATURES_EXT, OpacityMicromapFeaturesEXT, micromap),
    FEATURE(RAY_TRACING_INVOCATION_REORDER_FEATURES_NV, RayTracingInvocationReorderFeaturesNV,
            rayTracingInvocationReorder),
    FEATURE(RAY_TRACING_MOTION_BLUR_FEATURES_NV, RayTracingMotionBlurFeaturesNV, rayTracingMotionBlur),
    FEATURE(ACCELERATION_STRUCTURE_FEATURES_KHR, AccelerationStructureFeaturesKHR,
            accelerationStructureIndirectBuild),
    FEATURE(ACCELERATION_STRUCTURE_FEATURES_KHR, AccelerationStructureFeaturesKHR,
            accelerationStructureHostCommands),
};

void *find(const void *chain, VkStructureType type) {
  const VkBaseInStructure *item = chain;
  while (item && item->sType != type) item = item->pNext;
  return (void *)item;
}

static char case_name[64];

bool is_case(const char *name) {
  return strcmp(case_name, name) == 0;
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice gpu, const char *layer, uint32_t *count,
                                                   VkExtensionProperties *list) {
  if (layer) return INSTANCE(EnumerateDeviceExtensionProperties)(gpu, layer, count, list);
  if (list) *count -= COUNT(EXTENSIONS);
  VkResult result = INSTANCE(EnumerateDeviceExtensionProperties)(gpu, NULL, count, list);
  if (list) memcpy(list + *count, EXTENSIONS, sizeof EXTENSIONS);
  *count += COUNT(EXTENSIONS);
  return result;
}

// Less than the smallest ray buffer that the layer would choose by itself.
enum { MAX_BUFFER_BYTES = 48 << 20 };

static void GetPhysicalDeviceProperties2(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2 *properties) {
  INSTANCE(GetPhysicalDeviceProperties2)(gpu, properties);
  VkPhysicalDeviceMaintenance4Properties *buffers =
      find(properties->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
  if (buffers) buffers->maxBufferSize = MAX_BUFFER_BYTES;
  describe_clock(&properties->properties.limits, NULL);
}

static VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkBuffer *buffer) {
  if (info->size > MAX_BUFFER_BYTES) abort();
  return DEVICE(CreateBuffer)(device, info, allocator, buffer);
}

// Lavapipe does not know the mock's objects.
static VkResult SetDebugUtilsObjectNameEXT(void) {
  return VK_SUCCESS;
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                               VkInstance *instance) {
  VkLayerInstanceCreateInfo *link = find(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  while (link->function != VK_LAYER_LINK_INFO) link = find(link->pNext, link->sType);
  next_of_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  VkResult result = INSTANCE(CreateInstance)(info, allocator, instance);
  the_instance = *instance;
  const char *asked = getenv("MOCK_CASE");
  strncpy(case_name, asked ? asked : info->pApplicationInfo->pApplicationName, sizeof case_name - 1);
  clock_wraps = is_case("wrapping-clock");
  return result;
}

static VkResult CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo *original,
                             const VkAllocationCallbacks *allocator, VkDevice *device) {
  VkLayerDeviceCreateInfo *link = find(original->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  while (link->function != VK_LAYER_LINK_INFO) link = find(link->pNext, link->sType);
  next_of_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  if (is_case("no-spare-queue") && original->pQueueCreateInfos->queueCount > 1) {
    *device = VK_NULL_HANDLE;
    return VK_ERROR_TOO_MANY_OBJECTS;
  }

  VkDeviceCreateInfo info = *original;
  VkDeviceQueueCreateInfo one_queue = *info.pQueueCreateInfos;
  one_queue.queueCount = 1;
  info.pQueueCreateInfos = &one_queue;
  VkBool32 *hidden[COUNT(FEATURES)];
  size_t hidden_count = 0;
  for (size_t i = 0; i < COUNT(FEATURES); i++) {
    char *features = find(info.pNext, FEATURES[i].type);
    VkBool32 *feature = features ? (VkBool32 *)(features + FEATURES[i].offset) : NULL;
    if (feature && *feature) *(hidden[hidden_count++] = feature) = VK_FALSE;
  }
  VkResult result = INSTANCE(CreateDevice)(gpu, &info, allocator, device);
  while (hidden_count) *hidden[--hidden_count] = VK_TRUE;
  the_device = *device;
  start_clock();
  return result;
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char *name);
static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction find_hook(const char *name) {
  static const Hook own[] = {HOOK(GetInstanceProcAddr),
                             HOOK(GetDeviceProcAddr),
                             HOOK(CreateInstance),
                             HOOK(CreateDevice),
                             HOOK(CreateBuffer),
                             HOOK(GetPhysicalDeviceProperties2),
                             HOOK(SetDebugUtilsObjectNameEXT),
                             HOOK(EnumerateDeviceExtensionProperties),
                             {0}};
  const Hook *const tables[] = {own,
                                build_hooks,
                                pipeline_hooks,
                                queue_hooks,
                                clock_wraps ? clock_hooks : own,
                                is_case("tight-memory") ? memory_hooks : own};
  for (size_t i = 0; i < COUNT(tables); i++) {
    for (const Hook *hook = tables[i]; hook->name; hook++)
      if (strcmp(hook->name, name) == 0) return hook->function;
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
