#include "rowtree/sources/arrow/columns.h"

#include <unordered_set>

#include "rowtree/data/column_builder.h"
#include "rowtree/data/widen.h"

namespace rowtree {
namespace {

using arrow::CSchema;
using arrow::Field;
using arrow::Layout;

// Returns whether the field has nothing but nulls and empty lists, by its type.
bool IsUntyped(const Field& field) {
  if (field.type.dtype == DType::kObject) return false;
  const Layout* scalar = &field.layout;
  while (!scalar->children.empty()) scalar = scalar->children.data();
  return scalar->kind == Layout::Kind::kNull;
}

NameList TopNamesOf(const CSchema& schema) {
  NameList names;
  for (const CSchema* top : std::span(schema.children, schema.n_children)) {
    names.emplace_back(top->name == nullptr ? "" : top->name);
  }
  return names;
}

NameList Distinct(const Table<ArrowColumn>& table, std::string ArrowColumn::* name) {
  NameList names;
  std::unordered_set<std::string_view> seen;
  for (const ArrowColumn& column : table.columns) {
    if (seen.insert(column.*name).second) names.push_back(column.*name);
  }
  return names;
}

bool IsWithin(std::string_view name, const std::string& root) {
  return name == root || name.starts_with(root + ".");
}

// Selects whichever of `names` the schema has. A field that cannot be read is an error.
Result<std::vector<Field>> SelectPresent(const CSchema& schema, const NameList& names,
                                         const Names& whole) {
  Result<std::vector<Field>> all = arrow::SelectFields(schema, names, whole);
  if (all.status().code() != Status::Code::kInvalid) return all;
  std::vector<Field> fields;
  for (const std::string& name : names) {
    Result<std::vector<Field>> found = arrow::SelectFields(schema, NameList{name}, whole);
    if (found.status().code() == Status::Code::kInvalid) continue;
    RT_TRY(found.status());
    std::ranges::move(*found, std::back_inserter(fields));
  }
  return fields;
}

Result<Names> NamesOfObjects(const StatedTypes& types) {
  NameList names;
  for (const auto& [name, dtype] : types) {
    if (dtype == DType::kObject) names.push_back(name);
  }
  return Names::Make(std::move(names));
}

bool SameFields(const ObjectType& a, const ObjectType& b) {
  return a.kind == b.kind && a.dtype == b.dtype && a.length == b.length &&
         std::ranges::equal(a.children, b.children, [&](const auto& one, const auto& other) {
           return (a.kind != ObjectType::Kind::kStruct || one.name == other.name) &&
                  SameFields(one, other);
         });
}

// Widens the column to hold the field too, if some type holds both.
void Widen(const Field& field, ArrowColumn* column) {
  ValueType& type = column->type;
  const ValueType& other = field.type;
  if (column->untyped) {
    if (other.dtype != DType::kObject && other.shape.size() < type.shape.size()) return;
    type = other;
    column->untyped = IsUntyped(field);
    return;
  }
  if (type.dtype == DType::kObject) {
    // The records may have other fields here, so only their values can tell their type.
    if (!IsUntyped(field) && type.declared && other.declared &&
        !SameFields(*type.declared, *other.declared)) {
      type.declared = nullptr;
    }
    return;
  }
  if (type.shape.size() != other.shape.size()) return;
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    if (type.shape[axis] != other.shape[axis]) type.shape[axis] = kVaries;
  }
  if (IsUntyped(field)) return;
  const DType wider = WiderDType(type.dtype, other.dtype).value_or(type.dtype);
  if (wider != type.dtype) type = {wider, type.shape, other.declared};
}

// Collects the columns of several schemas, in the order of the names that select them.
class Unifier {
 public:
  explicit Unifier(NameList roots) : roots_(std::move(roots)), members_(roots_.size()) {}

