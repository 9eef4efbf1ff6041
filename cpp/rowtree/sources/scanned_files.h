// Locating the records of any format that has a scanner.
//
// A scanner steps through one file. `Next(&record)` gives the bytes of a record, or none at the
// end; `number()`, `offset()` and `rows()` then describe it. `mapped()` says whether the bytes can
// be found again by their offset. A record is one row, unless the files are not indexed. If
// records lie end to end, `memory()` may say what holds them, which saves their copies.
// `Seek(offset, number)` makes a new scanner of a whole file go on with the record so described.
//
// A scanner of a range of a file gives the records that start in the range; or, in a format with
// sync points, those from the first such point in the range to the first after it. It numbers them
// from 0, and at its end `number()` is their count. If it must guess where its first record starts,
// `found()` gives the ByteRange that it has covered, so that a wrong guess is noticed.
// If `SeekHeader(range)` makes a mapped scanner such a one, files are scanned on several threads.
#pragma once

#include <atomic>

#include "rowtree/engine/execution/block_readers.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/read_ahead.h"
#include "rowtree/engine/plan/blocks_by_file.h"
#include "rowtree/io/remote_file.h"
#include "rowtree/sources/bookmark.h"
#include "rowtree/sources/record_source.h"
#include "rowtree/sources/scan_ahead.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {

// `find_packing(file)` gives something true for a compressed file, or says why it cannot be read.
// Remote files are left until their turn, so that building a dataset asks nothing of each.
Result<bool> AllLocalAndPlain(const Files& files, const auto& find_packing) {
  bool plain = !AnyRemote(files);
  for (const FilePtr& file : files) {
    RT_TRY(CheckInterrupt());
    if (file->remote()) continue;
    RT_ASSIGN(const auto packing, find_packing(*file));
    plain &= !packing;
  }
  return plain;
}

template <typename Scanner>
class LocateScanned;
template <typename Scanner>
class ReferenceReader;

// Splitting says how a format reads a range of a file that is not compressed.
template <typename Scanner>
struct Splitting {
  std::function<Result<Scanner>(const FilePtr& file, size_t number, ByteRange)> open = nullptr;
  MayCut allowed = [](size_t /*file*/, std::string_view /*head*/) { return true; };
  bool text = false;  // If true, an index takes a pass over every byte.
};

template <typename Scanner>
class ScannedFiles : public RecordFiles {
 public:
  using Opener = std::function<Result<Scanner>(const FilePtr& file, size_t number)>;

  ScannedFiles(Files files, bool indexed, Opener open, OnError on_error = nullptr,
               Splitting<Scanner> splitting = {})
      : RecordFiles(std::move(files), indexed, std::move(on_error),
                    splitting.open ? splitting.allowed : nullptr),
        open_(std::move(open)),
        splitting_(std::move(splitting)) {}

  Result<Scanner> OpenScanner(size_t file) const { return open_(files()[file], file); }

 protected:
  Result<Survey> Scan(size_t file, int64_t cap) const override {
    const auto head = files()[file]->Prefetch(1);  // Opening may look at it more than once.
    RT_ASSIGN(Scanner scanner, OpenScanner(file));
    return ScanRest(file, &scanner, cap);
  }

  Result<Survey> ScanRest(size_t file, Scanner* scanner, int64_t cap) const {
    std::vector<int64_t> offsets;
    int64_t rows = 0;
    for (int64_t records = 0; rows < cap; ++records, rows += scanner->rows()) {
      if (records % 64 == 0) RT_TRY(CheckInterrupt());
      std::string_view record;
      if (const Status status = scanner->Next(&record); !status.ok()) {
        if (!MaySkipRest(file, status)) return status;
        return Survey{rows + 1, {}};
      }
      if (indexed()) offsets.push_back(scanner->offset());
      if (record.empty()) break;
    }
    return Survey{std::min(rows, cap), Array<int64_t>::CopyOf(offsets)};
  }

 private:
  friend class LocateScanned<Scanner>;
  friend class ReferenceReader<Scanner>;

  Status ScanBlock(size_t block) const override;

  // A scanner of a range cannot number the record at which it fails, but one of the whole file can.
  Status FindFaultAgain(size_t file, const Status& fault) const {
    if (fault.code() != Status::Code::kDataError) return fault;
    RT_ASSIGN(Scanner scanner, open_(StreamedView(files()[file]), file));
    for (std::string_view record = "."; !record.empty();) {
      RT_TRY(CheckInterrupt());
      RT_TRY(scanner.Next(&record));
    }
    return Status::Invalid(FileName{files()[file]->path()}, " cannot be shuffled by blocks, since ",
                           "only a scan from its start shows where its records begin: give ",
                           "shuffle a buffer_size, or call cache() before it");
  }

