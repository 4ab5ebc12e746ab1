// A device's life: the features that the layer adds, its queues, and its first message to the host.

#include "layer.h"

void *lookup(Device *device, const Map *map, uint64_t key) {
  mutex_lock(&device->lock);
  void *value = map_get(map, key);
  mutex_unlock(&device->lock);
  return value;
}

void *remember(Device *device, Map *map, uint64_t key, void *value) {
  mutex_lock(&device->lock);
  void *previous = map_put(map, key, value);
  mutex_unlock(&device->lock);
  return previous;
}

void *forget(Device *device, Map *map, uint64_t key) {
  mutex_lock(&device->lock);
  void *previous = map_remove(map, key);
  mutex_unlock(&device->lock);
  return previous;
}

Queue *queue_of(VkQueue handle) {
  Queue *queue = device_of(handle)->queues;
  while (queue->handle != handle) queue++;
  return queue;
}

bool is_instrumentable(const Device *device, uint32_t family) {
  return device->families[family].queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
}

static bool enables(const VkDeviceCreateInfo *info, const char *extension) {
  for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
    if (strcmp(info->ppEnabledExtensionNames[i], extension) == 0) return true;
  }
  return false;
}

// A device that only compiles pipelines may have no queue at all.
static bool can_trace(const Device *device, const VkDeviceCreateInfo *info) {
  bool has_queue = false;
  for (uint32_t i = 0; i < info->queueCreateInfoCount; i++)
    has_queue |= is_instrumentable(device, info->pQueueCreateInfos[i].queueFamilyIndex);
  const VkPhysicalDeviceVulkan12Features *core =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  const VkPhysicalDeviceBufferDeviceAddressFeatures *own =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES);
  return has_queue && enables(info, VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME) &&
         ((core && core->bufferDeviceAddress) || (own && own->bufferDeviceAddress));
}

static bool enables_multiview(const VkDeviceCreateInfo *info) {
  const VkPhysicalDeviceVulkan11Features *core =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  const VkPhysicalDeviceMultiviewFeatures *own =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MULTIVIEW_FEATURES);
  return (core && core->multiview) || (own && own->multiview);
}

// Returns whether the device will have it.
static bool add_extension(Arena *arena, VkPhysicalDevice gpu, VkDeviceCreateInfo *info, const char *name) {
  if (enables(info, name)) return true;
  const InstanceFunctions *vk = &instance_of(gpu)->vk;
  uint32_t count = 0;
  vk->EnumerateDeviceExtensionProperties(gpu, NULL, &count, NULL);
  VkExtensionProperties *offered = arena_allocate(arena, count * sizeof *offered);
  vk->EnumerateDeviceExtensionProperties(gpu, NULL, &count, offered);
  for (uint32_t i = 0; i < count; i++) {
    if (strcmp(offered[i].extensionName, name) != 0) continue;
    const char **names = arena_allocate(arena, (info->enabledExtensionCount + 1) * sizeof *names);
    memcpy(names, info->ppEnabledExtensionNames, info->enabledExtensionCount * sizeof *names);
    names[info->enabledExtensionCount++] = name;
    info->ppEnabledExtensionNames = names;
    return true;
  }
  return false;
}

// Returns whether shaders can read the subgroup clock. The extension promises that it has one.
static bool add_shader_clock(Arena *arena, VkPhysicalDevice gpu, VkDeviceCreateInfo *info) {
  const VkStructureType type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR;
  if (!add_extension(arena, gpu, info, VK_KHR_SHADER_CLOCK_EXTENSION_NAME)) return false;
  if (!chain_find(info->pNext, type)) {
    VkPhysicalDeviceShaderClockFeaturesKHR added = {.sType = type, .pNext = (void *)info->pNext};
    info->pNext = arena_copy(arena, &added, sizeof added);
  }
  VkPhysicalDeviceShaderClockFeaturesKHR *clock = chain_edit(arena, &info->pNext, type);
  if (clock) clock->shaderSubgroupClock = VK_TRUE;
  return clock;
}

