#include "rowtree/formats/text/delimited.h"

#include "rowtree/base/bytes.h"
#include "rowtree/formats/text/csv_cell.h"
#include "rowtree/formats/text/delimited_marks.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree::delimited {
namespace {

constexpr size_t kNone = std::string_view::npos;

Dialect Unquoted(Dialect dialect) {
  dialect.quoted = false;
  return dialect;
}

// Spaces may stand between a delimiter and the quotes of its cell.
bool IsPadding(char c, const Dialect& dialect) { return c == ' ' && dialect.delimiter != ' '; }

// Any other quote is text, as in 5'11".
bool OpensCell(std::string_view row, size_t quote, const Dialect& dialect) {
  while (quote > 0 && IsPadding(row[quote - 1], dialect)) --quote;
  return quote == 0 || row[quote - 1] == dialect.delimiter;
}

bool StartsWithCellEnd(std::string_view rest, const Dialect& dialect) {
  if (rest.empty() || rest[0] == dialect.delimiter || rest[0] == '\n') return true;
  return rest[0] == '\r' && (dialect.lone_cr || rest.size() == 1 || rest[1] == '\n');
}

struct QuotedCell {
  size_t closing;           // The closing quote, or kNone if there is none.
  size_t end = kNone;       // The first byte after that quote and its padding.
  bool doubled = false;     // The cell holds doubled quotes.
  bool stray_text = false;  // Neither a delimiter nor a line's end is at `end`.
};

// Reads the cell whose opening quote is at `opening`. Nothing else reads quotes.
[[gnu::always_inline]] inline QuotedCell ScanQuoted(std::string_view text, size_t opening,
                                                    const Dialect& dialect) {
  QuotedCell cell{text.find('"', opening + 1)};
  while (cell.closing != kNone && text.substr(cell.closing + 1).starts_with('"')) {
    cell.closing = text.find('"', cell.closing + 2);
    cell.doubled = true;
  }
  if (cell.closing == kNone) return cell;
  cell.end = cell.closing + 1;
  while (cell.end < text.size() && IsPadding(text[cell.end], dialect)) ++cell.end;
  cell.stray_text = !StartsWithCellEnd(text.substr(cell.end), dialect);
  return cell;
}

// Drops the second quote of each pair, in place.
std::string_view Undouble(char* begin, const char* end) {
  char* to = begin;
  for (const char* from = begin; from < end; from += *from == '"' ? 2 : 1) *to++ = *from;
  return {begin, to};
}

struct RowEnd {
  size_t ending = kNone;   // The first byte of the line ending.
  bool in_quotes = false;  // Then the row has no end, and `ending` ends the line of the quote.

