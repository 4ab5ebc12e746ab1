// The rayscope capture layer. It does only what must happen inside the program's process: it forwards
// calls, inserts copies and timestamps, and streams events to the host. docs/architecture.md has the design.
//
// A function named like a Vulkan command stands in for that command.
#pragma once

#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

#include "base/chain.h"
#include "base/containers.h"
#include "base/functions.h"
#include "generated/protocol.h"
#include "host/link.h"

#define ABSENT UINT32_MAX

typedef struct {
  const char *name;
  PFN_vkVoidFunction function;
} Hook;

// The conditional makes the compiler check the function against the command's type.
#define HOOK(name) {"vk" #name, (PFN_vkVoidFunction)(1 ? name : (PFN_vk##name)0)}

// Each ends with an empty entry.
extern const Hook buffer_hooks[], build_hooks[], command_hooks[], descriptor_hooks[], binding_hooks[];
extern const Hook device_hooks[], pipeline_hooks[], recording_hooks[], semaphore_hooks[], queue_hooks[];
extern const Hook barrier_hooks[], swapchain_extra_hooks[], binary_hooks[], draw_hooks[], shader_hooks[],
    surface_hooks[], swapchain_hooks[];

typedef struct {
  VkInstance handle;
  InstanceFunctions vk;
} Instance;

// Memory of the layer's own.
typedef struct {
  VkBuffer buffer;
  VkDeviceMemory memory;
  VkDeviceSize size;
  VkDeviceAddress address;
  // Only for readable memory.
  uint8_t *mapped;
} GpuBuffer;

typedef struct {
  GpuBuffer buffer;
  uint32_t idle_frames;
} SpareBuffer;

typedef struct Device Device;
typedef struct Submission Submission;

typedef struct {
  Device *device;
  VkQueue handle;
  uint32_t family;
  // The layer submits from any thread, so it must take over the program's duty to take turns.
  pthread_mutex_t lock;
  // The device's lock guards these.
  ARRAY(Submission *) idle;
  bool is_blocked;
} Queue;

// A submitted wait for a value of a timeline semaphore, or a signal of one.
typedef struct {
  Queue *queue;
  VkSemaphore semaphore;
  uint64_t value;
  bool signals;
} TimelineStep;

struct Device {
  VkDevice handle;
  DeviceFunctions vk;
  PFN_vkSetDeviceLoaderData set_loader_data;
  Link link;
  // False for a device without ray tracing, whose calls bypass the layer.
  bool hooked;
  bool has_ray_queries;
  bool has_fragment_stores;
  bool has_calibration;
  bool has_shader_clock;

  VkPhysicalDeviceMemoryProperties memory;
  uint32_t group_handle_bytes;
  size_t structure_descriptor_bytes;
  VkQueueFamilyProperties *families;
  uint32_t family_count;
  uint32_t *used_families;
  uint32_t used_family_count;
  Queue *queues;
  uint32_t queue_count;

  // The block whose address is baked into shaders.
  GpuBuffer control;

  // Guards the fields from here to the next lock. It is never held while another lock is taken.
  pthread_mutex_t lock;
  Map allocations, buffers, pages, pools, recordings, timelines;
  Map tracing_pipelines, twins, set_layouts, pipeline_layouts, templates;
  // The longest unused first.
  ARRAY(SpareBuffer) spare_buffers;
  // In the order of their submits: the waits that no signal is on its way for, and the steps behind them.
  ARRAY(TimelineStep) blocked_steps;
  ARRAY(Submission *) pending;
  GpuBuffer spare_rays;
  VkPipelineLayout empty_layout;

  // Taken before `drain_lock`, for the whole of a submit that may trace: there is one control block.
  pthread_mutex_t trace_lock;
  // Keeps the messages of one finished submit together. Taken before a queue's lock.
  pthread_mutex_t drain_lock;
  GpuBuffer download;
  bool drain_failed;

  atomic_uint_fast64_t next_id;
  // Whether the last submit that could trace rays recorded none.
  atomic_bool is_dormant;
  atomic_bool has_presented;
  // These turn on precautions that would cost other programs time or spans.
  atomic_bool has_generic_structures;
  atomic_bool suspends_passes;
};

