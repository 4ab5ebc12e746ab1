// Asks the Vulkan loader what this machine has, for `rayscope doctor`. It writes a line of tab-separated
// fields per fact to the file that RAYSCOPE_PROBE_FILE names, and ends the process.
//
// It is a library that Node loads, not a program, since a program's start-up code would tie it to the C
// library that it was built against.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/os.h"

enum { MAX_DEVICES = 32, MAX_EXTENSIONS = 1024 };

static OsFile report_file;
static PFN_vkGetInstanceProcAddr get_function;
static VkInstance instance;

#define CALL(name) ((PFN_##name)get_function(instance, #name))

// Each line is written at once: what was found before a driver crashes is worth having.
static void report(const char *format, ...) {
  static uint64_t offset;
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  os_write_file(report_file, offset, line, strlen(line));
  offset += strlen(line);
}

static bool has_extension(VkPhysicalDevice gpu, const char *name) {
  static VkExtensionProperties extensions[MAX_EXTENSIONS];
  uint32_t count = MAX_EXTENSIONS;
  if (CALL(vkEnumerateDeviceExtensionProperties)(gpu, NULL, &count, extensions) < VK_SUCCESS) return false;
  for (uint32_t i = 0; i < count; i++) {
    if (strcmp(extensions[i].extensionName, name) == 0) return true;
  }
  return false;
}

// The layer announces such a device to the host, which is how the host learns that it works.
static VkResult try_device(VkPhysicalDevice gpu) {
  const char *extensions[] = {VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                              VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME};
  const float priority = 1;
  VkDeviceQueueCreateInfo queue = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  VkPhysicalDeviceVulkan12Features features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                               .bufferDeviceAddress = VK_TRUE};
  VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &features,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = 2,
      .ppEnabledExtensionNames = extensions,
  };
  VkDevice device;
  VkResult result = CALL(vkCreateDevice)(gpu, &info, NULL, &device);
  if (result == VK_SUCCESS) CALL(vkDestroyDevice)(device, NULL);
  return result;
}

static void describe(VkPhysicalDevice gpu) {
  VkPhysicalDeviceDriverProperties driver = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &driver};
  CALL(vkGetPhysicalDeviceProperties2)(gpu, &properties);
  bool pipelines = has_extension(gpu, VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME);
  bool queries = has_extension(gpu, VK_KHR_RAY_QUERY_EXTENSION_NAME);
  driver.driverInfo[strcspn(driver.driverInfo, "\t\n")] = 0;
  report("device\t%s\t%s %s\t%d\t%d\n", properties.properties.deviceName, driver.driverName,
         driver.driverInfo, pipelines, queries);
  if (pipelines || queries) report("created\t%d\n", try_device(gpu));
}

static void probe(void) {
  get_function = os_load_vulkan();
  if (!get_function) return;
  uint32_t version = VK_API_VERSION_1_0;
  if (CALL(vkEnumerateInstanceVersion)) CALL(vkEnumerateInstanceVersion)(&version);
  report("loader\t%u.%u.%u\n", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
         VK_API_VERSION_PATCH(version));

  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  if (CALL(vkCreateInstance)(&info, NULL, &instance) != VK_SUCCESS) return;
  VkPhysicalDevice gpus[MAX_DEVICES];
  uint32_t count = MAX_DEVICES;
  if (CALL(vkEnumeratePhysicalDevices)(instance, &count, gpus) < VK_SUCCESS) count = 0;
  for (uint32_t i = 0; i < count; i++) describe(gpus[i]);
  CALL(vkDestroyInstance)(instance, NULL);
}

OS_EXPORT void napi_register_module_v1(void) {
  const char *path = os_variable("RAYSCOPE_PROBE_FILE");
  report_file = path ? os_open_file(path) : OS_NO_FILE;
  if (report_file == OS_NO_FILE) _Exit(EXIT_FAILURE);
  probe();
  _Exit(EXIT_SUCCESS);
}
