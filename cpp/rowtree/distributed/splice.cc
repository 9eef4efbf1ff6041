#include "rowtree/distributed/splice.h"

#include "rowtree/distributed/slices.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

// A Cursor is a position in one slice.
struct Cursor {
  size_t slice;
  uint64_t epoch_key;
  Names names;
  int64_t row;
  ReaderPtr reader = nullptr;
  std::vector<int64_t> firsts = {};  // A new reader can start at each of these rows at no cost.
  bool seeks = false;                // It can start at any row.

  // Returns whether reading on to `other` costs less than a new reader would.
  bool LeadsTo(const Cursor& other) const {
    if (slice != other.slice || epoch_key != other.epoch_key || names != other.names) return false;
    if (seeks || row >= other.row) return row == other.row;
    return std::ranges::upper_bound(firsts, row) == std::ranges::upper_bound(firsts, other.row);
  }
};

// What a step shares with its optimized forms and its readers.
class Slices {
 public:
  // Unless it is `sliced`, the input is one slice, whose count is only a guide.
  Slices(const std::vector<int64_t>& counts, bool sliced) : sliced_(sliced) {
    for (const int64_t rows : counts) starts_.push_back(AddCounts(starts_.back(), rows));
  }

  bool sliced() const { return sliced_; }
  int64_t rows() const { return starts_.back(); }
  int64_t start(size_t slice) const { return starts_[slice]; }

  // The cursor is at `row` or before it.
  Result<Cursor> Seek(const NodePtr& input, const Context& context, uint64_t epoch_key,
                      int64_t row) {
    const size_t slice = sliced_ ? std::ranges::upper_bound(starts_, row) - starts_.begin() - 1 : 0;
    const std::optional<Schema>& schema = input->properties().schema;
    Cursor cursor{slice, epoch_key, schema ? schema->names : Names(), row - start(slice)};
    std::optional<Cursor> parked = Park(std::nullopt);
    if (parked && parked->LeadsTo(cursor)) return std::move(*parked);
    RT_ASSIGN(SourceSlice part, sliced_ ? SliceOf(input, slice, start(slice)) : SourceSlice{input});
    cursor.firsts = std::move(part.firsts);
    cursor.seeks = part.plan == input && (input->traits().seek != Traits::Seek::kNone ||
                                          input->properties().access >= Access::kSlow);
    RT_ASSIGN(cursor.reader, OpenReader(part.plan, context, epoch_key, cursor.row));
    return cursor;
  }

  // Keeps a cursor for a later window, and returns the one that was kept before.
  std::optional<Cursor> Park(std::optional<Cursor> cursor) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(parked_, std::move(cursor));
  }

 private:
  bool sliced_;
  std::vector<int64_t> starts_ = {0};

  std::mutex mutex_;
  std::optional<Cursor> parked_;
};

class SplicedReader : public RowReader {
 public:
  SplicedReader(std::shared_ptr<Slices> slices, NodePtr input, Context context, RowId next)
      : slices_(std::move(slices)),
        input_(std::move(input)),
        context_(std::move(context)),
        next_(next) {}

  ~SplicedReader() override {
    if (cursor_) slices_->Park(std::move(cursor_));
  }

  Status Next(int64_t max_rows, Rows* out) override {
    for (const int64_t before = out->size(); out->size() == before && !ended_;) {
      RT_TRY(CheckInterrupt());
      if (!cursor_) {
        if (slices_->sliced() && next_.row >= slices_->rows()) break;
        RT_ASSIGN(cursor_, slices_->Seek(input_, context_, next_.epoch_key, next_.row));
      }
      Status status = Read(max_rows, out);
      if (status.ok()) continue;
      cursor_.reset();
      return status;
    }
    return {};
  }

 private:
  Status Read(int64_t max_rows, Rows* out) {
    constexpr int64_t kMostDropped = 256;  // Rows may be large.
    const int64_t behind = next_.row - slices_->start(cursor_->slice) - cursor_->row;
    Rows rows;
    Status status =
        cursor_->reader->Next(behind > 0 ? std::min(behind, kMostDropped) : max_rows, &rows);
    cursor_->row += rows.size();
    const bool at_end = status.ok() && rows.empty();
    if (slices_->sliced()) RT_TRY(CheckCount(at_end));
    if (at_end) {
      cursor_.reset();
      ended_ = !slices_->sliced();
    } else if (behind == 0) {
      next_.row += rows.size();
      out->Append(std::move(rows));
    }
    return status;
  }

  Status CheckCount(bool at_end) const {
    const int64_t row = slices_->start(cursor_->slice) + cursor_->row;
    const int64_t end = slices_->start(cursor_->slice + 1);
    if (at_end ? row == end : row <= end) return {};
    return Status::DataError(input_->operation().Describe(),
                             " changed after its rows were counted: build the dataset again");
  }

  std::shared_ptr<Slices> slices_;
  NodePtr input_;
  Context context_;
  RowId next_;
  std::optional<Cursor> cursor_;
  bool ended_ = false;
};

class SpliceOperation : public ReaderOperation, public ForwardsColumns {
 public:
  explicit SpliceOperation(std::shared_ptr<Slices> slices) : slices_(std::move(slices)) {}

  std::string Identify() const override { return "splice()"; }
  // As an order operation it sinks below the maps, which then skip the rows between two windows.
  Traits traits() const override {
    return {.role = Traits::Role::kOrder, .seek = Traits::Seek::kDirect};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* /*out*/) const override {
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& /*counting*/) const override {
    return slices_->rows();
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    return std::make_unique<SplicedReader>(slices_, node->input(), context,
                                           RowId{first, epoch_key});
  }

 private:
  std::shared_ptr<Slices> slices_;
};

// The result has the depth of `input`, so later steps make the same random draws.
Result<NodePtr> MakeSplice(const NodePtr& input, const std::vector<int64_t>& counts, bool sliced) {
  return input->Rewrite(std::make_shared<SpliceOperation>(std::make_shared<Slices>(counts, sliced)),
                        {input});
}

}  // namespace

Result<NodePtr> Splice(const NodePtr& source, const std::vector<int64_t>& counts) {
  return MakeSplice(source, counts, true);
}

Result<NodePtr> KeepReader(const NodePtr& input, int64_t count) {
  return MakeSplice(input, {count}, false);
}

}  // namespace rowtree
