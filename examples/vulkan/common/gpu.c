#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *names[16];
  uint32_t count;
} Extensions;

static _Noreturn void unsupported(const char *what) {
  fprintf(stderr, "No Vulkan device here has %s.\n", what);
  exit(EXIT_UNSUPPORTED);
}

static VkInstance create_instance(const GpuOptions *options) {
  const char *extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_KHR_SURFACE_EXTENSION_NAME,
                              VK_EXT_HEADLESS_SURFACE_EXTENSION_NAME};
  VkApplicationInfo application = {
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
      .pApplicationName = options->name,
      .apiVersion = VK_API_VERSION_1_3,
  };
  VkInstanceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
      .pApplicationInfo = &application,
      .enabledExtensionCount = options->presents ? COUNT(extensions) : 1,
      .ppEnabledExtensionNames = extensions,
  };
  VkInstance instance;
  VkResult result = vkCreateInstance(&info, NULL, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) unsupported("a working driver");
  if (result == VK_ERROR_EXTENSION_NOT_PRESENT) unsupported(extensions[info.enabledExtensionCount - 1]);
  check_result(result, "vkCreateInstance");
  return instance;
}

static Extensions wanted_extensions(const GpuOptions *options) {
  Extensions wanted = {
      .names = {VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME, VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME},
      .count = 3,
  };
  if (options->presents) wanted.names[wanted.count++] = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
  for (uint32_t i = 0; i < COUNT(options->extensions) && options->extensions[i]; i++)
    wanted.names[wanted.count++] = options->extensions[i];
  return wanted;
}

static const char *first_missing(VkPhysicalDevice physical, const Extensions *wanted) {
  uint32_t count;
  CHECK(vkEnumerateDeviceExtensionProperties(physical, NULL, &count, NULL));
  VkExtensionProperties *offered = allocate_zeroed(count, sizeof *offered);
  CHECK(vkEnumerateDeviceExtensionProperties(physical, NULL, &count, offered));
  const char *missing = NULL;
  for (uint32_t i = 0; i < wanted->count && !missing; i++) {
    missing = wanted->names[i];
    for (uint32_t j = 0; j < count; j++)
      if (strcmp(offered[j].extensionName, wanted->names[i]) == 0) missing = NULL;
  }
  free(offered);
  return missing;
}

static VkPhysicalDevice choose_device(VkInstance instance, const Extensions *wanted) {
  VkPhysicalDevice devices[16], best = VK_NULL_HANDLE;
  uint32_t count = COUNT(devices);
  if (vkEnumeratePhysicalDevices(instance, &count, devices) < 0) count = 0;
  const char *missing = wanted->names[0];
  int best_rank = 0;
  for (uint32_t i = 0; i < count; i++) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(devices[i], &properties);
    int rank = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3
               : properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU        ? 1
                                                                             : 2;
    missing = first_missing(devices[i], wanted);
    if (!missing && properties.apiVersion < VK_API_VERSION_1_3) missing = "Vulkan 1.3";
    if (missing || rank <= best_rank) continue;
    best = devices[i];
    best_rank = rank;
  }
  if (!best) unsupported(missing);
  return best;
}

static void choose_queues(Gpu *gpu, uint32_t wanted) {
  VkQueueFamilyProperties families[16];
  uint32_t count = COUNT(families);
  vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, families);
  while (gpu->queue_family < count && !(families[gpu->queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    gpu->queue_family++;
  if (gpu->queue_family == count) unsupported("a compute queue");
  gpu->queue_count = 1;
  while (gpu->queue_count < wanted && gpu->queue_count < MAX_QUEUES &&
         gpu->queue_count < families[gpu->queue_family].queueCount)
    gpu->queue_count++;
}

static void read_properties(Gpu *gpu) {
  gpu->structures.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR;
  gpu->ray_tracing.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR;
  gpu->ray_tracing.pNext = &gpu->structures;
  VkPhysicalDeviceProperties2 properties = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
      .pNext = &gpu->ray_tracing,
  };
  vkGetPhysicalDeviceProperties2(gpu->physical, &properties);
  gpu->properties = properties.properties;
  gpu->ray_tracing.pNext = NULL;
}

static void create_device(Gpu *gpu, GpuOptions options, const Extensions *extensions) {
  options.vulkan12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  options.vulkan12.pNext = &options.vulkan13;
  options.vulkan12.bufferDeviceAddress = VK_TRUE;
  options.vulkan12.scalarBlockLayout = VK_TRUE;
  options.vulkan13.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES;
  options.vulkan13.pNext = &options.structures;
  options.vulkan13.synchronization2 = VK_TRUE;
  options.structures.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR;
  options.structures.pNext = &options.ray_tracing;
  options.structures.accelerationStructure = VK_TRUE;
  options.ray_tracing.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR;
  options.ray_tracing.pNext = options.more_features;
  options.ray_tracing.rayTracingPipeline = VK_TRUE;

  const float priorities[MAX_QUEUES] = {1, 1, 1, 1};
  VkDeviceQueueCreateInfo queues = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = gpu->queue_family,
      .queueCount = gpu->queue_count,
      .pQueuePriorities = priorities,
  };
  VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &options.vulkan12,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queues,
      .enabledExtensionCount = extensions->count,
      .ppEnabledExtensionNames = extensions->names,
      .pEnabledFeatures = &options.features,
  };
  VkResult result = vkCreateDevice(gpu->physical, &info, NULL, &gpu->device);
  if (result == VK_ERROR_FEATURE_NOT_PRESENT) unsupported("the features that this program needs");
  check_result(result, "vkCreateDevice");
}

Gpu gpu_create(const GpuOptions *options) {
  Extensions extensions = wanted_extensions(options);
  Gpu gpu = {.instance = create_instance(options)};
  gpu.physical = choose_device(gpu.instance, &extensions);
  choose_queues(&gpu, options->queue_count);
  read_properties(&gpu);
  create_device(&gpu, *options, &extensions);
  for (uint32_t i = 0; i < gpu.queue_count; i++)
    vkGetDeviceQueue(gpu.device, gpu.queue_family, i, &gpu.queues[i]);
  VkCommandPoolCreateInfo pool = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
      .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
      .queueFamilyIndex = gpu.queue_family,
  };
  CHECK(vkCreateCommandPool(gpu.device, &pool, NULL, &gpu.pool));
  return gpu;
}

void gpu_destroy(Gpu *gpu) {
  vkDestroyCommandPool(gpu->device, gpu->pool, NULL);
  vkDestroyDevice(gpu->device, NULL);
  vkDestroyInstance(gpu->instance, NULL);
}

PFN_vkVoidFunction device_function(const Gpu *gpu, const char *name) {
  PFN_vkVoidFunction function = vkGetDeviceProcAddr(gpu->device, name);
  if (!function) fail("The device has no function %s.", name);
  return function;
}

void name_object(const Gpu *gpu, VkObjectType type, uint64_t handle, const char *name) {
  VkDebugUtilsObjectNameInfoEXT info = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
      .objectType = type,
      .objectHandle = handle,
      .pObjectName = name,
  };
  if (name) CHECK(EXT(gpu, vkSetDebugUtilsObjectNameEXT)(gpu->device, &info));
}
