#include "rowtree/sources/text_source.h"

#include "rowtree/formats/compression.h"
#include "rowtree/formats/text_check.h"
#include "rowtree/sources/decoded_source.h"
#include "rowtree/sources/scanned_files.h"

namespace rowtree {
namespace {

using lines::Encoding;
using lines::Scanner;

Status BadBytes(std::string_view line, const Encoding& encoding) {
  const std::string detail = encoding.convert ? "" : Cat(" (", DescribeInvalidByte(line), ")");
  return Status::DataError("the line is not valid ", encoding.name, detail,
                           ": pass the file's encoding, such as encoding='cp1252' or 'utf-16'");
}

Status Decode(const Files& files, const Encoding& encoding, const Records& records,
              const Names& wanted, Rows* out) {
  if (wanted.size() == 0) {
    out->Append(Chunk{{}, records.ids(records.size())});
    return {};
  }
  ColumnBuilder builder(DType::kStr, 0);
  builder.ReserveBytes(records.ByteSize());
  for (int64_t row = 0; row < records.size(); ++row) {
    builder.AddText(lines::WithoutEnding(records.Read(row)));
  }
  builder.EndRows({}, records.size());
  const Column text = std::move(builder).Finish();

  const int64_t valid = FindInvalidText(text);
  out->Append(Chunk{{wanted, {text.Slice(0, valid)}}, records.ids(valid)});
  if (valid == text.size()) return {};
  const Records::Place& place = records.place(valid);
  return lines::Locate(BadBytes(text.bytes(valid), encoding), *files[place.file], place.number);
}

}  // namespace

Result<NodePtr> ReadText(const Files& files, const Encoding& encoding) {
  if (files.empty()) return Status::Invalid("the list of files is empty");
  std::vector<std::optional<Codec>> codecs;
  bool indexed = !encoding.convert;
  for (const FilePtr& file : files) {
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(codecs.emplace_back(), FindCodec(*file));
    indexed &= !codecs.back();
  }
  const auto scanned = std::make_shared<ScannedFiles<Scanner>>(
      files, indexed, [codecs, encoding](const FilePtr& file, size_t number) {
        return Scanner::Open(file, codecs[number], encoding);
      });
  RT_ASSIGN(const Names names, Names::Make({"text"}));
  const std::string option = encoding.convert ? ", encoding=" + Quote(encoding.name) : "";
  return MakeDecodedSource(
      std::make_shared<LocateScanned<Scanner>>(scanned),
      {.source = Cat("read_text(", FilesText(files), option, ")"),
       .step = "decode_lines",
       .schema = {names, {ValueType{DType::kStr, {}}}},
       .role = Traits::Role::kMap,
       .decode = [scanned, encoding](const Records& records, const Names& wanted, Rows* out) {
         return Decode(scanned->files(), encoding, records, wanted, out);
       }});
}

}  // namespace rowtree
