#include "rowtree/formats/byte_window.h"

#include "rowtree/base/bytes.h"

namespace rowtree {
namespace {

// A long record climbs through buffers that nothing else would use, so large ones are not kept.
Array<char> NewBuffer(int64_t size) {
  constexpr int64_t kLargestKept = 16 << 20;
  if (size <= kLargestKept) return Array<char>(size);
  return {std::shared_ptr<char>(new char[size], std::default_delete<char[]>()), size};
}

}  // namespace

Result<ByteWindow> ByteWindow::Open(const File& file) {
  if (file.remote()) {
    RT_ASSIGN(auto stream, file.OpenStream());
    return ByteWindow(std::move(stream));
  }
  RT_TRY(file.CheckUnchanged());
  RT_ASSIGN(auto mapping, file.Map());
  return ByteWindow(std::move(mapping));
}

ByteWindow ByteWindow::Open(FilePtr file, ByteRange range) {
  ByteWindow window(OpenRange(std::move(file), range));
  window.offset_ = range.begin;
  return window;
}

ByteWindow ByteWindow::Part(size_t start, size_t size) const {
  ByteWindow part(mapping_);
  part.bytes_ = bytes_.substr(start, size);
  part.offset_ = offset_ + static_cast<int64_t>(start);
  return part;
}

Status ByteWindow::SkipTo(int64_t offset) {
  Advance(std::clamp<int64_t>(offset - offset_, 0, std::ssize(bytes_)));
  if (offset <= offset_ || !stream_) return {};
  return stream_->Skip(offset - std::exchange(offset_, offset));
}

Status ByteWindow::Refill(size_t size) {
  constexpr int64_t kSmallestBuffer = 256 << 10;
  while (stream_ && bytes_.size() < size) {
    RT_ASSIGN(Array<char> lent, stream_->Lend(bytes_.size()));
    if (lent.size() > 0) {
      buffer_ = std::move(lent);
      bytes_ = {buffer_.begin(), buffer_.end()};
      continue;
    }
    if (bytes_.data() + bytes_.size() == buffer_.end()) {
      Array<char> fresh = NewBuffer(std::max<int64_t>(kSmallestBuffer, 2 * std::ssize(bytes_)));
      bytes_ = {fresh.data(), CopyBytes(bytes_, fresh.data())};
      buffer_ = std::move(fresh);
    }
    char* end = buffer_.data() + (bytes_.data() - buffer_.data()) + bytes_.size();
    RT_ASSIGN(const size_t count, stream_->Read(end, buffer_.end() - end));
    bytes_ = {bytes_.data(), bytes_.size() + count};
    if (count == 0) stream_.reset();
  }
  return {};
}

}  // namespace rowtree
