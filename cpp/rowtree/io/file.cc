#include "rowtree/io/file.h"

#include <sys/stat.h>

#include <list>

#include "rowtree/io/descriptor.h"
#include "rowtree/io/folder.h"
#include "rowtree/io/mapping_limit.h"
#include "rowtree/io/staged_save.h"
#include "rowtree/platform/platform.h"
#include "rowtree/threads/fork.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

using MappingPtr = std::shared_ptr<const Mapping>;

// A mapping outlives its readers, so that the next epoch need not fill its page table
// again. This bounds those tables to 512 MiB.
constexpr size_t kMostMappedBytesKept = size_t{256} << 30;

class LocalFile;
struct KeptMappings {
  std::list<const LocalFile*> files;  // Oldest first.
  size_t bytes = 0;
};
KeptMappings& kept = *new KeptMappings;  // Guarded by SharedStateMutex.

Status Changed(const std::string& path, int64_t old_size, int64_t new_size) {
  return Status::DataError(FileName{path}, " changed after the dataset was built (it had ",
                           old_size, " bytes and has ", new_size, "): build the dataset again");
}

bool SameTime(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

class LocalStream : public ByteStream {
 public:
  LocalStream(Descriptor fd, std::string path, int64_t size, int64_t offset = 0)
      : fd_(std::move(fd)), path_(std::move(path)), size_(size), offset_(offset) {}

  Result<size_t> Read(char* to, size_t size) override {
    size = std::min<size_t>(size, size_ - offset_);
    const ssize_t count = Uninterrupted([&] { return pread(fd_.get(), to, size, offset_); });
    if (count < 0) return Status::FromErrno("read", path_);
    if (count == 0 && size > 0) return Changed(path_, size_, lseek(fd_.get(), 0, SEEK_END));
    offset_ += count;
    return static_cast<size_t>(count);
  }

  Status Skip(int64_t size) override {
    offset_ += std::min(size, size_ - offset_);
    return {};
  }

 private:
  Descriptor fd_;
  std::string path_;
  int64_t size_;
  int64_t offset_;
};

Status FillFrom(ByteStream* stream, std::span<char> room) {
  while (!room.empty()) {
    RT_ASSIGN(const size_t count, stream->Read(room.data(), room.size()));
    room = room.subspan(count);
  }
  return {};
}

class LocalFile : public File {
 public:
  LocalFile(std::string path, const struct stat& found)
      : path_(std::move(path)),
        size_(found.st_size),
        inode_(found.st_ino),
        modified_(platform::ModifiedAt(found)),
        status_changed_(platform::StatusChangedAt(found)) {}

  ~LocalFile() override {
    MappingPtr released;
    const std::scoped_lock lock(SharedStateMutex());
    if (mapping_) released = Release();
  }

  const std::string& path() const override { return path_; }
  int64_t size() const override { return size_; }
  bool remote() const override { return false; }
  Result<FolderPtr> OpenFolder() const override { return LocalFolderOf(path_); }

  Status ReadAt(int64_t offset, const Array<char>& room) const override {
    RT_ASSIGN(Descriptor fd, Open());
    LocalStream stream(std::move(fd), path_, size_, offset);
    return FillFrom(&stream, room);
  }

  Result<std::unique_ptr<ByteStream>> OpenStream() const override {
    RT_ASSIGN(Descriptor fd, Open());
    return std::make_unique<LocalStream>(std::move(fd), path_, size_);
  }

  Result<MappingPtr> Map() const override {
    if (const std::scoped_lock lock(SharedStateMutex()); mapping_ && !mapping_->faulted()) {
      return mapping_;
    }
    RT_ASSIGN(const Descriptor fd, Open());
    RT_ASSIGN(MappingPtr mapping, Mapping::Make(fd.get(), size_, path_));
    Keep(mapping);
    return mapping;
  }

  Status CheckUnchanged() const override {
    struct stat now{};
    if (stat(path_.c_str(), &now) != 0) return Status::FromErrno("read", path_);
    // FUSE mounts renumber inodes, and chmod moves the ctime. Another file differs in both.
    const bool replaced =
        now.st_ino != inode_ && !SameTime(platform::StatusChangedAt(now), status_changed_);
    const bool same =
        now.st_size == size_ && SameTime(platform::ModifiedAt(now), modified_) && !replaced;
    return same ? Status() : Changed(path_, size_, now.st_size);
  }

 private:
  Result<Descriptor> Open() const {
    RT_ASSIGN(Descriptor fd, Descriptor::Open(path_, O_RDONLY));
    RT_TRY(CheckUnchanged());
    return fd;
  }

  void Keep(const MappingPtr& mapping) const {
    std::vector<MappingPtr> released;  // Unmapped after the lock is let go.
    const std::scoped_lock lock(SharedStateMutex());
    if (mapping_) released.push_back(Release());
    while (!kept.files.empty() && (std::ssize(kept.files) >= MostMappingsKept() ||
                                   kept.bytes + size_ > kMostMappedBytesKept)) {
      released.push_back(kept.files.front()->Release());
    }
    position_ = kept.files.insert(kept.files.end(), this);
    kept.bytes += size_;
    mapping_ = mapping;
  }

  MappingPtr Release() const {
    kept.files.erase(position_);
    kept.bytes -= size_;
    return std::exchange(mapping_, nullptr);
  }

  std::string path_;
  int64_t size_;
  ino_t inode_;
  timespec modified_;
  timespec status_changed_;
  // Guarded by SharedStateMutex.
  mutable MappingPtr mapping_;
  mutable std::list<const LocalFile*>::iterator position_;
};

}  // namespace

Result<FilePtr> FindLocalFile(const std::string& path) {
  struct stat found{};
  const Status status =
      stat(path.c_str(), &found) == 0 ? Status() : Status::FromErrno("open", path);
  // After the stat: if a save replaces the file from now on, reading finds that it has changed.
  RT_TRY(CheckNotBeingSaved(path));
  RT_TRY(status);
  if (!S_ISREG(found.st_mode)) {
    return Status::Invalid(FileName{path}, " is not a regular file: copy its data to one");
  }
  return std::make_shared<LocalFile>(path, found);
}

Result<Files> FindLocalFiles(const std::vector<std::string>& paths) {
  if (paths.empty()) return Status::Invalid("the list of files is empty");
  Files files;
  for (const std::string& path : paths) {
    RT_ASSIGN(files.emplace_back(), FindLocalFile(path));
  }
  return files;
}

Status ByteStream::Skip(int64_t size) {
  const Array<char> dropped(256 << 10);
  while (size > 0) {
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(const size_t count, Read(dropped.data(), std::min(size, dropped.size())));
    size = count == 0 ? 0 : size - static_cast<int64_t>(count);
  }
  return {};
}

Result<std::string> ReadHead(const File& file, size_t size) {
  std::string head(std::min<size_t>(size, file.size()), '\0');
  RT_ASSIGN(const auto stream, file.OpenStream());
  RT_TRY(FillFrom(stream.get(), head));
  return head;
}

bool AnyRemote(const Files& files) { return std::ranges::any_of(files, &File::remote); }

std::string FilesText(const Files& files) {
  return Quote(files[0]->path()) +
         (files.size() > 1 ? Cat(" and ", files.size() - 1, " more") : "");
}

}  // namespace rowtree
