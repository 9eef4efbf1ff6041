// An input is some choices of columns and types, and then a JSON file.
#include "harness.h"
#include "rowtree/formats/json/document.h"
#include "rowtree/formats/json/strings.h"
#include "rowtree/sources/json_source.h"
#include "targets.h"

namespace rowtree::fuzz {
namespace {

// Text that the writer escapes reads back as itself.
void CheckString(std::string_view text) {
  std::string written;
  json::AppendString(text, &written);
  json::Document document;
  Expect(document.Parse(written).ok(), "a written string does not parse");
  Expect(Expect(document.Bytes(document.root())) == text, "a string changes");
}

// The parser and the scanner of arrays agree on where a value ends.
void CheckValue(std::string_view text) {
  const std::vector<char> exact(text.begin(), text.end());
  json::Document document;
  if (!document.Parse(View(exact)).ok()) return;
  const char* const end = exact.data() + exact.size();
  Expect(json::FindValueEnd(exact.data(), end) == end, "a value ends elsewhere");
  object::Writer writer;
  std::ignore = document.Write(document.root(), &writer);
}

}  // namespace

void FuzzJson(std::string_view input) {
  const NameList names = {"a", "b", "a.b", "a.b.c"};
  Choices choices(input);
  const bool states_type = choices.Flag();
  const bool chooses = choices.Flag();
  const Names name = *Names::Make({names.at(choices.UniformInt(names.size()))});
  const DType dtype = choices.Type();
  CheckString(choices.rest());
  CheckValue(choices.rest());

  JsonOptions options;
  if (states_type) options.types = {name, {dtype}};
  if (chooses) options.columns = name;
  ReadEveryWay(choices.rest(), [&](const Files& files, const OnError& on_error) -> Result<NodePtr> {
    options.on_error = on_error;
    Result<NodePtr> node = ReadJson(files, options);
    // The file may not have the chosen column.
    if (node.status().code() != Status::Code::kInvalid) return node;
    return Status::DataError(node.status().details());
  });
}

}  // namespace rowtree::fuzz
