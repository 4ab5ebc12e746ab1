// For the program that asks for it, a clock of 36 bits like Intel's. It stands still but for a millisecond in
// each trace, and wraps in the middle of the second. Traces must be recorded in the order in which they run.
#include "mock.h"

enum { CLOCK_BITS = 36, NS_PER_TICK = 50, TRACE_TICKS = 1000000 / NS_PER_TICK };
enum { MAX_POOLS = 16, MAX_QUERIES = 256 };

bool clock_wraps;

// It holds the time, and then the timestamps of each pool.
static VkBuffer buffer;
static VkDeviceMemory memory;
static volatile uint64_t *now;
static VkQueryPool pools[MAX_POOLS];
static uint32_t pool_count, trace_count;

static uint64_t ticks_after_traces(void) {
  return ((uint64_t)trace_count * TRACE_TICKS - TRACE_TICKS * 3 / 2) & ((1ull << CLOCK_BITS) - 1);
}

void describe_clock(VkPhysicalDeviceLimits *limits, VkQueueFamilyProperties *family) {
  if (clock_wraps && limits) limits->timestampPeriod = NS_PER_TICK;
  if (clock_wraps && family) family->timestampValidBits = CLOCK_BITS;
}

void start_clock(void) {
  if (!clock_wraps) return;
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = (1 + MAX_POOLS * MAX_QUERIES) * sizeof *now,
                             .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  // Lavapipe has one type of memory.
  VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, info.size, 0};
  void *mapped;
  if (DEVICE(CreateBuffer)(the_device, &info, NULL, &buffer) ||
      DEVICE(AllocateMemory)(the_device, &allocation, NULL, &memory) ||
      DEVICE(BindBufferMemory)(the_device, buffer, memory, 0) ||
      DEVICE(MapMemory)(the_device, memory, 0, VK_WHOLE_SIZE, 0, &mapped))
    abort();
  now = mapped;
  *now = ticks_after_traces();
}

void count_trace(VkCommandBuffer commands) {
  if (!clock_wraps) return;
  trace_count++;
  DEVICE(CmdUpdateBuffer)(commands, buffer, 0, sizeof *now, &(uint64_t){ticks_after_traces()});
}

// 0 for a pool that holds no timestamps.
static VkDeviceSize offset_of(VkQueryPool pool, uint32_t query) {
  for (uint32_t i = 0; i < pool_count; i++)
    if (pools[i] == pool) return (1 + i * MAX_QUERIES + query) * sizeof *now;
  return 0;
}

static void CmdWriteTimestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool pool,
                              uint32_t query) {
  (void)stage;
  if (pool_count == MAX_POOLS || query >= MAX_QUERIES) abort();
  if (!offset_of(pool, query)) pools[pool_count++] = pool;
  DEVICE(CmdCopyBuffer)(commands, buffer, buffer, 1, &(VkBufferCopy){0, offset_of(pool, query), sizeof *now});
}

static void CmdCopyQueryPoolResults(VkCommandBuffer commands, VkQueryPool pool, uint32_t first,
                                    uint32_t count, VkBuffer target, VkDeviceSize offset, VkDeviceSize stride,
                                    VkQueryResultFlags flags) {
  VkBufferCopy copy = {offset_of(pool, first), offset, count * sizeof *now};
  if (copy.srcOffset) DEVICE(CmdCopyBuffer)(commands, buffer, target, 1, &copy);
  else DEVICE(CmdCopyQueryPoolResults)(commands, pool, first, count, target, offset, stride, flags);
}

static VkResult GetCalibratedTimestampsEXT(VkDevice device, uint32_t count,
                                           const VkCalibratedTimestampInfoEXT *clocks, uint64_t *readings,
                                           uint64_t *deviation) {
  VkResult result = DEVICE(GetCalibratedTimestampsEXT)(device, count, clocks, readings, deviation);
  for (uint32_t i = 0; i < count; i++)
    if (clocks[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT) readings[i] = *now;
  return result;
}

const Hook clock_hooks[] = {
    HOOK(CmdWriteTimestamp), HOOK(CmdCopyQueryPoolResults), HOOK(GetCalibratedTimestampsEXT), {0}};
