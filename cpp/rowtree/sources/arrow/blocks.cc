#include "rowtree/sources/arrow/blocks.h"

#include "rowtree/engine/execution/block_readers.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/blocks_by_file.h"
#include "rowtree/sources/arrow/reader.h"

namespace rowtree {
namespace {

constexpr size_t kFilesOfGroup = 256;
// With more files, a shuffle takes each for one block. Saved states depend on this.
constexpr size_t kMostFilesListed = 4096;

}  // namespace

// The blocks of one group of files, or else of all.
class ArrowBlockList::View : public Blocks, public BlocksByFile {
 public:
  View(std::shared_ptr<const ArrowBlockList> list, std::shared_ptr<const ArrowInput> input,
       ListingPtr group, bool shuffled = false)
      : list_(std::move(list)),
        input_(std::move(input)),
        group_(std::move(group)),
        shuffled_(shuffled) {}

  Result<std::span<const Block>> List() const override {
    RT_ASSIGN(const ListingPtr listing, Find());
    return std::span(listing->blocks);
  }

  Result<BlockReaderPtr> Open(size_t number, RowId first, Purpose /*purpose*/) const override {
    RT_ASSIGN(const ListingPtr listing, Find());
    const ArrowBlock& block = listing->details[number];
    auto open = [input = input_, block, shuffled = shuffled_] {
      return input->table->OpenBlock(block, input->columns.TopNames(), shuffled);
    };
    auto reader = std::make_unique<ArrowReader>(input_, std::move(open), first,
                                                OriginsOf(listing, number, first));
    if (block.rows) return ReadEvenRows(std::move(reader), block, /*aligned=*/!shuffled_);
    return BlockReaderPtr(std::move(reader));
  }

  Result<BlocksPtr> Coarser() const override;

  size_t file_count() const override { return list_->table_->traits().files_of_blocks; }
  Result<BlocksPtr> OfFiles(size_t first, size_t end) const override {
    RT_ASSIGN(ListingPtr listing, list_->ListFiles(first, end));
    RT_TRY(listing->failure);
    return std::make_shared<View>(list_, input_, std::move(listing));
  }

 private:
  Result<ListingPtr> Find() const { return group_ ? group_ : list_->ListAll(); }
  Origins OriginsOf(const ListingPtr& listing, size_t block, RowId first) const;

  std::shared_ptr<const ArrowBlockList> list_;
  std::shared_ptr<const ArrowInput> input_;
  ListingPtr group_;
  bool shuffled_;
};

// Each file is one block, whose footer is read only by the ranks that read the file.
class ArrowBlockList::WholeFiles : public Blocks {
 public:
  WholeFiles(std::shared_ptr<const ArrowBlockList> list, std::shared_ptr<const ArrowInput> input)
      : list_(std::move(list)), input_(std::move(input)) {}

  Result<std::span<const Block>> List() const override {
    if (const std::vector<Block>* known = list_->files_.Get()) return std::span(*known);
    RT_ASSIGN(const Files files, list_->table_->FindFiles());
    std::vector<Block> blocks;
    for (const FilePtr& file : files) blocks.push_back({file, 0, file->size(), file->size()});
    return std::span(*list_->files_.Set(std::move(blocks)));
  }

  Result<BlockReaderPtr> Open(size_t file, RowId first, Purpose purpose) const override {
    return ReadAsOneBlock([*this, file] { return BlocksOf(file); }, first, purpose);
  }

  Result<int64_t> Count(size_t file) const override {
    RT_ASSIGN(const BlocksPtr blocks, BlocksOf(file));
    RT_ASSIGN(const std::span<const Block> list, blocks->List());
    int64_t total = 0;
    for (size_t block = 0; block < list.size(); ++block) {
      RT_ASSIGN(const int64_t rows, blocks->Count(block));
      total += rows;
    }
    return total;
  }

