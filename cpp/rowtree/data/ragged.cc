// After the object's own header, an encoded batch holds a RaggedHeader, the bytes of the values,
// their shape, the offsets, where each text starts, and a flag for each null. The values begin at
// kValuesAlignment, and the whole is a multiple of that, so they stay aligned as batches are moved.
#include "rowtree/data/ragged.h"

#include "rowtree/data/column_builder.h"

namespace rowtree {
namespace {

constexpr int64_t kValuesAlignment = 64;

struct RaggedHeader {
  int64_t dtype;
  int64_t rank;
  int64_t rows;
  int64_t bytes;
  int64_t null_flags;  // It is 0 if there are no nulls.
};
static_assert(object::kHeaderBytes + sizeof(RaggedHeader) <= kValuesAlignment);

template <typename T>
void AppendRaw(std::span<const T> items, ArrayBuilder<char>* out) {
  out->Append(std::span(reinterpret_cast<const char*>(items.data()), items.size_bytes()));
}

// Copies `count` items from `*at`, and moves past them.
template <typename T>
Array<T> TakeRaw(int64_t count, const char** at) {
  const Array<T> items(count);
  CopyBytes({*at, count * sizeof(T)}, items.AsBytes().data());
  *at += count * sizeof(T);
  return items;
}

}  // namespace

bool IsRaggedBatch(const Column& column, int64_t row) {
  return column.dtype() == DType::kObject && column.rank() == 0 &&
         object::View(column.bytes(row)).kind() == object::Kind::kRagged;
}

int64_t FindOtherTrailingShape(const Column& rows, int64_t* model) {
  *model = 0;
  if (rows.rank() == 1 || !rows.ragged()) return rows.size();
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (rows.shape(row)[0] == 0) continue;
    if (rows.shape(*model)[0] == 0) *model = row;
    if (!SameShape(rows.shape(row).subspan(1), rows.shape(*model).subspan(1))) return row;
  }
  return rows.size();
}

RaggedBatch RaggedBatch::Of(const Column& rows) {
  const Array<int64_t> offsets(rows.size() + 1);
  int64_t total = offsets[0] = 0;
  for (int64_t row = 0; row < rows.size(); ++row) offsets[row + 1] = total += rows.shape(row)[0];
  int64_t model = 0;
  while (total > 0 && offsets[model + 1] == 0) ++model;
  return {rows.Reshaped(1, Prepend(total, rows.shape(model).subspan(1))), offsets};
}

RaggedBatch RaggedBatch::Decode(object::View encoded, const Array<char>& memory) {
  const auto header = Load<RaggedHeader>(encoded.payload().data());
  const auto dtype = static_cast<DType>(header.dtype);
  const char* at = encoded.encoded().data() + kValuesAlignment;
  const bool shares = memory.size() > 0 && reinterpret_cast<uintptr_t>(at) % sizeof(int64_t) == 0;
  const Array<char> bytes = shares ? memory.Slice(at - memory.data(), header.bytes)
                                   : Array<char>::CopyOf({at, at + header.bytes});
  at += header.bytes;

  // The rest is always copied, so that a user who writes to the offsets cannot spoil the object.
  const auto shape = TakeRaw<int64_t>(header.rank, &at);
  auto offsets = TakeRaw<int64_t>(header.rows + 1, &at);
  const int64_t count = NumElements(shape);
  const Column flat = IsVariable(dtype) ? Column(dtype, bytes, TakeRaw<int64_t>(count + 1, &at))
                                        : Column(dtype, count, {}, bytes);
  Column values = flat.Reshaped(1, {shape.begin(), shape.end()});
  if (header.null_flags > 0) values.SetNulls(TakeRaw<char>(header.null_flags, &at));
  return {std::move(values), std::move(offsets)};
}

Status RaggedBatch::Check() const {
  if (values.rank() == 0) return Status::Invalid("the values of a Ragged must be an array");
  const int64_t length = values.shape(0)[0];
  if (size() >= 0 && offsets[0] == 0 && offsets[size()] == length &&
      std::ranges::is_sorted(offsets)) {
    return {};
  }
  return Status::Invalid("the offsets of a Ragged must rise from 0 to the length of its values, ",
                         "which is ", length);
}

void RaggedBatch::Encode(ArrayBuilder<char>* out) const {
  const int64_t first = values.start(0);
  const int64_t count = values.elements(0);
  std::string_view nulls;
  if (values.null_elements().size() > 0)
    nulls = {&values.null_elements()[first], static_cast<size_t>(count)};
  if (nulls.find('\1') == std::string_view::npos) nulls = {};

  const int64_t begun = out->size();
  const auto add_zeros = [&](int64_t zeros) { std::fill_n(out->Extend(zeros), zeros, 0); };
  add_zeros(kValuesAlignment);
  out->Append(values.bytes(0));
  AppendRaw(values.shape(0), out);
  AppendRaw<int64_t>(offsets, out);
  for (int64_t i = first; IsVariable(values.dtype()) && i <= first + count; ++i) {
    Store<int64_t>(out->Extend(sizeof(int64_t)), values.address(i) - values.data());
  }
  out->Append(nulls);
  add_zeros((begun - out->size()) & (kValuesAlignment - 1));

  char* const head = out->data() + begun;
  head[0] = static_cast<char>(object::Kind::kRagged);
  Store<int64_t>(head + 1, out->size() - begun - int64_t{object::kHeaderBytes});
  Store(head + object::kHeaderBytes,
        RaggedHeader{static_cast<int64_t>(values.dtype()), std::ssize(values.shape(0)), size(),
                     std::ssize(values.bytes(0)), std::ssize(nulls)});
}

ValueType RaggedBatch::type() const {
  return {values.dtype(), Prepend(size(), Prepend(kVaries, values.shape(0).subspan(1)))};
}

Column RaggedBatch::Unstack() const {
  ArrayBuilder<int64_t> shapes;
  for (int64_t row = 0; row < size(); ++row) {
    shapes.Append(offsets[row + 1] - offsets[row]);
    shapes.Append(values.shape(0).subspan(1));
  }
  return values.Reshaped(size(), values.rank(), std::move(shapes).Finish());
}

Status ChangeRaggedValues(const Column& column, const std::function<Status(Column*)>& change,
                          Column* out) {
  ColumnBuilder changed(DType::kObject, 0);
  Status status;
  for (int64_t row = 0; row < column.size(); ++row) {
    if (!IsRaggedBatch(column, row)) {
      changed.AddRows(column, row);
      continue;
    }
    RaggedBatch batch = RaggedBatch::Decode(object::View(column.bytes(row)), column.memory());
    if (status = change(&batch.values); !status.ok()) break;
    ArrayBuilder<char> encoded;
    batch.Encode(&encoded);
    changed.AddText({encoded.data(), static_cast<size_t>(encoded.size())});
    changed.EndRows({});
  }
  *out = std::move(changed).Finish();
  return status;
}

}  // namespace rowtree
