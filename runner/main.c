#include "runner.h"

#include <stdio.h>
#include <stdlib.h>

#include "os/os.h"

static OsConnection host;
static Bytes request_bytes, reply_bytes;
static Arena arena;
Bytes *const reply = &reply_bytes;
Arena *const request_arena = &arena;

void check(VkResult result, const char *call) {
  if (result >= VK_SUCCESS) return;
  reply->count = 0;
  PUT(reply, FailedReply, .call = call, .result = (uint32_t)result);
  os_send(host, reply->items, reply->count);
  // A driver that has failed may hang in its exit handlers.
  _Exit(EXIT_FAILURE);
}

static void on_close(const CloseRequest *request) {
  (void)request;
  destroy_pipelines();
  destroy_staging();
  close_device();
  PUT(reply, CloseReply, 0);
}

#define ANSWER(TYPE, Type, answer)                                                                           \
  case REQUEST_##TYPE: {                                                                                     \
    Type##Request request;                                                                                   \
    take_##Type##Request(in, &request);                                                                      \
    answer(&request);                                                                                        \
    break;                                                                                                   \
  }

static void answer_request(uint32_t type, WireReader *in) {
  switch (type) {
    ANSWER(DEVICES, Devices, on_devices)
    ANSWER(OPEN, Open, on_open)
    ANSWER(ALLOCATE, Allocate, on_allocate)
    ANSWER(WRITE, Write, on_write)
    ANSWER(READ, Read, on_read)
    ANSWER(SIZES, Sizes, on_sizes)
    ANSWER(CREATE, Create, on_create)
    ANSWER(BUILD, Build, on_build)
    ANSWER(COMPACTED_SIZES, CompactedSizes, on_compacted_sizes)
    ANSWER(COMPACT, Compact, on_compact)
    ANSWER(TRACE, Trace, on_trace)
    ANSWER(DESTROY, Destroy, on_destroy)
    ANSWER(CLOSE, Close, on_close)
  default: check(VK_ERROR_UNKNOWN, "a request");
  }
}

int main(int count, char **arguments) {
  host = count == 2 ? os_connect(arguments[1]) : OS_NO_CONNECTION;
  if (host == OS_NO_CONNECTION) {
    fputs("This program is a part of `rayscope measure`, which starts it.\n", stderr);
    return EXIT_FAILURE;
  }
  for (MessageHeader header; os_receive(host, &header, sizeof header);) {
    request_bytes.items = reserve(request_bytes.items, &request_bytes.capacity, header.body_bytes, 1);
    if (!os_receive(host, request_bytes.items, header.body_bytes)) break;
    reply->count = 0;
    answer_request(header.type, &(WireReader){request_bytes.items, header.body_bytes, &arena});
    arena_free(&arena);
    arena = (Arena){0};
    if (!os_send(host, reply->items, reply->count)) break;
    if (header.type == REQUEST_CLOSE) return EXIT_SUCCESS;
  }
  // The host has given up. The system takes back what the device still holds.
  _Exit(EXIT_FAILURE);
}
