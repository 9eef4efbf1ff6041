#include "rowtree/sources/tfrecord_source.h"

#include "rowtree/base/crc32c.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/formats/tfrecord/example_decoder.h"
#include "rowtree/formats/tfrecord/framing.h"
#include "rowtree/sources/scanned_files.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

using TfRecordFiles = ScannedFiles<tfrecord::Scanner>;
using FilesPtr = std::shared_ptr<const TfRecordFiles>;
using SpecPtr = std::shared_ptr<const ExampleSpec>;

Status Decode(const Files& files, const ExampleSpec& spec, const Records& records, Rows* out) {
  ExampleDecoder decoder(spec, records.size(), records.ByteSize());
  Status status = records.status();
  int64_t row = 0;
  for (; row < records.size(); ++row) {
    const std::string_view record = records.Read(row);
    // The checksum comes last, to catch a file that shrinks meanwhile, but explains any failure.
    const Status decoded = decoder.Add(tfrecord::PayloadOf(record));
    const Status checked = tfrecord::CheckRecord(record);
    if (!checked.ok() || !decoded.ok()) [[unlikely]] {
      const Records::Position& position = records.position(row);
      const Status& fault = checked.ok() ? decoded : checked;
      const auto locate = [&](const Status& damage) {
        return tfrecord::Locate(damage, *files[position.file], records.number(row),
                                position.offset);
      };
      status = fault.code() == Status::Code::kMisuse
                   ? Status::Misuse(locate(Status::DataError(fault.details())).details())
                   : locate(fault);
      break;
    }
  }
  out->Append(Chunk{std::move(decoder).Finish(row), records.ids(row)});
  return status;
}

class DecodeExamples : public KernelOperation {
 public:
  DecodeExamples(FilesPtr files, SpecPtr spec) : files_(std::move(files)), spec_(std::move(spec)) {}

  std::string Identify() const override {
    return Cat("decode_examples(", NamesText(spec_->keys.list()), ")");
  }
  Traits traits() const override {
    return {.role = Traits::Role::kMap, .skips = !!files_->on_error()};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->schema = spec_->schema;
    return {};
  }

  Result<Kernel> MakeKernel(const NodePtr& /*node*/) const override {
    return [files = files_, spec = spec_](Rows references, Rows* out) {
      const auto decode = [&](const Records& records, Rows* made) {
        return Decode(files->files(), *spec, records, made);
      };
      const Status status = DecodeOrSkip(*files, std::move(references), decode, out);
      // A feature that the survey missed is a fault of the data, but no row is skipped for it.
      return status.code() == Status::Code::kMisuse ? Status::DataError(status.details()) : status;
    };
  }

 private:
  FilesPtr files_;
  SpecPtr spec_;
};

class TfRecordSource : public ExpandedSource, public Prunable {
 public:
  TfRecordSource(FilesPtr files, ExampleSpec spec)
      : files_(std::move(files)), spec_(std::make_shared<ExampleSpec>(std::move(spec))) {}

  std::string Describe() const override {
    return Cat("read_tfrecord(", FilesText(files_->files()), ", ", NamesText(spec_->keys.list()),
               ")");
  }

  std::string Identify() const override {
    std::string text = Cat("read_tfrecord(..., ", NamesText(spec_->keys.list()), ")");
    for (const Feature& feature : spec_->features) {
      if (!feature.fallback) continue;
      text += Cat(", default of ", Quote(feature.name), " with checksum ",
                  Crc32c(feature.fallback->bytes(0)));
    }
    return text;
  }

  Traits traits() const override { return {.skips = !!files_->on_error()}; }
  Result<Origin> origin() const override { return Origin{files_->files()}; }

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
    spec.surveyed = spec_->surveyed;
    return Pruning{.replacement = std::make_shared<TfRecordSource>(files_, std::move(spec))};
  }

  Result<NodePtr> Expand(const NodePtr& node) const override {
    RT_ASSIGN(NodePtr references,
              node->Rewrite(std::make_shared<LocateScanned<tfrecord::Scanner>>(files_), {}));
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
  FilesAhead ahead(files.files(), FilesAhead::Extent::kHeads);
  const auto add_file = [&](size_t file) -> Status {
    ahead.Reach(file);
    RT_ASSIGN(tfrecord::Scanner scanner, files.OpenScanner(file));
    for (std::string_view record; records < kMostRecords && bytes < kMostBytes; ++records) {
      RT_TRY(scanner.Next(&record));
      if (record.empty()) break;
      const Status checked = tfrecord::CheckRecord(record);
      if (!checked.ok() && files.on_error()) continue;
      RT_TRY(tfrecord::Locate(checked, *files.files()[file], scanner.number(), scanner.offset()));
      survey.Add(tfrecord::PayloadOf(record));
      bytes += record.size();
    }
    return {};
  };
  for (size_t file = 0; file < files.files().size() && records < kMostRecords && bytes < kMostBytes;
       ++file) {
    const Status status = add_file(file);
    // Later damage is reported by the reader, after the rows before it.
    if (files.MaySkipRest(file, status)) continue;
    if (status.code() == Status::Code::kDataError && records > 0) break;
    RT_TRY(status);
  }
  Result<std::vector<Feature>> features = survey.features();
  if (!features.ok()) return features.status().At(FilesText(files.files()));
  return features;
}

}  // namespace

Result<NodePtr> ReadTfRecord(Files files, std::optional<std::vector<Feature>> features,
                             const OnError& on_error, bool surveyed) {
  if (features && features->empty()) return Status::Invalid("name at least one feature");
  RT_ASSIGN(const bool plain, AllLocalAndPlain(files, tfrecord::IsCompressed));
  const auto records = std::make_shared<TfRecordFiles>(
      std::move(files), plain,
      [plain, resync = !!on_error](const FilePtr& file,
                                   size_t /*number*/) -> Result<tfrecord::Scanner> {
        RT_ASSIGN(const bool compressed, plain ? false : tfrecord::IsCompressed(*file));
        return tfrecord::Scanner::Open(file, compressed, resync);
      },
      on_error,
      Splitting<tfrecord::Scanner>{
          .open = [resync = !!on_error](
                      const FilePtr& file, size_t /*number*/,
                      ByteRange range) { return tfrecord::Scanner::Open(file, range, resync); },
          .allowed = [](size_t /*file*/,
                        std::string_view head) { return tfrecord::HasHeader(head); }});
  if (!features) {
    surveyed = true;
    RT_ASSIGN(features, InferFeatures(*records));
  }
  RT_ASSIGN(ExampleSpec spec, ExampleSpec::Make(std::move(*features)));
  if (surveyed) spec.surveyed = std::make_shared<ExampleSpec>(spec);
  return MakeNode<TfRecordSource>({}, records, std::move(spec));
}

}  // namespace rowtree
