// The loader's way in: negotiation, instances, and the tables that route each command.

#include <stdio.h>

#include "layer.h"

static Mutex objects_lock;
static Map instances, devices;
// While there is no other, finding it takes no lock.
static Device *_Atomic sole_device;

// All dispatchable handles of an instance, or of a device, start with the same pointer of the loader's.
static uint64_t dispatch_key(const void *handle) {
  return KEY(*(void *const *)handle);
}

static void *find_object(Map *map, const void *handle) {
  mutex_lock(&objects_lock);
  void *object = map_get(map, dispatch_key(handle));
  mutex_unlock(&objects_lock);
  return object;
}

// NULL removes the entry.
static void set_object(Map *map, const void *handle, void *object) {
  mutex_lock(&objects_lock);
  if (object) map_put(map, dispatch_key(handle), object);
  else map_remove(map, dispatch_key(handle));
  if (map == &devices) sole_device = map->count == 1 ? object : NULL;
  if (!map->count) map_free(map, NULL);
  mutex_unlock(&objects_lock);
}

Instance *instance_of(const void *handle) {
  return find_object(&instances, handle);
}

Device *device_of(const void *handle) {
  Device *sole = sole_device;
  return sole ? sole : find_object(&devices, handle);
}

void register_device(Device *device) {
  set_object(&devices, device->handle, device);
}

void unregister_device(Device *device) {
  set_object(&devices, device->handle, NULL);
}

bool is_headless(void) {
  return os_variable(VARIABLE_HEADLESS) != NULL;
}

static const char *const SUFFIXES[] = {"", "KHR", "EXT"};

static size_t stem_length(const char *name) {
  size_t length = strlen(name);
  const char *suffix = name + (length > 3 ? length - 3 : 0);
  return strcmp(suffix, "KHR") == 0 || strcmp(suffix, "EXT") == 0 ? length - 3 : length;
}

static PFN_vkVoidFunction find_hook(const Hook *hooks, const char *name) {
  size_t length = stem_length(name);
  for (; hooks->name; hooks++) {
    if (stem_length(hooks->name) == length && memcmp(hooks->name, name, length) == 0) return hooks->function;
  }
  return NULL;
}

// Asks the device if there is one, else the instance.
static PFN_vkVoidFunction next_function(Instance *instance, Device *device, const char *name) {
  PFN_vkVoidFunction function = NULL;
  for (size_t i = 0; !function && i < COUNT_OF(SUFFIXES); i++) {
    char alias[VK_MAX_EXTENSION_NAME_SIZE];
    snprintf(alias, sizeof alias, "%.*s%s", (int)stem_length(name), name, SUFFIXES[i]);
    function = device ? device->vk.GetDeviceProcAddr(device->handle, alias)
                      : instance->vk.GetInstanceProcAddr(instance->handle, alias);
  }
  return function;
}

void load_device_functions(Device *device, PFN_vkGetDeviceProcAddr next) {
  device->vk.GetDeviceProcAddr = next;
#define LOAD(name) device->vk.name = (PFN_vk##name)next_function(NULL, device, "vk" #name);
  DEVICE_FUNCTIONS(LOAD)
#undef LOAD
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateInstance(const VkInstanceCreateInfo *info,
                                                     const VkAllocationCallbacks *allocator,
                                                     VkInstance *handle) {
  const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO;
  VkLayerInstanceCreateInfo *loader = (void *)chain_find(info->pNext, type);
  while (loader && loader->function != VK_LAYER_LINK_INFO) loader = (void *)chain_find(loader->pNext, type);
  if (!loader) return VK_ERROR_INITIALIZATION_FAILED;
  PFN_vkGetInstanceProcAddr next = loader->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  loader->u.pLayerInfo = loader->u.pLayerInfo->pNext;

  VkResult result = ((PFN_vkCreateInstance)next(NULL, "vkCreateInstance"))(info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  Instance *instance = allocate(sizeof *instance);
  instance->handle = *handle;
  instance->vk.GetInstanceProcAddr = next;
#define LOAD(name) instance->vk.name = (PFN_vk##name)next_function(instance, NULL, "vk" #name);
  INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
  set_object(&instances, *handle, instance);
  return VK_SUCCESS;
}

static VKAPI_ATTR void VKAPI_CALL DestroyInstance(VkInstance handle, const VkAllocationCallbacks *allocator) {
  Instance *instance = instance_of(handle);
  set_object(&instances, handle, NULL);
  instance->vk.DestroyInstance(handle, allocator);
  free(instance);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice handle, const char *name) {
  static const Hook lifetime_hooks[] = {HOOK(GetDeviceProcAddr), HOOK(DestroyDevice), {0}};
  static const Hook *const tables[] = {barrier_hooks,   binary_hooks,    binding_hooks,    buffer_hooks,
                                       build_hooks,     command_hooks,   descriptor_hooks, device_hooks,
                                       pipeline_hooks,  queue_hooks,     recording_hooks,  semaphore_hooks,
                                       shader_hooks,    structure_hooks, label_hooks,      picture_hooks,
                                       generated_hooks, transfer_hooks,  unrecorded_hooks};
  Device *device = device_of(handle);
  PFN_vkVoidFunction next = device->vk.GetDeviceProcAddr(handle, name);
  PFN_vkVoidFunction hook = find_hook(lifetime_hooks, name);
  if (!hook && is_headless()) hook = find_hook(swapchain_hooks, name);
  if (next && !hook && is_headless()) hook = find_hook(swapchain_extra_hooks, name);
  if (next && !hook && is_headless()) hook = find_hook(swapchain_user_hooks, name);
  for (size_t i = 0; next && device->hooked && !hook && i < COUNT_OF(tables); i++)
    hook = find_hook(tables[i], name);
  // Draws are many, and can trace only with ray queries.
  if (next && !hook && device->has_ray_queries) hook = find_hook(draw_hooks, name);
  if (next && !hook && device->has_multiview) hook = find_hook(view_hooks, name);
  return hook ? hook : next;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetInstanceProcAddr(VkInstance handle, const char *name) {
  static const Hook hooks[] = {HOOK(GetInstanceProcAddr), HOOK(GetDeviceProcAddr), HOOK(CreateInstance),
                               HOOK(DestroyInstance),     HOOK(CreateDevice),      {0}};
  PFN_vkVoidFunction hook = find_hook(hooks, name);
  if (!hook && is_headless()) hook = find_hook(surface_hooks, name);
  if (hook || !handle) return hook;
  PFN_vkVoidFunction next = instance_of(handle)->vk.GetInstanceProcAddr(handle, name);
  // These belong to an instance extension, so the loader asks for them here although they act on a device.
  if (next && strstr(name, "DebugUtils")) {
    const Hook *const tables[] = {device_hooks, command_hooks, label_hooks};
    for (size_t i = 0; !hook && i < COUNT_OF(tables); i++) hook = find_hook(tables[i], name);
  }
  return hook ? hook : next;
}

OS_EXPORT VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface) {
  if (interface->loaderLayerInterfaceVersion < 2) return VK_ERROR_INITIALIZATION_FAILED;
  interface->loaderLayerInterfaceVersion = 2;
  interface->pfnGetInstanceProcAddr = GetInstanceProcAddr;
  interface->pfnGetDeviceProcAddr = GetDeviceProcAddr;
  interface->pfnGetPhysicalDeviceProcAddr = NULL;
  return VK_SUCCESS;
}
