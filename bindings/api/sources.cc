#include "bindings/callbacks/encoding.h"
#include "bindings/callbacks/files.h"
#include "bindings/callbacks/functions.h"
#include "bindings/callbacks/progress.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/formats/tfrecord/feature_stats.h"
#include "rowtree/sources/arrays.h"
#include "rowtree/sources/image_folder.h"
#include "rowtree/sources/mindrecord_source.h"
#include "rowtree/sources/sequence_file_source.h"
#include "rowtree/sources/text_source.h"
#include "rowtree/sources/tfrecord_source.h"
#include "rowtree/sources/tokens/token_source.h"
#include "rowtree/sources/user_source.h"
#include "rowtree/sources/webdataset_source.h"

namespace rowtree::python {
namespace {

Result<NodePtr> FromNumpy(const Names& names, const std::vector<py::object>& arrays) {
  Table<Column> table{names, {}};
  std::vector<Column> stored;
  for (const py::object& array : arrays) {
    Result<Column> column = Catching([&] { return RowsOf(array, /*share=*/true); });
    RT_TRY(column.status().At("from_numpy: column ", Quote(names[table.columns.size()])));
    stored.push_back(IsMaskedArray(array) ? Unwrap(RowsOf(array.attr("data"), /*share=*/true))
                                          : *column);
    table.columns.push_back(std::move(*column));
  }
  return FromArrays(std::move(table), std::move(stored));
}

Result<Feature> FeatureOf(const std::string& name, const py::handle& feature) {
  Feature made{name, feature.attr("dtype").cast<DType>()};
  for (const py::handle length : feature.attr("shape")) {
    made.shape.push_back(length.is_none() ? kVaries : length.cast<int64_t>());
  }
  made.raw = feature.attr("raw").cast<bool>();
  made.sequence = feature.attr("sequence").cast<bool>();
  if (const py::object fallback = feature.attr("default"); !fallback.is_none()) {
    RT_ASSIGN(made.fallback, RowOf(fallback));
  }
  return made;
}

Status CheckFeature(const py::object& feature) {
  RT_ASSIGN(Feature made, FeatureOf("", feature));
  return Normalized(std::move(made)).status();
}

Result<NodePtr> ReadTfRecordFiles(const py::list& paths, const std::optional<py::dict>& features,
                                  const OnError& on_error, bool surveyed) {
  std::optional<std::vector<Feature>> wanted;
  if (features) {
    wanted.emplace();
    for (const auto& [name, feature] : *features) {
      RT_ASSIGN(wanted->emplace_back(), FeatureOf(name.cast<std::string>(), feature));
    }
  }
  RT_ASSIGN(Files files, FindFiles(paths));
  return WithoutGil(
      [&] { return ReadTfRecord(std::move(files), std::move(wanted), on_error, surveyed); });
}

// The count of records, and the fields of a rowtree._cli.features.Seen for each feature.
py::tuple TakeCensus(const NodePtr& source, int64_t most_records, bool skip_damage,
                     const py::object& update) {
  const FeatureCensus::Options options{most_records, skip_damage, MakeProgress(update)};
  const FeatureCensus census = Unwrap(WithoutGil([&]() -> Result<FeatureCensus> {
    RT_ASSIGN(const Origin origin, source->origin());
    return FeatureCensus::Take(origin.files, options);
  }));
  const auto pair = [](FeatureCensus::Range range) { return std::pair(range.least, range.most); };
  py::list seen;
  for (const bool sequence : {false, true}) {
    for (const auto& [name, entry] : sequence ? census.feature_lists() : census.features()) {
      seen.append(py::make_tuple(py::bytes(name), sequence, static_cast<int>(entry.kind),
                                 entry.records, pair(entry.steps), pair(entry.values)));
    }
  }
  return py::make_tuple(census.records(), seen);
}

Result<NodePtr> ReadMindRecordFiles(const py::list& paths, const std::vector<int>& how,
                                    const std::optional<Names>& columns, const OnError& on_error) {
  RT_ASSIGN(const Files files, FindFiles(paths));
  std::vector<mindrecord::Found> found(how.size());
  std::ranges::transform(how, found.begin(), [](int way) { return mindrecord::Found(way); });
  return WithoutGil([&] { return ReadMindRecord(files, found, columns, on_error); });
}

Result<NodePtr> ReadTextFiles(const py::list& paths, const std::string& name,
                              const OnError& on_error) {
  RT_ASSIGN(const Files files, FindFiles(paths));
  return WithoutGil([&] { return ReadText(files, EncodingNamed(name), on_error); });
}

Result<NodePtr> ReadSequenceFiles(const py::list& paths, bool raw, const OnError& on_error) {
  RT_ASSIGN(const Files files, FindFiles(paths));
  return WithoutGil([&] { return ReadSequenceFile(files, raw, on_error); });
}

Result<NodePtr> ReadShards(const py::list& paths, const std::optional<Names>& columns,
                           const Names& suffixes, const std::vector<int>& contents,
                           const OnError& on_error) {
  RT_ASSIGN(const Files files, FindFiles(paths));
  Table<tar::Content> stated{suffixes, {}};
  for (const int content : contents) stated.columns.push_back(static_cast<tar::Content>(content));
  return WithoutGil([&] { return ReadWebDataset(files, columns, stated, on_error); });
}

Result<NodePtr> ReadTokenFiles(const py::list& paths, const py::list& index_paths,
                               std::optional<DType> dtype, std::optional<int64_t> length,
                               bool drop_remainder, std::optional<int64_t> eos,
                               const OnError& on_error) {
  RT_ASSIGN(const Files files, FindFiles(paths));
  Files indexes(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    if (index_paths[i].is_none()) continue;
    RT_ASSIGN(indexes[i], FindFile(index_paths[i]));
  }
  return WithoutGil(
      [&] { return ReadTokens(files, indexes, {dtype, length, drop_remainder, eos}, on_error); });
}

}  // namespace

void BindSources(py::module_& module) {
  py::class_<SharedLimit>(module, "SharedLimit")
      .def(py::init([](int64_t most, int64_t step) { return SharedLimit{SkipAtMost(most, step)}; }),
           py::arg("most"), py::arg("step") = 0)
      .def("__reduce__", [](const SharedLimit& limit) {
        const auto [most, step] = *limit.on_error;
        return py::make_tuple(py::type::of<SharedLimit>(), py::make_tuple(most, step));
      });

  module.def("from_numpy", FromNumpy);
  module.def("from_sequence", [](const py::object& code, const std::optional<Names>& columns) {
    return FromSequence(MakeSequence(code, columns), columns);
  });
  module.def("from_generator", [](const py::object& code, const std::optional<Names>& columns) {
    return FromGenerator(MakeGenerator(code, columns), columns);
  });
  module.def("check_feature", CheckFeature);
  module.def("read_tfrecord", ReadTfRecordFiles);
  module.def("take_census", TakeCensus);
  module.def("read_mindrecord", ReadMindRecordFiles);
  module.def("read_text", ReadTextFiles);
  module.def("read_sequence_file", ReadSequenceFiles);
  module.def("read_webdataset", ReadShards);
  module.def("read_tokens", ReadTokenFiles);
  module.def("read_image_folder", [](std::string path, std::vector<std::string> images,
                                     std::vector<int32_t> labels, ClassIndexing classes,
                                     bool stated, const py::list& remote, const OnError& on_error,
                                     bool with_paths) {
    FileList files{std::move(path) + "/", std::move(images), Unwrap(FindFiles(remote))};
    return ReadImageFolder(
        {std::move(files), std::move(labels), std::move(classes), stated, with_paths}, on_error);
  });
  module.def("read_files", [](const py::list& files, const OnError& on_error) {
    return ReadFiles(ListFiles(files), on_error);
  });
}

}  // namespace rowtree::python
