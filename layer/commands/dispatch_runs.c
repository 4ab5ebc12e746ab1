// Compute dispatches with no barrier between them overlap on the GPU, and a timestamp on each makes them take
// turns: thousands of small ones then run twenty times as long. So where a frame has that many, those that
// follow the first of a run share one span. Dispatches that may trace always have their own.

#include "commands/recording.h"

#include "host/trigger.h"

// Up to so many followers in a frame are worth their timestamps.
enum { MAX_TIMED_FOLLOWERS = 256 };

void plan_dispatch_runs(Device *device) {
  Link *link = &device->link;
  bool is_dense = atomic_exchange(&device->follower_count, 0) > MAX_TIMED_FOLLOWERS;
  // The times of a captured frame are disturbed anyway.
  device->joins_runs = is_dense && link->alive && !trigger_names_frame(link, SHARED(link, FRAME_COUNT));
}

void open_dispatch_run(Recording *recording, uint32_t begin) {
  recording->state.run = (DispatchRun){.is_open = begin != ABSENT, .command.begin = begin};
}

bool join_dispatch_run(Recording *recording) {
  DispatchRun *run = &recording->state.run;
  const Pipeline *pipeline = &recording->state.points[PIPELINE_TYPE_COMPUTE].pipeline;
  if (!run->is_open || pipeline->traces) return false;
  recording->state.summary.follower_count++;
  // A pipeline's first use is marked on a span of its own.
  if (!recording->device->joins_runs || !pipeline->was_used) return false;
  bool is_uniform = run->command.count++ == 0 || run->command.pipeline == KEY(pipeline->handle);
  run->command.pipeline = is_uniform ? KEY(pipeline->handle) : 0;
  return true;
}

void end_dispatch_run(Recording *recording) {
  DispatchRunCommand command = recording->state.run.command;
  recording->state.run = (DispatchRun){0};
  if (!command.count) return;
  command.end = write_timestamp(recording);
  put_DispatchRunCommand(&recording->commands, &command);
}
