#include "rowtree/sources/webdataset_source.h"

#include <map>
#include <set>

#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/registry.h"
#include "rowtree/formats/tar/decoder.h"
#include "rowtree/sources/decoded_source.h"
#include "rowtree/sources/scanned_files.h"

namespace rowtree {
namespace {

using Shards = ScannedFiles<tar::Scanner>;

Result<bool> IsPackedShard(const File& file) {
  RT_ASSIGN(const std::string head, ReadHead(file, tar::kBlock));
  if (tar::StartsWithHeader(head)) return false;
  RT_TRY(CheckFormat(file, "webdataset"));
  RT_ASSIGN(const std::optional<Codec> codec, FindCodec(file));
  return codec.has_value();
}

// Members without a suffix are passed over, so some other archive would seem to have no rows.
Status CheckEmpty(const Files& files) {
  for (const FilePtr& file : files) {
    RT_ASSIGN(const std::string head, ReadUnpackedHead(*file));
    if (!tar::StartsWithHeader(head)) continue;
    return Status::DataError(FileName{file->path()}, " is a tar archive in which no file has a ",
                             "suffix, as a sample's members do: unpack it, and read its files");
  }
  return {};
}

// The tar program packs a folder in no order, unless it is told to. Each member is then a sample.
class Neighbours {
 public:
  Status Check(const tar::Sample& sample, const File& file) {
    const auto [known, is_new] = first_suffix_.try_emplace(sample.key, sample.members[0].first);
    const auto repeats = [&](const auto& member) { return member.first == known->second; };
    if (is_new || std::ranges::any_of(sample.members, repeats)) return {};
    return Status::Invalid("the members of the sample ", Quote(sample.key), " lie apart in ",
                           FileName{file.path()}, ": pack it again, with tar --sort=name");
  }

 private:
  std::map<std::string, std::string> first_suffix_;  // By key.
};

// Returns the suffixes of the first samples, sorted. Saved states know the source by them, so the
// limits must never change. Later damage is left for reading to meet.
Result<std::set<std::string>> SurveySuffixes(const Shards& shards) {
  constexpr int64_t kMostSamples = 1000;
  constexpr int64_t kMostBytes = 16 << 20;
  std::set<std::string> suffixes;
  int64_t samples = 0;
  int64_t bytes = 0;
  bool damaged = false;
  const auto has_room = [&] { return samples < kMostSamples && bytes < kMostBytes; };
  const auto add_file = [&](size_t file) -> Status {
    RT_ASSIGN(tar::Scanner scanner, shards.OpenScanner(file));
    Neighbours neighbours;
    for (std::string_view record; has_room(); ++samples, bytes += std::ssize(record)) {
      RT_TRY(scanner.Next(&record));
      if (record.empty()) break;
      const Result<tar::Sample> sample = tar::ParseSample(record);
      if (!sample.ok() && shards.on_error()) continue;
      RT_TRY(
          tar::Locate(sample.status(), *shards.files()[file], scanner.number(), scanner.offset()));
      if (!sample->members.empty()) RT_TRY(neighbours.Check(*sample, *shards.files()[file]));
      for (const auto& [suffix, data] : sample->members) {
        if (FindInvalidUtf8(suffix) == std::string::npos) suffixes.insert(suffix);
      }
    }
    return {};
  };
  for (size_t file = 0; file < shards.files().size() && has_room(); ++file) {
    const Status status = add_file(file);
    if (status.code() != Status::Code::kDataError || !(shards.on_error() || samples > 0))
      RT_TRY(status);
    damaged |= !status.ok();
  }
  if (samples == 0 && !damaged) RT_TRY(CheckEmpty(shards.files()));
  return suffixes;
}

struct SampleDecoding {
  std::shared_ptr<const Shards> shards;
  std::shared_ptr<const Table<tar::Content>> known;
  bool refuses_others;

