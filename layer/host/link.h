// A device's way to the host. src/vulkan/protocol/messages.ts describes it. Once the host is gone or silent,
// every call here does nothing and the program runs on.
#pragma once

#include <stdatomic.h>

#include "generated/protocol.h"
#include "os/os.h"

typedef struct {
  atomic_bool alive;
  // These stay valid until `link_close`, if the link was ever alive.
  atomic_uint *shared;
  size_t shared_bytes;
  Settings settings;
  const char *folder;
  const char *socket;
  Arena arena;
  uint32_t stream;
  OsConnection lifeline;

  // Guards the rest. Only the device's own lock may be taken inside it.
  Mutex lock;
  // Messages gather here until one is urgent or there are many.
  Bytes outgoing;
  Bytes packet;
  OsFile segment;
  uint64_t written_bytes;
} Link;

// One of the words that all devices and the host share, as in SHARED(link, FRAME_COUNT).
#define SHARED(link, name) ((link)->shared[SHARED_WORD_##name])

// link.c
void link_open(Link *link);
void link_close(Link *link);
// Stops following the program, for a `LINK_FAILURE_*`.
void link_fail(Link *link, uint32_t failure);
// Frees the request, and waits for its reply, which lives in the arena. It is empty without a host.
WireReader link_ask(Link *link, Bytes request, Arena *arena);
// The same for a reply that is a flag, or nothing.
bool link_ask_flag(Link *link, Bytes request);

// spool.c. Messages go between these two, which lock the link.
Bytes *link_begin(Link *link);
void link_end(Link *link);
// Puts the messages so far where a crash cannot lose them.
void link_flush(Link *link);
void link_warn(Link *link, uint32_t warning);
// Makes bytes fit for a message, which must follow. It may refer to them. Returns false without room.
bool link_try_store(Link *link, Blob bytes, Payload *payload);
// The same, but the link fails without room.
Payload link_store(Link *link, Blob bytes);

#define TELL(link, Type, ...)                                                                                \
  do {                                                                                                       \
    Type told = {__VA_ARGS__};                                                                               \
    put_##Type(link_begin(link), &told);                                                                     \
    link_end(link);                                                                                          \
  } while (0)
