// What the layer adds to one of the program's command buffers.
//
// The inserted commands copy into the recording's own memory, its stashes, and write its own timestamps.
// After each execution, `collect` moves both elsewhere, so that a reused command buffer loses nothing.
#pragma once

#include "layer.h"

enum { MAX_SETS = 32, MAX_DESCRIPTOR_BUFFERS = 32, MAX_STRUCTURE_BINDINGS = 8, BIND_POINT_COUNT = 3 };
enum { CACHED_PIPELINE_BITS = 4 };

// What a recording leaves behind has three parts, since each is needed at other times.
typedef enum {
  // Small copies, followed by the timestamps. Kept for the frames that are timed.
  PART_OUTPUT,
  // Binding tables, which matter only to recorded rays.
  PART_TABLES,
  // What builds read. Kept until their structures are built again.
  PART_INPUTS,
  PART_COUNT
} Part;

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
  Pipeline pipeline;
  // Whether the host knows that draws of the open pass have used this state.
  bool is_noted;
  uint8_t sources[MAX_SETS];
  VkDescriptorSet sets[MAX_SETS];
  StructureBinding in_buffers[MAX_STRUCTURE_BINDINGS];
  uint32_t in_buffer_count;
} BindPoint;

// What a submit must know of its commands without reading them.
typedef struct {
  bool traces;
  bool has_labels;
  bool queries_sizes;
  // The commands that build or copy structures.
  uint32_t batch_count;
  // The dispatches that follow another in a run.
  uint32_t follower_count;
  // Of the dispatches that may trace: all that the resolution scale keeps, and the most in one trace command.
  uint64_t launch_count;
  uint64_t max_trace_launches;
} Summary;

// Compute dispatches that cannot trace, with no barrier, label or other timed work between them.
typedef struct {
  bool is_open;
  DispatchRunCommand command;
} DispatchRun;

// How the active conditional rendering was begun: in one way or the other.
typedef struct {
  VkConditionalRenderingBeginInfoEXT in_buffer;
  VkConditionalRenderingBeginInfo2EXT at_address;
} Predicate;

static inline bool is_set(const Predicate *predicate) {
  return predicate->in_buffer.buffer || predicate->at_address.addressRange.address;
}

// What `vkBeginCommandBuffer` clears.
typedef struct {
  // False where the layer adds nothing: on transfer queues, in protected memory, without a host.
  bool active;
  // Inside a render pass, or between the parts of a suspended one, where nothing may be inserted.
  bool in_pass;
  bool has_pass;
  bool pass_suspends;
  bool pass_traces;
  VkRect2D pass_area;
  uint32_t pass_view_mask;
  Summary summary;
  DispatchRun run;
  // The latest list of binds among the commands.
  struct {
    size_t start, end;
    uint32_t type, count;
  } binds;
  uint32_t timestamp_count;
  uint32_t size_query_count;
  // By `PIPELINE_TYPE_*`.
  BindPoint points[BIND_POINT_COUNT];
  // Spares most binds the device's lock.
  Pipeline cached_pipelines[1 << CACHED_PIPELINE_BITS];
  VkDeviceAddress descriptor_buffers[MAX_DESCRIPTOR_BUFFERS];
  VkShaderEXT compute_shader;
  Predicate predicate;
  // A secondary buffer that may run under its caller's predicate, which it cannot pause.
  bool may_inherit_predicate;
  // The parts that its gathers write to, or those of its secondaries.
  bool has_gathers[PART_COUNT];
} RecordingState;

typedef struct {
  GpuBuffer memory;
  // Its place in its part.
  VkDeviceSize start;
  VkDeviceSize used;
} StashBlock;

typedef struct {
  ARRAY(StashBlock) blocks;
  VkDeviceSize bytes;
} Stash;

typedef ARRAY(VkQueryPool) QueryPools;

// Where the parts of one execution go, within those of a submit or of a primary command buffer.
typedef struct {
  Region parts[PART_COUNT];
} Placement;

// The same for the GPU. A part without a buffer is left out.
typedef struct {
  BufferRange parts[PART_COUNT];
} Destination;

typedef struct Pool Pool;
typedef struct Recording Recording;

// A copy that was due inside a render pass, and that `collect` makes instead.
typedef struct {
  Placement placement;
  // It is either all of this, or the range. Its buffer is looked up then, as an alias may have gone.
  const Recording *secondary;
  AddressRange range;
} LateCopy;

// A bind, or a use, of a pipeline that no submit had made when it was recorded.
typedef struct {
  VkPipeline pipeline;
  bool is_use;
} Debut;

struct Recording {
  Device *device;
  Pool *pool;
  VkCommandBuffer handle;
  bool is_secondary;
  RecordingState state;
  Bytes commands;
  Stash stashes[PART_COUNT];
  QueryPools timestamp_pools;
  QueryPools size_pools;
  ARRAY(LateCopy) late_copies;
  ARRAY(Debut) debuts;
  StructureChanges changes;
};

