// Shows the host the code of shader modules.

#include "layer.h"

// Capabilities come first in a module, so this is quick for the many shaders that have nothing to do with
// rays.
bool concerns_rays(const uint32_t *code, size_t bytes) {
  enum { HEADER_WORDS = 5, OP_CAPABILITY = 0x00020011 };
  // RayQueryProvisionalKHR, RayQueryKHR, RayTracingKHR, RayTracingNV and RayTracingProvisionalKHR.
  static const uint32_t capabilities[] = {4471, 4472, 4479, 5340, 5353};
  for (size_t at = HEADER_WORDS; at + 2 <= bytes / 4 && code[at] == OP_CAPABILITY; at += 2) {
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
      if (code[at + 1] == capabilities[i]) return true;
    }
  }
  return false;
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateShaderModule(VkDevice handle,
                                                         const VkShaderModuleCreateInfo *info,
                                                         const VkAllocationCallbacks *allocator,
                                                         VkShaderModule *module) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateShaderModule(handle, info, allocator, module);
  if (result != VK_SUCCESS) return result;
  bool has_rays = concerns_rays(info->pCode, info->codeSize);
  if (has_rays) remember(device, &device->ray_modules, KEY(*module), device);
  TELL(&device->link, ModuleCreatedMessage, KEY(*module), has_rays, {info->pCode, info->codeSize});
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyShaderModule(VkDevice handle, VkShaderModule module,
                                                      const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  forget(device, &device->ray_modules, KEY(module));
  TELL(&device->link, ModuleDestroyedMessage, KEY(module));
  device->vk.DestroyShaderModule(handle, module, allocator);
}

// Shader objects are not instrumented.
static VKAPI_ATTR VkResult VKAPI_CALL CreateShadersEXT(VkDevice handle, uint32_t count,
                                                       const VkShaderCreateInfoEXT *infos,
                                                       const VkAllocationCallbacks *allocator,
                                                       VkShaderEXT *shaders) {
  Device *device = device_of(handle);
  for (uint32_t i = 0; device->has_ray_queries && i < count; i++) {
    if (infos[i].codeType != VK_SHADER_CODE_TYPE_SPIRV_EXT ||
        concerns_rays(infos[i].pCode, infos[i].codeSize))
      link_warn(&device->link, LAYER_WARNING_SHADER_OBJECT);
  }
  return device->vk.CreateShadersEXT(handle, count, infos, allocator, shaders);
}

const Hook shader_hooks[] = {
    HOOK(CreateShaderModule), HOOK(DestroyShaderModule), HOOK(CreateShadersEXT), {0}};
