#include "base/parallel.h"

#include <stdatomic.h>

#include "base/containers.h"
#include "os/os.h"

typedef struct {
  size_t count;
  void (*task)(void *, size_t);
  void *context;
  atomic_size_t next;
} Tasks;

static void run_tasks(void *argument) {
  Tasks *tasks = argument;
  for (size_t index; (index = tasks->next++) < tasks->count;) tasks->task(tasks->context, index);
}

void run_parallel(size_t count, void (*task)(void *, size_t), void *context) {
  Tasks tasks = {.count = count, .task = task, .context = context};
  if (count > 1) os_run_on_threads(MIN(count, MIN(os_processor_count(), OS_MAX_THREADS)), run_tasks, &tasks);
  else run_tasks(&tasks);
}
