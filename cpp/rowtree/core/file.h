// Files to read, wherever they are.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "rowtree/core/mapping.h"
#include "rowtree/core/status.h"

namespace rowtree {

// Bytes from first to last, for one thread.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Reads at most `size` bytes, and none only at the true end: a cut is an error.
  virtual Result<size_t> Read(char* to, size_t size) = 0;
};

// A file as it was when it was found. Once it changes, reading it is an error, so that counts and
// indexes never go stale. It holds no descriptor, and any thread may use it.
class File {
 public:
  virtual ~File() = default;

  virtual const std::string& path() const = 0;
  virtual int64_t size() const = 0;
  virtual Result<std::unique_ptr<ByteStream>> OpenStream() const = 0;
  virtual Result<std::shared_ptr<const Mapping>> Map() const = 0;
  virtual Status CheckUnchanged() const = 0;
};

using FilePtr = std::shared_ptr<const File>;
using Files = std::vector<FilePtr>;

// Refuses a file that an unfinished save is replacing.
Result<FilePtr> FindLocalFile(const std::string& path);
Result<Files> FindLocalFiles(const std::vector<std::string>& paths);

// The first `size` bytes, or all if there are fewer.
Result<std::string> ReadHead(const File& file, size_t size);

// Fills `room`, which is no larger than the file.
Status ReadHeadInto(const File& file, std::span<char> room);

// "'a.tfrecord' and 3 more"
std::string FilesText(const Files& files);

}  // namespace rowtree
