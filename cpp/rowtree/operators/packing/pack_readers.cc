#include "rowtree/operators/packing/pack_readers.h"

#include <numeric>
#include <set>

#include "rowtree/data/row_names.h"
#include "rowtree/engine/execution/lookahead.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

class PackReader : public RowReader {
 public:
  PackReader(ReaderPtr input, PackReading reading)
      : reading_(std::move(reading)),
        input_(std::move(input)),
        rows_(reading_.layout.get()),
        position_(reading_.from.inputs[0]),
        given_(reading_.from.row) {}

  Status Next(int64_t max_rows, Rows* out) final {
    while (packed_.empty() && status_.ok() && !ended_) {
      status_ = Read(max_rows);
      packed_ = rows_.Take();
      given_ += packed_.size();
    }
    if (packed_.empty()) return status_;
    out->Append(packed_.TakeFront(max_rows));
    return {};
  }

 protected:
  // Packs a row of the input, which has `size` elements.
  virtual Status Add(const std::shared_ptr<const Chunk>& chunk, int64_t row, int64_t size) = 0;
  virtual bool Drops(int64_t /*size*/) const { return false; }
  // Ends the rows that have been begun.
  virtual Status Flush() = 0;

  const PackedLayout& layout() const { return *reading_.layout; }
  PackedRows& rows() { return rows_; }

  // Says that the next packed row begins at this element of the input's row at hand.
  void MarkStart(int64_t element) { start_ = {given_ + rows_.size(), position_, element}; }

 private:
  static constexpr int64_t kMostIdleRows = 100'000;

  Status Read(int64_t max_rows) {
    RT_TRY(CheckInterrupt());
    if (const auto start = std::exchange(start_, std::nullopt)) {
      reading_.trail.Note({start->packed_row, {start->row}, {start->element}});
    }
    // It asks for about as many rows as have filled that many so far.
    RT_TRY(input_.Fill(MultiplyCounts(max_rows, 1 + (position_ / (given_ + 1)))));
    const Rows read = std::exchange(input_.rows(), {});
    ended_ = read.empty();
    for (const Chunk& chunk : read.chunks()) RT_TRY(AddChunk(chunk).At(reading_.name));
    return ended_ ? Flush().At(reading_.name) : Status();
  }

  Status AddChunk(const Chunk& whole) {
    RT_ASSIGN(Chunk selected, whole.SelectColumns(layout().inputs));
    const auto chunk = std::make_shared<const Chunk>(std::move(selected));
    for (int64_t row = 0; row < chunk->size(); ++row, ++position_) {
      RT_ASSIGN(const int64_t size, rows_.Admit(*chunk, row));
      const bool kept = size > 0 && !Drops(size);
      if (kept) RT_TRY(Add(chunk, row, size));
      idle_ = kept ? 0 : idle_ + 1;
      if (reading_.endless && idle_ == kMostIdleRows) {
        return Status::DataError(kMostIdleRows, " rows in a row are empty or were dropped as too ",
                                 "long, and the input is endless: check the rows and the length");
      }
    }
    return {};
  }

  struct Start {
    int64_t packed_row;
    int64_t row;
    int64_t element;
  };

  PackReading reading_;
  Lookahead input_;
  PackedRows rows_;
  int64_t position_;  // In the input.
  int64_t given_;     // The packed rows before `rows_`.
  int64_t idle_ = 0;  // The rows since the last that added anything.
  std::optional<Start> start_;
  bool ended_ = false;
  Rows packed_;
  Status status_;  // What follows `packed_`.
};

class CuttingReader : public PackReader {
 public:
  CuttingReader(ReaderPtr input, const PackReading& reading)
      : PackReader(std::move(input), reading), packed_before_(reading.from.state[0]) {}

 private:
  Status Add(const std::shared_ptr<const Chunk>& chunk, int64_t row, int64_t size) override {
    if (packed_before_ >= size) return DamagedCursor();
    for (int64_t done = std::exchange(packed_before_, 0); done < size;) {
      if (!rows().mid_row()) MarkStart(done);
      const int64_t count = std::min(size - done, rows().room());
      rows().AddFrom(*chunk, row, done, count);
      done += count;
    }
    return {};
  }

  Status Flush() override { return rows().Pad(); }

  int64_t packed_before_;
};

// Returns the items of each bin in their own order. The bins are in the order of their largest.
std::vector<std::vector<size_t>> FitBest(const std::vector<int64_t>& sizes, int64_t capacity) {
  std::vector<size_t> largest(sizes.size());
  std::iota(largest.begin(), largest.end(), 0);
  std::ranges::sort(largest, {}, [&](size_t item) { return std::pair(-sizes[item], item); });

  std::vector<std::vector<size_t>> bins;
  std::set<std::pair<int64_t, size_t>> rooms;
  for (const size_t item : largest) {
    const auto best = rooms.lower_bound({sizes[item], 0});
    auto [room, bin] = best == rooms.end() ? std::pair(capacity, bins.size()) : *best;
    if (best == rooms.end()) {
      bins.emplace_back();
    } else {
      rooms.erase(best);
    }
    bins[bin].push_back(item);
    rooms.emplace(room - sizes[item], bin);
  }
  std::ranges::sort(bins, {}, [](const std::vector<size_t>& bin) { return bin[0]; });
  for (std::vector<size_t>& bin : bins) std::ranges::sort(bin);
  return bins;
}

class BestFitReader : public PackReader {
 public:
  BestFitReader(ReaderPtr input, PackReading reading, TooLong too_long)
      : PackReader(std::move(input), std::move(reading)), too_long_(too_long) {}

 private:
  bool Drops(int64_t size) const override {
    return size > layout().length && too_long_ == TooLong::kDrop;
  }

  Status Add(const std::shared_ptr<const Chunk>& chunk, int64_t row, int64_t size) override {
    constexpr int64_t kRowsOfWindow = 64;
    const int64_t length = layout().length;
    if (size > length && too_long_ == TooLong::kRaise) {
      return Status::DataError("it has ", size, " elements, and split=False keeps it whole: pack ",
                               "to a greater length, or pass too_long='truncate' or 'drop'")
          .At(NameRow(*chunk, row));
    }
    if (window_.empty()) MarkStart(0);
    window_.emplace_back(chunk, row);
    elements_ += sizes_.emplace_back(std::min(size, length));
    // Stopping within the last row leaves the slack that spares the fit one more, nearly empty.
    return elements_ > (kRowsOfWindow - 1) * length + (length / 4) ? Flush() : Status();
  }

  Status Flush() override {
    for (const std::vector<size_t>& bin : FitBest(sizes_, layout().length)) {
      for (const size_t i : bin) rows().AddFrom(*window_[i].first, window_[i].second, 0, sizes_[i]);
      RT_TRY(rows().Pad());
    }
    window_.clear();
    sizes_.clear();
    elements_ = 0;
    return {};
  }

  TooLong too_long_;
  std::vector<std::pair<std::shared_ptr<const Chunk>, int64_t>> window_;
  std::vector<int64_t> sizes_;
  int64_t elements_ = 0;
};

}  // namespace

ReaderPtr PackByCutting(ReaderPtr input, const PackReading& reading) {
  return std::make_unique<CuttingReader>(std::move(input), reading);
}

ReaderPtr PackByBestFit(ReaderPtr input, PackReading reading, TooLong too_long) {
  return std::make_unique<BestFitReader>(std::move(input), std::move(reading), too_long);
}

}  // namespace rowtree
