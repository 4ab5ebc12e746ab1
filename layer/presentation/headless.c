// A stand-in surface and swapchain of plain images, for capturing a windowed program without a display.

#include "layer.h"

enum { MAX_IMAGES = 16, MAX_EXTENT = 16384 };

// The usual way in which Vulkan returns a list, for items that may be wrapped in a larger structure.
static VkResult return_list(const void *items, uint32_t count, size_t item_bytes, uint32_t *room,
                            void *target, size_t stride, size_t offset) {
  *room = target ? MIN(*room, count) : count;
  for (uint32_t i = 0; target && i < *room; i++)
    memcpy((uint8_t *)target + i * stride + offset, (const uint8_t *)items + i * item_bytes, item_bytes);
  return *room < count ? VK_INCOMPLETE : VK_SUCCESS;
}

#define RETURN_LIST(items, count, room, target)                                                              \
  return_list(items, count, sizeof *(items), room, target, sizeof *(items), 0)

// Serves every window system, none of whose arguments it reads.
static VKAPI_ATTR VkResult VKAPI_CALL create_surface(VkInstance instance, const void *info,
                                                     const VkAllocationCallbacks *allocator,
                                                     VkSurfaceKHR *surface) {
  (void)instance, (void)info, (void)allocator;
  *surface = allocate(1);
  return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL DestroySurfaceKHR(VkInstance instance, VkSurfaceKHR surface,
                                                    const VkAllocationCallbacks *allocator) {
  (void)instance, (void)allocator;
  free(surface);
}

static VKAPI_ATTR VkBool32 VKAPI_CALL can_present(void) {
  return VK_TRUE;
}

static VKAPI_ATTR VkResult VKAPI_CALL GetPhysicalDeviceSurfaceSupportKHR(VkPhysicalDevice gpu,
                                                                         uint32_t family,
                                                                         VkSurfaceKHR surface,
                                                                         VkBool32 *supported) {
  (void)gpu, (void)family, (void)surface;
  *supported = VK_TRUE;
  return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL GetPhysicalDeviceSurfaceCapabilitiesKHR(
    VkPhysicalDevice gpu, VkSurfaceKHR surface, VkSurfaceCapabilitiesKHR *capabilities) {
  (void)surface;
  VkFormatProperties format;
  instance_of(gpu)->vk.GetPhysicalDeviceFormatProperties(gpu, VK_FORMAT_B8G8R8A8_UNORM, &format);
  bool has_storage = format.optimalTilingFeatures & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
  *capabilities = (VkSurfaceCapabilitiesKHR){
      .minImageCount = 2,
      .maxImageCount = MAX_IMAGES,
      // This value leaves the size to the program.
      .currentExtent = {UINT32_MAX, UINT32_MAX},
      .minImageExtent = {1, 1},
      .maxImageExtent = {MAX_EXTENT, MAX_EXTENT},
      .maxImageArrayLayers = 1,
      .supportedTransforms = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
      .currentTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
      .supportedCompositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR | VK_COMPOSITE_ALPHA_INHERIT_BIT_KHR,
      .supportedUsageFlags = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                             VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                             VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT |
                             (has_storage ? VK_IMAGE_USAGE_STORAGE_BIT : 0),
  };
  return VK_SUCCESS;
}

// The stand-in has no optional feature, and a present mode is compatible only with itself.
static VKAPI_ATTR VkResult VKAPI_CALL
GetPhysicalDeviceSurfaceCapabilities2KHR(VkPhysicalDevice gpu, const VkPhysicalDeviceSurfaceInfo2KHR *info,
                                         VkSurfaceCapabilities2KHR *capabilities) {
  VkSurfaceCapabilitiesKHR *plain = &capabilities->surfaceCapabilities;
  GetPhysicalDeviceSurfaceCapabilitiesKHR(gpu, VK_NULL_HANDLE, plain);
  for (VkBaseOutStructure *item = capabilities->pNext; item; item = item->pNext) {
    if (item->sType == VK_STRUCTURE_TYPE_SURFACE_PRESENT_MODE_COMPATIBILITY_EXT) {
      VkSurfacePresentModeCompatibilityEXT *modes = (void *)item;
      const VkSurfacePresentModeEXT *own =
          chain_find(info->pNext, VK_STRUCTURE_TYPE_SURFACE_PRESENT_MODE_EXT);
      RETURN_LIST(&own->presentMode, 1, &modes->presentModeCount, modes->pPresentModes);
      continue;
    }
    chain_clear(item);
    if (item->sType == VK_STRUCTURE_TYPE_SURFACE_PRESENT_SCALING_CAPABILITIES_EXT) {
      VkSurfacePresentScalingCapabilitiesEXT *scaling = (void *)item;
      scaling->minScaledImageExtent = plain->minImageExtent;
      scaling->maxScaledImageExtent = plain->maxImageExtent;
    }
  }
  return VK_SUCCESS;
}

static const VkSurfaceFormatKHR FORMATS[] = {
    {VK_FORMAT_B8G8R8A8_UNORM, VK_COLOR_SPACE_SRGB_NONLINEAR_KHR},
    {VK_FORMAT_B8G8R8A8_SRGB, VK_COLOR_SPACE_SRGB_NONLINEAR_KHR},
    {VK_FORMAT_R8G8B8A8_UNORM, VK_COLOR_SPACE_SRGB_NONLINEAR_KHR},
    {VK_FORMAT_R8G8B8A8_SRGB, VK_COLOR_SPACE_SRGB_NONLINEAR_KHR},
};

static VKAPI_ATTR VkResult VKAPI_CALL GetPhysicalDeviceSurfaceFormatsKHR(VkPhysicalDevice gpu,
                                                                         VkSurfaceKHR surface,
                                                                         uint32_t *count,
                                                                         VkSurfaceFormatKHR *formats) {
  (void)gpu, (void)surface;
  return RETURN_LIST(FORMATS, COUNT_OF(FORMATS), count, formats);
}

static VKAPI_ATTR VkResult VKAPI_CALL
GetPhysicalDeviceSurfaceFormats2KHR(VkPhysicalDevice gpu, const VkPhysicalDeviceSurfaceInfo2KHR *info,
                                    uint32_t *count, VkSurfaceFormat2KHR *formats) {
  (void)gpu, (void)info;
  return return_list(FORMATS, COUNT_OF(FORMATS), sizeof *FORMATS, count, formats, sizeof *formats,
                     offsetof(VkSurfaceFormat2KHR, surfaceFormat));
}

static VKAPI_ATTR VkResult VKAPI_CALL GetPhysicalDeviceSurfacePresentModesKHR(VkPhysicalDevice gpu,
                                                                              VkSurfaceKHR surface,
                                                                              uint32_t *count,
                                                                              VkPresentModeKHR *modes) {
  (void)gpu, (void)surface;
  const VkPresentModeKHR offered[] = {VK_PRESENT_MODE_FIFO_KHR, VK_PRESENT_MODE_IMMEDIATE_KHR,
                                      VK_PRESENT_MODE_MAILBOX_KHR, VK_PRESENT_MODE_FIFO_RELAXED_KHR};
  return RETURN_LIST(offered, COUNT_OF(offered), count, modes);
}

static VKAPI_ATTR VkResult VKAPI_CALL GetPhysicalDevicePresentRectanglesKHR(VkPhysicalDevice gpu,
                                                                            VkSurfaceKHR surface,
                                                                            uint32_t *count,
                                                                            VkRect2D *rectangles) {
  (void)gpu, (void)surface;
  const VkRect2D whole[] = {{.extent = {MAX_EXTENT, MAX_EXTENT}}};
  return RETURN_LIST(whole, COUNT_OF(whole), count, rectangles);
}

const Hook surface_hooks[] = {
    HOOK(GetPhysicalDevicePresentRectanglesKHR),
    {"vkCreateHeadlessSurfaceEXT", (PFN_vkVoidFunction)create_surface},
    {"vkCreateXcbSurfaceKHR", (PFN_vkVoidFunction)create_surface},
    {"vkCreateXlibSurfaceKHR", (PFN_vkVoidFunction)create_surface},
    {"vkCreateWaylandSurfaceKHR", (PFN_vkVoidFunction)create_surface},
    {"vkCreateWin32SurfaceKHR", (PFN_vkVoidFunction)create_surface},
    {"vkGetPhysicalDeviceWin32PresentationSupportKHR", (PFN_vkVoidFunction)can_present},
    {"vkGetPhysicalDeviceXcbPresentationSupportKHR", (PFN_vkVoidFunction)can_present},
    {"vkGetPhysicalDeviceXlibPresentationSupportKHR", (PFN_vkVoidFunction)can_present},
    {"vkGetPhysicalDeviceWaylandPresentationSupportKHR", (PFN_vkVoidFunction)can_present},
    HOOK(DestroySurfaceKHR),
    HOOK(GetPhysicalDeviceSurfaceSupportKHR),
    HOOK(GetPhysicalDeviceSurfaceCapabilitiesKHR),
    HOOK(GetPhysicalDeviceSurfaceCapabilities2KHR),
    HOOK(GetPhysicalDeviceSurfaceFormatsKHR),
    HOOK(GetPhysicalDeviceSurfaceFormats2KHR),
    HOOK(GetPhysicalDeviceSurfacePresentModesKHR),
    {0},
};

typedef struct {
  uint32_t image_count;
  uint32_t next_image;
  // Signals from the queue that presented last come after the work on the image that is handed out again.
  Queue *queue;
  // By slot.
  Map private_data;
  // Kept for the program's aliases of the images.
  VkImageCreateInfo image_info;
  VkImage images[MAX_IMAGES];
  VkDeviceMemory memory[MAX_IMAGES];
  uint32_t families[];
} Swapchain;

static VKAPI_ATTR void VKAPI_CALL DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR which,
                                                      const VkAllocationCallbacks *allocator) {
  (void)allocator;
  Device *device = device_of(handle);
  Swapchain *swapchain = (Swapchain *)which;
  forget_swapchain(device, which);
  for (uint32_t i = 0; swapchain && i < swapchain->image_count; i++) {
    device->vk.DestroyImage(handle, swapchain->images[i], NULL);
    device->vk.FreeMemory(handle, swapchain->memory[i], NULL);
  }
  if (swapchain) map_free(&swapchain->private_data, NULL);
  free(swapchain);
}

static Swapchain *describe_swapchain(Device *device, const VkSwapchainCreateInfoKHR *info) {
  uint32_t family_count =
      info->imageSharingMode == VK_SHARING_MODE_CONCURRENT ? info->queueFamilyIndexCount : 0;
  Swapchain *swapchain = allocate(sizeof *swapchain + family_count * sizeof *swapchain->families);
  for (uint32_t i = 0; i < family_count; i++) swapchain->families[i] = info->pQueueFamilyIndices[i];
  swapchain->queue = device->queues;
  bool is_mutable = info->flags & VK_SWAPCHAIN_CREATE_MUTABLE_FORMAT_BIT_KHR;
  swapchain->image_info = (VkImageCreateInfo){
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .flags = is_mutable ? VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT : 0,
      .imageType = VK_IMAGE_TYPE_2D,
      .format = info->imageFormat,
      .extent = {info->imageExtent.width, info->imageExtent.height, 1},
      .mipLevels = 1,
      .arrayLayers = info->imageArrayLayers,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .usage = info->imageUsage | picture_usage(device, info),
      .sharingMode = info->imageSharingMode,
      .queueFamilyIndexCount = family_count,
      .pQueueFamilyIndices = swapchain->families,
  };
  return swapchain;
}

static VkResult add_image(Device *device, Swapchain *swapchain) {
  uint32_t index = swapchain->image_count;
  VkResult result =
      device->vk.CreateImage(device->handle, &swapchain->image_info, NULL, &swapchain->images[index]);
  if (result != VK_SUCCESS) return result;
  swapchain->image_count++;
  VkMemoryRequirements needs;
  device->vk.GetImageMemoryRequirements(device->handle, swapchain->images[index], &needs);
  result = allocate_gpu_memory(device, needs, MEMORY_FAST, NULL, &swapchain->memory[index]);
  return result == VK_SUCCESS ? device->vk.BindImageMemory(device->handle, swapchain->images[index],
                                                           swapchain->memory[index], 0)
                              : result;
}

static VKAPI_ATTR VkResult VKAPI_CALL GetSwapchainImagesKHR(VkDevice device, VkSwapchainKHR which,
                                                            uint32_t *count, VkImage *images) {
  (void)device;
  const Swapchain *swapchain = (Swapchain *)which;
  return RETURN_LIST(swapchain->images, swapchain->image_count, count, images);
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateSwapchainKHR(VkDevice handle,
                                                         const VkSwapchainCreateInfoKHR *info,
                                                         const VkAllocationCallbacks *allocator,
                                                         VkSwapchainKHR *created) {
  Device *device = device_of(handle);
  Swapchain *swapchain = describe_swapchain(device, info);
  VkResult result = VK_SUCCESS;
  while (result == VK_SUCCESS && swapchain->image_count < MIN(MAX(info->minImageCount, 2), MAX_IMAGES))
    result = add_image(device, swapchain);
  if (result == VK_SUCCESS) {
    *created = (VkSwapchainKHR)swapchain;
    watch_swapchain(device, *created, info, GetSwapchainImagesKHR);
  } else {
    DestroySwapchainKHR(handle, (VkSwapchainKHR)swapchain, allocator);
  }
  return result;
}

// An alias is made exactly as the stand-in's own images were, so that it has their layout in memory.
static VKAPI_ATTR VkResult VKAPI_CALL CreateImage(VkDevice handle, const VkImageCreateInfo *info,
                                                  const VkAllocationCallbacks *allocator, VkImage *image) {
  const VkImageSwapchainCreateInfoKHR *owner =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR);
  if (owner && owner->swapchain) info = &((Swapchain *)owner->swapchain)->image_info;
  return device_of(handle)->vk.CreateImage(handle, info, allocator, image);
}

static VKAPI_ATTR void VKAPI_CALL DestroyImage(VkDevice handle, VkImage image,
                                               const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  forget_alias(device, image);
  device->vk.DestroyImage(handle, image, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL BindImageMemory2(VkDevice handle, uint32_t count,
                                                       const VkBindImageMemoryInfo *original) {
  Device *device = device_of(handle);
  Arena arena = {0};
  VkBindImageMemoryInfo *binds = arena_copy(&arena, original, count * sizeof *binds);
  for (VkBindImageMemoryInfo *bind = binds; bind < binds + count; bind++) {
    const VkBindImageMemorySwapchainInfoKHR *place =
        chain_find(bind->pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_SWAPCHAIN_INFO_KHR);
    if (!place || !place->swapchain) continue;
    // Of its chain, only the request for a result still applies.
    const VkBindMemoryStatusKHR *asked = chain_find(bind->pNext, VK_STRUCTURE_TYPE_BIND_MEMORY_STATUS_KHR);
    VkBindMemoryStatusKHR *status = asked ? arena_copy(&arena, asked, sizeof *asked) : NULL;
    if (status) status->pNext = NULL;
    bind->pNext = status;
    bind->memory = ((Swapchain *)place->swapchain)->memory[place->imageIndex];
    bind->memoryOffset = 0;
    watch_alias(device, place->swapchain, place->imageIndex, bind->image);
  }
  VkResult result = device->vk.BindImageMemory2(handle, count, binds);
  arena_free(&arena);
  return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL SetPrivateData(VkDevice handle, VkObjectType type, uint64_t object,
                                                     VkPrivateDataSlot slot, uint64_t data) {
  Device *device = device_of(handle);
  if (type != VK_OBJECT_TYPE_SWAPCHAIN_KHR)
    return device->vk.SetPrivateData(handle, type, object, slot, data);
  remember(device, &((Swapchain *)object)->private_data, KEY(slot), (void *)data);
  return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL GetPrivateData(VkDevice handle, VkObjectType type, uint64_t object,
                                                 VkPrivateDataSlot slot, uint64_t *data) {
  Device *device = device_of(handle);
  if (type != VK_OBJECT_TYPE_SWAPCHAIN_KHR) device->vk.GetPrivateData(handle, type, object, slot, data);
  else *data = KEY(lookup(device, &((Swapchain *)object)->private_data, KEY(slot)));
}

static VkResult submit_nothing(Queue *queue, const VkSubmitInfo *info, VkFence fence) {
  mutex_lock(&queue->lock);
  VkResult result = queue->device->vk.QueueSubmit(queue->handle, 1, info, fence);
  mutex_unlock(&queue->lock);
  return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL AcquireNextImageKHR(VkDevice device, VkSwapchainKHR which,
                                                          uint64_t timeout_ns, VkSemaphore semaphore,
                                                          VkFence fence, uint32_t *index) {
  (void)device, (void)timeout_ns;
  Swapchain *swapchain = (Swapchain *)which;
  *index = swapchain->next_image;
  swapchain->next_image = (*index + 1) % swapchain->image_count;
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .signalSemaphoreCount = semaphore != VK_NULL_HANDLE,
                       .pSignalSemaphores = &semaphore};
  return submit_nothing(swapchain->queue, &info, fence);
}

static VKAPI_ATTR VkResult VKAPI_CALL AcquireNextImage2KHR(VkDevice device,
                                                           const VkAcquireNextImageInfoKHR *info,
                                                           uint32_t *index) {
  return AcquireNextImageKHR(device, info->swapchain, info->timeout, info->semaphore, info->fence, index);
}

static VKAPI_ATTR VkResult VKAPI_CALL QueuePresentKHR(VkQueue handle, const VkPresentInfoKHR *present) {
  Queue *queue = queue_of(handle);
  send_picture(queue, present);
  VkPipelineStageFlags *stages = allocate(present->waitSemaphoreCount * sizeof *stages);
  for (uint32_t i = 0; i < present->waitSemaphoreCount; i++) stages[i] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .waitSemaphoreCount = present->waitSemaphoreCount,
                       .pWaitSemaphores = present->pWaitSemaphores,
                       .pWaitDstStageMask = stages};
  VkResult result = info.waitSemaphoreCount ? submit_nothing(queue, &info, VK_NULL_HANDLE) : VK_SUCCESS;
  free(stages);

  const VkSwapchainPresentFenceInfoEXT *fences =
      chain_find(present->pNext, VK_STRUCTURE_TYPE_SWAPCHAIN_PRESENT_FENCE_INFO_EXT);
  for (uint32_t i = 0; i < present->swapchainCount; i++) {
    ((Swapchain *)present->pSwapchains[i])->queue = queue;
    if (fences && fences->pFences[i])
      submit_nothing(queue, &(VkSubmitInfo){.sType = info.sType}, fences->pFences[i]);
    if (present->pResults) present->pResults[i] = result;
  }
  end_frame(queue->device);
  return note_result(queue->device, result);
}

const Hook swapchain_hooks[] = {
    HOOK(CreateSwapchainKHR),
    HOOK(DestroySwapchainKHR),
    HOOK(GetSwapchainImagesKHR),
    HOOK(AcquireNextImageKHR),
    HOOK(AcquireNextImage2KHR),
    HOOK(QueuePresentKHR),
    {0},
};

// Commands of the driver's that are only sometimes about a swapchain.
const Hook swapchain_user_hooks[] = {HOOK(CreateImage),    HOOK(DestroyImage),   HOOK(BindImageMemory2),
                                     HOOK(SetPrivateData), HOOK(GetPrivateData), {0}};
