#define _GNU_SOURCE
#include "host/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "generated/protocol.h"

enum { DEFAULT_TIMEOUT_MS = 30000, FLUSH_BYTES = 1 << 16, SOCKET_BUFFER_BYTES = 4 << 20 };

// Not strtol, whose symbol in recent C libraries would tie the layer to them.
static long timeout_ms(void) {
  long value = 0;
  const char *text = getenv(VARIABLE_TIMEOUT_MS);
  for (int i = 0; text && i < 9 && text[i] >= '0' && text[i] <= '9'; i++) value = value * 10 + text[i] - '0';
  return value ? value : DEFAULT_TIMEOUT_MS;
}

void link_open(Link *link) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const char *path = getenv(VARIABLE_SOCKET);
  if (!path || strlen(path) >= sizeof address.sun_path) return;
  strcpy(address.sun_path, path);
  link->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (link->socket < 0) return;

  struct timeval timeout = {timeout_ms() / 1000, timeout_ms() % 1000 * 1000};
  int buffer_bytes = SOCKET_BUFFER_BYTES;
  setsockopt(link->socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  setsockopt(link->socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(link->socket, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  link->alive = connect(link->socket, (struct sockaddr *)&address, sizeof address) == 0;
  if (!link->alive) close(link->socket);
}

// A host that is too busy to read or to answer keeps changing a file.
static bool has_pulse(Link *link) {
  const char *path = getenv(VARIABLE_PULSE);
  int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return false;
  uint32_t before = link->pulse;
  bool changed = read(file, &link->pulse, sizeof link->pulse) > 0 && link->pulse != before;
  close(file);
  return changed;
}

// Counts a finished part of a transfer, or gives the host up.
static size_t progress(Link *link, ssize_t result) {
  if (result > 0) return (size_t)result;
  if (result < 0 && (errno == EINTR || (errno == EAGAIN && has_pulse(link)))) return 0;
  fputs("rayscope: the capture has stopped answering; the program runs on without it.\n", stderr);
  link->alive = false;
  close(link->socket);
  return 0;
}

static void send_all(Link *link, const uint8_t *data, size_t size) {
  for (size_t done = 0; link->alive && done < size;) {
    done += progress(link, send(link->socket, data + done, size - done, MSG_NOSIGNAL));
  }
}

static void receive_all(Link *link, void *data, size_t size) {
  for (size_t done = 0; link->alive && done < size;) {
    done += progress(link, recv(link->socket, (uint8_t *)data + done, size - done, 0));
  }
}

static void flush(Link *link) {
  send_all(link, link->outgoing.items, link->outgoing.count);
  link->outgoing.count = 0;
}

void link_close(Link *link) {
  pthread_mutex_lock(&link->lock);
  flush(link);
  if (link->alive) close(link->socket);
  link->alive = false;
  free(link->outgoing.items);
  link->outgoing = (Bytes){0};
  pthread_mutex_unlock(&link->lock);
}

Bytes *link_begin(Link *link, uint32_t type) {
  pthread_mutex_lock(&link->lock);
  put_u32(&link->outgoing, type);
  put_u32(&link->outgoing, 0);
  link->message_start = link->outgoing.count;
  return &link->outgoing;
}

static void set_length(Link *link, size_t tail_bytes) {
  uint32_t length = (uint32_t)(link->outgoing.count - link->message_start + tail_bytes);
  memcpy(link->outgoing.items + link->message_start - sizeof length, &length, sizeof length);
}

void link_end(Link *link) {
  set_length(link, 0);
  if (link->outgoing.count >= FLUSH_BYTES) flush(link);
  pthread_mutex_unlock(&link->lock);
}

void link_send(Link *link) {
  link_send_with(link, NULL, 0);
}

void link_send_with(Link *link, const void *tail, size_t size) {
  set_length(link, size);
  flush(link);
  send_all(link, tail, size);
  pthread_mutex_unlock(&link->lock);
}

Cursor link_ask(Link *link, Arena *arena) {
  set_length(link, 0);
  flush(link);
  uint32_t length = 0;
  receive_all(link, &length, sizeof length);
  uint8_t *reply = arena_allocate(arena, link->alive ? length : 0);
  receive_all(link, reply, length);
  Cursor cursor = {reply, link->alive ? length : 0};
  pthread_mutex_unlock(&link->lock);
  return cursor;
}

void link_tell(Link *link, uint32_t type, uint64_t handle) {
  put_u64(link_begin(link, type), handle);
  link_end(link);
}

void link_warn(Link *link, uint32_t trouble) {
  put_u32(link_begin(link, MESSAGE_WARNING), trouble);
  link_send(link);
}
