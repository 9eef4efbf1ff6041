// A file of token ids, and where its rows are.
#pragma once

#include <bit>

#include "rowtree/formats/tokens/index.h"
#include "rowtree/io/download.h"

namespace rowtree::tokens {

// What the user says of the files. `length` or `eos` cuts rows, in place of any index.
struct Layout {
  std::optional<DType> dtype = std::nullopt;
  std::optional<int64_t> length = std::nullopt;
  bool drop_remainder = false;
  std::optional<int64_t> eos = std::nullopt;  // Each row ends with this id.
};

// It is immutable once it is open, and holds nothing of an index but its header.
class TokenFile {
 public:
  using Range = Excerpts::Range;

  // Reads the files' headers, and with `layout.eos` all their tokens. `indexes` has one for each
  // file, which is null for a flat file.
  static Result<std::vector<TokenFile>> OpenAll(const Files& files, const Files& indexes,
                                                const Layout& layout);

  const FilePtr& data() const { return data_; }
  const FilePtr& index() const { return index_; }  // It is null unless it says where rows are.
  DType dtype() const { return header_.dtype; }
  // Returns the shift that turns tokens into bytes, which is quicker to undo than a product.
  int log_width() const { return std::countr_zero(static_cast<uint64_t>(ItemSize(dtype()))); }
  int64_t rows() const { return rows_; }
  // Returns the number of tokens in all the rows.
  int64_t tokens() const;

  // Returns the parts of the index that `Find` reads for the rows from `first` up to `end`.
  std::vector<Range> IndexRanges(int64_t first, int64_t end) const;

  // Returns the bytes of `data` that hold a row. `index` has the bytes of that file, if there is
  // one. A row must end where the next starts, so damage to any one entry is noticed.
  Result<Range> Find(std::string_view index, int64_t row) const;
  // Starts to load what `Find` will read.
  void Prefetch(std::string_view index, int64_t row) const {
    if (!index_) return;
    __builtin_prefetch(&index[IndexHeader::LengthAt(row)]);
    __builtin_prefetch(&index[header_.OffsetAt(row)]);
  }

 private:
  TokenFile(FilePtr data, FilePtr index) : data_(std::move(data)), index_(std::move(index)) {}

  // `head` is the start of the index if there is one, and otherwise of the data.
  Status ReadHeader(std::string_view head, const Layout& layout);
  Status CheckLastRow(std::string_view index) const;
  Status FindEnds(int64_t eos);

  FilePtr data_;
  FilePtr index_;
  IndexHeader header_;  // A flat file uses only the dtype.
  int64_t rows_ = 0;
  int64_t start_ = 0;      // Of the tokens in `data_`.
  int64_t row_bytes_ = 0;  // If `length` cuts the rows.
  Array<int64_t> ends_;    // If `eos` does, this is the offset after each.
};

}  // namespace rowtree::tokens
