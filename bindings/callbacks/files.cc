#include "bindings/callbacks/files.h"

#include "bindings/callbacks/functions.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/consumers/replaced_files.h"
#include "rowtree/formats/mindrecord/folder.h"
#include "rowtree/io/download_cache.h"
#include "rowtree/io/remote_file.h"
#include "rowtree/io/staged_save.h"
#include "rowtree/sources/whole_files.h"

namespace rowtree::python {
namespace {

struct FileHandle {
  FilePtr file;
};

// `cache` is a rowtree._storage.cache.Cache.
DownloadCache ToDownloadCache(const py::handle& cache) {
  return {cache.attr("own_folder").cast<std::string>(), cache.attr("max_bytes").cast<int64_t>(),
          cache.attr("since").cast<int64_t>()};
}

class StoredFile : public RemoteFile {
 public:
  explicit StoredFile(const py::handle& file)
      : RemoteFile(file.attr("url").cast<std::string>(), file.attr("size").cast<int64_t>()),
        file_(Share(py::reinterpret_borrow<py::object>(file))) {
    if (const py::object cache = file.attr("store").attr("cache"); !cache.is_none()) {
      cached_ = {ToDownloadCache(cache), file.attr("cache_key").cast<std::string>(), size()};
    }
  }

  Status ReadAt(int64_t offset, const Array<char>& room) const override {
    const auto download = [this](int64_t start, const Array<char>& to) {
      return WithGil([&] {
        CallMethod(file_.get(), cached_ ? "read_to_keep" : "read_into", py::int_(start),
                   py::cast(SharedBytes{to}));
        return Status();
      });
    };
    return cached_ ? ReadCached(*cached_, offset, room, download) : download(offset, room);
  }

  Result<FolderPtr> OpenFolder() const override;