 private:
  Result<BlocksPtr> BlocksOf(size_t file) const {
    RT_ASSIGN(ListingPtr listing, list_->ListFiles(file, file + 1));
    RT_TRY(listing->failure);
    return std::make_shared<View>(list_, input_, std::move(listing), /*shuffled=*/true);
  }

  std::shared_ptr<const ArrowBlockList> list_;
  std::shared_ptr<const ArrowInput> input_;
};

Result<BlocksPtr> ArrowBlockList::View::Coarser() const {
  if (group_ || file_count() <= kMostFilesListed) return BlocksPtr();
  return std::make_shared<WholeFiles>(list_, input_);
}

// Locates the rows of a block whose ids do not tell where they are.
class ArrowBlockList::BlockLocator final : public Locator {
 public:
  BlockLocator(View view, ListingPtr listing, size_t block)
      : view_(std::move(view)), listing_(std::move(listing)), block_(block) {}

  Location Locate(const RecordRef& ref) const override {
    const ArrowBlock& block = listing_->details[block_];
    if (block.first_row) return {.file = block.file->path(), .record = ref.row};
    return {.file = block.file->path(), .bytes_to_count = block.offset};
  }

  Result<int64_t> CountRecord(const RecordRef& ref) const override {
    int64_t record = ref.row;
    for (size_t block = block_; !listing_->details[block].first_row;) {
      const Memo<int64_t>& count = listing_->counts[--block];
      if (count.Get() == nullptr) {
        RT_ASSIGN(const int64_t rows, view_.Count(block));
        count.Set(rows);
      }
      record += *count.Get();
    }
    return record;
  }

 private:
  View view_;
  ListingPtr listing_;
  size_t block_;
};

Origins ArrowBlockList::View::OriginsOf(const ListingPtr& listing, size_t block,
                                        RowId first) const {
  if (!listing->firsts.empty() && listing->firsts[block] == first.row) return {listing};
  return {std::make_shared<BlockLocator>(*this, listing, block), 0};
}

class ArrowBlockList::InOrder : public RowReader {
 public:
  InOrder(std::shared_ptr<const ArrowBlockList> list, std::shared_ptr<const ArrowInput> input,
          Context context, uint64_t epoch_key)
      : list_(std::move(list)),
        input_(std::move(input)),
        context_(std::move(context)),
        next_{0, epoch_key} {}

  // Goes as far towards `row` as the checkpoint and the blocks' counts allow, and returns how many
  // rows are left. Each group of files counts as an input.
  Result<int64_t> Seek(const Checkpoint& from, int64_t row) {
    group_ = from.first_input;
    next_.row = from.row - from.inputs[0];
    if (group_ > list_->groups_.size() || next_.row < 0) return DamagedCursor();
    for (; next_.row < row && group_ < list_->groups_.size(); ++group_) {
      RT_ASSIGN(const ListingPtr listing, list_->ListGroup(group_));
      const std::vector<int64_t>& firsts = listing->firsts;
      if (firsts.empty()) {
        RT_TRY(OpenGroup(std::max<int64_t>(from.row - next_.row, 0)));
        break;
      }
      if (next_.row + firsts.back() > row || !listing->failure.ok()) {
        RT_TRY(OpenGroup(row - next_.row));
        break;
      }
      next_.row += firsts.back();
    }
    return row - next_.row;
  }

  Status Next(int64_t max_rows, Rows* out) override {
    while (reader_ || (failure_.ok() && group_ < list_->groups_.size())) {
      if (!reader_) RT_TRY(OpenGroup(0));
      context_.trail.Note({.row = next_.row,
                           .inputs = {next_.row - group_start_},
                           .first_input = static_cast<int64_t>(group_) - 1});
      Rows rows;
      Status status = reader_->Next(max_rows, &rows);
      if (status.ok() && rows.empty()) {
        reader_.reset();
        continue;
      }
      if (group_ == 1) {
        next_.row += rows.size();
      } else {
        NumberFrom(&next_, &rows);  // The ids of each group start at 0.
      }
      out->Append(std::move(rows));
      return status;
    }
    return failure_;
  }

