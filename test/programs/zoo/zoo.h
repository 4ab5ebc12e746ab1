// The zoo: small cases of what real engines do, each with known rays. test/zoo/cases holds what a capture of
// each must contain.
//
// A launch sends one ray from (x + 0.5, y + 0.5, -z) along z. The scenes "a" to "d" hold a wall at depth 1 to
// 4 that ends at x = 2, so a ray's distance tells which TLAS it met.
#pragma once

#include "common.h"
#include "shaders.h"

#include <string.h>

// A shader finds its TLAS in one of four descriptors, which at first hold the scenes in order, or by address.
enum { A, B, C, D, SLOT_COUNT, BY_ADDRESS = SLOT_COUNT };
enum { WIDTH = 4, HEIGHT = 2, MAX_INSTANCES = 3, MAX_RESULTS = 16, RESULT_FLOATS = 8 * 8 * 3 };
enum { RAYGEN_GROUP, MISS_GROUP, HIT_GROUP, GROUP_COUNT };

#define STRUCTURES VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR
#define STYPE(name) .sType = VK_STRUCTURE_TYPE_##name

// What traces a case's rays. Cases that can use either follow the command line.
typedef enum { EITHER, BY_QUERY, BY_PIPELINE } Tracer;

typedef struct Zoo Zoo;

typedef struct {
  const char *name;
  void (*run)(Zoo *zoo);
  Tracer tracer;
  // The case makes its pipelines itself.
  bool own_pipeline;
  // Enables ray queries although a ray tracing pipeline traces.
  bool queries;
  bool presents;
  uint32_t queue_count;
  const char *extensions[3];
  void *features;
  VkPhysicalDeviceAccelerationStructureFeaturesKHR structures;
  VkPipelineCreateFlags pipeline_flags;
  VkDescriptorSetLayoutCreateFlags set_flags;
} Case;

// Each ends with an empty entry.
extern const Case barrier_cases[], binding_cases[], command_cases[], fault_cases[], frame_cases[];
extern const Case pass_cases[], pipeline_cases[], queue_cases[], structure_cases[], translation_cases[],
    unrecorded_cases[];
extern const Case argument_cases[], extension_cases[], generated_cases[], lifetime_cases[], table_cases[];
extern const Case device_cases[], predicate_cases[];

typedef struct {
  Structure tlas;
  Buffer instances;
} Scene;

// Push constants.
typedef struct {
  VkDeviceAddress results, address;
  uint32_t slot, padding;
} Arguments;

typedef void(VKAPI_PTR *Destructor)(VkDevice, void *, const VkAllocationCallbacks *);

struct Zoo {
  const Case *test;
  Tracer tracer;
  Gpu gpu;
  VkPipelineBindPoint point;
  Structure wall;
  Scene scenes[SLOT_COUNT];
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkDescriptorPool pool;
  VkDescriptorSet set;
  VkPipeline pipeline;
  BindingTable table;
  Buffer results;
  _Atomic uint32_t results_taken;
  struct {
    Destructor destroy;
    void *handle;
  } owned[128];
  _Atomic uint32_t owned_count;
};

// ---- zoo.c

Zoo *zoo_create(const Case *test, Tracer tracer);
// Prints the results that are left.
void zoo_destroy(Zoo *zoo);
// Has the object destroyed with the zoo.
#define OWN(zoo, destroy, handle) zoo_own(zoo, (PFN_vkVoidFunction)destroy, handle)
void *zoo_own(Zoo *zoo, PFN_vkVoidFunction destroy, void *handle);
Buffer zoo_own_buffer(Zoo *zoo, Buffer buffer);
// Mapped, and a copy of the data.
Buffer zoo_buffer(Zoo *zoo, const void *data, VkDeviceSize size, VkBufferUsageFlags usage);
VkDescriptorSet zoo_allocate_set(Zoo *zoo);
// The write points into `chained`.
VkWriteDescriptorSet structures_write(VkDescriptorSet set, uint32_t slot, uint32_t count,
                                      const VkAccelerationStructureKHR *handles,
                                      VkWriteDescriptorSetAccelerationStructureKHR *chained);
void zoo_write_slot(Zoo *zoo, VkDescriptorSet set, uint32_t slot, const Structure *tlas);

// ---- bindings.c

extern VkPhysicalDeviceDescriptorBufferFeaturesEXT descriptor_buffer_features;

