// Shows the host the code of shader modules and shader objects.

#include "layer.h"

static VKAPI_ATTR VkResult VKAPI_CALL CreateShaderModule(VkDevice handle,
                                                         const VkShaderModuleCreateInfo *info,
                                                         const VkAllocationCallbacks *allocator,
                                                         VkShaderModule *module) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateShaderModule(handle, info, allocator, module);
  if (result != VK_SUCCESS) return result;
  Bytes *out = link_begin(&device->link, MESSAGE_MODULE_CREATED);
  put_u64(out, KEY(*module));
  put_blob(out, info->pCode, info->codeSize);
  link_end(&device->link);
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyShaderModule(VkDevice handle, VkShaderModule module,
                                                      const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  link_tell(&device->link, MESSAGE_MODULE_DESTROYED, KEY(module));
  device->vk.DestroyShaderModule(handle, module, allocator);
}

// Shader objects are not instrumented. The host looks at them only to warn of rays that it will miss.
static VKAPI_ATTR VkResult VKAPI_CALL CreateShadersEXT(VkDevice handle, uint32_t count,
                                                       const VkShaderCreateInfoEXT *infos,
                                                       const VkAllocationCallbacks *allocator,
                                                       VkShaderEXT *shaders) {
  Device *device = device_of(handle);
  for (uint32_t i = 0; device->has_ray_queries && i < count; i++) {
    bool is_spirv = infos[i].codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT;
    put_blob(link_begin(&device->link, MESSAGE_SHADER_OBJECT), infos[i].pCode,
             is_spirv ? infos[i].codeSize : 0);
    link_end(&device->link);
  }
  return device->vk.CreateShadersEXT(handle, count, infos, allocator, shaders);
}

const Hook shader_hooks[] = {
    HOOK(CreateShaderModule), HOOK(DestroyShaderModule), HOOK(CreateShadersEXT), {0}};
