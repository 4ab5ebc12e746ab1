#include "common.h"

static VkSurfaceKHR create_surface(const Gpu *gpu) {
  PFN_vkCreateHeadlessSurfaceEXT create =
      (PFN_vkCreateHeadlessSurfaceEXT)vkGetInstanceProcAddr(gpu->instance, "vkCreateHeadlessSurfaceEXT");
  VkHeadlessSurfaceCreateInfoEXT info = {.sType = VK_STRUCTURE_TYPE_HEADLESS_SURFACE_CREATE_INFO_EXT};
  VkSurfaceKHR surface;
  CHECK(create(gpu->instance, &info, NULL, &surface));
  VkBool32 supported;
  CHECK(vkGetPhysicalDeviceSurfaceSupportKHR(gpu->physical, gpu->queue_family, surface, &supported));
  if (!supported) fail("%s cannot present to a headless surface.", gpu->properties.deviceName);
  return surface;
}

Swapchain swapchain_create(const Gpu *gpu, VkExtent2D size) {
  Swapchain swapchain = {.surface = create_surface(gpu), .size = size};
  VkSurfaceCapabilitiesKHR capabilities;
  CHECK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu->physical, swapchain.surface, &capabilities));
  VkSwapchainCreateInfoKHR info = {
      .sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
      .surface = swapchain.surface,
      .minImageCount = capabilities.minImageCount,
      .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
      .imageColorSpace = VK_COLOR_SPACE_SRGB_NONLINEAR_KHR,
      .imageExtent = size,
      .imageArrayLayers = 1,
      .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
      .preTransform = capabilities.currentTransform,
      .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
      .presentMode = VK_PRESENT_MODE_FIFO_KHR,
  };
  CHECK(vkCreateSwapchainKHR(gpu->device, &info, NULL, &swapchain.handle));
  uint32_t count;
  CHECK(vkGetSwapchainImagesKHR(gpu->device, swapchain.handle, &count, NULL));
  if (count > MAX_IMAGES) fail("The swapchain has more than %d images.", MAX_IMAGES);
  CHECK(vkGetSwapchainImagesKHR(gpu->device, swapchain.handle, &count, swapchain.images));
  VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  CHECK(vkCreateFence(gpu->device, &fence, NULL, &swapchain.acquired));
  VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
  for (uint32_t i = 0; i < count; i++)
    CHECK(vkCreateSemaphore(gpu->device, &semaphore, NULL, &swapchain.drawn[i]));
  return swapchain;
}

void change_layout(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
  VkImageMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
      .oldLayout = from,
      .newLayout = to,
      .image = image,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1},
  };
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                       NULL, 0, NULL, 1, &barrier);
}

void swapchain_present(const Gpu *gpu, const Swapchain *swapchain, const Buffer *pixels) {
  uint32_t index;
  CHECK(vkAcquireNextImageKHR(gpu->device, swapchain->handle, UINT64_MAX, VK_NULL_HANDLE, swapchain->acquired,
                              &index));
  CHECK(vkWaitForFences(gpu->device, 1, &swapchain->acquired, VK_TRUE, UINT64_MAX));
  CHECK(vkResetFences(gpu->device, 1, &swapchain->acquired));

  VkImage image = swapchain->images[index];
  VkBufferImageCopy region = {
      .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
      .imageExtent = {swapchain->size.width, swapchain->size.height, 1},
  };
  VkCommandBuffer commands = commands_begin(gpu);
  change_layout(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
  vkCmdCopyBufferToImage(commands, pixels->handle, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &region);
  change_layout(commands, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
  commands_run(gpu, commands);
  VkSubmitInfo signal = {
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
      .signalSemaphoreCount = 1,
      .pSignalSemaphores = &swapchain->drawn[index],
  };
  CHECK(vkQueueSubmit(gpu->queues[0], 1, &signal, VK_NULL_HANDLE));

  VkPresentInfoKHR present = {
      .sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
      .waitSemaphoreCount = 1,
      .pWaitSemaphores = &swapchain->drawn[index],
      .swapchainCount = 1,
      .pSwapchains = &swapchain->handle,
      .pImageIndices = &index,
  };
  CHECK(vkQueuePresentKHR(gpu->queues[0], &present));
}

void swapchain_destroy(const Gpu *gpu, Swapchain *swapchain) {
  CHECK(vkDeviceWaitIdle(gpu->device));
  vkDestroyFence(gpu->device, swapchain->acquired, NULL);
  vkDestroySwapchainKHR(gpu->device, swapchain->handle, NULL);
  for (uint32_t i = 0; i < MAX_IMAGES; i++) vkDestroySemaphore(gpu->device, swapchain->drawn[i], NULL);
  vkDestroySurfaceKHR(gpu->instance, swapchain->surface, NULL);
}
