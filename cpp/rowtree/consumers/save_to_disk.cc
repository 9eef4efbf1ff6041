#include "rowtree/consumers/save_to_disk.h"

#include <deque>

#include "rowtree/consumers/check_rows.h"
#include "rowtree/consumers/record_spool.h"
#include "rowtree/consumers/replaced_files.h"
#include "rowtree/data/row_names.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/formats/arrow/infer.h"
#include "rowtree/formats/compression/compress.h"
#include "rowtree/formats/registry.h"
#include "rowtree/io/staged_save.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

namespace fs = std::filesystem;

// Each writer that waits for the schema holds descriptors and a buffer.
constexpr int64_t kMostOpenShards = 16;

// Returns the registered format called `type`, if it has a writer or one is `given`.
Result<const Format*> FindSavedFormat(const std::string& type, bool given) {
  const Format* format = FindFormat(type);
  if (format != nullptr && (given || format->writer != nullptr)) return format;
  if (format != nullptr && format->can_be_saved()) {
    return Status::Invalid("the format ", Quote(type),
                           " needs a writer from the host, such as pyarrow");
  }
  NameList names;
  for (const Format& other : Formats()) {
    if (other.can_be_saved()) names.push_back(other.name);
  }
  return Status::Invalid("the format must be one of ", Join(names, Quote), ", not ", Quote(type));
}

Status CheckCompression(const Format& format, const std::string& name) {
  const std::string suffix = CompressionSuffix(name);
  if (suffix.empty()) return {};
  if (std::ranges::count(format.compressions, suffix) > 0) {
    const std::optional<Codec> codec = CodecOfSuffix(suffix);
    return codec && format.host_writer.empty() ? CheckCodec(*codec) : Status();
  }
  const std::string others = Join(format.compressions, Quote);
  return Status::Invalid(Quote(name), " would not be compressed as its suffix says: drop ",
                         Quote(suffix), others.empty() ? "" : ", or replace it by one of ", others);
}

// Turns each row into one record.
class EncodeOperation : public KernelOperation {
 public:
  explicit EncodeOperation(std::shared_ptr<const ShardFormat> format)
      : format_(std::move(format)) {}

  std::string Identify() const override { return "encode()"; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->schema = Schema{names_, {ValueType{DType::kBytes, {}}}};
    return {};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return ForEachChunk([format = format_, names = names_](const Chunk& chunk, Rows* out) {
      Column records;
      const Status status = format->Encode(chunk, chunk.size(), &records);
      out->Append(Chunk{{names, {records}}, chunk.ids.Slice(0, records.size())});
      return status.ok() ? status
                         : status.At(NameRow(chunk, std::min(records.size(), chunk.size() - 1)));
    });
  }

 private:
  std::shared_ptr<const ShardFormat> format_;
  Names names_ = *Names::Make({"record"});
};

// A ShardPartitioner divides encoded records among the files of a set, in contiguous runs.
class ShardPartitioner {
 public:
  // If `rows` records come, the files differ by one row at most. Any more go to the last file. A
  // file cannot be finished without the schema, so all stay open unless it is given here.
  ShardPartitioner(const ShardFormat& format, std::string folder, NameList names, int64_t rows,
                   std::optional<Schema> schema)
      : format_(format),
        folder_(std::move(folder)),
        names_(std::move(names)),
        rows_(rows),
        schema_(std::move(schema)) {}

  // Sends all rows to this one file, and makes no other. Call it before Append.
  void Only(int64_t file) {
    opened_ = file;
    end_ = file + 1;
  }

  Status Append(const Column& records) {
    for (int64_t first = 0; first < records.size();) {
      while (room_ == 0) RT_TRY(OpenNext());
      const int64_t count = std::min(room_, records.size() - first);
      RT_TRY(open_.back()->Append(records.Slice(first, count)));
      first += count;
      room_ -= count;
    }
    return {};
  }

  Status Finish(Schema schema) {
    if (!schema_) schema_ = std::move(schema);
    while (opened_ < end_) RT_TRY(OpenNext());
    return FinishOpen();
  }

