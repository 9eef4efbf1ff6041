#include "bindings/callbacks/encoding.h"
#include "bindings/callbacks/files.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/sources/json_source.h"

namespace rowtree::python {
namespace {

Result<NodePtr> ReadJsonFiles(const py::list& paths, const std::optional<Names>& columns,
                              const py::dict& types, const std::string& encoding,
                              const py::object& fill_null, const OnError& on_error) {
  JsonOptions options{columns, {}, EncodingNamed(encoding), on_error};
  RT_ASSIGN(options.types.names, Names::Make(py::list(types).cast<NameList>()));
  for (const auto& entry : types) options.types.columns.push_back(entry.second.cast<DType>());
  options.make_fills = [&](const Schema& schema) {
    return WithGil([&] { return FillsOf(fill_null, schema); });
  };
  RT_ASSIGN(const Files files, FindFiles(paths));
  return WithoutGil([&] { return ReadJson(files, options); });
}

}  // namespace

void BindJson(py::module_& module) { module.def("read_jsonl", ReadJsonFiles); }

}  // namespace rowtree::python
