#include "rowtree/io/output_file.h"

#include "rowtree/platform/platform.h"

#include <cerrno>

namespace rowtree {
namespace {

constexpr size_t kBufferBytes = 128 << 10;
constexpr int64_t kWriteBackBytes = 8 << 20;

}  // namespace

Result<OutputFile> OutputFile::Create(const std::string& path, Life life) {
  RT_ASSIGN(Descriptor fd, Descriptor::Open(path, O_WRONLY | O_CREAT | O_EXCL));
  return OutputFile(std::move(fd), path, life);
}

Status OutputFile::Append(std::string_view bytes) {
  if (buffer_.size() + bytes.size() < kBufferBytes) {
    buffer_ += bytes;
    return {};
  }
  RT_TRY(Write(buffer_));
  buffer_.clear();
  return Write(bytes);
}

Status OutputFile::Flush() {
  RT_TRY(Write(std::exchange(buffer_, {})));
  StartWriteBack();
  return {};
}

Status OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        Uninterrupted([&] { return write(fd_.get(), bytes.data(), bytes.size()); });
    if (count < 0) return Status::FromErrno("write", path_);
    bytes.remove_prefix(count);
    written_ += count;
  }
  if (written_ - started_ >= kWriteBackBytes) StartWriteBack();
  return {};
}

// Only a hint: the sync reports any failure.
void OutputFile::StartWriteBack() {
  if (life_ == Life::kLasting) platform::StartWriteBack(fd_.get(), started_);
  started_ = written_;
}

Status Sync(const std::string& path) {
  RT_ASSIGN(const Descriptor fd, Descriptor::Open(path, O_RDONLY));
  // EINVAL: this file system has nothing to sync, as some have not for folders.
  if (fsync(fd.get()) != 0 && errno != EINVAL) return Status::FromErrno("sync", path);
  return {};
}

}  // namespace rowtree