 private:
  Status OpenGroup(int64_t first) {
    RT_ASSIGN(const ListingPtr listing, list_->ListGroup(group_));
    RT_ASSIGN(reader_,
              ReadInOrder(std::make_shared<View>(list_, input_, listing),
                          context_.ForInput(static_cast<int64_t>(group_)), next_.epoch_key, first));
    failure_ = listing->failure;
    group_start_ = std::exchange(next_.row, next_.row + first);
    ++group_;
    return {};
  }

  std::shared_ptr<const ArrowBlockList> list_;
  std::shared_ptr<const ArrowInput> input_;
  Context context_;
  RowId next_;
  size_t group_ = 0;  // The next to open.
  int64_t group_start_ = 0;
  ReaderPtr reader_;
  Status failure_;  // It follows the rows of `reader_`.
};

ArrowBlockList::ArrowBlockList(std::shared_ptr<const ArrowTable> table)
    : table_(std::move(table)),
      groups_((table_->traits().files_of_blocks + kFilesOfGroup - 1) / kFilesOfGroup) {}

BlocksPtr ArrowBlockList::ForShuffle(std::shared_ptr<const ArrowInput> input) const {
  return std::make_shared<View>(shared_from_this(), std::move(input), nullptr, /*shuffled=*/true);
}

Result<ReaderPtr> ArrowBlockList::OpenInOrder(std::shared_ptr<const ArrowInput> input,
                                              const Context& context, uint64_t epoch_key,
                                              int64_t first) const {
  auto reader = std::make_unique<InOrder>(shared_from_this(), std::move(input), context, epoch_key);
  const std::string name =
      Cat(table_->traits().files_of_blocks, " files in groups of ", kFilesOfGroup);
  RT_ASSIGN(const Checkpoint from, context.trail.Start(name, first, {.inputs = {0}}));
  RT_ASSIGN(const int64_t left, reader->Seek(from, first));
  return Replay(std::move(reader), left, context);
}

void ArrowBlockList::Listing::Finish() {
  blocks.assign(details.begin(), details.end());
  firsts = FirstRows(blocks);
  if (firsts.empty()) counts = std::vector<Memo<int64_t>>(blocks.size());
}

Location ArrowBlockList::Listing::Locate(const RecordRef& ref) const {
  const auto first = std::prev(std::ranges::upper_bound(firsts, ref.row));
  const ArrowBlock& block = details[first - firsts.begin()];
  return {.file = block.file->path(), .record = block.first_row.value_or(0) + (ref.row - *first)};
}

Result<ArrowBlockList::ListingPtr> ArrowBlockList::ListFiles(size_t first, size_t end) const {
  auto listing = std::make_shared<Listing>();
  listing->failure = table_->ListBlocks(first, end, &listing->details).At(table_->name());
  if (listing->failure.interrupted()) return listing->failure;
  listing->Finish();
  return listing;
}

Result<ArrowBlockList::ListingPtr> ArrowBlockList::ListGroup(size_t group) const {
  if (const ListingPtr* known = groups_[group].Get()) return *known;
  const size_t first = group * kFilesOfGroup;
  const size_t end = std::min(first + kFilesOfGroup, table_->traits().files_of_blocks);
  RT_ASSIGN(const ListingPtr listing, ListFiles(first, end));
  // A failure is not kept, since a store may do better next time.
  return listing->failure.ok() ? *groups_[group].Set(listing) : listing;
}

Result<ArrowBlockList::ListingPtr> ArrowBlockList::ListAll() const {
  if (const ListingPtr* known = all_.Get()) return *known;
  auto all = std::make_shared<Listing>();
  for (size_t group = 0; group < groups_.size(); ++group) {
    RT_ASSIGN(const ListingPtr listing, ListGroup(group));
    RT_TRY(listing->failure);
    all->details.insert(all->details.end(), listing->details.begin(), listing->details.end());
  }
  all->Finish();
  return *all_.Set(all);
}

}  // namespace rowtree
