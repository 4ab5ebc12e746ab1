// Binding tables of unusual sizes and sources.
#include "zoo.h"

VkPhysicalDeviceRayTracingMaintenance1FeaturesKHR maintenance_features = {
    STYPE(PHYSICAL_DEVICE_RAY_TRACING_MAINTENANCE_1_FEATURES_KHR), .rayTracingMaintenance1 = VK_TRUE,
    .rayTracingPipelineTraceRaysIndirect2 = VK_TRUE};

void use_shadow_pipeline(Zoo *zoo) {
  zoo_use_groups(zoo, (ShaderGroup[]){{.general = &shadow_rgen}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
}

VkTraceRaysIndirectCommand2KHR trace_command(const Zoo *zoo, VkExtent3D size) {
  VkStridedDeviceAddressRegionKHR raygen = zoo->table.raygen, miss = zoo->table.miss, hit = zoo->table.hit;
  return (VkTraceRaysIndirectCommand2KHR){
      raygen.deviceAddress, raygen.size,           miss.deviceAddress, miss.size,
      miss.stride,          hit.deviceAddress,     hit.size,           hit.stride,
      .width = size.width,  .height = size.height, .depth = size.depth};
}

// Every record for which there is room names the group.
static VkStridedDeviceAddressRegionKHR table_of(Zoo *zoo, uint32_t group, VkDeviceSize stride,
                                                VkDeviceSize size) {
  const Gpu *gpu = &zoo->gpu;
  const uint32_t alignment = gpu->ray_tracing.shaderGroupBaseAlignment,
                 handle_bytes = gpu->ray_tracing.shaderGroupHandleSize;
  Buffer buffer =
      zoo_own_buffer(zoo, buffer_create(gpu, NULL, size + alignment,
                                        VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR, IN_HOST_MEMORY));
  VkDeviceAddress address = align_up(buffer.address, alignment);
  char *records = memset((char *)buffer.mapped + (address - buffer.address), 0, size);
  CHECK(EXT(gpu, vkGetRayTracingShaderGroupHandlesKHR)(gpu->device, zoo->pipeline, group, 1, handle_bytes,
                                                       records));
  for (VkDeviceSize at = stride; at + handle_bytes <= size; at += stride)
    memcpy(records + at, records, handle_bytes);
  return (VkStridedDeviceAddressRegionKHR){address, stride, size};
}

static void padded_table(Zoo *zoo) {
  use_shadow_pipeline(zoo);
  zoo->table.miss = table_of(zoo, MISS_GROUP, 64, 64 + 16);
  zoo_trace_now(zoo, A);
}

static void huge_table(Zoo *zoo) {
  use_shadow_pipeline(zoo);
  zoo->table.miss = table_of(zoo, MISS_GROUP, 4096, 17 << 20);
  zoo_trace_now(zoo, A);
}

// An empty launch follows, whose tables must not be read.
static void indirect_tables(Zoo *zoo) {
  use_shadow_pipeline(zoo);
  zoo->table.hit = table_of(zoo, HIT_GROUP, 64, 1000 * 64);
  VkTraceRaysIndirectCommand2KHR traces[] = {trace_command(zoo, (VkExtent3D){WIDTH, HEIGHT, 1}),
                                             trace_command(zoo, (VkExtent3D){0, 1, 1})};
  traces[1].callableShaderBindingTableAddress = traces[1].callableShaderBindingTableSize = 4096;
  Buffer arguments = zoo_buffer(zoo, traces, sizeof traces, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
  VkCommandBuffer commands = zoo_begin(zoo);
  for (uint32_t i = 0; i < COUNT(traces); i++) {
    zoo_aim(zoo, commands, A, 0);
    EXT(&zoo->gpu, vkCmdTraceRaysIndirect2KHR)(commands, arguments.address + i * sizeof *traces);
  }
  commands_run(&zoo->gpu, commands);
}

// The wall's instance names the record after the table's only one. That matters only if it is not opaque.
static void short_hit_table(Zoo *zoo, VkGeometryInstanceFlagsKHR flags) {
  use_shadow_pipeline(zoo);
  zoo->table.hit = table_of(zoo, HIT_GROUP, 64, 2 * 64);
  zoo->table.hit.size = 64;
  VkAccelerationStructureInstanceKHR *wall = zoo->scenes[A].instances.mapped;
  wall->instanceShaderBindingTableRecordOffset = 1;
  wall->flags = flags & 0xff;
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  zoo_trace(zoo, commands, A);
  commands_run(&zoo->gpu, commands);
}

static void short_hit_table_shadow(Zoo *zoo) {
  short_hit_table(zoo, VK_GEOMETRY_INSTANCE_FORCE_NO_OPAQUE_BIT_KHR);
}

static void short_hit_table_opaque(Zoo *zoo) {
  short_hit_table(zoo, 0);
}

const Case table_cases[] = {
    {"padded-table", padded_table, BY_PIPELINE, .own_pipeline = true},
    {"huge-table", huge_table, BY_PIPELINE, .own_pipeline = true},
    {"indirect-tables", indirect_tables, BY_PIPELINE, .own_pipeline = true,
     .extensions = {VK_KHR_RAY_TRACING_MAINTENANCE_1_EXTENSION_NAME}, .features = &maintenance_features},
    {"short-hit-table-shadow", short_hit_table_shadow, BY_PIPELINE, .own_pipeline = true},
    {"short-hit-table-opaque", short_hit_table_opaque, BY_PIPELINE, .own_pipeline = true},
    {0},
};
