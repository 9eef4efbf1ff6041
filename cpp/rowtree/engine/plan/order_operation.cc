#include "rowtree/engine/plan/order_operation.h"

#include "rowtree/data/gather.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

class Head : public RowReader {
 public:
  Head(ReaderPtr input, int64_t count) : input_(std::move(input)), left_(count) {}

  Status Next(int64_t max_rows, Rows* out) override {
    if (left_ == 0) return {};
    const int64_t before = out->size();
    Status status = input_->Next(std::min(max_rows, left_), out);
    left_ -= out->size() - before;
    if (left_ > 0) return status;
    input_.reset();
    return {};
  }

 private:
  ReaderPtr input_;
  int64_t left_;
};

class PositionFilter : public RowReader {
 public:
  PositionFilter(ReaderPtr input, std::function<bool(int64_t)> keep, Trail trail, Checkpoint from)
      : input_(std::move(input)),
        keep_(std::move(keep)),
        trail_(std::move(trail)),
        at_(std::move(from)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    const int64_t before = out->size();
    while (out->size() == before) {
      RT_TRY(CheckInterrupt());
      trail_.Note(at_);
      Rows rows;
      const Status status = input_->Next(max_rows, &rows);
      int64_t& position = at_.inputs[0];
      Gatherer kept;
      for (const Chunk& chunk : rows.chunks()) {
        for (int64_t row = 0; row < chunk.size(); ++row) {
          if (keep_(position++)) kept.Add(chunk, row);
        }
      }
      out->Append(kept.Finish());
      at_.row += out->size() - before;
      if (!status.ok() || rows.empty()) return status;
    }
    return {};
  }

 private:
  ReaderPtr input_;
  std::function<bool(int64_t)> keep_;
  Trail trail_;
  Checkpoint at_;
};

}  // namespace

Result<Fetcher> OrderOperation::OpenFetcher(const NodePtr& node) const {
  RT_ASSIGN(const int64_t size, CountRows(node->input(), {Effort::kIndex}));
  RT_ASSIGN(RowMapping mapping, MapRows(node, size));
  RT_ASSIGN(Fetcher fetch, node->input()->OpenFetcher());
  return [fetch = std::move(fetch), map = std::move(mapping)](std::span<const RowId> positions,
                                                              Rows* out) {
    const Array<RowId> mapped(std::ssize(positions));
    std::ranges::transform(positions, mapped.begin(), std::cref(map));
    return fetch(mapped, out);
  };
}

ReaderPtr KeepFirst(ReaderPtr input, int64_t count) {
  return std::make_unique<Head>(std::move(input), count);
}

ReaderPtr KeepPositions(ReaderPtr input, std::function<bool(int64_t)> keep, Trail trail,
                        Checkpoint from) {
  return std::make_unique<PositionFilter>(std::move(input), std::move(keep), std::move(trail),
                                          std::move(from));
}

}  // namespace rowtree