  Status operator()(const Records& records, const Names& wanted, Rows* out) const {
    tar::Decoder decoder(*known, wanted, refuses_others);
    decoder.Reserve(records.ByteSize());
    const Array<RowId> ids = records.ids(records.size());
    Status status;
    for (int64_t row = 0; row < records.size() && status.ok(); ++row) {
      const Records::Position& position = records.position(row);
      const File& file = *shards->files()[position.file];
      const Result<tar::Sample> sample = tar::ParseSample(records.Read(row));
      if (!(status = sample.status()).ok() && shards->on_error()) {
        status = Status::DataError(status.details(),
                                   " (the samples beside any damage are left out too)");
      }
      const bool is_last = shards->indexed() && position.offset + position.size == file.size();
      if (status.ok() && is_last && !sample->ends_archive) status = tar::LacksEnd();
      if (status.ok()) status = decoder.Add(*sample, ids[row]);
      if (status.ok()) continue;
      const Status located = tar::Locate(Status::DataError(status.details()), file,
                                         records.number(row), position.offset);
      status = Status(status.code(), located.details());
    }
    out->Append(std::move(decoder).Finish());
    return status;
  }
};

}  // namespace

Result<NodePtr> ReadWebDataset(const Files& files, const std::optional<Names>& columns,
                               const Table<tar::Content>& stated, const OnError& on_error) {
  if (files.empty()) return Status::Invalid("the list of files is empty");
  RT_ASSIGN(bool plain, AllLocalAndPlain(files, IsPackedShard));
  // A shard without one whole block is a cut one, and an index has no place for its hole.
  const auto has_block = [](const FilePtr& file) { return file->size() >= int64_t{tar::kBlock}; };
  plain &= !on_error || std::ranges::all_of(files, has_block);
  const auto open = [resync = !!on_error, plain](const FilePtr& file,
                                                 size_t /*number*/) -> Result<tar::Scanner> {
    const auto download = file->Prefetch(1);  // The head is looked at more than once.
    if (file->remote()) RT_TRY(IsPackedShard(*file).status());
    return tar::Scanner::Open(file, resync, plain);
  };
  const auto shards = std::make_shared<Shards>(files, plain, open, on_error);

  RT_ASSIGN(std::set<std::string> suffixes, SurveySuffixes(*shards));
  suffixes.insert(stated.names.list().begin(), stated.names.list().end());
  suffixes.erase(std::string(tar::kKeyColumn));
  NameList names = {std::string(tar::kKeyColumn)};
  const auto known = std::make_shared<Table<tar::Content>>();
  known->columns.push_back(tar::Content::kTxt);
  for (const std::string& suffix : suffixes) {
    const size_t index = stated.names.IndexOf(names.emplace_back(suffix));
    known->columns.push_back(index == Names::kAbsent ? tar::ContentOf(suffix)
                                                     : stated.columns[index]);
  }
  RT_ASSIGN(known->names, Names::Make(std::move(names)));

  const Result<Table<tar::Content>> chosen = known->Select(columns.value_or(known->names));
  if (!chosen.ok()) {
    return Status::Invalid(chosen.status().details(), ". To read a suffix that the first samples ",
                           "lack, name it in ", Argument{"types"});
  }
  Schema schema{chosen->names, {}};
  for (const tar::Content content : chosen->columns) schema.columns.push_back(tar::TypeOf(content));
  return MakeDecodedSource(
      std::make_shared<LocateScanned<tar::Scanner>>(shards),
      {.identity = Cat("read_webdataset(...) of ", Join(schema.names.list(), Quote)),
       .source = Cat("read_webdataset(", FilesText(files), ") of ", NamesText(schema.names.list())),
       .step = "decode_samples",
       .schema = schema,
       .role = Traits::Role::kMap,
       .decode = SampleDecoding{shards, known, !columns},
       .decode_chosen = SampleDecoding{shards, known, false}});
}

}  // namespace rowtree
