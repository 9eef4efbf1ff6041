// The framing of a Hadoop SequenceFile: a header, and then records or blocks.
//
//   marker  i32 -1, the header's 16 sync bytes; before each block, and between some records
//   record  i32 size of key and value, i32 size of key, key, value (which may be one codec stream)
//   block   vint rows, 4 x (vint size, codec stream): key sizes, keys, value sizes, values
#pragma once

#include <array>

#include "rowtree/formats/byte_window.h"
#include "rowtree/formats/compression/codec.h"
#include "rowtree/formats/sequence_file/writable.h"

namespace rowtree::hadoop {

inline constexpr size_t kRecordHeadSize = 8;

struct Header {
  static Result<Header> Read(const File& file);

  std::array<std::string, 2> classes;  // The Java classes of the key and the value.
  std::optional<Codec> codec;
  bool blocks = false;
  std::string marker;
  int64_t size = 0;
};

// Returns the size of the record that starts `bytes`, with its head, or 0 if it is incomplete.
inline size_t SizeOfRecord(std::string_view bytes) {
  if (bytes.size() < kRecordHeadSize) return 0;
  const int64_t size = LoadBigEndian<int32_t>(bytes.data());
  const int64_t key_size = LoadBigEndian<uint32_t>(bytes.data() + 4);
  return key_size > size || kRecordHeadSize + size > bytes.size() ? 0 : kRecordHeadSize + size;
}

// Fails unless `bytes` start with a whole record. An empty record fails too, since zeroed bytes
// would look like one.
Status CheckRecord(std::string_view bytes);

struct Block {
  // Parses the block that starts `bytes`, which begin after its marker.
  static Result<Block> Parse(std::string_view bytes);
  // Returns a damaged block's count of rows if the sizes of its keys or values confirm it, or else
  // 0.
  static Result<int64_t> ConfirmRows(Codec codec, std::string_view bytes);

  int64_t rows;
  std::array<std::string_view, 4> streams;
  size_t size;
};

// Steps from record to record, or from block to block, and leaves out the markers.
class Scanner {
 public:
  // `header` must outlive the scanner. With `resync`, no record crosses a marker: the bytes from
  // any damage to the next marker are returned as one record or block, which then fails to decode.
  static Result<Scanner> Open(FilePtr file, const Header* header, bool resync);
  // Opens the file from the first marker in `range`, or from its header, to the first marker after.
  static Result<Scanner> Open(FilePtr file, const Header* header, bool resync, ByteRange range);

  // Makes `Next` go on with a record that another scanner of the file has described. Call it first.
  Status Seek(int64_t offset, int64_t number);
  // Sets `*record` to the next record or block, or to an empty view at the end.
  Status Next(std::string_view* record) {
    window_.Advance(std::exchange(size_, 0));
    number_ += rows_;
    if (resync_ || header_->blocks || !MeasureRecord()) [[unlikely]] {
      RT_TRY(PassMarkers());
    }
    *record = {rest().data(), size_};
    return {};
  }
  // These give the first row, the offset and the count of rows of what `Next` last returned.
  int64_t number() const { return number_; }
  int64_t offset() const { return window_.offset(); }
  int64_t rows() const { return rows_; }
  bool mapped() const { return window_.mapped(); }

  // Cuts what is left of a mapped file into at most `count` parts at markers, to be scanned in
  // parallel. Each numbers its rows from 0. A part fails if what looked like the marker after it
  // lies inside a record.
  std::vector<Scanner> Split(int64_t count) const;

 private:
  Scanner(FilePtr file, const Header* header, ByteWindow window, bool resync)
      : file_(std::move(file)), header_(header), window_(std::move(window)), resync_(resync) {}

  std::string_view rest() const { return window_.bytes(); }

  // Returns false unless a whole record is next.
  bool MeasureRecord() {
    const std::string_view next = rest();
    size_ = SizeOfRecord(next);
    if (size_ == 0) return false;
    // Each record leads to the next, so small ones would otherwise wait for memory one by one.
    constexpr size_t kBytesAhead = 4096;
    __builtin_prefetch(next.data() + kBytesAhead);
    __builtin_prefetch(next.data() + kBytesAhead + 64);
    return true;
  }

  // Goes on to the next record or block, or to the end, or says why it cannot.
  Status PassMarkers();
  Status Measure();
  Status MeasureUpToMarker();
  Status FindMarker();
  // These bring all that the next record or block claims into the window, if the file has it.
  Status WidenToRecord();
  Status WidenToBlock();
  bool FileHolds(size_t start, int64_t size) const;

  FilePtr file_;
  const Header* header_;
  ByteWindow window_;
  int64_t number_ = -1;
  int64_t rows_ = 1;
  size_t size_ = 0;
  bool resync_;
  int64_t end_ = INT64_MAX;   // A marker here or later ends the scan.
  int64_t next_marker_ = -1;  // Or the end of the file. It is stale once the window is past it.
};

// Adds the file, record and offset to `fault`, as `InFile` does.
Status Locate(const Status& fault, const File& file, const Header& header, int64_t number,
              int64_t offset);

}  // namespace rowtree::hadoop
