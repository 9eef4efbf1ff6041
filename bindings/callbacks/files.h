// The files that Python has found: paths of this machine, or those of rowtree._storage.store.
#pragma once

#include "bindings/runtime/interpreter.h"
#include "rowtree/io/file.h"

namespace rowtree {
struct FileList;
}  // namespace rowtree

namespace rowtree::python {

// Memory that Python reads or fills, and may keep for as long as it likes.
struct SharedBytes {
  Array<char> bytes;
};

// A file is a local path as bytes, a rowtree._storage.store.RemoteFile, or a `_core.File` made of
// either. The caller must hold the GIL.
Result<FilePtr> FindFile(const py::handle& file);
Result<Files> FindFiles(const py::handle& files);
// As `FindFiles`, but it does not look at local files.
FileList ListFiles(const py::list& files);

}  // namespace rowtree::python
