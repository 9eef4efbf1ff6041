#include "rowtree/sources/sequence_file_source.h"

#include "rowtree/formats/sequence_file/decoder.h"
#include "rowtree/formats/text_column.h"
#include "rowtree/sources/decoded_source.h"
#include "rowtree/sources/scanned_files.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

using hadoop::Header;
using hadoop::Scanner;
using Headers = std::vector<Header>;

class SequenceFiles : public ScannedFiles<Scanner> {
 public:
  SequenceFiles(Files files, Headers headers, OnError if_bad)
      : ScannedFiles(std::move(files), std::ranges::none_of(headers, &Header::blocks),
                     [this](const FilePtr& file, size_t number) {
                       return Scanner::Open(file, &headers_[number], !!on_error());
                     },
                     std::move(if_bad),
                     {.open =
                          [this](const FilePtr& file, size_t number, ByteRange range) {
                            return Scanner::Open(file, &headers_[number], !!on_error(), range);
                          }}),
        headers_(std::move(headers)) {}

  const Header& header(size_t file) const { return headers_[file]; }

 private:
  // Threads that no other file needs share this one, from marker to marker.
  Result<Survey> Scan(size_t file, int64_t cap) const override {
    constexpr int64_t kSmallestPart = 1 << 20;
    RT_ASSIGN(Scanner scanner, OpenScanner(file));
    const int64_t parts = std::min(DivideUp(NumThreads(), std::ssize(files())),
                                   files()[file]->size() / kSmallestPart);
    if (parts > 1 && cap == kEndless && scanner.mapped()) {
      Result<Survey> survey = ScanParts(file, scanner.Split(parts));
      // Only a scan from the start can tell damage from a false marker, and number its record.
      if (survey.status().code() != Status::Code::kDataError) return survey;
    }
    return ScanRest(file, &scanner, cap);
  }

  Result<Survey> ScanParts(size_t file, std::vector<Scanner> scanners) const {
    const auto parts = std::make_shared<std::vector<Scanner>>(std::move(scanners));
    const auto surveys = std::make_shared<std::vector<Survey>>(parts->size());
    RT_TRY(
        ParallelFor(std::ssize(*parts),
                    [this, owner = shared_from_this(), file, parts, surveys](int64_t i) -> Status {
                      RT_ASSIGN((*surveys)[i], ScanRest(file, &(*parts)[i], kEndless));
                      return {};
                    }));
    Survey whole;
    for (const Survey& survey : *surveys) whole.records += survey.records;
    if (!indexed()) return whole;
    whole.offsets = Array<int64_t>(whole.records + 1);
    int64_t* next = whole.offsets.data();
    // Each part's first offset overwrites the end offset of the part before.
    for (const Survey& survey : *surveys) next = std::ranges::copy(survey.offsets, next).out - 1;
    return whole;
  }

  Headers headers_;
};

// Decodes some of a job's records at a time, gives their rows ids, and leaves holes for bad ones.
// `out` must be empty.
class Job {
 public:
  Job(const SequenceFiles& files, const Records& records, hadoop::Decoder decoder, Rows* out)
      : files_(files), records_(records), decoder_(std::move(decoder)), out_(out) {
    ids_.Reserve(records.size());
  }

  Status Run() && {
    Status status;
    std::vector<int64_t> starts;  // The first row of each record, once there has been a block.
    while (status.ok() && next_ < records_.size()) {
      const bool block = header(next_).blocks;
      if (block) NoteStarts(&starts);
      status = block ? AddBlock() : AddRecords();
      if (!starts.empty()) NoteStarts(&starts);
    }
    Flush();
    SetOrigins(starts.empty() ? records_.origins() : records_.origins(starts), out_);
    return status;
  }

 private:
  static constexpr std::string_view kUpToMarker = " (all is lost up to the next sync marker)";

  const Header& header(int64_t i) const { return files_.header(records_.position(i).file); }

  RowId IdOf(int64_t row_in_block) const {
    const RowId first = records_.ids(next_ + 1)[next_];
    return {first.row + row_in_block, first.epoch_key};
  }

  // Extends `starts` to the next record. Only the first that it lacks may follow a block.
  void NoteStarts(std::vector<int64_t>* starts) const {
    const int64_t rows = out_->size() + ids_.size();
    for (int64_t i = std::ssize(*starts); i <= next_; ++i) starts->push_back(rows - (next_ - i));
  }

  Status AddBlock() {
    const std::string_view block = records_.Read(next_);
    const Result<int64_t> rows = decoder_.OpenBlock(header(next_), block);
    RT_TRY(rows.ok() ? AddRowsOfBlock(*rows) : SkipBlock(rows.status(), block));
    ++next_;
    return {};
  }

  Status AddRowsOfBlock(int64_t count) {
    for (int64_t row = 0; row < count; ++row) {
      const Status status = decoder_.AddFromBlock(header(next_), row, count);
      const int64_t added = decoder_.rows() - ids_.size();
      ids_.Append(ConsecutiveIds(IdOf(row), added));
      row += added;
      if (!status.ok()) RT_TRY(Skip(status, row, 1, ""));
    }
    return {};
  }

  // It leaves as many holes as the scanner counted rows.
  Status SkipBlock(const Status& fault, std::string_view block) {
    if (!MaySkip(fault)) return Locate(fault, 0);
    RT_ASSIGN(const int64_t rows, hadoop::Block::ConfirmRows(*header(next_).codec, block));
    if (rows == 0) return Skip(fault, 0, 1, kUpToMarker);
    return Skip(fault, 0, rows, Cat(" (the block's ", rows, " records are lost)"));
  }

