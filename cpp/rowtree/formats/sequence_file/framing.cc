#include "rowtree/formats/sequence_file/framing.h"

#include "rowtree/formats/corruption.h"
#include "rowtree/formats/registry.h"
#include "rowtree/formats/sequence_file/hadoop_codec.h"
#include "rowtree/threads/interrupt.h"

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
    return Status::DataError("it does not start as a SequenceFile does: check its ",
                             ArgumentName("format"));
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
  constexpr size_t kUsualBytes = 64 << 10;
  constexpr size_t kMostBytesDownloaded = 64 << 20;
  RT_ASSIGN(ByteWindow window, ByteWindow::Open(file));
  RT_TRY(window.Widen(kUsualBytes));
  Result<Header> header = ParseHeader(window.bytes());
  if (!header.ok() && !window.mapped() && window.bytes().starts_with("SEQ")) {
    RT_TRY(window.Widen(kMostBytesDownloaded));
    header = ParseHeader(window.bytes());
  }
  if (!header.ok()) RT_TRY(CheckFormat(file, "sequencefile"));
  RT_TRY(InFile(header.status(), file));
  if (header->codec) RT_TRY(CheckCodec(*header->codec).At(FileName{file.path()}));
  return header;
}

Status CheckRecord(std::string_view bytes) {
  if (SizeOfRecord(bytes) > kRecordHeadSize) return {};
  Cursor head(bytes);
  const int64_t size = head.Fixed<int32_t>();
  const int64_t key_size = head.Fixed<uint32_t>();
  if (!head.failed() && (size == 0 || key_size > size)) {
    return Damaged("the record's sizes are damaged");
  }
  return Damaged("the file is cut short inside this record, or its size is damaged");
}

Result<Block> Block::Parse(std::string_view bytes) {
  Cursor cursor(bytes);
  Block block{cursor.Vint(), {}, 0};
  for (std::string_view& stream : block.streams) stream = cursor.Text();
  if (cursor.failed()) {
    return Damaged("the file is cut short inside this block, or its sizes are damaged");
  }
  if (block.rows < 1 || block.rows > INT32_MAX) {
    return Damaged("the block claims ", block.rows, " records");
  }
  block.size = bytes.size() - cursor.rest().size();
  return block;
}

Result<int64_t> Block::ConfirmRows(Codec codec, std::string_view bytes) {
  Cursor cursor(bytes);
  const int64_t claimed = cursor.Vint();
  Unpacker unpacker;
  for (int field = 0; field < 2; ++field, cursor.Text()) {
    const Result<std::string_view> unpacked = unpacker.Unpack(codec, cursor.Text());
    if (unpacked.status().code() == Status::Code::kDataError) continue;
    RT_TRY(unpacked.status());
    int64_t rows = 0;
    for (Cursor sizes(*unpacked); !sizes.rest().empty(); sizes.Vint()) ++rows;
    if (rows == claimed) return rows;
  }
  return 0;
}

Result<Scanner> Scanner::Open(FilePtr file, const Header* header, bool resync) {
  RT_ASSIGN(ByteWindow window, ByteWindow::Open(*file));
  RT_TRY(window.Widen(header->size));
  window.Advance(header->size);
  return Scanner(std::move(file), header, std::move(window), resync);
}

Result<Scanner> Scanner::Open(FilePtr file, const Header* header, bool resync, ByteRange range) {
  const std::string& marker = header->marker;
  ByteWindow window = ByteWindow::Open(file, {std::max(range.begin, header->size), range.end});
  while (range.begin > 0) {
    RT_TRY(window.Widen(marker.size()));
    const std::string_view bytes = window.bytes();
    if (bytes.size() < marker.size() || window.offset() >= range.end) {
      window = ByteWindow::Open(file, {file->size(), file->size()});  // The range has no marker.
      break;
    }
    if (bytes.starts_with(marker)) break;
    window.Advance(std::min(bytes.find(marker), bytes.size() - marker.size() + 1));
  }
  Scanner scanner(std::move(file), header, std::move(window), resync);
  scanner.end_ = range.end;
  return scanner;
}

Status Scanner::Seek(int64_t offset, int64_t number) {
  number_ = number - rows_;
  // Without `resync`, a block is found by its marker, which its offset comes after.
  const bool by_marker = header_->blocks && !resync_;
  return window_.SkipTo(offset - (by_marker ? std::ssize(header_->marker) : 0));
}

