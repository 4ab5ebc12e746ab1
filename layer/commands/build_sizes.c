// What a build needs of memory. Drivers take microseconds to say, and a game asks the same in every frame.

#include "commands/build_inputs.h"

enum { MAX_KNOWN_SIZES = 1 << 16 };

static uint64_t mix(uint64_t hash, uint64_t value) {
  hash = HASH(hash ^ value);
  return hash ^ hash >> 32;
}

// A hash of all that the sizes follow from. 0 where an extension may add to that.
static uint64_t shape_of(const VkAccelerationStructureBuildGeometryInfoKHR *info, const uint32_t *counts) {
  if (info->pNext || !counts) return 0;
  uint64_t hash = mix(mix(mix(1, info->type), info->flags), info->geometryCount);
  for (uint32_t i = 0; i < info->geometryCount; i++) {
    const VkAccelerationStructureGeometryKHR *geometry =
        info->pGeometries ? &info->pGeometries[i] : info->ppGeometries[i];
    // Each kind of data starts like this one.
    const VkAccelerationStructureGeometryTrianglesDataKHR *data = &geometry->geometry.triangles;
    if (geometry->pNext || data->pNext) return 0;
    hash = mix(mix(mix(hash, geometry->geometryType), geometry->flags), counts[i]);
    if (geometry->geometryType != VK_GEOMETRY_TYPE_TRIANGLES_KHR) continue;
    hash = mix(mix(mix(hash, data->vertexFormat), data->maxVertex), data->indexType);
    hash = mix(hash, data->transformData.deviceAddress != 0);
  }
  return hash;
}

VkAccelerationStructureBuildSizesInfoKHR
build_sizes(Device *device, const VkAccelerationStructureBuildGeometryInfoKHR *info, const uint32_t *counts) {
  VkAccelerationStructureBuildSizesInfoKHR sizes = {
      .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
  uint64_t shape = shape_of(info, counts);
  mutex_lock(&device->lock);
  const VkAccelerationStructureBuildSizesInfoKHR *known = map_get(&device->build_sizes, shape);
  if (known) sizes = *known;
  mutex_unlock(&device->lock);
  if (known) return sizes;

  device->vk.GetAccelerationStructureBuildSizesKHR(
      device->handle, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, info, counts, &sizes);
  if (!shape) return sizes;
  mutex_lock(&device->lock);
  if (device->build_sizes.count == MAX_KNOWN_SIZES) map_free(&device->build_sizes, free);
  free(map_put(&device->build_sizes, shape, memcpy(allocate(sizeof sizes), &sizes, sizeof sizes)));
  mutex_unlock(&device->lock);
  return sizes;
}