  Opener open_;
  Splitting<Scanner> splitting_;
  mutable std::atomic<bool> read_through_ = false;  // By any reader, to the last file's end.
};

// Makes references to the records of one file or block. Each has the id of its record's first row.
template <typename Scanner>
class ReferenceReader : public BlockReader {
 public:
  using FilesPtr = std::shared_ptr<const ScannedFiles<Scanner>>;

  // With a `block`, it reads that block of the file as a shuffle does.
  ReferenceReader(FilesPtr files, size_t file, RowId first, std::optional<size_t> block = {})
      : files_(std::move(files)), file_(file), block_(block), first_(first.row), next_(first) {}

  // Starts at the bookmark, if that is in its file. The first piece counts the rows before it.
  void SkipTo(const Bookmark& bookmark) {
    if (std::cmp_equal(bookmark.file, file_) && bookmark.row > 0) bookmark_ = bookmark;
  }

  Status Read(int64_t bytes, Piece* out) override {
    while (out->bytes < bytes && !out->last) RT_TRY(AddChunk(kEndless, bytes, out));
    return {};
  }

  // Adds at most one chunk, and stops once `out` has `bytes`.
  Status AddChunk(int64_t max_rows, int64_t bytes, Piece* out) {
    if (skipped_) {
      out->rows.Append(MakeHole({next_.row++, next_.epoch_key}, {*std::exchange(skipped_, {})}));
      ++out->count;
      out->last = true;
      if (!block_) return {};
      return files_->NoteBlock(*block_, {next_.row - first_, scanner_ ? scanner_->number() : 0});
    }
    ReferenceBuilder references;
    ArrayBuilder<RowId> ids;
    if (max_rows < kEndless) {
      constexpr int64_t kMostReserved = 1 << 14;
      references.Reserve(std::min(max_rows, kMostReserved));
      ids.Reserve(std::min(max_rows, kMostReserved));
    }
    const int64_t first = next_.row;
    Status status = Scan(AddCounts(first, max_rows), bytes, &references, &ids, out);
    out->rows.Append(std::move(references).Finish(std::move(ids).Finish()));
    out->count += next_.row - first;
    if (status.ok()) return {};
    if (numbers_from_ > 0 && !out->last) status = files_->FindFaultAgain(file_, status);
    if (!files_->MaySkipRest(file_, status)) return status;
    skipped_ = SkippedRow{
        Cat(status.message(), " (the rest of the ", ranged_ ? "block" : "file", " is lost)"),
        files_->on_error()};
    return {};
  }

 private:
  Result<Scanner> OpenScanner() {
    if (!block_) return files_->OpenScanner(file_);
    RT_ASSIGN(const FileBlocks* blocks, files_->ListBlocks());
    const Block& block = blocks->list[*block_];
    ranged_ = block.size < block.file->size();
    if (!ranged_) return files_->open_(StreamedView(block.file), file_);
    if (block.offset > 0) numbers_from_ = BlockRow{*block_, 0}.Pack();
    return files_->splitting_.open(block.file, file_, {block.offset, block.offset + block.size});
  }

  Status Scan(int64_t end_row, int64_t most_bytes, ReferenceBuilder* references,
              ArrayBuilder<RowId>* ids, Piece* out) {
    if (!scanner_) {
      RT_ASSIGN(scanner_, OpenScanner());
      if (bookmark_) {
        next_.row += bookmark_->row;
        end_row = AddCounts(end_row, bookmark_->row);
        RT_TRY(scanner_->Seek(bookmark_->offset, bookmark_->number));
      }
    }
    Scanner& scanner = *scanner_;
    const bool mapped = scanner.mapped();
    while (next_.row < end_row && out->bytes < most_bytes && !references->full()) {
      if (references->size() % 1024 == 0) RT_TRY(CheckInterrupt());
      std::string_view record;
      RT_TRY(scanner.Next(&record));
      if (record.empty()) return Finish(out);
      references->Add({static_cast<int64_t>(file_),
                       std::min<int64_t>(std::ssize(record), Records::Position::kMostSize),
                       scanner.offset(), numbers_from_ + scanner.number(),
                       numbers_from_ + (next_.row - first_)});
      if (!mapped) AddBytes(record, references);
      *ids->Extend(1) = {std::exchange(next_.row, next_.row + scanner.rows()), next_.epoch_key};
      out->bytes += std::ssize(record);
    }
    return {};
  }

