// The columns of JSON rows, as a sample of them shows. docs/json.md gives the rules.
#pragma once

#include "rowtree/data/schema.h"
#include "rowtree/formats/json/document.h"

namespace rowtree::json {

// The way from a row to some values. A step is a key of a dict or, if unset, each item of a list.
using Path = std::vector<std::optional<std::string>>;

struct Field {
  // A field of objects has only keys in its path, and enters whatever lists lie between them.
  Path path;
  ValueType type{DType::kObject, {}};
  bool stated = false;  // The dtype comes from `types`.
  bool seen = false;    // The sample had a value that is not null. If not, str is a mere default.
  bool fits_double = true;  // No integer of the sample would be rounded.
};

struct Layout {
  Table<Field> fields;
  // The dicts that are read whole, as a column for each key. Any other key in one is an error.
  std::vector<Path> whole_dicts;
  // The columns, with a list of records as one array for each key. States know a source by these.
  Schema leaves;

  Schema schema() const;
};

// The values that were seen at one path.
struct Seen;

class Sample {
 public:
  Sample();
  ~Sample();

  // The document's root must be a dict.
  void Add(Document* row);
  // Returns the first fault in a key. Such a key is left out of the sample.
  const Status& fault() const { return fault_; }

  // Chooses the `columns`, or all of them. `types` overrides their dtypes, and may add keys.
  Result<Layout> Settle(const std::optional<Names>& columns, const Table<DType>& types) &&;

 private:
  void Add(Document* row, const Token& value, Seen* seen);

  std::unique_ptr<Seen> root_;
  std::vector<Document::Member> members_;  // Those of each dict that is being added.
  Status fault_;
};

}  // namespace rowtree::json
