// Finds and opens the device, and times work on its queue.

#include "runner.h"

#include "os/os.h"

#define DEFINE_FUNCTION(name) PFN_##name name;
INSTANCE_FUNCTIONS(DEFINE_FUNCTION)
DEVICE_FUNCTIONS(DEFINE_FUNCTION)

enum { MAX_DEVICES = 64, MAX_QUEUE_FAMILIES = 32 };
static const uint32_t NO_FAMILY = UINT32_MAX;

typedef struct {
  VkPhysicalDevice physical;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceDriverProperties driver;
  uint32_t family, timestamp_bits;
  bool has_pipelines, has_queries;
} Candidate;

Gpu gpu;
static VkInstance instance;
static Candidate candidates[MAX_DEVICES];
static const Candidate *opened;
static VkQueue queue;
static VkCommandPool command_pool;
static VkQueryPool timestamps;

static bool has_extension(VkPhysicalDevice physical, const char *name) {
  uint32_t count = 0;
  CHECK(vkEnumerateDeviceExtensionProperties, physical, NULL, &count, NULL);
  VkExtensionProperties *extensions = TEMPORARY(VkExtensionProperties, count);
  CHECK(vkEnumerateDeviceExtensionProperties, physical, NULL, &count, extensions);
  while (count && strcmp(extensions[count - 1].extensionName, name) != 0) count--;
  return count > 0;
}

// The first that computes and has a clock. Where there is a graphics queue, that is it, as in most programs.
static void choose_family(Candidate *candidate) {
  VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
  uint32_t count = MAX_QUEUE_FAMILIES;
  vkGetPhysicalDeviceQueueFamilyProperties(candidate->physical, &count, families);
  candidate->family = NO_FAMILY;
  while (count--) {
    if (!(families[count].queueFlags & VK_QUEUE_COMPUTE_BIT) || !families[count].timestampValidBits) continue;
    candidate->family = count;
    candidate->timestamp_bits = families[count].timestampValidBits;
  }
}

static void examine(Candidate *candidate) {
  VkPhysicalDevice physical = candidate->physical;
  vkGetPhysicalDeviceProperties(physical, &candidate->properties);
  if (candidate->properties.apiVersion < VK_API_VERSION_1_2) return;
  candidate->driver.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES;
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &candidate->driver};
  vkGetPhysicalDeviceProperties2(physical, &properties);
  choose_family(candidate);
  if (candidate->family == NO_FAMILY ||
      !has_extension(physical, VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME))
    return;
  candidate->has_pipelines = has_extension(physical, VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME);
  candidate->has_queries = has_extension(physical, VK_KHR_RAY_QUERY_EXTENSION_NAME);
}

static uint32_t find_candidates(PFN_vkGetInstanceProcAddr get_function) {
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .pApplicationName = "rayscope",
                                   .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  // A loader without drivers fails at one of these two calls.
  if (((PFN_vkCreateInstance)get_function(NULL, "vkCreateInstance"))(&info, NULL, &instance) != VK_SUCCESS)
    return 0;
#define LOAD_FROM_INSTANCE(name) name = (PFN_##name)get_function(instance, #name);
  INSTANCE_FUNCTIONS(LOAD_FROM_INSTANCE)
  VkPhysicalDevice physicals[MAX_DEVICES];
  uint32_t count = MAX_DEVICES;
  if (vkEnumeratePhysicalDevices(instance, &count, physicals) < VK_SUCCESS) return 0;
  for (uint32_t i = 0; i < count; i++) {
    candidates[i].physical = physicals[i];
    examine(&candidates[i]);
  }
  return count;
}

void on_devices(const DevicesRequest *request) {
  (void)request;
  PFN_vkGetInstanceProcAddr get_function = os_load_vulkan();
  uint32_t count = get_function ? find_candidates(get_function) : 0;
  DeviceFacts *facts = TEMPORARY(DeviceFacts, count);
  for (uint32_t i = 0; i < count; i++) {
    const Candidate *candidate = &candidates[i];
    facts[i] = (DeviceFacts){
        .name = candidate->properties.deviceName,
        .driver_name = candidate->driver.driverName,
        .driver_info = candidate->driver.driverInfo,
        .vendor_id = candidate->properties.vendorID,
        .device_id = candidate->properties.deviceID,
        .device_type = candidate->properties.deviceType,
        .has_pipelines = candidate->has_pipelines,
        .has_queries = candidate->has_queries,
    };
  }
  PUT(reply, DevicesReply, .has_loader = get_function != NULL, .devices = {facts, count});
}

