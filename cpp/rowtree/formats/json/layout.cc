#include "rowtree/formats/json/layout.h"

#include <unordered_map>

#include "rowtree/formats/text/number_text.h"

namespace rowtree::json {
namespace {

constexpr unsigned BitsOf(auto... kinds) { return ((1U << static_cast<int>(kinds)) | ...); }

constexpr unsigned kNumberBits = BitsOf(Kind::kInteger, Kind::kFloat);
constexpr unsigned kScalarBits = kNumberBits | BitsOf(Kind::kBool, Kind::kText);

}  // namespace

struct Seen {
  std::string key;
  unsigned kinds = 0;  // A bit for each kind of scalar or container.
  bool has_nan = false;
  bool fits_int64 = true;  // These three are about the integers.
  bool fits_uint64 = true;
  bool fits_double = true;

  std::unique_ptr<Seen> items;
  std::vector<std::unique_ptr<Seen>> members;
  std::unordered_map<std::string_view, Seen*> by_key;

  bool Only(Kind kind) const { return kinds == BitsOf(kind); }

  Seen* Member(std::string_view name) const {
    const auto found = by_key.find(name);
    return found == by_key.end() ? nullptr : found->second;
  }

  Seen* AddMember(std::string_view name) {
    kinds |= BitsOf(Kind::kDict);
    Seen* const member = members.emplace_back(std::make_unique<Seen>(std::string(name))).get();
    return by_key[member->key] = member;
  }

  void AddInteger(std::string_view text) {
    int64_t small = 0;
    uint64_t large = 0;
    const bool is_small = ParseNumber(text, &small) == std::errc();
    fits_int64 &= is_small;
    fits_uint64 &= is_small ? small >= 0 : ParseNumber(text, &large) == std::errc();
    fits_double &= FitsDouble(text);
  }

  // Returns the dtype that holds all the values unchanged, except that numbers among text are text.
  // In a list they are not, since such a list is most often a tuple, as in [0, 5, "name"].
  DType Guess(bool in_list) const {
    if (kinds == 0) return has_nan ? DType::kFloat64 : DType::kStr;
    if (Only(Kind::kBool)) return DType::kBool;
    if (Only(Kind::kInteger) && !(has_nan && fits_double)) {
      return fits_int64 ? DType::kInt64 : fits_uint64 ? DType::kUInt64 : DType::kObject;
    }
    if ((kinds & ~kNumberBits) == 0) return fits_double ? DType::kFloat64 : DType::kObject;
    const unsigned others = in_list ? kinds : kinds & ~kNumberBits;
    return others == BitsOf(Kind::kText) ? DType::kStr : DType::kObject;
  }
};

namespace {

// A place in the sample, and the name that a column there would have.
struct Place {
  Seen* seen;
  std::optional<std::string> name;  // The row itself has none.
  Path path;

  size_t rank() const { return std::count(path.begin(), path.end(), std::nullopt); }

  Place Items() const {
    Place items{seen->items.get(), name, path};
    items.path.emplace_back();
    return items;
  }

  Place At(Seen* member) const {
    Place below{member, name ? *name + "." + member->key : member->key, path};
    below.path.emplace_back(member->key);
    return below;
  }
};

// Finds the place of a name such as "user.id", in which a dot may also be part of a key.
std::optional<Place> FindPlace(const Place& from, std::string_view rest) {
  if (Seen* member = from.seen->Member(rest)) return from.At(member);
  for (size_t dot = rest.find('.'); dot != rest.npos; dot = rest.find('.', dot + 1)) {
    Seen* const member = from.seen->Member(rest.substr(0, dot));
    if (member == nullptr) continue;
    if (auto found = FindPlace(from.At(member), rest.substr(dot + 1))) return found;
  }
  return from.seen->items ? FindPlace(from.Items(), rest) : std::nullopt;
}

class Settler {
 public:
  Settler(Seen* root, const Table<DType>& types) : root_{root}, types_(types) {}

