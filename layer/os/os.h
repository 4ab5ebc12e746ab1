// All that rayscope's native code needs of the operating system. One file in this folder implements it for
// each system, with the system's C library alone. Paths and text are UTF-8.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

#ifdef _WIN32
#define OS_EXPORT __declspec(dllexport)
#else
#define OS_EXPORT __attribute__((visibility("default")))
#endif

// ---- The process

uint32_t os_process_id(void);
// NULL if the environment lacks it.
const char *os_variable(const char *name);
// Loads the system's Vulkan loader. NULL without one.
PFN_vkGetInstanceProcAddr os_load_vulkan(void);

// ---- Time

uint64_t os_now_ns(void);
void os_sleep_ms(uint32_t duration_ms);
// The clock of `os_now_ns`, and the conversion of Vulkan's readings of it.
VkTimeDomainEXT os_time_domain(void);
uint64_t os_time_domain_to_ns(uint64_t reading);

// ---- Threads

// Zeros are an unlocked mutex, and it needs no destruction. It is not recursive.
typedef struct {
  uint64_t opaque[8];
} Mutex;

void mutex_lock(Mutex *mutex);
bool mutex_try_lock(Mutex *mutex);
void mutex_unlock(Mutex *mutex);

enum { OS_MAX_THREADS = 12 };

size_t os_processor_count(void);
// Calls `work` on up to `count` threads at once, this one among them, and waits for them all.
void os_run_on_threads(size_t count, void (*work)(void *context), void *context);

// ---- Files. Other processes may read, write and delete them while they are open.

typedef intptr_t OsFile;
#define OS_NO_FILE ((OsFile)-1)

// For writing. It creates a missing file, and keeps the content of an existing one.
OsFile os_open_file(const char *path);
bool os_write_file(OsFile file, uint64_t offset, const void *data, size_t size);
void os_close_file(OsFile file);
// Returns whether the file was there.
bool os_remove_file(const char *path);
// The size beyond which a write would end the process.
uint64_t os_max_file_bytes(void);
// Shares the whole of an existing file with the other processes that map, read or write it. NULL on failure.
void *os_map_file(const char *path, size_t *size);
void os_unmap_file(void *memory, size_t size);

// ---- A byte stream to the Node process that listens at a path

typedef intptr_t OsConnection;
#define OS_NO_CONNECTION ((OsConnection)-1)

OsConnection os_connect(const char *path);
// These move all of the bytes, however long that takes. They return false once the other end has gone.
bool os_send(OsConnection connection, const void *data, size_t size);
bool os_receive(OsConnection connection, void *data, size_t size);
// Whether bytes have arrived, or the other end has gone, within the time.
bool os_wait_readable(OsConnection connection, uint32_t timeout_ms);
void os_disconnect(OsConnection connection);
