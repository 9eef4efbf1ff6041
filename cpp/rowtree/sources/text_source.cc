#include "rowtree/sources/text_source.h"

#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/registry.h"
#include "rowtree/formats/text_column.h"
#include "rowtree/sources/decoded_source.h"
#include "rowtree/sources/scanned_files.h"

namespace rowtree {
namespace {

using lines::Encoding;

Result<std::optional<Codec>> FindCodecOfText(const File& file) {
  RT_TRY(CheckFormat(file, "text"));
  return FindCodec(file);
}

Status BadBytes(std::string_view line, const Encoding& encoding) {
  const std::string detail = encoding.convert ? "" : DescribeInvalidByte(line);
  return Status::DataError("the line is not valid ", encoding.name, detail,
                           ": pass the file's encoding, such as ", Argument{"encoding", "'cp1252'"},
                           " or 'utf-16'");
}

Status Decode(const Files& files, const Encoding& encoding, const Records& records,
              const Names& wanted, Rows* out) {
  if (wanted.size() == 0) {
    out->Append(Chunk{{}, records.ids(records.size())});
    return {};
  }
  ColumnBuilder builder(DType::kStr, 0);
  builder.ReserveBytes(records.ByteSize());
  std::array<std::string_view, kTextsAtOnce> texts;
  for (bool valid = true; valid && builder.size() < records.size();) {
    const int64_t first = builder.size();
    const int64_t count = std::min(kTextsAtOnce, records.size() - first);
    for (int64_t i = 0; i < count; ++i) texts[i] = lines::WithoutEnding(records.Read(first + i));
    builder.EndRows({}, AddValidTexts(std::span(texts).first(count), &builder));
    valid = builder.size() == first + count;
  }
  const int64_t rows = builder.size();
  out->Append(Chunk{{wanted, {std::move(builder).Finish()}}, records.ids(rows)});
  if (rows == records.size()) return {};
  const Records::Position& position = records.position(rows);
  return lines::Locate(BadBytes(records.Read(rows), encoding), *files[position.file],
                       records.number(rows));
}

}  // namespace

Result<NodePtr> ReadText(const Files& files, const Encoding& encoding, const OnError& on_error) {
  if (files.empty()) return Status::Invalid("the list of files is empty");
  RT_ASSIGN(const bool plain, AllLocalAndPlain(files, FindCodecOfText));
  const auto scanned = std::make_shared<ScannedFiles<lines::Scanner>>(
      files, plain && !encoding.convert,
      [plain, encoding](const FilePtr& file, size_t /*number*/) -> Result<lines::Scanner> {
        if (plain) return lines::Scanner::Open(file, std::nullopt, encoding);
        RT_ASSIGN(const std::optional<Codec> codec,
                  file->remote() ? FindCodecOfText(*file) : FindCodec(*file));
        return lines::Scanner::Open(file, codec, encoding);
      },
      on_error,
      Splitting<lines::Scanner>{
          .open = [](const FilePtr& file, size_t /*number*/,
                     ByteRange range) { return lines::Scanner::Open(file, range); },
          .allowed = [utf8 = !encoding.convert](size_t, std::string_view) { return utf8; },
          .text = true});
  RT_ASSIGN(const Names names, Names::Make({"text"}));
  const std::string option = encoding.convert ? ", encoding=" + Quote(encoding.name) : "";
  return MakeDecodedSource(
      std::make_shared<LocateScanned<lines::Scanner>>(scanned),
      {.identity = Cat("read_text(...", option, ")"),
       .source = Cat("read_text(", FilesText(files), option, ")"),
       .step = "decode_lines",
       .schema = {names, {ValueType{DType::kStr, {}}}},
       .role = Traits::Role::kMap,
       .decode = [scanned, encoding](const Records& records, const Names& wanted, Rows* out) {
         return Decode(scanned->files(), encoding, records, wanted, out);
       }});
}

}  // namespace rowtree
