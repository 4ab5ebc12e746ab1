#include "common.h"

#include <stdlib.h>
#include <string.h>

static void write_records(const Gpu *gpu, VkPipeline pipeline, Records list, uint8_t *out,
                          VkDeviceSize stride) {
  uint32_t handle_bytes = gpu->ray_tracing.shaderGroupHandleSize;
  for (uint32_t i = 0; i < list.count; i++, out += stride) {
    const Record *record = &list.records[i];
    if (record->group == NULL_GROUP) continue;
    CHECK(EXT(gpu, vkGetRayTracingShaderGroupHandlesKHR)(gpu->device, pipeline, record->group, 1,
                                                         handle_bytes, out));
    memcpy(out + handle_bytes, &record->data, sizeof record->data);
  }
}

BindingTable binding_table_create(const Gpu *gpu, VkPipeline pipeline, const BindingTableLayout *layout) {
  BindingTable table = {0};
  const Records lists[] = {
      {&(Record){layout->raygen_group, 0}, 1}, layout->miss, layout->hit, layout->callable};
  VkStridedDeviceAddressRegionKHR *regions[] = {&table.raygen, &table.miss, &table.hit, &table.callable};
  VkDeviceSize alignment = gpu->ray_tracing.shaderGroupBaseAlignment;
  VkDeviceSize stride = align_up(gpu->ray_tracing.shaderGroupHandleSize + sizeof(uint32_t),
                                 gpu->ray_tracing.shaderGroupHandleAlignment);

  VkDeviceSize size = 0;
  for (uint32_t i = 0; i < COUNT(lists); i++) size += lists[i].count * stride + alignment;
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  table.buffer = buffer_create(gpu, "binding table", size, usage, IN_DEVICE_MEMORY);

  uint8_t *bytes = allocate_zeroed(size, 1);
  VkDeviceAddress next = table.buffer.address;
  for (uint32_t i = 0; i < COUNT(lists); i++) {
    if (lists[i].count == 0) continue;
    *regions[i] =
        (VkStridedDeviceAddressRegionKHR){align_up(next, alignment), stride, lists[i].count * stride};
    write_records(gpu, pipeline, lists[i], bytes + (regions[i]->deviceAddress - table.buffer.address),
                  stride);
    next = regions[i]->deviceAddress + regions[i]->size;
  }
  VkCommandBuffer commands = commands_begin(gpu);
  vkCmdUpdateBuffer(commands, table.buffer.handle, 0, size, bytes);
  commands_run(gpu, commands);
  free(bytes);
  return table;
}

void trace_rays(const Gpu *gpu, VkCommandBuffer commands, const BindingTable *table, VkExtent3D size) {
  EXT(gpu, vkCmdTraceRaysKHR)(commands, &table->raygen, &table->miss, &table->hit, &table->callable,
                              size.width, size.height, size.depth);
}
