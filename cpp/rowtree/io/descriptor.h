// An open file descriptor that closes itself.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <utility>

#include "rowtree/base/status.h"

namespace rowtree {

// Repeats a system call that a signal has interrupted.
ssize_t Uninterrupted(auto call) {
  ssize_t result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

class Descriptor {
 public:
  static Result<Descriptor> Open(const std::string& path, int flags, mode_t mode = 0666) {
    const int fd = open(path.c_str(), flags | O_CLOEXEC, mode);
    if (fd < 0) return Status::FromErrno("open", path);
    return Descriptor(fd);
  }

  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  explicit Descriptor(int fd) : fd_(fd) {}

  int fd_;
};

}  // namespace rowtree
