#include "rowtree/io/remote_file.h"

namespace rowtree {
namespace {

constexpr int64_t kHeadBytes = 256 << 10;
constexpr int64_t kMostBytesOfOneBlockFile = 1 << 20;

}  // namespace

class RemoteFile::Stream : public ByteStream {
 public:
  explicit Stream(std::shared_ptr<const RemoteFile> file) : file_(std::move(file)) {}

  Result<size_t> Read(char* to, size_t size) override {
    RT_ASSIGN(const Array<char> bytes, Take(0, static_cast<int64_t>(size)));
    std::copy_n(bytes.data(), bytes.size(), to);
    return static_cast<size_t>(bytes.size());
  }

  Result<Array<char>> Lend(size_t again) override {
    if (std::cmp_greater(again, offset_ - file_->StartOfBlock(block_))) return Array<char>();
    return Take(static_cast<int64_t>(again), kRequestBytes);
  }

  Status Skip(int64_t size) override {
    size = std::min(size, file_->size() - offset_);
    offset_ += size;
    skipped_ += size;
    for (; offset_ < file_->size() && file_->StartOfBlock(block_ + 1) <= offset_; ++block_) {
      if (!ahead_.empty()) ahead_.pop_front();
    }
    return {};
  }

 private:
  // Of one block: `again` bytes before the offset, and at most `size` after it.
  Result<Array<char>> Take(int64_t again, int64_t size) {
    if (offset_ == file_->size()) return Array<char>();
    const int64_t horizon =
        std::min(offset_ + EarnedReadAhead(offset_ - skipped_), file_->size() - 1);
    while (file_->StartOfBlock(block_ + ahead_.size()) <= horizon) {
      ahead_.push_back(file_->WantBlock(block_ + ahead_.size()));
    }
    RT_ASSIGN(const Array<char> bytes, ahead_.front()->Wait());
    const int64_t done = offset_ - file_->StartOfBlock(block_);
    const int64_t count = std::min(size, bytes.size() - done);
    offset_ += count;
    if (done + count == bytes.size()) {
      ahead_.pop_front();
      ++block_;
    }
    return bytes.Slice(done - again, again + count);
  }

  std::shared_ptr<const RemoteFile> file_;
  int64_t offset_ = 0;
  int64_t skipped_ = 0;  // These bytes earn no read-ahead.
  size_t block_ = 0;     // The one that holds `offset_`, and the first of `ahead_`.
  std::deque<DownloadPtr> ahead_;
};

RemoteFile::RemoteFile(std::string path, int64_t size)
    : path_(std::move(path)),
      size_(size),
      head_size_(size <= kMostBytesOfOneBlockFile ? size : kHeadBytes),
      blocks_(1 + ((size - head_size_ + kRequestBytes - 1) / kRequestBytes)) {}

int64_t RemoteFile::StartOfBlock(size_t block) const {
  if (block == 0) return 0;
  return std::min(head_size_ + (static_cast<int64_t>(block - 1) * kRequestBytes), size_);
}

DownloadPtr RemoteFile::WantBlock(size_t block) const {
  const auto fresh = std::make_shared<Download>();
  const std::shared_ptr<Download> download = blocks_[block].Join(fresh);
  const int64_t start = StartOfBlock(block);
  if (download == fresh) fresh->Start(shared_from_this(), start, StartOfBlock(block + 1) - start);
  return download;
}

Result<std::unique_ptr<ByteStream>> RemoteFile::OpenStream() const {
  return std::make_unique<Stream>(shared_from_this());
}

Result<std::shared_ptr<const Mapping>> RemoteFile::Map() const {
  return Status::Misuse(FileName{path_}, " is remote, and cannot be mapped");
}

std::vector<DownloadPtr> RemoteFile::Prefetch(int64_t bytes) const {
  std::vector<DownloadPtr> downloads;
  while (StartOfBlock(downloads.size()) < std::min(bytes, size_)) {
    downloads.push_back(WantBlock(downloads.size()));
  }
  return downloads;
}

FilesAhead::FilesAhead(Files files, Extent extent, bool before)
    : files_(AnyRemote(files) ? std::move(files) : Files()), extent_(extent) {
  if (!before) return;
  for (const FilePtr& file : files_) passed_ += file->size();
}

void FilesAhead::Reach(size_t file) {
  if (files_.empty()) return;
  // Half, since the file in hand keeps what it was given, and its stream reads ahead too.
  int64_t room = EarnedReadAhead(passed_) / 2;
  const int64_t most = extent_ == Extent::kHeads ? kHeadBytes : std::max(room, kHeadBytes);
  std::vector<DownloadPtr> held = files_[file]->Prefetch(most);
  for (size_t next = file + 1; next < files_.size() && room > 0 && held.size() < kMostRequests;
       ++next) {
    const int64_t bytes = std::min({files_[next]->size(), most, room});
    std::ranges::move(files_[next]->Prefetch(bytes), std::back_inserter(held));
    room -= bytes;
  }
  held_ = std::move(held);
  passed_ += extent_ == Extent::kHeads ? kHeadBytes : files_[file]->size();
}

}  // namespace rowtree
