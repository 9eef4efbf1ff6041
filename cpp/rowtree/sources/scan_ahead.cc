#include "rowtree/sources/scan_ahead.h"

#include <deque>

#include "rowtree/engine/execution/prefetcher.h"
#include "rowtree/sources/record_files.h"

namespace rowtree {
namespace {

class RangeReader : public RowReader {
 public:
  RangeReader(const Files& files, Scanning scanning, const Bookmark& start, const Context& context)
      : files_(files),
        scanning_(std::move(scanning)),
        alone_(scanning_.open_alone(start)),
        threads_((NumThreads() + kDecodersOfScanner - 1) / kDecodersOfScanner),
        prefetcher_(threads_, context) {
    prefetcher_.SetBudget(kEndless);  // Only a few ranges are open at once.
  }

  Status Next(int64_t max_rows, Rows* out) override {
    while (held_.empty() && !alone_) RT_TRY(TakeRange());
    if (held_.empty()) return ReadAlone(max_rows, out);
    out->Append(held_.TakeFront(max_rows));
    return {};
  }

 private:
  using Position = RecordFiles::Index::Position;
  static constexpr int kDecodersOfScanner = 8;
  static constexpr int64_t kRangeBytes = 4 << 20;

  static std::span<Position> PositionsOf(const Chunk& references) {
    return {reinterpret_cast<Position*>(references.columns[0].data()),
            static_cast<size_t>(references.size())};
  }

  int64_t file_size() const { return files_[next_.file]->size(); }

  // Moves `next_` past these references.
  void Pass(const Chunk& references) {
    const Position& last = PositionsOf(references).back();
    const int64_t end = last.offset + last.size;
    passed_ += end - PositionsOf(references)[0].offset;
    next_ = {last.file, references.ids[references.size() - 1].row - last.row, last.row + 1,
             last.number + 1, end};
  }

  Status ReadAlone(int64_t max_rows, Rows* out) {
    // Larger records are few enough for one thread, and a guess would search half of one.
    constexpr int64_t kMostMeanBytes = 4096;
    const int64_t before = out->size();
    constexpr int64_t kSampledRows = 512;
    const bool samples = passed_ == 0 || (next_.file == given_up_ && next_.offset == file_size());
    RT_TRY(alone_->Next(samples ? std::min(max_rows, kSampledRows) : max_rows, out));
    if (out->size() == before) return {};
    Pass(out->chunks().back());
    if (next_.file != given_up_ && passed_ >= kRangeBytes / 16 &&
        next_.offset / next_.row <= kMostMeanBytes && file_size() - next_.offset >= kRangeBytes) {
      alone_.reset();
      asked_to_ = next_.offset;
    }
    return {};
  }

  Status TakeRange() {
    // Reading ahead is earned by taking rows, so a reader that stops early has wasted little.
    while (asked_to_ < file_size() &&
           std::ssize(ranges_) <= std::min<int64_t>(threads_, passed_ / kRangeBytes)) {
      const ByteRange range{asked_to_, std::min(asked_to_ + kRangeBytes, file_size())};
      asked_to_ = range.end;
      ranges_.push_back(prefetcher_.Add(
          [scan = scanning_.scan_range, file = next_.file, range](Piece* out) -> Status {
            out->last = true;
            RT_ASSIGN(Chunk references, scan(file, range));
            out->rows.Append(std::move(references));
            return {};
          }));
    }
    RT_ASSIGN(held_, TakeFirstRange());
    if (!held_.empty() && PositionsOf(held_.chunks()[0])[0].offset == next_.offset) {
      Renumber(held_.chunks()[0]);
      Pass(held_.chunks()[0]);
      return {};
    }
    held_ = {};
    ranges_.clear();
    given_up_ = next_.file;
    alone_ = scanning_.open_alone(next_);
    return {};
  }

  // It gives no rows at the end, or for a range that has failed.
  Result<Rows> TakeFirstRange() {
    if (ranges_.empty()) return Rows();
    Piece piece;
    const Status status = prefetcher_.Take(ranges_.front(), &piece);
    if (status.interrupted()) return status;
    ranges_.pop_front();
    return std::move(piece.rows);
  }

  void Renumber(const Chunk& references) const {
    const Bookmark first = next_;
    for (Position& position : PositionsOf(references)) {
      position.number += first.number;
      position.row += first.row;
    }
    for (RowId& id : references.ids) id.row += first.first_id + first.row;
  }

  const Files& files_;
  Scanning scanning_;
  ReaderPtr alone_;  // It is null while ranges are read.
  int threads_;
  Prefetcher prefetcher_;
  std::deque<Prefetcher::StreamPtr> ranges_;
  int64_t asked_to_ = 0;   // Where the last of them ends.
  int64_t given_up_ = -1;  // The file in which ranges were last used.
  int64_t passed_ = 0;     // In bytes, of all files.
  Bookmark next_;          // Of the record after `held_`.
  Rows held_;
};

}  // namespace

ReaderPtr ScanAhead(const Files& files, Scanning scanning, const Bookmark& start,
                    const Context& context) {
  return std::make_unique<RangeReader>(files, std::move(scanning), start, context);
}

}  // namespace rowtree
