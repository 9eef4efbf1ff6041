// Sources in which each row is a whole file.
#pragma once

#include "rowtree/data/column_builder.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/sources/indexed_source.h"

namespace rowtree {

// There may be millions of files, so a local one is not looked at until it is read.
struct FileList {
  std::string prefix;              // What every path starts with.
  std::vector<std::string> paths;  // After the prefix.
  Files remote = {};               // Empty, or one for each path. A local path has a null.

  int64_t size() const { return std::ssize(paths); }
  std::string PathOf(int64_t row) const { return prefix + paths[row]; }
  bool IsRemote(int64_t row) const { return !remote.empty() && remote[row]; }
  Result<FilePtr> Find(int64_t row) const;
};

// A subclass says what the columns are, and how a row is made of its file.
class WholeFileSource : public IndexedSource, public Prunable {
 public:
  Result<Origin> origin() const final;
  Traits traits() const final { return {.skips = !!on_error_}; }
  Status Infer(std::span<const Properties> inputs, Properties* out) const override;
  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const final;
  Result<Fetcher> OpenFetcher(const NodePtr& node) const final;

 protected:
  WholeFileSource(std::shared_ptr<const FileList> files, Names wanted, OnError on_error);

  const FileList& files() const { return *files_; }
  const OnError& on_error() const { return on_error_; }

  // A column of bytes holds the files' content, and is read only if it is wanted. A column of text
  // holds their paths.
  virtual DType TypeOf(std::string_view column) const = 0;
  // Adds a row's element to the column of numbers, if there is one.
  virtual void AddNumber(int64_t /*row*/, ColumnBuilder* /*column*/) const {}
  // Returns the row's file, to be read.
  virtual Result<FilePtr> Open(int64_t row) const { return files_->Find(row); }
  virtual Status Check(const File& /*file*/, std::string_view /*content*/) const { return {}; }

 private:
  Status Read(const Array<RowId>& ids, Rows* out) const;
  Status AddOther(int64_t row, ColumnBuilder* column) const;
  Status AddContent(int64_t row, ArrayBuilder<char>* content) const;

  std::shared_ptr<const FileList> files_;
  Origins origins_;
  Names wanted_;
  OnError on_error_;
};

// The columns are `path` and `bytes`. With `on_error`, a local file that is gone or may not be read
// is a bad row.
Result<NodePtr> ReadFiles(FileList files, const OnError& on_error = nullptr);

}  // namespace rowtree
