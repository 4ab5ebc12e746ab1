#include "common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(EXIT_FAILURE);
}

void check_result(VkResult result, const char *call) {
  if (result < 0) fail("%s failed with VkResult %d.", call, result);
}

void *allocate_zeroed(size_t count, size_t item_bytes) {
  void *memory = calloc(count ? count : 1, item_bytes);
  if (!memory) fail("Out of memory.");
  return memory;
}
