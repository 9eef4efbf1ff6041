#include "rowtree/formats/json/scanner.h"

#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/formats/json/document.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree::json {
namespace {

std::string_view WithoutMark(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

std::string_view FromFirstWord(std::string_view text) {
  return {std::ranges::find_if_not(text, IsSpace), text.end()};
}

std::string_view ToLastWord(std::string_view text) {
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

Status RowTooLong() {
  return Status::DataError("the row is longer than the limit of ", kMaxRowBytes >> 20,
                           " MiB: write a smaller JSON object on each line");
}

}  // namespace

bool StartsAsArray(std::string_view head) {
  head = FromFirstWord(WithoutMark(head));
  if (!head.starts_with('[')) return false;
  head = FromFirstWord(head.substr(1));
  return head.empty() || head[0] == '{' || head[0] == ']';
}

Result<std::string_view> ValueOf(std::string_view record, bool in_array) {
  // Files that were joined end to end may each have had a mark.
  record = ToLastWord(WithoutMark(record));
  if (in_array && record.ends_with(']')) record = ToLastWord(record.substr(0, record.size() - 1));
  if (in_array && record.ends_with(',')) record.remove_suffix(1);
  if (std::ssize(record) > kMaxRowBytes) return RowTooLong();
  return record;
}

Status Locate(const Status& fault, const File& file, int64_t number, bool in_array) {
  if (!in_array) return lines::Locate(fault, file, number);
  return InFile(fault, file, {", element ", RecordNumber{number + 1}});
}

Result<ArrayScanner> ArrayScanner::Open(FilePtr file, std::optional<Codec> codec,
                                        const lines::Encoding& encoding) {
  if (!codec && !encoding.convert) {
    RT_ASSIGN(ByteWindow window, ByteWindow::Open(*file));
    return ArrayScanner(std::move(file), std::move(window));
  }
  RT_ASSIGN(auto stream, codec ? OpenCompressed(*file, *codec) : file->OpenStream());
  if (encoding.convert) stream = encoding.convert(std::move(stream));
  return ArrayScanner(std::move(file), ByteWindow(std::move(stream)));
}

Status ArrayScanner::Seek(int64_t offset, int64_t number) {
  number_ = number - 1;
  if (number == 0) return {};  // The first element is found by way of the bracket.
  return Locate(window_.SkipTo(offset), *file_, number, /*in_array=*/true);
}

Status ArrayScanner::Next(std::string_view* element) {
  window_.Advance(std::exchange(size_, 0));
  ++number_;
  RT_TRY(Locate(FindElement(), *file_, number_, /*in_array=*/true));
  *element = window_.bytes().substr(0, size_);
  return {};
}

Status ArrayScanner::FindElement() {
  for (bool opened = number_ > 0; !opened;) {
    RT_ASSIGN(const bool more, SkipSpaces());
    if (!more) break;
    opened = window_.bytes()[0] == '[';  // Only a byte order mark may come before it.
    window_.Advance(1);
  }
  RT_ASSIGN(bool more, SkipSpaces());
  if (more && !closed_ && window_.bytes()[0] == ']') {
    closed_ = true;
    window_.Advance(1);
    RT_ASSIGN(more, SkipSpaces());
  }
  if (closed_) {
    if (!more) return {};
    return Status::DataError("more text follows the array: write one array, or else one JSON ",
                             "object on each line");
  }
  while (more) {
    const std::string_view bytes = window_.bytes().substr(0, kMaxRowBytes + 1);
    const size_t size = FindValueEnd(bytes.data(), bytes.data() + bytes.size()) - bytes.data();
    if (size < bytes.size()) {
      closed_ = bytes[size] == ']';
      size_ = size + 1;
      return {};
    }
    if (size > kMaxRowBytes) return RowTooLong();
    RT_ASSIGN(more, Widen());
  }
  return Damaged("the array is cut short");
}

Result<bool> ArrayScanner::SkipSpaces() {
  while (true) {
    window_.Advance(window_.bytes().size() - FromFirstWord(window_.bytes()).size());
    if (!window_.bytes().empty()) return true;
    RT_ASSIGN(const bool more, Widen());
    if (!more) return false;
  }
}

Result<bool> ArrayScanner::Widen() {
  RT_TRY(CheckInterrupt());
  const size_t size = window_.bytes().size();
  if (failure_.ok()) failure_ = window_.Widen(std::min<size_t>(2 * size, kMaxRowBytes) + 1);
  if (window_.bytes().size() > size) return true;
  RT_TRY(failure_);
  return false;
}

Scanner::Scanner(lines::Scanner lines) : form_(std::move(lines)) {
  // A long line of a mapped file takes no memory, so it is left to fail as one bad row.
  if (!mapped()) std::get<lines::Scanner>(form_).LimitLines(kMaxRowBytes + 2, RowTooLong());
}

Status Scanner::Next(std::string_view* record) {
  auto* const lines = std::get_if<lines::Scanner>(&form_);
  if (lines == nullptr) return std::get<ArrayScanner>(form_).Next(record);
  do {
    RT_TRY(lines->Next(record));
  } while (!record->empty() && FromFirstWord(*record).empty());
  return {};
}

}  // namespace rowtree::json
