// The debug labels that are open on a queue. The host hears of few submits, so each names those that it
// starts in.

#include "host/trigger.h"
#include "submission/submission.h"

static void push_label(LabelStack *stack, const char *name) {
  if (stack->depth == MAX_LABEL_DEPTH) {
    free(stack->names[0]);
    memmove(stack->names, stack->names + 1, --stack->depth * sizeof *stack->names);
  }
  if (!name) name = "";
  stack->names[stack->depth++] = strcpy(allocate(strlen(name) + 1), name);
}

static void pop_label(LabelStack *stack) {
  if (stack->depth) free(stack->names[--stack->depth]);
}

void release_labels(Queue *queue) {
  while (queue->own_labels.depth) pop_label(&queue->own_labels);
  while (queue->command_labels.depth) pop_label(&queue->command_labels);
}

void put_open_labels(Bytes *commands, Queue *queue) {
  for (uint32_t i = 0; i < queue->own_labels.depth; i++)
    PUT(commands, OpenLabelCommand, queue->own_labels.names[i], .of_queue = true,
        i < queue->continued_label_count);
  queue->continued_label_count = queue->own_labels.depth;
  for (uint32_t i = 0; i < queue->command_labels.depth; i++)
    PUT(commands, OpenLabelCommand, queue->command_labels.names[i], .of_queue = false);
}

static bool holds_wanted_label(const Link *link, const LabelStack *stack) {
  for (uint32_t i = 0; link->settings.labels.count && i < stack->depth; i++) {
    if (trigger_takes_label(link, stack->names[i])) return true;
  }
  return false;
}

bool follow_labels(const Submission *submission) {
  Queue *queue = submission->queue;
  const Link *link = &queue->device->link;
  LabelStack *stack = &queue->command_labels;
  bool traces = submission->summary.traces, is_taken = traces && holds_wanted_label(link, &queue->own_labels);
  if (!submission->summary.has_labels) return is_taken || (traces && holds_wanted_label(link, stack));
  Arena arena = {0};
  bool in_wanted_label = false;
  WireMessage command;
  for (Blob rest = BLOB_OF(submission->commands); wire_next_message(&rest, &command);) {
    if (command.type == COMMAND_LABEL_BEGIN) {
      LabelBeginCommand label;
      take_LabelBeginCommand(&(WireReader){command.body.data, command.body.size, &arena}, &label);
      push_label(stack, label.name);
    } else if (command.type == COMMAND_LABEL_END) {
      pop_label(stack);
    } else if (command.type == COMMAND_DISPATCH) {
      in_wanted_label = holds_wanted_label(link, stack);
    } else if (command.type == COMMAND_TRACING) {
      is_taken |= in_wanted_label;
    }
  }
  arena_free(&arena);
  return is_taken;
}

static VKAPI_ATTR void VKAPI_CALL QueueBeginDebugUtilsLabelEXT(VkQueue handle,
                                                               const VkDebugUtilsLabelEXT *label) {
  Queue *queue = lock_queue(handle);
  queue->device->vk.QueueBeginDebugUtilsLabelEXT(handle, label);
  mutex_unlock(&queue->lock);
  mutex_lock(&queue->call_lock);
  push_label(&queue->own_labels, label->pLabelName);
  mutex_unlock(&queue->call_lock);
}

// The label's span ends with the last submit that was made in it, which may have yet to finish.
static VKAPI_ATTR void VKAPI_CALL QueueEndDebugUtilsLabelEXT(VkQueue handle) {
  Queue *queue = lock_queue(handle);
  Device *device = queue->device;
  device->vk.QueueEndDebugUtilsLabelEXT(handle);
  mutex_unlock(&queue->lock);
  mutex_lock(&queue->call_lock);
  pop_label(&queue->own_labels);
  uint32_t depth = queue->own_labels.depth;
  queue->continued_label_count = MIN(queue->continued_label_count, depth);
  mutex_unlock(&queue->call_lock);

  mutex_lock(&device->lock);
  Submission *last = queue->pending.count ? queue->pending.items[queue->pending.count - 1] : NULL;
  if (last) last->label_depth = MIN(last->label_depth, depth);
  mutex_unlock(&device->lock);
  if (!last && device->link.alive)
    record_labels_end(device,
                      &(QueueLabelsEndMessage){KEY(handle), SHARED(&device->link, FRAME_COUNT), depth});
}

static VKAPI_ATTR void VKAPI_CALL QueueInsertDebugUtilsLabelEXT(VkQueue handle,
                                                                const VkDebugUtilsLabelEXT *label) {
  Queue *queue = lock_queue(handle);
  queue->device->vk.QueueInsertDebugUtilsLabelEXT(handle, label);
  mutex_unlock(&queue->lock);
}

const Hook label_hooks[] = {HOOK(QueueBeginDebugUtilsLabelEXT),
                            HOOK(QueueEndDebugUtilsLabelEXT),
                            HOOK(QueueInsertDebugUtilsLabelEXT),
                            {0}};
