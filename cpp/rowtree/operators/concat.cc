#include "rowtree/operators/concat.h"

#include <map>

#include "rowtree/core/gather.h"
#include "rowtree/core/interrupt.h"
#include "rowtree/engine/lower.h"

namespace rowtree {
namespace {

// Widens `*all` to cover `one` too.
Status Widen(const Schema& one, Schema* all) {
  if (one.names != all->names) {
    return Status::Invalid("it has the columns ", NamesText(one.names.list()), ", not ",
                           NamesText(all->names.list()), ": rename or project them");
  }
  for (size_t place = 0; place < one.columns.size(); ++place) {
    const std::optional<ValueType>& type = one.columns[place];
    std::optional<ValueType>& widest = all->columns[place];
    if (!type || !widest) {
      widest.reset();
    } else if (type->dtype != widest->dtype || type->shape.size() != widest->shape.size()) {
      return Status::Invalid("its column ", Quote(one.names[place]), " is ", *type, ", not ",
                             *widest, ": give them one dtype and rank");
    } else {
      for (size_t i = 0; i < type->shape.size(); ++i) {
        if (type->shape[i] != widest->shape[i]) widest->shape[i] = kVaries;
      }
    }
  }
  return {};
}

// The inputs each number their rows from 0, so their rows would otherwise draw alike.
void MarkInput(size_t input, Rows* rows) {
  for (Chunk& chunk : rows->chunks()) {
    chunk.ids = Array<RowId>::CopyOf(chunk.ids);
    for (RowId& id : chunk.ids) id = id.Child(static_cast<int64_t>(input));
  }
}

class ConcatReader : public RowReader {
 public:
  ConcatReader(NodePtr node, Context context, uint64_t pass)
      : node_(std::move(node)), context_(std::move(context)), pass_(pass) {}

  Status Next(int64_t max_rows, Rows* out) override {
    for (; input_ < node_->inputs().size(); ++input_, reader_.reset()) {
      if (!reader_) {
        RT_TRY(CheckInterrupt());
        RT_ASSIGN(reader_, OpenReader(node_->inputs()[input_], context_, pass_));
      }
      Rows rows;
      Status status = reader_->Next(max_rows, &rows);
      if (status.ok() && rows.empty()) continue;
      if (!rows.empty() && std::exchange(checked_, input_) != input_) {
        RT_TRY(CheckLikeTheFirst(rows.chunks()[0]).At("concat: dataset ", input_));
      }
      MarkInput(input_, &rows);
      out->Append(std::move(rows));
      return status;
    }
    return {};
  }

 private:
  // For the columns that users' functions make. A value with no elements goes with any dtype.
  Status CheckLikeTheFirst(Chunk chunk) {
    if (first_) RT_TRY(AlignColumns(first_->names, &chunk));
    Schema schema = UntypedSchema(chunk.names);
    for (size_t place = 0; place < chunk.columns.size(); ++place) {
      const Column& column = chunk.columns[place];
      if (column.elements(0) > 0)
        schema.columns[place] = {column.dtype(), Shape(column.rank(), kVaries)};
    }
    if (!first_) first_ = schema;
    return Widen(schema, &*first_);
  }

  std::optional<Schema> first_;
  size_t checked_ = -1;  // The last input whose first row was checked.
  NodePtr node_;
  Context context_;
  uint64_t pass_;
  size_t input_ = 0;
  ReaderPtr reader_;
};

struct ConcatFetcher {
  // What one input is asked for, and how much of its answer is used.
  struct Share {
    std::vector<RowId> positions;
    Rows rows;
    Status status;
    size_t chunk = 0;
    int64_t row = 0;
  };

  Status operator()(std::span<const RowId> positions, Rows* out) const {
    std::map<size_t, Share> shares;
    std::vector<Share*> owners;
    for (const RowId& id : positions) {
      const size_t input = std::ranges::upper_bound(starts, id.row) - starts.begin() - 1;
      owners.emplace_back(&shares[input])->positions.push_back({id.row - starts[input], id.pass});
    }
    for (auto& [input, share] : shares) {
      share.status = inputs[input](share.positions, &share.rows);
      MarkInput(input, &share.rows);
    }
    if (shares.size() == 1) {
      out->Append(std::move(owners[0]->rows));
      return owners[0]->status;
    }
    Gatherer gatherer;
    Status status;
    for (Share* share : owners) {
      if (share->chunk == share->rows.chunks().size()) {
        status = share->status;
        break;
      }
      const Chunk& chunk = share->rows.chunks()[share->chunk];
      gatherer.Add(chunk, share->row);
      if (++share->row == chunk.size()) {
        ++share->chunk;
        share->row = 0;
      }
    }
    out->Append(gatherer.Finish());
    return status;
  }

  std::vector<Fetcher> inputs;
  std::vector<int64_t> starts;
};

class ConcatOperation : public Operation {
 public:
  std::string Describe() const override { return "concat"; }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    std::optional<Schema> all;
    for (size_t i = 0; i < inputs.size(); ++i) {
      out->Join(inputs[i]);
      out->endless |= inputs[i].endless;
      if (!inputs[i].schema) continue;
      if (!all) all = inputs[i].schema;
      RT_TRY(Widen(*inputs[i].schema, &*all).At("dataset ", i));
    }
    const auto is_known = [](const Properties& input) { return input.schema.has_value(); };
    out->schema = std::ranges::all_of(inputs, is_known) ? all : std::nullopt;
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    int64_t total = 0;
    for (size_t i = 0; i < node->inputs().size() && total < counting.cap; ++i) {
      const int64_t left = counting.cap == kEndless ? kEndless : counting.cap - total;
      RT_ASSIGN(const int64_t rows, CountRows(node->inputs()[i], counting.UpTo(left)));
      total = AddCounts(total, rows);
    }
    return total;
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{wanted.list()};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context,
                         uint64_t pass) const override {
    return std::make_unique<ConcatReader>(node, context, pass);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& node) const override {
    ConcatFetcher fetcher;
    int64_t start = 0;
    for (const NodePtr& input : node->inputs()) {
      RT_ASSIGN(fetcher.inputs.emplace_back(), input->OpenFetcher());
      RT_ASSIGN(const int64_t rows, CountRows(input, {Effort::kIndex}));
      fetcher.starts.push_back(std::exchange(start, AddCounts(start, rows)));
    }
    return fetcher;
  }
};

}  // namespace

Result<NodePtr> Concat(std::vector<NodePtr> inputs) {
  if (inputs.empty()) return Status::Invalid("concat: give at least one dataset");
  return MakeNode<ConcatOperation>(std::move(inputs));
}

}  // namespace rowtree
