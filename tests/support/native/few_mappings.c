// Preloaded, it gives one process a vm.max_map_count of 2000.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const char limit[] = "2000";

FILE* fopen64(const char* path, const char* mode) {
  if (strcmp(path, "/proc/sys/vm/max_map_count") == 0) {
    FILE* file = tmpfile();
    fputs(limit, file);
    rewind(file);
    return file;
  }
  FILE* (*next)(const char*, const char*) = dlsym(RTLD_NEXT, "fopen64");
  return next(path, mode);
}

static int CountMappings(void) {
  FILE* maps = fopen64("/proc/self/maps", "r");
  int lines = 0;
  for (int c; (c = getc_unlocked(maps)) != EOF;) lines += c == '\n';
  fclose(maps);
  return lines;
}

// Counting is slow, so it checks only some of the calls.
void* mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
  static atomic_int calls;
  if (fd >= 0 && ++calls % 200 == 0 && CountMappings() > atoi(limit)) {
    errno = ENOMEM;
    return MAP_FAILED;
  }
  return mmap64(address, size, protection, flags, fd, offset);
}