// entry.c. These take any dispatchable handle of the instance or the device.
Instance *instance_of(const void *handle);
Device *device_of(const void *handle);
void register_device(Device *device);
void unregister_device(Device *device);
void load_device_functions(Device *device, PFN_vkGetDeviceProcAddr next);
bool is_headless(void);

// device.c
VKAPI_ATTR VkResult VKAPI_CALL CreateDevice(VkPhysicalDevice, const VkDeviceCreateInfo *,
                                            const VkAllocationCallbacks *, VkDevice *);
VKAPI_ATTR void VKAPI_CALL DestroyDevice(VkDevice, const VkAllocationCallbacks *);
Queue *queue_of(VkQueue handle);
// Whether the layer's copies and queries can run on a queue family.
bool is_instrumentable(const Device *device, uint32_t family);

// The device's maps, under its lock.
void *lookup(Device *device, const Map *map, uint64_t key);
void *remember(Device *device, Map *map, uint64_t key, void *value);
void *forget(Device *device, Map *map, uint64_t key);

// gpu_memory.c
typedef enum { MEMORY_FAST, MEMORY_READABLE } MemoryUse;
VkResult allocate_gpu_memory(Device *device, VkMemoryRequirements needs, MemoryUse use, const void *next,
                             VkDeviceMemory *memory);
bool create_gpu_buffer(Device *device, VkDeviceSize size, MemoryUse use, GpuBuffer *buffer);
void destroy_gpu_buffer(Device *device, GpuBuffer *buffer);
// For what each frame needs again, as allocating is slow. The buffer may be larger, and may hold old data.
bool borrow_gpu_buffer(Device *device, VkDeviceSize size, MemoryUse use, GpuBuffer *buffer);
void return_gpu_buffer(Device *device, GpuBuffer *buffer);
// At each frame's end. Frees the returned buffers that no recent frame has needed.
void age_spare_buffers(Device *device);
// Makes all earlier commands finish, and their writes visible, before any later one starts.
void full_barrier(Device *device, VkCommandBuffer commands);

// buffers.c
typedef struct {
  VkBuffer buffer;
  VkDeviceSize offset;
  VkDeviceSize size;
} BufferRange;
// As much of the range as one of the program's buffers holds; size 0 if none does.
BufferRange find_buffer_range(Device *device, VkDeviceAddress address, VkDeviceSize size);
bool has_device_address(Device *device, VkBuffer buffer);
// A block of the program's device memory. Handles are used again, and ids are not.
typedef struct {
  uint64_t id;
  VkDeviceSize size;
} Allocation;
// Zeros for a sparse buffer, and for one without a device address.
Allocation allocation_of(Device *device, VkBuffer buffer);

// binaries.c. Programs save pipeline binaries, and those of an instrumented pipeline would fault in any other
// run. So they come from a twin that is made of the program's own shaders. Without one, saving fails.
void remember_twin(Device *device, VkPipeline pipeline, VkPipeline twin);
void destroy_twin(Device *device, VkPipeline pipeline, const VkAllocationCallbacks *allocator);

// semaphores.c
void note_wait(Queue *queue, VkSemaphore semaphore, uint64_t value);
void note_signal(Queue *queue, VkSemaphore semaphore, uint64_t value);
// Whether submitted work waits for a signal that the program has yet to send. Waiting for it would deadlock.
bool is_stalled(Device *device);

// drain.c. Sends the host the results of finished submits.
void drain_finished(Device *device);
// The same, unless it is better left for later.
void drain_if_due(Device *device);
// Waits for the unfinished ones first, unless the device is stalled.
void drain_all(Device *device);
// Passes a result on, and tells the host if it says that the device is lost.
VkResult note_result(Device *device, VkResult result);

// submission.c. Makes recording dormant before any shader can run.
bool clear_control_block(Queue *queue);

// queues.c. Counts a frame, whether it was really presented or not.
void end_frame(Device *device);

// Releases what each file holds for a device that is being destroyed.
void release_buffers(Device *device);
void release_recordings(Device *device);
void release_submissions(Device *device);
void release_spare_buffers(Device *device);
