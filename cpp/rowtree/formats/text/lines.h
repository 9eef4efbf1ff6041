// The lines of a text file. One ends at "\n", "\r\n" or "\r", or where the file does.
#pragma once

#include <functional>

#include "rowtree/formats/byte_window.h"
#include "rowtree/formats/compression/codec.h"

namespace rowtree::lines {

inline constexpr int64_t kMaxLine = int64_t{1} << 30;

struct Encoding {
  std::string name = "utf-8";
  // Converts a stream to UTF-8, and writes invalid UTF-8 for bytes that it cannot convert. It is
  // unset for UTF-8 itself.
  std::function<std::unique_ptr<ByteStream>(std::unique_ptr<ByteStream>)> convert = nullptr;
};

inline std::string_view WithoutEnding(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

// Steps from line to line, after any byte order mark. It does not check their UTF-8.
class Scanner {
 public:
  static Result<Scanner> Open(FilePtr file, std::optional<Codec> codec, const Encoding& encoding);
  // Opens the lines that start in `range` of a plain UTF-8 file. They are numbered from 0.
  static Result<Scanner> Open(FilePtr file, ByteRange range);

  // Lowers the limit on a line from kMaxLine. One that is a few KiB longer may still pass.
  void LimitLines(int64_t bytes, Status too_long) {
    longest_ = bytes;
    too_long_ = std::move(too_long);
  }

  // Makes `Next` go on with a line that another scanner of the file has described. Call it first.
  Status Seek(int64_t offset, int64_t number);

  // Sets `*line` to the next line with its ending, or to an empty view at the end. The view is
  // valid until the next call.
  Status Next(std::string_view* line) {
    window_.Advance(size_);
    ++number_;
    if (offset() >= end_) [[unlikely]] {
      *line = {};
      return {};
    }
    if (next_ == found_) [[unlikely]] {
      RT_TRY(FindEnds());
    }
    size_ = slab_ + ends_[next_++] - offset();
    *line = {window_.bytes().data(), size_};
    return {};
  }
  // These describe the line that `Next` last returned. The first line is number 0.
  int64_t number() const { return number_; }
  int64_t offset() const { return window_.offset(); }
  static int64_t rows() { return 1; }
  bool mapped() const { return window_.mapped(); }

 private:
  using Opener = std::function<Result<ByteWindow>()>;

  Scanner(FilePtr file, ByteWindow window, Opener open = nullptr);

  // Searches on, a slab at a time, until some line ends.
  Status FindEnds();
  // Moves the scout to the end of this line or past the limit, and gives the line's length so far.
  Result<int64_t> Scout();

  FilePtr file_;
  ByteWindow window_;
  Status failure_;  // The stream's failure is returned after the lines before it.
  int64_t number_ = -1;
  size_t size_ = 0;
  int64_t longest_ = kMaxLine;
  Status too_long_ = Status::DataError("the line is longer than the limit of ", kMaxLine,
                                       " bytes: check that the file is text, or break the line");
  int64_t end_ = INT64_MAX;  // A line that starts here or later belongs to the next range.

  // A second pass over a stream, which measures a long line before memory is spent on it.
  Opener open_;
  std::optional<ByteWindow> scout_;

  int64_t slab_ = 0;  // The offsets of the last slab, and of its end.
  int64_t searched_ = 0;
  Array<uint16_t> ends_;  // From the start of the slab.
  size_t found_ = 0;
  size_t next_ = 0;
};

// Adds the file and line to `fault`, as `InFile` does.
Status Locate(const Status& fault, const File& file, int64_t number);

}  // namespace rowtree::lines