 private:
  Status OpenNext() {
    if (schema_) RT_TRY(FinishOpen());
    RT_ASSIGN(open_.emplace_back(), format_.OpenShard(folder_, names_, opened_));
    if (schema_) RT_TRY(open_.back()->Begin(*schema_));
    const int64_t files = std::ssize(names_);
    room_ = (rows_ / files) + (opened_ < rows_ % files ? 1 : 0);
    if (++opened_ == end_) room_ = kEndless;
    return {};
  }

  Status FinishOpen() {
    for (; !open_.empty(); open_.pop_front()) {
      RT_TRY(CheckInterrupt());
      RT_TRY(open_.front()->Finish(*schema_));
    }
    return {};
  }

  const ShardFormat& format_;
  std::string folder_;
  NameList names_;
  int64_t rows_;
  std::optional<Schema> schema_;

  std::deque<std::unique_ptr<ShardWriter>> open_;
  int64_t opened_ = 0;
  int64_t end_ = std::ssize(names_);
  int64_t room_ = 0;  // In the file opened last.
};

Status Endless() {
  return Status::Invalid("an endless dataset cannot be saved: give repeat a count, or call take");
}

// The size, unless it would take reading the rows twice.
Result<std::optional<int64_t>> KnownSize(const NodePtr& node) {
  const Result<int64_t> size = CountRows(node, {Effort::kIndex});
  if (size.status().code() == Status::Code::kUnsupported) return std::nullopt;
  RT_TRY(size.status());
  if (*size == kEndless) return Endless();
  return *size;
}

// The plan's schema, if no row could add to it. Arrow must also know whether times have real nulls.
std::optional<Schema> FixedSchema(const std::optional<Schema>& schema, Keeps keeps) {
  const auto is_fixed = [&](const auto& type) {
    return type && CountVarying(type->shape) == 0 && type->dtype != DType::kObject &&
           (keeps != Keeps::kTyped || !IsTime(type->dtype) || type->declared);
  };
  return schema && std::ranges::all_of(schema->columns, is_fixed) ? schema : std::nullopt;
}

// The files of a format that stores no shapes need not agree on them.
std::optional<Schema> WithoutLengths(std::optional<Schema> schema) {
  if (!schema) return schema;
  for (std::optional<ValueType>& type : schema->columns) {
    if (type) std::ranges::fill(type->shape, kVaries);
  }
  return schema;
}

Status CheckParquetStores(const Schema& schema) {
  for (size_t index = 0; index < schema.columns.size(); ++index) {
    RT_TRY(arrow::CheckNoEmptyStruct(WholeTypeOf(schema.columns[index]), schema.names[index]));
  }
  return {};
}

Status WithRemedy(const Status& status) {
  const int number = status.error_number();
  std::string_view remedy;
  if (number == ENOSPC || number == EDQUOT) remedy = ": free some space, or save elsewhere";
  if (number == EFBIG) remedy = ": raise the limit on a file's size, or save more files";
  return remedy.empty() ? status : Status(status.code(), {status.details(), remedy}, number);
}

}  // namespace

Status SaveToDisk::ValidateParams() const {
  RT_ASSIGN(const NodePtr node, root());
  const fs::path name = fs::path(path_).filename();
  if (name.empty() || name == "." || name == ".." || path_.find('\0') != std::string::npos) {
    return Status::Invalid("the path must end in a file's name, and ", Quote(path_), " does not");
  }
  if (path_.find("://") != std::string::npos) {
    return Status::Invalid(FileName{path_}, " is a URL: save to a local path, then copy the files");
  }
  if (num_files_ < 1 || num_files_ > kMaxSavedFiles) {
    return Status::Invalid(ArgumentName("num_files"), " must be from 1 to ", kMaxSavedFiles,
                           ", not ", num_files_);
  }
  if (node->properties().endless) return Endless();
  RT_ASSIGN(const Format* format, FindSavedFormat(type_, format_ != nullptr));
  RT_TRY(CheckCompression(*format, name));
  return CheckShardNames(format->naming, name, num_files_);
}

Result<NameList> SaveToDisk::FileNames() const {
  RT_TRY(ValidateParams());
  return ShardNames(FindFormat(type_)->naming, fs::path(path_).filename(), num_files_);
}

Result<NameList> SaveToDisk::AllFileNames() const {
  RT_ASSIGN(NameList names, FileNames());
  return WithSideFiles(FindFormat(type_)->naming, std::move(names));
}

