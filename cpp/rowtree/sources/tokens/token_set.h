// The files of one `read_tokens`, and copying tokens out of them.
#pragma once

#include <unordered_map>

#include "rowtree/data/lineage.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/formats/tokens/token_file.h"

namespace rowtree::tokens {

// Numbers the rows of all its files. Any number of threads may use it.
class TokenSet : public Locator {
 public:
  struct Position {
    const TokenFile* file;
    int64_t row;  // In that file.
  };

  TokenSet(std::vector<TokenFile> files, Layout layout);

  const std::vector<TokenFile>& files() const { return files_; }
  const Layout& layout() const { return layout_; }
  int64_t rows() const { return starts_.back(); }
  Position Find(int64_t row) const;
  Location Locate(const RecordRef& ref) const override;

  // Returns the files of tokens, followed by their indexes.
  Files AllFiles() const;

 private:
  std::vector<TokenFile> files_;
  Layout layout_;
  std::vector<int64_t> starts_ = {0};  // The first row of each file, and then the total.
};

// The bytes of one TokenFile, mapped or downloaded.
struct TokenBytes {
  std::shared_ptr<const Mapping> data;
  std::shared_ptr<const Mapping> index;  // It may be null.

  static Result<TokenBytes> Map(const TokenFile& file);

  std::string_view index_bytes() const { return index ? index->bytes() : std::string_view(); }

  // Writes the tokens in `range`, which is all or a part of the row `at`, as int32.
  Status Copy(TokenSet::Position at, TokenFile::Range range, char* out) const;
  // Fails if a part of the file's mappings could not be read, and so read as zeros.
  Status CheckNoFault(const TokenFile& file) const;
};

// A TokenFetch does the reading of one job, on one thread. It copies each token once, from the
// mapped file to its row, since users may change their rows and a file may shrink under a view.
class TokenFetch {
 public:
  explicit TokenFetch(std::shared_ptr<const TokenSet> set) : set_(std::move(set)) {}

  // Gives it the bytes of a file that it cannot map.
  void Use(const TokenFile* file, TokenBytes bytes) { held_[file] = std::move(bytes); }

  // Appends a row for each id. If `names` is empty, it reads nothing but the index.
  Status Run(std::span<const RowId> ids, const Names& names, const OnError& on_error, Rows* out) &&;

 private:
  Status Decode(const Array<RowId>& ids, const Names& names, Rows* out);
  Result<const TokenBytes*> BytesOf(const TokenFile* file);
  Status CheckIntact() const;

  std::shared_ptr<const TokenSet> set_;
  std::unordered_map<const TokenFile*, TokenBytes> held_;
  Status broken_;  // What was wrong with a file that is no longer held.
};

}  // namespace rowtree::tokens
