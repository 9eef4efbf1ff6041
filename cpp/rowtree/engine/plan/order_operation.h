// The base of operations that pick and order rows without looking at them.
#pragma once

#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/reader_operation.h"

namespace rowtree {

// `MapRows` serves indexed inputs, and `Open` streamed ones. The two must give the same rows.
class OrderOperation : public ReaderOperation, public Fetchable, public ForwardsColumns {
 public:
  // An override must keep the role.
  Traits traits() const override { return {.role = Traits::Role::kOrder}; }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const final;

  // Returns an operation that picks the same rows before they are merged into groups of `group`,
  // or null if there is none. With it, the optimizer can move this step below a batch.
  virtual OperationPtr BeforeMerging(int64_t /*group*/) const { return nullptr; }

 protected:
  // A RowMapping turns a position in the output into one in the input. Any thread may call it.
  using RowMapping = std::function<RowId(RowId)>;

  virtual Result<RowMapping> MapRows(const NodePtr& node, int64_t input_size) const = 0;
};

// Returns a reader of the first `count` rows, which stops `input` as soon as it has them.
ReaderPtr KeepFirst(ReaderPtr input, int64_t count);

// Returns a reader of the rows whose position `keep` accepts. `input` is where `from` says.
ReaderPtr KeepPositions(ReaderPtr input, std::function<bool(int64_t)> keep, Trail trail = {},
                        Checkpoint from = {.inputs = {0}});

}  // namespace rowtree
