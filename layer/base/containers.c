#include "base/containers.h"

#include <stdlib.h>
#include <string.h>

void *allocate(size_t bytes) {
  void *memory = calloc(1, MAX(bytes, 1));
  if (!memory) abort();
  return memory;
}

void *reserve(void *items, size_t *capacity, size_t count, size_t item_bytes) {
  if (count <= *capacity) return items;
  *capacity = MAX(count, *capacity * 2);
  items = realloc(items, *capacity * item_bytes);
  if (!items) abort();
  return items;
}

static size_t home_of(const Map *map, uint64_t key) {
  return (size_t)(HASH(key) >> 32) & (map->capacity - 1);
}

// The entry that holds the key, or the free one where it would go.
static MapEntry *find_entry(const Map *map, uint64_t key) {
  size_t at = home_of(map, key);
  while (map->entries[at].key && map->entries[at].key != key) at = (at + 1) & (map->capacity - 1);
  return &map->entries[at];
}

void *map_get(const Map *map, uint64_t key) {
  return map->count ? find_entry(map, key)->value : NULL;
}

void *map_put(Map *map, uint64_t key, void *value) {
  if (map->count * 2 >= map->capacity) {
    Map old = *map;
    map->capacity = MAX(16, old.capacity * 2);
    map->entries = allocate(map->capacity * sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++) {
      if (old.entries[i].key) *find_entry(map, old.entries[i].key) = old.entries[i];
    }
    free(old.entries);
  }
  MapEntry *entry = find_entry(map, key);
  void *previous = entry->value;
  map->count += !entry->key;
  *entry = (MapEntry){key, value};
  return previous;
}

void *map_remove(Map *map, uint64_t key) {
  MapEntry *entry = map->count ? find_entry(map, key) : NULL;
  if (!entry || !entry->key) return NULL;
  void *value = entry->value;
  // Entries that probed past this one move back, so that no search ends early at the gap.
  size_t mask = map->capacity - 1;
  size_t gap = (size_t)(entry - map->entries);
  for (size_t at = (gap + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
    if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - gap) & mask)) {
      map->entries[gap] = map->entries[at];
      gap = at;
    }
  }
  map->entries[gap] = (MapEntry){0};
  map->count--;
  return value;
}

void map_free(Map *map, void (*release)(void *)) {
  for (size_t i = 0; release && i < map->capacity; i++) {
    if (map->entries[i].key) release(map->entries[i].value);
  }
  free(map->entries);
  *map = (Map){0};
}

void *arena_allocate(Arena *arena, size_t bytes) {
  void *memory = allocate(bytes);
  APPEND(*arena, memory);
  return memory;
}

void *arena_copy(Arena *arena, const void *source, size_t bytes) {
  void *copy = arena_allocate(arena, bytes);
  return bytes ? memcpy(copy, source, bytes) : copy;
}

void arena_free(Arena *arena) {
  for (size_t i = 0; i < arena->count; i++) free(arena->items[i]);
  free(arena->items);
}
