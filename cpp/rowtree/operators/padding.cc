#include "rowtree/operators/padding.h"

#include "rowtree/data/cast.h"
#include "rowtree/data/uneven.h"
#include "rowtree/transforms/array/numeric.h"

namespace rowtree {
namespace {

Shape Longest(const Column& column) {
  Shape longest(column.rank());
  for (int64_t row = 0; row < (column.ragged() ? column.size() : 1); ++row) {
    std::ranges::transform(longest, column.shape(row), longest.begin(), std::ranges::max);
  }
  return longest;
}

}  // namespace

std::string Padding::Text() const {
  const auto entry = [&](const std::string& name) {
    return Cat(Quote(name), ": ", ScalarText(*ValueFor(name)));
  };
  return values_.columns.empty() ? "" : Cat(", pad={", Join(values_.names.list(), entry), "}");
}

Status Padding::Check(const std::optional<Schema>& schema) const {
  for (size_t i = 0; schema && i < values_.names.size(); ++i) {
    RT_ASSIGN(const size_t index, schema->names.Find(values_.names[i]));
    const std::optional<ValueType>& type = schema->columns[index];
    if (!type) continue;
    RT_ASSIGN(const TransformPtr pad, transforms::PadTo(type->shape, values_.columns[i]));
    RT_TRY(pad->Infer(*type).status().At("column ", Quote(values_.names[i])));
  }
  return {};
}

Padding Padding::OnlyFor(const Names& columns) const {
  NameList kept = values_.names.list();
  std::erase_if(kept, [&](const std::string& name) { return !columns.contains(name); });
  return Padding(*values_.Select(*Names::Make(std::move(kept))), only_);
}

Status Padding::Apply(Chunk* rows) const {
  RT_TRY(rows->Select(values_.names).status());
  for (size_t index = 0; index < rows->columns.size(); ++index) {
    Column& column = rows->columns[index];
    if (column.FindDifferentShape() == column.size()) continue;
    const std::string& name = rows->names[index];
    if (only_ && !only_->contains(name)) continue;
    const Result<TransformPtr> pad = transforms::PadTo(Longest(column), ValueFor(name));
    RT_TRY(pad.status().At("column ", Quote(name)));
    RT_TRY((*pad)->Apply(std::exchange(column, {}), {}, &column).At("column ", Quote(name)));
  }
  return {};
}

Status Padding::PadLists(std::string_view name, const ValueType& type, Column* column) const {
  const Column lists = std::exchange(*column, {});
  std::optional<Column> value = ValueFor(name);
  if (value) {
    RT_ASSIGN(value, CastExactly(*value, type.dtype));
  }
  ColumnBuilder arrays(type.dtype, type.shape.size());
  Status status;
  for (int64_t row = 0; row < lists.size() && status.ok(); ++row) {
    status = AddPaddedLists(object::View(lists.bytes(row)), value, &arrays);
  }
  *column = std::move(arrays).Finish();
  return status;
}

std::optional<Column> Padding::ValueFor(std::string_view column) const {
  const size_t index = values_.names.IndexOf(column);
  return index == Names::kAbsent ? std::nullopt : std::optional(values_.columns[index]);
}

}  // namespace rowtree
