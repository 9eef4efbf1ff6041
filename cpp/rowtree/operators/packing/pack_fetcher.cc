#include "rowtree/operators/packing/pack_fetcher.h"

#include "rowtree/data/job_budget.h"
#include "rowtree/data/row_names.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

constexpr int64_t kRowsOfEntry = 64;
constexpr int64_t kEntriesOfPart = 256;

}  // namespace

// Walks over the elements of one epoch of the input.
class PackFetcher::Cursor {
 public:
  Cursor(const PackFetcher* fetcher, RowId first) : fetcher_(fetcher), next_(first) {}

  // Passes some elements. It stops before an empty row, since that may be a null.
  Status Skip(int64_t elements) {
    while (elements > 0) {
      RT_ASSIGN(const bool more, Load());
      if (!more) break;
      const int64_t count = std::min(elements, reference().length - done_);
      elements -= count;
      Advance(count);
    }
    return {};
  }

  // Adds one packed row.
  Status Fill(PackedRows* out) {
    for (const int64_t before = out->size(); out->size() == before;) {
      RT_ASSIGN(const bool more, Load());
      if (more) {
        RT_TRY(AddPiece(out));
      } else if (out->mid_row()) {
        RT_TRY(out->Pad());
      } else {
        return Status::DataError("the rows have fewer elements than their files state: copy or ",
                                 "write the files again");
      }
    }
    return {};
  }

 private:
  const StoredRows::Reference& reference() const { return run_.references[row_]; }

  // Returns whether there is a row at hand.
  Result<bool> Load() {
    if (row_ < run_.ids.size()) return true;
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(run_, fetcher_->rows_->Find(next_, kRowsOfEntry / 2));
    next_.row += run_.ids.size();
    row_ = 0;
    return run_.ids.size() > 0;
  }

  void Advance(int64_t elements) {
    done_ += elements;
    if (done_ < reference().length) return;
    ++row_;
    done_ = 0;
  }

  void PrefetchLater() const {
    constexpr int64_t kRowsAhead = 2;
    if (done_ > 0 || row_ + kRowsAhead >= run_.references.size()) return;
    const StoredRows::Reference& later = run_.references[row_ + kRowsAhead];
    for (const StoredColumnPtr& column : fetcher_->rows_->sources()[later.source].columns) {
      column->PrefetchElements(later.row);
    }
  }

  Status AddPiece(PackedRows* out) {
    PrefetchLater();
    const auto [number, row, length] = reference();
    const StoredRows::Source& source = fetcher_->rows_->sources()[number];
    for (size_t i = 0; i < source.columns.size(); ++i) {
      const int64_t own = i == 0 ? length : source.columns[i]->Length(row);
      if (own == 0) {  // Reading it shows whether it is null or damaged.
        ColumnBuilder unused(source.columns[i]->dtype(), 1);
        RT_TRY(source.columns[i]->Read(row, 0, 0, &unused));
      }
      if (own == length) continue;
      const Chunk named{{}, ConsecutiveIds({row, 0}, 1), nullptr, false, source.origins};
      return fetcher_->layout_->OtherLength(i, own, length).At(NameRow(named, 0));
    }
    const int64_t count = std::min(length - done_, out->room());
    const auto copy = [&, row = row](size_t i, int64_t first, int64_t size, ColumnBuilder* to) {
      return source.columns[i]->Read(row, first, size, to);
    };
    if (count > 0) {
      RT_TRY(out->Add(run_.ids[row_], OriginOf(source.origins, 0, {row, 0}), done_, count, copy));
    }
    Advance(count);
    return {};
  }

  const PackFetcher* fetcher_;
  RowId next_;  // The position after `run_`.
  StoredRows::Run run_;
  int64_t row_ = 0;   // In `run_`.
  int64_t done_ = 0;  // Elements of that row.
};

