// Saving a dataset as a set of files, all or nothing.
#pragma once

#include "rowtree/consumers/tree_consumer.h"
#include "rowtree/formats/shard_format.h"

namespace rowtree {

inline constexpr int64_t kMaxSavedFiles = 1000;

// A LoneShard is one file of a set whose other files are written by other processes.
struct LoneShard {
  int64_t number;
  int64_t first_row;
  SetTerms terms;
};

class SaveToDisk : public TreeConsumer {
 public:
  // `type` is a name from formats/registry.h. A `format` takes the place of its writer, which a
  // type such as "parquet" leaves to the host: see formats/arrow/writer.h.
  explicit SaveToDisk(std::string path, int64_t num_files = 1, std::string type = "mindrecord",
                      bool overwrite = false, std::shared_ptr<const ShardFormat> format = nullptr)
      : path_(std::move(path)),
        num_files_(num_files),
        type_(std::move(type)),
        overwrite_(overwrite),
        format_(std::move(format)) {}

  // Checks the arguments, and that the dataset ends. It reads and writes nothing.
  Status ValidateParams() const;

  // Validates, reads epoch 0 once, and returns when all of it is on the disk.
  Status Save(const Progress& progress = nullptr) const;

  // As `Save`, but `write` puts the files in `folder`. It may use the path `scratch` as it likes.
  using Writer = std::function<Status(const std::string& folder, const std::string& scratch)>;
  Status SaveBy(const Writer& write) const;

  // Writes all its rows as that one file, in a `folder` of its own. It raises `shard->terms` to
  // what those rows need.
  Status WriteShard(const std::string& folder, LoneShard* shard) const;

  // Returns the names of the files that `Save` makes, in the order of their rows, without side
  // files.
  Result<NameList> FileNames() const;
  // Returns those names, followed by the side files, such as MindRecord's indexes.
  Result<NameList> AllFileNames() const;

 private:
  Status Write(const std::string& folder, const std::string& scratch, const Progress& progress,
               LoneShard* lone) const;

  std::string path_;
  int64_t num_files_;
  std::string type_;
  bool overwrite_;
  std::shared_ptr<const ShardFormat> format_;
};

}  // namespace rowtree
