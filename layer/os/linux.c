#define _GNU_SOURCE
#include "os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

// Since glibc 2.34 these have new versions, which would keep the code from loading on older systems.
#if defined(__GLIBC__) && defined(__x86_64__)
#define USE_OLDEST_VERSION(name) __asm__(".symver " #name "," #name "@GLIBC_2.2.5");
#elif defined(__GLIBC__) && defined(__aarch64__)
#define USE_OLDEST_VERSION(name) __asm__(".symver " #name "," #name "@GLIBC_2.17");
#else
#define USE_OLDEST_VERSION(name)
#endif
USE_OLDEST_VERSION(dlopen)
USE_OLDEST_VERSION(dlsym)
USE_OLDEST_VERSION(pthread_create)
USE_OLDEST_VERSION(pthread_join)
USE_OLDEST_VERSION(pthread_mutex_trylock)
USE_OLDEST_VERSION(pthread_sigmask)

uint32_t os_process_id(void) {
  return (uint32_t)getpid();
}

const char *os_variable(const char *name) {
  return getenv(name);
}

PFN_vkGetInstanceProcAddr os_load_vulkan(void) {
  void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
  return loader ? (PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr") : NULL;
}

uint64_t os_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void os_sleep_ms(uint32_t duration_ms) {
  poll(NULL, 0, (int)duration_ms);
}

VkTimeDomainEXT os_time_domain(void) {
  return VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
}

uint64_t os_time_domain_to_ns(uint64_t reading) {
  return reading;
}

_Static_assert(sizeof(Mutex) >= sizeof(pthread_mutex_t), "a Mutex holds the system's");

void mutex_lock(Mutex *mutex) {
  pthread_mutex_lock((pthread_mutex_t *)mutex);
}

bool mutex_try_lock(Mutex *mutex) {
  return pthread_mutex_trylock((pthread_mutex_t *)mutex) == 0;
}

void mutex_unlock(Mutex *mutex) {
  pthread_mutex_unlock((pthread_mutex_t *)mutex);
}

size_t os_processor_count(void) {
  return (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}

typedef struct {
  void (*work)(void *);
  void *context;
} Call;

static void *run_call(void *argument) {
  const Call *call = argument;
  call->work(call->context);
  return NULL;
}

void os_run_on_threads(size_t count, void (*work)(void *), void *context) {
  Call call = {work, context};
  pthread_t threads[OS_MAX_THREADS - 1];
  size_t started = 0;
  // The program's signals are for its own threads.
  sigset_t all, original;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &original);
  while (started + 1 < count && started + 1 < OS_MAX_THREADS &&
         pthread_create(&threads[started], NULL, run_call, &call) == 0)
    started++;
  pthread_sigmask(SIG_SETMASK, &original, NULL);
  work(context);
  while (started) pthread_join(threads[--started], NULL);
}

OsFile os_open_file(const char *path) {
  return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

// Counts a finished part of a transfer. Returns false if it failed.
static bool advance(size_t *done, ssize_t result) {
  if (result > 0) *done += (size_t)result;
  return result > 0 || (result < 0 && errno == EINTR);
}

bool os_write_file(OsFile file, uint64_t offset, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    if (!advance(&done, pwrite((int)file, (const char *)data + done, size - done, (off_t)(offset + done))))
      return false;
  }
  return true;
}

void os_close_file(OsFile file) {
  if (file != OS_NO_FILE) close((int)file);
}

bool os_remove_file(const char *path) {
  return unlink(path) == 0;
}

uint64_t os_max_file_bytes(void) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

void *os_map_file(const char *path, size_t *size) {
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return NULL;
  *size = (size_t)lseek(file, 0, SEEK_END);
  void *memory = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return memory == MAP_FAILED ? NULL : memory;
}

void os_unmap_file(void *memory, size_t size) {
  if (memory) munmap(memory, size);
}

OsConnection os_connect(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  if (strlen(path) >= sizeof address.sun_path) return OS_NO_CONNECTION;
  strcpy(address.sun_path, path);
  int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return OS_NO_CONNECTION;
  int result;
  do result = connect(connection, (struct sockaddr *)&address, sizeof address);
  while (result != 0 && errno == EINTR);
  if (result == 0) return connection;
  close(connection);
  return OS_NO_CONNECTION;
}

bool os_send(OsConnection connection, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    if (!advance(&done, send((int)connection, (const char *)data + done, size - done, MSG_NOSIGNAL)))
      return false;
  }
  return true;
}

bool os_receive(OsConnection connection, void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    if (!advance(&done, recv((int)connection, (char *)data + done, size - done, 0))) return false;
  }
  return true;
}

bool os_wait_readable(OsConnection connection, uint32_t timeout_ms) {
  uint64_t start_ns = os_now_ns();
  // The program's signals end a wait early.
  for (uint64_t waited_ms = 0; waited_ms <= timeout_ms; waited_ms = (os_now_ns() - start_ns) / 1000000) {
    int result =
        poll(&(struct pollfd){.fd = (int)connection, .events = POLLIN}, 1, (int)(timeout_ms - waited_ms));
    if (result >= 0 || errno != EINTR) return result > 0;
  }
  return false;
}

void os_disconnect(OsConnection connection) {
  if (connection != OS_NO_CONNECTION) close((int)connection);
}
