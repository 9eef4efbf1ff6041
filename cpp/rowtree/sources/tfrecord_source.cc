#include "rowtree/sources/tfrecord_source.h"

#include "rowtree/core/interrupt.h"
#include "rowtree/formats/example_decoder.h"
#include "rowtree/formats/tfrecord.h"
#include "rowtree/sources/record_source.h"

namespace rowtree {
namespace {

using tfrecord::Scanner;

class TfRecordFiles : public RecordFiles {
 public:
  TfRecordFiles(Files files, std::vector<bool> compressed)
      : RecordFiles(std::move(files), std::count(compressed.begin(), compressed.end(), true) == 0),
        compressed_(std::move(compressed)) {}

  bool compressed(size_t file) const { return compressed_[file]; }
  Result<Scanner> OpenScanner(size_t file) const {
    return Scanner::Open(files()[file], compressed_[file]);
  }

 private:
  Result<Survey> Scan(size_t file, int64_t cap) const override {
    RT_ASSIGN(Scanner scanner, OpenScanner(file));
    std::vector<int64_t> offsets;
    int64_t records = 0;
    for (; records < cap; ++records) {
      if (records % 64 == 0) RT_TRY(CheckInterrupt());
      std::string_view record;
      RT_TRY(scanner.Next(&record));
      if (indexed()) offsets.push_back(scanner.offset());
      if (record.empty()) break;
    }
    return Survey{records, Array<int64_t>::CopyOf(offsets)};
  }

  std::vector<bool> compressed_;
};

using FilesPtr = std::shared_ptr<const TfRecordFiles>;

class ReferenceReader : public RowReader {
 public:
  ReferenceReader(FilesPtr files, uint64_t pass) : files_(std::move(files)), next_{0, pass} {}

  Status Next(int64_t max_rows, Rows* out) override {
    ReferenceBuilder references;
    Status status;
    while (status.ok() && references.size() == 0 && file_ < files_->files().size()) {
      status = ReadFromOneFile(max_rows, &references);
    }
    Array<RowId> ids = CountFrom(next_, references.size());
    next_.row += references.size();
    out->Append(std::move(references).Finish(std::move(ids)));
    return status;
  }

 private:
  Status ReadFromOneFile(int64_t max_rows, ReferenceBuilder* references) {
    if (!scanner_) {
      RT_ASSIGN(scanner_, files_->OpenScanner(file_));
    }
    const bool compressed = files_->compressed(file_);
    while (references->size() < max_rows && !references->full()) {
      if (references->size() % 1024 == 0) RT_TRY(CheckInterrupt());
      std::string_view record;
      RT_TRY(scanner_->Next(&record));
      if (record.empty()) {
        scanner_.reset();
        ++file_;
        break;
      }
      const ReferenceBuilder::Place place{static_cast<int64_t>(file_), scanner_->number(),
                                          scanner_->offset(), std::ssize(record)};
      compressed ? references->Add(place, record) : references->Add(place);
    }
    return {};
  }

  FilesPtr files_;
  RowId next_;
  size_t file_ = 0;
  std::optional<Scanner> scanner_;
};

class LocateTfRecords : public LocateRecords {
 public:
  explicit LocateTfRecords(FilesPtr files) : LocateRecords(files), files_(std::move(files)) {}

  Result<ReaderPtr> Open(const NodePtr& /*node*/, const Context& /*context*/,
                         uint64_t pass) const override {
    return std::make_unique<ReferenceReader>(files_, pass);
  }

 private:
  FilesPtr files_;
};

using SpecPtr = std::shared_ptr<const ExampleSpec>;

Status Decode(const Files& files, const ExampleSpec& spec, Rows references, Rows* out) {
  const Records records(files, std::move(references));
  ExampleDecoder decoder(spec, records.size(), records.ByteSize());
  Status status = records.status();
  int64_t row = 0;
  for (; row < records.size(); ++row) {
    const std::string_view record = records.Read(row);
    // The checksum comes last, to catch a file that shrinks meanwhile, but explains any failure.
    const Status decoded = decoder.Add(tfrecord::PayloadOf(record));
    const Status checked = tfrecord::CheckRecord(record);
    if (!checked.ok() || !decoded.ok()) [[unlikely]] {
      const Records::Place& place = records.place(row);
      status = tfrecord::Locate(checked.ok() ? decoded : checked, *files[place.file], place.number,
                                place.offset);
      break;
    }
  }
  out->Append(Chunk{std::move(decoder).Finish(row), records.ids(row)});
  return status;
}

class DecodeExamples : public Operation {
 public:
  DecodeExamples(FilesPtr files, SpecPtr spec) : files_(std::move(files)), spec_(std::move(spec)) {}

