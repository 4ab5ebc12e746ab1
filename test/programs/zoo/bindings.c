// The ways in which a shader gets its TLAS. Most turn the order of the scenes round, to d, c, b, a.
#include "zoo.h"

typedef struct {
  VkAccelerationStructureKHR at[SLOT_COUNT];
} Handles;

static Handles reversed(const Zoo *zoo) {
  Handles handles;
  for (uint32_t slot = 0; slot < SLOT_COUNT; slot++) handles.at[slot] = zoo->scenes[D - slot].tlas.handle;
  return handles;
}

static void trace_slots(Zoo *zoo, VkCommandBuffer commands) {
  for (uint32_t slot = 0; slot < SLOT_COUNT; slot++) zoo_trace(zoo, commands, slot);
  commands_run(&zoo->gpu, commands);
}

static void arrays(Zoo *zoo) {
  trace_slots(zoo, zoo_begin(zoo));
}

static void address(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace_address(zoo, commands, &zoo->scenes[C].tlas);
  zoo_trace_address(zoo, commands, &zoo->scenes[A].tlas);
  commands_run(&zoo->gpu, commands);
}

static void rollover(Zoo *zoo) {
  Handles handles = reversed(zoo);
  VkWriteDescriptorSetAccelerationStructureKHR chained;
  VkWriteDescriptorSet write = structures_write(zoo->set, 1, 3, handles.at + 1, &chained);
  vkUpdateDescriptorSets(zoo->gpu.device, 1, &write, 0, NULL);
  arrays(zoo);
}

static void copies(Zoo *zoo) {
  VkDescriptorSet source = zoo->set, target = zoo->set = zoo_allocate_set(zoo);
  const VkCopyDescriptorSet swaps[] = {
      {VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, NULL, source, 1, 1, target, 0, 0, 1},
      {VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, NULL, source, 0, 0, target, 0, 1, 3},
  };
  vkUpdateDescriptorSets(zoo->gpu.device, 0, NULL, COUNT(swaps), swaps);
  zoo_write_slot(zoo, source, A, &zoo->scenes[B].tlas);
  arrays(zoo);
}

// Takes the handles from the back of an array, so that offsets matter.
static VkDescriptorUpdateTemplate create_template(Zoo *zoo, VkDescriptorUpdateTemplateType type) {
  VkDescriptorUpdateTemplateEntry entries[SLOT_COUNT];
  for (uint32_t slot = 0; slot < SLOT_COUNT; slot++) {
    size_t offset = (D - slot) * sizeof(Scene) + offsetof(Scene, tlas.handle);
    entries[slot] =
        (VkDescriptorUpdateTemplateEntry){slot / 2, slot % 2, 1, STRUCTURES, offset, sizeof(Scene)};
  }
  VkDescriptorUpdateTemplateCreateInfo info = {STYPE(DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO),
                                               .descriptorUpdateEntryCount = SLOT_COUNT,
                                               .pDescriptorUpdateEntries = entries,
                                               .templateType = type,
                                               .descriptorSetLayout = zoo->set_layout,
                                               .pipelineBindPoint = zoo->point,
                                               .pipelineLayout = zoo->layout};
  VkDescriptorUpdateTemplate created;
  CHECK(vkCreateDescriptorUpdateTemplate(zoo->gpu.device, &info, NULL, &created));
  return OWN(zoo, vkDestroyDescriptorUpdateTemplate, created);
}

static void templates(Zoo *zoo) {
  VkDescriptorUpdateTemplate template =
      create_template(zoo, VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET);
  vkUpdateDescriptorSetWithTemplate(zoo->gpu.device, zoo->set, template, zoo->scenes);
  arrays(zoo);
}

static void push_slots(Zoo *zoo, VkCommandBuffer commands, uint32_t first, uint32_t count,
                       const VkAccelerationStructureKHR *handles) {
  VkWriteDescriptorSetAccelerationStructureKHR chained;
  VkWriteDescriptorSet write = structures_write(VK_NULL_HANDLE, first, count, handles, &chained);
  EXT(&zoo->gpu, vkCmdPushDescriptorSetKHR)(commands, zoo->point, zoo->layout, 0, 1, &write);
}