// Vulkan requires each of these features of a device that has its extension.
static void create_device(void) {
  const char *extensions[4] = {VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                               VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME};
  uint32_t extension_count = 2;
  VkPhysicalDeviceVulkan12Features core = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                           .bufferDeviceAddress = VK_TRUE};
  VkPhysicalDeviceAccelerationStructureFeaturesKHR structures = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
      .pNext = &core,
      .accelerationStructure = VK_TRUE};
  void *features = &structures;
  VkPhysicalDeviceRayTracingPipelineFeaturesKHR pipelines = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR,
      .pNext = features,
      .rayTracingPipeline = VK_TRUE,
      .rayTraversalPrimitiveCulling = VK_TRUE};
  if (opened->has_pipelines) {
    extensions[extension_count++] = VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME;
    features = &pipelines;
  }
  VkPhysicalDeviceRayQueryFeaturesKHR queries = {.sType =
                                                     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR,
                                                 .pNext = features,
                                                 .rayQuery = VK_TRUE};
  if (opened->has_queries) {
    extensions[extension_count++] = VK_KHR_RAY_QUERY_EXTENSION_NAME;
    features = &queries;
  }
  VkDeviceQueueCreateInfo queue_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = opened->family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = features,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue_info,
                             .enabledExtensionCount = extension_count,
                             .ppEnabledExtensionNames = extensions};
  CHECK(vkCreateDevice, gpu.physical, &info, NULL, &gpu.device);
#define LOAD_FROM_DEVICE(name) name = (PFN_##name)vkGetDeviceProcAddr(gpu.device, #name);
  DEVICE_FUNCTIONS(LOAD_FROM_DEVICE)
}

void on_open(const OpenRequest *request) {
  opened = &candidates[request->index];
  gpu.physical = opened->physical;
  create_device();
  vkGetDeviceQueue(gpu.device, opened->family, 0, &queue);
  VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                  .queueFamilyIndex = opened->family};
  CHECK(vkCreateCommandPool, gpu.device, &pool, NULL, &command_pool);
  VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = command_pool,
                                          .commandBufferCount = 1};
  CHECK(vkAllocateCommandBuffers, gpu.device, &commands, &gpu.commands);
  VkQueryPoolCreateInfo queries = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = 2};
  CHECK(vkCreateQueryPool, gpu.device, &queries, NULL, &timestamps);
  PUT(reply, OpenReply, 0);
}

void close_device(void) {
  if (gpu.device) {
    vkDestroyQueryPool(gpu.device, timestamps, NULL);
    vkDestroyCommandPool(gpu.device, command_pool, NULL);
    vkDestroyDevice(gpu.device, NULL);
  }
  if (vkDestroyInstance) vkDestroyInstance(instance, NULL);
}

void begin_work(void) {
  VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                   .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  CHECK(vkBeginCommandBuffer, gpu.commands, &info);
  vkCmdResetQueryPool(gpu.commands, timestamps, 0, 2);
  vkCmdWriteTimestamp(gpu.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 0);
}

double finish_work(void) {
  vkCmdWriteTimestamp(gpu.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 1);
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT |
                                              VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(gpu.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                       NULL, 0, NULL);
  CHECK(vkEndCommandBuffer, gpu.commands);
  VkSubmitInfo submit = {
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &gpu.commands};
  CHECK(vkQueueSubmit, queue, 1, &submit, VK_NULL_HANDLE);
  CHECK(vkQueueWaitIdle, queue);
  uint64_t ticks[2];
  CHECK(vkGetQueryPoolResults, gpu.device, timestamps, 0, 2, sizeof ticks, ticks, sizeof *ticks,
        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - opened->timestamp_bits));
  return (double)elapsed * opened->properties.limits.timestampPeriod;
}