  Status AddRecords() {
    if (const Status framed = CheckFrame(next_); !framed.ok())
      return SkipRecord(framed, kUpToMarker);
    const int64_t most = header(next_).codec ? 1 : std::min(kTextsAtOnce, records_.size() - next_);
    int64_t count = 0;
    do {
      some_[count] = records_.Read(next_ + count);
      ++count;
    } while (count < most && !header(next_ + count).codec && CheckFrame(next_ + count).ok());
    const Status status = decoder_.AddRecords(header(next_), std::span(some_).first(count));
    const int64_t added = decoder_.rows() - ids_.size();
    ids_.Append(records_.ids(next_ + added).Slice(next_, added));
    next_ += added;
    return status.ok() ? status : SkipRecord(status, "");
  }

  // Only a scanner that resyncs hands over what is no record.
  Status CheckFrame(int64_t i) const {
    if (!files_.on_error()) return {};
    std::string_view bytes = records_.Read(i);
    // The index gives a record with the markers after it.
    const std::string& marker = header(i).marker;
    while (bytes.ends_with(marker)) bytes.remove_suffix(marker.size());
    return hadoop::CheckRecord(bytes);
  }

  Status SkipRecord(const Status& fault, std::string_view extent) {
    RT_TRY(Skip(fault, 0, 1, extent));
    ++next_;
    return {};
  }

  bool MaySkip(const Status& fault) const {
    return files_.on_error() && fault.code() == Status::Code::kDataError;
  }

  // Leaves `count` holes from this row of the next record or block on, if it may.
  Status Skip(const Status& fault, int64_t row, int64_t count, std::string_view extent) {
    if (!MaySkip(fault)) return Locate(fault, row);
    RT_TRY(CheckInterrupt());
    Flush();
    Chunk hole = MakeHole({}, {{Cat(Locate(fault, row).message(), extent), files_.on_error()}});
    const Array<RowId> ids = ConsecutiveIds(IdOf(row), count);
    for (int64_t i = 0; i < count; ++i) {
      hole.ids = ids.Slice(i, 1);
      out_->Append(hole);
    }
    return {};
  }

  Status Locate(const Status& fault, int64_t row) const {
    const Records::Position& position = records_.position(next_);
    return hadoop::Locate(fault, *files_.files()[position.file], header(next_),
                          records_.number(next_) + row, position.offset);
  }

  void Flush() { out_->Append(Chunk{decoder_.Take(), std::exchange(ids_, {}).Finish()}); }

  const SequenceFiles& files_;
  const Records& records_;
  hadoop::Decoder decoder_;
  Rows* out_;
  ArrayBuilder<RowId> ids_;
  std::array<std::string_view, kTextsAtOnce> some_;
  int64_t next_ = 0;
};

Result<Headers> ReadHeaders(const Files& files) {
  Headers headers;
  const auto describe = [&](size_t file) {
    return Cat(Quote(files[file]->path()), " holds ", Join(headers[file].classes, Quote));
  };
  FilesAhead ahead(files, FilesAhead::Extent::kHeads);
  for (const FilePtr& file : files) {
    RT_TRY(CheckInterrupt());
    ahead.Reach(headers.size());
    RT_ASSIGN(Header header, Header::Read(*file));
    headers.push_back(std::move(header));
    if (headers.back().classes != headers[0].classes) {
      return Status::DataError(describe(headers.size() - 1), " and ", describe(0),
                               ": read them as separate datasets");
    }
  }
  return headers;
}

Result<Schema> ChooseColumns(const Header& header, bool raw, hadoop::Writables* writables) {
  NameList names;
  Schema schema;
  for (size_t index = 0; index < header.classes.size(); ++index) {
    const std::string& java_class = header.classes[index];
    if (java_class == hadoop::kNullWritable) continue;
    const auto& writable = (*writables)[index] = hadoop::FindWritable(java_class, raw);
    if (!writable) {
      return Status::DataError("each ", hadoop::kFieldNames[index], " is a ", Quote(java_class),
                               ", whose layout only its Java code knows: pass ",
                               Argument{"raw", "True"}, " to read its serialized bytes");
    }
    names.emplace_back(hadoop::kFieldNames[index]);
    schema.columns.emplace_back(ValueType{writable->dtype, {}});
  }
  if (names.empty()) return Status::DataError("its keys and values are all NullWritable");
  RT_ASSIGN(schema.names, Names::Make(std::move(names)));
  return schema;
}

}  // namespace

Result<NodePtr> ReadSequenceFile(const Files& files, bool raw, const OnError& on_error) {
  if (files.empty()) return Status::Invalid("the list of files is empty");
  RT_ASSIGN(Headers headers, ReadHeaders(files));
  hadoop::Writables writables;
  const Result<Schema> schema = ChooseColumns(headers[0], raw, &writables);
  RT_TRY(schema.status().At(FileName{files[0]->path()}));
  const bool blocks = std::ranges::any_of(headers, &Header::blocks);
  const auto scanned = std::make_shared<SequenceFiles>(files, std::move(headers), on_error);
  return MakeDecodedSource(
      std::make_shared<LocateScanned<Scanner>>(scanned),
      {.identity = raw ? "read_sequence_file(..., raw=True)" : "read_sequence_file(...)",
       .source = Cat("read_sequence_file(", FilesText(files), raw ? ", raw=True)" : ")"),
       .step = "decode_writables",
       .schema = *schema,
       .role = blocks ? Traits::Role::kVary : Traits::Role::kMap,
       .decode =
           [scanned, writables](const Records& records, const Names& wanted, Rows* out) {
             return Job(*scanned, records, {writables, wanted, records.ByteSize()}, out).Run();
           },
       .leaves_holes = true});
}

}  // namespace rowtree
