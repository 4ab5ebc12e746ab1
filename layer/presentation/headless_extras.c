// The commands of other extensions that take a swapchain or a surface. A driver would crash on a stand-in's
// handle.

#include "layer.h"

// For commands none of whose arguments matter here.
static VKAPI_ATTR VkResult VKAPI_CALL succeed(void) {
  return VK_SUCCESS;
}

// For questions about a display. The stand-in surface claims none of the features that allow them.
static VKAPI_ATTR VkResult VKAPI_CALL decline(void) {
  return VK_ERROR_SURFACE_LOST_KHR;
}

static VKAPI_ATTR VkResult VKAPI_CALL LatencySleepNV(VkDevice handle, VkSwapchainKHR swapchain,
                                                     const VkLatencySleepInfoNV *info) {
  (void)swapchain;
  VkSemaphoreSignalInfo signal = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, info->signalSemaphore,
                                  info->value};
  return device_of(handle)->vk.SignalSemaphore(handle, &signal);
}

static VKAPI_ATTR void VKAPI_CALL GetLatencyTimingsNV(VkDevice device, VkSwapchainKHR swapchain,
                                                      VkGetLatencyMarkerInfoNV *info) {
  (void)device, (void)swapchain;
  info->timingCount = 0;
}

static VKAPI_ATTR VkResult VKAPI_CALL GetRefreshCycleDurationGOOGLE(VkDevice device, VkSwapchainKHR swapchain,
                                                                    VkRefreshCycleDurationGOOGLE *cycle) {
  (void)device, (void)swapchain;
  cycle->refreshDuration = 1000000000 / 60;
  return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL GetPastPresentationTimingGOOGLE(
    VkDevice device, VkSwapchainKHR swapchain, uint32_t *count, VkPastPresentationTimingGOOGLE *timings) {
  (void)device, (void)swapchain, (void)timings;
  *count = 0;
  return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL GetDeviceGroupSurfacePresentModesKHR(
    VkDevice device, VkSurfaceKHR surface, VkDeviceGroupPresentModeFlagsKHR *modes) {
  (void)device, (void)surface;
  *modes = VK_DEVICE_GROUP_PRESENT_MODE_LOCAL_BIT_KHR;
  return VK_SUCCESS;
}

#define STAND_IN(name, function) {"vk" #name, (PFN_vkVoidFunction)function}

const Hook swapchain_extra_hooks[] = {
    HOOK(LatencySleepNV),
    HOOK(GetLatencyTimingsNV),
    HOOK(GetRefreshCycleDurationGOOGLE),
    HOOK(GetPastPresentationTimingGOOGLE),
    HOOK(GetDeviceGroupSurfacePresentModesKHR),
    STAND_IN(WaitForPresentKHR, succeed),
    STAND_IN(WaitForPresent2KHR, succeed),
    STAND_IN(ReleaseSwapchainImagesKHR, succeed),
    STAND_IN(GetSwapchainStatusKHR, succeed),
    STAND_IN(SetHdrMetadataEXT, succeed),
    STAND_IN(SetLocalDimmingAMD, succeed),
    STAND_IN(SetLatencySleepModeNV, succeed),
    STAND_IN(SetLatencyMarkerNV, succeed),
    STAND_IN(GetSwapchainCounterEXT, decline),
    STAND_IN(SetSwapchainPresentTimingQueueSizeEXT, decline),
    STAND_IN(GetSwapchainTimingPropertiesEXT, decline),
    STAND_IN(GetSwapchainTimeDomainPropertiesEXT, decline),
    STAND_IN(GetPastPresentationTimingEXT, decline),
    {0},
};
