// WebDataset's samples: runs of a tar archive's members whose names share a key.
#pragma once

#include "rowtree/formats/byte_window.h"
#include "rowtree/formats/tar/header.h"

namespace rowtree::tar {

inline constexpr std::string_view kKeyColumn = "__key__";

// "train/7.left.JPG" has the key "train/7" and the suffix "left.jpg".
struct SampleName {
  std::string key;
  std::string suffix;
};

// Returns nothing for a name that is in no sample: one without a suffix, a hidden file, or metadata
// such as "__info__".
std::optional<SampleName> SplitName(std::string_view name);

// How a member is read. Each but the first goes by the suffix of that name.
enum class Content : uint8_t { kBytes, kCls, kTxt, kJson, kNpy };
Content ContentOf(std::string_view suffix);

struct Sample {
  std::string key;
  std::vector<std::pair<std::string, std::string_view>> members;  // Each suffix, with its data.
  bool ends_archive = false;                                      // A block of zeros follows.
};

// Parses a record of the scanner.
Result<Sample> ParseSample(std::string_view record);

// Steps from sample to sample, as sources/scanned_files.h describes. A record also holds any other
// members up to the next sample, and the first block of zeros.
class Scanner {
 public:
  // With `resync`, damage and the samples on both sides of it, which may each lack members, are one
  // record that `ParseSample` refuses. An index cannot hold a failure, so if the file is also
  // `indexed`, the caller must check that its last record ends the archive.
  static Result<Scanner> Open(FilePtr file, bool resync, bool indexed);

  Status Seek(int64_t offset, int64_t number);
  Status Next(std::string_view* record);
  int64_t number() const { return number_; }
  int64_t offset() const { return window_.offset(); }
  static int64_t rows() { return 1; }
  bool mapped() const { return window_.mapped(); }
  const Array<char>& memory() const { return window_.memory(); }

 private:
  Scanner(FilePtr file, ByteWindow window, bool resync, bool indexed)
      : file_(std::move(file)), window_(std::move(window)), resync_(resync), indexed_(indexed) {}

  Status Measure();
  Result<Member> NextMember();
  Status PassDamage();

  FilePtr file_;
  ByteWindow window_;
  bool resync_;
  bool indexed_;
  int64_t number_ = -1;
  size_t size_ = 0;
  bool may_end_ = false;  // The last block was one of zeros.
};

Status LacksEnd();

// Adds the file, the sample and its offset to `fault`, as `InFile` does.
Status Locate(const Status& fault, const File& file, int64_t number, int64_t offset);

}  // namespace rowtree::tar