// Instrumented shaders store from the fragment stage, and use atomics of device scope.
static void add_shader_features(Arena *arena, VkPhysicalDevice gpu, VkDeviceCreateInfo *info,
                                Device *device) {
  VkPhysicalDeviceVulkanMemoryModelFeatures model = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceFeatures2 offered = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                       .pNext = &model};
  instance_of(gpu)->vk.GetPhysicalDeviceFeatures2(gpu, &offered);

  VkPhysicalDeviceVulkan12Features *core =
      chain_edit(arena, &info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  if (core && core->vulkanMemoryModel)
    core->vulkanMemoryModelDeviceScope = model.vulkanMemoryModelDeviceScope;
  VkPhysicalDeviceVulkanMemoryModelFeatures *own = chain_edit(arena, &info->pNext, model.sType);
  if (own && own->vulkanMemoryModel) own->vulkanMemoryModelDeviceScope = model.vulkanMemoryModelDeviceScope;

  if (!device->has_ray_queries) return;
  if (chain_find(info->pNext, offered.sType)) {
    VkPhysicalDeviceFeatures2 *chained = chain_edit(arena, &info->pNext, offered.sType);
    if (chained) chained->features.fragmentStoresAndAtomics = offered.features.fragmentStoresAndAtomics;
    device->has_fragment_stores = chained && offered.features.fragmentStoresAndAtomics;
  } else {
    VkPhysicalDeviceFeatures *features = arena_allocate(arena, sizeof *features);
    if (info->pEnabledFeatures) *features = *info->pEnabledFeatures;
    features->fragmentStoresAndAtomics = offered.features.fragmentStoresAndAtomics;
    device->has_fragment_stores = features->fragmentStoresAndAtomics;
    info->pEnabledFeatures = features;
  }
}

static void find_families(Device *device, VkPhysicalDevice gpu) {
  const InstanceFunctions *vk = &instance_of(gpu)->vk;
  vk->GetPhysicalDeviceQueueFamilyProperties(gpu, &device->family_count, NULL);
  device->families = allocate(device->family_count * sizeof *device->families);
  vk->GetPhysicalDeviceQueueFamilyProperties(gpu, &device->family_count, device->families);
}

static void find_queues(Device *device, const VkDeviceCreateInfo *info, uint32_t copy_queue_index) {
  uint32_t total = 0;
  for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) total += info->pQueueCreateInfos[i].queueCount;
  device->queues = allocate(total * sizeof *device->queues);
  for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
    const VkDeviceQueueCreateInfo *group = &info->pQueueCreateInfos[i];
    for (uint32_t index = 0; index < group->queueCount; index++) {
      Queue *queue = &device->queues[device->queue_count++];
      *queue = (Queue){.device = device, .family = group->queueFamilyIndex};
      VkDeviceQueueInfo2 which = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_INFO_2, NULL, group->flags, queue->family,
                                  index};
      if (group->flags) device->vk.GetDeviceQueue2(device->handle, &which, &queue->handle);
      else device->vk.GetDeviceQueue(device->handle, queue->family, index, &queue->handle);
      device->set_loader_data(device->handle, queue->handle);
    }
  }

  Queue *own = &device->copy_queue;
  if (copy_queue_index != ABSENT) {
    device->vk.GetDeviceQueue(device->handle, own->family, copy_queue_index, &own->handle);
    device->set_loader_data(device->handle, own->handle);
  }

  device->used_families = allocate(device->family_count * sizeof *device->used_families);
  for (uint32_t family = 0; family < device->family_count; family++) {
    bool used = own->handle && own->family == family;
    for (uint32_t i = 0; i < device->queue_count; i++) used |= device->queues[i].family == family;
    if (used) device->used_families[device->used_family_count++] = family;
  }
}

static bool create_control_block(Device *device) {
  if (!create_gpu_buffer(device, CONTROL_WORD_COUNT * 4, MEMORY_FAST, &device->control)) return false;
  Queue *queue = device->queues;
  while (!is_instrumentable(device, queue->family)) queue++;
  return clear_control_block(queue);
}

static bool enables_null_descriptors(const VkDeviceCreateInfo *info) {
  const VkPhysicalDeviceRobustness2FeaturesEXT *features =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT);
  return features && features->nullDescriptor;
}

// Drivers older than Vulkan 1.3 state no limit.
static VkDeviceSize max_buffer_bytes(VkPhysicalDevice gpu, uint32_t api_version) {
  VkPhysicalDeviceMaintenance4Properties buffers = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &buffers};
  if (api_version >= VK_API_VERSION_1_3) instance_of(gpu)->vk.GetPhysicalDeviceProperties2(gpu, &properties);
  return buffers.maxBufferSize ? buffers.maxBufferSize : VK_WHOLE_SIZE;
}