  std::string Describe() const override {
    return Cat("decode_examples(", NamesText(spec_->keys.list()), ")");
  }
  Traits traits() const override { return {.role = Traits::Role::kMap}; }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->schema = spec_->schema;
    return {};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return [files = files_, spec = spec_](Rows references, Rows* out) {
      return Decode(files->files(), *spec, std::move(references), out);
    };
  }

 private:
  FilesPtr files_;
  SpecPtr spec_;
};

class TfRecordSource : public ExpandedSource {
 public:
  TfRecordSource(FilesPtr files, ExampleSpec spec)
      : files_(std::move(files)), spec_(std::make_shared<ExampleSpec>(std::move(spec))) {}

  std::string Describe() const override {
    return Cat("read_tfrecord(", FilesText(files_->files()), ", ", NamesText(spec_->keys.list()),
               ")");
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->schema = spec_->schema;
    out->access = files_->indexed() ? Access::kIndexed : Access::kStreamed;
    return {};
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    if (wanted == spec_->schema.names) return Pruning{};
    std::vector<Feature> features = spec_->features;
    std::erase_if(features, [&](const Feature& feature) {
      return !wanted.contains(feature.name) &&
             !(feature.padded() && wanted.contains(feature.lengths_name()));
    });
    RT_ASSIGN(ExampleSpec spec, ExampleSpec::Make(std::move(features)));
    return Pruning{.replacement = std::make_shared<TfRecordSource>(files_, std::move(spec))};
  }

  Result<NodePtr> Expand(const NodePtr& node) const override {
    RT_ASSIGN(NodePtr references, node->Rewrite(std::make_shared<LocateTfRecords>(files_), {}));
    return node->Rewrite(std::make_shared<DecodeExamples>(files_, spec_), {std::move(references)});
  }

 private:
  FilesPtr files_;
  SpecPtr spec_;
};

Result<std::vector<Feature>> InferFeatures(const TfRecordFiles& files) {
  constexpr int64_t kMostRecords = 1000;
  constexpr size_t kMostBytes = 64 << 20;
  FeatureSurvey survey;
  int64_t records = 0;
  size_t bytes = 0;
  const auto add_file = [&](size_t file) -> Status {
    RT_ASSIGN(Scanner scanner, files.OpenScanner(file));
    for (std::string_view record; records < kMostRecords && bytes < kMostBytes; ++records) {
      RT_TRY(scanner.Next(&record));
      if (record.empty()) break;
      RT_TRY(tfrecord::Locate(tfrecord::CheckRecord(record), *files.files()[file], scanner.number(),
                              scanner.offset()));
      survey.Add(tfrecord::PayloadOf(record));
      bytes += record.size();
    }
    return {};
  };
  for (size_t file = 0; file < files.files().size() && records < kMostRecords && bytes < kMostBytes;
       ++file) {
    const Status status = add_file(file);
    // Later damage is reported by the reader, after the rows before it.
    if (status.code() == Status::Code::kDataError && records > 0) break;
    RT_TRY(status);
  }
  return survey.features();
}

}  // namespace

Result<NodePtr> ReadTfRecord(Files files, std::optional<std::vector<Feature>> features) {
  if (features && features->empty()) return Status::Invalid("name at least one feature");
  std::vector<bool> compressed;
  for (const FilePtr& file : files) {
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(const bool deflated, tfrecord::IsCompressed(*file));
    compressed.push_back(deflated);
  }
  const auto records = std::make_shared<TfRecordFiles>(std::move(files), std::move(compressed));
  if (!features) {
    RT_ASSIGN(features, InferFeatures(*records));
  }
  RT_ASSIGN(ExampleSpec spec, ExampleSpec::Make(std::move(*features)));
  return MakeNode<TfRecordSource>({}, records, std::move(spec));
}

}  // namespace rowtree
