// Further devices and instances, of kinds that the zoo's own is not.
#include "zoo.h"

// As for compiling pipelines.
static void no_queues(Zoo *zoo) {
  // VkPhysicalDeviceMaintenance9FeaturesKHR, which older headers lack.
  struct {
    VkBaseInStructure head;
    VkBool32 maintenance9;
  } features = {{.sType = (VkStructureType)1000584000}, VK_TRUE};
  const char *extensions[] = {VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                              VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME, zoo->test->extensions[0]};
  VkPhysicalDeviceVulkan12Features core = {STYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .pNext = &features,
                                           .bufferDeviceAddress = VK_TRUE};
  VkDeviceCreateInfo info = {STYPE(DEVICE_CREATE_INFO), .pNext = &core,
                             .enabledExtensionCount = COUNT(extensions),
                             .ppEnabledExtensionNames = extensions};
  VkDevice device;
  CHECK(vkCreateDevice(zoo->gpu.physical, &info, NULL, &device));
  vkDestroyDevice(device, NULL);
  zoo_trace_now(zoo, B);
}

static void ask_about_surface(VkPhysicalDevice gpu, VkSurfaceKHR surface) {
  VkSurfacePresentModeEXT mode = {STYPE(SURFACE_PRESENT_MODE_EXT), .presentMode = VK_PRESENT_MODE_FIFO_KHR};
  VkPhysicalDeviceSurfaceInfo2KHR info = {STYPE(PHYSICAL_DEVICE_SURFACE_INFO_2_KHR), &mode, surface};
  VkSurfaceProtectedCapabilitiesKHR protection = {STYPE(SURFACE_PROTECTED_CAPABILITIES_KHR), NULL, 7};
  VkSurfacePresentScalingCapabilitiesEXT scaling = {STYPE(SURFACE_PRESENT_SCALING_CAPABILITIES_EXT),
                                                    &protection, .supportedPresentScaling = ~0u};
  VkSurfacePresentModeCompatibilityEXT others = {STYPE(SURFACE_PRESENT_MODE_COMPATIBILITY_EXT), &scaling, 0,
                                                 NULL};
  VkSurfaceCapabilities2KHR capabilities = {STYPE(SURFACE_CAPABILITIES_2_KHR), .pNext = &others};
  CHECK(vkGetPhysicalDeviceSurfaceCapabilities2KHR(gpu, &info, &capabilities));
  VkPresentModeKHR modes[8] = {0};
  if (!others.presentModeCount || others.presentModeCount > COUNT(modes)) fail("No mode is compatible.");
  others.pPresentModes = modes;
  CHECK(vkGetPhysicalDeviceSurfaceCapabilities2KHR(gpu, &info, &capabilities));
  if (modes[0] != mode.presentMode) fail("A mode is not compatible with itself.");
  if (protection.supportsProtected || scaling.supportedPresentScaling == ~0u ||
      !scaling.maxScaledImageExtent.width)
    fail("A question about the surface got no answer.");
}

// What Direct3D's translation layers ask before they make a swapchain.
static void surface_questions(Zoo *zoo) {
  const char *extensions[] = {VK_KHR_SURFACE_EXTENSION_NAME, VK_EXT_HEADLESS_SURFACE_EXTENSION_NAME,
                              VK_KHR_GET_SURFACE_CAPABILITIES_2_EXTENSION_NAME,
                              VK_KHR_SURFACE_PROTECTED_CAPABILITIES_EXTENSION_NAME,
                              VK_EXT_SURFACE_MAINTENANCE_1_EXTENSION_NAME};
  VkApplicationInfo application = {STYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info = {STYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application,
                               .enabledExtensionCount = COUNT(extensions),
                               .ppEnabledExtensionNames = extensions};
  VkInstance instance;
  VkPhysicalDevice gpu;
  VkSurfaceKHR surface;
  CHECK(vkCreateInstance(&info, NULL, &instance));
  if (vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu) < VK_SUCCESS) fail("There is no device.");
  PFN_vkCreateHeadlessSurfaceEXT create_surface =
      (PFN_vkCreateHeadlessSurfaceEXT)vkGetInstanceProcAddr(instance, "vkCreateHeadlessSurfaceEXT");
  VkHeadlessSurfaceCreateInfoEXT surface_info = {STYPE(HEADLESS_SURFACE_CREATE_INFO_EXT)};
  CHECK(create_surface(instance, &surface_info, NULL, &surface));
  ask_about_surface(gpu, surface);
  vkDestroySurfaceKHR(instance, surface, NULL);
  vkDestroyInstance(instance, NULL);
  zoo_trace_now(zoo, B);
}

const Case device_cases[] = {
    {"no-queues", no_queues, .extensions = {"VK_KHR_maintenance9"}},
    {"surface-questions", .run = surface_questions},
    {0},
};
