// The commands and timestamps of the latest frames, undecoded. Nearly all are overwritten unread; those
// before a captured frame go to the host when the trigger fires.

#include "host/trigger.h"
#include "submission/submission.h"

// Bounds a program that never presents, whose one frame may grow without end.
enum { MAX_HISTORY_BYTES = 256 << 20, MAX_PIECE_BYTES = 4 << 20 };

// Messages of one frame.
typedef struct {
  uint32_t frame;
  Bytes messages;
} Piece;

struct History {
  Mutex lock;
  // Oldest first.
  ARRAY(Piece) pieces;
  size_t bytes;
  // Memory that is already paged in.
  Bytes spare;
  // The latest frame that lost a piece for lack of room, plus 1.
  uint32_t overflowed_frame;
};

History *create_history(void) {
  return allocate(sizeof(History));
}

static void drop_oldest(History *history) {
  Piece *pieces = history->pieces.items;
  history->bytes -= pieces->messages.count;
  free(history->spare.items);
  history->spare = pieces->messages;
  history->spare.count = 0;
  memmove(pieces, pieces + 1, --history->pieces.count * sizeof *pieces);
}

void release_history(Device *device) {
  History *history = device->history;
  while (history->pieces.count) drop_oldest(history);
  free(history->spare.items);
  free(history->pieces.items);
  free(history);
}

// The history's lock is held. Any device may have captured.
static void send_due_pieces(History *history, Link *link) {
  uint64_t captured = SHARED(link, CAPTURED_FRAME), reach = link->settings.timing_frames;
  if (history->overflowed_frame && is_timed_frame(link, history->overflowed_frame - 1)) {
    if (history->overflowed_frame + reach >= captured) link_warn(link, LAYER_WARNING_TIMES_DROPPED);
    history->overflowed_frame = 0;
  }
  for (; history->pieces.count && is_timed_frame(link, history->pieces.items->frame); drop_oldest(history)) {
    const Piece *piece = history->pieces.items;
    if (piece->frame + 1 + reach < captured) continue;
    wire_put(link_begin(link), piece->messages.items, piece->messages.count);
    link_end(link);
  }
}

void send_history(Device *device) {
  mutex_lock(&device->history->lock);
  send_due_pieces(device->history, &device->link);
  mutex_unlock(&device->history->lock);
}

// Locks the history, and returns where a message of the frame goes.
static Bytes *begin_entry(Device *device, uint32_t frame) {
  History *history = device->history;
  mutex_lock(&history->lock);
  uint64_t reach = device->link.settings.timing_frames;
  while (history->pieces.count && history->pieces.items->frame + reach < frame) drop_oldest(history);
  for (; history->bytes > MAX_HISTORY_BYTES; drop_oldest(history))
    history->overflowed_frame = history->pieces.items->frame + 1;
  Piece *last = history->pieces.count ? &history->pieces.items[history->pieces.count - 1] : NULL;
  if (!last || last->frame != frame || last->messages.count > MAX_PIECE_BYTES) {
    APPEND(history->pieces, (Piece){frame, history->spare});
    history->spare = (Bytes){0};
    last = &history->pieces.items[history->pieces.count - 1];
  }
  history->bytes -= last->messages.count;
  return &last->messages;
}

static void end_entry(Device *device, const Bytes *messages) {
  History *history = device->history;
  history->bytes += messages->count;
  send_due_pieces(history, &device->link);
  mutex_unlock(&history->lock);
}

void record_times(Device *device, const TimesMessage *times) {
  Bytes *out = begin_entry(device, times->frame);
  put_TimesMessage(out, times);
  end_entry(device, out);
}

void record_labels_end(Device *device, const QueueLabelsEndMessage *end) {
  Bytes *out = begin_entry(device, end->frame);
  put_QueueLabelsEndMessage(out, end);
  end_entry(device, out);
}
