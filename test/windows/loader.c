// A stand-in for vulkan-1.dll under Wine, whose own takes no layers. Khronos' would not do either: it takes
// every Wine process for an elevated one. This one puts a single implicit layer in front of Wine's driver, if
// the manifest that VK_ADD_IMPLICIT_LAYER_PATH names has one that the environment turns on.

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

// Each export jumps to what the newest instance or device gave for its name.
#define EXPORT(name)                                                                                         \
  PFN_vkVoidFunction target_##name;                                                                          \
  __attribute__((naked)) void name(void) {                                                                   \
    __asm__("jmp *target_" #name "(%rip)");                                                                  \
  }
#include "exports.inc"
#undef EXPORT

static PFN_vkGetInstanceProcAddr driver, top;
static VkInstance instance;
static PFN_vkGetDeviceProcAddr driver_of_device, top_of_device;
static char manifest[1 << 14];

#define CALL(get, handle, name) ((PFN_##name)get(handle, #name))
#define HOOK(hooked, function)                                                                               \
  if (strcmp(name, #hooked) == 0) return (PFN_vkVoidFunction)function

// ---- The layer

// The start of the next value of a key. The manifest is rayscope's own, so a search will do for a parser.
static char *after(char *text, const char *key) {
  char *found = text ? strstr(text, key) : NULL;
  return found ? strchr(found + strlen(key), '"') + 1 : NULL;
}

static HMODULE load_enabled_layer(void) {
  const wchar_t *variable = _wgetenv(L"VK_ADD_IMPLICIT_LAYER_PATH");
  FILE *file = variable ? _wfopen(variable, L"rb") : NULL;
  if (!file) return NULL;
  fread(manifest, 1, sizeof manifest - 1, file);
  fclose(file);
  for (char *layer = manifest; (layer = after(layer, "\"library_path\""));) {
    char library[MAX_PATH], name[64], value[64], disabling[64];
    sscanf(layer, "%259[^\"]", library);
    sscanf(after(layer, "\"enable_environment\""), "%63[^\"]\": \"%63[^\"]", name, value);
    sscanf(after(layer, "\"disable_environment\""), "%63[^\"]", disabling);
    if (getenv(disabling) || !getenv(name) || strcmp(getenv(name), value) != 0) continue;
    wchar_t path[1024];
    wcscpy(path, variable);
    mbstowcs(wcsrchr(path, L'\\') + 1, library, MAX_PATH);
    return LoadLibraryW(path);
  }
  return NULL;
}

// ---- Below the layer. It finds its objects by the first word of each handle, which is the loader's to set.

static VkResult VKAPI_CALL adopt(VkDevice parent, void *child) {
  *(void **)child = *(void **)parent;
  return VK_SUCCESS;
}

static VkResult VKAPI_CALL bottom_create_instance(const VkInstanceCreateInfo *info,
                                                  const VkAllocationCallbacks *allocator,
                                                  VkInstance *handle) {
  const char *names[64];
  VkInstanceCreateInfo own = *info;
  own.pNext = NULL;
  own.ppEnabledExtensionNames = names;
  own.enabledExtensionCount = 0;
  for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
    const char *name = info->ppEnabledExtensionNames[i];
    if (top == driver || strcmp(name, VK_EXT_HEADLESS_SURFACE_EXTENSION_NAME) != 0)
      names[own.enabledExtensionCount++] = name;
  }
  VkResult result = CALL(driver, NULL, vkCreateInstance)(&own, allocator, handle);
  if (result != VK_SUCCESS) return result;
  instance = *handle;
  *(void **)instance = instance;
  VkPhysicalDevice gpus[16];
  uint32_t count = 16;
  CALL(driver, instance, vkEnumeratePhysicalDevices)(instance, &count, gpus);
  while (count) *(void **)gpus[--count] = instance;
  return result;
}

static VkResult VKAPI_CALL bottom_create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info,
                                                const VkAllocationCallbacks *allocator, VkDevice *device) {
  VkDeviceCreateInfo own = *info;
  for (VkBaseOutStructure *link = (VkBaseOutStructure *)&own; link; link = link->pNext) {
    while (link->pNext && link->pNext->sType == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
      link->pNext = link->pNext->pNext;
  }
  VkResult result = CALL(driver, instance, vkCreateDevice)(gpu, &own, allocator, device);
  if (result == VK_SUCCESS) *(void **)*device = *device;
  return result;
}

static PFN_vkVoidFunction VKAPI_CALL bottom(VkInstance handle, const char *name) {
  HOOK(vkCreateInstance, bottom_create_instance);
  HOOK(vkCreateDevice, bottom_create_device);
  return driver(handle, name);
}

// ---- Above the layer

static void VKAPI_CALL get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue) {
  CALL(top_of_device, device, vkGetDeviceQueue)(device, family, index, queue);
  adopt(device, *queue);
}

static VkResult VKAPI_CALL allocate_commands(VkDevice device, const VkCommandBufferAllocateInfo *info,
                                             VkCommandBuffer *buffers) {
  VkResult result = CALL(top_of_device, device, vkAllocateCommandBuffers)(device, info, buffers);
  for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++) adopt(device, buffers[i]);
  return result;
}

static PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char *name) {
  HOOK(vkGetDeviceProcAddr, device_function);
  HOOK(vkGetDeviceQueue, get_queue);
  HOOK(vkAllocateCommandBuffers, allocate_commands);
  return top_of_device(device, name);
}

static VkResult VKAPI_CALL create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info,
                                         const VkAllocationCallbacks *allocator, VkDevice *device) {
  const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  driver_of_device = CALL(driver, instance, vkGetDeviceProcAddr);
  if (top == driver) top_of_device = driver_of_device;
  VkLayerDeviceLink next = {NULL, bottom, driver_of_device};
  VkLayerDeviceCreateInfo callback = {type, info->pNext, VK_LOADER_DATA_CALLBACK,
                                      .u.pfnSetDeviceLoaderData = adopt};
  VkLayerDeviceCreateInfo link = {type, &callback, VK_LAYER_LINK_INFO, .u.pLayerInfo = &next};
  VkDeviceCreateInfo own = *info;
  own.pNext = &link;
  PFN_vkGetInstanceProcAddr first = top == driver ? bottom : top;
  VkResult result = CALL(first, instance, vkCreateDevice)(gpu, &own, allocator, device);
  if (result != VK_SUCCESS) return result;
#define EXPORT(name)                                                                                         \
  if (!strstr(#name, "PhysicalDevice") && device_function(*device, #name))                                   \
    target_##name = device_function(*device, #name);
#include "exports.inc"
#undef EXPORT
  return result;
}

static PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance handle, const char *name);

static VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info,
                                           const VkAllocationCallbacks *allocator, VkInstance *handle) {
  HMODULE library = load_enabled_layer();
  if (library) {
    VkNegotiateLayerInterface layer = {LAYER_NEGOTIATE_INTERFACE_STRUCT, .loaderLayerInterfaceVersion = 2};
    void *negotiate = GetProcAddress(library, "vkNegotiateLoaderLayerInterfaceVersion");
    ((PFN_vkNegotiateLoaderLayerInterfaceVersion)negotiate)(&layer);
    top = layer.pfnGetInstanceProcAddr;
    top_of_device = layer.pfnGetDeviceProcAddr;
  }
  VkLayerInstanceLink next = {.pfnNextGetInstanceProcAddr = bottom};
  VkLayerInstanceCreateInfo link = {VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, info->pNext,
                                    VK_LAYER_LINK_INFO, .u.pLayerInfo = &next};
  VkInstanceCreateInfo own = *info;
  own.pNext = &link;
  PFN_vkGetInstanceProcAddr first = library ? top : bottom;
  VkResult result = CALL(first, NULL, vkCreateInstance)(&own, allocator, handle);
  if (result != VK_SUCCESS) return result;
#define EXPORT(name) target_##name = instance_function(*handle, #name);
#include "exports.inc"
#undef EXPORT
  return result;
}

static PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance handle, const char *name) {
  if (!driver) {
    void *entry = GetProcAddress(LoadLibraryW(L"winevulkan.dll"), "vkGetInstanceProcAddr");
    top = driver = (PFN_vkGetInstanceProcAddr)entry;
  }
  HOOK(vkGetInstanceProcAddr, instance_function);
  HOOK(vkGetDeviceProcAddr, device_function);
  HOOK(vkCreateInstance, create_instance);
  HOOK(vkCreateDevice, create_device);
  return handle ? top(handle, name) : driver(NULL, name);
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
  if (reason != DLL_PROCESS_ATTACH) return TRUE;
  target_vkGetInstanceProcAddr = (PFN_vkVoidFunction)instance_function;
  target_vkCreateInstance = instance_function(NULL, "vkCreateInstance");
  return TRUE;
}
