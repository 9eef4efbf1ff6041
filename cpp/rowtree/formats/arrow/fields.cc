#include "rowtree/formats/arrow/fields.h"

#include <algorithm>

namespace rowtree::arrow {
namespace {

// Something that has a name: a top-level field, or a field of a struct at any depth.
struct Member {
  std::string name;
  size_t top_index;
  std::vector<int64_t> path;  // The field that is taken of each struct on the way.
  const Layout* layout;
  bool in_list = false;
};

const Layout* BelowLists(const Layout* layout) {
  return layout->is_list() ? BelowLists(layout->children.data()) : layout;
}

std::vector<Member> MembersOf(const Member& parent) {
  std::vector<Member> members;
  const Layout& record = *BelowLists(parent.layout);
  if (record.kind != Layout::Kind::kStruct) return members;
  for (const Layout& field : record.children) {
    Member member{Cat(parent.name, ".", field.name), parent.top_index, parent.path, &field,
                  parent.in_list || parent.layout->is_list()};
    member.path.push_back(std::ssize(members));
    members.push_back(std::move(member));
  }
  return members;
}

// Returns the layout without the fields that are off the path.
Layout Narrowed(const Layout& layout, std::span<const int64_t> path) {
  if (path.empty()) return layout;
  if (layout.kind == Layout::Kind::kStruct) {
    return {.kind = Layout::Kind::kMember,
            .width = path[0],
            .children = {Narrowed(layout.children[path[0]], path.subspan(1))}};
  }
  return {.kind = layout.kind,
          .width = layout.width,
          .shape = layout.shape,
          .strides = layout.strides,
          .children = {Narrowed(layout.children[0], path)}};
}

Status AddLeaves(const Layout& layout, const std::string& name, NameList* leaves) {
  if (layout.kind == Layout::Kind::kUnsupported) {
    return Status::Unsupported("column ", ColumnName{name}, ": ", layout.refusal, ": ",
                               PythonOrShell("cast it, or ", ""), "leave it out with ",
                               Argument{"columns"});
  }
  const bool is_struct = layout.kind == Layout::Kind::kStruct;
  if (layout.children.empty() && !is_struct) leaves->push_back(name);
  for (const Layout& child : layout.children) {
    RT_TRY(AddLeaves(child, is_struct ? Cat(name, ".", child.name) : name, leaves));
  }
  return {};
}

ValueType ObjectsOf(const Layout& layout) {
  return {DType::kObject, {}, std::make_shared<ObjectType>(ObjectTypeOf(layout))};
}

// Lists of scalars are arrays. Only the innermost lists of an array can be permuted.
ValueType TypeOf(const Layout& top) {
  Shape shape;
  const Layout* layout = &top;
  for (; layout->is_list() || layout->kind == Layout::Kind::kMember;
       layout = layout->children.data()) {
    if (!layout->strides.empty() && !layout->children[0].is_scalar()) return ObjectsOf(top);
    shape.insert(shape.end(), layout->shape.begin(), layout->shape.end());
    if (layout->is_list() && layout->shape.empty()) shape.push_back(kVaries);
  }
  if (!layout->is_scalar() || !CheckShape(shape, kMaxRank).ok()) return ObjectsOf(top);
  const DType dtype = layout->decoded().dtype;
  return {dtype, shape, ObjectsOf(*layout).declared};
}

class FieldSelector {
 public:
  FieldSelector(const CSchema& table, const Names& whole) : whole_(whole) {
    for (const CSchema* top : std::span(table.children, table.n_children)) {
      layouts_.push_back(LayoutOf(*top));
    }
    for (const Layout& top : layouts_) tops_.push_back({top.name, tops_.size(), {}, &top});
  }

  Result<std::vector<Field>> Select(const std::optional<NameList>& names) {
    std::vector<Member> columns;
    for (const Member& top : tops_) AddColumns(top, &columns);
    if (names) {
      for (const Member& top : tops_) Index(top);
      RT_ASSIGN(columns, Find(*names, columns));
    }
    std::vector<Field> fields;
    for (const Member& column : columns) {
      const Layout& top = layouts_[column.top_index];
      Field field{column.name, top.name, column.top_index, Narrowed(top, column.path)};
      RT_TRY(AddLeaves(field.layout, field.name, &field.leaves));
      field.type = whole_.contains(field.name) ? ObjectsOf(field.layout) : TypeOf(field.layout);
      fields.push_back(std::move(field));
    }
    return fields;
  }

 private:
  void AddColumns(const Member& member, std::vector<Member>* columns) const {
    if (member.layout->kind != Layout::Kind::kStruct || member.layout->children.empty() ||
        member.in_list || whole_.contains(member.name)) {
      return columns->push_back(member);
    }
    for (const Member& field : MembersOf(member)) AddColumns(field, columns);
  }

  void Index(const Member& member) {
    by_name_[member.name].push_back(member);
    for (const Member& field : MembersOf(member)) Index(field);
  }

  Result<std::vector<Member>> Find(const NameList& names, const std::vector<Member>& all) const {
    std::vector<Member> columns;
    for (const std::string& name : names) {
      const auto found = by_name_.find(name);
      if (found == by_name_.end()) {
        NameList known;
        for (const Member& column : all) known.push_back(column.name);
        return Status::Invalid("there is no column ", ColumnName{name}, ": the columns are ",
                               NamesText(known));
      }
      for (const Member& member : found->second) AddColumns(member, &columns);
    }
    return columns;
  }

  const Names& whole_;
  std::vector<Layout> layouts_;
  std::vector<Member> tops_;
  std::unordered_map<std::string, std::vector<Member>> by_name_;
};

}  // namespace

Result<std::vector<Field>> SelectFields(const CSchema& table, const std::optional<NameList>& names,
                                        const Names& whole) {
  if (table.format != std::string_view("+s")) {
    return Status::Unsupported("it holds one array and not a table: put it in one, under a name");
  }
  return FieldSelector(table, whole).Select(names);
}

}  // namespace rowtree::arrow
