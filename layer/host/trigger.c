#include "host/trigger.h"

static bool is_within(const NumberRange *ranges, uint32_t count, uint32_t value) {
  for (uint32_t i = 0; i < count; i++) {
    if (value >= ranges[i].first && value <= ranges[i].last) return true;
  }
  return false;
}

// Each source is asked, so that two requests at once make one capture.
static bool take_requests(Link *link) {
  const Settings *settings = &link->settings;
  uint32_t request_count = SHARED(link, REQUEST_COUNT);
  bool requested = atomic_exchange(&SHARED(link, SERVED_REQUEST_COUNT), request_count) != request_count;
  // Deleting the file is what acknowledges it, so that creating it again asks for another frame.
  if (*settings->trigger_path) requested |= os_remove_file(settings->trigger_path);
  if (settings->asks_each_frame) {
    Bytes request = {0};
    PUT(&request, TriggerRequest, 0);
    requested |= link_ask_flag(link, request);
  }
  return requested || SHARED(link, TRIED_FRAME_COUNT) < settings->max_tried_frames;
}

bool trigger_names_frame(const Link *link, uint32_t frame) {
  return is_within(link->settings.frames.items, link->settings.frames.count, frame);
}

bool trigger_takes_submit(Link *link, uint32_t frame, uint32_t submit, bool traces) {
  const Settings *settings = &link->settings;
  // A program that never presents stays in frame 0, and must still be able to ask.
  if (traces && SHARED(link, REQUESTED_FRAME) != frame + 1 &&
      (atomic_exchange(&SHARED(link, ASKED_FRAME), frame + 1) != frame + 1 || frame == 0) &&
      take_requests(link))
    SHARED(link, REQUESTED_FRAME) = frame + 1;
  return SHARED(link, REQUESTED_FRAME) == frame + 1 || trigger_names_frame(link, frame) ||
         is_within(settings->submits.items, settings->submits.count, submit);
}

bool trigger_takes_label(const Link *link, const char *name) {
  for (uint32_t i = 0; i < link->settings.labels.count; i++) {
    if (strcmp(link->settings.labels.items[i], name) == 0) return true;
  }
  return false;
}

bool is_timed_frame(const Link *link, uint32_t frame) {
  uint64_t captured = SHARED(link, CAPTURED_FRAME);
  return captured && frame < captured + link->settings.timing_frames;
}

void trigger_end_frame(Link *link) {
  uint32_t frame = SHARED(link, FRAME_COUNT)++;
  if (SHARED(link, REQUESTED_FRAME) != frame + 1) return;
  if (SHARED(link, PROMISING_SUBMIT_COUNT)) SHARED(link, TRIED_FRAME_COUNT) = link->settings.max_tried_frames;
  else SHARED(link, TRIED_FRAME_COUNT)++;
}
