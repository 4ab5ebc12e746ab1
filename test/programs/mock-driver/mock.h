// A layer that sits right above lavapipe and makes it act as other drivers do. It serves one device.
#pragma once

#include "common.h"

#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

extern VkInstance the_instance;
extern VkDevice the_device;
extern PFN_vkGetInstanceProcAddr next_of_instance;
extern PFN_vkGetDeviceProcAddr next_of_device;

#define INSTANCE(name) ((PFN_vk##name)next_of_instance(the_instance, "vk" #name))
#define DEVICE(name) ((PFN_vk##name)next_of_device(the_device, "vk" #name))

typedef struct {
  const char *name;
  PFN_vkVoidFunction function;
} Hook;

#define HOOK(command)                                                                                        \
  { "vk" #command, (PFN_vkVoidFunction)command }

// Each ends with an empty entry.
extern const Hook build_hooks[], clock_hooks[], memory_hooks[], pipeline_hooks[], queue_hooks[];

void *find(const void *chain, VkStructureType type);
// Whether a test asks for this behaviour, by the name of its program or by the variable MOCK_CASE.
bool is_case(const char *name);

// ---- clock.c

extern bool clock_wraps;
// Either may be null.
void describe_clock(VkPhysicalDeviceLimits *limits, VkQueueFamilyProperties *family);
void start_clock(void);
void count_trace(VkCommandBuffer commands);
