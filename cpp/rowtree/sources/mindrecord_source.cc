#include "rowtree/sources/mindrecord_source.h"

#include "rowtree/data/job_budget.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/blocks.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/formats/mindrecord/decoder.h"
#include "rowtree/io/mapping_limit.h"

namespace rowtree {
namespace {

using mindrecord::RowBytes;
using mindrecord::RowGroup;
using mindrecord::Shard;
using mindrecord::ShardSet;

// One fetch: it finds all its rows first, so that it can load later ones while it decodes.
class Fetch {
 public:
  explicit Fetch(const ShardSet& set) : set_(set) {}
  // For rows that are all in this excerpt of `shard`.
  Fetch(const ShardSet& set, const Shard* shard, std::shared_ptr<const Mapping> excerpt)
      : set_(set), mappings_{{shard, std::move(excerpt)}} {}

  Status Run(std::span<const RowId> positions, const Names& wanted, const OnError& on_error,
             Rows* out) && {
    const auto decode = [&](const Rows& numbers, Rows* made) {
      return Decode(numbers.chunks()[0].ids, wanted, made);
    };
    Rows rows;
    Status status =
        on_error
            ? RunSkipping(on_error, Rows(Chunk{{}, Array<RowId>::CopyOf(positions)}), decode, &rows)
            : Decode(positions, wanted, &rows);
    RT_TRY(broken_);
    RT_TRY(CheckIntact(/*sealed_too=*/AnySkipped(rows)));
    SetOrigins({set_.shared_from_this()}, &rows);
    out->Append(std::move(rows));
    return status;
  }

 private:
  static constexpr size_t kRowsAhead = 4;
  static constexpr size_t kFewFiles = 16;

  struct Record {
    const Shard* shard;
    int64_t number;  // In its file.
    RowBytes bytes = {};
  };

  Status Decode(std::span<const RowId> positions, const Names& wanted, Rows* out) {
    for (OutputMeter meter(out);;) {
      RT_TRY(meter.CheckBudget());
      RT_TRY(DecodeSome(positions, wanted, out));
      positions = positions.subspan(records_.size());
      if (positions.empty()) return {};
      // A file that has changed must not pass for one bad row.
      if (broken_.ok()) broken_ = CheckIntact(/*sealed_too=*/true);
      mappings_.clear();
    }
  }

  // Stops early if it has to let go of its files before it maps more.
  Status DecodeSome(std::span<const RowId> positions, const Names& wanted, Rows* out) {
    Status status;
    records_.clear();
    records_.reserve(positions.size());
    for (size_t i = 0; i < positions.size() && status.ok(); ++i) {
      if (i > 0 && mappings_.size() >= kFewFiles && TooManyMappings()) break;
      status = Locate(positions[i].row);
    }

    mindrecord::Decoder decoder(set_.fields(), wanted, std::ssize(records_));
    const int64_t budget = JobBudget::Current();
    int64_t unmeasured = 0;  // Small records are not worth measuring the columns for.
    size_t done = 0;
    for (; done < records_.size(); ++done) {
      if (unmeasured > budget / 8) {
        unmeasured = 0;
        if (decoder.ByteSize() > budget) {
          status = OverBudget();
          break;
        }
      }
      Prefetch(done + kRowsAhead);
      const Record& record = records_[done];
      unmeasured += std::ssize(record.bytes.raw) + std::ssize(record.bytes.blob);
      if (const Status added = decoder.Add(record.shard->header(), record.bytes); !added.ok()) {
        status = InRecord(added, record);
        break;
      }
    }
    out->Append(Chunk{std::move(decoder).Finish(static_cast<int64_t>(done)),
                      Array<RowId>::CopyOf(positions.first(done))});
    return status;
  }

  // A file that shrank reads as zeros, which its checksums would report as bad rows.
  Status CheckIntact(bool sealed_too) const {
    for (const auto& [shard, mapping] : mappings_) {
      if (!sealed_too && shard->header().origin == mindrecord::Origin::kRowtree) continue;
      RT_TRY(shard->file()->CheckUnchanged());
      if (mapping && mapping->faulted()) {
        return Damaged("part of ", Quote(shard->file()->path()), " could not be read");
      }
    }
    return {};
  }

  Status Locate(int64_t row) {
    const auto [shard, number] = set_.Find(row);
    if (records_.empty() || records_.back().shard != shard) {
      auto& mapping = mappings_[shard];
      if (!mapping) {
        RT_ASSIGN(mapping, shard->file()->Map());
      }
      mapped_ = mapping->bytes();
    }
    Record record{shard, number};
    if (const Status found = shard->Find(mapped_, number, &record.bytes); !found.ok()) {
      return InRecord(found, record);
    }
    records_.push_back(record);
    return {};
  }

