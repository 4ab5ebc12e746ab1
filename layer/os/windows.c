#include "os/os.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <stdlib.h>
#include <string.h>

enum { MAX_CALL_BYTES = 1 << 24, CONNECT_TIMEOUT_MS = 60000 };

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

// The caller frees the result. It is NULL on failure, which every call that takes a path refuses.
static wchar_t *widen(const char *text) {
  int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
  wchar_t *wide = count ? malloc(count * sizeof *wide) : NULL;
  if (wide) MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
  return wide;
}

uint32_t os_process_id(void) {
  return GetCurrentProcessId();
}

// Each distinct value is kept for good, since callers expect what `getenv` promises.
static const char *intern(const wchar_t *wide) {
  typedef struct Value {
    struct Value *next;
    char text[];
  } Value;
  static Value *values;
  static Mutex lock;

  int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
  Value *fresh = malloc(sizeof *fresh + size);
  if (!fresh) return NULL;
  WideCharToMultiByte(CP_UTF8, 0, wide, -1, fresh->text, size, NULL, NULL);
  mutex_lock(&lock);
  Value *value = values;
  while (value && strcmp(value->text, fresh->text) != 0) value = value->next;
  if (value) {
    free(fresh);
  } else {
    fresh->next = values;
    value = values = fresh;
  }
  mutex_unlock(&lock);
  return value->text;
}

// Not `getenv`, which reads a copy in the system's code page.
const char *os_variable(const char *name) {
  wchar_t *wide_name = widen(name);
  DWORD count = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
  wchar_t *wide = count ? calloc(count, sizeof *wide) : NULL;
  const char *value = wide && GetEnvironmentVariableW(wide_name, wide, count) < count ? intern(wide) : NULL;
  free(wide);
  free(wide_name);
  return value;
}

