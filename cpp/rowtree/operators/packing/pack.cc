#include "rowtree/operators/packing/pack.h"

#include <numeric>

#include "rowtree/data/cast.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/row_names.h"
#include "rowtree/engine/execution/lookahead.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/execution/skip_handling.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/transforms/array/numeric.h"

namespace rowtree {
namespace {

constexpr int64_t kMaxLength = std::numeric_limits<int32_t>::max();

struct Packing {
  Names inputs;
  Names outputs;
  int64_t length;
  TransformPtr pad;  // To `length`.
};

Status NotFlat(std::string_view column, ShapeView shape) {
  return Status::Invalid("column ", Quote(column), " has shape ", ShapeText(shape),
                         ": give it one dimension");
}

class PackReader : public RowReader {
 public:
  PackReader(ReaderPtr input, Packing packing, std::string name)
      : input_(std::move(input)), packing_(std::move(packing)), name_(std::move(name)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    while (packed_.empty() && status_.ok() && !ended_) status_ = Read(max_rows);
    if (packed_.empty()) return status_;
    out->Append(packed_.TakeFront(max_rows));
    return {};
  }

 private:
  Status Read(int64_t max_rows) {
    RT_TRY(CheckInterrupt());
    // About as many rows as have filled that many so far.
    RT_TRY(input_.Fill(MultiplyCounts(max_rows, 1 + (rows_in_ / (rows_out_ + 1)))));
    const Rows rows = std::exchange(input_.rows(), {});
    rows_in_ += rows.size();
    ended_ = rows.empty();
    if (ended_) return PadLast().At(name_);
    Status status;
    for (size_t i = 0; i < rows.chunks().size() && status.ok(); ++i) status = Add(rows.chunks()[i]);
    Release();
    return status.At(name_);
  }

  Status Add(const Chunk& chunk) {
    RT_ASSIGN(const Table<Column> table, chunk.Select(packing_.inputs));
    for (int64_t row = 0; row < chunk.size(); ++row) {
      if (const Status status = Check(table, row); !status.ok()) {
        return status.At(NameRow(chunk, row));
      }
      const int64_t size = table.columns[0].elements(row);
      if (size == 0) continue;
      if (columns_.empty()) Begin(table);
      for (int64_t done = 0; done < size;) {
        const int64_t count = std::min(size - done, packing_.length - filled_);
        if (filled_ == 0) ids_.Append(chunk.ids[row].Child(done));
        origins_.Add(chunk, row);
        AddPiece(table, row, done, count);
        done += count;
      }
    }
    return {};
  }

  Status Check(const Table<Column>& table, int64_t row) const {
    for (size_t i = 0; i < table.columns.size(); ++i) {
      const Column& column = table.columns[i];
      if (column.IsNull(row)) return NullError(column, row, table.names[i], "a packed row");
      if (column.rank() != 1) return NotFlat(table.names[i], column.shape(row));
      if (column.elements(row) != table.columns[0].elements(row)) {
        return Status::Invalid("column ", Quote(table.names[i]), " has length ",
                               column.elements(row), " and column ", Quote(table.names[0]), " has ",
                               table.columns[0].elements(row), ": give them one length");
      }
      if (!columns_.empty() && column.dtype() != columns_[i].dtype() && column.elements(row) > 0) {
        return Status::Invalid("column ", Quote(table.names[i]), " is ", column.dtype(),
                               " and earlier rows are ", columns_[i].dtype(),
                               ": cast them to one dtype");
      }
    }
    return {};
  }

  void Begin(const Table<Column>& table) {
    for (const Column& column : table.columns) columns_.emplace_back(column.dtype(), 1);
    columns_.emplace_back(DType::kInt32, 1);
    columns_.emplace_back(DType::kInt32, 1);
  }

  void AddPiece(const Table<Column>& table, int64_t row, int64_t first, int64_t count) {
    const size_t inputs = table.columns.size();
    for (size_t i = 0; i < inputs; ++i) {
      columns_[i].AddElements(table.columns[i], table.columns[i].start(row) + first, count);
    }
    std::fill_n(reinterpret_cast<int32_t*>(columns_[inputs].AddNumbers(count)), count, ++pieces_);
    auto* positions = reinterpret_cast<int32_t*>(columns_[inputs + 1].AddNumbers(count));
    std::iota(positions, positions + count, 0);
    filled_ += count;
    if (filled_ < packing_.length) return;
    for (ColumnBuilder& column : columns_) column.EndRows({&packing_.length, 1});
    origins_.EndRow();
    filled_ = pieces_ = 0;
  }

