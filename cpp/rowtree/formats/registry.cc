#include "rowtree/formats/registry.h"
#include "rowtree/formats/corruption.h"

#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/foreign_files.h"
#include "rowtree/formats/json/writer.h"
#include "rowtree/formats/mindrecord/writer.h"
#include "rowtree/formats/tar/header.h"
#include "rowtree/formats/tar/writer.h"
#include "rowtree/formats/tfrecord/example_encoder.h"
#include "rowtree/formats/tfrecord/framing.h"
#include "rowtree/formats/tokens/index.h"
#include "rowtree/formats/tokens/writer.h"

namespace rowtree {
namespace {

using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 4096;

// Tells whether `text` starts with these characters, which blanks may separate.
bool StartsWithTokens(std::string_view text, std::string_view tokens) {
  return std::ranges::all_of(tokens, [&](char token) {
    const size_t at = text.find_first_not_of(" \t\r\n");
    if (at == text.npos || text[at] != token) return false;
    text.remove_prefix(at + 1);
    return true;
  });
}

bool StartsAsJson(std::string_view head) {
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  return StartsWithTokens(head, "{\"") || StartsWithTokens(head, "[{\"");
}

// It starts with the size of its header in 64 bits, and then the header, which is JSON.
bool StartsAsMindRecord(std::string_view head) {
  return head.size() > 8 && Load<uint32_t>(&head[4]) == 0 &&
         StartsWithTokens(head.substr(8), "{\"");
}

// A version follows the magic number. Hive's text files separate cells by the bytes 1 to 3.
bool StartsAsSequenceFile(std::string_view head) {
  return head.size() > 3 && head.starts_with("SEQ") && head[3] >= 4 && head[3] <= 8;
}

// A file has a magic number. A stream starts with a marker and the size of its first message.
bool StartsAsArrow(std::string_view head) {
  if (head.starts_with("ARROW1\0\0"sv)) return true;
  return head.size() >= 8 && head.starts_with("\xff\xff\xff\xff") && Load<int32_t>(&head[4]) > 0 &&
         Load<int32_t>(&head[4]) % 8 == 0 && head[7] == 0;
}

// The binary formats come first, because their tests are sure.
std::vector<Format> AllFormats() {
  return {
      {.name = "webdataset",
       .title = "a tar archive",
       .suffixes = {".tar", ".tgz"},
       .reader = "read_webdataset",
       .starts = tar::StartsWithHeader,
       .unpacks = true,
       .writer = [](SetTerms* /*terms*/) { return WebDatasetFormat(); },
       // The other codecs are written as many streams, of which webdataset would read the first.
       .compressions = {".gz"}},

      {.name = "tfrecord",
       .title = "a TFRecord file",
       .suffixes = {".tfrecord", ".tfrecords", ".tfrec"},
       .reader = "read_tfrecord",
       .starts = tfrecord::HasHeader,
       .unpacks = true,
       .writer = [](SetTerms* /*terms*/) { return TfRecordFormat(); },
       .compressions = {".gz"}},

      {.name = "mindrecord",
       .title = "a MindRecord file",
       .suffixes = {".mindrecord"},
       .reader = "read_mindrecord",
       .starts = StartsAsMindRecord,
       .writer = MindRecordFormat,
       .naming = Naming::kMindRecord},

      {.name = "sequencefile",
       .title = "a SequenceFile",
       .suffixes = {".seq"},
       .reader = "read_sequence_file",
       .starts = StartsAsSequenceFile},

      {.name = "parquet",
       .title = "a Parquet file",
       .suffixes = {".parquet"},
       .reader = "read_parquet",
       // No line of text has the byte that follows the magic number.
       .starts = [](std::string_view head) { return head.starts_with("PAR1\x15"); },
       .host_writer = "rowtree._formats.parquet"},

      {.name = "arrow",
       .title = "an Arrow file",
       .suffixes = {".arrow", ".arrows", ".feather", ".ipc"},
       .reader = "read_arrow",
       .starts = StartsAsArrow,
       .unpacks = true,
       .host_writer = "rowtree._formats.ipc",
       .compressions = {".gz", ".bz2", ".zst", ".lz4"}},

      {.name = "tokens",
       .title = "a token file",
       .suffixes = {".bin"},
       .reader = "read_tokens",
       // Only the index has a header.
       .starts = [](std::string_view head) { return head.starts_with(tokens::kIndexMagic); },
       .writer = [](SetTerms* /*terms*/) { return TokenFormat(); },
       .naming = Naming::kTokens},

      {.name = "csv",
       .title = "a CSV file",
       .suffixes = {".csv", ".tsv"},
       .reader = "read_csv",
       .is_text = true,
       .unpacks = true,
       .compressions = {".gz"}},

      {.name = "jsonl",
       .title = "a JSON file",
       .suffixes = {".jsonl", ".ndjson", ".json"},
       .reader = "read_jsonl",
       .starts = StartsAsJson,
       .is_text = true,
       .unpacks = true,
       .writer = [](SetTerms* /*terms*/) { return JsonLinesFormat(); },
       .compressions = {".gz", ".bz2", ".xz", ".zst", ".lz4"}},

      {.name = "text",
       .title = "a text file",
       .suffixes = {".txt"},
       .reader = "read_text",
       .is_text = true,
       .unpacks = true},
  };
}

bool StartsAsBinary(std::string_view head) {
  const Format* format = FormatOfHead(head);
  return format != nullptr && !format->is_text;
}

Result<std::string> UnpackHead(const File& file, Codec codec) {
  RT_ASSIGN(const auto stream, OpenCompressed(file, codec));
  std::string head(kHeadBytes, '\0');
  size_t size = 0;
  while (size < head.size()) {
    const Result<size_t> count = stream->Read(&head[size], head.size() - size);
    if (count.status().code() == Status::Code::kDataError) break;
    RT_TRY(InFile(count.status(), file));
    if (*count == 0) break;
    size += *count;
  }
  head.resize(size);
  return head;
}

struct FileHead {
  std::string bytes;
  bool was_packed = false;
};

Result<FileHead> ReadFileHead(const File& file) {
  const auto downloads = file.Prefetch(1);
  RT_ASSIGN(std::string stored, ReadHead(file, kHeadBytes));
  // A size at the start of a binary file may equal the magic number of a codec.
  if (StartsAsBinary(stored)) return FileHead{std::move(stored)};
  RT_ASSIGN(const std::optional<Codec> codec, FindCodec(file));
  if (codec || LooksDeflated(stored)) {
    RT_ASSIGN(std::string unpacked, UnpackHead(file, codec.value_or(Codec::kDeflate)));
    // Text may start as zlib's rarer headers do.
    if (codec || StartsAsBinary(unpacked)) return FileHead{std::move(unpacked), true};
  }
  return FileHead{std::move(stored)};
}

Status CheckFileHead(const std::string& path, std::string_view head, bool was_packed,
                     std::string_view name) {
  const Format* expected = FindFormat(name);
  if (expected == nullptr) return Status::Misuse("no format is called ", Quote(name));
  const auto it_is = [&](const auto&... what) {
    return Status::DataError("it is ", what...).At(FileName{path});
  };
  const Format* found = FormatOfHead(head);
  if (found != nullptr && was_packed && !found->unpacks) {
    return it_is(found->title, " that was compressed as a whole: unpack it first");
  }
  if (found == expected) return {};
  // An archive is more often one of files for this reader than one of samples.
  if (found != nullptr && !tar::StartsWithHeader(head) && !(found->is_text && expected->is_text)) {
    return it_is(found->title, ": ",
                 PythonOrShell("use " + found->reader, "pass --format " + found->name));
  }
  if (const auto what = DescribeForeignFile(head)) return it_is(*what);
  // The lines of a web page are as good as any others.
  if (const auto what = DescribeWebPage(head); what && name != "text") return it_is(*what);
  return {};
}

}  // namespace

std::span<const Format> Formats() {
  static const auto* const formats = new std::vector<Format>(AllFormats());
  return *formats;
}

const Format* FindFormat(std::string_view name) {
  const auto found = std::ranges::find(Formats(), name, &Format::name);
  return found == Formats().end() ? nullptr : &*found;
}

const Format* FormatOfHead(std::string_view head) {
  for (const Format& format : Formats()) {
    if (format.starts != nullptr && format.starts(head)) return &format;
  }
  return nullptr;
}

Result<std::string> ReadUnpackedHead(const File& file) {
  RT_ASSIGN(FileHead head, ReadFileHead(file));
  return std::move(head.bytes);
}

Status CheckFormat(const File& file, std::string_view expected) {
  RT_ASSIGN(const FileHead head, ReadFileHead(file));
  return CheckFileHead(file.path(), head.bytes, head.was_packed, expected);
}

Status CheckHead(const std::string& path, std::string_view head, std::string_view expected) {
  return CheckFileHead(path, head.substr(0, kHeadBytes), false, expected);
}

}  // namespace rowtree