  void AddBytes(std::string_view record, ReferenceBuilder* references) const {
    if constexpr (requires { scanner_->memory(); }) {
      references->AddShared(record, scanner_->memory());
    } else {
      references->AddCopy(record);
    }
  }

  Status Finish(Piece* out) {
    out->last = true;
    if (!block_ && file_ + 1 == files_->files().size()) files_->read_through_ = true;
    if (!block_) return {};
    RecordFiles::BlockSurvey survey{next_.row - first_, scanner_->number()};
    if constexpr (requires { scanner_->found(); }) {
      if (ranged_) survey.found = scanner_->found();
    }
    return files_->NoteBlock(*block_, survey);
  }

  FilesPtr files_;
  size_t file_;
  std::optional<size_t> block_;
  bool ranged_ = false;  // The block is not the whole file.
  int64_t numbers_from_ = 0;
  int64_t first_;
  RowId next_;
  std::optional<Bookmark> bookmark_;
  std::optional<Scanner> scanner_;
  std::optional<SkippedRow> skipped_;  // If set, the next row is a hole for all that is left.
};

template <typename Scanner>
Status ScannedFiles<Scanner>::ScanBlock(size_t block) const {
  constexpr int64_t kPieceBytes = 1 << 20;
  RT_ASSIGN(const FileBlocks* blocks, ListBlocks());
  ReferenceReader<Scanner> reader(std::static_pointer_cast<const ScannedFiles>(shared_from_this()),
                                  blocks->files[block], {0, 0}, block);
  for (Piece piece; !piece.last;) RT_TRY(reader.Read(kPieceBytes, &(piece = {})));
  return {};
}

// The count is of rows, although a reference may stand for several.
template <typename Scanner>
class LocateScanned : public LocateRecords {
 public:
  using FilesPtr = std::shared_ptr<const ScannedFiles<Scanner>>;

  explicit LocateScanned(FilesPtr files) : LocateRecords(files), files_(std::move(files)) {}

