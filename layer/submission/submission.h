// The layer's part of one call to submit: command buffers of its own between the program's, which switch
// recording on and off and collect each recording's output into memory that the CPU can read.
#pragma once

#include "commands/recording.h"

// A readback starts with this, then the submission's own timestamps, then the recordings' outputs, and last
// their tables if it records rays.
typedef struct {
  // Set by the submission's last command.
  uint32_t finished;
  uint32_t ray_count;
  uint32_t padding[2];
} ReadbackHeader;

struct Submission {
  Queue *queue;
  uint64_t id;
  VkFence fence;
  VkCommandPool pool;
  ARRAY(VkCommandBuffer) buffers;
  size_t buffers_used;
  VkQueryPool timestamps;
  uint32_t timestamp_capacity;
  uint32_t timestamp_count;
  GpuBuffer readback;
  VkDeviceSize readback_bytes;
  // Only while it records rays.
  GpuBuffer rays;
  VkDeviceSize tokens_offset;
  uint32_t token_capacity;
  // Holds all its tokens once the fence is signalled. Only where the layer could not wait for a download.
  GpuBuffer late_download;
};

// One of the program's command buffers, and those of the layer to put around it.
typedef struct {
  Recording *recording;
  bool starts_batch;
  VkCommandBuffer before;
  VkCommandBuffer after;
  Placement placement;
} Step;

// Tells the host, and fills in the steps. Returns NULL where the program's commands must go out alone.
Submission *prepare_submission(Queue *queue, Step *steps, size_t count, bool traces);
// Follows the driver's answer to the submit. The queue's lock is held.
void launch_submission(Submission *submission, VkResult result);
void retire_submission(Submission *submission);

// Begins one more command buffer of the submission's, or returns NULL.
VkCommandBuffer begin_own_commands(Submission *submission);
// Ends such a command buffer and submits it with the submission's fence. The queue's lock is held.
VkResult submit_own_commands(Submission *submission, VkCommandBuffer commands);
// The same without the lock, and waits for it.
bool run_own_commands(Submission *submission, VkCommandBuffer commands);
