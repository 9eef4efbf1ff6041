#include "rowtree/formats/text/lines.h"

#include <array>

#include "rowtree/base/bytes.h"
#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree::lines {
namespace {

constexpr size_t kSlab = 16 << 10;
constexpr size_t kBlock = 64;
constexpr size_t kMostOnTrust = 64 << 20;

// It looks at the next byte too.
bool EndsLine(const char* at) { return (at[0] == '\n') | ((at[0] == '\r') & (at[1] != '\n')); }

// A bit for each byte that ends a line. The compiler makes vectors of this on any processor.
uint64_t EndsInBlock(const char* block) {
  std::array<char, kBlock> flags;
#pragma GCC unroll 4
  for (size_t i = 0; i < kBlock; ++i) flags[i] = EndsLine(block + i);
  constexpr uint64_t kGatherBits = 0x0102040810204080;
  uint64_t bits = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < kBlock; i += 8) bits |= Load<uint64_t>(&flags[i]) * kGatherBits >> 56 << i;
  return bits;
}

// Notes the offset after each line ending, and returns their count. It may write one more.
size_t EndsInSlab(std::string_view slab, uint16_t* ends) {
  constexpr size_t kBytesAhead = 2048;
  size_t count = 0;
  size_t at = 0;
  for (; at + kBlock <= slab.size(); at += kBlock) {
    __builtin_prefetch(&slab[at] + kBytesAhead);
    uint64_t bits = EndsInBlock(&slab[at]);
    do {  // No branch asks whether there is any, since it could not be predicted.
      ends[count] = at + std::countr_zero(bits | (uint64_t{1} << 63)) + 1;
      count += bits != 0 ? 1 : 0;
      bits &= bits - 1;
    } while (bits != 0);
  }
  for (; at < slab.size(); ++at) {
    if (EndsLine(&slab[at])) ends[count++] = at + 1;
  }
  return count;
}

size_t LengthOfLine(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find('\n'));
  return std::min(bytes.find('\r'), bytes.size());
}

// Moves past the next line ending, or gives up at `end` or beyond.
Status PassLineEnding(ByteWindow* window, int64_t end) {
  while (window->offset() < end) {
    RT_TRY(window->Widen(2));
    const std::string_view bytes = window->bytes();
    if (const size_t length = LengthOfLine(bytes); length > 0) {
      window->Advance(length);
      continue;
    }
    window->Advance(bytes.starts_with("\r\n") ? 2 : std::min<size_t>(bytes.size(), 1));
    break;
  }
  return {};
}

}  // namespace

Result<Scanner> Scanner::Open(FilePtr file, std::optional<Codec> codec, const Encoding& encoding) {
  if (!codec && !encoding.convert && !file->remote()) {
    RT_ASSIGN(ByteWindow window, ByteWindow::Open(*file));
    return Scanner(std::move(file), std::move(window));
  }
  Opener open = [file, codec, convert = encoding.convert]() -> Result<ByteWindow> {
    RT_ASSIGN(auto stream, codec ? OpenCompressed(*file, *codec) : file->OpenStream());
    return ByteWindow(convert ? convert(std::move(stream)) : std::move(stream));
  };
  RT_ASSIGN(ByteWindow window, open());
  return Scanner(std::move(file), std::move(window), std::move(open));
}

Result<Scanner> Scanner::Open(FilePtr file, ByteRange range) {
  // The byte before the range tells whether a line starts with it.
  ByteWindow window = ByteWindow::Open(file, {std::max<int64_t>(range.begin - 1, 0), range.end});
  if (range.begin > 0) RT_TRY(PassLineEnding(&window, range.end));
  Opener open = [file, rest = ByteRange{window.offset(), file->size()}]() -> Result<ByteWindow> {
    return ByteWindow::Open(file, rest);
  };
  Scanner scanner(std::move(file), std::move(window), std::move(open));
  scanner.end_ = range.end;
  return scanner;
}

Scanner::Scanner(FilePtr file, ByteWindow window, Opener open)
    : file_(std::move(file)), window_(std::move(window)), open_(std::move(open)), ends_(kSlab + 1) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (offset() == 0) {
    failure_ = window_.Widen(kByteOrderMark.size());
    if (window_.bytes().starts_with(kByteOrderMark)) window_.Advance(kByteOrderMark.size());
  }
  searched_ = offset();
}

Status Scanner::Seek(int64_t offset, int64_t number) {
  RT_TRY(Locate(window_.SkipTo(offset), *file_, number));
  searched_ = window_.offset();
  number_ = number - 1;
  return {};
}

Status Scanner::FindEnds() {
  for (next_ = found_ = 0; found_ == 0;) {
    RT_TRY(CheckInterrupt());
    slab_ = searched_;
    const size_t from = slab_ - offset();
    const bool suspect = from > kMostOnTrust && !mapped();
    RT_ASSIGN(const int64_t length, suspect ? Scout() : slab_ - offset());
    if (length > longest_) return Locate(too_long_, *file_, number_);
    if (failure_.ok()) failure_ = window_.Widen(from + 2);
    const std::string_view rest = window_.bytes().substr(from);
    if (rest.size() >= 2) {
      const std::string_view slab = rest.substr(0, std::min(kSlab, rest.size() - 1));
      found_ = EndsInSlab(slab, ends_.data());
      searched_ += std::ssize(slab);
      continue;
    }
    if (rest != "\n") RT_TRY(Locate(failure_, *file_, number_));
    // Lost pages read as one long line.
    if (mapped()) RT_TRY(file_->CheckUnchanged());
    ends_[found_++] = rest.size();
    searched_ += std::ssize(rest);
  }
  return {};
}

Result<int64_t> Scanner::Scout() {
  if (!scout_) {
    RT_ASSIGN(scout_, open_());
  }
  while (scout_->offset() - offset() <= longest_) {
    const Status status = scout_->Widen(1);
    if (status.interrupted()) return status;
    const std::string_view bytes = scout_->bytes();
    const int64_t behind = std::min<int64_t>(slab_ - scout_->offset(), std::ssize(bytes));
    const size_t step = behind > 0 ? behind : LengthOfLine(bytes);
    if (step == 0) break;  // Any damage is left for the first pass to meet.
    scout_->Advance(step);
    RT_TRY(CheckInterrupt());
  }
  return std::max(scout_->offset(), slab_) - offset();
}

Status Locate(const Status& fault, const File& file, int64_t number) {
  return InFile(fault, file, {", line ", RecordNumber{number + 1}});
}

}  // namespace rowtree::lines
