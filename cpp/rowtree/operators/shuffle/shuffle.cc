#include "rowtree/operators/shuffle/shuffle.h"

#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/engine/plan/order_operation.h"
#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/operators/shuffle/shuffle_buffer.h"

namespace rowtree {
namespace {

// Maps positions through a buffer. Once looking back has cost as much as a table would, it makes
// one.
class BufferMapping {
 public:
  BufferMapping(uint64_t key, int64_t slots, int64_t size)
      : key_(key), slots_(slots), size_(size) {}

  int64_t InputOf(RowId id) {
    constexpr size_t kMostEpochs = 256;
    const BufferOrder order(key_, id.epoch_key);
    const std::scoped_lock lock(mutex_);
    if (epochs_.size() > kMostEpochs) epochs_.clear();
    Epoch& epoch = epochs_[id.epoch_key];
    if (epoch.inputs.empty() && ++epoch.lookups > size_ / slots_) {
      // An endless reader has no more use for the earlier epochs.
      std::erase_if(epochs_, [&](const auto& other) {
        return other.second.lookups >= size_ && other.first != id.epoch_key;
      });
      epoch.inputs = order.Inputs(slots_, size_);
    }
    if (epoch.inputs.empty()) return order.InputOf(id.row, slots_, size_);
    ++epoch.lookups;
    return epoch.inputs[id.row];
  }

 private:
  struct Epoch {
    int64_t lookups = 0;
    std::vector<int64_t> inputs;
  };

  uint64_t key_;
  int64_t slots_;
  int64_t size_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, Epoch> epochs_;
};

class ShuffleOperation : public OrderOperation, public KeepsLengths, public Lanewise {
 public:
  ShuffleOperation(std::optional<int64_t> buffer, Seed seed) : buffer_(buffer), seed_(seed) {}

  std::string Identify() const override {
    const std::string arguments = Cat(buffer_ ? Cat(", ", *buffer_) : "", SeedText(seed_));
    return Cat("shuffle(", arguments.empty() ? "" : arguments.substr(2), ")");
  }

  Traits traits() const override {
    return {.role = Traits::Role::kOrder,
            .buffers = buffer_.has_value(),
            .index = buffer_ ? Traits::Index::kUnused : Traits::Index::kNeeded,
            .seek = buffer_ ? Traits::Seek::kCustom : Traits::Seek::kNone,
            .checkpoints = buffer_.has_value()};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    out->NoteShuffled(seed_);
    if (buffer_) {
      out->LimitAccess(Access::kSlow);
    } else if (out->endless) {
      return Status::Invalid("the input is endless: shuffle before repeat, or give a buffer_size");
    } else if (out->access < Access::kSlow) {
      return Status::Invalid("a full shuffle needs an indexed input, and these rows can only be ",
                             "read in order: shuffle right after reading the files, without ",
                             "method='rows', or call cache() first, or give a buffer_size");
    }
    return {};
  }

  Result<int64_t> Count(const NodePtr& node, const Counting& counting) const override {
    return CountRows(node->input(), counting);
  }

  Result<OperationPtr> InLanes(const NodePtr& /*node*/, int64_t lanes) const override {
    if (!buffer_) return Status::Invalid("it needs all the rows: give it a buffer_size");
    return std::make_shared<ShuffleOperation>(DivideUp(*buffer_, lanes), seed_);
  }

  Result<ReaderPtr> Open(const NodePtr& node, const Context& context, uint64_t epoch_key,
                         int64_t first) const override {
    if (!buffer_) return OpenByNumber(node, context, epoch_key, first);
    const BufferOrder order(node->Key(seed_), EpochKeyToDraw(seed_, epoch_key));
    RT_ASSIGN(const Checkpoint from, context.trail.Start(*node, first, {}));
    const Context below = context.With(context.trail.Input(
        0, OldestInBuffer(order, *buffer_), std::bind_front(OldestInBuffer::Bound, *buffer_)));
    if (first > 0 && node->properties().access >= Access::kSlow) {
      const Result<int64_t> size = CountRows(node->input(), {EffortToSeek(*node, from, first)});
      if (size.ok()) return OpenByFetching(node, order, *size, context, below, {first, epoch_key});
      if (size.status().code() != Status::Code::kUnsupported) return size.status();
    }

    // Read the input again from the oldest row that the buffer held at the checkpoint.
    std::vector<int64_t> held = order.HeldAfter(from.row, from.row > 0 ? *buffer_ : 0);
    const int64_t oldest = held.empty() ? 0 : std::ranges::min(held);
    RT_ASSIGN(ReaderPtr input, OpenReader(node->input(), below, epoch_key, oldest));
    if (!held.empty()) {
      input =
          RefillBuffer(std::move(input), std::move(held), *buffer_ + from.row, context.replayed);
    }
    return ShuffleThroughBuffer(std::move(input), *buffer_, order, from.row, first - from.row,
                                node->input()->properties().references, context);
  }

 private:
  // Works out which rows the buffer held at `start`, and fetches only those.
  Result<ReaderPtr> OpenByFetching(const NodePtr& node, BufferOrder order, int64_t size,
                                   const Context& context, const Context& below,
                                   RowId start) const {
    const auto [first, epoch_key] = start;
    RT_ASSIGN(Fetcher fetch, node->input()->OpenFetcher());
    const int64_t slots = std::min(*buffer_, size);
    const int64_t steps = std::min(first, size - slots);
    std::vector<int64_t> held = order.HeldAfter(steps, slots);
    if (steps == size - slots) {
      std::vector<int64_t> left;
      for (int64_t i = first - steps; i < slots; ++i)
        left.push_back(held[order.SlotToEmpty(i, slots)]);
      return FetchBefore(std::move(fetch), std::move(left), epoch_key, nullptr);
    }
    RT_ASSIGN(ReaderPtr rest, OpenReader(node->input(), below, epoch_key, slots + steps));
    return ShuffleThroughBuffer(
        FetchBefore(std::move(fetch), std::move(held), epoch_key, std::move(rest)), slots, order,
        steps, 0, node->input()->properties().references, context);
  }

  Result<RowMapping> MapRows(const NodePtr& node, int64_t size) const override {
    const uint64_t key = node->Key(seed_);
    if (buffer_.value_or(size) >= size) {
      return [key, size, seed = seed_](RowId id) {
        return RowId{BufferOrder(key, EpochKeyToDraw(seed, id.epoch_key)).SlotToEmpty(id.row, size),
                     id.epoch_key};
      };
    }
    return [mapping = std::make_shared<BufferMapping>(key, *buffer_, size),
            seed = seed_](RowId id) {
      return RowId{mapping->InputOf({id.row, EpochKeyToDraw(seed, id.epoch_key)}), id.epoch_key};
    };
  }

  std::optional<int64_t> buffer_;
  Seed seed_;
};

}  // namespace

Result<NodePtr> Shuffle(NodePtr input, std::optional<int64_t> buffer_size, Seed seed) {
  RT_TRY(CheckAtLeast("shuffle: buffer_size", buffer_size.value_or(1), 1));
  return MakeNode<ShuffleOperation>({std::move(input)}, buffer_size, seed);
}

}  // namespace rowtree