  // Ends the row that is being filled, and takes all rows.
  Chunk Finish() {
    Chunk chunk{{packing_.outputs, {}}, std::exchange(ids_, {}).Finish()};
    for (ColumnBuilder& column : columns_) {
      if (filled_ > 0) column.EndRows({&filled_, 1});
      chunk.columns.push_back(std::exchange(column, {column.dtype(), 1}).Finish());
    }
    return chunk;
  }

  // Hands on the full rows, and starts again with the last if it is not.
  void Release() {
    const int64_t full = columns_.empty() ? 0 : columns_[0].size();
    if (full == 0) return;
    const Chunk all = Finish();
    Chunk whole{{all.names, {}}, all.ids.Slice(0, full)};
    whole.origins = origins_.Finish();
    for (size_t i = 0; i < columns_.size(); ++i) {
      whole.columns.push_back(all.columns[i].Reshaped(full, {packing_.length}));
      columns_[i].AddElements(all.columns[i], all.columns[i].start(full), filled_);
    }
    if (filled_ > 0) ids_.Append(all.ids[full]);
    rows_out_ += full;
    packed_.Append(std::move(whole));
  }

  Status PadLast() {
    if (filled_ == 0) return {};
    Chunk last = Finish();
    origins_.EndRow();
    last.origins = origins_.Finish();
    RT_ASSIGN(const TransformPtr zeros, transforms::PadTo({packing_.length}));
    for (size_t i = 0; i < last.columns.size(); ++i) {
      const Transform& pad = i < packing_.inputs.size() ? *packing_.pad : *zeros;
      RT_TRY(pad.Apply(std::exchange(last.columns[i], {}), {}, &last.columns[i])
                 .At("column ", Quote(last.names[i])));
    }
    packed_.Append(std::move(last));
    return {};
  }

  Lookahead input_;
  Packing packing_;
  std::string name_;
  int64_t rows_in_ = 0;
  int64_t rows_out_ = 0;
  bool ended_ = false;

  std::vector<ColumnBuilder> columns_;  // None until some element has told their dtypes.
  ArrayBuilder<RowId> ids_;
  OriginsBuilder origins_;
  int64_t filled_ = 0;  // Elements in the row that is being filled.
  int32_t pieces_ = 0;

  Rows packed_;
  Status status_;  // What follows `packed_`.
};

class PackOperation : public ReaderOperation, public Prunable, public Lanewise {
 public:
  PackOperation(Packing packing, std::string pad_text)
      : packing_(std::move(packing)), pad_text_(std::move(pad_text)) {}

  std::string Identify() const override {
    return Cat("pack(", NamesText(packing_.inputs.list()), ", ", packing_.length, pad_text_, ")");
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NoteSelective();
    out->numbers_recur = true;
    out->NotePositional();
    out->batch_size = 1;
    Schema packed = UntypedSchema(packing_.inputs);
    if (out->schema) {
      RT_ASSIGN(packed, out->schema->Select(packing_.inputs));
    }
    for (size_t i = 0; i < packed.columns.size(); ++i) {
      std::optional<ValueType>& type = packed.columns[i];
      if (!type) continue;
      if (type->shape.size() != 1) return NotFlat(packed.names[i], type->shape);
      RT_ASSIGN(type, packing_.pad->Infer({type->dtype, {kVaries}}));
    }
    packed.names = packing_.outputs;
    packed.columns.resize(packed.names.size(), ValueType{DType::kInt32, {packing_.length}});
    out->schema = std::move(packed);
    return {};
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& /*wanted*/) const override {
    return Pruning{packing_.inputs.list()};
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t /*first*/) const override {
    RT_ASSIGN(ReaderPtr input, OpenReader(node->input(), context, epoch_key));
    return CarrySkipped(std::move(input), [&](ReaderPtr whole) {
      return std::make_unique<PackReader>(std::move(whole), packing_, Describe());
    });
  }

 private:
  Packing packing_;
  std::string pad_text_;
};

}  // namespace

Result<NodePtr> Pack(NodePtr input, Names columns, int64_t length, std::optional<Column> pad) {
  if (columns.size() == 0) return Status::Invalid("pack: name at least one column");
  if (length < 1 || length > kMaxLength) {
    return Status::Invalid("pack: the length must be from 1 to ", kMaxLength, ", not ", length);
  }
  NameList names = columns.list();
  names.insert(names.end(), {"segment_ids", "positions"});
  Result<Names> outputs = Names::Make(std::move(names));
  RT_TRY(outputs.status().At("pack adds 'segment_ids' and 'positions'"));
  RT_ASSIGN(TransformPtr pad_to, transforms::PadTo({length}, pad));
  return MakeNode<PackOperation>(
      {std::move(input)},
      Packing{std::move(columns), std::move(*outputs), length, std::move(pad_to)},
      pad ? ", pad=" + ScalarText(*pad) : "");
}

}  // namespace rowtree