static void announce(Device *device, VkPhysicalDevice gpu, const VkDeviceCreateInfo *info) {
  VkPhysicalDeviceDescriptorBufferPropertiesEXT descriptors = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT};
  VkPhysicalDeviceRayTracingPipelinePropertiesKHR pipelines = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR};
  VkPhysicalDeviceAccelerationStructurePropertiesKHR structures = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR};
  VkPhysicalDeviceMaintenance3Properties allocations = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, .pNext = &structures};
  VkPhysicalDeviceDriverProperties driver = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
                                             .pNext = &allocations};
  VkPhysicalDeviceSubgroupProperties subgroups = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, .pNext = &driver};
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &subgroups};
  if (enables(info, VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME)) {
    pipelines.pNext = properties.pNext;
    properties.pNext = &pipelines;
  }
  if (enables(info, VK_EXT_DESCRIPTOR_BUFFER_EXTENSION_NAME)) {
    descriptors.pNext = properties.pNext;
    properties.pNext = &descriptors;
  }
  instance_of(gpu)->vk.GetPhysicalDeviceProperties2(gpu, &properties);
  device->group_handle_bytes = pipelines.shaderGroupHandleSize;
  device->structure_descriptor_bytes = descriptors.accelerationStructureDescriptorSize;

  device->max_allocation_bytes =
      MIN(allocations.maxMemoryAllocationSize, max_buffer_bytes(gpu, properties.properties.apiVersion));
  for (uint32_t i = 0; i < device->memory.memoryHeapCount; i++) {
    const VkMemoryHeap *heap = &device->memory.memoryHeaps[i];
    if (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
      device->memory_bytes = MAX(device->memory_bytes, heap->size);
  }

  QueueFacts *queues = allocate(device->queue_count * sizeof *queues);
  for (uint32_t i = 0; i < device->queue_count; i++) {
    const Queue *queue = &device->queues[i];
    const VkQueueFamilyProperties *family = &device->families[queue->family];
    queues[i] =
        (QueueFacts){KEY(queue->handle), queue->family, family->queueFlags, family->timestampValidBits};
  }
  DeviceMessage message = {
      .name = properties.properties.deviceName,
      .driver_name = driver.driverName,
      .driver_info = driver.driverInfo,
      .vendor_id = properties.properties.vendorID,
      .device_id = properties.properties.deviceID,
      .memory_bytes = device->memory_bytes,
      .ns_per_tick = properties.properties.limits.timestampPeriod,
      .limits = {.max_geometry_count = structures.maxGeometryCount,
                 .max_instance_count = structures.maxInstanceCount,
                 .max_primitive_count = structures.maxPrimitiveCount,
                 .scratch_alignment_bytes = structures.minAccelerationStructureScratchOffsetAlignment,
                 .max_launch_count = pipelines.maxRayDispatchInvocationCount,
                 .handle_size_bytes = pipelines.shaderGroupHandleSize,
                 .handle_alignment_bytes = pipelines.shaderGroupHandleAlignment,
                 .table_alignment_bytes = pipelines.shaderGroupBaseAlignment,
                 .max_table_stride_bytes = pipelines.maxShaderGroupStride},
      .structure_descriptor_bytes = (uint32_t)device->structure_descriptor_bytes,
      .has_fragment_stores = device->has_fragment_stores,
      .has_multiview = device->has_multiview,
      .has_null_descriptors = enables_null_descriptors(info),
      .has_shader_clock = device->has_shader_clock,
      .is_cpu = properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
      .subgroup_size = subgroups.subgroupSize,
      .control_address = device->control.address,
      .queues = {queues, device->queue_count},
  };
  put_DeviceMessage(link_begin(&device->link), &message);
  link_end(&device->link);
  link_flush(&device->link);
  free(queues);
}

static VkLayerDeviceCreateInfo *find_loader_info(const VkDeviceCreateInfo *info, VkLayerFunction function) {
  const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  VkLayerDeviceCreateInfo *loader = (void *)chain_find(info->pNext, type);
  while (loader && loader->function != function) loader = (void *)chain_find(loader->pNext, type);
  return loader;
}

