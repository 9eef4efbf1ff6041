#include "rowtree/operators/batch.h"

#include "rowtree/core/gather.h"

namespace rowtree {
namespace {

// Views `rows` as batches of `size`. If a column is ragged, there must be just one.
Status Stack(const Chunk& rows, int64_t size, Rows* out) {
  const int64_t count = rows.size() / size;
  Chunk batches{{rows.names, {}}, Array<RowId>(count)};
  for (int64_t i = 0; i < count; ++i) batches.ids[i] = rows.ids[i * size];
  for (const Column& column : rows.columns) {
    const std::string& name = rows.names[batches.columns.size()];
    if (const int64_t other = column.FindOtherShape(); other < column.size()) {
      return Status::Invalid("column ", Quote(name), " has shape ", ShapeText(column.shape(other)),
                             " in row ", rows.ids[other].row, " and ", ShapeText(column.shape(0)),
                             " in row ", rows.ids[0].row, ": pad the rows to one shape");
    }
    Shape shape = Prepend(size, column.shape(0));
    if (shape.size() > kMaxRank) return CheckShape(shape, 0).At("column ", Quote(name));
    batches.columns.push_back(column.Reshaped(count, std::move(shape)));
  }
  out->Append(std::move(batches));
  return {};
}

class BatchOperation : public Operation {
 public:
  BatchOperation(int64_t size, bool drop_remainder) : size_(size), drop_(drop_remainder) {}

  std::string Describe() const override {
    return Cat("batch(", size_, drop_ ? ", drop_remainder=True)" : ")");
  }
  Traits traits() const override { return {.role = Traits::Role::kMerge, .group = size_}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NotePositional();
    out->batch_size = size_;
    if (!out->schema) return {};
    for (std::optional<ValueType>& type : out->schema->columns) {
      if (type) type->shape = Prepend(drop_ || out->endless ? size_ : kVaries, type->shape);
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    RT_ASSIGN(const int64_t rows,
              CountRows(node->input(), counting.UpTo(MultiplyCounts(counting.cap, size_))));
    if (rows == kEndless) return kEndless;
    return drop_ ? rows / size_ : DivideUp(rows, size_);
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{wanted.list()};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return [*this](Rows rows, Rows* out) { return Run(std::move(rows), out).At(Describe()); };
  }

 private:
  Status Run(Rows rows, Rows* out) const {
    while (rows.size() >= (drop_ ? size_ : 1)) {
      // Only a batch that straddles two chunks is copied.
      const Chunk& front = rows.chunks()[0];
      const bool uniform = std::ranges::none_of(front.columns, &Column::ragged);
      const int64_t batches = uniform ? std::max<int64_t>(front.size() / size_, 1) : 1;
      RT_ASSIGN(const Chunk whole, Concatenate(rows.TakeFront(batches * size_)));
      RT_TRY(Stack(whole, std::min(size_, whole.size()), out));
    }
    return {};
  }

  int64_t size_;
  bool drop_;
};

}  // namespace

Result<NodePtr> Batch(NodePtr input, int64_t size, bool drop_remainder) {
  RT_TRY(CheckAtLeast("batch: the size", size, 1));
  return MakeNode<BatchOperation>({std::move(input)}, size, drop_remainder);
}

}  // namespace rowtree