  Result<Layout> Settle(const std::optional<Names>& columns) && {
    for (const std::string& name : types_.names.list()) {
      if (!FindPlace(root_, name)) AddPlace(root_, name);
    }
    RT_TRY(columns ? AddChosen(*columns) : AddColumns(root_));
    if (names_.empty()) {
      return Status::DataError("its first lines have no keys: name them and their dtypes in ",
                               Argument{"types"});
    }
    RT_TRY(CheckNamesDiffer());
    RT_ASSIGN(layout_.fields.names, Names::Make(std::move(names_)));
    for (const auto& [inner, outer] : stated_in_objects_) {
      if (layout_.fields.names.contains(inner)) continue;
      return Status::Invalid(ArgumentName("types"), " names ", ColumnName{inner}, ", but ",
                             Quote(outer), " is read whole, as objects: leave that type out, or ",
                             "name the field in ", Argument{"columns"});
    }
    // Only a pipeline that asks for both a list of records and one of its fields repeats a leaf.
    const Result<Names> leaf_names = Names::Make(std::move(leaf_names_));
    layout_.leaves = leaf_names.ok() ? Schema{*leaf_names, leaf_types_} : layout_.schema();
    return std::move(layout_);
  }

 private:
  std::optional<DType> Stated(const Place& place) const {
    const size_t index = place.name ? types_.names.IndexOf(*place.name) : Names::kAbsent;
    return index == Names::kAbsent ? std::nullopt : std::optional(types_.columns[index]);
  }

  // Returns whether keys can be added there without changing the column that it is.
  bool TakesKeys(const Place& place) const {
    if (place.seen->Only(Kind::kList)) return TakesKeys(place.Items());
    return !Stated(place) && (place.seen->kinds == 0 || place.seen->Only(Kind::kDict));
  }

  // Adds the keys of a column that only `types` knows.
  void AddPlace(const Place& from, std::string_view rest) const {
    if (from.seen->items) return AddPlace(from.Items(), rest);
    for (size_t dot = rest.find('.'); dot != rest.npos; dot = rest.find('.', dot + 1)) {
      Seen* const member = from.seen->Member(rest.substr(0, dot));
      if (member == nullptr || !TakesKeys(from.At(member))) continue;
      return AddPlace(from.At(member), rest.substr(dot + 1));
    }
    const std::string_view key = rest.substr(0, rest.find('.'));
    const bool nests = key != rest && from.seen->Member(key) == nullptr &&
                       from.path.size() + 1 < kMaxDepth &&
                       !types_.names.contains(from.name ? Cat(*from.name, ".", key) : Cat(key));
    Seen* const member = from.seen->AddMember(nests ? key : rest);
    if (nests) AddPlace(from.At(member), rest.substr(key.size() + 1));
  }

  Status AddChosen(const Names& columns) {
    for (const std::string& name : columns.list()) {
      if (const std::optional<Place> place = FindPlace(root_, name)) {
        RT_TRY(AddColumns(*place));
        continue;
      }
      names_.clear();
      std::ignore = AddColumns(root_);  // It is only for the names.
      return Status::Invalid("its first lines have no key ", ColumnName{name}, ", but ",
                             NamesText(names_), ": if later ones do, name its dtype in ",
                             Argument{"types"});
    }
    return {};
  }

  // Goes down through lists to their values. With a stated dtype, a value that is nested otherwise
  // than the rest is the fault of its own row.
  Place Bottom(Place place) const {
    const unsigned obstacles = Stated(place) ? kScalarBits : ~BitsOf(Kind::kList);
    while (place.seen->items && (place.seen->kinds & obstacles) == 0) place = place.Items();
    return place;
  }

  Field FieldAt(const Place& place) const {
    const Place bottom = Bottom(place);
    const Seen& seen = *bottom.seen;
    const std::optional<DType> stated = Stated(place);
    const DType dtype = stated.value_or(seen.Guess(bottom.rank() > 0));
    if (dtype == DType::kObject || bottom.rank() > kMaxRank) {
      Field objects{.path = place.path, .stated = stated.has_value()};
      std::erase(objects.path, std::nullopt);
      return objects;
    }
    const ValueType type{dtype, Shape(bottom.rank(), kVaries)};
    return {bottom.path, type, stated.has_value(), seen.kinds != 0, seen.fits_double};
  }

