// A file of records is read in two steps: one locates each record, and the other decodes it.
#pragma once

#include "rowtree/data/column_builder.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/reader_operation.h"
#include "rowtree/sources/record_files.h"

namespace rowtree {

// Builds a chunk of references. Each says where a record is, and holds its bytes if the file cannot
// be mapped.
class ReferenceBuilder {
 public:
  using Position = RecordFiles::Index::Position;

  int64_t size() const { return positions_.size(); }
  // Copies are cut into chunks that a shuffle buffer can let go of soon.
  bool full() const { return ByteSize() >= (1 << 20); }

  void Reserve(int64_t count) { positions_.Reserve(count); }
  void Add(Position position) { *positions_.Extend(1) = position; }
  // Adds the bytes of the last record. A chunk must have the bytes of all its records or of none.
  void AddCopy(std::string_view record);
  // As AddCopy, but nothing is copied if all the chunk's records lie end to end in one `memory`.
  void AddShared(std::string_view record, const Array<char>& memory);

  Chunk Finish(Array<RowId> ids) &&;

 private:
  int64_t ByteSize() const { return copies_.size() + std::ssize(shared_); }
  void EndRecord();
  void CopyShared();

  ArrayBuilder<Position> positions_;
  ArrayBuilder<int64_t> starts_;
  ArrayBuilder<char> copies_;
  std::string_view shared_;  // The records after `copies_`, in `memory_`.
  Array<char> memory_;
};

// Records gives access to the bytes that some references point to.
class Records {
 public:
  using Position = RecordFiles::Index::Position;

  // It stops early at a file that cannot be opened, or at the job's budget; `status` then says why.
  Records(const RecordFiles& files, Rows references);

  const Status& status() const { return status_; }
  int64_t size() const { return std::ssize(records_); }
  int64_t ByteSize() const { return bytes_; }
  const Position& position(int64_t i) const { return *records_[i].position; }
  // Returns the record's number in its file, for an error. It may have to count those before.
  int64_t number(int64_t i) const { return files_->NumberInFile(position(i).number); }
  Array<RowId> ids(int64_t count) const { return ids_.Slice(0, count); }

  // Returns the origins of rows that are made one of each record.
  Origins origins() const;
  // The same, if a record may hold many rows. Those of record `i` start at row `starts[i]`.
  Origins origins(std::vector<int64_t> starts) const;

  // Returns a record's bytes. It prefetches a later one, since shuffled records are not in the
  // cache.
  std::string_view Read(int64_t i) const {
    constexpr int64_t kRowsAhead = 4;
    constexpr size_t kBytesAhead = 1024;  // The processor follows on from there by itself.
    if (i + kRowsAhead < size()) {
      const std::string_view later = records_[i + kRowsAhead].bytes.substr(0, kBytesAhead);
      for (size_t at = 0; at < later.size(); at += 64) __builtin_prefetch(&later[at]);
      if (!later.empty()) __builtin_prefetch(&later.back());
    }
    return records_[i].bytes;
  }
  // Call it after reading. It fails if part of a mapped file may have read as zeros.
  Status CheckIntact(const Files& files) const;

 private:
  struct Record {
    std::string_view bytes;
    const Position* position;
  };

  Status Add(const Files& files, const Chunk& references);
  // Null if too many files are mapped already.
  Result<const char*> MapFile(const Files& files, int64_t file);

  const RecordFiles* files_;
  Rows references_;
  std::unordered_map<int64_t, std::shared_ptr<const Mapping>> mappings_;
  std::vector<Array<char>> unmapped_;  // The records that were read without a mapping.
  std::vector<Record> records_;
  Array<RowId> ids_;
  int64_t bytes_ = 0;
  Status status_;
};

// Calls `decode(records, out)`, which makes a row of each. If the files may have bad records, these
// become holes.
Status DecodeOrSkip(const RecordFiles& files, Rows references,
                    const std::function<Status(const Records&, Rows*)>& decode, Rows* out);

// LocateRecords makes references to the records of `files`. A format's subclass implements `Open`
// and `blocks`.
class LocateRecords : public ReaderOperation, public Fetchable, public BlockSource {
 public:
  explicit LocateRecords(std::shared_ptr<const RecordFiles> files) : files_(std::move(files)) {}

  const RecordFiles& files() const { return *files_; }

  std::string Identify() const final { return "locate_records(...)"; }
  std::string Describe() const final;
  Status Infer(std::span<const Properties> inputs, Properties* out) const final;
  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const final;
  Result<Fetcher> OpenFetcher(const NodePtr& node) const final;

 private:
  std::shared_ptr<const RecordFiles> files_;
};

// The base of sources that run entirely as the steps that they expand to.
class ExpandedSource : public Operation, public Source, public Fetchable, public Expandable {
 public:
  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const final;
  Result<Fetcher> OpenFetcher(const NodePtr& node) const final;
};

}  // namespace rowtree