  void Add(const std::vector<Field>& fields) {
    size_t root = 0;
    for (const Field& field : fields) {
      if (const auto known = columns_.find(field.name); known != columns_.end()) {
        Widen(field, &known->second);
        continue;
      }
      // The fields come in the order of their roots, so the search seldom goes far.
      for (size_t tries = 0; tries < roots_.size() && !IsWithin(field.name, roots_[root]);
           ++tries) {
        root = (root + 1) % roots_.size();
      }
      members_[root].push_back(field.name);
      columns_[field.name] = {field.type, field.top_name, roots_[root], false, IsUntyped(field)};
    }
  }

  Result<Table<ArrowColumn>> Finish() {
    NameList names;
    Table<ArrowColumn> table;
    for (const NameList& members : members_) {
      for (const std::string& name : members) {
        // A struct that is null throughout one file has no fields there.
        const auto inner = columns_.lower_bound(name + ".");
        const bool is_struct = inner != columns_.end() && IsWithin(inner->first, name) &&
                               inner->second.top_name == columns_[name].top_name;
        if (is_struct && columns_[name].untyped) continue;
        names.push_back(name);
        table.columns.push_back(columns_[name]);
      }
    }
    RT_ASSIGN(table.names, Names::Make(std::move(names)));
    return table;
  }

 private:
  NameList roots_;
  std::vector<NameList> members_;
  std::map<std::string, ArrowColumn> columns_;
};

Argument TypesArgument(const std::string& name, DType dtype) {
  return {"types", Quote(ToText(dtype)), name};
}

Status StateType(const std::string& name, DType dtype, ArrowColumn* column) {
  const DType own = column->type.dtype;
  if (!column->untyped && !CanConvert(own, dtype)) {
    return Status::Unsupported(ArgumentName("types"), ": column ", ColumnName{name}, " holds ", own,
                               ", which cannot be read as ", dtype, ": leave it out of ",
                               ArgumentName("types"), ", and convert it in a later step");
  }
  if (own != dtype) column->type = {dtype, column->type.shape};
  column->stated = true;
  column->untyped = false;
  return {};
}

void AddLeafTypes(const Layout& layout, Shape shape, std::optional<DType> stated, NameList* types) {
  if (layout.is_list()) {
    shape.push_back(layout.kind == Layout::Kind::kFixedList ? layout.width : kVaries);
  } else if (layout.children.empty() && layout.kind != Layout::Kind::kStruct) {
    types->push_back(ToText(ValueType{stated.value_or(layout.dtype), shape}));
  }
  for (const Layout& child : layout.children) AddLeafTypes(child, shape, stated, types);
}

// Checks that the column can take the field's values, perhaps after converting them.
Status CheckFits(const Field& field, const ArrowColumn& column) {
  const ValueType& type = column.type;
  const ValueType& own = field.type;
  if (arrow::CanHold(field, type)) return {};
  const bool same_rank = own.dtype != DType::kObject && own.shape.size() == type.shape.size();
  if (same_rank && (column.stated ? CanConvert(own.dtype, type.dtype)
                                  : WiderDType(own.dtype, type.dtype).has_value())) {
    return {};
  }
  const DType remedy = column.untyped && same_rank ? own.dtype : DType::kObject;
  return Status::DataError("column ", ColumnName{field.name}, " is ", own, " here and ",
                           column.untyped ? "null" : ToText(type), " in the dataset: pass ",
                           TypesArgument(field.name, remedy));
}

}  // namespace

