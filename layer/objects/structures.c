// The lives of acceleration structures and micromaps.

#include "layer.h"

static void report_structure(Device *device, VkAccelerationStructureKHR structure,
                             VkAccelerationStructureTypeKHR type, VkDeviceSize size, FoundRange storage,
                             bool has_address) {
  VkAccelerationStructureDeviceAddressInfoKHR which = {
      VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR, NULL, structure};
  VkDeviceAddress address =
      has_address ? device->vk.GetAccelerationStructureDeviceAddressKHR(device->handle, &which) : 0;
  Allocation allocation = note_storage(device, storage.range.buffer);
  if (type == VK_ACCELERATION_STRUCTURE_TYPE_GENERIC_KHR) device->has_generic_structures = true;
  if (address) {
    remember(device, &device->structure_addresses, KEY(structure), (void *)(uintptr_t)address);
    open_structure(device, address);
  }
  TELL(&device->link, StructureCreatedMessage, KEY(structure), address, size, type, allocation.id,
       allocation.size, storage.is_aliased ? 0 : KEY(storage.range.buffer));
}

VkDeviceAddress address_of_structure(Device *device, uint64_t structure) {
  return KEY(lookup(device, &device->structure_addresses, structure));
}

static VKAPI_ATTR VkResult VKAPI_CALL
CreateAccelerationStructureKHR(VkDevice handle, const VkAccelerationStructureCreateInfoKHR *info,
                               const VkAllocationCallbacks *allocator, VkAccelerationStructureKHR *created) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateAccelerationStructureKHR(handle, info, allocator, created);
  if (result == VK_SUCCESS)
    report_structure(device, *created, info->type, info->size, (FoundRange){.range.buffer = info->buffer},
                     has_device_address(device, info->buffer));
  return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL
CreateAccelerationStructure2KHR(VkDevice handle, const VkAccelerationStructureCreateInfo2KHR *info,
                                const VkAllocationCallbacks *allocator, VkAccelerationStructureKHR *created) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateAccelerationStructure2KHR(handle, info, allocator, created);
  FoundRange storage = find_buffer_range(device, info->addressRange.address, 1);
  if (result == VK_SUCCESS)
    report_structure(device, *created, info->type, info->addressRange.size, storage, true);
  return result;
}

// Drivers answer even where the buffer lacks the usage that would let the layer ask.
static VKAPI_ATTR VkDeviceAddress VKAPI_CALL GetAccelerationStructureDeviceAddressKHR(
    VkDevice handle, const VkAccelerationStructureDeviceAddressInfoKHR *info) {
  Device *device = device_of(handle);
  VkDeviceAddress address = device->vk.GetAccelerationStructureDeviceAddressKHR(handle, info);
  if (!address_of_structure(device, KEY(info->accelerationStructure)))
    TELL(&device->link, StructureAddressMessage, KEY(info->accelerationStructure), address);
  return address;
}

static VKAPI_ATTR void VKAPI_CALL DestroyAccelerationStructureKHR(VkDevice handle,
                                                                  VkAccelerationStructureKHR structure,
                                                                  const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  // The host must hear of the work that used it first.
  drain_finished(device);
  TELL(&device->link, StructureDestroyedMessage, KEY(structure));
  VkDeviceAddress address = KEY(forget(device, &device->structure_addresses, KEY(structure)));
  if (address) close_structure(device, address);
  device->vk.DestroyAccelerationStructureKHR(handle, structure, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateMicromapEXT(VkDevice handle, const VkMicromapCreateInfoEXT *info,
                                                        const VkAllocationCallbacks *allocator,
                                                        VkMicromapEXT *created) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateMicromapEXT(handle, info, allocator, created);
  if (result != VK_SUCCESS) return result;
  Allocation allocation = note_storage(device, info->buffer);
  TELL(&device->link, StructureCreatedMessage, MICROMAP_KEY(*created), 0, info->size,
       VK_ACCELERATION_STRUCTURE_TYPE_OPACITY_MICROMAP_KHR, allocation.id, allocation.size,
       KEY(info->buffer));
  return result;
}

static VKAPI_ATTR void VKAPI_CALL DestroyMicromapEXT(VkDevice handle, VkMicromapEXT micromap,
                                                     const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  drain_finished(device);
  TELL(&device->link, StructureDestroyedMessage, MICROMAP_KEY(micromap));
  device->vk.DestroyMicromapEXT(handle, micromap, allocator);
}

const Hook structure_hooks[] = {HOOK(CreateMicromapEXT),
                                HOOK(DestroyMicromapEXT),
                                HOOK(CreateAccelerationStructureKHR),
                                HOOK(CreateAccelerationStructure2KHR),
                                HOOK(DestroyAccelerationStructureKHR),
                                HOOK(GetAccelerationStructureDeviceAddressKHR),
                                {0}};
