// What the code generated from a protocol's declaration is made of. src/model/wire.ts has the byte layout.
#pragma once

#include <string.h>

#include "base/containers.h"

// Appends a message, as in PUT(out, PresentMessage, .frame = 7). The fields left out are zeros.
#define PUT(out, Type, ...) put_##Type(out, &(Type){__VA_ARGS__})

typedef struct {
  const void *data;
  size_t size;
} Blob;

#define BLOB_OF(bytes) ((Blob){(bytes).items, (bytes).count})

// In front of each message of a union.
typedef struct {
  uint32_t type;
  uint32_t body_bytes;
} MessageHeader;

// Steps through whole messages that lie end to end. `body` is what a `take_` function reads.
typedef struct {
  uint32_t type;
  Blob whole;
  Blob body;
} WireMessage;

static inline bool wire_next_message(Blob *rest, WireMessage *message) {
  MessageHeader header;
  if (!rest->size) return false;
  memcpy(&header, rest->data, sizeof header);
  const uint8_t *start = rest->data;
  size_t size = sizeof header + header.body_bytes;
  *message = (WireMessage){header.type, {start, size}, {start + sizeof header, header.body_bytes}};
  *rest = (Blob){start + size, rest->size - size};
  return true;
}

// Reads fields. Past its end, numbers are 0 and all else is empty.
typedef struct {
  const uint8_t *next;
  size_t left;
  // Lists and text are allocated here. Blobs point into the bytes being read, and may be unaligned.
  Arena *arena;
} WireReader;

static inline void wire_put(Bytes *out, const void *data, size_t size) {
  if (out->count + size > out->capacity)
    out->items = reserve(out->items, &out->capacity, out->count + size, 1);
  if (size) memcpy(out->items + out->count, data, size);
  out->count += size;
}

static inline void wire_put_u32(Bytes *out, uint32_t value) {
  wire_put(out, &value, sizeof value);
}

static inline void wire_put_blob(Bytes *out, Blob blob) {
  wire_put_u32(out, (uint32_t)blob.size);
  wire_put(out, blob.data, blob.size);
}

// NULL goes as empty text.
static inline void wire_put_text(Bytes *out, const char *text) {
  wire_put_blob(out, (Blob){text, text ? strlen(text) : 0});
}

// Returns what `wire_end_message` takes.
static inline size_t wire_begin_message(Bytes *out, uint32_t type) {
  wire_put(out, &(MessageHeader){type, 0}, sizeof(MessageHeader));
  return out->count;
}

static inline void wire_end_message(Bytes *out, size_t body_start) {
  uint32_t body_bytes = (uint32_t)(out->count - body_start);
  memcpy(out->items + body_start - sizeof body_bytes, &body_bytes, sizeof body_bytes);
}

// Adds an item to the last message, which starts at `start` and ends in a list of `count` such items.
static inline void wire_extend_list(Bytes *out, size_t start, uint32_t count, uint64_t item) {
  wire_put(out, &item, sizeof item);
  uint8_t *message = out->items + start, *end = out->items + out->count;
  uint32_t body_bytes = (uint32_t)(end - message - sizeof(MessageHeader)), new_count = count + 1;
  memcpy(message + offsetof(MessageHeader, body_bytes), &body_bytes, sizeof body_bytes);
  memcpy(end - new_count * sizeof item - sizeof new_count, &new_count, sizeof new_count);
}

static inline Blob wire_skip(WireReader *in, size_t size) {
  if (size > in->left) size = in->left = 0;
  Blob blob = {size ? in->next : NULL, size};
  if (size) in->next += size;
  in->left -= size;
  return blob;
}

static inline void wire_take(WireReader *in, void *target, size_t size) {
  Blob blob = wire_skip(in, size);
  if (blob.size) memcpy(target, blob.data, size);
  else memset(target, 0, size);
}

static inline uint32_t wire_take_u32(WireReader *in) {
  uint32_t value;
  wire_take(in, &value, sizeof value);
  return value;
}

static inline Blob wire_take_blob(WireReader *in) {
  return wire_skip(in, wire_take_u32(in));
}

static inline const char *wire_take_text(WireReader *in) {
  Blob blob = wire_take_blob(in);
  char *text = arena_allocate(in->arena, blob.size + 1);
  return blob.size ? memcpy(text, blob.data, blob.size) : text;
}

// Every item takes a byte at least, which bounds what a damaged count can allocate.
static inline uint32_t wire_take_count(WireReader *in) {
  uint32_t count = wire_take_u32(in);
  return count <= in->left ? count : 0;
}
