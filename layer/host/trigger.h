// Decides which frames and submits are captured, from the state that all devices share. The conditions add
// up, and each may fire many times. The link must have been alive.
#pragma once

#include "host/link.h"

// Whether all of a submit is captured.
bool trigger_takes_submit(Link *link, uint32_t frame, uint32_t submit, bool traces);
// Whether a frame is sure to be captured.
bool trigger_names_frame(const Link *link, uint32_t frame);
bool trigger_takes_label(const Link *link, const char *name);
// Whether a frame is captured, or follows one that is closely enough for its times to be kept.
bool is_timed_frame(const Link *link, uint32_t frame);
void trigger_end_frame(Link *link);
