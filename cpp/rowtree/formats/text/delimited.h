// Tables as lines of text, with a delimiter between the cells. A Scanner finds the rows, and a
// Splitter cuts each into its cells.
#pragma once

#include <vector>

#include "rowtree/formats/byte_window.h"

namespace rowtree::delimited {

struct Dialect {
  char delimiter = '\t';
  bool quoted = false;   // A cell may stand in double quotes, with those inside it doubled.
  bool lone_cr = false;  // A line may end in "\r", as well as in "\n" or "\r\n".
};

// Says which lines of empty cells are rows. One that has too few or too many cells never is.
enum class EmptyRows : uint8_t {
  kAll,
  kInner,           // Not those that end the file, where a spreadsheet leaves them.
  kNone,            // Only those that have quotes, as in `"",""`.
  kNoneEvenQuoted,  // Only `""` in a table of one column.
};

struct RowLimit {
  size_t bytes = 256 << 20;
  std::string_view text = "268435456 bytes";
};

// How one file holds its table.
struct Layout : Dialect {
  int64_t start = 0;  // The offset of the first row.
  size_t width = 0;   // The cells in a row.
  EmptyRows empty_rows = EmptyRows::kInner;
  RowLimit limit = {};

  // The rest is what the first rows show. It tells rows from the lines of a quoted cell.
  std::vector<size_t> numbers = {};  // These cells hold numbers.
  int64_t longest_row = 0;
  bool needs_quotes = false;  // Its quotes surely enclose cells, and are not plain text.
  bool trusts_quotes = true;  // If false, a row is refused if each of its lines could be a row.
};

// Returns the size of the first row of `text` with its line ending, or npos if it does not end. A
// quote that encloses no whole cell takes in no more than its own line. So does one that is still
// open, if `text` is `whole`.
size_t MeasureRow(std::string_view text, const Dialect& dialect, bool whole);

// Cuts rows into cells.
class Splitter {
 public:
  // Splits the row at the start of `text`. If its quotes are wrong it fails, and the cells are
  // those that taking the wrong quotes for text gives.
  Status Split(std::string_view text, const Dialect& dialect);
  // Does the same, and also refuses a row that stray quotes may have made of several. The errors
  // name the remedy.
  Status SplitRow(std::string_view text, const Layout& layout);

  // Returns the cells of the last row, without their quotes. Their bytes stay valid until `Clear`,
  // and `kSlack` more bytes may be read after each.
  std::span<const std::string_view> cells() const { return {cells_.data(), count_}; }
  void Clear();

  static constexpr size_t kSlack = 64;

 private:
  char* Copy(std::string_view text);

  std::vector<std::string_view> cells_;
  size_t count_ = 0;
  bool had_quotes_ = false;  // Some cell of the last row was quoted.
  std::vector<Array<char>> copies_;
  size_t used_ = 0;  // Of the last of the copies.
};

// Reads the rows of a file, from first to last.
class Scanner {
 public:
  // `layout` must outlive it. With `resync`, bad quotes are treated as in `MeasureRow`.
  Scanner(ByteWindow window, const Layout* layout, bool resync)
      : window_(std::move(window)), layout_(layout), resync_(resync) {}

  // Returns a scanner of the rows that start in `range` of a plain file. If cells may be quoted,
  // the first row is a guess, which the caller must check with `found`.
  static Result<Scanner> Open(const FilePtr& file, ByteRange range, const Layout* layout,
                              bool resync);

  // Makes `Next` go on with a row at which another scanner of the file has been. Call it first.
  Status Seek(int64_t offset) { return window_.SkipTo(offset); }
  // Sets `*row` to the next row with its line ending, or to an empty view at the end. The view is
  // valid until the next call.
  Status Next(std::string_view* row);
  // Returns the offset of the row that `Next` last returned or failed at, or of the end.
  int64_t offset() const { return window_.offset(); }
  const Array<char>& memory() const { return window_.memory(); }
  // After the last row of a range, returns where the scan began and where it stopped.
  ByteRange found() const { return {range_.begin, offset()}; }

 private:
  Result<bool> Approach(int64_t target);
  Status Measure();
  Status Widen(bool in_quotes);
  Result<bool> IsRow();
  Result<bool> DataFollows();

  ByteWindow window_;
  const Layout* layout_;
  bool resync_;
  ByteRange range_ = {0, INT64_MAX};
  size_t size_ = 0;         // Of the row at the start of the window.
  int64_t data_ahead_ = 0;  // The offset of what followed the last run of empty rows.
  bool ended_ = false;      // The window holds all that is left.
  Status failure_;          // The stream's failure is returned after the rows before it.
};

// Returns whether each line of `row` would be a row of the table, if quotes were plain text.
bool LinesAreRows(std::string_view row, const Layout& layout);

// Counts the lines that end between the window's offset and `end`.
Result<int64_t> CountLines(ByteWindow window, const Dialect& dialect, int64_t end);

}  // namespace rowtree::delimited
