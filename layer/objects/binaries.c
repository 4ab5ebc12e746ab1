// Pipeline binaries, which must never hold instrumented code. `remember_twin` says why.

#include "layer.h"

void remember_twin(Device *device, VkPipeline pipeline, VkPipeline twin) {
  VkPipeline *entry = allocate(sizeof *entry);
  *entry = twin;
  remember(device, &device->twins, KEY(pipeline), entry);
}

void destroy_twin(Device *device, VkPipeline pipeline, const VkAllocationCallbacks *allocator) {
  VkPipeline *twin = forget(device, &device->twins, KEY(pipeline));
  if (twin) device->vk.DestroyPipeline(device->handle, *twin, allocator);
  free(twin);
}

static VKAPI_ATTR VkResult VKAPI_CALL CreatePipelineBinariesKHR(VkDevice handle,
                                                                const VkPipelineBinaryCreateInfoKHR *original,
                                                                const VkAllocationCallbacks *allocator,
                                                                VkPipelineBinaryHandlesInfoKHR *binaries) {
  Device *device = device_of(handle);
  VkPipelineBinaryCreateInfoKHR info = *original;
  const VkPipeline *twin = lookup(device, &device->twins, KEY(info.pipeline));
  if (twin && !*twin) return VK_ERROR_OUT_OF_HOST_MEMORY;
  if (twin) info.pipeline = *twin;
  return device->vk.CreatePipelineBinariesKHR(handle, &info, allocator, binaries);
}

static VKAPI_ATTR VkResult VKAPI_CALL
ReleaseCapturedPipelineDataKHR(VkDevice handle, const VkReleaseCapturedPipelineDataInfoKHR *info,
                               const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  destroy_twin(device, info->pipeline, allocator);
  return device->vk.ReleaseCapturedPipelineDataKHR(handle, info, allocator);
}

const Hook binary_hooks[] = {HOOK(CreatePipelineBinariesKHR), HOOK(ReleaseCapturedPipelineDataKHR), {0}};