  Traits traits() const override { return {.checkpoints = true}; }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    RT_ASSIGN(const Checkpoint from, context.trail.Start(*node, first, Bookmark().At(0)));
    if (first > 0 && files_->indexed() && EffortToSeek(*node, from, first) == Effort::kIndex) {
      return OpenByNumber(node, context.With({}), epoch_key, first);
    }
    RT_ASSIGN(const Bookmark start, Bookmark::Of(from, files_->files()));
    RT_ASSIGN(ReaderPtr reader, OpenAt(start, context.With({}), epoch_key));
    return Replay(NoteBookmarks(std::move(reader), start, from.row, context.trail),
                  first - from.row, context);
  }

  BlocksPtr blocks() const override { return std::make_shared<Ranges>(files_); }

 private:
  Result<ReaderPtr> OpenAt(const Bookmark& start, const Context& context,
                           uint64_t epoch_key) const {
    if constexpr (requires { &Scanner::SeekHeader; }) {
      if (files_->indexed() && NumThreads() >= kManyThreads) {
        const auto alone = [files = files_, epoch_key](const Bookmark& from) -> ReaderPtr {
          return std::make_unique<SerialReader>(files, from, epoch_key);
        };
        return ScanAhead(files_->files(), {alone, std::bind_front(ScanRange, files_, epoch_key)},
                         start, context);
      }
    }
    // Reading several plain local files at once would push them out of the cache before they are
    // decoded. And each open stream of a large remote file would download as far ahead as it may.
    const auto is_large_download = [](const FilePtr& file) {
      return file->remote() && file->size() > MostBlockBytesAhead() / 4;
    };
    if (files_->indexed() || files_->files().size() == 1 ||
        std::ranges::any_of(files_->files(), is_large_download)) {
      return std::make_unique<SerialReader>(files_, start, epoch_key);
    }
    return ReadInOrder(
        std::make_shared<WholeFiles>(files_, start.file, files_->files().size(), start), context,
        epoch_key, 0, start.first_id);
  }

  static Result<Chunk> ScanRange(const FilesPtr& files, uint64_t epoch_key, size_t file,
                                 ByteRange range) {
    RT_ASSIGN(Scanner scanner, files->OpenScanner(file));
    RT_TRY(scanner.SeekHeader(range));
    ReferenceBuilder references;
    for (std::string_view record;;) {
      RT_TRY(scanner.Next(&record));
      if (record.empty()) break;
      references.Add({static_cast<int64_t>(file),
                      std::min<int64_t>(std::ssize(record), Records::Position::kMostSize),
                      scanner.offset(), references.size(), references.size()});
    }
    const int64_t count = references.size();
    return std::move(references).Finish(ConsecutiveIds({0, epoch_key}, count));
  }

  class SerialReader : public RowReader {
   public:
    SerialReader(FilesPtr files, const Bookmark& start, uint64_t epoch_key)
        : files_(std::move(files)),
          ahead_(files_->files(), FilesAhead::Extent::kWhole, files_->read_through_),
          start_(start),
          next_{start.first_id, epoch_key},
          file_(start.file) {}

    Status Next(int64_t max_rows, Rows* out) override {
      // Jobs are sized by the rows before, which may have been far smaller.
      constexpr int64_t kMostBytes = 16 << 20;
      while (file_ < files_->files().size()) {
        if (!reader_) {
          ahead_.Reach(file_);
          reader_.emplace(files_, file_, next_).SkipTo(start_);
        }
        Piece piece;
        Status status = reader_->AddChunk(max_rows, kMostBytes, &piece);
        next_.row += piece.count;
        if (piece.last) {
          reader_.reset();
          ++file_;
        }
        if (piece.rows.empty() && status.ok()) continue;
        out->Append(std::move(piece.rows));
        return status;
      }
      return {};
    }

   private:
    FilesPtr files_;
    FilesAhead ahead_;
    Bookmark start_;
    RowId next_;
    size_t file_;
    std::optional<ReferenceReader<Scanner>> reader_;
  };

  // The blocks for one reading in order, which need no look at the files.
  class WholeFiles : public Blocks {
   public:
    WholeFiles(FilesPtr files, size_t first, size_t end, const Bookmark& start = {})
        : files_(std::move(files)),
          first_(first),
          start_(start),
          ahead_(Files(files_->files().begin() + first, files_->files().begin() + end),
                 FilesAhead::Extent::kWhole, files_->read_through_) {
      for (const FilePtr& file : std::span(files_->files()).subspan(first, end - first)) {
        list_.push_back({file, 0, file->size(), file->size()});
      }
    }

    Result<std::span<const Block>> List() const override { return std::span(list_); }

    Result<BlockReaderPtr> Open(size_t block, RowId first, Purpose /*purpose*/) const override {
      ahead_.Reach(block);
      auto reader = std::make_unique<FileReader>(files_, first_ + block, first);
      reader->SkipTo(start_);
      return reader;
    }

   private:
    // It keeps the file's downloads, which `ahead_` lets go of when it reaches the next file.
    class FileReader : public ReferenceReader<Scanner> {
     public:
      FileReader(const FilesPtr& files, size_t file, RowId first)
          : ReferenceReader<Scanner>(files, file, first),
            downloads_(files->files()[file]->Prefetch(file == 0 ? 1 : kEndless)) {}

     private:
      std::vector<DownloadPtr> downloads_;
    };

    FilesPtr files_;
    size_t first_;
    Bookmark start_;
    std::vector<Block> list_;
    mutable FilesAhead ahead_;  // One thread opens the blocks, in order.
  };

  class Ranges : public Blocks, public BlocksByFile {
   public:
    explicit Ranges(FilesPtr files) : files_(std::move(files)) {}

    Result<std::span<const Block>> List() const override {
      RT_ASSIGN(const FileBlocks* blocks, files_->ListBlocks());
      return std::span(blocks->list);
    }

    Result<BlockReaderPtr> Open(size_t block, RowId first, Purpose /*purpose*/) const override {
      RT_ASSIGN(const FileBlocks* blocks, files_->ListBlocks());
      return std::make_unique<ReferenceReader<Scanner>>(files_, blocks->files[block], first, block);
    }

    Result<int64_t> Count(size_t block) const override { return files_->CountBlock(block); }

    size_t file_count() const override { return files_->files().size(); }
    Result<BlocksPtr> OfFiles(size_t first, size_t end) const override {
      return std::make_shared<WholeFiles>(files_, first, end);
    }

    bool too_large_to_index() const override {
      constexpr int64_t kMostTextIndexed = int64_t{1} << 30;
      int64_t bytes = 0;
      for (const FilePtr& file : files_->files()) bytes += file->size();
      return files_->splitting_.text && bytes > kMostTextIndexed;
    }

   private:
    FilesPtr files_;
  };

  FilesPtr files_;
};

}  // namespace rowtree