  Status AddColumns(const Place& place) {
    const std::optional<DType> stated = Stated(place);
    if (stated && stated != DType::kObject && Bottom(place).seen->Only(Kind::kDict)) {
      return Status::Invalid(ArgumentName("types"), " names ", ColumnName{*place.name},
                             ", which holds keys and not ", *stated, ": name those keys, or pass ",
                             Argument{"types", "'object'", place.name});
    }
    if (!stated && place.seen->Only(Kind::kDict) && place.rank() == 0) {
      layout_.whole_dicts.push_back(place.path);
      for (const auto& member : place.seen->members) RT_TRY(AddColumns(place.At(member.get())));
      return {};
    }
    names_.push_back(*place.name);
    layout_.fields.columns.push_back(FieldAt(place));
    AddLeaves(place, *place.name);
    return {};
  }

  void AddLeaves(const Place& place, const std::string& column) {
    const std::optional<DType> stated = Stated(place);
    if (stated && stated != DType::kObject && place.name != column) {
      stated_in_objects_.emplace_back(*place.name, column);
    }
    if (const Place bottom = Bottom(place); !stated && bottom.seen->Only(Kind::kDict)) {
      for (const auto& member : bottom.seen->members) AddLeaves(bottom.At(member.get()), column);
      return;
    }
    leaf_names_.push_back(*place.name);
    leaf_types_.emplace_back(FieldAt(place).type);
  }

  // {"a.b": 1, "a": {"b": 2}} would have two columns of one name.
  Status CheckNamesDiffer() const {
    std::unordered_map<std::string_view, const Path*> paths;
    for (size_t i = 0; i < names_.size(); ++i) {
      const Path& path = layout_.fields.columns[i].path;
      const Path& earlier = *paths.try_emplace(names_[i], &path).first->second;
      if (earlier == path) continue;
      const auto [own, other] = std::ranges::mismatch(path, earlier);
      std::string dict;
      for (auto step = path.begin(); step != own; ++step) dict += step->value_or("") + ".";
      return Status::DataError("two keys would both be the column ", ColumnName{names_[i]},
                               ": pass ",
                               Argument{"types", "'object'", dict + std::min(**own, **other)});
    }
    return {};
  }

  Place root_;
  const Table<DType>& types_;

  Layout layout_;
  NameList names_;
  NameList leaf_names_;
  std::vector<std::optional<ValueType>> leaf_types_;
  std::vector<std::pair<std::string, std::string>> stated_in_objects_;
};

}  // namespace

Schema Layout::schema() const {
  Schema schema{fields.names, {}};
  for (const Field& field : fields.columns) schema.columns.emplace_back(field.type);
  return schema;
}

Sample::Sample() : root_(std::make_unique<Seen>()) { root_->kinds = BitsOf(Kind::kDict); }
Sample::~Sample() = default;

void Sample::Add(Document* row) { Add(row, row->root(), root_.get()); }

void Sample::Add(Document* row, const Token& value, Seen* seen) {
  seen->kinds |= BitsOf(value.kind) & (kScalarBits | BitsOf(Kind::kList, Kind::kDict));
  seen->has_nan |= value.kind == Kind::kNan;
  if (value.kind == Kind::kInteger) seen->AddInteger(row->Raw(value));
  if (value.kind == Kind::kList) {
    if (!seen->items) seen->items = std::make_unique<Seen>();
    for (const Token* item = value.first(); item < value.end(); item = item->end()) {
      Add(row, *item, seen->items.get());
    }
  }
  if (value.kind != Kind::kDict) return;
  const size_t first = members_.size();
  row->AddMembers(value, &members_);
  for (size_t i = first; i < members_.size(); ++i) {
    const Document::Member member = members_[i];
    Seen* known = seen->Member(member.name);
    if (known == nullptr) {
      const Status status = row->Text(*member.key).status();
      if (fault_.ok()) fault_ = status;
      if (!status.ok()) continue;
      known = seen->AddMember(member.name);
    }
    Add(row, member.value(), known);
  }
  members_.resize(first);
}

Result<Layout> Sample::Settle(const std::optional<Names>& columns, const Table<DType>& types) && {
  return Settler(root_.get(), types).Settle(columns);
}

}  // namespace rowtree::json