  size_t size(std::string_view text) const {
    return ending + (text.substr(ending).starts_with("\r\n") ? 2 : 1);
  }
};

RowEnd SearchRow(std::string_view text, const Dialect& dialect, bool resync) {
  for (size_t at = 0;; ++at) {
    at = FindStop(text, at, dialect);
    if (at == kNone || text[at] != '"') return {at};
    if (!OpensCell(text, at, dialect)) continue;
    const QuotedCell cell = ScanQuoted(text, at, dialect);
    if (cell.closing == kNone || (resync && cell.stray_text)) {
      const size_t ending = FindStop(text.substr(0, cell.closing), at, Unquoted(dialect));
      if (cell.closing == kNone || ending != kNone) return {ending, cell.closing == kNone};
    }
    at = cell.closing;
  }
}

// Taking the quotes for text is offered only where that can work.
Status BadQuotes(const Message& what, const Layout& layout) {
  if (layout.needs_quotes) return Status::DataError(what, ": correct the row's quotes");
  return Status::DataError(what, ": correct the row, or pass ", Argument{"quoted", "False"},
                           " if quotes are plain text");
}

constexpr std::string_view kUnclosed = "a quote is never closed";

bool IsFiller(char c, const Dialect& dialect) {
  return c == dialect.delimiter || c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

size_t CountFiller(std::string_view text, const Dialect& dialect) {
  return std::ranges::find_if_not(text, [&](char c) { return IsFiller(c, dialect); }) -
         text.begin();
}

// Returns whether the cells are as many as the table's, and have numbers where it has them.
bool FitsTable(std::span<const std::string_view> cells, const Layout& layout, bool takes_nulls) {
  return cells.size() == layout.width && std::ranges::all_of(layout.numbers, [&](size_t i) {
           return IsNullCell(cells[i]) ? takes_nulls : IsNumberCell(cells[i]);
         });
}

// Is a quick test, which most rows fail: they have one line, or one that starts with too many
// cells.
bool MayJoinLines(std::string_view row, const Layout& layout) {
  const Dialect plain = Unquoted(layout);
  if (row.size() >= kMarksAtOnce) {
    const auto [delimiters, stops] = FindMarks(row.data(), plain);
    if (stops == 0 && std::cmp_greater_equal(std::popcount(delimiters), layout.width)) return false;
  }
  return row.find('"', FindStop(row, 0, plain)) != kNone;
}

// Advances to the offset `end`, or to the end of the data, and shows `see` the bytes that it
// passes.
Status SkipTo(int64_t end, ByteWindow* window, const auto& see) {
  while (window->offset() < end) {
    RT_TRY(CheckInterrupt());
    RT_TRY(window->Widen(1));
    const std::string_view part = window->bytes().substr(0, end - window->offset());
    if (part.empty()) break;
    see(part);
    window->Advance(part.size());
  }
  return {};
}

}  // namespace

size_t MeasureRow(std::string_view text, const Dialect& dialect, bool whole) {
  const RowEnd end = SearchRow(text, dialect, /*resync=*/true);
  if (end.ending != kNone && (whole || !end.in_quotes)) return end.size(text);
  return whole && !text.empty() ? text.size() : kNone;
}

char* Splitter::Copy(std::string_view text) {
  constexpr size_t kLeastRoom = 80 << 10;
  const size_t size = text.size() + 1;
  if (copies_.empty() || std::cmp_greater(used_ + size + kSlack, copies_.back().size())) {
    copies_.emplace_back(std::max(size + kSlack, kLeastRoom));
    used_ = 0;
  }
  char* const copy = copies_.back().data() + std::exchange(used_, used_ + size);
  *CopyBytes(text, copy) = '\n';  // It stops every search.
  return copy;
}

void Splitter::Clear() {
  if (copies_.size() > 1) copies_.erase(copies_.begin(), copies_.end() - 1);
  used_ = 0;
}

Status Splitter::Split(std::string_view text, const Dialect& dialect) {
  char* const row = Copy(text);
  text = {row, text.size()};
  had_quotes_ = false;
  std::string_view fault;
  size_t count = 0;
  const char* start = row;  // Of the current cell.
  for (const char* at = row;;) {
    if (cells_.size() <= count + kMarksAtOnce) cells_.resize(2 * (count + kMarksAtOnce));
    std::string_view* const cells = cells_.data();
    const auto [delimiters, stops] = FindMarks(at, dialect);
    for (uint64_t ends = delimiters & (stops - 1) & ~stops; ends != 0; ends &= ends - 1) {
      const char* const end = at + std::countr_zero(ends);
      cells[count++] = {std::exchange(start, end + 1), end};
    }
    at += std::countr_zero(stops);
    if (stops == 0) continue;
    if (*at != '"') {
      cells[count++] = {start, at > start && at[-1] == '\r' ? at - 1 : at};
      break;
    }
    const size_t quote = at++ - row;
    if (!OpensCell(text, quote, dialect)) continue;
    const QuotedCell cell = ScanQuoted(text, quote, dialect);
    if (cell.closing == kNone || cell.stray_text) {
      if (fault.empty()) fault = cell.stray_text ? "text follows a closing quote" : kUnclosed;
      if (cell.stray_text) at = row + cell.end;
      continue;
    }
    had_quotes_ = true;
    const char* const closing = row + cell.closing;
    cells[count++] =
        cell.doubled ? Undouble(row + quote + 1, closing) : std::string_view(at, closing);
    if (row[cell.end] != dialect.delimiter) break;
    at = start = row + cell.end + 1;
  }
  count_ = count;
  return fault.empty() ? Status() : Status::DataError(fault);
}

Status Splitter::SplitRow(std::string_view text, const Layout& layout) {
  if (const Status status = Split(text, layout); !status.ok()) {
    return BadQuotes(status.details(), layout);
  }
  if (!had_quotes_) return {};
  if (count_ != layout.width) {
    return LinesAreRows(text, layout) ? BadQuotes("its quotes join cells", layout) : Status();
  }
  // Where quotes surely enclose cells, only numbers are a strong enough sign against them.
  if (layout.trusts_quotes || (layout.needs_quotes && layout.numbers.empty())) return {};
  if (!MayJoinLines(text, layout) || !LinesAreRows(text, layout)) return {};
  const Message as_rows(Argument{"quoted", "False"}, " if they are rows, or ");
  return Status::DataError("quotes join lines that would each be a row: pass ",
                           layout.needs_quotes ? Message() : as_rows, Argument{"quoted", "True"},
                           " if they are one row");
}

bool LinesAreRows(std::string_view row, const Layout& layout) {
  const Dialect plain = Unquoted(layout);
  Splitter splitter;
  int64_t fitting = 0;
  int64_t others = 0;
  for (size_t size = 0; !row.empty(); row.remove_prefix(size)) {
    size = MeasureRow(row, plain, /*whole=*/true);
    if (CountFiller(row.substr(0, size), plain) == size) continue;
    splitter.Clear();
    std::ignore = splitter.Split(row.substr(0, size), plain);  // Only quotes make it fail.
    ++(FitsTable(splitter.cells(), layout, !layout.needs_quotes) ? fitting : others);
    if (others > fitting) return false;
  }
  // A file with stray quotes often has a stray delimiter too.
  return fitting >= 3 * others;
}

// A scan that starts inside a quoted cell takes the closing quote for text, and is in step with the
// rows from the next line on. So the scan starts early, and yet earlier if what it passes does not
// look like rows.
Result<Scanner> Scanner::Open(const FilePtr& file, ByteRange range, const Layout* layout,
                              bool resync) {
  constexpr int64_t kLeastLead = 16 << 10;
  for (int64_t lead = layout->quoted ? std::max(kLeastLead, 4 * layout->longest_row) : 1;;
       lead *= 4) {
    const int64_t from = std::min(std::max(range.begin - lead, layout->start), file->size());
    ByteWindow window = ByteWindow::Open(file, {from, std::max(from, range.end)});
    const bool exact = from == layout->start || !layout->quoted;
    Scanner scanner(std::move(window), layout, resync || !exact);
    RT_ASSIGN(const bool in_step, scanner.Approach(range.begin));
    if (exact || in_step || std::cmp_greater(lead, layout->limit.bytes)) {
      scanner.resync_ = resync;
      scanner.range_ = {scanner.offset(), range.end};
      return scanner;
    }
  }
}

// Moves to the first row that starts at `target` or later. Returns whether half of the way was one
// run of rows that fit the table.
Result<bool> Scanner::Approach(int64_t target) {
  const int64_t half = (target - offset()) / 2;
  int64_t run = -1;  // The first line may be only the end of one, and so starts no run.
  for (Splitter splitter; offset() < target; window_.Advance(std::exchange(size_, 0))) {
    RT_TRY(CheckInterrupt());
    RT_TRY(Measure());
    if (size_ == 0) break;
    if (run > half) continue;
    const std::string_view row = window_.bytes().substr(0, size_);
    splitter.Clear();
    const bool fits =
        CountFiller(row, *layout_) == size_ ||
        (splitter.Split(row, *layout_).ok() && FitsTable(splitter.cells(), *layout_, true));
    run = run >= 0 && fits ? run + std::ssize(row) : 0;
  }
  return run > half;
}

Status Scanner::Next(std::string_view* row) {
  if (offset() < layout_->start) RT_TRY(SkipTo(layout_->start, &window_, [](std::string_view) {}));
  while (true) {
    window_.Advance(std::exchange(size_, 0));
    if (offset() < range_.end) RT_TRY(Measure());
    *row = window_.bytes().substr(0, size_);
    if (row->empty()) return {};
    if (const char c = row->front(); c != '"' && !IsFiller(c, *layout_)) [[likely]] {
      return {};
    }
    RT_ASSIGN(const bool is_row, IsRow());
    *row = window_.bytes().substr(0, size_);
    if (is_row) return {};
    RT_TRY(CheckInterrupt());
  }
}

Status Scanner::Measure() {
  while (true) {
    const std::string_view text = window_.bytes();
    const RowEnd end = SearchRow(text, *layout_, resync_);
    const bool is_all = ended_ || !failure_.ok() || text.size() > layout_->limit.bytes;
    if (end.ending != kNone && (!end.in_quotes || (resync_ && is_all)) &&
        (is_all || text.substr(end.ending) != "\r")) {
      size_ = end.size(text);
      return {};
    }
    if (ended_) {
      size_ = text.size();
      return end.in_quotes && !resync_ ? BadQuotes(kUnclosed, *layout_) : Status();
    }
    RT_TRY(Widen(end.in_quotes));
  }
}

Status Scanner::Widen(bool in_quotes) {
  const size_t size = window_.bytes().size();
  if (size > layout_->limit.bytes) {
    const std::string what = Cat("the row is longer than the limit of ", layout_->limit.text);
    return in_quotes ? BadQuotes(what, *layout_)
                     : Status::DataError(what, ": check the file's format");
  }
  RT_TRY(CheckInterrupt());
  RT_TRY(failure_);
  // Doubling keeps the search of a long row linear.
  failure_ = window_.Widen(std::clamp<size_t>(2 * size, 1, layout_->limit.bytes + 1));
  ended_ = failure_.ok() && window_.bytes().size() == size;
  return {};
}

// Returns whether the measured line is a row, and not blank.
Result<bool> Scanner::IsRow() {
  const Layout& layout = *layout_;
  const std::string_view row = window_.bytes().substr(0, size_);
  if (CountFiller(row, layout) < size_) {
    if (layout.empty_rows != EmptyRows::kNoneEvenQuoted || layout.width == 1) return true;
    Splitter splitter;
    const auto is_blank = [](std::string_view cell) {
      return CountFiller(cell, {}) == cell.size();
    };
    return !splitter.Split(row, layout).ok() || !std::ranges::all_of(splitter.cells(), is_blank);
  }
  if (std::cmp_not_equal(std::ranges::count(row, layout.delimiter) + 1, layout.width)) return false;
  if (layout.empty_rows == EmptyRows::kAll) {
    // Where there are quotes, one empty cell is written as "".
    return !layout.quoted || row.find_first_not_of("\r\n") != kNone;
  }
  if (layout.empty_rows != EmptyRows::kInner || layout.width == 1) return false;
  return DataFollows();
}

// Looks past a run of empty rows, once for the whole run.
Result<bool> Scanner::DataFollows() {
  while (data_ahead_ <= offset()) {
    const size_t filler = CountFiller(window_.bytes(), *layout_);
    if (filler < window_.bytes().size()) {
      data_ahead_ = offset() + static_cast<int64_t>(filler);
    } else if (ended_) {
      data_ahead_ = INT64_MAX;
    } else if (filler > layout_->limit.bytes) {
      return Status::DataError("the empty rows from here on pass the limit of ",
                               layout_->limit.text, ": delete them");
    } else {
      RT_TRY(Widen(false));
    }
  }
  return data_ahead_ != INT64_MAX;
}

Result<int64_t> CountLines(ByteWindow window, const Dialect& dialect, int64_t end) {
  int64_t lines = 0;
  bool after_cr = false;
  RT_TRY(SkipTo(end, &window, [&](std::string_view part) {
    for (const char c : part) {
      lines += c == '\n' && !after_cr ? 1 : 0;
      after_cr = c == '\r' && dialect.lone_cr;
      lines += after_cr ? 1 : 0;
    }
  }));
  return lines;
}

}  // namespace rowtree::delimited
