// What the systems do not have in common. linux.cc uses what only Linux has, and posix.cc does
// without it. A build has one of them, and all other code keeps to POSIX.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace rowtree::platform {

// Returns the number of CPUs that a process may run on.
int64_t AllowedCpus(pid_t process);
// Returns how many CPUs' worth of time this process may use, if that is limited. Tests pass a
// `root` that holds their own /proc and /sys.
std::optional<int64_t> CpuQuota(const std::string& root = "");
bool HasArmCrc();

// Returns false for a process that has ended. A zombie may count as running.
bool IsRunning(pid_t process);

// Returns how many mappings a process may have, if the system says.
std::optional<int64_t> MostMappings();
// Maps zeros, of which only the pages that are written take memory. It fails as mmap does.
void* MapZeros(size_t size);

// Makes a new file this long, and returns false if the disk is known to have no room for it.
bool Reserve(int fd, int64_t size);

// These are hints, which may do nothing.
void NameThisThread(const std::string& name);
void PreferHugePages(void* start, size_t size);
// Gives the memory that malloc holds unused back to the system.
void ReleaseFreeMemory();
// Starts to write a file to the disk from `offset` on, which leaves its sync little to do.
void StartWriteBack(int fd, int64_t offset);
// Frees the room of some bytes of a file, which will not be read again.
void Discard(int fd, int64_t offset, int64_t size);

#ifdef __APPLE__
inline timespec ModifiedAt(const struct stat& file) { return file.st_mtimespec; }
inline timespec StatusChangedAt(const struct stat& file) { return file.st_ctimespec; }
#else
inline timespec ModifiedAt(const struct stat& file) { return file.st_mtim; }
inline timespec StatusChangedAt(const struct stat& file) { return file.st_ctim; }
#endif

}  // namespace rowtree::platform
