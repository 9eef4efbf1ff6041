// Preloaded into a test's child process. Once that sets FAULT_AT, the call of that number that
// changes the disk kills the process, or fails as on a full disk if FAULT_ERROR is set.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int Faults(void) {
  static _Atomic int calls;
  const char* at = getenv("FAULT_AT");
  if (at == NULL || calls++ != atoi(at)) return 0;
  if (getenv("FAULT_ERROR") == NULL) raise(SIGKILL);
  errno = ENOSPC;
  return 1;
}

#define WRAP(type, name, parameters, ...)                                              \
  type name parameters {                                                               \
    return Faults() ? -1 : ((type(*) parameters)dlsym(RTLD_NEXT, #name))(__VA_ARGS__); \
  }

WRAP(int, mkdir, (const char* path, mode_t mode), path, mode)
WRAP(int, rmdir, (const char* path), path)
WRAP(int, unlink, (const char* path), path)
WRAP(int, rename, (const char* from, const char* to), from, to)
WRAP(int, fsync, (int fd), fd)
WRAP(ssize_t, write, (int fd, const void* bytes, size_t size), fd, bytes, size)
