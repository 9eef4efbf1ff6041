#include "rowtree/engine/plan/blocks.h"

#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

class EvenRows : public BlockReader {
 public:
  EvenRows(ReaderPtr reader, const Block& block, bool aligned)
      : reader_(std::move(reader)),
        file_(block.file),
        rows_(block.rows.value_or(0)),
        size_(std::max<int64_t>(block.decoded_size, 1)),
        aligned_(aligned) {}

  Status Read(int64_t bytes, Piece* out) override {
    const int64_t start = BytesBefore(done_);
    const __int128_t wanted = __int128_t{start + std::min(bytes, size_ - start)} * rows_;
    auto end = static_cast<int64_t>((wanted + size_ - 1) / size_);
    if (aligned_) {
      const auto unit = static_cast<int64_t>(std::bit_ceil<uint64_t>(end - done_));
      end = std::min((end + unit - 1) / unit * unit, rows_);
    }
    const Status status = ReadRows(end - done_, &out->rows);
    out->count = out->rows.size();
    done_ += out->count;
    out->bytes = BytesBefore(done_) - start;
    out->last = done_ == rows_;
    return status;
  }

 private:
  int64_t BytesBefore(int64_t row) const {
    return row == 0 ? 0 : static_cast<int64_t>(__int128_t{row} * size_ / rows_);
  }

  Status ReadRows(int64_t count, Rows* out) {
    while (out->size() < count) {
      RT_TRY(CheckInterrupt());
      const int64_t before = out->size();
      RT_TRY(reader_->Next(count - before, out));
      if (out->size() > before) continue;
      return Status::DataError("a part that should have ", rows_, " rows has ", done_ + before,
                               ": copy or write the file again")
          .At(file_ ? Message(FileName{file_->path()}) : Message("the source"));
    }
    return {};
  }

  ReaderPtr reader_;
  FilePtr file_;
  int64_t rows_;
  int64_t size_;
  bool aligned_;
  int64_t done_ = 0;
};

class JoinedBlocks : public BlockReader {
 public:
  JoinedBlocks(std::function<Result<BlocksPtr>()> list, RowId first, Purpose purpose)
      : list_(std::move(list)), next_(first), purpose_(purpose) {}

  Status Read(int64_t bytes, Piece* out) override {
    RT_TRY(List());
    while (out->bytes < bytes && !left_.empty()) {
      if (!reader_) {
        RT_ASSIGN(reader_, blocks_->Open(passed_, next_, purpose_));
      }
      Piece piece;
      Status status = reader_->Read(bytes - out->bytes, &piece);
      out->rows.Append(std::move(piece.rows));
      out->count += piece.count;
      out->bytes += piece.bytes;
      next_.row += piece.count;
      RT_TRY(status);
      if (piece.last) EndBlock();
    }
    out->last = left_.empty();
    return {};
  }

  // A block with a count passes exactly its decoded size.
  Result<int64_t> Skip(int64_t bytes) override {
    RT_TRY(List());
    int64_t skipped = 0;
    for (; left_.size() > 1 && left_[0].rows; EndBlock()) {
      const int64_t size = std::max<int64_t>(left_[0].decoded_size, 1);
      if (size > bytes - skipped) break;
      skipped += size;
      next_.row += left_[0].rows.value_or(0);
    }
    return skipped;
  }

 private:
  Status List() {
    if (blocks_) return {};
    RT_ASSIGN(blocks_, list_());
    RT_ASSIGN(left_, blocks_->List());
    return {};
  }

  void EndBlock() {
    reader_.reset();
    left_ = left_.subspan(1);
    ++passed_;
  }

  std::function<Result<BlocksPtr>()> list_;
  RowId next_;
  Purpose purpose_;
  BlocksPtr blocks_;
  size_t passed_ = 0;
  std::span<const Block> left_;
  BlockReaderPtr reader_;
};

}  // namespace

BlockReaderPtr ReadAsOneBlock(std::function<Result<BlocksPtr>()> list, RowId first,
                              Purpose purpose) {
  return std::make_unique<JoinedBlocks>(std::move(list), first, purpose);
}

BlockReaderPtr ReadEvenRows(ReaderPtr reader, const Block& block, bool aligned) {
  return std::make_unique<EvenRows>(std::move(reader), block, aligned);
}

Result<int64_t> Blocks::Count(size_t block) const {
  constexpr int64_t kPieceBytes = 1 << 20;
  RT_ASSIGN(const std::span<const Block> list, List());
  if (list[block].rows) return *list[block].rows;
  RT_ASSIGN(const BlockReaderPtr reader, Open(block, {0, 0}, Purpose::kCount));
  for (int64_t count = 0;;) {
    Piece piece;
    RT_TRY(reader->Read(kPieceBytes, &piece));
    count += piece.count;
    if (piece.last) return count;
  }
}

std::vector<int64_t> FirstRows(std::span<const Block> blocks) {
  std::vector<int64_t> firsts = {0};
  for (const Block& block : blocks) {
    if (!block.rows) return {};
    firsts.push_back(firsts.back() + *block.rows);
  }
  return firsts;
}

}  // namespace rowtree
