// Tells the host what descriptors hold. Only those of acceleration structures are of interest.

#include "commands/recording.h"

#define STRUCTURE_TYPE VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR

// Translation layers keep huge heaps of mutable descriptors, none of which can be a structure.
static bool holds_structures(const VkDescriptorSetLayoutCreateInfo *info, uint32_t index) {
  VkDescriptorType type = info->pBindings[index].descriptorType;
  if (type != VK_DESCRIPTOR_TYPE_MUTABLE_EXT) return type == STRUCTURE_TYPE;
  const VkMutableDescriptorTypeCreateInfoEXT *lists =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT);
  if (!lists || index >= lists->mutableDescriptorTypeListCount) return false;
  const VkMutableDescriptorTypeListEXT *list = &lists->pMutableDescriptorTypeLists[index];
  for (uint32_t i = 0; i < list->descriptorTypeCount; i++) {
    if (list->pDescriptorTypes[i] == STRUCTURE_TYPE) return true;
  }
  return false;
}

// Keeps the bindings for a layout's handle, if there are any.
static void keep_bindings(Device *device, Map *map, uint64_t key, Bytes *items) {
  if (items->count) {
    StructureBindings *bindings = allocate(sizeof *bindings + items->count);
    bindings->count = (uint32_t)(items->count / sizeof(StructureBinding));
    memcpy(bindings->items, items->items, items->count);
    free(remember(device, map, key, bindings));
  }
  free(items->items);
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateDescriptorSetLayout(VkDevice handle,
                                                                const VkDescriptorSetLayoutCreateInfo *info,
                                                                const VkAllocationCallbacks *allocator,
                                                                VkDescriptorSetLayout *layout) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateDescriptorSetLayout(handle, info, allocator, layout);
  if (result != VK_SUCCESS) return result;
  bool in_buffer = info->flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT &&
                   !(info->flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT);
  Bytes items = {0};
  for (uint32_t i = 0; i < info->bindingCount; i++) {
    const VkDescriptorSetLayoutBinding *source = &info->pBindings[i];
    if (!holds_structures(info, i) || !source->descriptorCount) continue;
    StructureBinding binding = {.binding = source->binding, .count = source->descriptorCount};
    if (in_buffer)
      device->vk.GetDescriptorSetLayoutBindingOffsetEXT(handle, *layout, source->binding, &binding.offset);
    wire_put(&items, &binding, sizeof binding);
  }
  keep_bindings(device, &device->set_layouts, KEY(*layout), &items);
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyDescriptorSetLayout(VkDevice handle, VkDescriptorSetLayout layout,
                                                             const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  free(forget(device, &device->set_layouts, KEY(layout)));
  device->vk.DestroyDescriptorSetLayout(handle, layout, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL CreatePipelineLayout(VkDevice handle,
                                                           const VkPipelineLayoutCreateInfo *info,
                                                           const VkAllocationCallbacks *allocator,
                                                           VkPipelineLayout *layout) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreatePipelineLayout(handle, info, allocator, layout);
  if (result != VK_SUCCESS) return result;
  Bytes items = {0};
  for (uint32_t set = 0; set < info->setLayoutCount; set++) {
    const StructureBindings *bindings = lookup(device, &device->set_layouts, KEY(info->pSetLayouts[set]));
    for (uint32_t i = 0; bindings && i < bindings->count; i++) {
      StructureBinding binding = bindings->items[i];
      binding.set = set;
      wire_put(&items, &binding, sizeof binding);
    }
  }
  keep_bindings(device, &device->pipeline_layouts, KEY(*layout), &items);
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyPipelineLayout(VkDevice handle, VkPipelineLayout layout,
                                                        const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  free(forget(device, &device->pipeline_layouts, KEY(layout)));
  device->vk.DestroyPipelineLayout(handle, layout, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL AllocateDescriptorSets(VkDevice handle,
                                                             const VkDescriptorSetAllocateInfo *info,
                                                             VkDescriptorSet *sets) {
  Device *device = device_of(handle);
  VkResult result = device->vk.AllocateDescriptorSets(handle, info, sets);
  for (uint32_t set = 0; result == VK_SUCCESS && set < info->descriptorSetCount; set++) {
    const StructureBindings *bindings = lookup(device, &device->set_layouts, KEY(info->pSetLayouts[set]));
    if (!bindings) continue;
    DescriptorBinding *layout = allocate(bindings->count * sizeof *layout);
    for (uint32_t i = 0; i < bindings->count; i++)
      layout[i] = (DescriptorBinding){bindings->items[i].binding, bindings->items[i].count};
    TELL(&device->link, SetAllocatedMessage, KEY(info->descriptorPool), KEY(sets[set]),
         {layout, bindings->count});
    free(layout);
  }
  return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL FreeDescriptorSets(VkDevice handle, VkDescriptorPool pool,
                                                         uint32_t count, const VkDescriptorSet *sets) {
  Device *device = device_of(handle);
  TELL(&device->link, SetsFreedMessage, {(const uint64_t *)sets, count});
  return device->vk.FreeDescriptorSets(handle, pool, count, sets);
}

static VKAPI_ATTR VkResult VKAPI_CALL ResetDescriptorPool(VkDevice handle, VkDescriptorPool pool,
                                                          VkDescriptorPoolResetFlags flags) {
  Device *device = device_of(handle);
  TELL(&device->link, PoolResetMessage, KEY(pool));
  return device->vk.ResetDescriptorPool(handle, pool, flags);
}

static VKAPI_ATTR void VKAPI_CALL DestroyDescriptorPool(VkDevice handle, VkDescriptorPool pool,
                                                        const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  TELL(&device->link, PoolResetMessage, KEY(pool));
  device->vk.DestroyDescriptorPool(handle, pool, allocator);
}

static const VkWriteDescriptorSetAccelerationStructureKHR *structures_of(const VkWriteDescriptorSet *write) {
  return chain_find(write->pNext, VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR);
}

bool writes_structures(const VkWriteDescriptorSet *write) {
  return write->descriptorType == STRUCTURE_TYPE && structures_of(write);
}

StructureWrite structure_write(const VkWriteDescriptorSet *write) {
  const uint64_t *handles = (const uint64_t *)structures_of(write)->pAccelerationStructures;
  return (StructureWrite){write->dstBinding, write->dstArrayElement, {handles, write->descriptorCount}};
}

StructureWrite template_write(Arena *arena, const VkDescriptorUpdateTemplateEntry *entry, const void *data) {
  uint64_t *handles = arena_allocate(arena, entry->descriptorCount * sizeof *handles);
  for (uint32_t i = 0; i < entry->descriptorCount; i++)
    memcpy(&handles[i], (const uint8_t *)data + entry->offset + i * entry->stride, sizeof *handles);
  return (StructureWrite){entry->dstBinding, entry->dstArrayElement, {handles, entry->descriptorCount}};
}

static VKAPI_ATTR void VKAPI_CALL UpdateDescriptorSets(VkDevice handle, uint32_t write_count,
                                                       const VkWriteDescriptorSet *writes,
                                                       uint32_t copy_count,
                                                       const VkCopyDescriptorSet *copies) {
  Device *device = device_of(handle);
  for (uint32_t i = 0; i < write_count; i++) {
    if (writes_structures(&writes[i]))
      TELL(&device->link, DescriptorWriteMessage, KEY(writes[i].dstSet), structure_write(&writes[i]));
  }
  for (uint32_t i = 0; i < copy_count; i++) {
    const VkCopyDescriptorSet *copy = &copies[i];
    TELL(&device->link, DescriptorCopyMessage, KEY(copy->srcSet), copy->srcBinding, copy->srcArrayElement,
         KEY(copy->dstSet), copy->dstBinding, copy->dstArrayElement, copy->descriptorCount);
  }
  device->vk.UpdateDescriptorSets(handle, write_count, writes, copy_count, copies);
}

static VKAPI_ATTR VkResult VKAPI_CALL
CreateDescriptorUpdateTemplate(VkDevice handle, const VkDescriptorUpdateTemplateCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDescriptorUpdateTemplate *created) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateDescriptorUpdateTemplate(handle, info, allocator, created);
  if (result != VK_SUCCESS) return result;
  Template *template =
      allocate(sizeof *template + info->descriptorUpdateEntryCount * sizeof *template->entries);
  template->point = info->pipelineBindPoint;
  for (uint32_t i = 0; i < info->descriptorUpdateEntryCount; i++) {
    const VkDescriptorUpdateTemplateEntry *entry = &info->pDescriptorUpdateEntries[i];
    if (entry->descriptorType == STRUCTURE_TYPE) template->entries[template->count++] = *entry;
  }
  free(remember(device, &device->templates, KEY(*created), template));
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyDescriptorUpdateTemplate(VkDevice handle,
                                                                  VkDescriptorUpdateTemplate template,
                                                                  const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  free(forget(device, &device->templates, KEY(template)));
  device->vk.DestroyDescriptorUpdateTemplate(handle, template, allocator);
}

static VKAPI_ATTR void VKAPI_CALL UpdateDescriptorSetWithTemplate(VkDevice handle, VkDescriptorSet set,
                                                                  VkDescriptorUpdateTemplate which,
                                                                  const void *data) {
  Device *device = device_of(handle);
  const Template *template = lookup(device, &device->templates, KEY(which));
  Arena arena = {0};
  for (uint32_t i = 0; template && i < template->count; i++)
    TELL(&device->link, DescriptorWriteMessage, KEY(set),
         template_write(&arena, &template->entries[i], data));
  arena_free(&arena);
  device->vk.UpdateDescriptorSetWithTemplate(handle, set, which, data);
}

// A descriptor's bytes are the driver's secret, but the host can know them again when it meets them in a
// buffer.
static VKAPI_ATTR void VKAPI_CALL GetDescriptorEXT(VkDevice handle, const VkDescriptorGetInfoEXT *info,
                                                   size_t size, void *descriptor) {
  Device *device = device_of(handle);
  device->vk.GetDescriptorEXT(handle, info, size, descriptor);
  if (info->type != VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR) return;
  TELL(&device->link, DescriptorEncodedMessage, info->data.accelerationStructure, {descriptor, size});
}

const Hook descriptor_hooks[] = {HOOK(CreateDescriptorSetLayout),
                                 HOOK(DestroyDescriptorSetLayout),
                                 HOOK(CreatePipelineLayout),
                                 HOOK(DestroyPipelineLayout),
                                 HOOK(AllocateDescriptorSets),
                                 HOOK(FreeDescriptorSets),
                                 HOOK(ResetDescriptorPool),
                                 HOOK(DestroyDescriptorPool),
                                 HOOK(UpdateDescriptorSets),
                                 HOOK(CreateDescriptorUpdateTemplate),
                                 HOOK(DestroyDescriptorUpdateTemplate),
                                 HOOK(UpdateDescriptorSetWithTemplate),
                                 HOOK(GetDescriptorEXT),
                                 {0}};
