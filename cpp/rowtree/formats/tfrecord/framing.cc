#include "rowtree/formats/tfrecord/framing.h"

#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/formats/registry.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree::tfrecord {
namespace {

Status BadLength() { return Damaged("the record's length fails its checksum"); }

bool StartsRecord(std::string_view bytes) {
  return bytes.size() >= kHeaderSize && Load<uint64_t>(bytes.data()) <= kMaxPayload &&
         HasHeader(bytes);
}

}  // namespace

Status CheckRecord(std::string_view record) {
  const std::string_view payload = PayloadOf(record);
  if (record.size() < kHeaderSize) return Damaged("the record is cut short inside its header");
  if (!HasHeader(record)) return BadLength();
  if (record.size() < kFrameSize || Load<uint64_t>(record.data()) != payload.size()) {
    return Damaged("the record is cut short");
  }
  if (MaskedCrc(payload) == Load<uint32_t>(payload.data() + payload.size())) return {};
  return Damaged("the record is corrupted: it fails its checksum");
}

Result<bool> IsCompressed(const File& file) {
  RT_ASSIGN(const std::string head, ReadHead(file, kHeaderSize));
  if (HasHeader(head)) return false;
  RT_TRY(CheckFormat(file, "tfrecord"));
  return LooksDeflated(head);
}

Result<Scanner> Scanner::Open(FilePtr file, bool compressed, bool resync) {
  if (compressed) {
    RT_ASSIGN(auto stream, OpenCompressed(*file, Codec::kDeflate));
    return Scanner(std::move(file), ByteWindow(std::move(stream)), resync);
  }
  RT_ASSIGN(ByteWindow window, ByteWindow::Open(*file));
  return Scanner(std::move(file), std::move(window), resync);
}

Result<Scanner> Scanner::Open(FilePtr file, ByteRange range, bool resync) {
  ByteWindow window = ByteWindow::Open(file, range);
  Scanner scanner(std::move(file), std::move(window), resync);
  RT_TRY(scanner.SeekHeader(range));
  return scanner;
}

Status Scanner::SeekHeader(ByteRange range) {
  RT_TRY(window_.SkipTo(range.begin));
  for (; range.begin > 0 && window_.offset() < range.end; window_.Advance(1)) {
    RT_TRY(window_.Widen(kHeaderSize));
    if (StartsRecord(window_.bytes())) break;
  }
  begin_ = window_.offset() < range.end ? std::optional(window_.offset()) : std::nullopt;
  end_ = range.end;
  return {};
}

Status Scanner::Seek(int64_t offset, int64_t number) {
  number_ = number - 1;
  return Locate(window_.SkipTo(offset), *file_, number, offset);
}

Status Scanner::Next(std::string_view* record) {
  window_.Advance(std::exchange(size_, 0));
  ++number_;
  offset_ = window_.offset();
  if (const Status status = Measure(); !status.ok()) [[unlikely]] {
    return Locate(status, *file_, number_, offset());
  }
  *record = window_.offset() == offset_ ? window_.bytes().substr(0, size_) : damage_;
  return {};
}

Status Scanner::Measure() {
  RT_TRY(window_.Widen(kHeaderSize));
  const std::string_view head = window_.bytes();
  if (head.empty()) return {};
  if (offset_ >= end_ && (!begin_ || StartsRecord(head))) return {};
  if (resync_ && !StartsRecord(head)) return MeasureDamage();
  if (head.size() < kHeaderSize) return Damaged("the file is cut short inside the record's header");
  const auto length = Load<uint64_t>(head.data());
  if (!HasHeader(head)) {
    if (number_ > 0) return BadLength();
    return Status::DataError("it does not start as a TFRecord file does: check its ",
                             ArgumentName("format"));
  }
  if (length > kMaxPayload) {
    return Damaged(Cat("the record claims ", length, " bytes, past the limit of ", kMaxPayload));
  }
  RT_TRY(window_.Widen(length + kFrameSize));
  if (window_.bytes().size() < length + kFrameSize) {
    if (resync_) return MeasureDamage();
    return Damaged(Cat("the file is cut short inside this record of ", length, " bytes"));
  }
  size_ = length + kFrameSize;
  if (resync_ && Overruns()) return MeasureDamage();
  // Each header leads to the next, so small records would otherwise wait for memory one by one.
  constexpr size_t kBytesAhead = 4096;
  if (size_ <= kBytesAhead / 2 && window_.bytes().size() > size_ + kBytesAhead) {
    const char* const ahead = window_.bytes().data() + kBytesAhead;
    for (size_t at = 0; at < size_; at += 64) __builtin_prefetch(ahead + at);
  }
  return {};
}

// A record that lost some bytes seems to run on into the next, which should not be lost with it.
bool Scanner::Overruns() const {
  const std::string_view bytes = window_.bytes();
  return !HasHeader(bytes.substr(size_)) && !CheckRecord(bytes.substr(0, size_)).ok();
}

Status Scanner::MeasureDamage() {
  for (size_ = 1;; ++size_) {
    if (size_ % (1 << 20) == 0) {
      RT_TRY(CheckInterrupt());
      if (window_.offset() == offset_) damage_ = window_.bytes().substr(0, kHeaderSize);
      if (!mapped()) window_.Advance(std::exchange(size_, 0));
    }
    RT_TRY(window_.Widen(size_ + kHeaderSize));
    const std::string_view rest = window_.bytes().substr(size_);
    if (rest.size() < kHeaderSize) {
      size_ += rest.size();
      return {};
    }
    if (StartsRecord(rest)) return {};
  }
}

Status Locate(const Status& fault, const File& file, int64_t number, int64_t offset) {
  return InFile(fault, file,
                {", record ", RecordNumber{number}, " at offset ", ByteOffset{offset}});
}

}  // namespace rowtree::tfrecord
