// Copies what a captured frame is about to present. The host makes a picture of the bytes.

#include "submission/submission.h"

static const uint64_t COPY_TIMEOUT_NS = 120000000000;

// Only a swapchain that the layer can read has one. A stand-in's images are as a real one's.
typedef struct {
  VkFormat format;
  VkColorSpaceKHR color_space;
  VkExtent2D extent;
  uint32_t pixel_bytes;
  uint32_t image_count;
  // Its images, and then for each the alias that is read in its place, if any.
  VkImage images[];
} Source;

// 0 where the picture is not wanted, or where a copy would not be allowed.
static uint32_t pixel_bytes_of(const Device *device, const VkSwapchainCreateInfoKHR *info) {
  if (!device->link.alive || info->flags & VK_SWAPCHAIN_CREATE_PROTECTED_BIT_KHR ||
      info->presentMode == VK_PRESENT_MODE_SHARED_DEMAND_REFRESH_KHR ||
      info->presentMode == VK_PRESENT_MODE_SHARED_CONTINUOUS_REFRESH_KHR)
    return 0;
  const Settings *settings = &device->link.settings;
  for (uint32_t i = 0; i < settings->pixel_formats.count; i++) {
    const PixelFormat *known = &settings->pixel_formats.items[i];
    if (known->format == (uint32_t)info->imageFormat) return known->size_bytes;
  }
  return 0;
}

VkImageUsageFlags picture_usage(const Device *device, const VkSwapchainCreateInfoKHR *info) {
  return pixel_bytes_of(device, info) ? VK_IMAGE_USAGE_TRANSFER_SRC_BIT : 0;
}

void watch_swapchain(Device *device, VkSwapchainKHR swapchain, const VkSwapchainCreateInfoKHR *info,
                     PFN_vkGetSwapchainImagesKHR get_images) {
  uint32_t pixel_bytes = pixel_bytes_of(device, info), count = 0;
  if (!pixel_bytes || get_images(device->handle, swapchain, &count, NULL) != VK_SUCCESS) return;
  Source *source = allocate(sizeof *source + 2 * count * sizeof *source->images);
  *source = (Source){info->imageFormat, info->imageColorSpace, info->imageExtent, pixel_bytes, count};
  if (get_images(device->handle, swapchain, &count, source->images) == VK_SUCCESS)
    source = remember(device, &device->swapchains, KEY(swapchain), source);
  free(source);
}

void forget_swapchain(Device *device, VkSwapchainKHR swapchain) {
  if (swapchain) free(forget(device, &device->swapchains, KEY(swapchain)));
}

void watch_alias(Device *device, VkSwapchainKHR swapchain, uint32_t index, VkImage alias) {
  mutex_lock(&device->lock);
  Source *source = map_get(&device->swapchains, KEY(swapchain));
  if (source) source->images[source->image_count + index] = alias;
  mutex_unlock(&device->lock);
}

void forget_alias(Device *device, VkImage alias) {
  mutex_lock(&device->lock);
  for (size_t i = 0; i < device->swapchains.capacity; i++) {
    Source *source = device->swapchains.entries[i].key ? device->swapchains.entries[i].value : NULL;
    for (uint32_t index = 0; source && index < source->image_count; index++) {
      VkImage *watched = &source->images[source->image_count + index];
      if (*watched == alias) *watched = VK_NULL_HANDLE;
    }
  }
  mutex_unlock(&device->lock);
}

static VkDeviceSize bytes_of(const Source *source) {
  return (VkDeviceSize)source->extent.width * source->extent.height * source->pixel_bytes;
}

static void change_layout(Device *device, VkCommandBuffer commands, VkImage image, VkImageLayout from,
                          VkImageLayout to) {
  VkImageMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT,
      .oldLayout = from,
      .newLayout = to,
      .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .image = image,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1},
  };
  const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  device->vk.CmdPipelineBarrier(commands, all, all, 0, 0, NULL, 0, NULL, 1, &barrier);
}

// The copy waits for the present's semaphores and signals them again, so the present itself stays as it is.
static bool run_copy(Submission *submission, const VkPresentInfoKHR *present, const Source *source,
                     VkImage image) {
  Queue *queue = submission->queue;
  Device *device = queue->device;
  VkCommandBuffer commands = begin_own_commands(submission);
  if (!commands) return false;
  VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                              .imageExtent = {source->extent.width, source->extent.height, 1}};
  const VkImageLayout shown = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR, read = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
  change_layout(device, commands, image, shown, read);
  device->vk.CmdCopyImageToBuffer(commands, image, read, submission->readback.buffer, 1, &region);
  change_layout(device, commands, image, read, shown);
  host_barrier(device, commands);
  if (device->vk.EndCommandBuffer(commands) != VK_SUCCESS) return false;

  VkPipelineStageFlags *stages = allocate(present->waitSemaphoreCount * sizeof *stages);
  for (uint32_t i = 0; i < present->waitSemaphoreCount; i++) stages[i] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .waitSemaphoreCount = present->waitSemaphoreCount,
                       .pWaitSemaphores = present->pWaitSemaphores,
                       .pWaitDstStageMask = stages,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &commands,
                       .signalSemaphoreCount = present->waitSemaphoreCount,
                       .pSignalSemaphores = present->pWaitSemaphores};
  mutex_lock(&queue->lock);
  VkResult result = device->vk.QueueSubmit(queue->handle, 1, &info, submission->fence);
  mutex_unlock(&queue->lock);
  free(stages);
  if (result == VK_SUCCESS)
    result = device->vk.WaitForFences(device->handle, 1, &submission->fence, VK_TRUE, COPY_TIMEOUT_NS);
  return note_result(device, result) == VK_SUCCESS;
}