  void Prefetch(size_t i) const {
    constexpr size_t kBytesAhead = 1024;  // The processor follows on from there by itself.
    if (i >= records_.size()) return;
    for (std::string_view bytes : {records_[i].bytes.raw, records_[i].bytes.blob}) {
      bytes = bytes.substr(0, kBytesAhead);
      for (size_t at = 0; at < bytes.size(); at += 64) __builtin_prefetch(&bytes[at]);
      __builtin_prefetch(&bytes.back());
    }
  }

  Status InRecord(const Status& fault, const Record& record) const {
    const File& file = *record.shard->file();
    if (record.bytes.blob.empty()) return InFile(fault, file);
    const char* start = mappings_.at(record.shard)->bytes().data();
    return InFile(
        fault, file,
        {", record ", RecordNumber{record.number}, " at offsets ",
         ByteOffset{record.bytes.blob.data() - start}, " and ", record.bytes.raw.data() - start});
  }

  const ShardSet& set_;
  std::unordered_map<const Shard*, std::shared_ptr<const Mapping>> mappings_;
  std::string_view mapped_;  // The file of the last record.
  std::vector<Record> records_;
  Status broken_;  // What was wrong with a file that is no longer in `mappings_`.
};

// Reads remote files in order, a row group at a time.
class GroupReader : public RowReader {
 public:
  GroupReader(std::shared_ptr<const ShardSet> set, Names wanted, OnError on_error, RowId first,
              int64_t end)
      : set_(std::move(set)),
        wanted_(std::move(wanted)),
        on_error_(std::move(on_error)),
        next_(first),
        end_(end),
        asked_(first.row) {}

  // Makes the first request as large as any, for rows that will surely all be read.
  void AskInBulk() { asked_bytes_ = kRequestBytes; }

  Status Next(int64_t max_rows, Rows* out) override {
    constexpr int64_t kMostBytes = 4 << 20;
    if (next_.row >= end_) return {};
    const auto [shard, number] = set_->Find(next_.row);
    const RowGroup& group = shard->GroupOf(number);
    if (!excerpt_) {
      AskAhead();
      RT_ASSIGN(excerpt_, excerpts_.Take());
    }
    AskAhead();
    const int64_t left = group.first_row + group.rows - number;
    const int64_t row_bytes = DivideUp(group.blob.size + group.raw.size + 1, group.rows);
    const int64_t count = std::min({max_rows, left, DivideUp(kMostBytes, row_bytes)});
    const Array<RowId> ids = ConsecutiveIds(next_, count);
    next_.row += count;
    const bool spent = next_.row == ends_.front();
    if (spent) ends_.pop_front();
    return Fetch(*set_, shard, spent ? std::exchange(excerpt_, nullptr) : excerpt_)
        .Run(ids, wanted_, on_error_, out);
  }

 private:
  void AskAhead() {
    while (asked_ < end_ && excerpts_.HasRoom()) AskForExcerpt();
  }

  // Small groups go together, and more of them as the reading goes on.
  void AskForExcerpt() {
    const int64_t enough =
        asked_bytes_ + (std::min(EarnedReadAhead(asked_bytes_), kRequestBytes) / 2);
    const Shard* const shard = set_->Find(asked_).first;
    std::vector<Excerpts::Range> ranges;
    do {
      const int64_t number = set_->Find(asked_).second;
      const RowGroup& group = shard->GroupOf(number);
      std::ranges::copy(shard->RangesOf(group), std::back_inserter(ranges));
      asked_ += group.first_row + group.rows - number;
      asked_bytes_ += group.blob.size + group.raw.size;
    } while (asked_bytes_ < enough && asked_ < end_ && set_->Find(asked_).first == shard);
    excerpts_.Add(shard->file(), std::move(ranges));
    ends_.push_back(asked_);
  }

  std::shared_ptr<const ShardSet> set_;
  Names wanted_;
  OnError on_error_;
  RowId next_;
  int64_t end_;
  int64_t asked_;  // The first row that no excerpt has.
  int64_t asked_bytes_ = 0;
  Excerpts excerpts_;
  std::deque<int64_t> ends_;                // The row after each excerpt, from `excerpt_` on.
  std::shared_ptr<const Mapping> excerpt_;  // Of the next row's group, once it has come.
};

// A block is a row group, or some small ones of one file.
class GroupBlocks : public Blocks {
 public:
  GroupBlocks(std::shared_ptr<const ShardSet> set, Names wanted, OnError on_error)
      : set_(std::move(set)), wanted_(std::move(wanted)), on_error_(std::move(on_error)) {}

