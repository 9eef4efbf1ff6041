// A view that moves forward over a file, whether it is mapped or streamed.
#pragma once

#include "rowtree/data/buffer.h"
#include "rowtree/formats/byte_range.h"

namespace rowtree {

class ByteWindow {
 public:
  explicit ByteWindow(std::shared_ptr<const Mapping> mapping)
      : mapping_(std::move(mapping)), bytes_(mapping_->bytes()) {}
  explicit ByteWindow(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}
  // Opens a window at the start of `file`, and fails if the file has changed. A local file is
  // mapped, and a remote one is streamed.
  static Result<ByteWindow> Open(const File& file);
  // Opens a streamed window at the start of `range`. It goes on to the end of the file.
  static ByteWindow Open(FilePtr file, ByteRange range);
  // Returns a window on a range of `bytes`. This window must be mapped.
  ByteWindow Part(size_t start, size_t size) const;

  bool mapped() const { return mapping_ != nullptr; }
  // The view is valid until the next `Widen`.
  std::string_view bytes() const { return bytes_; }
  // Returns the buffer behind a stream's `bytes`. A copy of it keeps those bytes valid.
  const Array<char>& memory() const { return buffer_; }
  int64_t offset() const { return offset_; }

  // Makes `bytes` at least `size` long, unless the data ends first. Memory grows only as bytes
  // arrive, so a damaged `size` cannot exhaust it.
  Status Widen(size_t size) { return bytes_.size() >= size || !stream_ ? Status() : Refill(size); }

  void Advance(size_t size) {
    bytes_.remove_prefix(size);
    offset_ += static_cast<int64_t>(size);
  }

  // Moves on to `offset`, which may be beyond `bytes`, and reads as little as the stream allows.
  Status SkipTo(int64_t offset);

 private:
  Status Refill(size_t size);

  std::shared_ptr<const Mapping> mapping_;
  std::unique_ptr<ByteStream> stream_;  // Null once it has ended.
  Array<char> buffer_;
  std::string_view bytes_;
  int64_t offset_ = 0;
};

}  // namespace rowtree