std::vector<Scanner> Scanner::Split(int64_t count) const {
  constexpr size_t kMostSearched = 16 << 20;
  const size_t step = rest().size() / count;
  std::vector<Scanner> parts;
  size_t start = 0;
  const auto cut_at = [&](size_t end) {
    parts.push_back({file_, header_, window_.Part(start, end - start), resync_});
    start = end;
  };
  for (int64_t i = 1; i < count; ++i) {
    const size_t from = i * step;
    const size_t found = rest().substr(from, std::min(step, kMostSearched)).find(header_->marker);
    if (found != std::string_view::npos) cut_at(from + found);
  }
  cut_at(rest().size());
  return parts;
}

Status Scanner::PassMarkers() {
  const Status status = resync_ ? MeasureUpToMarker() : Measure();
  return status.ok() ? status : Locate(status, *file_, *header_, number_, offset());
}

Status Scanner::Measure() {
  const std::string& marker = header_->marker;
  while (true) {
    RT_TRY(window_.Widen(marker.size()));
    if (rest().empty()) break;
    if (rest().starts_with(marker)) {
      if (offset() >= end_) break;
      RT_TRY(CheckInterrupt());
      window_.Advance(marker.size());
      if (!header_->blocks) continue;
      RT_TRY(WidenToBlock());
      RT_ASSIGN(const Block block, Block::Parse(rest()));
      rows_ = block.rows;
      size_ = block.size;
      return {};
    }
    if (!header_->blocks) {
      RT_TRY(WidenToRecord());
      if (MeasureRecord()) return {};
    }
    if (marker.starts_with(rest())) return Damaged("the file is cut short inside a sync marker");
    if (header_->blocks || rest().starts_with(kMarkerStart)) {
      return Damaged("the sync marker is not the header's");
    }
    return CheckRecord(rest());
  }
  return file_->CheckUnchanged();  // Lost pages read as empty records.
}

Status Scanner::MeasureUpToMarker() {
  for (;; window_.Advance(header_->marker.size())) {
    if (next_marker_ < offset()) RT_TRY(FindMarker());
    if (rest().empty()) return file_->CheckUnchanged();
    if (offset() < next_marker_) break;
    if (offset() >= end_) return {};
  }
  const std::string_view bytes = rest().substr(0, next_marker_ - offset());
  size_ = bytes.size();
  if (!header_->blocks) {
    if (const size_t size = SizeOfRecord(bytes); size > kRecordHeadSize) size_ = size;
    return {};
  }
  RT_ASSIGN(const int64_t confirmed, Block::ConfirmRows(*header_->codec, bytes));
  rows_ = std::max<int64_t>(confirmed, 1);
  const Result<Block> block = Block::Parse(bytes);
  if (block.ok() && confirmed > 0) size_ = block->size;
  return {};
}

Status Scanner::FindMarker() {
  constexpr size_t kPiece = 16 << 10;
  const std::string& marker = header_->marker;
  for (size_t from = 0;; from += kPiece) {
    RT_TRY(CheckInterrupt());
    RT_TRY(window_.Widen(from + kPiece + marker.size()));
    const std::string_view piece = rest().substr(from, kPiece + marker.size());
    const size_t found = piece.find(marker);
    if (found == std::string_view::npos && piece.size() > kPiece) continue;
    next_marker_ = offset() + static_cast<int64_t>(from + std::min(found, piece.size()));
    return {};
  }
}

Status Scanner::WidenToRecord() {
  Cursor head(rest());
  const int64_t size = head.Fixed<int32_t>();
  if (head.Fixed<uint32_t>() > size || !FileHolds(kRecordHeadSize, size)) return {};
  return window_.Widen(kRecordHeadSize + size);
}

Status Scanner::WidenToBlock() {
  constexpr size_t kLongestVint = 9;
  size_t size = 0;
  for (size_t field = 0; field <= Block().streams.size(); ++field) {
    RT_TRY(window_.Widen(size + kLongestVint));
    Cursor cursor(rest().substr(size));
    const int64_t number = cursor.Vint();
    size = rest().size() - cursor.rest().size();
    if (field == 0) continue;  // The rows, before the size of each stream.
    if (!FileHolds(size, number)) return {};
    size += number;
  }
  return window_.Widen(size);
}

bool Scanner::FileHolds(size_t start, int64_t size) const {
  return size >= 0 && size <= file_->size() - offset() - static_cast<int64_t>(start);
}

Status Locate(const Status& fault, const File& file, const Header& header, int64_t number,
              int64_t offset) {
  return InFile(fault, file,
                {", record ", RecordNumber{number}, header.blocks ? " in the block" : "",
                 " at offset ", ByteOffset{offset}});
}

}  // namespace rowtree::hadoop