Result<ArrowColumns> ArrowColumns::Unify(std::span<const arrow::Owned<CSchema>> schemas,
                                         const std::optional<NameList>& names,
                                         const StatedTypes& types) {
  RT_ASSIGN(const Names whole, NamesOfObjects(types));
  const Result<std::vector<Field>> first = arrow::SelectFields(*schemas[0], names, whole);
  if (first.ok()) {
    NameList listed;
    for (const Field& field : *first) listed.push_back(field.name);
    RT_TRY(Names::Make(std::move(listed)).status());
  } else if (first.status().code() != Status::Code::kInvalid) {
    return first.status();
  }

  const NameList roots = names.value_or(TopNamesOf(*schemas[0]));
  Unifier unifier(roots);
  if (first.ok()) unifier.Add(*first);
  for (const auto& schema : schemas.subspan(first.ok() ? 1 : 0)) {
    if (const auto fields = SelectPresent(*schema, roots, whole); fields.ok()) unifier.Add(*fields);
  }
  ArrowColumns made;
  RT_ASSIGN(made.columns_, unifier.Finish());
  if (!first.ok() && Distinct(made.columns_, &ArrowColumn::root) != roots) return first.status();

  for (const auto& [name, dtype] : types) {
    if (const size_t index = made.names().IndexOf(name); index != Names::kAbsent) {
      RT_TRY(StateType(name, dtype, &made.columns_.columns[index]));
      continue;
    }
    // It may name a column that is not read, but no part of one that is, and no struct.
    const auto related = [&](const std::string& read) {
      return IsWithin(read, name) || IsWithin(name, read);
    };
    const NameList& read = made.names().list();
    if (std::ranges::any_of(read, related) ||
        arrow::SelectFields(*schemas[0], NameList{name}).status().code() ==
            Status::Code::kInvalid) {
      return Status::Invalid(ArgumentName("types"), " names ", ColumnName{name},
                             ", but the columns are ", NamesText(read));
    }
  }

  NameList objects;
  for (size_t i = 0; i < made.names().size(); ++i) {
    if (made.columns_.columns[i].type.dtype == DType::kObject) objects.push_back(made.names()[i]);
  }
  RT_ASSIGN(made.whole_, Names::Make(std::move(objects)));
  made.unpruned_ = made.names();
  if (made.names().size() > 0) made.first_field_ = made.columns_.columns[0].top_name;
  return made;
}

Result<ArrowColumns> ArrowColumns::Select(const Names& wanted) const {
  ArrowColumns selected = *this;
  RT_ASSIGN(selected.columns_, columns_.Select(wanted));
  return selected;
}

Schema ArrowColumns::schema() const {
  Schema schema{names(), {}};
  for (const ArrowColumn& column : columns_.columns) schema.columns.emplace_back(column.type);
  return schema;
}

NameList ArrowColumns::TopNames() const {
  const NameList tops = Distinct(columns_, &ArrowColumn::top_name);
  return tops.empty() && !first_field_.empty() ? NameList{first_field_} : tops;
}

ArrowIdentity ArrowIdentity::Of(const CSchema& first, const std::optional<NameList>& names,
                                const StatedTypes& types) {
  ArrowIdentity identity;
  const Names whole = *NamesOfObjects(types);
  const auto fields =
      names ? SelectPresent(first, *names, whole) : arrow::SelectFields(first, names, whole);
  for (const Field& field : fields.ok() ? *fields : std::vector<Field>()) {
    const auto stated = types.find(field.name);
    std::ranges::copy(field.leaves, std::back_inserter(identity.names));
    AddLeafTypes(field.layout, {},
                 stated == types.end() ? std::nullopt : std::optional(stated->second),
                 &identity.types);
  }
  return identity;
}

