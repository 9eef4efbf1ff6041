#include "rowtree/sources/json_source.h"

#include "rowtree/data/job_budget.h"
#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/formats/json/decoder.h"
#include "rowtree/formats/json/scanner.h"
#include "rowtree/formats/registry.h"
#include "rowtree/sources/decoded_source.h"
#include "rowtree/sources/delimited_source.h"
#include "rowtree/sources/scanned_files.h"

namespace rowtree {
namespace {

// Saved states know a source by the columns of its sample, so this must never change.
constexpr int64_t kJsonSampleBytes = 1 << 20;

// JSON starts with ASCII, so its first bytes show whether it is UTF-16 or UTF-32.
Status CheckNotWide(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr auto kStarts = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\xff\xfe\0\0"sv, "utf-32"},
      {"\0\0\xfe\xff"sv, "utf-32"},
      {"\xff\xfe", "utf-16"},
      {"\xfe\xff", "utf-16"},
      {"{\0"sv, "utf-16-le"},
      {"[\0"sv, "utf-16-le"},
      {"\0{"sv, "utf-16-be"},
      {"\0["sv, "utf-16-be"},
  });
  for (const auto& [start, name] : kStarts) {
    if (!head.starts_with(start)) continue;
    return Status::DataError("it is not UTF-8: pass ", Argument{"encoding", Quote(name)});
  }
  return {};
}

// Opens the files, parses their records, and says where a bad one is. Any thread may use it.
class JsonFiles {
 public:
  JsonFiles(Files files, lines::Encoding encoding)
      : files_(std::move(files)), encoding_(std::move(encoding)), in_array_(files_.size()) {}

  const Files& files() const { return files_; }

  Result<json::Scanner> Open(const FilePtr& file, size_t number) const {
    constexpr size_t kHeadBytes = 4096;
    const auto download = file->Prefetch(1);  // The head is looked at more than once.
    RT_TRY(CheckFormat(*file, "jsonl"));
    RT_ASSIGN(const std::string head, encoding_.convert ? ReadTextHead(*file, encoding_, kHeadBytes)
                                                        : ReadUnpackedHead(*file));
    RT_TRY(InFile(CheckNotWide(head), *file));
    RT_ASSIGN(const std::optional<Codec> codec, FindCodec(*file));
    if ((in_array_[number] = json::StartsAsArray(head))) {
      RT_ASSIGN(json::ArrayScanner array, json::ArrayScanner::Open(file, codec, encoding_));
      return json::Scanner(std::move(array));
    }
    RT_ASSIGN(lines::Scanner lines, lines::Scanner::Open(file, codec, encoding_));
    return json::Scanner(std::move(lines));
  }

  Status Parse(size_t file, std::string_view record, json::Document* row) const {
    RT_ASSIGN(const std::string_view text, json::ValueOf(record, in_array_[file]));
    const Status status = row->Parse(text);
    if (status.ok() && row->root().kind == json::Kind::kDict) return {};
    return Status::DataError(status.ok() ? Message("it is no object") : status.details(),
                             ": write one JSON object ",
                             in_array_[file] ? "as each element" : "on each line");
  }

  Status Locate(const Status& fault, size_t file, int64_t number) const {
    return json::Locate(fault, *files_[file], number, in_array_[file]);
  }

  // An index numbers rows and not lines, and the two differ after a blank line.
  Status Locate(const Status& fault, const Records& records, int64_t row, bool indexed) const {
    const Records::Position& position = records.position(row);
    if (!indexed || in_array_[position.file]) {
      return Locate(fault, position.file, records.number(row));
    }
    RT_ASSIGN(const int64_t number, CountLines(position.file, position.offset));
    return Locate(fault, position.file, number);
  }

