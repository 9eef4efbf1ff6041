#include "rowtree/formats/sequence_file.h"

#include "rowtree/core/interrupt.h"
#include "rowtree/formats/blame.h"

namespace rowtree::hadoop {
namespace {

constexpr std::string_view kMarkerStart = "\xff\xff\xff\xff";
constexpr int64_t kSyncSize = 16;
constexpr int kOldestVersion = 4;
constexpr int kFirstWithCodec = 5;
constexpr int kFirstWithMetadata = 6;
constexpr int kNewestVersion = 6;

constexpr auto kCodecs = std::to_array<std::pair<std::string_view, Codec>>({
    {"DefaultCodec", Codec::kDeflate},
    {"DeflateCodec", Codec::kDeflate},
    {"GzipCodec", Codec::kDeflate},
    {"BZip2Codec", Codec::kBzip2},
    {"SnappyCodec", Codec::kSnappy},
    {"Lz4Codec", Codec::kLz4},
    {"ZStandardCodec", Codec::kZstd},
});

// Damage can make a name of any length.
std::string_view Name(Cursor* cursor) { return cursor->Text().substr(0, 1000); }

Result<Codec> CodecOf(std::string_view java_class) {
  for (const auto& [name, codec] : kCodecs) {
    if (java_class == Cat("org.apache.hadoop.io.compress.", name)) return codec;
  }
  return Status::DataError("it is compressed with ", Quote(java_class),
                           ", which rowtree cannot read: write it with one of ",
                           Join(kCodecs, [](const auto& codec) { return ToText(codec.first); }));
}

Result<Header> ParseHeader(std::string_view bytes) {
  Cursor cursor(bytes);
  if (bytes.empty()) return Damaged("the file is empty, without even a SequenceFile's header");
  if (cursor.Bytes(3) != "SEQ") {
    return Status::DataError("it does not start as a SequenceFile does: check its format");
  }
  const int version = cursor.Fixed<uint8_t>();
  if (!cursor.failed() && (version < kOldestVersion || version > kNewestVersion)) {
    return Status::DataError("it is a SequenceFile of version ", version, ", and rowtree reads ",
                             kOldestVersion, " to ", kNewestVersion, ": write it again");
  }
  Header header;
  for (std::string& name : header.classes) name = Name(&cursor);
  const bool compressed = cursor.Fixed<uint8_t>() != 0;
  header.blocks = cursor.Fixed<uint8_t>() != 0;
  const bool names_codec = compressed && version >= kFirstWithCodec;
  const std::string_view codec = names_codec ? Name(&cursor) : "";
  const int64_t pairs = version >= kFirstWithMetadata ? cursor.Fixed<uint32_t>() : 0;
  for (int64_t i = 0; i < 2 * pairs && !cursor.failed(); ++i) {
    if (i % 4096 == 0) RT_TRY(CheckInterrupt());
    cursor.Text();
  }
  header.marker = Cat(kMarkerStart, cursor.Bytes(kSyncSize));
  header.size = std::ssize(bytes) - std::ssize(cursor.rest());
  if (cursor.failed()) return Damaged("the header is damaged or cut short");
  if (header.blocks && !compressed) return Damaged("the header gives blocks but no compression");
  if (compressed) {
    RT_ASSIGN(header.codec, names_codec ? CodecOf(codec) : Codec::kDeflate);
  }
  return header;
}

}  // namespace

Result<Header> Header::Read(const File& file) {
  RT_ASSIGN(const auto mapping, file.Map());
  Result<Header> header = ParseHeader(mapping->bytes());
  RT_TRY(BlameFile(header.status(), file));
  if (header->codec) RT_TRY(CheckCodec(*header->codec).At(Quote(file.path())));
  return header;
}

Result<Scanner> Scanner::Open(FilePtr file, const Header* header) {
  RT_TRY(file->CheckUnchanged());
  RT_ASSIGN(auto mapping, file->Map());
  return Scanner(std::move(file), header, std::move(mapping));
}

Scanner::Scanner(FilePtr file, const Header* header, std::shared_ptr<const Mapping> mapping)
    : file_(std::move(file)),
      header_(header),
      mapping_(std::move(mapping)),
      bytes_(mapping_->bytes()),
      offset_(header->size) {}

std::vector<Scanner> Scanner::Split(int64_t count) const {
  constexpr size_t kMostSearched = 16 << 20;
  const size_t step = rest().size() / count;
  std::vector<Scanner> parts = {*this};
  for (int64_t i = 1; i < count; ++i) {
    const size_t from = offset_ + (i * step);
    const size_t found = bytes_.substr(from, std::min(step, kMostSearched)).find(header_->marker);
    if (found == std::string_view::npos) continue;
    parts.back().bytes_ = bytes_.substr(0, from + found);
    parts.emplace_back(*this).offset_ = static_cast<int64_t>(from + found);
  }
  return parts;
}

Status Scanner::PassMarkers() {
  const Status status = Measure();
  return status.ok() ? status : Locate(status, *file_, *header_, number_, offset_);
}

Status Scanner::Measure() {
  const std::string& marker = header_->marker;
  while (!rest().empty()) {
    if (rest().starts_with(marker)) {
      RT_TRY(CheckInterrupt());
      offset_ += std::ssize(marker);
      if (header_->blocks) return MeasureBlock();
      if (MeasureRecord()) return {};
      continue;
    }
    if (marker.starts_with(rest())) return Damaged("the file is cut short inside a sync marker");
    if (header_->blocks || rest().starts_with(kMarkerStart)) {
      return Damaged("the sync marker is not the header's");
    }
    Cursor head(rest());
    const int64_t size = head.Fixed<int32_t>();
    const int64_t key_size = head.Fixed<uint32_t>();
    if (!head.failed() && key_size > size) return Damaged("the record's sizes are damaged");
    return Damaged("the file is cut short inside this record, or its size is damaged");
  }
  return file_->CheckUnchanged();  // Lost pages read as empty records.
}

Status Scanner::MeasureBlock() {
  Cursor cursor(rest());
  rows_ = cursor.Vint();
  for (int stream = 0; stream < 4; ++stream) cursor.Text();
  if (cursor.failed()) {
    return Damaged("the file is cut short inside this block, or its sizes are damaged");
  }
  if (rows_ < 1 || rows_ > INT32_MAX) return Damaged(Cat("the block claims ", rows_, " records"));
  size_ = rest().size() - cursor.rest().size();
  return {};
}

Status Damaged(std::string_view what) {
  return Status::DataError(what, ": copy or write the file again");
}

Status Locate(const Status& fault, const File& file, const Header& header, int64_t number,
              int64_t offset) {
  return BlameFile(
      fault, file,
      Cat(", record ", number, header.blocks ? " in the block" : "", " at offset ", offset));
}

}  // namespace rowtree::hadoop
