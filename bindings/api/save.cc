#include "bindings/callbacks/progress.h"
#include "bindings/convert/arrow_capsule.h"
#include "bindings/module.h"
#include "rowtree/consumers/save_to_disk.h"
#include "rowtree/formats/arrow/writer.h"
#include "rowtree/formats/registry.h"
#include "rowtree/io/staged_save.h"

namespace rowtree::python {
namespace {

using arrow::Owned;

// Batches are kept small, because writing one delays Ctrl-C and readers hold one in memory.
constexpr int64_t kSavedBatchBytes = 32 << 20;

// Runs `work`, in which pyarrow writes `path`, and adds the path to its I/O errors.
template <typename Work>
Status Writing(const std::string& path, Work work) {
  return WithGil([&]() -> Status {
    try {
      work();
      return {};
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_OSError) || error.value().attr("errno").is_none()) throw;
      errno = error.value().attr("errno").cast<int>();
      return Status::FromErrno("write", path);
    }
  });
}

// Writes a file through the class `Writer` of a module, which it imports when it opens the file.
class HostSink : public arrow::Sink {
 public:
  static Result<std::unique_ptr<Sink>> Open(const std::string& module_name, const std::string& path,
                                            Owned<arrow::CSchema> schema) {
    auto sink = std::make_unique<HostSink>();
    sink->path_ = path;
    RT_TRY(Writing(path, [&] {
      const py::object module = py::module_::import(module_name.c_str());
      sink->writer_ =
          Share(CallMethod(module, "Writer", py::bytes(path), ToCapsule(std::move(schema))));
    }));
    return sink;
  }

  Status Write(Owned<arrow::CSchema> schema, Owned<arrow::CArray> batch) override {
    return Writing(path_, [&] {
      CallMethod(writer_.get(), "write", ToCapsule(std::move(schema)), ToCapsule(std::move(batch)));
    });
  }

  Status Close() override {
    return Writing(path_, [&] { CallMethod(writer_.get(), "close"); });
  }

 private:
  std::string path_;
  std::shared_ptr<PyObject> writer_;
};

// Returns null unless the registry leaves the writing of this type to Python.
std::shared_ptr<const ShardFormat> HostFormat(const std::string& type) {
  const Format* format = FindFormat(type);
  if (format == nullptr || format->host_writer.empty()) return nullptr;
  return arrow::SinkFormat(std::bind_front(HostSink::Open, format->host_writer), kSavedBatchBytes);
}

// They need not be UTF-8.
std::vector<py::bytes> FileNames(const SaveToDisk& saver) {
  const NameList names = Unwrap(saver.FileNames());
  return {names.begin(), names.end()};
}

std::vector<py::bytes> Save(const SaveToDisk& saver, const py::object& update) {
  const Progress progress = MakeProgress(update);
  Check(WithoutGil([&] { return saver.Save(progress); }));
  return FileNames(saver);
}

}  // namespace

void BindSave(py::module_& module) {
  py::classh<SaveToDisk, TreeConsumer>(module, "SaveToDisk")
      .def(py::init([](std::string path, int64_t num_files, std::string type, bool overwrite) {
        auto format = HostFormat(type);
        return std::make_unique<SaveToDisk>(std::move(path), num_files, std::move(type), overwrite,
                                            std::move(format));
      }))
      .def("validate_params", &SaveToDisk::ValidateParams)
      .def("file_names", FileNames)
      .def("all_file_names", &SaveToDisk::AllFileNames)
      .def("save", Save);

  module.def("finish_save", [](const std::string& path) {
    return WithoutGil([&] { return StagedSave::Begin(path).status(); });
  });
}

}  // namespace rowtree::python
