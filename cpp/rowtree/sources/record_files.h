// RecordFiles knows where the records of some files are. It scans a file when first asked, and
// remembers the result.
#pragma once

#include "rowtree/data/buffer.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/count.h"
#include "rowtree/formats/byte_range.h"
#include "rowtree/sources/file_blocks.h"
#include "rowtree/threads/fork.h"

namespace rowtree {

// It must be owned by a shared_ptr.
class RecordFiles : public Locator, public std::enable_shared_from_this<RecordFiles> {
 public:
  struct Survey {
    int64_t records = 0;
    Array<int64_t> offsets;  // Of each record and of the end, if the files are indexed.
  };

  // What the scan of one block found.
  struct BlockSurvey {
    int64_t rows = 0;
    int64_t numbers = 0;                            // What errors count, such as lines.
    std::optional<ByteRange> found = std::nullopt;  // Where it began and stopped, if it guessed.
  };

  // Remote files are never indexed, since a request for each row would be far too slow.
  RecordFiles(Files files, bool indexed, OnError on_error = nullptr, MayCut may_cut = nullptr)
      : files_(std::move(files)),
        indexed_(indexed && !AnyRemote(files_)),
        on_error_(std::move(on_error)),
        may_cut_(std::move(may_cut)),
        surveys_(files_.size()) {}

  const Files& files() const { return files_; }
  bool indexed() const { return indexed_; }
  const OnError& on_error() const { return on_error_; }
  // Returns whether, after `failure` in a streamed file, the rest of the file may be skipped as one
  // hole.
  bool MaySkipRest(size_t file, const Status& failure) const {
    return on_error_ && !indexed_ && failure.code() == Status::Code::kDataError &&
           files_[file]->CheckUnchanged().ok();
  }

  Result<int64_t> Count(const Counting& counting) const;

  // Finds a record by its number in all the files. Valid while the RecordFiles lives.
  class Index {
   public:
    // A shuffle moves these, so they are kept to 32 bytes.
    struct Position {
      // No record is larger. A stretch of damage may be, and is then cut short.
      static constexpr int64_t kMostSize = (int64_t{1} << 36) - 1;

      int64_t file : 27;
      int64_t size : 37;
      int64_t offset;
      int64_t number;  // What errors count, such as lines. It may be a BlockRow: see NumberInFile.
      int64_t row;     // The number of its first row in its file, or else a BlockRow.
    };

    Position Find(int64_t row) const;

   private:
    friend class RecordFiles;
    std::vector<int64_t> starts_;
    std::vector<const int64_t*> offsets_;
  };

  Result<Index> OpenIndex() const;

  // These take the file, the offset and the row of a Position.
  Location Locate(const RecordRef& ref) const final;
  Result<int64_t> CountRecord(const RecordRef& ref) const final;

  // Returns the blocks that a shuffle reads. The following methods need it to have succeeded.
  Result<const FileBlocks*> ListBlocks() const;
  // Remembers what a block holds. It fails if the block and a neighbour disagree on where they
  // meet.
  Status NoteBlock(size_t block, const BlockSurvey& survey) const;
  // Returns the rows of a block. It scans the block unless an earlier scan has counted them.
  Result<int64_t> CountBlock(size_t block) const;
  // Turns a Position's number into one that counts from the start of the file. For a BlockRow it
  // scans the earlier blocks that no reader has finished, and leaves out any that fail.
  // So call it only to report an error.
  int64_t NumberInFile(int64_t number) const;

 protected:
  // Scans the records of one file, up to `cap` of them. Any thread may call it.
  virtual Result<Survey> Scan(size_t file, int64_t cap) const = 0;
  // Scans one block, and calls NoteBlock. Any thread may call it.
  virtual Status ScanBlock(size_t block) const = 0;

 private:
  struct Cut {
    FileBlocks blocks;
    std::vector<Memo<BlockSurvey>> surveys;
  };

  // Surveys these files in parallel, and returns their records.
  Result<int64_t> CountAll(const std::vector<size_t>& files) const;
  Result<int64_t> CountUpTo(int64_t cap) const;
  Result<int64_t> Estimate() const;

  Files files_;
  bool indexed_;
  OnError on_error_;
  MayCut may_cut_;
  std::vector<Memo<Survey>> surveys_;
  Memo<Cut> cut_;
};

}  // namespace rowtree
