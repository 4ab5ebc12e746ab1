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
#include "host/link.h"

#define ABSENT UINT32_MAX

typedef struct {
  const char *name;
  PFN_vkVoidFunction function;
} Hook;

// The conditional makes the compiler check the function against the command's type.
#define HOOK(name)                                                                                           \
  { "vk" #name, (PFN_vkVoidFunction)(1 ? name : (PFN_vk##name)0) }

// Each ends with an empty entry.
extern const Hook buffer_hooks[], build_hooks[], command_hooks[], descriptor_hooks[], binding_hooks[];
extern const Hook device_hooks[], pipeline_hooks[], recording_hooks[], semaphore_hooks[], queue_hooks[];
extern const Hook barrier_hooks[], swapchain_extra_hooks[], binary_hooks[], draw_hooks[], shader_hooks[],
    surface_hooks[], swapchain_hooks[], structure_hooks[], label_hooks[], picture_hooks[];
extern const Hook generated_hooks[], transfer_hooks[], unrecorded_hooks[], view_hooks[], swapchain_user_hooks[];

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

typedef enum { MEMORY_FAST, MEMORY_READABLE, MEMORY_USE_COUNT } MemoryUse;

typedef struct {
  GpuBuffer buffer;
  uint32_t idle_frames;
} SpareBuffer;

typedef ARRAY(SpareBuffer) SpareBuffers;
enum { SPARE_SIZE_COUNT = 13 };

typedef struct {
  VkPipeline handle;
  bool traces;
  // Its traces must record nothing.
  bool is_muted;
  // By any submit so far.
  bool was_bound;
  bool was_used;
  uint32_t workgroup_size[3];
} Pipeline;

typedef enum { CHANGE_BUILD, CHANGE_UPDATE, CHANGE_COPY } ChangeKind;

// A write to a structure. Its addresses are 0 where they are not known.
typedef struct {
  ChangeKind kind;
  VkDeviceAddress source;
  VkDeviceAddress target;
  Region inputs;
  // Some of its inputs are copied by a shader.
  bool needs_gathers;
} StructureChange;

typedef ARRAY(StructureChange) StructureChanges;

typedef struct Device Device;
typedef struct Submission Submission;
typedef struct History History;
typedef struct HeldInputs HeldInputs;

// Outermost first.
typedef struct {
  char *names[MAX_LABEL_DEPTH];
  uint32_t depth;
} LabelStack;

typedef struct {
  Device *device;
  VkQueue handle;
  uint32_t family;
  // The layer submits from any thread, so it must take over the program's duty to take turns.
  Mutex lock;
  // The device's lock guards these. The pending submits are in their order.
  ARRAY(Submission *) idle, pending;
  bool is_blocked;
  // Guards the rest, which only the program's calls on this queue touch: some queues take several at once.
  // Taken after the device's `trace_lock`, and before its `drain_lock`.
  Mutex call_lock;
  // Labels of commands last from one submit to the next.
  LabelStack own_labels, command_labels;
  // How many of its own were open at the latest submit, and still are.
  uint32_t continued_label_count;
  uint64_t latest_submit_id;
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
  VkPhysicalDevice gpu;
  DeviceFunctions vk;
  PFN_vkSetDeviceLoaderData set_loader_data;
  Link link;
  // False for a device without ray tracing, whose calls bypass the layer.
  bool hooked;
  bool has_ray_queries;
  bool has_fragment_stores;
  // Only together with ray queries.
  bool has_multiview;
  bool has_micromap_structures;
  bool has_calibration;
  bool has_shader_clock;

  VkPhysicalDeviceMemoryProperties memory;
  // Of the largest heap that is the GPU's own.
  VkDeviceSize memory_bytes;
  VkDeviceSize max_allocation_bytes;
  uint32_t group_handle_bytes;
  size_t structure_descriptor_bytes;
  VkQueueFamilyProperties *families;
  uint32_t family_count;
  uint32_t *used_families;
  uint32_t used_family_count;
  Queue *queues;
  uint32_t queue_count;
  // The layer's own, if the device had one to spare. The lock of the held inputs guards its use.
  Queue copy_queue;
  atomic_bool copy_queue_failed;

  // The block whose address is baked into shaders.
  GpuBuffer control;

  // Guards the fields from here to the next lock. It is never held while another lock is taken.
  Mutex lock;
  Map allocations, buffers, pages, pools, recordings, timelines, swapchains;
  Map pipelines, ray_modules, twins, structure_addresses, set_layouts, pipeline_layouts, templates;
  Map command_layouts, pass_view_masks;
  Map build_sizes;
  SpareBuffers spare_buffers[MEMORY_USE_COUNT][SPARE_SIZE_COUNT];
  VkDeviceSize spare_bytes;
  // In the order of their submits: the waits that no signal is on its way for, and the steps behind them.
  ARRAY(TimelineStep) blocked_steps;
  GpuBuffer spare_rays;

  Mutex gather_lock;
  Map gather_pipelines;
  VkPipelineLayout empty_layout;

  // What is kept in case a trigger fires. Each has a lock of its own, taken before the link's.
  History *history;
  HeldInputs *held_inputs;

  // Taken before `drain_lock`, for the whole of a submit that may trace: there is one control block.
  Mutex trace_lock;
  // Keeps the messages of one finished submit together. Taken before a queue's lock.
  Mutex drain_lock;
  atomic_bool drain_failed;

  atomic_uint_fast64_t next_id;
  // All the device memory that the program has allocated.
  atomic_uint_fast64_t program_bytes;
  atomic_uint pending_count;
  // Of those, the ones with a ray buffer.
  atomic_uint pending_recording_count;
  // In this frame's submits, and whether those of the next share their spans.
  atomic_uint follower_count;
  atomic_bool joins_runs;
  atomic_bool has_traced;
  // Whether the last submit that could trace rays recorded none.
  atomic_bool is_dormant;
  atomic_bool has_presented;
  // These turn on precautions that would cost other programs time or spans.
  atomic_bool has_generic_structures;
  atomic_bool suspends_passes;
  atomic_bool names_buffers;
  // A bit for each `LAYER_WARNING_*` of an unrecorded extension that has been used.
  atomic_uint told_warnings;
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
VkResult allocate_gpu_memory(Device *device, VkMemoryRequirements needs, MemoryUse use, const void *next,
                             VkDeviceMemory *memory);
bool create_gpu_buffer(Device *device, VkDeviceSize size, MemoryUse use, GpuBuffer *buffer);
void destroy_gpu_buffer(Device *device, GpuBuffer *buffer);
// For what each frame needs again, as allocating is slow. The buffer may be larger, and may hold old data.
bool borrow_gpu_buffer(Device *device, VkDeviceSize size, MemoryUse use, GpuBuffer *buffer);
void return_gpu_buffer(Device *device, GpuBuffer *buffer);
// At each frame's end. Frees the returned buffers that no recent frame has needed.
void age_spare_buffers(Device *device);
void release_spare_buffers(Device *device);
// Makes all earlier commands finish, and their writes visible, before any later one starts.
void full_barrier(Device *device, VkCommandBuffer commands);
// The same, and visible to the CPU too.
void host_barrier(Device *device, VkCommandBuffer commands);

// buffers.c
typedef struct {
  VkBuffer buffer;
  VkDeviceSize offset;
  VkDeviceSize size;
} BufferRange;
typedef struct {
  // As much as one of the program's buffers holds; size 0 if none does.
  BufferRange range;
  // Several do. The program may destroy all but the one that it means, so no command may name any.
  bool is_aliased;
} FoundRange;
FoundRange find_buffer_range(Device *device, VkDeviceAddress address, VkDeviceSize size);
// The addresses of a buffer that builds may read; size 0 for any other.
AddressRange build_input_range(Device *device, VkBuffer buffer);
void name_buffer(Device *device, VkBuffer buffer, const char *name);
// The debug name of the buffer at an address, or NULL.
const char *buffer_name_at(Device *device, Arena *arena, VkDeviceAddress address);
bool has_device_address(Device *device, VkBuffer buffer);
// A block of the program's device memory. Handles are used again, and ids are not.
typedef struct {
  uint64_t id;
  VkDeviceSize size;
} Allocation;
// A structure has been created in the buffer, so the host must hear of its end, and of its memory's. Returns
// zeros for a sparse buffer.
Allocation note_storage(Device *device, VkBuffer buffer);

// structures.c. 0 if the layer was not allowed to ask for it.
VkDeviceAddress address_of_structure(Device *device, uint64_t structure);
// To the host, the micromaps of VK_EXT_opacity_micromap are structures. Handles of two types may be equal.
#define MICROMAP_KEY(handle) ((handle) ? ~KEY(handle) : 0)

// held_inputs.c. These count the handles that name an address.
void open_structure(Device *device, VkDeviceAddress address);
void close_structure(Device *device, VkDeviceAddress address);

// views.c. The views of all its subpasses.
uint32_t view_mask_of(Device *device, VkRenderPass pass);

// shaders.c
bool concerns_rays(const uint32_t *code, size_t bytes);

// pipelines.c
Pipeline find_pipeline(Device *device, VkPipeline handle);
// Notes that a submit binds or uses the pipeline, and returns whether it is the first.
bool take_debut(Device *device, VkPipeline handle, bool is_use);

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
// Takes the result of a submit that was to signal a pending submission's fence. A failure ends the capture.
void expect_fence(Device *device, VkResult result);
// Passes a result on, and tells the host if it says that the device is lost.
VkResult note_result(Device *device, VkResult result);

// rays.c. Frees the ray buffer that is kept for the next capture, if the program may come to need its memory.
void yield_spare_rays(Device *device);
// Frees it in any case.
void release_spare_rays(Device *device);

// submission.c. Makes recording dormant before any shader can run.
bool clear_control_block(Queue *queue);

// copy_queue.c. Adds it to the queues of a new device. Returns its index in its family, or ABSENT.
uint32_t request_copy_queue(Device *device, Arena *arena, VkDeviceCreateInfo *info);

// dispatch_runs.c. At the start of each frame.
void plan_dispatch_runs(Device *device);

// pictures.c. What the images of a swapchain must allow, besides what the program asks for.
VkImageUsageFlags picture_usage(const Device *device, const VkSwapchainCreateInfoKHR *info);
void watch_swapchain(Device *device, VkSwapchainKHR swapchain, const VkSwapchainCreateInfoKHR *info,
                     PFN_vkGetSwapchainImagesKHR get_images);
void forget_swapchain(Device *device, VkSwapchainKHR swapchain);
// A stand-in's image does not share its layout with an alias, so the picture is read through the alias.
void watch_alias(Device *device, VkSwapchainKHR swapchain, uint32_t index, VkImage alias);
void forget_alias(Device *device, VkImage alias);
// Comes before each present, and does something only in a captured frame.
void send_picture(Queue *queue, const VkPresentInfoKHR *present);

// queues.c. Counts a frame, whether it was really presented or not.
void end_frame(Device *device);

History *create_history(void);
HeldInputs *create_held_inputs(void);

// Releases what each file holds for a device that is being destroyed.
void release_buffers(Device *device);
void release_gather_pipelines(Device *device);
void release_held_inputs(Device *device);
void release_history(Device *device);
void release_labels(Queue *queue);
void release_recordings(Device *device);
void release_submissions(Device *device);
