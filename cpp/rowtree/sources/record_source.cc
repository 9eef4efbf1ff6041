#include "rowtree/sources/record_source.h"

#include "rowtree/data/job_budget.h"
#include "rowtree/io/mapping_limit.h"

namespace rowtree {
namespace {

using Position = RecordFiles::Index::Position;

// Made before any thread or fork, and never destroyed.
const Names& position_only = *new Names(*Names::Make({"position"}));
const Names& position_and_copy = *new Names(*Names::Make({"position", "record"}));

// Shares the positions of a chunk of references.
class PositionLineage final : public Lineage {
 public:
  PositionLineage(LineagePtr files, const Column& positions)
      : files_(std::move(files)),
        memory_(positions.memory()),
        positions_(reinterpret_cast<const Position*>(positions.data())) {}

  RowOrigin Resolve(const LineagePtr& /*self*/, int64_t row) const override {
    const Position& position = positions_[row];
    return {&files_, {position.row, position.offset, static_cast<uint32_t>(position.file)}};
  }

 private:
  LineagePtr files_;
  Array<char> memory_;
  const Position* positions_;
};

// The rows of records that may each hold many.
class RowsOfRecords final : public Lineage {
 public:
  RowsOfRecords(Origins records, std::vector<int64_t> starts)
      : records_(std::move(records)), starts_(std::move(starts)) {}

  RowOrigin Resolve(const LineagePtr& /*self*/, int64_t row) const override {
    const auto start = std::prev(std::ranges::upper_bound(starts_, row));
    RowOrigin origin = OriginOf(records_, start - starts_.begin());
    origin.ref.row += row - *start;
    return origin;
  }