// Room in a stash, as the GPU sees it and as the host will.
typedef struct {
  Region region;
  VkBuffer buffer;
  VkDeviceSize offset;
  VkDeviceAddress address;
} StashSpace;

// Notes a command, as in NOTE(recording, StackSizeCommand, bytes).
#define NOTE(recording, Type, ...) PUT(&(recording)->commands, Type, __VA_ARGS__)

// recording.c
typedef struct {
  VkCommandBuffer handle;
  uint64_t generation;
  Recording *recording;
} FoundRecording;

// Rises whenever a handle stops naming its recording.
extern atomic_uint_fast64_t recording_generation;
extern _Thread_local FoundRecording latest_recording;
Recording *find_recording(VkCommandBuffer handle);

// A thread records one command buffer at a time, and most of its commands need no lock to find it.
static inline Recording *recording_of(VkCommandBuffer handle) {
  uint64_t generation = recording_generation;
  FoundRecording latest = latest_recording;
  return latest.handle == handle && latest.generation == generation ? latest.recording
                                                                    : find_recording(handle);
}

// A command buffer without a pass of its own leaves a suspended one as it is.
static inline bool is_in_pass_after(const Recording *recording, bool was_in_pass) {
  return recording->state.has_pass ? recording->state.in_pass : was_in_pass;
}

void add_summary(Summary *total, const Summary *part);
// Appends one execution of a recording to the commands and changes of what runs it.
void put_execution(Bytes *commands, StructureChanges *changes, const Recording *recording,
                   Placement placement);

// stash.c
// Returns the timestamp's number, or ABSENT where none can be written.
uint32_t write_timestamp(Recording *recording);
StashSpace reserve_stash(Recording *recording, Part part, VkDeviceSize size);
// The caller puts barriers around these copies. Only the second can be due inside a render pass.
Region stash_range(Recording *recording, Part part, BufferRange range);
Region stash_address(Recording *recording, Part part, VkDeviceAddress address, VkDeviceSize size);
// These two put their own barriers around their copies.
Placement stash_secondary(Recording *recording, const Recording *secondary);
Region stash_compacted_size(Recording *recording, VkAccelerationStructureKHR structure);
VkDeviceSize part_bytes(const Recording *recording, Part part);
// Records the copy of what a recording has left behind. The caller puts barriers around it.
void collect(const Recording *recording, VkCommandBuffer commands, Destination destination);
// Keeps its query pools for the next recording, unless `everything` is set.
void release_stash(Recording *recording, bool everything);

// dispatch_runs.c. A run starts after a dispatch that ended at this timestamp.
void open_dispatch_run(Recording *recording, uint32_t begin);
// Returns whether the compute dispatch that is about to be recorded needs no span of its own.
bool join_dispatch_run(Recording *recording);
// Comes before whatever the dispatches so far do not overlap with. Each timestamp does it too.
void end_dispatch_run(Recording *recording);

// commands.c. Where the numbers of a dispatch lie, if the GPU reads them.
typedef struct {
  // One or the other.
  BufferRange in_buffer;
  AddressRange at_address;
  // Generated commands have one set of them for each sequence, this far apart.
  uint32_t stride;
  VkDeviceAddress count_address;
} Indirection;
// These two go around a generated dispatch.
DispatchCommand start_generated(Recording *recording, uint32_t pipeline_type, uint32_t launch);
void finish_generated(Recording *recording, DispatchCommand command, Indirection indirection);

// draws.c. Unless `chooses_pipelines` is set, only a bound pipeline that traces makes it count.
void note_draw(Recording *recording, bool chooses_pipelines);

// tables.c. The caller puts barriers around these copies.
enum { TABLE_COUNT = 4 };
TableSource stash_table(Recording *recording, const VkStridedDeviceAddressRegionKHR *table);
// Only their regions are known, as the rest is in the VkTraceRaysIndirectCommand2KHR.
void stash_indirect_tables(Recording *recording, const Indirection *indirection,
                           TableSource tables[TABLE_COUNT]);

// bindings.c. It copies from descriptor buffers, so outside a render pass the caller adds barriers.
void note_bindings(Recording *recording, uint32_t pipeline_type);
// Work is about to run with the bound pipeline.
void note_pipeline_use(Recording *recording, uint32_t pipeline_type);

// descriptors.c
typedef struct {
  VkPipelineBindPoint point;
  uint32_t count;
  // Only the entries that hold acceleration structures.
  VkDescriptorUpdateTemplateEntry entries[];
} Template;
bool writes_structures(const VkWriteDescriptorSet *write);
// These two may refer to their arguments.
StructureWrite structure_write(const VkWriteDescriptorSet *write);
StructureWrite template_write(Arena *arena, const VkDescriptorUpdateTemplateEntry *entry, const void *data);

#define ALL_STAGES VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT

struct Pool {
  uint32_t family;
  bool is_protected;
  Map recordings;
};
