#include "rowtree/sources/sequence_file_source.h"

#include "rowtree/core/thread_pool.h"
#include "rowtree/formats/sequence_decoder.h"
#include "rowtree/formats/texts.h"
#include "rowtree/sources/decoded_source.h"
#include "rowtree/sources/scanned_files.h"

namespace rowtree {
namespace {

using hadoop::Header;
using hadoop::Scanner;
using Headers = std::vector<Header>;

class SequenceFiles : public ScannedFiles<Scanner> {
 public:
  SequenceFiles(Files files, Headers headers)
      : ScannedFiles(std::move(files), std::ranges::none_of(headers, &Header::blocks),
                     [this](const FilePtr& file, size_t number) {
                       return Scanner::Open(file, &headers_[number]);
                     }),
        headers_(std::move(headers)) {}

  const Header& header(size_t file) const { return headers_[file]; }

 private:
  // Threads that no other file needs share this one, from marker to marker.
  Result<Survey> Scan(size_t file, int64_t cap) const override {
    constexpr int64_t kSmallestPart = 1 << 20;
    RT_ASSIGN(Scanner scanner, OpenScanner(file));
    const int64_t parts = std::min(DivideUp(NumThreads(), std::ssize(files())),
                                   files()[file]->size() / kSmallestPart);
    if (parts > 1 && cap == kEndless) {
      Result<Survey> survey = ScanParts(file, scanner.Split(parts));
      // Only a scan from the start can tell damage from a false marker, and number its record.
      if (survey.status().code() != Status::Code::kDataError) return survey;
    }
    return ScanRest(file, &scanner, cap);
  }

  Result<Survey> ScanParts(size_t file, const std::vector<Scanner>& parts) const {
    const auto surveys = std::make_shared<std::vector<Survey>>(parts.size());
    RT_TRY(
        ParallelFor(std::ssize(parts),
                    [this, owner = shared_from_this(), file, parts, surveys](int64_t i) -> Status {
                      Scanner part = parts[i];
                      RT_ASSIGN((*surveys)[i], ScanRest(file, &part, kEndless));
                      return {};
                    }));
    Survey whole;
    for (const Survey& survey : *surveys) whole.records += survey.records;
    if (!indexed()) return whole;
    whole.offsets = Array<int64_t>(whole.records + 1);
    int64_t* next = whole.offsets.data();
    // Each part's first record takes the place of the end of the part before.
    for (const Survey& survey : *surveys) next = std::ranges::copy(survey.offsets, next).out - 1;
    return whole;
  }

  Headers headers_;
};

// Decodes some of a job's records at a time, and gives their rows ids.
class Job {
 public:
  Job(const SequenceFiles& files, const Records& records, hadoop::Decoder decoder)
      : files_(files), records_(records), decoder_(std::move(decoder)) {
    ids_.Reserve(records.size());
  }

  Status Run(Rows* out) && {
    Status status;
    while (status.ok() && next_ < records_.size()) {
      status = header(next_).blocks ? AddBlock() : AddRecords();
    }
    out->Append(Chunk{std::move(decoder_).Finish(), std::move(ids_).Finish()});
    return status;
  }

 private:
  const Header& header(int64_t i) const { return files_.header(records_.place(i).file); }

  Status AddBlock() {
    const Status status = decoder_.AddBlock(header(next_), records_.Read(next_));
    const int64_t added = decoder_.rows() - ids_.size();
    ids_.Append(CountFrom(records_.ids(next_ + 1)[next_], added));
    RT_TRY(Locate(status, added));
    ++next_;
    return {};
  }

  Status AddRecords() {
    const int64_t most = header(next_).codec ? 1 : std::min(kTextsAtOnce, records_.size() - next_);
    int64_t count = 0;
    do {
      some_[count] = records_.Read(next_ + count);
      ++count;
    } while (count < most && !header(next_ + count).codec);
    const Status status = decoder_.AddRecords(header(next_), std::span(some_).first(count));
    const int64_t added = decoder_.rows() - ids_.size();
    ids_.Append(records_.ids(next_ + added).Slice(next_, added));
    next_ += added;
    return Locate(status, 0);
  }

  // For a fault at this row of the next record or block.
  Status Locate(const Status& fault, int64_t row) const {
    if (fault.ok()) return {};
    const Records::Place& place = records_.place(next_);
    return hadoop::Locate(fault, *files_.files()[place.file], header(next_), place.number + row,
                          place.offset);
  }

  const SequenceFiles& files_;
  const Records& records_;
  hadoop::Decoder decoder_;
  ArrayBuilder<RowId> ids_;
  std::array<std::string_view, kTextsAtOnce> some_;
  int64_t next_ = 0;
};

Result<Headers> ReadHeaders(const Files& files) {
  Headers headers;
  const auto describe = [&](size_t file) {
    return Cat(Quote(files[file]->path()), " holds ", Join(headers[file].classes, Quote));
  };
  for (const FilePtr& file : files) {
    RT_TRY(CheckInterrupt());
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
  for (size_t place = 0; place < header.classes.size(); ++place) {
    const std::string& java_class = header.classes[place];
    if (java_class == hadoop::kNullWritable) continue;
    const auto& writable = (*writables)[place] = hadoop::FindWritable(java_class, raw);
    if (!writable) {
      return Status::DataError("each ", hadoop::kFieldNames[place], " is a ", Quote(java_class),
                               ", whose layout only its Java code knows: pass raw=True to read ",
                               "its serialized bytes");
    }
    names.emplace_back(hadoop::kFieldNames[place]);
    schema.columns.emplace_back(ValueType{writable->dtype, {}});
  }
  if (names.empty()) return Status::DataError("its keys and values are all NullWritable");
  RT_ASSIGN(schema.names, Names::Make(std::move(names)));
  return schema;
}

}  // namespace

Result<NodePtr> ReadSequenceFile(const Files& files, bool raw) {
  if (files.empty()) return Status::Invalid("the list of files is empty");
  RT_ASSIGN(Headers headers, ReadHeaders(files));
  hadoop::Writables writables;
  const Result<Schema> schema = ChooseColumns(headers[0], raw, &writables);
  RT_TRY(schema.status().At(Quote(files[0]->path())));
  const auto scanned = std::make_shared<SequenceFiles>(files, std::move(headers));
  return MakeDecodedSource(
      std::make_shared<LocateScanned<Scanner>>(scanned),
      {.source = Cat("read_sequence_file(", FilesText(files), raw ? ", raw=True)" : ")"),
       .step = "decode_writables",
       .schema = *schema,
       .role = scanned->indexed() ? Traits::Role::kMap : Traits::Role::kVary,
       .decode = [scanned, writables](const Records& records, const Names& wanted, Rows* out) {
         return Job(*scanned, records, {writables, wanted, records.ByteSize()}).Run(out);
       }});
}

}  // namespace rowtree