PFN_vkGetInstanceProcAddr os_load_vulkan(void) {
  // The usual search would also take a file from the current folder.
  HMODULE loader = LoadLibraryExW(L"vulkan-1.dll", NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (!loader) return NULL;
  return (PFN_vkGetInstanceProcAddr)(PFN_vkVoidFunction)GetProcAddress(loader, "vkGetInstanceProcAddr");
}

uint64_t os_now_ns(void) {
  LARGE_INTEGER now;
  QueryPerformanceCounter(&now);
  return os_time_domain_to_ns((uint64_t)now.QuadPart);
}

void os_sleep_ms(uint32_t duration_ms) {
  Sleep(duration_ms);
}

VkTimeDomainEXT os_time_domain(void) {
  return VK_TIME_DOMAIN_QUERY_PERFORMANCE_COUNTER_EXT;
}

uint64_t os_time_domain_to_ns(uint64_t reading) {
  LARGE_INTEGER frequency;
  QueryPerformanceFrequency(&frequency);
  uint64_t per_second = (uint64_t)frequency.QuadPart;
  // In one step the product would overflow half an hour after booting.
  return reading / per_second * 1000000000 + reading % per_second * 1000000000 / per_second;
}

_Static_assert(sizeof(Mutex) >= sizeof(SRWLOCK), "a Mutex holds the system's");

void mutex_lock(Mutex *mutex) {
  AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

bool mutex_try_lock(Mutex *mutex) {
  return TryAcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void mutex_unlock(Mutex *mutex) {
  ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

size_t os_processor_count(void) {
  return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

typedef struct {
  void (*work)(void *);
  void *context;
} Call;

static void CALLBACK run_call(PTP_CALLBACK_INSTANCE instance, void *argument, PTP_WORK pooled) {
  (void)instance, (void)pooled;
  const Call *call = argument;
  call->work(call->context);
}

// The system's pool, since each new thread would call into every DLL of the program.
void os_run_on_threads(size_t count, void (*work)(void *), void *context) {
  Call call = {work, context};
  PTP_WORK pooled = CreateThreadpoolWork(run_call, &call, NULL);
  for (size_t i = 1; pooled && i < count; i++) SubmitThreadpoolWork(pooled);
  work(context);
  if (!pooled) return;
  WaitForThreadpoolWorkCallbacks(pooled, TRUE);
  CloseThreadpoolWork(pooled);
}

static HANDLE open_path(const char *path, DWORD access, DWORD disposition, DWORD flags) {
  wchar_t *wide = widen(path);
  HANDLE file = CreateFileW(wide, access, SHARE_ALL, NULL, disposition, flags, NULL);
  free(wide);
  return file;
}

OsFile os_open_file(const char *path) {
  // A temporary file stays in the cache for as long as there is memory.
  return (OsFile)open_path(path, GENERIC_WRITE, OPEN_ALWAYS, FILE_ATTRIBUTE_TEMPORARY);
}

static DWORD next_step(size_t done, size_t size) {
  return size - done < MAX_CALL_BYTES ? (DWORD)(size - done) : MAX_CALL_BYTES;
}

bool os_write_file(OsFile file, uint64_t offset, const void *data, size_t size) {
  DWORD count;
  for (size_t done = 0; done < size; done += count) {
    OVERLAPPED place = {.Offset = (DWORD)(offset + done), .OffsetHigh = (DWORD)((offset + done) >> 32)};
    if (!WriteFile((HANDLE)file, (const char *)data + done, next_step(done, size), &count, &place) || !count)
      return false;
  }
  return true;
}

void os_close_file(OsFile file) {
  if (file != OS_NO_FILE) CloseHandle((HANDLE)file);
}

bool os_remove_file(const char *path) {
  wchar_t *wide = widen(path);
  bool removed = DeleteFileW(wide);
  free(wide);
  return removed;
}

uint64_t os_max_file_bytes(void) {
  return UINT64_MAX;
}

void *os_map_file(const char *path, size_t *size) {
  HANDLE file = open_path(path, GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, 0);
  if (file == INVALID_HANDLE_VALUE) return NULL;
  *size = GetFileSize(file, NULL);
  HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 0, NULL);
  CloseHandle(file);
  if (!mapping) return NULL;
  void *memory = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0);
  CloseHandle(mapping);
  return memory;
}

void os_unmap_file(void *memory, size_t size) {
  (void)size;
  if (memory) UnmapViewOfFile(memory);
}

OsConnection os_connect(const char *path) {
  // The other end may learn who this is, but not act in its name.
  const DWORD flags = FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION;
  wchar_t *wide = widen(path);
  HANDLE pipe;
  // Node takes only a few connections in each turn of its event loop.
  do pipe = CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING, flags, NULL);
  while (pipe == INVALID_HANDLE_VALUE && GetLastError() == ERROR_PIPE_BUSY &&
         WaitNamedPipeW(wide, CONNECT_TIMEOUT_MS));
  free(wide);
  return (OsConnection)pipe;
}

typedef enum { READ, WRITE } Direction;

// Returns the system's error, which is ERROR_OPERATION_ABORTED if the time ran out.
static DWORD transfer(HANDLE pipe, Direction direction, void *data, DWORD *count, DWORD timeout_ms) {
  OVERLAPPED request = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
  if (!request.hEvent) return GetLastError();
  bool started = (direction == READ ? ReadFile(pipe, data, *count, NULL, &request)
                                    : WriteFile(pipe, data, *count, NULL, &request)) ||
                 GetLastError() == ERROR_IO_PENDING;
  if (started && WaitForSingleObject(request.hEvent, timeout_ms) == WAIT_TIMEOUT) CancelIoEx(pipe, &request);
  DWORD error = started && GetOverlappedResult(pipe, &request, count, TRUE) ? ERROR_SUCCESS : GetLastError();
  CloseHandle(request.hEvent);
  return error;
}

static bool transfer_all(OsConnection connection, Direction direction, char *data, size_t size) {
  DWORD count;
  for (size_t done = 0; done < size; done += count) {
    count = next_step(done, size);
    if (transfer((HANDLE)connection, direction, data + done, &count, INFINITE) != ERROR_SUCCESS) return false;
  }
  return true;
}

bool os_send(OsConnection connection, const void *data, size_t size) {
  return transfer_all(connection, WRITE, (char *)data, size);
}

bool os_receive(OsConnection connection, void *data, size_t size) {
  return transfer_all(connection, READ, data, size);
}

bool os_wait_readable(OsConnection connection, uint32_t timeout_ms) {
  DWORD count = 0;
  if (!PeekNamedPipe((HANDLE)connection, NULL, 0, NULL, &count, NULL) || count) return true;
  // A read of no bytes ends when some arrive, and leaves them in the pipe.
  char nothing;
  return timeout_ms &&
         transfer((HANDLE)connection, READ, &nothing, &count, timeout_ms) != ERROR_OPERATION_ABORTED;
}

void os_disconnect(OsConnection connection) {
  if (connection != OS_NO_CONNECTION) CloseHandle((HANDLE)connection);
}
