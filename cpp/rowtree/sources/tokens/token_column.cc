#include "rowtree/sources/tokens/token_column.h"

#include "rowtree/formats/corruption.h"
#include "rowtree/io/touched_files.h"

namespace rowtree::tokens {
namespace {

class TokenColumn : public StoredColumn {
 public:
  TokenColumn(std::shared_ptr<const TokenSet> set, std::vector<TokenBytes> bytes, Files pairs)
      : set_(std::move(set)), bytes_(std::move(bytes)), touched_(std::move(pairs)) {}

  DType dtype() const override { return DType::kInt32; }
  Origins origins() const override { return {set_}; }

  int64_t Length(int64_t row) const override {
    const TokenSet::Position at = set_->Find(row);
    const Result<TokenFile::Range> range = at.file->Find(bytes_[Number(at)].index_bytes(), at.row);
    return range.ok() ? range->size >> at.file->log_width() : 0;
  }

  void PrefetchLength(int64_t row) const override {
    const TokenSet::Position at = set_->Find(row);
    at.file->Prefetch(bytes_[Number(at)].index_bytes(), at.row);
  }

  void PrefetchElements(int64_t row) const override {
    constexpr int64_t kBytesAhead = 1024;  // The processor follows on from there by itself.
    const TokenSet::Position at = set_->Find(row);
    const TokenBytes& bytes = bytes_[Number(at)];
    const Result<TokenFile::Range> range = at.file->Find(bytes.index_bytes(), at.row);
    for (int64_t i = 0; range.ok() && i < std::min(range->size, kBytesAhead); i += 64) {
      __builtin_prefetch(&bytes.data->bytes()[range->offset + i]);
    }
  }

  // It counts the tokens of damaged rows too, since finding those would mean reading every index.
  int64_t TotalLength() const override {
    int64_t total = 0;
    for (const TokenFile& file : set_->files()) total += file.tokens();
    return total;
  }

  Status Read(int64_t row, int64_t first, int64_t count, ColumnBuilder* out) const override {
    const TokenSet::Position at = set_->Find(row);
    const size_t number = Number(at);
    RT_ASSIGN(const TokenFile::Range whole, at.file->Find(bytes_[number].index_bytes(), at.row));
    const int shift = at.file->log_width();
    if ((first + count) << shift > whole.size) {
      return InFile(Damaged("it changed while it was read"), *at.file->data());
    }
    RT_TRY(bytes_[number].Copy(at, {whole.offset + (first << shift), count << shift},
                               out->AddNumbers(count)));
    touched_.Touch(2 * number);
    touched_.Touch((2 * number) + 1);
    return bytes_[number].CheckNoFault(*at.file);
  }

  Status CheckUnchanged() const override { return touched_.CheckUnchanged(); }

 private:
  size_t Number(TokenSet::Position at) const { return at.file - set_->files().data(); }

  std::shared_ptr<const TokenSet> set_;
  std::vector<TokenBytes> bytes_;
  TouchedFiles touched_;  // Each file is followed by its index.
};

}  // namespace

Result<StoredColumnPtr> OpenTokenColumn(std::shared_ptr<const TokenSet> set) {
  std::vector<TokenBytes> bytes;
  Files pairs;
  for (const TokenFile& file : set->files()) {
    RT_ASSIGN(bytes.emplace_back(), TokenBytes::Map(file));
    pairs.insert(pairs.end(), {file.data(), file.index()});
  }
  return std::make_shared<TokenColumn>(std::move(set), std::move(bytes), std::move(pairs));
}

}  // namespace rowtree::tokens