static bool send_copy(Queue *queue, const VkPresentInfoKHR *present, const Source *source, VkImage image,
                      uint32_t frame) {
  Device *device = queue->device;
  Submission *submission = is_stalled(device) ? NULL : acquire_submission(queue);
  if (!submission) return false;
  // The host keeps the picture only of a frame whose dispatches it has had.
  drain_all(device);
  Payload pixels;
  bool is_stored =
      borrow_gpu_buffer(device, bytes_of(source), MEMORY_READABLE, &submission->readback) &&
      run_copy(submission, present, source, image) &&
      link_try_store(&device->link, (Blob){submission->readback.mapped, bytes_of(source)}, &pixels);
  if (is_stored) {
    TELL(&device->link, PictureMessage, frame, source->extent.width, source->extent.height, source->format,
         source->color_space, pixels);
  }
  retire_submission(submission);
  return is_stored;
}

void send_picture(Queue *queue, const VkPresentInfoKHR *present) {
  Device *device = queue->device;
  Link *link = &device->link;
  if (!link->alive || !link->settings.pixel_formats.count) return;
  uint32_t frame = SHARED(link, FRAME_COUNT);
  if (SHARED(link, CAPTURED_FRAME) != frame + 1) return;
  // Of an editor's windows, the largest shows the scene.
  const Source *source = NULL;
  VkImage image = VK_NULL_HANDLE;
  for (uint32_t i = 0; i < present->swapchainCount; i++) {
    const Source *other = lookup(device, &device->swapchains, KEY(present->pSwapchains[i]));
    if (!other || (source && bytes_of(source) >= bytes_of(other))) continue;
    source = other;
    image = other->images[other->image_count + present->pImageIndices[i]];
    if (!image) image = other->images[present->pImageIndices[i]];
  }
  if (!source || !is_instrumentable(device, queue->family)) link_warn(link, LAYER_WARNING_PICTURE_UNREADABLE);
  else if (!send_copy(queue, present, source, image, frame)) link_warn(link, LAYER_WARNING_PICTURE_FAILED);
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateSwapchainKHR(VkDevice handle,
                                                         const VkSwapchainCreateInfoKHR *original,
                                                         const VkAllocationCallbacks *allocator,
                                                         VkSwapchainKHR *swapchain) {
  Device *device = device_of(handle);
  VkSwapchainCreateInfoKHR info = *original;
  VkImageUsageFlags wanted = picture_usage(device, original);
  VkSurfaceCapabilitiesKHR surface;
  if (wanted &&
      instance_of(device->gpu)
              ->vk.GetPhysicalDeviceSurfaceCapabilitiesKHR(device->gpu, info.surface, &surface) == VK_SUCCESS)
    info.imageUsage |= wanted & surface.supportedUsageFlags;
  VkResult result = device->vk.CreateSwapchainKHR(handle, &info, allocator, swapchain);
  if (result == VK_SUCCESS && info.imageUsage & wanted)
    watch_swapchain(device, *swapchain, &info, device->vk.GetSwapchainImagesKHR);
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR swapchain,
                                                      const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  forget_swapchain(device, swapchain);
  device->vk.DestroySwapchainKHR(handle, swapchain, allocator);
}

// An alias of a swapchain's image must have the usage that the swapchain was given (VUID 00995).
static VKAPI_ATTR VkResult VKAPI_CALL CreateImage(VkDevice handle, const VkImageCreateInfo *original,
                                                  const VkAllocationCallbacks *allocator, VkImage *image) {
  Device *device = device_of(handle);
  VkImageCreateInfo info = *original;
  const VkImageSwapchainCreateInfoKHR *owner =
      chain_find(info.pNext, VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR);
  if (owner && owner->swapchain && lookup(device, &device->swapchains, KEY(owner->swapchain)))
    info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  return device->vk.CreateImage(handle, &info, allocator, image);
}

const Hook picture_hooks[] = {HOOK(CreateSwapchainKHR), HOOK(DestroySwapchainKHR), HOOK(CreateImage), {0}};
