// Push constants and descriptors would disturb the program's, so the shader finds its jobs by an address that
// is spelled in the y and z of its workgroups. The bits that do not fit there are compiled in.

#include "commands/gather.h"

#include "generated/gather.h"

// gather.comp has the same numbers. Every device takes workgroup numbers of 15 bits.
enum { ALIGNMENT_BITS = 8, AXIS_BITS = 15, LOW_BITS = ALIGNMENT_BITS + 2 * AXIS_BITS };
// A workgroup does one job, and a dispatch as many as vkCmdUpdateBuffer takes.
enum { ITEMS_PER_JOB = 4096, JOBS_PER_DISPATCH = 65536 / sizeof(Gather) };

static VkPipeline create_pipeline(Device *device, uint32_t high_bits) {
  VkSpecializationInfo constants = {1, &(VkSpecializationMapEntry){0, 0, 4}, 4, &high_bits};
  VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = sizeof gather_code,
                                   .pCode = gather_code};
  VkPipelineLayoutCreateInfo no_bindings = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
  if (!device->empty_layout && device->vk.CreatePipelineLayout(device->handle, &no_bindings, NULL,
                                                               &device->empty_layout) != VK_SUCCESS)
    device->empty_layout = VK_NULL_HANDLE;
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = device->empty_layout,
  };
  VkPipeline pipeline = VK_NULL_HANDLE;
  if (info.layout &&
      device->vk.CreateShaderModule(device->handle, &code, NULL, &info.stage.module) == VK_SUCCESS) {
    device->vk.CreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, &pipeline);
    device->vk.DestroyShaderModule(device->handle, info.stage.module, NULL);
  }
  return pipeline;
}

static VkPipeline pipeline_for(Device *device, VkDeviceAddress jobs) {
  uint32_t high_bits = (uint32_t)(jobs >> LOW_BITS);
  mutex_lock(&device->gather_lock);
  VkPipeline pipeline = map_get(&device->gather_pipelines, high_bits + 1);
  if (!pipeline && (pipeline = create_pipeline(device, high_bits)))
    map_put(&device->gather_pipelines, high_bits + 1, pipeline);
  mutex_unlock(&device->gather_lock);
  return pipeline;
}

void release_gather_pipelines(Device *device) {
  Map *pipelines = &device->gather_pipelines;
  for (size_t i = 0; i < pipelines->capacity; i++) {
    if (pipelines->entries[i].key)
      device->vk.DestroyPipeline(device->handle, pipelines->entries[i].value, NULL);
  }
  map_free(pipelines, NULL);
  if (device->empty_layout) device->vk.DestroyPipelineLayout(device->handle, device->empty_layout, NULL);
}

static bool dispatch_jobs(Recording *recording, const Gather *jobs, uint32_t count) {
  Device *device = recording->device;
  const VkDeviceSize alignment = 1 << ALIGNMENT_BITS, bytes = count * sizeof *jobs;
  StashSpace space = reserve_stash(recording, PART_INPUTS, bytes + alignment);
  VkDeviceAddress address = ALIGN_UP(space.address, alignment);
  VkPipeline pipeline = space.buffer ? pipeline_for(device, address) : VK_NULL_HANDLE;
  if (!pipeline) return false;
  device->vk.CmdUpdateBuffer(recording->handle, space.buffer, space.offset + (address - space.address), bytes,
                             jobs);
  full_barrier(device, recording->handle);
  const uint32_t mask = (1 << AXIS_BITS) - 1;
  device->vk.CmdBindPipeline(recording->handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  device->vk.CmdDispatchBase(recording->handle, 0, address >> ALIGNMENT_BITS & mask,
                             address >> (ALIGNMENT_BITS + AXIS_BITS) & mask, count, 1, 1);
  return true;
}

static void restore_compute_state(const Recording *recording) {
  const DeviceFunctions *vk = &recording->device->vk;
  const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  VkPipeline bound = recording->state.points[PIPELINE_TYPE_COMPUTE].pipeline.handle;
  if (bound) vk->CmdBindPipeline(recording->handle, VK_PIPELINE_BIND_POINT_COMPUTE, bound);
  else if (recording->state.compute_shader)
    vk->CmdBindShadersEXT(recording->handle, 1, &stage, &recording->state.compute_shader);
}

void plan_range(Gathers *gathers, VkDeviceAddress source, VkDeviceSize size, VkDeviceAddress target) {
  enum { BYTES_PER_JOB = 1 << 15 };
  for (VkDeviceSize at = 0; at < size; at += BYTES_PER_JOB) {
    APPEND(*gathers, (Gather){.kind = GATHER_RANGE,
                              .source = source + at,
                              .target = target + at,
                              .count = 1,
                              .item_bytes = (uint32_t)MIN(size - at, BYTES_PER_JOB)});
  }
}

static void resume_predicate(const Recording *recording) {
  const DeviceFunctions *vk = &recording->device->vk;
  const Predicate *predicate = &recording->state.predicate;
  if (predicate->in_buffer.buffer)
    vk->CmdBeginConditionalRenderingEXT(recording->handle, &predicate->in_buffer);
  else vk->CmdBeginConditionalRendering2EXT(recording->handle, &predicate->at_address);
}

bool record_gathers(Recording *recording, Part part, Gathers gathers) {
  Gathers jobs = {0};
  for (size_t i = 0; i < gathers.count; i++) {
    for (Gather rest = gathers.items[i]; rest.count;) {
      Gather job = rest;
      job.count = MIN(rest.count, ITEMS_PER_JOB);
      APPEND(jobs, job);
      rest.count -= job.count;
      rest.indices += job.count * job.index_bytes;
      rest.target += job.count * ALIGN_UP(job.item_bytes, 4);
    }
  }
  // The program's predicate could skip these dispatches.
  bool pauses_predicate = jobs.count && is_set(&recording->state.predicate);
  if (pauses_predicate) recording->device->vk.CmdEndConditionalRenderingEXT(recording->handle);
  recording->state.has_gathers[part] |= jobs.count > 0;
  bool recorded = true;
  for (size_t first = 0; recorded && first < jobs.count; first += JOBS_PER_DISPATCH)
    recorded = dispatch_jobs(recording, jobs.items + first, MIN(JOBS_PER_DISPATCH, jobs.count - first));
  if (jobs.count) restore_compute_state(recording);
  if (pauses_predicate) resume_predicate(recording);
  free(jobs.items);
  free(gathers.items);
  return recorded;
}
