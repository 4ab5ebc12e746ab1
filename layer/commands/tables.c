// Copies of shader binding tables. The records past a table's room stay unknown.

#include "commands/gather.h"

enum { MAX_TABLE_BYTES = 16 << 20 };

TableSource stash_table(Recording *recording, const VkStridedDeviceAddressRegionKHR *table) {
  Region records =
      stash_address(recording, PART_TABLES, table->deviceAddress, MIN(table->size, MAX_TABLE_BYTES));
  return (TableSource){table->deviceAddress, table->stride, table->size, records};
}

void stash_indirect_tables(Recording *recording, const Indirection *indirection,
                           TableSource tables[TABLE_COUNT]) {
#define WORD_OF(field) (offsetof(VkTraceRaysIndirectCommand2KHR, field) / 4)
  // Only the GPU learns their sizes, so each trace takes all of this room.
  static const struct {
    uint32_t word, room_bytes;
  } layouts[TABLE_COUNT] = {{WORD_OF(raygenShaderRecordAddress), 4 << 10},
                            {WORD_OF(missShaderBindingTableAddress), 64 << 10},
                            {WORD_OF(hitShaderBindingTableAddress), (4 << 20) - (132 << 10)},
                            {WORD_OF(callableShaderBindingTableAddress), 64 << 10}};
#undef WORD_OF
  Device *device = recording->device;
  Gathers gathers = {0};
  for (uint32_t i = 0; i < TABLE_COUNT; i++) {
    StashSpace space = reserve_stash(recording, PART_TABLES, layouts[i].room_bytes);
    tables[i] = (TableSource){.records = space.region};
    if (!space.buffer) continue;
    APPEND(gathers, (Gather){.kind = GATHER_TABLE,
                             .source = device->control.address + CONTROL_WORD_TOKENS_ADDRESS * 4,
                             .indices = indirection->at_address.address,
                             .target = space.address,
                             .condition = indirection->count_address,
                             .count = 1,
                             .index_limit = layouts[i].word,
                             .item_bytes = layouts[i].room_bytes});
  }
  if (!record_gathers(recording, PART_TABLES, gathers)) memset(tables, 0, TABLE_COUNT * sizeof *tables);
}