 private:
  std::shared_ptr<PyObject> file_;
  std::optional<CachedFile> cached_;
};

// `folder` is the path of a file in a local folder as bytes, or a rowtree._storage.store.Listing.
FolderPtr ToFolder(const py::handle& folder) {
  if (py::isinstance<py::bytes>(folder)) return LocalFolderOf(folder.cast<std::string>());
  FolderListing listing{.markers = folder.attr("markers").cast<SaveMarkers>()};
  for (const auto& [name, file] : folder.attr("entries").cast<py::dict>()) {
    listing.entries[name.cast<std::string>()] =
        file.is_none() ? nullptr : std::make_shared<StoredFile>(file);
  }
  return ListedFolder(folder.attr("prefix").cast<std::string>(), std::move(listing));
}

Result<FolderPtr> StoredFile::OpenFolder() const {
  return WithGil(
      [&]() -> Result<FolderPtr> { return ToFolder(CallMethod(file_.get(), "list_folder")); });
}

// The names need not be UTF-8.
std::vector<py::bytes> AsBytes(const NameList& names) { return {names.begin(), names.end()}; }

void BindSaveMarker(py::module_& module) {
  module.attr("STAGING_FOLDER") = kStagingFolder;
  module.attr("MARKER_NAME") = kMarkerName;
  py::class_<SaveMarker>(module, "SaveMarker")
      .def(py::init(&SaveMarker::Replacing))
      .def_static("parse", &SaveMarker::Parse)
      .def("serialize", [](const SaveMarker& marker) { return py::bytes(marker.Serialize()); })
      .def_readonly("added", &SaveMarker::added)
      .def_readonly("removed", &SaveMarker::removed)
      .def_readonly("overwrite", &SaveMarker::overwrite)
      .def_readonly("staged_in", &SaveMarker::staged_in);
  module.def("check_markers", [](const std::string& url, const SaveMarkers& markers) {
    return CheckNotBeingSaved(url, markers);
  });
}

void BindReadAhead(py::module_& module) {
  py::class_<FilesAhead>(module, "FilesAhead")
      .def(py::init([](const py::list& files, bool heads) {
        return FilesAhead(Unwrap(FindFiles(files)),
                          heads ? FilesAhead::Extent::kHeads : FilesAhead::Extent::kWhole);
      }))
      .def("reach", &FilesAhead::Reach);

  using Pairs = std::vector<std::pair<int64_t, int64_t>>;
  py::class_<Excerpts>(module, "Excerpts")
      .def(py::init())
      .def("has_room", &Excerpts::HasRoom)
      .def("add",
           [](Excerpts& excerpts, const py::object& file, const Pairs& pairs) {
             std::vector<Excerpts::Range> ranges;
             for (const auto& [offset, size] : pairs) ranges.push_back({offset, size});
             excerpts.Add(Unwrap(FindFile(file)), std::move(ranges));
           })
      .def("take", [](Excerpts& excerpts) {
        return SharedBytes{BytesOfMapping(Unwrap(WithoutGil([&] { return excerpts.Take(); })))};
      });
}

}  // namespace

Result<FilePtr> FindFile(const py::handle& file) {
  if (py::isinstance<FileHandle>(file)) return file.cast<FileHandle>().file;
  if (!py::isinstance<py::bytes>(file)) return std::make_shared<StoredFile>(file);
  return WithoutGil([path = file.cast<std::string>()] { return FindLocalFile(path); });
}

Result<Files> FindFiles(const py::handle& files) {
  // Letting go of the GIL for each of many files would be slow beside a busy thread.
  Files found;
  std::map<size_t, std::string> local;
  for (const py::handle file : files) {
    found.emplace_back();
    if (py::isinstance<py::bytes>(file)) {
      local[found.size() - 1] = file.cast<std::string>();
    } else {
      RT_ASSIGN(found.back(), FindFile(file));
    }
  }
  return WithoutGil([&]() -> Result<Files> {
    for (const auto& [index, path] : local) {
      RT_ASSIGN(found[index], FindLocalFile(path));
    }
    return std::move(found);
  });
}

FileList ListFiles(const py::list& files) {
  FileList list;
  for (const py::handle file : files) {
    if (py::isinstance<py::bytes>(file)) {
      list.paths.push_back(file.cast<std::string>());
      continue;
    }
    list.remote.resize(files.size());
    const FilePtr& found = list.remote[list.paths.size()] = Unwrap(FindFile(file));
    list.paths.push_back(found->path());
  }
  return list;
}

void BindFiles(py::module_& module) {
  py::class_<SharedBytes>(module, "SharedBytes", py::buffer_protocol())
      .def_buffer([](const SharedBytes& shared) {
        return py::buffer_info(reinterpret_cast<uint8_t*>(shared.bytes.data()),
                               shared.bytes.size());
      });
  py::class_<FileHandle>(module, "File").def(py::init([](const py::object& file) {
    return FileHandle{Unwrap(FindFile(file))};
  }));
  BindSaveMarker(module);
  BindReadAhead(module);

  module.def("read_head", [](const py::object& file, size_t size) {
    const FilePtr found = Unwrap(FindFile(file));
    return py::bytes(Unwrap(WithoutGil([&] { return ReadHead(*found, size); })));
  });
  module.def("trim_cache", [](const py::object& cache) {
    return WithoutGil([limits = ToDownloadCache(cache)] { return TrimCache(limits); });
  });
  module.def("check_not_being_saved", [](const NameList& paths) {
    return WithoutGil([&]() -> Status {
      for (const std::string& path : paths) RT_TRY(CheckNotBeingSaved(path));
      return {};
    });
  });
  module.def("find_numbered_set", [](const py::object& where, const std::string& name) {
    const FolderPtr folder = ToFolder(where);
    return AsBytes(Unwrap(WithoutGil([&] { return mindrecord::FindNumberedSet(*folder, name); })));
  });
  module.def("find_replaced", [](const py::object& where, const std::string& name,
                                 const NameList& names, bool allowed) {
    const FolderPtr folder = ToFolder(where);
    return AsBytes(Unwrap(WithoutGil([&] { return FindReplaced(*folder, name, names, allowed); })));
  });
}

}  // namespace rowtree::python
