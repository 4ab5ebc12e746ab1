// Conditional rendering, which skips the layer's dispatches as it does the program's.
#include "zoo.h"

#include "../../../layer/base/newer.h"

static const VkCommandBufferInheritanceConditionalRenderingInfoEXT INHERITS = {
    STYPE(COMMAND_BUFFER_INHERITANCE_CONDITIONAL_RENDERING_INFO_EXT), .conditionalRenderingEnable = VK_TRUE};
static const VkCommandBufferInheritanceInfo SECONDARY = {STYPE(COMMAND_BUFFER_INHERITANCE_INFO),
                                                         .pNext = &INHERITS};

static Buffer predicate_of(Zoo *zoo, uint32_t value) {
  return zoo_buffer(zoo, &value, sizeof value, VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT);
}

static VkCommandBuffer begin_under(Zoo *zoo, Buffer predicate) {
  VkConditionalRenderingBeginInfoEXT condition = {STYPE(CONDITIONAL_RENDERING_BEGIN_INFO_EXT),
                                                  .buffer = predicate.handle};
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(&zoo->gpu, vkCmdBeginConditionalRenderingEXT)(commands, &condition);
  return commands;
}

// A false predicate skips the dispatch, and not the build.
static void build_and_skip(Zoo *zoo, VkCommandBuffer commands) {
  zoo_build(zoo, commands, point_at_instances(zoo));
  zoo_trace(zoo, commands, B);
  EXT(&zoo->gpu, vkCmdEndConditionalRenderingEXT)(commands);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

static void predicated(Zoo *zoo) {
  build_and_skip(zoo, begin_under(zoo, predicate_of(zoo, 0)));
}

static void by_address(Zoo *zoo) {
  VkConditionalRenderingBeginInfo2EXT condition = {.sType = 1000318012,
                                                   .addressRange = {predicate_of(zoo, 1).address, 4},
                                                   .flags = VK_CONDITIONAL_RENDERING_INVERTED_BIT_EXT};
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(&zoo->gpu, vkCmdBeginConditionalRendering2EXT)(commands, &condition);
  build_and_skip(zoo, commands);
}

static void build_in_secondary(Zoo *zoo, VkCommandBuffer commands, const Structure *structure) {
  VkCommandBuffer secondary = zoo_begin_with(zoo, zoo->gpu.pool, 0, &SECONDARY);
  zoo_build(zoo, secondary, structure);
  vkCmdExecuteCommands(commands, 1, (VkCommandBuffer[]){zoo_end(secondary)});
}

// Many small inputs, and few vertices out of a pool: elsewhere, the layer would gather both.
static void inherited(Zoo *zoo) {
  enum { POOL_VERTICES = 1000 };
  struct {
    VkTransformMatrixKHR transform;
    float corners[POOL_VERTICES * 3];
    uint32_t indices[3];
  } data = {.transform.matrix = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}, .indices = {0, 1, 2}};
  memcpy(data.corners, WALL_CORNERS, sizeof WALL_CORNERS);
  VkDeviceAddress base = zoo_buffer(zoo, &data, sizeof data, BUILD_INPUT).address;
  VkDeviceAddress corners = base + sizeof data.transform;
  Geometry walls[MAX_GEOMETRIES];
  for (uint32_t i = 0; i < COUNT(walls); i++) {
    walls[i] = triangle_geometry(corners, POOL_VERTICES, corners + sizeof data.corners, 1);
    walls[i].info.geometry.triangles.transformData.deviceAddress = base;
  }
  Structure pooled = structure_create(&zoo->gpu, "pooled", 0, walls, COUNT(walls));
  VkCommandBuffer commands = begin_under(zoo, predicate_of(zoo, 0));
  build_in_secondary(zoo, commands, &pooled);
  EXT(&zoo->gpu, vkCmdEndConditionalRenderingEXT)(commands);
  zoo_bind(zoo, commands);
  trace_over(zoo, commands, (const Structure *[]){&zoo->wall, &pooled, &zoo->wall});
  structure_destroy(&zoo->gpu, &pooled);
}

// Only a shader can follow pointers. The second build could inherit a predicate, but runs under none.
static void inherited_pointers(Zoo *zoo) {
  const Structure *tlas = point_at_instances(zoo);
  VkCommandBuffer commands = begin_under(zoo, predicate_of(zoo, 0));
  build_in_secondary(zoo, commands, tlas);
  EXT(&zoo->gpu, vkCmdEndConditionalRenderingEXT)(commands);
  build_in_secondary(zoo, commands, tlas);
  zoo_bind(zoo, commands);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

// The arguments lie in aliased memory, and name the tables. The trace runs once, and is then skipped.
static void inherited_trace(Zoo *zoo) {
  const VkBufferUsageFlags usage = VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
  VkTraceRaysIndirectCommand2KHR trace = trace_command(zoo, (VkExtent3D){WIDTH, HEIGHT, 1});
  Buffer arguments = zoo_buffer(zoo, &trace, sizeof trace, usage), predicate = predicate_of(zoo, 1);
  OWN(zoo, vkDestroyBuffer, alias_of(zoo, &arguments, usage).handle);
  VkCommandBuffer secondary = zoo_begin_with(zoo, zoo->gpu.pool, 0, &SECONDARY);
  zoo_aim(zoo, secondary, B, 0);
  EXT(&zoo->gpu, vkCmdTraceRaysIndirect2KHR)(secondary, arguments.address);
  zoo_end(secondary);
  for (int run = 0; run < 2; run++) {
    VkCommandBuffer commands = begin_under(zoo, predicate);
    vkCmdExecuteCommands(commands, 1, &secondary);
    EXT(&zoo->gpu, vkCmdEndConditionalRenderingEXT)(commands);
    commands_run(&zoo->gpu, commands);
    *(uint32_t *)predicate.mapped = 0;
  }
}

#define FEATURES(...)                                                                                        \
  .features = &(VkPhysicalDeviceConditionalRenderingFeaturesEXT) {                                           \
    STYPE(PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT), .conditionalRendering = VK_TRUE, __VA_ARGS__  \
  }
#define INHERITED .inheritedConditionalRendering = VK_TRUE
#define EXTENSIONS(...) .extensions = {VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME, __VA_ARGS__}

const Case predicate_cases[] = {
    {"predicated", predicated, BY_QUERY, EXTENSIONS(), FEATURES()},
    {"predicated-by-address", by_address, BY_QUERY, EXTENSIONS("VK_KHR_device_address_commands"), FEATURES()},
    {"predicate-inherited", inherited, BY_QUERY, EXTENSIONS(), FEATURES(INHERITED)},
    {"predicate-inherited-pointers", inherited_pointers, BY_QUERY, EXTENSIONS(), FEATURES(INHERITED)},
    {"predicate-inherited-trace", inherited_trace, BY_PIPELINE,
     EXTENSIONS(VK_KHR_RAY_TRACING_MAINTENANCE_1_EXTENSION_NAME),
     FEATURES(INHERITED, .pNext = &maintenance_features)},
    {0},
};
