// Finds the host, puts requests to it, and notices when it has gone.

#include "host/link.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_TIMEOUT_MS = 30000 };

// Not strtol, whose symbol in recent C libraries would tie the layer to them.
static uint32_t timeout_ms(void) {
  uint32_t value = 0;
  const char *text = os_variable(VARIABLE_TIMEOUT_MS);
  for (int i = 0; text && i < 9 && text[i] >= '0' && text[i] <= '9'; i++) value = value * 10 + text[i] - '0';
  return value ? value : DEFAULT_TIMEOUT_MS;
}

// The program may change its environment later.
static const char *copy_variable(Link *link, const char *name) {
  const char *value = os_variable(name);
  return value ? arena_copy(&link->arena, value, strlen(value) + 1) : NULL;
}

static bool map_shared_file(Link *link) {
  const size_t word_bytes = SHARED_WORD_COUNT * sizeof *link->shared;
  size_t path_bytes = strlen(link->folder) + sizeof "/" SHARED_FILE;
  char *path = arena_allocate(&link->arena, path_bytes);
  snprintf(path, path_bytes, "%s/" SHARED_FILE, link->folder);
  link->shared = os_map_file(path, &link->shared_bytes);
  if (!link->shared || link->shared_bytes < word_bytes) return false;
  WireReader in = {(const uint8_t *)link->shared + word_bytes, link->shared_bytes - word_bytes, &link->arena};
  take_Settings(&in, &link->settings);
  return true;
}

void link_open(Link *link) {
  link->folder = copy_variable(link, VARIABLE_FOLDER);
  link->socket = copy_variable(link, VARIABLE_SOCKET);
  if (!link->folder || !link->socket || !map_shared_file(link)) return;
  link->segment = OS_NO_FILE;
  link->lifeline = os_connect(link->socket);
  if (link->lifeline == OS_NO_CONNECTION) return;
  link->stream = ++SHARED(link, STREAM_COUNT);
  PUT(&link->packet, OpenRequest, PROTOCOL_VERSION, link->stream);
  link->alive = os_send(link->lifeline, link->packet.items, link->packet.count);
}

void link_close(Link *link) {
  link_flush(link);
  link->alive = false;
  if (link->stream) {
    os_close_file(link->segment);
    os_disconnect(link->lifeline);
  }
  os_unmap_file(link->shared, link->shared_bytes);
  arena_free(&link->arena);
  free(link->outgoing.items);
  free(link->packet.items);
}

void link_fail(Link *link, uint32_t failure) {
  if (!atomic_exchange(&link->alive, false)) return;
  SHARED(link, FAILURE) = failure;
  fprintf(stderr, "rayscope: the capture has %s; the program runs on without it.\n",
          failure == LINK_FAILURE_SPOOL_FULL ? "no room for its temporary files" : "stopped answering");
}

// A host may take any time, as long as its heart beats.
static bool await_reply(Link *link, OsConnection connection) {
  for (uint32_t heartbeat = SHARED(link, HEARTBEAT); !os_wait_readable(connection, timeout_ms());) {
    if (heartbeat == SHARED(link, HEARTBEAT)) {
      link_fail(link, LINK_FAILURE_TIMED_OUT);
      return false;
    }
    heartbeat = SHARED(link, HEARTBEAT);
  }
  return true;
}

// With a connection for each request, the program's threads do not wait for one another's.
WireReader link_ask(Link *link, Bytes request, Arena *arena) {
  WireReader reply = {.arena = arena};
  OsConnection connection = link->alive ? os_connect(link->socket) : OS_NO_CONNECTION;
  uint32_t length = 0;
  if (connection != OS_NO_CONNECTION && os_send(connection, request.items, request.count) &&
      await_reply(link, connection) && os_receive(connection, &length, sizeof length)) {
    uint8_t *bytes = arena_allocate(arena, length);
    if (os_receive(connection, bytes, length)) reply = (WireReader){bytes, length, arena};
  }
  os_disconnect(connection);
  if (!reply.next) link_fail(link, LINK_FAILURE_HOST_GONE);
  free(request.items);
  return reply;
}

bool link_ask_flag(Link *link, Bytes request) {
  Arena arena = {0};
  WireReader reply = link_ask(link, request, &arena);
  bool answer = wire_take_u32(&reply);
  arena_free(&arena);
  return answer;
}
