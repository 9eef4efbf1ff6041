// Image files with labels.
#pragma once

#include "rowtree/sources/whole_files.h"

namespace rowtree {

struct ImageFolder {
  FileList images;  // The prefix is the folder, with a final slash.
  std::vector<int32_t> labels;
  ClassIndexing classes;
  bool labels_stated = true;  // False if the labels only number the folders in order.
  bool with_paths = false;
};

// The columns are `image`, a file's bytes, `label` and perhaps `path`. With `on_error`, it decodes
// each JPEG and PNG to see if it is whole.
Result<NodePtr> ReadImageFolder(ImageFolder folder, const OnError& on_error = nullptr);

}  // namespace rowtree
