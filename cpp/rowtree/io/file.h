// Files to read, wherever they are.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "rowtree/base/status.h"
#include "rowtree/data/buffer.h"
#include "rowtree/io/mapping.h"

namespace rowtree {

class Download;
class Folder;
using DownloadPtr = std::shared_ptr<const Download>;
using FolderPtr = std::shared_ptr<const Folder>;

// Reads a file from its first byte to its last. Only one thread may use it at a time.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Reads at most `size` bytes. It returns 0 only at the end, and fails if the file is cut short.
  virtual Result<size_t> Read(char* to, size_t size) = 0;
  // Reads on without a copy. The result starts with the last `again` bytes that were already read.
  // It is empty, and the caller must use `Read`, unless those bytes lie together in memory.
  virtual Result<Array<char>> Lend(size_t /*again*/) { return Array<char>(); }
  // Moves past `size` bytes, or to the end. Unless it is overridden, it reads them.
  virtual Status Skip(int64_t size);
};

// A file as it was when it was found. Once it changes, reading it is an error, so that counts and
// indexes never go stale. It holds no descriptor, and any thread may use it.
class File {
 public:
  virtual ~File() = default;

  virtual const std::string& path() const = 0;
  virtual int64_t size() const = 0;
  // A remote file cannot be mapped, and must not be read on the compute pool.
  virtual bool remote() const = 0;
  virtual Result<FolderPtr> OpenFolder() const = 0;

  // Fills `room`, which ends within the file, with one request to the disk or the store.
  virtual Status ReadAt(int64_t offset, const Array<char>& room) const = 0;
  virtual Result<std::unique_ptr<ByteStream>> OpenStream() const = 0;
  virtual Result<std::shared_ptr<const Mapping>> Map() const = 0;
  virtual Status CheckUnchanged() const = 0;
  // Starts to download the first `bytes`. Streams use them for as long as the result is kept.
  virtual std::vector<DownloadPtr> Prefetch(int64_t /*bytes*/) const { return {}; }
};

using FilePtr = std::shared_ptr<const File>;
using Files = std::vector<FilePtr>;

// These fail if a path is no regular file, or if an unfinished save is replacing it.
Result<FilePtr> FindLocalFile(const std::string& path);
Result<Files> FindLocalFiles(const std::vector<std::string>& paths);

// Returns the first `size` bytes, or all if there are fewer.
Result<std::string> ReadHead(const File& file, size_t size);

bool AnyRemote(const Files& files);

// Names the files for a message, as in "'a.tfrecord' and 3 more".
std::string FilesText(const Files& files);

}  // namespace rowtree
