#include "rowtree/formats/arrow/export.h"

#include "rowtree/data/convert.h"
#include "rowtree/data/ragged.h"

namespace rowtree::arrow {
namespace {

// What a struct points to. It is freed on release, along with the children that were not moved out.
template <typename T>
struct Parts {
  std::vector<Owned<T>> children;
  std::vector<T*> child_addresses;
  std::vector<Array<char>> buffers;
  std::vector<const void*> buffer_addresses;
  std::string format;
  std::string name;
  std::string metadata;
};

template <typename T>
Owned<T> Adopt(T raw, std::unique_ptr<Parts<T>> parts) {
  for (Owned<T>& child : parts->children) parts->child_addresses.push_back(child.get());
  raw.n_children = std::ssize(parts->children);
  raw.children = parts->child_addresses.data();
  raw.private_data = parts.release();
  raw.release = [](T* released) {
    delete static_cast<Parts<T>*>(released->private_data);
    released->release = nullptr;
  };
  return Owned<T>(&raw);
}

template <typename T>
std::vector<Owned<T>> Only(Owned<T> child) {
  std::vector<Owned<T>> children;
  children.push_back(std::move(child));
  return children;
}

Owned<CSchema> MakeSchema(std::string_view format, std::string name, std::string metadata,
                          std::vector<Owned<CSchema>> children = {}) {
  auto parts = std::make_unique<Parts<CSchema>>();
  parts->children = std::move(children);
  parts->format = format;
  parts->name = std::move(name);
  parts->metadata = std::move(metadata);
  const CSchema raw{parts->format.c_str(), parts->name.c_str(),
                    parts->metadata.empty() ? nullptr : parts->metadata.data(), kNullable};
  return Adopt(raw, std::move(parts));
}

Owned<CArray> MakeArray(int64_t length, std::vector<Array<char>> buffers,
                        std::vector<Owned<CArray>> children = {}, int64_t nulls = 0) {
  auto parts = std::make_unique<Parts<CArray>>();
  parts->children = std::move(children);
  parts->buffers = std::move(buffers);
  for (const Array<char>& buffer : parts->buffers) parts->buffer_addresses.push_back(buffer.data());
  const CArray raw{.length = length,
                   .null_count = nulls,
                   .n_buffers = std::ssize(parts->buffers),
                   .buffers = parts->buffer_addresses.data()};
  return Adopt(raw, std::move(parts));
}

std::string Metadata(std::string_view key, std::string_view value) {
  const auto int32 = [](size_t number) {
    std::string bytes(sizeof(int32_t), '\0');
    Store(bytes.data(), static_cast<int32_t>(number));
    return bytes;
  };
  return Cat(int32(1), int32(key.size()), key, int32(value.size()), value);
}

// A column, and each field of a struct, says how the times in it were written.
std::string TimeMetadata(const ObjectType& type, bool in_struct) {
  if (type.kind == ObjectType::Kind::kList) return TimeMetadata(type.children[0], in_struct);
  if (!IsTime(type.dtype)) return "";
  return Metadata(kTimeKey, Cat(type.dtype, type.has_nulls || in_struct ? kNullTimes : ""));
}

Owned<CSchema> SchemaOf(const ObjectType& type, std::string name, std::string metadata) {
  using enum ObjectType::Kind;
  std::vector<Owned<CSchema>> children;
  children.reserve(type.children.size());
  for (const ObjectType& child : type.children) {
    children.push_back(type.kind == kList ? SchemaOf(child, "item", "")
                                          : SchemaOf(child, child.name, TimeMetadata(child, true)));
  }
  std::string format = type.kind == kNull ? "n" : "+s";
  if (type.kind == kScalar) format = Cat(kFormats[static_cast<size_t>(type.dtype)], type.zone);
  if (type.kind == kList) format = type.is_fixed() ? Cat("+w:", type.length) : "+l";
  if (type.kind == kMap) {
    children[0]->flags = 0;  // Neither a key nor an entry may be null.
    children = Only(MakeSchema(std::exchange(format, "+m"), "entries", "", std::move(children)));
    children[0]->flags = 0;
  }
  return MakeSchema(format, std::move(name), std::move(metadata), std::move(children));
}

template <typename Predicate>
Array<char> PackBits(int64_t count, Predicate is_set) {
  Array<char> bits((count + 7) / 8);
  for (int64_t first = 0; first < count; first += 8) {
    unsigned byte = 0;
    for (int64_t i = std::min(count, first + 8); i-- > first;)
      byte = (2 * byte) + (is_set(i) ? 1 : 0);
    bits[first / 8] = static_cast<char>(byte);
  }
  return bits;
}

// Returns the `count` + 1 offsets as int32, counted from the first.
Result<Array<char>> ExportOffsets(const int64_t* offsets, int64_t count) {
  if (!std::in_range<int32_t>(offsets[count] - offsets[0])) {
    return Status::Invalid("Arrow counts at most 2^31 values or bytes at once: use smaller rows");
  }
  const Array<int32_t> narrow(count + 1);
  for (int64_t i = 0; i <= count; ++i) narrow[i] = static_cast<int32_t>(offsets[i] - offsets[0]);
  return narrow.AsBytes();
}

Result<Array<char>> ExportDays(std::span<const int64_t> times) {
  const Array<int32_t> days(std::ssize(times));
  for (int64_t i = 0; i < days.size(); ++i) {
    days[i] = static_cast<int32_t>(times[i]);
    if (days[i] != times[i] && times[i] != kNotATime) {
      return Status::Invalid("day ", times[i], " is past Arrow's dates: cast it to int64");
    }
  }
  return days.AsBytes();
}

// The column has one scalar in each row.
Result<Owned<CArray>> ExportScalars(const Column& column) {
  const int64_t count = column.size();
  const DType dtype = column.dtype();
  const Array<char> data = column.memory().Slice(column.data() - column.memory().data(),
                                                 std::ssize(column.bytes(0, count)));
  const auto is_valid = [&](int64_t i) {
    return IsTime(dtype) ? Load<int64_t>(&data[i * 8]) != kNotATime : !column.IsNull(i);
  };
  int64_t nulls = 0;
  if (IsTime(dtype) || column.nullable()) {
    for (int64_t i = 0; i < count; ++i) nulls += is_valid(i) ? 0 : 1;
  }
  std::vector<Array<char>> buffers = {nulls == 0 ? Array<char>() : PackBits(count, is_valid), data};
  if (dtype == DType::kBool) buffers[1] = PackBits(count, [&](int64_t i) { return data[i] != 0; });
  if (dtype == DType::kDatetimeD) {
    RT_ASSIGN(buffers[1], ExportDays(column.numbers<int64_t>(0, count)));
  } else if (IsText(dtype)) {
    RT_ASSIGN(buffers[1], ExportOffsets(column.text_starts() + column.start(0), count));
    buffers.push_back(data);
  }
  return MakeArray(count, std::move(buffers), {}, nulls);
}

}  // namespace

RowType RowTypeOf(const Schema& schema) {
  RowType type{schema.names, {}};
  for (const auto& column : schema.columns) type.columns.push_back(WholeTypeOf(column));
  return type;
}

Result<Owned<CSchema>> ExportSchema(const RowType& type) {
  std::vector<Owned<CSchema>> fields;
  for (const ObjectType& column : type.columns) {
    const std::string& name = type.names[fields.size()];
    if (name.find('\0') != std::string::npos) {
      return Status::Invalid("column ", ColumnName{name},
                             ": Arrow allows no NUL in a name: rename it");
    }
    fields.push_back(SchemaOf(column, name, TimeMetadata(column, false)));
  }
  return MakeSchema("+s", "", "", std::move(fields));
}

ArrayExporter::ArrayExporter(const ObjectType& type) : type_(&type), scalars_(type.dtype, 0) {
  for (const ObjectType& child : type.children) children_.emplace_back(child);
  offsets_.Append(0);
}

void ArrayExporter::AddRows(const Column& rows) {
  int64_t first = 0;
  for (int64_t row = 0; rows.null_arrays().size() > 0 && row < rows.size(); ++row) {
    if (!rows.IsNull(row)) continue;
    AddArrays(rows.Slice(first, row - first), 0);
    AddNull();
    first = row + 1;
  }
  AddArrays(rows.Slice(first, rows.size() - first), 0);
}

// Adds the lists of dimension `axis` in all rows, with what they hold.
void ArrayExporter::AddArrays(const Column& rows, size_t axis) {
  if (axis == rows.rank()) return AddElements(rows);
  const int64_t before = size_;
  if (type_->is_fixed() && !rows.ragged()) {
    size_ += rows.size() * NumElements(rows.shape(0).first(axis));
  } else {
    for (int64_t row = 0; row < rows.size(); ++row) {
      const ShapeView shape = rows.shape(row);
      for (int64_t left = NumElements(shape.first(axis)); left > 0; --left) EndList(shape[axis]);
    }
  }
  if (size_ > before) children_[0].AddArrays(rows, axis + 1);
}

void ArrayExporter::AddElements(const Column& rows) {
  const int64_t first = rows.start(0);
  const int64_t count = rows.elements(0, rows.size());
  if (count > 0 && rows.dtype() == type_->dtype && rows.dtype() != DType::kObject) {
    if (size_ == 0) {
      shared_ = rows.Reshaped(count, {});
    } else {
      scalars().AddElements(rows, first, count);
    }
    size_ += count;
    return;
  }
  for (int64_t i = first; i < first + count; ++i) {
    if (rows.IsNullElement(i)) {
      AddNull();
    } else if (rows.dtype() == DType::kObject) {
      Add(object::View(rows.element(i)));
    } else {
      AddNumber(rows.dtype(), rows.element(i));
    }
  }
}

void ArrayExporter::Add(object::View value) {
  using enum object::Kind;
  const object::Kind kind = value.kind();
  if (kind == kNull) return AddNull();
  if (kind == kArray) return AddArrays(value.ToArray(), 0);
  if (kind < kBigInt) {
    const DType dtype = kind == kFloat  ? DType::kFloat64
                        : kind == kUInt ? DType::kUInt64
                                        : DType::kInt64;
    return AddNumber(dtype, value.encoded().substr(1));
  }
  if (kind == kStr || kind == kBytes) {
    ++size_;
    return scalars().AddText(value.payload());
  }
  if (type_->kind == ObjectType::Kind::kStruct) {
    ++size_;
    return AddFields(value);
  }
  const int64_t before = children_[0].size_;
  if (kind == kRagged) {
    children_[0].AddArrays(RaggedBatch::Decode(value).Unstack(), 0);
  } else if (kind == kList && type_->kind == ObjectType::Kind::kMap) {
    for (const object::View entry : value) AddFields(entry);
  } else {
    // The keys and the values of a dict take turns.
    for (size_t count = 0; const object::View item : value) {
      children_[count++ % children_.size()].Add(item);
    }
  }
  EndList(children_[0].size_ - before);
}

// A field that the dict lacks is null.
void ArrayExporter::AddFields(object::View dict) {
  if (children_.empty()) return;
  const int64_t before = children_[0].size_;
  size_t field = 0;
  for (auto item = dict.begin(); item != dict.end(); ++item) {
    while (type_->children[field].name != (*item).payload()) field = (field + 1) % children_.size();
    ++item;
    if (children_[field].size_ == before) children_[field].Add(*item);
    field = (field + 1) % children_.size();
  }
  for (ArrayExporter& child : children_) {
    if (child.size_ == before) child.AddNull();
  }
}

void ArrayExporter::AddNumber(DType dtype, std::string_view number) {
  ++size_;
  std::ignore = ConvertNumbers(dtype, number, type_->dtype, scalars().AddNumbers(1));
}

void ArrayExporter::AddNull() {
  if (type_->kind == ObjectType::Kind::kScalar) {
    ++size_;
    return scalars().AddNull();
  }
  nulls_.push_back(size_);
  EndList(0);
  // A struct and a fixed list have their items even if they are null.
  const bool is_struct = type_->kind == ObjectType::Kind::kStruct;
  for (int64_t left = type_->is_fixed() ? type_->length : int64_t{is_struct}; left > 0; --left) {
    for (ArrayExporter& child : children_) child.AddNull();
  }
}

void ArrayExporter::EndList(int64_t length) {
  ++size_;
  const int64_t end = offsets_.data()[offsets_.size() - 1] + length;
  offsets_.Append(end);
}

ColumnBuilder& ArrayExporter::scalars() {
  if (shared_) scalars_.AddElements(*shared_, shared_->start(0), shared_->size());
  shared_.reset();
  return scalars_;
}

Result<Owned<CArray>> ArrayExporter::Finish() && {
  using enum ObjectType::Kind;
  if (type_->kind == kNull) return MakeArray(size_, {}, {}, size_);
  if (shared_) return ExportScalars(*shared_);
  if (type_->kind == kScalar) {
    scalars_.EndRows({}, size_);
    return ExportScalars(std::move(scalars_).Finish());
  }
  std::vector<Owned<CArray>> children;
  for (ArrayExporter& child : children_) {
    RT_ASSIGN(children.emplace_back(), std::move(child).Finish());
  }
  if (type_->kind == kMap) {
    const int64_t entries = children[0]->length;
    children = Only(MakeArray(entries, {Array<char>()}, std::move(children)));
  }
  std::vector<Array<char>> buffers(1);
  if (!nulls_.empty()) buffers[0] = PackBits(size_, [](int64_t /*i*/) { return true; });
  for (const int64_t i : nulls_) {
    buffers[0][i / 8] = static_cast<char>(buffers[0][i / 8] & ~(1 << (i % 8)));
  }
  if (type_->kind != kStruct && !type_->is_fixed()) {
    RT_ASSIGN(buffers.emplace_back(), ExportOffsets(offsets_.data(), size_));
  }
  return MakeArray(size_, std::move(buffers), std::move(children), std::ssize(nulls_));
}

Result<Owned<CArray>> ExportBatch(const Names& names, std::vector<ArrayExporter> columns,
                                  int64_t rows) {
  std::vector<Owned<CArray>> arrays;
  for (ArrayExporter& column : columns) {
    Result<Owned<CArray>> array = std::move(column).Finish();
    RT_TRY(array.status().At("column ", ColumnName{names[arrays.size()]}));
    arrays.push_back(std::move(*array));
  }
  return MakeArray(rows, {Array<char>()}, std::move(arrays));
}

}  // namespace rowtree::arrow
