// Writes messages and payloads to files, for the host to read and delete. They rarely reach the disk: the
// system's file cache is memory that two processes share, and that outlives either.

#include "host/link.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"

enum { FLUSH_BYTES = 1 << 20, MAX_INLINE_BYTES = 1 << 18, MAX_PATH_BYTES = 4096 };

typedef struct {
  char text[MAX_PATH_BYTES];
} Path;

// Payload files count as stream 0.
static Path path_of(const Link *link, uint32_t stream, uint32_t number) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%u-%u", link->folder, (unsigned)stream, (unsigned)number);
  return path;
}

static void catch_up(Link *link, uint32_t backlog_kib) {
  Bytes request = {0};
  PUT(&request, CatchUpRequest, backlog_kib);
  link_ask_flag(link, request);
}

// Keeps the spool bounded. The host counts each file and packet in whole KiB too.
static void make_room(Link *link) {
  int32_t backlog_kib = (int32_t)(SHARED(link, SPOOLED_KIB) - SHARED(link, CONSUMED_KIB));
  if (backlog_kib > (int32_t)link->settings.max_spool_kib) catch_up(link, link->settings.max_spool_kib);
}

static bool write_at(OsFile file, uint64_t offset, const uint8_t *data, size_t size) {
  return file != OS_NO_FILE && offset + size <= os_max_file_bytes() &&
         os_write_file(file, offset, data, size);
}

// Returns how many of the bytes fitted in the current segment, or 0 on failure.
static size_t append_to_segment(Link *link, const uint8_t *data, size_t size) {
  uint64_t offset = link->written_bytes % SEGMENT_BYTES;
  size = MIN(size, SEGMENT_BYTES - offset);
  if (link->segment == OS_NO_FILE)
    link->segment = os_open_file(path_of(link, link->stream, link->written_bytes / SEGMENT_BYTES).text);
  if (!write_at(link->segment, offset, data, size)) return 0;
  link->written_bytes += size;
  if (offset + size == SEGMENT_BYTES) {
    os_close_file(link->segment);
    link->segment = OS_NO_FILE;
  }
  return size;
}

// Removes what a host that is gone will never read.
static void discard_spool(Link *link) {
  uint32_t segment = (uint32_t)(link->written_bytes / SEGMENT_BYTES);
  while (os_remove_file(path_of(link, link->stream, segment).text) && segment) segment--;
  uint32_t file = SHARED(link, FILE_COUNT);
  while (file && os_remove_file(path_of(link, 0, --file).text)) continue;
}

// The link's lock is held.
static void flush(Link *link) {
  // The host never writes to the lifeline, so it has closed it.
  if (link->alive && os_wait_readable(link->lifeline, 0)) {
    link_fail(link, LINK_FAILURE_HOST_GONE);
    discard_spool(link);
  }
  if (link->alive && link->outgoing.count) {
    make_room(link);
    link->packet.count = 0;
    PUT(&link->packet, MessagesPacket, os_now_ns(), {link->outgoing.items, link->outgoing.count});
    SHARED(link, SPOOLED_KIB) += (uint32_t)(link->packet.count >> 10);
    for (size_t done = 0, added; link->alive && done < link->packet.count; done += added) {
      added = append_to_segment(link, link->packet.items + done, link->packet.count - done);
      if (added) continue;
      catch_up(link, 0);
      added = append_to_segment(link, link->packet.items + done, link->packet.count - done);
      if (!added) link_fail(link, LINK_FAILURE_SPOOL_FULL);
    }
  }
  link->outgoing.count = 0;
}

Bytes *link_begin(Link *link) {
  mutex_lock(&link->lock);
  return &link->outgoing;
}

void link_end(Link *link) {
  if (link->outgoing.count >= FLUSH_BYTES) flush(link);
  mutex_unlock(&link->lock);
}

void link_flush(Link *link) {
  mutex_lock(&link->lock);
  flush(link);
  mutex_unlock(&link->lock);
}

void link_warn(Link *link, uint32_t warning) {
  TELL(link, WarningMessage, warning);
  link_flush(link);
}

typedef struct {
  const Link *link;
  Blob bytes;
  uint32_t first_file;
  atomic_bool failed;
} PayloadFiles;

static void write_payload_file(void *context, size_t index) {
  PayloadFiles *files = context;
  size_t start = index * PAYLOAD_FILE_BYTES;
  OsFile file = os_open_file(path_of(files->link, 0, files->first_file + (uint32_t)index).text);
  if (!write_at(file, 0, (const uint8_t *)files->bytes.data + start,
                MIN(PAYLOAD_FILE_BYTES, files->bytes.size - start)))
    files->failed = true;
  os_close_file(file);
}

// One thread cannot fill new pages fast enough.
static bool write_payload_files(PayloadFiles *files, uint32_t count) {
  files->failed = false;
  run_parallel(count, write_payload_file, files);
  for (uint32_t i = 0; files->failed && i < count; i++)
    os_remove_file(path_of(files->link, 0, files->first_file + i).text);
  return !files->failed;
}

bool link_try_store(Link *link, Blob bytes, Payload *payload) {
  *payload = (Payload){0};
  if (!link->alive) return true;
  if (bytes.size <= MAX_INLINE_BYTES) {
    *payload = (Payload){.size_bytes = bytes.size, .bytes = bytes};
    return true;
  }
  // The host deletes a file only once it has had the message that names it.
  link_flush(link);
  uint32_t count = (uint32_t)(ALIGN_UP(bytes.size, PAYLOAD_FILE_BYTES) / PAYLOAD_FILE_BYTES);
  PayloadFiles files = {link, bytes, atomic_fetch_add(&SHARED(link, FILE_COUNT), count), false};
  if (!write_payload_files(&files, count)) {
    catch_up(link, 0);
    if (!write_payload_files(&files, count)) return false;
  }
  SHARED(link, SPOOLED_KIB) += (uint32_t)(bytes.size >> 10);
  *payload = (Payload){.size_bytes = bytes.size, .first_file = files.first_file};
  return true;
}

Payload link_store(Link *link, Blob bytes) {
  Payload payload;
  if (!link_try_store(link, bytes, &payload)) link_fail(link, LINK_FAILURE_SPOOL_FULL);
  return payload;
}
