// The program's transfers into buffers that builds may read. The host looks for a build that does not wait.

#include "commands/recording.h"

static AddressRange target_of(Recording *recording, VkBuffer buffer) {
  return recording->state.active ? build_input_range(recording->device, buffer) : (AddressRange){0};
}

static void note_write(Recording *recording, AddressRange buffer, VkDeviceSize offset, VkDeviceSize size) {
  if (offset < buffer.size_bytes)
    NOTE(recording, TransferCommand, {buffer.address + offset, MIN(size, buffer.size_bytes - offset)});
}

static VKAPI_ATTR void VKAPI_CALL CmdCopyBuffer(VkCommandBuffer commands, VkBuffer source, VkBuffer target,
                                                uint32_t count, const VkBufferCopy *regions) {
  Recording *recording = recording_of(commands);
  AddressRange buffer = target_of(recording, target);
  for (uint32_t i = 0; i < count; i++) note_write(recording, buffer, regions[i].dstOffset, regions[i].size);
  recording->device->vk.CmdCopyBuffer(commands, source, target, count, regions);
}

static VKAPI_ATTR void VKAPI_CALL CmdCopyBuffer2(VkCommandBuffer commands, const VkCopyBufferInfo2 *info) {
  Recording *recording = recording_of(commands);
  AddressRange buffer = target_of(recording, info->dstBuffer);
  for (uint32_t i = 0; i < info->regionCount; i++)
    note_write(recording, buffer, info->pRegions[i].dstOffset, info->pRegions[i].size);
  recording->device->vk.CmdCopyBuffer2(commands, info);
}

static VKAPI_ATTR void VKAPI_CALL CmdFillBuffer(VkCommandBuffer commands, VkBuffer target,
                                                VkDeviceSize offset, VkDeviceSize size, uint32_t word) {
  Recording *recording = recording_of(commands);
  note_write(recording, target_of(recording, target), offset, size);
  recording->device->vk.CmdFillBuffer(commands, target, offset, size, word);
}

static VKAPI_ATTR void VKAPI_CALL CmdUpdateBuffer(VkCommandBuffer commands, VkBuffer target,
                                                  VkDeviceSize offset, VkDeviceSize size, const void *data) {
  Recording *recording = recording_of(commands);
  note_write(recording, target_of(recording, target), offset, size);
  recording->device->vk.CmdUpdateBuffer(commands, target, offset, size, data);
}

const Hook transfer_hooks[] = {
    HOOK(CmdCopyBuffer), HOOK(CmdCopyBuffer2), HOOK(CmdFillBuffer), HOOK(CmdUpdateBuffer), {0}};
