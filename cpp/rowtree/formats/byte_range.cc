#include "rowtree/formats/byte_range.h"

#include "rowtree/io/download.h"

namespace rowtree {
namespace {

// Cuts the reading of a range into requests.
class Requests {
 public:
  Requests(const File& file, ByteRange range)
      : next_(range.begin), end_(std::min(range.end + kSlack, file.size())), size_(file.size()) {}

  bool within_range() const { return next_ < end_; }

  // Returns an empty range at the end of the file.
  ByteRange Next() {
    constexpr int64_t kUsual = 1 << 20;
    const int64_t left = end_ - next_;
    const int64_t size = left <= 0            ? std::min(kSlack - (2 * left), kRequestBytes)
                         : left <= 3 * kUsual ? left
                                              : kUsual;
    const int64_t begin = std::exchange(next_, std::min(next_ + size, size_));
    return {begin, next_};
  }

 private:
  static constexpr int64_t kSlack = 16 << 10;  // Most last rows end within this.

  int64_t next_;
  int64_t end_;
  int64_t size_;
};

class LocalRange : public ByteStream {
 public:
  LocalRange(FilePtr file, ByteRange range) : file_(std::move(file)), requests_(*file_, range) {}

  Result<size_t> Read(char* to, size_t size) override {
    if (left_.begin == left_.end) left_ = requests_.Next();
    const int64_t count = std::min<int64_t>(static_cast<int64_t>(size), left_.end - left_.begin);
    if (count == 0) return 0;
    RT_TRY(file_->ReadAt(left_.begin, {std::shared_ptr<char>(file_, to), count}));
    left_.begin += count;
    return count;
  }

 private:
  FilePtr file_;
  Requests requests_;
  ByteRange left_;
};

// Copies of it go on separately, and share what was already asked for.
class RemoteRange : public ByteStream {
 public:
  RemoteRange(FilePtr file, ByteRange range) : file_(std::move(file)), requests_(*file_, range) {
    Ask();
  }

  Result<size_t> Read(char* to, size_t size) override {
    if (left_.size() == 0) {
      if (!ahead_) Ask();
      if (!ahead_) return 0;
      RT_ASSIGN(left_, std::exchange(ahead_, nullptr)->Wait());
    } else if (!ahead_ && requests_.within_range()) {
      Ask();  // Not at the first call, which may be just a look at the head.
    }
    const int64_t count = std::min(static_cast<int64_t>(size), left_.size());
    std::copy_n(left_.data(), count, to);
    left_ = left_.Slice(count, left_.size() - count);
    return count;
  }

 private:
  void Ask() {
    const auto [begin, end] = requests_.Next();
    if (begin == end) return;
    const auto download = std::make_shared<Download>();
    download->Start(file_, begin, end - begin);
    ahead_ = download;
  }

  FilePtr file_;
  Requests requests_;
  Array<char> left_;
  DownloadPtr ahead_;
};

class Streamed : public File {
 public:
  explicit Streamed(FilePtr file) : file_(std::move(file)) {}

  const std::string& path() const override { return file_->path(); }
  int64_t size() const override { return file_->size(); }
  bool remote() const override { return true; }
  Result<FolderPtr> OpenFolder() const override { return file_->OpenFolder(); }
  Status CheckUnchanged() const override { return file_->CheckUnchanged(); }

  Status ReadAt(int64_t offset, const Array<char>& room) const override {
    return file_->ReadAt(offset, room);
  }

  Result<std::unique_ptr<ByteStream>> OpenStream() const override {
    if (!file_->remote()) return file_->OpenStream();
    if (!start_) start_.emplace(file_, ByteRange{0, size()});
    return std::make_unique<RemoteRange>(*start_);
  }

  Result<std::shared_ptr<const Mapping>> Map() const override {
    return Status::Misuse(FileName{path()}, " is streamed, and cannot be mapped");
  }

 private:
  FilePtr file_;
  mutable std::optional<RemoteRange> start_;  // Formats look at the head more than once.
};

}  // namespace

std::unique_ptr<ByteStream> OpenRange(FilePtr file, ByteRange range) {
  if (file->remote()) return std::make_unique<RemoteRange>(std::move(file), range);
  return std::make_unique<LocalRange>(std::move(file), range);
}

FilePtr StreamedView(FilePtr file) { return std::make_shared<Streamed>(std::move(file)); }

}  // namespace rowtree
