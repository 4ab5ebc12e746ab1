// Growable arrays, a map from handles, scratch allocations and message bytes. None of them locks.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ALIGN_UP(value, step) (((value) + (step)-1) / (step) * (step))

// Zeroed. Like `reserve`, it aborts without memory, since recorded commands have no way to fail.
void *allocate(size_t bytes);
void *reserve(void *items, size_t *capacity, size_t count, size_t item_bytes);

#define ARRAY(Type)                                                                                          \
  struct {                                                                                                   \
    Type *items;                                                                                             \
    size_t count;                                                                                            \
    size_t capacity;                                                                                         \
  }

#define APPEND(array, ...)                                                                                   \
  do {                                                                                                       \
    (array).items = reserve((array).items, &(array).capacity, (array).count + 1, sizeof *(array).items);     \
    (array).items[(array).count++] = (__VA_ARGS__);                                                          \
  } while (0)

// A Vulkan handle of either kind as a map key or a message field.
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

// Its high bits are the good ones.
#define HASH(key) ((key)*0x9e3779b97f4a7c15u)

typedef struct {
  uint64_t key;
  void *value;
} MapEntry;

// Key 0 marks a free entry.
typedef struct {
  MapEntry *entries;
  size_t capacity;
  size_t count;
} Map;

void *map_get(const Map *map, uint64_t key);
// Both return the value that the key had, or NULL.
void *map_put(Map *map, uint64_t key, void *value);
void *map_remove(Map *map, uint64_t key);
// Calls `release` on each value, unless it is NULL.
void map_free(Map *map, void (*release)(void *));

// Allocations that end together, such as the copies of one call's arguments.
typedef ARRAY(void *) Arena;

void *arena_allocate(Arena *arena, size_t bytes);
void *arena_copy(Arena *arena, const void *source, size_t bytes);
void arena_free(Arena *arena);

typedef ARRAY(uint8_t) Bytes;