// The fields of a case whose set lies in a descriptor buffer.
#define IN_DESCRIPTOR_BUFFER                                                                                 \
  .extensions = {VK_EXT_DESCRIPTOR_BUFFER_EXTENSION_NAME}, .features = &descriptor_buffer_features,          \
  .set_flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT

// Its slots hold the scenes d, c, b and a.
void bind_descriptor_buffer(Zoo *zoo, VkCommandBuffer commands);

// ---- lifetimes.c

// Another buffer on the same memory.
Buffer alias_of(Zoo *zoo, const Buffer *first, VkBufferUsageFlags usage);

// ---- scenes.c

extern const float WALL_CORNERS[9];

// Instance 0 is in the rays' way, and the later ones stand far aside.
VkAccelerationStructureInstanceKHR wall_instance(const Structure *blas, uint32_t index, float depth);
// Two instances of the wall. Not yet built.
Scene scene_create(Zoo *zoo, const char *name, float depth);
void scene_move(const Scene *scene, float depth);
void scene_destroy(Zoo *zoo, Scene *scene);
void scenes_create(Zoo *zoo);
void zoo_build(Zoo *zoo, VkCommandBuffer commands, const Structure *structure);

// ---- structures.c

// Rebuilds scene "a" over these at depth 5, traces it, and runs the commands.
void trace_over(Zoo *zoo, VkCommandBuffer commands, const Structure *const blases[MAX_INSTANCES]);
// Another handle on the memory of `host`, for the geometry of `model`.
Structure place_in(Zoo *zoo, const Structure *host, const Structure *model, VkDeviceSize size,
                   const char *name);
// Makes scene "a" take the instances of "c" through pointers. Not yet built.
const Structure *point_at_instances(Zoo *zoo);
Structure build_second_wall(Zoo *zoo, const char *name);

// ---- tables.c

extern VkPhysicalDeviceRayTracingMaintenance1FeaturesKHR maintenance_features;
// Shadow rays skip the closest-hit shader, so only the miss table can tell what they met.
void use_shadow_pipeline(Zoo *zoo);
VkTraceRaysIndirectCommand2KHR trace_command(const Zoo *zoo, VkExtent3D size);

// ---- tracing.c

extern const ShaderGroup USUAL_GROUPS[GROUP_COUNT];

// Makes it the pipeline that `zoo_bind` binds, and gives one for ray tracing its table.
void zoo_use_pipeline(Zoo *zoo, VkPipeline pipeline);
void zoo_use_groups(Zoo *zoo, const ShaderGroup groups[GROUP_COUNT]);
void zoo_use_usual_pipeline(Zoo *zoo);
VkPipelineCreateFlags zoo_pipeline_flags(const Zoo *zoo);
VkComputePipelineCreateInfo zoo_compute_info(Zoo *zoo, const Shader *shader);
void zoo_bind(Zoo *zoo, VkCommandBuffer commands);
// A command buffer with the pipeline and the set bound.
VkCommandBuffer zoo_begin(Zoo *zoo);
VkCommandBuffer zoo_begin_with(Zoo *zoo, VkCommandPool pool, VkCommandBufferUsageFlags flags,
                               const VkCommandBufferInheritanceInfo *secondary);
// Sets the push constants of the next launch, and returns where in `results` it will write.
VkDeviceSize zoo_aim(Zoo *zoo, VkCommandBuffer commands, uint32_t slot, VkDeviceAddress address);
void zoo_launch(Zoo *zoo, VkCommandBuffer commands, VkExtent3D size);
// These aim, launch WIDTH by HEIGHT rays and add a barrier.
void zoo_trace(Zoo *zoo, VkCommandBuffer commands, uint32_t slot);
void zoo_trace_address(Zoo *zoo, VkCommandBuffer commands, const Structure *tlas);
// A whole submit of one such trace.
void zoo_trace_now(Zoo *zoo, uint32_t slot);
// Copies with a compute shader, which disturbs the bound compute pipeline and the push constants.
void zoo_copy_on_gpu(Zoo *zoo, VkCommandBuffer commands, const Buffer *source, const Buffer *target);
// Ends the commands with a barrier for the host.
VkCommandBuffer zoo_end(VkCommandBuffer commands);
void zoo_submit(VkQueue queue, uint32_t count, const VkCommandBuffer *commands);
// Waits for the device, then prints and clears a line of distances for each launch that has run.
void zoo_report(Zoo *zoo);
