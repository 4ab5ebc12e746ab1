// The socket to the host, one per device. Once the host is gone or silent, every call here does nothing
// and the program runs on.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/containers.h"

typedef struct {
  pthread_mutex_t lock;
  atomic_bool alive;
  int socket;
  uint32_t pulse;
  // Messages gather here until one is urgent or there are many.
  Bytes outgoing;
  size_t message_start;
} Link;

void link_open(Link *link);
void link_close(Link *link);

// Locks the link and starts a message. One of the four calls below ends it.
Bytes *link_begin(Link *link, uint32_t type);
void link_end(Link *link);
void link_send(Link *link);
// Sends the message with `tail` as its last bytes, without copying them.
void link_send_with(Link *link, const void *tail, size_t size);
// Sends the message and waits for its reply, which lives in the arena. It is empty without a host.
Cursor link_ask(Link *link, Arena *arena);

// A message whose only field is a handle.
void link_tell(Link *link, uint32_t type, uint64_t handle);
void link_warn(Link *link, uint32_t trouble);