VKAPI_ATTR VkResult VKAPI_CALL CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo *original,
                                            const VkAllocationCallbacks *allocator, VkDevice *handle) {
  VkLayerDeviceCreateInfo *loader = find_loader_info(original, VK_LAYER_LINK_INFO);
  VkLayerDeviceCreateInfo *callback = find_loader_info(original, VK_LOADER_DATA_CALLBACK);
  if (!loader || !callback) return VK_ERROR_INITIALIZATION_FAILED;
  VkLayerDeviceLink next = *loader->u.pLayerInfo;
  loader->u.pLayerInfo = next.pNext;

  Device *device = allocate(sizeof *device);
  device->set_loader_data = callback->u.pfnSetDeviceLoaderData;
  find_families(device, gpu);
  if (can_trace(device, original)) link_open(&device->link);
  device->hooked = device->link.alive || is_headless();

  Arena arena = {0};
  VkDeviceCreateInfo info = *original;
  uint32_t copy_queue_index = ABSENT;
  if (device->link.alive) {
    copy_queue_index = request_copy_queue(device, &arena, &info);
    device->has_ray_queries = enables(&info, VK_KHR_RAY_QUERY_EXTENSION_NAME);
    device->has_multiview = device->has_ray_queries && enables_multiview(&info);
    device->has_micromap_structures = enables(&info, "VK_KHR_opacity_micromap");
    device->has_calibration = enables(&info, VK_KHR_CALIBRATED_TIMESTAMPS_EXTENSION_NAME) ||
                              add_extension(&arena, gpu, &info, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME);
    device->has_shader_clock = add_shader_clock(&arena, gpu, &info);
    add_shader_features(&arena, gpu, &info, device);
  }
  Instance *instance = instance_of(gpu);
  PFN_vkCreateDevice create =
      (PFN_vkCreateDevice)next.pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
  // The loader passes an object of its own in the handle, and each layer below moves the link on.
  VkDevice given = *handle;
  VkResult result = create(gpu, &info, allocator, handle);
  if (result != VK_SUCCESS && copy_queue_index != ABSENT) {
    copy_queue_index = ABSENT;
    info.queueCreateInfoCount = original->queueCreateInfoCount;
    info.pQueueCreateInfos = original->pQueueCreateInfos;
    find_loader_info(&info, VK_LAYER_LINK_INFO)->u.pLayerInfo = next.pNext;
    *handle = given;
    result = create(gpu, &info, allocator, handle);
  }
  arena_free(&arena);
  if (result != VK_SUCCESS) {
    link_close(&device->link);
    free(device->families);
    free(device);
    return result;
  }

  device->handle = *handle;
  load_device_functions(device, next.pfnNextGetDeviceProcAddr);
  device->history = create_history();
  device->held_inputs = create_held_inputs();
  register_device(device);
  instance->vk.GetPhysicalDeviceMemoryProperties(gpu, &device->memory);
  device->gpu = gpu;
  find_queues(device, original, copy_queue_index);
  if (!device->link.alive) return VK_SUCCESS;
  if (create_control_block(device)) {
    announce(device, gpu, original);
  } else {
    link_warn(&device->link, LAYER_WARNING_OUT_OF_MEMORY);
    device->link.alive = false;
  }
  return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator) {
  if (!handle) return;
  Device *device = device_of(handle);
  drain_all(device);
  release_held_inputs(device);
  release_submissions(device);
  release_history(device);
  release_recordings(device);
  release_spare_buffers(device);
  destroy_gpu_buffer(device, &device->control);
  release_gather_pipelines(device);
  link_close(&device->link);
  unregister_device(device);
  device->vk.DestroyDevice(handle, allocator);

  release_buffers(device);
  Map *owning[] = {&device->twins,     &device->set_layouts,    &device->pipeline_layouts,
                   &device->templates, &device->build_sizes,    &device->timelines,
                   &device->pipelines, &device->command_layouts};
  for (size_t i = 0; i < COUNT_OF(owning); i++) map_free(owning[i], free);
  map_free(&device->swapchains, free);
  map_free(&device->ray_modules, NULL);
  map_free(&device->pass_view_masks, NULL);
  map_free(&device->structure_addresses, NULL);
  for (uint32_t i = 0; i < device->queue_count; i++) release_labels(&device->queues[i]);
  free(device->blocked_steps.items);
  free(device->queues);
  free(device->families);
  free(device->used_families);
  free(device);
}

static bool is_stand_in(VkObjectType type) {
  return is_headless() && (type == VK_OBJECT_TYPE_SURFACE_KHR || type == VK_OBJECT_TYPE_SWAPCHAIN_KHR);
}

static VKAPI_ATTR VkResult VKAPI_CALL SetDebugUtilsObjectTagEXT(VkDevice handle,
                                                                const VkDebugUtilsObjectTagInfoEXT *info) {
  if (is_stand_in(info->objectType)) return VK_SUCCESS;
  return device_of(handle)->vk.SetDebugUtilsObjectTagEXT(handle, info);
}

static VKAPI_ATTR VkResult VKAPI_CALL SetDebugUtilsObjectNameEXT(VkDevice handle,
                                                                 const VkDebugUtilsObjectNameInfoEXT *info) {
  Device *device = device_of(handle);
  VkObjectType type = info->objectType;
  if (is_stand_in(type)) return VK_SUCCESS;
  if (type == VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR || type == VK_OBJECT_TYPE_PIPELINE ||
      type == VK_OBJECT_TYPE_SHADER_MODULE || type == VK_OBJECT_TYPE_QUEUE) {
    TELL(&device->link, ObjectNameMessage, type, info->objectHandle, info->pObjectName);
  } else if (type == VK_OBJECT_TYPE_MICROMAP_EXT) {
    TELL(&device->link, ObjectNameMessage, VK_OBJECT_TYPE_ACCELERATION_STRUCTURE_KHR,
         MICROMAP_KEY(info->objectHandle), info->pObjectName);
  } else if (type == VK_OBJECT_TYPE_BUFFER) {
    name_buffer(device, (VkBuffer)info->objectHandle, info->pObjectName);
  }
  return device->vk.SetDebugUtilsObjectNameEXT(handle, info);
}

const Hook device_hooks[] = {HOOK(SetDebugUtilsObjectNameEXT), HOOK(SetDebugUtilsObjectTagEXT), {0}};