Result<PackFetcher> PackFetcher::Open(const NodePtr& input,
                                      std::shared_ptr<const PackedLayout> layout,
                                      std::shared_ptr<const PackIndex> index) {
  PackFetcher fetcher;
  RT_ASSIGN(fetcher.rows_, StoredRows::Open(input, layout->inputs));
  fetcher.layout_ = std::move(layout);
  fetcher.index_ = std::move(index);
  fetcher.reordered_ = input->properties().by_epoch.order || input->properties().by_epoch.values;
  return fetcher;
}

Result<int64_t> PackFetcher::Count() const {
  if (rows_->size() == kEndless) return kEndless;
  if (const std::optional<int64_t> total = rows_->TotalLength()) {
    return DivideUp(*total, layout_->length);
  }
  RT_ASSIGN(const ElementsBefore end, Find(KeyOfEpoch(0), kEndless));
  return DivideUp(end.elements, layout_->length);
}

Result<ElementsBefore> PackFetcher::Find(uint64_t epoch_key, int64_t element) const {
  return index_->Find(
      reordered_ ? epoch_key : 0, {0, 0},
      [&](const ElementsBefore& entry) { return entry.elements < element; },
      [&](ElementsBefore last, int64_t entries) { return Extend(epoch_key, last, entries); });
}

// The index doubles while it is small, and later grows by parts that are summed in parallel.
Result<std::vector<ElementsBefore>> PackFetcher::Extend(uint64_t epoch_key, ElementsBefore last,
                                                        int64_t entries) const {
  const int64_t count = std::min({std::max<int64_t>(entries, 4), 16 * kEntriesOfPart * NumThreads(),
                                  DivideUp(rows_->size() - last.row, kRowsOfEntry)});
  const auto sums = std::make_shared<std::vector<ElementsBefore>>(count);
  const auto sum = [rows = rows_, sums, count, last, epoch_key](int64_t part) -> Status {
    const int64_t first = part * kEntriesOfPart;
    RT_ASSIGN(const StoredRows::Run run,
              rows->Find({last.row + (first * kRowsOfEntry), epoch_key},
                         std::min(kEntriesOfPart, count - first) * kRowsOfEntry));
    for (int64_t row = 0; row < run.references.size(); ++row) {
      ElementsBefore& own = (*sums)[first + (row / kRowsOfEntry)];
      ++own.row;
      own.elements += run.references[row].length;
    }
    return {};
  };
  RT_TRY(count <= kEntriesOfPart ? sum(0) : ParallelFor(DivideUp(count, kEntriesOfPart), sum));
  for (ElementsBefore& own : *sums) last = own = {last.row + own.row, last.elements + own.elements};
  return *sums;
}

Status PackFetcher::Fetch(std::span<const RowId> positions, Rows* out) const {
  std::vector<DType> dtypes;
  for (const StoredColumnPtr& column : rows_->sources()[0].columns) {
    dtypes.push_back(column->dtype());
  }
  const int64_t budget = JobBudget::Current();
  PackedRows rows(layout_.get());
  rows.Begin(dtypes, std::min<int64_t>(std::ssize(positions), budget / layout_->length / 8));

  std::optional<Cursor> cursor;
  const auto add = [&](size_t i) -> Status {
    RT_TRY(CheckBudget(rows.ByteSize(), budget));
    const auto [row, epoch_key] = positions[i];
    if (i == 0 || row != positions[i - 1].row + 1 || epoch_key != positions[i - 1].epoch_key) {
      const int64_t element = MultiplyCounts(row, layout_->length);
      RT_ASSIGN(const ElementsBefore entry, Find(epoch_key, element));
      RT_TRY(cursor.emplace(this, RowId{entry.row, epoch_key}).Skip(element - entry.elements));
    }
    return cursor->Fill(&rows);
  };
  Status status;
  for (size_t i = 0; i < positions.size() && status.ok(); ++i) status = add(i);

  for (const StoredRows::Source& source : rows_->sources()) {
    for (const StoredColumnPtr& column : source.columns) RT_TRY(column->CheckUnchanged());
  }
  out->Append(rows.Take());
  return status;
}

}  // namespace rowtree
