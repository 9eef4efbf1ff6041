#include "rowtree/sources/arrays.h"

#include "rowtree/data/lineage.h"
#include "rowtree/sources/indexed_source.h"
#include "rowtree/sources/row_store.h"

namespace rowtree {
namespace {

class Arrays : public IndexedSource, public Prunable {
 public:
  Arrays(Table<Column> table, std::vector<Column> stored, int64_t rows)
      : table_(std::move(table)), stored_(std::move(stored)), rows_(rows) {}

  std::string Identify() const override {
    return Cat("from_numpy(", NamesText(table_.names.list()), ")");
  }

  Result<Origin> origin() const override {
    Origin origin;
    for (const Column& column : stored_) origin.memory.push_back(column.bytes(0, rows_));
    return origin;
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->access = Access::kIndexed;
    out->schema = Schema{table_.names, {}};
    for (const Column& column : table_.columns) {
      if (column.size() != rows_) {
        return Status::Invalid("column ", ColumnName{table_.names[out->schema->columns.size()]},
                               " has ", column.size(), " rows and column ", Quote(table_.names[0]),
                               " has ", rows_, ": give them one length");
      }
      Shape shape(column.rank(), kVaries);
      if (!column.ragged()) std::ranges::copy(column.shape(0), shape.begin());
      out->schema->columns.emplace_back(ValueType{column.dtype(), std::move(shape)});
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& /*counting*/) const override {
    return rows_;
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    RT_ASSIGN(Table<Column> selected, table_.Select(wanted));
    return Pruning{.replacement = std::make_shared<Arrays>(std::move(selected), stored_, rows_)};
  }

  Result<Fetcher> OpenFetcher(const NodePtr& /*node*/) const override {
    RowStore store;
    Chunk all{table_, {}};
    all.origins = InMemory();
    store.Append(std::move(all), rows_);
    return store.OpenFetcher(std::nullopt);
  }

 private:
  Table<Column> table_;
  std::vector<Column> stored_;
  int64_t rows_;
};

}  // namespace

Result<NodePtr> FromArrays(Table<Column> table, std::vector<Column> stored) {
  if (table.columns.empty()) return Status::Invalid("from_numpy: give at least one column");
  const int64_t rows = table.columns[0].size();
  if (stored.empty()) stored = table.columns;
  return MakeNode<Arrays>({}, std::move(table), std::move(stored), rows);
}

}  // namespace rowtree