 private:
  // Counts the lines before `offset`, going on from the nearest place that it has counted to.
  Result<int64_t> CountLines(int64_t file, int64_t offset) const {
    RT_ASSIGN(const ByteWindow window, ByteWindow::Open(*files_[file]));
    const std::string_view text = window.bytes();
    std::unique_lock lock(mutex_);
    counted_.try_emplace({file, 0}, 0);
    auto [place, count] = *std::prev(counted_.upper_bound({file, offset}));
    lock.unlock();
    for (int64_t at = place.second; at < offset; ++at) {
      if (at % kJsonSampleBytes == 0) RT_TRY(CheckInterrupt());
      count += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n') ? 1 : 0;
    }
    lock.lock();
    return counted_[{file, offset}] = count;
  }

  Files files_;
  lines::Encoding encoding_;
  mutable std::vector<std::atomic<bool>> in_array_;  // A file's flag is set when it is opened.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<int64_t, int64_t>, int64_t> counted_;  // By file and offset.
};

struct JsonLayouts {
  json::Layout of_first_file;  // Saved states know the source by this one.
  json::Layout layout;
};

// Adds the first rows of the files from `file` on, until they have `bytes`. A fault is left for
// reading to meet.
Status SampleLaterFiles(const JsonFiles& files, size_t file, int64_t bytes, json::Sample* sample) {
  constexpr size_t kMostFiles = 32;
  json::Document row;
  for (const size_t end = std::min(file + kMostFiles, files.files().size());
       file < end && bytes > 0; ++file) {
    RT_TRY(CheckInterrupt());
    Result<json::Scanner> scanner = files.Open(files.files()[file], file);
    if (scanner.status().code() == Status::Code::kDataError) continue;
    RT_TRY(scanner.status());
    for (std::string_view record; bytes > 0; bytes -= std::ssize(record)) {
      const Status scanned = scanner->Next(&record);
      if (scanned.code() != Status::Code::kDataError) RT_TRY(scanned);
      if (!scanned.ok() || record.empty()) break;
      if (files.Parse(file, record, &row).ok()) sample->Add(&row);
    }
  }
  return {};
}

// Returns the layout that the first rows show, from the first file that has a good row. A later bad
// row is left for reading to meet.
Result<JsonLayouts> SampleJson(const JsonFiles& files, const JsonOptions& options) {
  json::Sample first;
  json::Sample sample;
  json::Document row;
  Status fault;
  std::optional<size_t> sampled;
  int64_t bytes_left = kJsonSampleBytes;
  for (size_t file = 0; file < files.files().size() && !sampled; ++file) {
    RT_ASSIGN(json::Scanner scanner, files.Open(files.files()[file], file));
    for (int64_t limit = kJsonSampleBytes;;) {
      std::string_view record;
      const Status scanned = scanner.Next(&record);
      if (!sampled || scanned.code() != Status::Code::kDataError) RT_TRY(scanned);
      const auto past_limit = [&] { return scanner.offset() + std::ssize(record) > limit; };
      bytes_left -= std::ssize(record);
      if (!scanned.ok() || record.empty() || (sampled && past_limit())) break;
      while (past_limit()) limit += std::max(kJsonSampleBytes, (limit - scanner.offset()) / 2);

      if (const Status parsed = files.Parse(file, record, &row); !parsed.ok()) {
        if (fault.ok()) fault = files.Locate(parsed, file, scanner.number());
        if (options.on_error) continue;
        if (sampled) break;
        return fault;
      }
      sampled = file;
      first.Add(&row);
      sample.Add(&row);
    }
  }
  if (sampled) RT_TRY(SampleLaterFiles(files, *sampled + 1, bytes_left, &sample));
  const Status bad_key = sample.fault();
  Result<json::Layout> layout = std::move(sample).Settle(options.columns, options.types);
  if (layout.ok()) {
    const Result<json::Layout> narrow = std::move(first).Settle(options.columns, options.types);
    return JsonLayouts{narrow.ok() ? *narrow : *layout, *layout};
  }
  if (!sampled) RT_TRY(fault);
  const File& file = *files.files()[sampled.value_or(0)];
  RT_TRY(file.CheckUnchanged());
  return (bad_key.ok() ? layout.status() : bad_key).At(FileName{file.path()});
}