  Result<std::span<const Block>> List() const override {
    constexpr int64_t kEnoughBytes = 1 << 20;
    if (const std::vector<Block>* known = list_.Get()) return std::span(*known);
    std::vector<Block> list;
    for (int64_t row = 0; row < set_->rows();) {
      const auto [shard, number] = set_->Find(row);
      const RowGroup& group = shard->GroupOf(number);
      if (number == 0 || list.back().size >= kEnoughBytes) {
        list.push_back({shard->file(), shard->RangesOf(group)[0].offset, 0, 0, 0});
      }
      Block& block = list.back();
      block.decoded_size = block.size += group.blob.size + group.raw.size;
      block.rows = block.rows.value_or(0) + group.rows;
      row += group.rows;
    }
    return std::span(*list_.Set(std::move(list)));
  }

  Result<BlockReaderPtr> Open(size_t block, RowId first, Purpose /*purpose*/) const override {
    RT_ASSIGN(const std::span<const Block> list, List());
    auto reader = std::make_unique<GroupReader>(set_, wanted_, on_error_, first,
                                                first.row + list[block].rows.value_or(0));
    reader->AskInBulk();
    return ReadEvenRows(std::move(reader), list[block]);
  }

  // A row group's checksum and index need all of it.
  bool held_whole() const override { return true; }

 private:
  std::shared_ptr<const ShardSet> set_;
  Names wanted_;
  OnError on_error_;
  Memo<std::vector<Block>> list_;
};

// The headers give the count, so a row's number is all the reference that it needs.
class MindRecordSource : public ReaderOperation,
                         public Source,
                         public Fetchable,
                         public Prunable,
                         public Expandable,
                         public BlockSource {
 public:
  MindRecordSource(std::shared_ptr<const ShardSet> set, Names wanted, OnError on_error)
      : set_(std::move(set)), wanted_(std::move(wanted)), on_error_(std::move(on_error)) {}

  std::string Describe() const override {
    return Cat("read_mindrecord(", FilesText(set_->files()), ", ", NamesText(wanted_.list()), ")");
  }

  std::string Identify() const override {
    return Cat("read_mindrecord(..., ", NamesText(wanted_.list()), ")");
  }
  Traits traits() const override { return {.skips = !!on_error_, .seek = Traits::Seek::kCustom}; }
  Result<Origin> origin() const override { return Origin{set_->files()}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    Result<Schema> schema = set_->schema().Select(wanted_);
    RT_TRY(schema.status().InStep("read_mindrecord"));
    out->schema = std::move(*schema);
    out->access = remote() ? Access::kStreamed : Access::kIndexed;
    return {};
  }

  Result<int64_t> Count(const NodePtr& /*node*/, const Counting& /*counting*/) const override {
    return set_->rows();
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    if (wanted == wanted_) return Pruning{};
    return Pruning{.replacement = std::make_shared<MindRecordSource>(set_, wanted, on_error_)};
  }

  Result<NodePtr> Expand(const NodePtr& node) const override {
    return remote() ? node : FetchAll(node);
  }

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& /*context*/, uint64_t epoch_key,
                         int64_t first) const override {
    return std::make_unique<GroupReader>(set_, wanted_, on_error_, RowId{first, epoch_key},
                                         set_->rows());
  }

  BlocksPtr blocks() const override {
    return std::make_shared<GroupBlocks>(set_, wanted_, on_error_);
  }

  Result<Fetcher> OpenFetcher(const NodePtr& /*node*/) const override {
    for (const FilePtr& file : set_->files()) RT_TRY(file->CheckUnchanged());
    return [*this](std::span<const RowId> positions, Rows* out) {
      return Fetch(*set_).Run(positions, wanted_, on_error_, out);
    };
  }

 private:
  bool remote() const { return AnyRemote(set_->files()); }

  std::shared_ptr<const ShardSet> set_;
  Names wanted_;
  OnError on_error_;
};

}  // namespace

Result<NodePtr> ReadMindRecord(const Files& files, std::span<const mindrecord::Found> found,
                               const std::optional<Names>& columns, const OnError& on_error) {
  if (columns && columns->size() == 0) return Status::Invalid("name at least one column");
  RT_ASSIGN(const auto set, ShardSet::Open(files, found));
  return MakeNode<MindRecordSource>({}, set, columns.value_or(set->schema().names), on_error);
}

}  // namespace rowtree