 private:
  Origins records_;
  std::vector<int64_t> starts_;
};

}  // namespace

void ReferenceBuilder::AddCopy(std::string_view record) {
  CopyShared();
  copies_.Append(record);
  EndRecord();
}

void ReferenceBuilder::AddShared(std::string_view record, const Array<char>& memory) {
  if (std::less()(record.data(), memory.data()) || !std::less()(record.data(), memory.end())) {
    return AddCopy(record);
  }
  if (memory.data() != memory_.data() || record.data() != shared_.data() + shared_.size()) {
    CopyShared();
    memory_ = memory;
    shared_ = record.substr(0, 0);
  }
  shared_ = {shared_.data(), shared_.size() + record.size()};
  EndRecord();
}

void ReferenceBuilder::EndRecord() {
  if (starts_.size() == 0) starts_.Append(0);
  starts_.Append(ByteSize());
}

void ReferenceBuilder::CopyShared() {
  if (!shared_.empty()) copies_.Append(std::exchange(shared_, {}));
}

Chunk ReferenceBuilder::Finish(Array<RowId> ids) && {
  const Array<Position> positions = std::move(positions_).Finish();
  Column column(DType::kInt64, positions.size(), {sizeof(Position) / sizeof(int64_t)},
                positions.AsBytes());
  if (starts_.size() == 0) return {{position_only, {std::move(column)}}, std::move(ids)};
  if (copies_.size() > 0) CopyShared();
  Array<char> bytes = shared_.empty() ? std::move(copies_).Finish()
                                      : memory_.Slice(shared_.data() - memory_.data(), ByteSize());
  Column records(DType::kBytes, std::move(bytes), std::move(starts_).Finish());
  return {{position_and_copy, {std::move(column), std::move(records)}}, std::move(ids)};
}

Records::Records(const RecordFiles& files, Rows references)
    : files_(&files), references_(std::move(references)), ids_(references_.size()) {
  records_.reserve(references_.size());
  const LineagePtr locator = files.shared_from_this();
  for (Chunk& chunk : references_.chunks()) {
    chunk.origins = {std::make_shared<PositionLineage>(locator, chunk.columns[0]), 0};
  }
  for (const Chunk& chunk : references_.chunks()) {
    std::ranges::copy(chunk.ids, ids_.begin() + size());
    if (status_ = Add(files.files(), chunk); !status_.ok()) return;
  }
}

Origins Records::origins() const { return ConcatenatedOrigins(references_.chunks()); }

Origins Records::origins(std::vector<int64_t> starts) const {
  return {std::make_shared<RowsOfRecords>(origins(), std::move(starts)), 0};
}

Status Records::Add(const Files& files, const Chunk& references) {
  const auto* positions = reinterpret_cast<const Position*>(references.columns[0].data());
  const bool copied = references.columns.size() > 1;
  const int64_t budget = JobBudget::Current();
  int64_t file = -1;
  const char* mapped = nullptr;
  for (int64_t row = 0; row < references.size(); ++row) {
    if (bytes_ > budget) return OverBudget();
    const Position& position = positions[row];
    if (!copied && std::exchange(file, position.file) != position.file) {
      RT_ASSIGN(mapped, MapFile(files, file));
    }
    std::string_view bytes;
    if (copied) {
      bytes = references.columns[1].bytes(row);
    } else if (mapped != nullptr) [[likely]] {
      bytes = std::string_view(mapped + position.offset, position.size);
    } else {
      const Array<char>& room = unmapped_.emplace_back(position.size);
      RT_TRY(files[file]->ReadAt(position.offset, room));
      RT_TRY(files[file]->CheckUnchanged());
      bytes = {room.begin(), room.end()};
    }
    records_.push_back({bytes, &position});
    bytes_ += position.size;
  }
  return {};
}

Result<const char*> Records::MapFile(const Files& files, int64_t file) {
  auto& mapping = mappings_[file];
  if (!mapping) {
    if (TooManyMappings()) return nullptr;
    RT_ASSIGN(mapping, files[file]->Map());
  }
  return mapping->bytes().data();
}

Status Records::CheckIntact(const Files& files) const {
  for (const auto& [file, mapping] : mappings_) {
    if (!mapping) continue;
    RT_TRY(files[file]->CheckUnchanged());
    if (mapping->faulted()) {
      return Status::DataError("part of ", Quote(files[file]->path()),
                               " could not be read: check its disk");
    }
  }
  return {};
}

Status DecodeOrSkip(const RecordFiles& files, Rows references,
                    const std::function<Status(const Records&, Rows*)>& decode, Rows* out) {
  const auto work = [&](Rows some, Rows* made) {
    const Records records(files, std::move(some));
    const size_t before = made->chunks().size();
    Status status = decode(records, made);
    SetOrigins(records.origins(), made, before);
    return status;
  };
  if (!files.on_error()) return work(std::move(references), out);
  Rows rows;
  Status status = RunSkipping(files.on_error(), references, work, &rows);
  if (AnySkipped(rows)) {  // A file that has changed is no bad record.
    const JobBudget all(JobBudget::kUnlimited);
    const Records records(
        files, IsOverBudget(status) ? references.TakeFront(rows.size()) : std::move(references));
    RT_TRY(records.status());
    RT_TRY(records.CheckIntact(files.files()));
  }
  out->Append(std::move(rows));
  return status;
}

std::string LocateRecords::Describe() const {
  return Cat("locate_records(", FilesText(files_->files()), ")");
}

Status LocateRecords::Infer(std::span<const Properties> /*inputs*/, Properties* out) const {
  out->access = files_->indexed() ? Access::kIndexed : Access::kStreamed;
  out->references = true;
  out->may_skip = files_->on_error() && !files_->indexed();
  return {};
}

Result<int64_t> LocateRecords::Count(const NodePtr& /*node*/, const Counting& counting) const {
  return files_->Count(counting);
}

Result<Fetcher> LocateRecords::OpenFetcher(const NodePtr& /*node*/) const {
  RT_ASSIGN(RecordFiles::Index index, files_->OpenIndex());
  return [owner = files_, index = std::move(index)](std::span<const RowId> positions, Rows* out) {
    ReferenceBuilder references;
    for (const RowId& id : positions) references.Add(index.Find(id.row));
    out->Append(std::move(references).Finish(Array<RowId>::CopyOf(positions)));
    return Status();
  };
}

Result<int64_t> ExpandedSource::Count(const NodePtr& node, const Counting& counting) const {
  RT_ASSIGN(const NodePtr expanded, Expand(node));
  return CountRows(expanded, counting);
}

Result<Fetcher> ExpandedSource::OpenFetcher(const NodePtr& node) const {
  RT_ASSIGN(const NodePtr expanded, Expand(node));
  return expanded->OpenFetcher();
}

}  // namespace rowtree
