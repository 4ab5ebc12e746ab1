// The views of render pass objects. Each is a layer of the launches of its pass.

#include "layer.h"

uint32_t view_mask_of(Device *device, VkRenderPass pass) {
  return device->has_multiview ? (uint32_t)KEY(lookup(device, &device->pass_view_masks, KEY(pass))) : 0;
}

static void remember_views(Device *device, VkRenderPass pass, uint32_t mask) {
  if (mask) remember(device, &device->pass_view_masks, KEY(pass), (void *)(uintptr_t)mask);
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateRenderPass(VkDevice handle, const VkRenderPassCreateInfo *info,
                                                       const VkAllocationCallbacks *allocator,
                                                       VkRenderPass *pass) {
  Device *device = device_of(handle);
  const VkRenderPassMultiviewCreateInfo *views =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
  uint32_t mask = 0;
  for (uint32_t i = 0; views && i < views->subpassCount; i++) mask |= views->pViewMasks[i];
  VkResult result = device->vk.CreateRenderPass(handle, info, allocator, pass);
  if (result == VK_SUCCESS) remember_views(device, *pass, mask);
  return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateRenderPass2(VkDevice handle, const VkRenderPassCreateInfo2 *info,
                                                        const VkAllocationCallbacks *allocator,
                                                        VkRenderPass *pass) {
  Device *device = device_of(handle);
  uint32_t mask = 0;
  for (uint32_t i = 0; i < info->subpassCount; i++) mask |= info->pSubpasses[i].viewMask;
  VkResult result = device->vk.CreateRenderPass2(handle, info, allocator, pass);
  if (result == VK_SUCCESS) remember_views(device, *pass, mask);
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyRenderPass(VkDevice handle, VkRenderPass pass,
                                                    const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  forget(device, &device->pass_view_masks, KEY(pass));
  device->vk.DestroyRenderPass(handle, pass, allocator);
}

const Hook view_hooks[] = {HOOK(CreateRenderPass), HOOK(CreateRenderPass2), HOOK(DestroyRenderPass), {0}};
