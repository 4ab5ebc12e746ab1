// What the layer adds to one of the program's command buffers.
//
// The inserted commands copy into the recording's own memory, its stash, and write its own timestamps.
// After each execution, `collect` moves both elsewhere, so that a reused command buffer loses nothing.
// A recording's output is its stash followed by its timestamps, and its commands refer to places in that.
// Binding tables are large and matter only to recorded rays, so they have a second stash, which is seldom
// collected.
#pragma once

#include "layer.h"

enum { MAX_SETS = 32, MAX_DESCRIPTOR_BUFFERS = 32, MAX_STRUCTURE_BINDINGS = 8, BIND_POINT_COUNT = 3 };

// A binding that can hold acceleration structures.
typedef struct {
  uint32_t set;
  uint32_t binding;
  uint32_t count;
  // From the start of its set in a descriptor buffer; once bound, a device address.
  VkDeviceSize offset;
} StructureBinding;

typedef struct {
  uint32_t count;
  StructureBinding items[];
} StructureBindings;

typedef struct {
  VkPipeline pipeline;
  bool traces;
  // Whether the host knows that draws of the open pass have used this state.
  bool is_noted;
  uint8_t sources[MAX_SETS];
  VkDescriptorSet sets[MAX_SETS];
  StructureBinding in_buffers[MAX_STRUCTURE_BINDINGS];
  uint32_t in_buffer_count;
} BindPoint;

// What `vkBeginCommandBuffer` clears.
typedef struct {
  // False where the layer adds nothing: on transfer queues, in protected memory, without a host.
  bool active;
  // Inside a render pass, or between the parts of a suspended one, where nothing may be inserted.
  bool in_pass;
  bool pass_suspends;
  bool pass_traces;
  bool traces;
  uint32_t timestamp_count;
  uint32_t size_query_count;
  // By `PIPELINE_TYPE_*`.
  BindPoint points[BIND_POINT_COUNT];
  VkDeviceAddress descriptor_buffers[MAX_DESCRIPTOR_BUFFERS];
  VkShaderEXT compute_shader;
} RecordingState;

typedef struct {
  GpuBuffer memory;
  // Its place in the output.
  VkDeviceSize start;
  VkDeviceSize used;
} StashBlock;

typedef struct {
  ARRAY(StashBlock) blocks;
  VkDeviceSize bytes;
} Stash;

typedef ARRAY(VkQueryPool) QueryPools;

typedef struct Pool Pool;
typedef struct Recording Recording;

// A copy that was due inside a render pass, and that `collect` makes instead.
typedef struct {
  // Its place in the output.
  VkDeviceSize offset;
  // It is either the output of this, or the range.
  const Recording *secondary;
  BufferRange range;
} LateCopy;

struct Recording {
  Device *device;
  Pool *pool;
  VkCommandBuffer handle;
  bool is_secondary;
  RecordingState state;
  Bytes commands;
  Stash stash;
  Stash tables;
  QueryPools timestamp_pools;
  QueryPools size_pools;
  ARRAY(VkPipeline) own_pipelines;
  ARRAY(LateCopy) late_copies;
};

// A stretch of a recording's output. Its size is 0 where there was nothing to copy from or no memory.
typedef struct {
  VkDeviceSize offset;
  VkDeviceSize size;
} Region;

// Where one execution's output and tables go.
typedef struct {
  Region output;
  Region tables;
} Placement;

// Room in the stash, as the GPU sees it and as the host will.
typedef struct {
  Region region;
  VkBuffer buffer;
  VkDeviceSize offset;
  VkDeviceAddress address;
} StashSpace;

// recording.c
Recording *recording_of(VkCommandBuffer handle);
// Starts a command in the recording's list.
Bytes *begin_command(Recording *recording, uint32_t type);

// stash.c
// Returns the timestamp's number, or ABSENT where none can be written.
uint32_t write_timestamp(Recording *recording);
StashSpace reserve_stash(Recording *recording, VkDeviceSize size);
// The caller puts barriers round these copies.
Region stash_range(Recording *recording, BufferRange range);
Region stash_address(Recording *recording, VkDeviceAddress address, VkDeviceSize size);
Region stash_table(Recording *recording, VkDeviceAddress address, VkDeviceSize size);
// These two put their own barriers round their copies.
Placement stash_secondary(Recording *recording, const Recording *secondary);
Region stash_compacted_size(Recording *recording, VkAccelerationStructureKHR structure);
void put_region(Bytes *out, Region region);
VkDeviceSize output_bytes(const Recording *recording);
// Records the copy of a recording's output into a buffer. The caller puts barriers around it.
void collect(const Recording *recording, VkCommandBuffer commands, VkBuffer target, VkDeviceSize offset);
void collect_stash(const Device *device, const Stash *stash, VkCommandBuffer commands, VkBuffer target,
                   VkDeviceSize offset);
// The command that tells the host that a recording ran, and where its output went.
void put_execution(Bytes *out, const Recording *recording, Placement placement);
// Keeps its query pools for the next recording, unless `everything` is set.
void release_stash(Recording *recording, bool everything);

// bindings.c. It copies from descriptor buffers, so outside a render pass the caller adds barriers.
void put_bindings(Recording *recording, uint32_t pipeline_type);

// descriptors.c
typedef struct {
  VkPipelineBindPoint point;
  uint32_t count;
  // Only the entries that hold acceleration structures.
  VkDescriptorUpdateTemplateEntry entries[];
} Template;
// Each puts a binding, a first element and a list of structures.
void put_template_entry(Bytes *out, const VkDescriptorUpdateTemplateEntry *entry, const void *data);
void put_structure_write(Bytes *out, const VkWriteDescriptorSet *write);
bool writes_structures(const VkWriteDescriptorSet *write);

// barriers.c
#define ALL_STAGES VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT
void put_barrier(Bytes *out, VkPipelineStageFlags2 source, VkPipelineStageFlags2 target);

// gather.c. Follows an array of instance pointers on the GPU.
Region stash_pointed_instances(Recording *recording, VkDeviceAddress pointers, uint32_t count);

struct Pool {
  uint32_t family;
  bool is_protected;
  Map recordings;
};