Status SaveToDisk::Save(const Progress& progress) const {
  return SaveBy([&](const std::string& folder, const std::string& scratch) {
    return Write(folder, scratch, progress, nullptr);
  });
}

Status SaveToDisk::WriteShard(const std::string& folder, LoneShard* shard) const {
  RT_TRY(ValidateParams());
  if (shard->number < 0 || shard->number >= num_files_) {
    return Status::Invalid("there is no file ", shard->number, " among ", num_files_);
  }
  const std::string scratch = Cat(folder, "/", fs::path(path_).filename().native(), "~");
  return WithRemedy(Guarded([&] { return Write(folder, scratch, nullptr, shard); }));
}

Status SaveToDisk::SaveBy(const Writer& write) const {
  RT_TRY(ValidateParams());
  return WithRemedy(Guarded([&]() -> Status {
    const fs::path target = fs::absolute(path_);  // A user's function may change directory.
    RT_ASSIGN(const auto save, StagedSave::Begin(target));
    const NameList names = *AllFileNames();
    const auto find_replaced = [&] {
      return FindReplaced(*LocalFolderOf(target), target.filename(), names,
                          overwrite_ || save->is_retry());
    };
    RT_TRY(find_replaced().status());
    RT_TRY(write(save->files_folder(), save->scratch_path()));
    // Again, since hours may have passed.
    RT_ASSIGN(const NameList earlier, find_replaced());
    return save->Commit(names, earlier, overwrite_);
  }));
}

Status SaveToDisk::Write(const std::string& folder, const std::string& scratch,
                         const Progress& progress, LoneShard* lone) const {
  RT_ASSIGN(const NodePtr input, RootWithoutHoles());
  RT_ASSIGN(const NameList names, FileNames());
  const std::shared_ptr<const ShardFormat> format =
      format_ ? format_ : FindFormat(type_)->writer(lone != nullptr ? &lone->terms : nullptr);
  const std::optional<Schema>& planned = input->properties().schema;

  const std::optional<Schema> fixed = FixedSchema(planned, format->keeps());
  const RowRules rules{.keeps = format->keeps(),
                       .holder = FindFormat(type_)->title,
                       .flat = type_ == "tfrecord",
                       .fixed = fixed.has_value()};

  const auto seen = std::make_shared<std::optional<Schema>>();
  if (lone != nullptr) *seen = lone->terms.schema;
  const auto schema = [&] { return seen->value_or(planned.value_or(Schema())); };
  const auto encode_into = [&](auto& sink) -> Status {
    const int64_t first = lone != nullptr ? lone->first_row : 0;
    RT_ASSIGN(const NodePtr checked, input->Rewrite(CheckRows(seen, first, rules), {input}));
    return Drain(checked, std::make_shared<EncodeOperation>(format), [&](const Chunk& chunk) {
      RT_TRY(sink.Append(chunk.columns[0]));
      return progress ? progress(chunk.size()) : Status();
    });
  };
  const auto partition = [&](int64_t rows, std::optional<Schema> known,
                             const auto& fill) -> Status {
    ShardPartitioner partitioner(*format, folder, names, rows, std::move(known));
    if (lone != nullptr) partitioner.Only(lone->number);
    RT_TRY(fill(partitioner));
    if (lone != nullptr) lone->terms.schema = rules.flat ? WithoutLengths(*seen) : *seen;
    return partitioner.Finish(schema());
  };

  // Records go straight to their files if it is known where each file ends, and few stay open.
  std::optional<int64_t> size;
  const bool may_start = fixed || rules.keeps != Keeps::kTyped;
  const bool one_file = num_files_ == 1 || lone != nullptr;
  if (may_start && !one_file && (fixed || num_files_ <= kMostOpenShards)) {
    RT_ASSIGN(size, KnownSize(input));
  }
  if (may_start && (one_file || size)) return partition(size.value_or(0), fixed, encode_into);

  RT_ASSIGN(RecordSpool spool, RecordSpool::Create(scratch));
  RT_TRY(encode_into(spool));
  if (type_ == "parquet") RT_TRY(CheckParquetStores(schema()));
  return partition(spool.rows(), schema(), [&](ShardPartitioner& partitioner) {
    return spool.Replay([&](const Column& records) { return partitioner.Append(records); });
  });
}

}  // namespace rowtree
