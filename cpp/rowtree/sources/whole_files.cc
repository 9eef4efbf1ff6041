#include "rowtree/sources/whole_files.h"

#include <cerrno>

#include "rowtree/base/crc32c.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/data/lineage.h"
#include "rowtree/io/download.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr int64_t kMostFilesStamped = 1024;

class WholeFileLocator final : public Locator {
 public:
  explicit WholeFileLocator(std::shared_ptr<const FileList> files) : files_(std::move(files)) {}

  Location Locate(const RecordRef& ref) const override {
    return {.file = files_->PathOf(ref.row), .offset = 0, .record = 0, .whole_file = true};
  }

 private:
  std::shared_ptr<const FileList> files_;
};

class PathsAndBytes : public WholeFileSource {
 public:
  PathsAndBytes(std::shared_ptr<const FileList> list, Names wanted, OnError on_error)
      : WholeFileSource(list, std::move(wanted), std::move(on_error)), list_(std::move(list)) {}

  std::string Describe() const override {
    const int64_t more = files().size() - 1;
    return Cat("read_files(", Quote(files().PathOf(0)), more > 0 ? Cat(" and ", more, " more") : "",
               ")");
  }

  // It leaves out the folders, since the files may move.
  std::string Identify() const override {
    uint64_t checksum = 0;
    for (const std::string_view path : files().paths) {
      checksum = DeriveKey(checksum, Crc32c(path.substr(path.rfind('/') + 1)));
    }
    return Cat("read_files(", files().size(), " files, whose names have the checksum ",
               checksum >> 32, ")");
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{.replacement = std::make_shared<PathsAndBytes>(list_, wanted, on_error())};
  }

 protected:
  DType TypeOf(std::string_view column) const override {
    return column == "path" ? DType::kStr : DType::kBytes;
  }

  Result<FilePtr> Open(int64_t row) const override {
    Result<FilePtr> file = files().Find(row);
    if (!on_error() || files().IsRemote(row)) return file;
    const Status status = file.ok() ? (*file)->OpenStream().status() : file.status();
    const int number = status.error_number();
    if (number == ENOENT || number == EACCES || number == ELOOP) {
      return Status::DataError(status.details());
    }
    return file;
  }

 private:
  std::shared_ptr<const FileList> list_;
};

}  // namespace

Result<FilePtr> FileList::Find(int64_t row) const {
  return IsRemote(row) ? remote[row] : FindLocalFile(PathOf(row));
}

WholeFileSource::WholeFileSource(std::shared_ptr<const FileList> files, Names wanted,
                                 OnError on_error)
    : files_(std::move(files)),
      origins_{std::make_shared<WholeFileLocator>(files_)},
      wanted_(std::move(wanted)),
      on_error_(std::move(on_error)) {}

Result<Origin> WholeFileSource::origin() const {
  Origin origin;
  const int64_t count = std::min(kMostFilesStamped, files_->size());
  for (int64_t i = 0; i < count; ++i) {
    const Result<FilePtr> file = Open(i * files_->size() / count);
    if (on_error_ && IsRowError(file.status())) continue;
    RT_TRY(file.status());
    origin.files.push_back(*file);
  }
  return origin;
}

Status WholeFileSource::Infer(std::span<const Properties> /*inputs*/, Properties* out) const {
  out->schema = Schema{wanted_, {}};
  for (const std::string& name : wanted_.list()) {
    out->schema->columns.emplace_back(ValueType{TypeOf(name), {}});
  }
  out->access = Access::kIndexed;
  if (!files_->remote.empty()) out->workers = kMostRequests;  // They wait, and not the pool.
  return {};
}

Result<int64_t> WholeFileSource::Count(const NodePtr& /*node*/,
                                       const Counting& /*counting*/) const {
  return files_->size();
}

Result<Fetcher> WholeFileSource::OpenFetcher(const NodePtr& node) const {
  // The node keeps this source alive.
  return [this, node](std::span<const RowId> positions, Rows* out) {
    const auto read = [&](const Rows& numbers, Rows* made) {
      return Read(numbers.chunks()[0].ids, made);
    };
    return RunSkipping(on_error_, Rows(Chunk{{}, Array<RowId>::CopyOf(positions)}), read, out);
  };
}

Status WholeFileSource::Read(const Array<RowId>& ids, Rows* out) const {
  bool wants_content = false;
  std::vector<ColumnBuilder> others;
  for (const std::string& name : wanted_.list()) {
    if (TypeOf(name) == DType::kBytes) {
      wants_content = true;
    } else {
      others.emplace_back(TypeOf(name), 0);
    }
  }

  ArrayBuilder<char> content;
  ArrayBuilder<int64_t> starts;
  starts.Append(0);
  const auto add_rows = [&]() -> Status {
    for (const RowId& id : ids) {
      if (wants_content) RT_TRY(AddContent(id.row, &content));
      for (ColumnBuilder& other : others) RT_TRY(AddOther(id.row, &other));
      starts.Append(content.size());
      for (ColumnBuilder& other : others) other.EndRows({});
    }
    return {};
  };
  Status status = add_rows();

  Chunk chunk{{wanted_, {}}, ids.Slice(0, starts.size() - 1)};
  chunk.origins = origins_;
  Column contents(DType::kBytes, std::move(content).Finish(), std::move(starts).Finish());
  for (auto other = others.begin(); const std::string& name : wanted_.list()) {
    chunk.columns.push_back(TypeOf(name) == DType::kBytes ? contents
                                                          : std::move(*other++).Finish());
  }
  out->Append(std::move(chunk));
  return status;
}

Status WholeFileSource::AddOther(int64_t row, ColumnBuilder* column) const {
  if (column->dtype() != DType::kStr) {
    AddNumber(row, column);
    return {};
  }
  const std::string path = files().PathOf(row);
  if (FindInvalidUtf8(path) != std::string::npos) {
    return Status::DataError(FileName{path},
                             " has a path that is not UTF-8: rename it, or leave out 'path'");
  }
  column->AddText(path);
  return {};
}

Status WholeFileSource::AddContent(int64_t row, ArrayBuilder<char>* content) const {
  RT_TRY(CheckInterrupt());
  RT_TRY(CheckBudget(content->size(), JobBudget::Current()));
  RT_ASSIGN(const FilePtr file, Open(row));
  const Array<char> room = content->ExtendShared(file->size());
  RT_TRY(file->ReadAt(0, room));
  return Check(*file, {room.begin(), room.end()});
}

Result<NodePtr> ReadFiles(FileList files, const OnError& on_error) {
  if (files.paths.empty()) return Status::Invalid("the list of files is empty");
  RT_ASSIGN(const Names names, Names::Make({"path", "bytes"}));
  return MakeNode<PathsAndBytes>({}, std::make_shared<FileList>(std::move(files)), names, on_error);
}

}  // namespace rowtree
