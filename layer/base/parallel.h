#pragma once

#include <stddef.h>

// Calls `task` with each index below `count`, on several threads if it can, and waits for them all.
void run_parallel(size_t count, void (*task)(void *context, size_t index), void *context);