static void push(Zoo *zoo) {
  Handles handles = reversed(zoo);
  VkCommandBuffer commands = zoo_begin(zoo);
  push_slots(zoo, commands, 0, SLOT_COUNT, handles.at);
  zoo_trace(zoo, commands, 0);
  push_slots(zoo, commands, 0, 1, &zoo->scenes[B].tlas.handle);
  trace_slots(zoo, commands);
}

static void push_template(Zoo *zoo) {
  VkDescriptorUpdateTemplate template =
      create_template(zoo, VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS);
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(&zoo->gpu, vkCmdPushDescriptorSetWithTemplateKHR)(commands, template, zoo->layout, 0, zoo->scenes);
  trace_slots(zoo, commands);
}

static void update_after_bind(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, 0);
  zoo_end(commands);
  for (uint32_t scene = C; scene <= D; scene++) {
    zoo_write_slot(zoo, zoo->set, 0, &zoo->scenes[scene].tlas);
    zoo_submit(zoo->gpu.queues[0], 1, &commands);
    zoo_report(zoo);
  }
}

void bind_descriptor_buffer(Zoo *zoo, VkCommandBuffer commands) {
  const Gpu *gpu = &zoo->gpu;
  VkPhysicalDeviceDescriptorBufferPropertiesEXT sizes = {
      STYPE(PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT)};
  vkGetPhysicalDeviceProperties2(
      gpu->physical, &(VkPhysicalDeviceProperties2){STYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &sizes});
  VkDeviceSize set_bytes;
  EXT(gpu, vkGetDescriptorSetLayoutSizeEXT)(gpu->device, zoo->set_layout, &set_bytes);
  VkDeviceSize set_offset = align_up(set_bytes, sizes.descriptorBufferOffsetAlignment);
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT;
  Buffer buffer =
      zoo_own_buffer(zoo, buffer_create(gpu, "descriptors", 2 * set_offset, usage, IN_HOST_MEMORY));

  for (uint32_t slot = 0; slot < SLOT_COUNT; slot++) {
    VkDeviceSize offset;
    size_t bytes = sizes.accelerationStructureDescriptorSize;
    EXT(gpu, vkGetDescriptorSetLayoutBindingOffsetEXT)(gpu->device, zoo->set_layout, slot / 2, &offset);
    VkDescriptorGetInfoEXT info = {STYPE(DESCRIPTOR_GET_INFO_EXT), .type = STRUCTURES,
                                   .data.accelerationStructure = zoo->scenes[D - slot].tlas.address};
    uint8_t *place = (uint8_t *)buffer.mapped + set_offset + offset + slot % 2 * bytes;
    EXT(gpu, vkGetDescriptorEXT)(gpu->device, &info, bytes, place);
  }
  VkDescriptorBufferBindingInfoEXT binding = {STYPE(DESCRIPTOR_BUFFER_BINDING_INFO_EXT),
                                              .address = buffer.address, .usage = usage};
  EXT(gpu, vkCmdBindDescriptorBuffersEXT)(commands, 1, &binding);
  EXT(gpu, vkCmdSetDescriptorBufferOffsetsEXT)(commands, zoo->point, zoo->layout, 0, 1, &(uint32_t){0},
                                               &set_offset);
}

static void descriptor_buffer(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  bind_descriptor_buffer(zoo, commands);
  trace_slots(zoo, commands);
}

static void function(Zoo *zoo) {
  zoo_use_groups(zoo, (ShaderGroup[]){{.general = &function_rgen}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
  arrays(zoo);
}

VkPhysicalDeviceDescriptorBufferFeaturesEXT descriptor_buffer_features = {
    STYPE(PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT), .descriptorBuffer = VK_TRUE};

#define PUSHES                                                                                               \
  .extensions = {VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME},                                                     \
  .set_flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT

const Case binding_cases[] = {
    {"descriptor-arrays", .run = arrays},
    {"tlas-by-address", .run = address},
    {"rollover-write", .run = rollover},
    {"descriptor-copies", .run = copies},
    {"descriptor-template", .run = templates},
    {"push-descriptors", push, PUSHES},
    {"push-template", push_template, PUSHES},
    {"update-after-bind", update_after_bind,
     .set_flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT},
    {"descriptor-buffer", descriptor_buffer, IN_DESCRIPTOR_BUFFER},
    {"tlas-argument", function, BY_PIPELINE, .own_pipeline = true},
    {0},
};