Result<BatchImporter> BatchImporter::Make(const ArrowColumns& columns, const CSchema& schema) {
  BatchImporter made;
  made.columns_ = columns.columns_;
  made.fields_.resize(columns.names().size());
  const NameList roots = Distinct(made.columns_, &ArrowColumn::root);
  Result<std::vector<Field>> fields = SelectPresent(schema, roots, columns.whole_);
  if (!fields.ok()) return Status::DataError(fields.status().details());
  for (Field& field : *fields) {
    const size_t index = columns.names().IndexOf(field.name);
    if (index == Names::kAbsent) {
      if (IsUntyped(field) || columns.unpruned_.contains(field.name)) continue;
      const auto root = std::ranges::find_if(
          roots, [&](const std::string& name) { return IsWithin(field.name, name); });
      return Status::DataError("column ", ColumnName{field.name}, " is here and not in the ",
                               "dataset: pass ", TypesArgument(*root, DType::kObject));
    }
    std::optional<Field>& slot = made.fields_[index];
    if (slot && slot->top_index != field.top_index) {
      return Status::DataError("column ", ColumnName{field.name},
                               " is repeated: leave it out with ", Argument{"columns"});
    }
    RT_TRY(CheckFits(field, made.columns_.columns[index]));
    slot = std::move(field);
  }
  for (size_t i = 0; i < made.fields_.size(); ++i) {
    if (made.fields_[i]) continue;
    const ArrowColumn& column = made.columns_.columns[i];
    auto top = arrow::SelectFields(schema, NameList{column.top_name});
    if (top.status().code() == Status::Code::kInvalid) {
      return Status::DataError(top.status().details());
    }
    // Lists that are all empty have no records to take a field of, but they are not null.
    if (top.ok() && top->size() == 1 && IsUntyped((*top)[0]) &&
        arrow::CanHold((*top)[0], column.type)) {
      made.fields_[i] = std::move((*top)[0]);
    }
  }
  return made;
}

Status BatchImporter::Import(const ArrowArrays& arrays, int64_t first, const Array<RowId>& ids,
                             bool share, const Fills& fills, Rows* out) const {
  int64_t rows = ids.size();
  Table<arrow::Runs> runs{columns_.names, std::vector<arrow::Runs>(fields_.size())};
  Status failure;
  for (size_t i = 0; i < fields_.size() && rows > 0; ++i) {
    const Status status = ImportOne(i, arrays, first, rows, share, &runs.columns[i]);
    if (status.ok()) continue;
    rows = arrow::CountRows(runs.columns[i]);
    failure = status.At("column ", ColumnName{columns_.names[i]});
  }
  Rows made = arrow::JoinRuns(runs, ids.Slice(0, rows));
  for (Chunk& chunk : made.chunks()) RT_TRY(fills.Apply(&chunk));
  out->Append(std::move(made));
  return failure;
}

Status BatchImporter::ImportOne(size_t index, const ArrowArrays& arrays, int64_t first,
                                int64_t rows, bool share, arrow::Runs* out) const {
  const ArrowColumn& column = columns_.columns[index];
  const ValueType& type = column.type;
  if (!fields_[index]) {
    ColumnBuilder nulls(type.dtype, type.shape.size());
    while (nulls.size() < rows) nulls.AddNullRow();
    out->push_back(std::move(nulls).Finish());
    return {};
  }
  const Field& field = *fields_[index];
  const auto& array = arrays[field.top_index];
  if (type.dtype == field.type.dtype || arrow::CanHold(field, type)) {
    return arrow::ImportColumn(field, type, array, share, first, rows, out);
  }

  arrow::Runs own;
  const DType dtype = field.type.dtype;
  Status status = arrow::ImportColumn(field, {dtype, type.shape}, array, true, first, rows, &own);
  for (const Column& run : own) {
    Column converted = run;  // Rows whose lists are uneven stay objects.
    const bool may_round = column.stated && IsFloat(dtype) && IsFloat(type.dtype);
    const bool whole =
        run.dtype() == DType::kObject || ConvertExactly(run, type.dtype, may_round, &converted);
    if (converted.size() > 0) out->push_back(converted);
    if (whole) continue;
    const DType wider = WiderDType(dtype, type.dtype).value_or(dtype);
    const DType remedy = wider == type.dtype ? DType::kObject : wider;
    return Status::DataError(type.dtype, " cannot hold this ", dtype, " exactly: pass ",
                             TypesArgument(columns_.names[index], remedy));
  }
  return status;
}

}  // namespace rowtree
