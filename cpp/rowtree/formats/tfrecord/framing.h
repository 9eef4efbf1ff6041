// The framing of a TFRecord file: records end to end, each
//
//   u64 length, u32 masked CRC of the length, payload[length], u32 masked CRC of the payload
#pragma once

#include "rowtree/base/bytes.h"
#include "rowtree/base/crc32c.h"
#include "rowtree/formats/byte_window.h"

namespace rowtree::tfrecord {

inline constexpr size_t kHeaderSize = 12;
inline constexpr size_t kFrameSize = kHeaderSize + 4;
inline constexpr uint64_t kMaxPayload = (uint64_t{1} << 31) - 1;  // Protobuf's own limit.

inline uint32_t MaskedCrc(std::string_view bytes) {
  return std::rotr(Crc32c(bytes), 15) + 0xa282ead8;
}

inline bool HasHeader(std::string_view bytes) {
  return bytes.size() >= kHeaderSize && MaskedCrc(bytes.substr(0, 8)) == Load<uint32_t>(&bytes[8]);
}

inline std::string_view PayloadOf(std::string_view record) {
  if (record.size() < kFrameSize) return {};
  return {record.data() + kHeaderSize, record.size() - kFrameSize};
}
// Checks the length and both checksums.
Status CheckRecord(std::string_view record);

// Whether the file is one gzip or zlib stream. A plain file can start with the magic of either.
// It fails for a file that is something else, such as an archive.
Result<bool> IsCompressed(const File& file);

// Steps from record to record. It checks headers and leaves payloads to `CheckRecord`.
class Scanner {
 public:
  // With `resync`, the bytes from any damage to the next valid header are returned as one record,
  // which `CheckRecord` refuses.
  static Result<Scanner> Open(FilePtr file, bool compressed, bool resync = false);
  // Opens a plain file from the first valid header in `range` to the first one after it.
  static Result<Scanner> Open(FilePtr file, ByteRange range, bool resync);

  // Makes `Next` go on with a record that another scanner of the file has described. Call it first.
  Status Seek(int64_t offset, int64_t number);
  // Likewise, but with the first valid header in `range`, which may lie inside another record.
  Status SeekHeader(ByteRange range);
  // Sets `*record` to the next record with its frame, or to an empty view at the end. The view is
  // valid until the next call.
  Status Next(std::string_view* record);
  // These describe the record that `Next` last returned.
  int64_t number() const { return number_; }
  int64_t offset() const { return offset_; }
  static int64_t rows() { return 1; }
  bool mapped() const { return window_.mapped(); }
  const Array<char>& memory() const { return window_.memory(); }
  // Returns what a scanner of a range has covered. A header may also lie inside another record.
  std::optional<ByteRange> found() const {
    return begin_ ? std::optional(ByteRange{*begin_, offset_}) : std::nullopt;
  }

 private:
  Scanner(FilePtr file, ByteWindow window, bool resync)
      : file_(std::move(file)), window_(std::move(window)), resync_(resync) {}

  Status Measure();
  bool Overruns() const;
  Status MeasureDamage();

  FilePtr file_;
  ByteWindow window_;
  bool resync_;
  int64_t number_ = -1;
  int64_t offset_ = 0;
  size_t size_ = 0;
  std::optional<int64_t> begin_ = 0;  // Unset if no record starts in the range.
  int64_t end_ = INT64_MAX;
  std::string damage_;  // The first damaged bytes, which the window has already passed.
};

// Adds the file, record and offset to `fault`, as `InFile` does.
Status Locate(const Status& fault, const File& file, int64_t number, int64_t offset);

}  // namespace rowtree::tfrecord
