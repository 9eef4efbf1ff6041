#include "rowtree/operators/lanes/split_block.h"

#include <numeric>

#include "rowtree/data/gather.h"
#include "rowtree/engine/plan/count.h"

namespace rowtree {
namespace {

constexpr int64_t kSharedPieceBytes = 256 << 10;
// Past both of these, a block holds nothing more for its slowest lanes, which then read it again.
constexpr int64_t kMostHeldByRank = 256 << 20;
constexpr size_t kPiecesAlwaysHeld = 16;

int64_t GoldenStride(int64_t weight) {
  int64_t stride = UniformInt(0x9e3779b97f4a7c15, weight);
  while (std::gcd(stride, weight) != 1) ++stride;
  return stride;
}

}  // namespace

class SplitBlock::PartReader : public BlockReader {
 public:
  PartReader(std::shared_ptr<SplitBlock> block, BlockPart part)
      : block_(std::move(block)), part_(part), place_(block_->first_place_) {}

  Status Read(int64_t bytes, Piece* out) override {
    while (out->bytes < bytes && !(own_.empty() && ended_)) {
      if (own_.empty()) RT_TRY(Advance());
      Rows rows = own_.TakeFront(DivideUp(bytes - out->bytes, row_bytes_));
      out->count += rows.size();
      out->bytes += rows.size() * row_bytes_;
      out->rows.Append(std::move(rows));
    }
    out->last = own_.empty() && ended_;
    return out->last ? failure_ : Status();
  }

 private:
  // Keeps the part's rows of the next piece.
  Status Advance() {
    RT_TRY(CheckInterrupt());
    std::optional<HeldPiece> next;
    if (!reader_) RT_TRY(block_->Share(pieces_, &next));
    if (!next) next = ReadAlone();
    ++pieces_;

    const Piece& piece = next->piece;
    Gatherer own;
    for (const Chunk& chunk : piece.rows.chunks()) {
      for (int64_t row = 0; row < chunk.size(); ++row) {
        if (place_ >= part_.begin && place_ < part_.end) own.Add(chunk, row);
        if ((place_ += block_->stride_) >= block_->weight_) place_ -= block_->weight_;
      }
    }
    own_ = own.Finish();
    row_bytes_ = std::max<int64_t>(piece.bytes / std::max<int64_t>(piece.rows.size(), 1), 1);
    failure_ = next->status;
    ended_ = piece.last || !failure_.ok();
    return {};
  }

  HeldPiece ReadAlone() {
    HeldPiece next;
    for (int64_t left = reader_ ? 1 : pieces_ + 1; left > 0; --left) {
      next.status = block_->ReadPiece(&reader_, &(next.piece = {}));
      if (left > 1 && (!next.status.ok() || next.piece.last)) {
        return {{}, next.status.ok() ? Shrunk() : next.status};
      }
    }
    return next;
  }

  static Status Shrunk() {
    return Status::DataError("a source gave fewer rows when a lane read it again: make it give ",
                             "the same rows each time, or call cache()");
  }

  std::shared_ptr<SplitBlock> block_;
  BlockPart part_;
  int64_t place_;  // Of the next piece's first row.
  int64_t pieces_ = 0;
  BlockReaderPtr reader_;  // Set once the lane has fallen too far behind the others.
  Rows own_;
  int64_t row_bytes_ = 1;
  bool ended_ = false;
  Status failure_;
};

SplitBlock::SplitBlock(Opener open, int64_t weight, uint64_t key, int64_t readers, HeldBytes held)
    : open_(std::move(open)),
      weight_(weight),
      stride_(GoldenStride(weight)),
      first_place_(UniformInt(key, weight)),
      readers_(readers),
      held_by_rank_(std::move(held)) {}

SplitBlock::~SplitBlock() {
  while (!held_.empty()) DropFirst();
}

BlockReaderPtr SplitBlock::Open(BlockPart part) {
  return std::make_unique<PartReader>(shared_from_this(), part);
}

Status SplitBlock::ReadPiece(BlockReaderPtr* reader, Piece* out) const {
  if (!*reader) {
    RT_ASSIGN(*reader, open_());
  }
  while (out->rows.empty() && !out->last) {
    RT_TRY(CheckInterrupt());
    RT_TRY((*reader)->Read(kSharedPieceBytes, &(*out = {})));
  }
  return {};
}

Status SplitBlock::Share(int64_t number, std::optional<HeldPiece>* out) {
  return turn_.Run([&]() -> Status {
    if (number < dropped_ || abandoned_) return {};
    if (number == dropped_ + std::ssize(held_)) {
      HeldPiece next;
      next.status = Guarded([&] { return ReadPiece(&reader_, &next.piece); });
      if (next.piece.last || !next.status.ok()) reader_.reset();
      // Only the lane that was reading has been stopped. The others go on alone.
      abandoned_ = next.status.interrupted();
      if (abandoned_) return next.status;
      *held_by_rank_ += next.piece.rows.ByteSize();
      held_.push_back(std::move(next));
    }
    HeldPiece& held = held_[number - dropped_];
    ++held.readers;
    *out = held;
    const auto too_much = [&] {
      return held_.size() > kPiecesAlwaysHeld && *held_by_rank_ > kMostHeldByRank;
    };
    while (!held_.empty() && (held_.front().readers >= readers_ || too_much())) DropFirst();
    return {};
  });
}

void SplitBlock::DropFirst() {
  *held_by_rank_ -= held_.front().piece.rows.ByteSize();
  held_.pop_front();
  ++dropped_;
}

}  // namespace rowtree