struct JsonDecoding {
  std::shared_ptr<const JsonFiles> files;
  std::shared_ptr<const json::Layout> layout;
  std::shared_ptr<const Fills> fills;
  bool indexed;
  bool refuses_new_keys;

  Status operator()(const Records& records, const Names& wanted, Rows* out) const {
    constexpr int64_t kRowsToMeasure = 16;
    json::Document row;
    json::Decoder decoder(*layout, wanted, refuses_new_keys, &row);
    // A short line makes a wide row if the layout has many keys.
    const int64_t most_rows = JobBudget::Current() / (8 * std::ssize(wanted.list()) + 1) + 1;
    Status status;
    int64_t rows = 0;
    for (int64_t bytes = 0; rows < std::min(records.size(), most_rows); ++rows) {
      if (rows == kRowsToMeasure) decoder.Reserve(records.ByteSize() / bytes + 1);
      const std::string_view record = records.Read(rows);
      bytes += std::ssize(record);
      status = files->Parse(records.position(rows).file, record, &row);
      if (!status.ok() || !(status = decoder.AddRow()).ok()) break;
    }
    Rows made = std::move(decoder).Finish(records.ids(rows));
    for (Chunk& chunk : made.chunks()) RT_TRY(fills->Apply(&chunk));
    out->Append(std::move(made));
    if (!status.ok()) return files->Locate(status, records, rows, indexed);
    return rows == records.size() ? Status() : OverBudget();
  }
};

}  // namespace

Result<NodePtr> ReadJson(const Files& files, const JsonOptions& options) {
  if (files.empty()) return Status::Invalid("the list of files is empty");
  RT_ASSIGN(const bool plain,
            AllLocalAndPlain(files, [](const File& file) -> Result<std::optional<Codec>> {
              RT_TRY(CheckFormat(file, "jsonl"));
              return FindCodec(file);
            }));
  const auto json = std::make_shared<const JsonFiles>(files, options.encoding);
  RT_ASSIGN(JsonLayouts layouts, SampleJson(*json, options));
  auto& [identified, layout] = layouts;
  const Schema schema = layout.schema();
  RT_ASSIGN(Fills fills, options.make_fills ? options.make_fills(schema) : Fills());

  const bool utf8 = !options.encoding.convert;
  const auto scanned = std::make_shared<ScannedFiles<json::Scanner>>(
      files, plain && utf8,
      [json](const FilePtr& file, size_t number) { return json->Open(file, number); },
      options.on_error,
      Splitting<json::Scanner>{
          .open = [](const FilePtr& file, size_t, ByteRange range) -> Result<json::Scanner> {
            if (range.begin == 0) RT_TRY(CheckFormat(*file, "jsonl"));
            RT_ASSIGN(lines::Scanner lines, lines::Scanner::Open(file, range));
            return json::Scanner(std::move(lines));
          },
          .allowed = [utf8](size_t, auto head) { return utf8 && !json::StartsAsArray(head); },
          .text = true});

  Decoding decoding{
      .identity = Cat("read_jsonl(..., encoding=", Quote(options.encoding.name), ") of ",
                      Join(identified.leaves.names.list(), Quote), fills.Identify()),
      .source = Cat("read_jsonl(", FilesText(files), ") of ", NamesText(schema.names.list())),
      .step = "decode_json",
      .schema = schema,
      .role = Traits::Role::kMap,
      .identified_schema = identified.leaves};
  JsonDecoding decode{json, std::make_shared<json::Layout>(std::move(layout)),
                      std::make_shared<Fills>(std::move(fills)), scanned->indexed(), true};
  decoding.decode = decode;
  decode.refuses_new_keys = false;
  decoding.decode_chosen = decode;
  return MakeDecodedSource(std::make_shared<LocateScanned<json::Scanner>>(scanned),
                           std::move(decoding));
}

}  // namespace rowtree
