#include "rowtree/sources/arrow/blocks.h"

#include "rowtree/engine/execution/block_readers.h"
#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/optimizer/row_numbers.h"
#include "rowtree/engine/plan/blocks_by_file.h"
#include "rowtree/sources/arrow/reader.h"

namespace rowtree {
namespace {

constexpr size_t kFilesOfGroup = 256;

// Returns what precedes the number of one of the block's rows in a message.
Message LabelOf(const ArrowBlock& block) {
  const FileName file{block.file->path()};
  return block.first_row ? Message(file, ", row")
                         : Message(file, ", block ", block.number, ", row");
}

}  // namespace

// The blocks of one group of files, or else of all.
class ArrowBlockList::View : public Blocks, public BlocksByFile {
 public:
  View(std::shared_ptr<const ArrowBlockList> list, std::shared_ptr<const ArrowInput> input,
       ListingPtr group = nullptr, int64_t first_row = 0)
      : list_(std::move(list)),
        input_(std::move(input)),
        group_(std::move(group)),
        first_row_(first_row) {}

  Result<std::span<const Block>> List() const override {
    RT_ASSIGN(const ListingPtr listing, Find());
    return std::span(listing->blocks);
  }

  Result<BlockReaderPtr> Open(size_t number, RowId first, Purpose /*purpose*/) const override {
    RT_ASSIGN(const ListingPtr listing, Find());
    const ArrowBlock& block = listing->details[number];
    auto open = [input = input_, block, shuffled = !group_] {
      return input->table->OpenBlock(block, input->columns.TopNames(), shuffled);
    };
    auto reader = std::make_unique<ArrowReader>(input_, std::move(open), first);
    if (block.rows) return ReadEvenRows(std::move(reader), block, /*aligned=*/!!group_);
    return BlockReaderPtr(std::move(reader));
  }

  void NoteStart(size_t number, int64_t row) const override {
    if (BlockRow::Unpack(row)) return;
    const ArrowBlock& block = (*Find())->details[number];
    list_->starts_.Note(first_row_ + row, LabelOf(block), block.first_row.value_or(0));
  }

  size_t file_count() const override { return list_->table_->traits().files_of_blocks; }
  Result<BlocksPtr> OfFiles(size_t first, size_t end) const override {
    RT_ASSIGN(ListingPtr listing, list_->ListFiles(first, end));
    RT_TRY(listing->failure);
    return std::make_shared<View>(list_, input_, std::move(listing));
  }

 private:
  Result<ListingPtr> Find() const { return group_ ? group_ : list_->ListAll(); }

  std::shared_ptr<const ArrowBlockList> list_;
  std::shared_ptr<const ArrowInput> input_;
  ListingPtr group_;
  int64_t first_row_;
};

class ArrowBlockList::InOrder : public RowReader {
 public:
  InOrder(std::shared_ptr<const ArrowBlockList> list, std::shared_ptr<const ArrowInput> input,
          Context context, uint64_t epoch_key)
      : list_(std::move(list)),
        input_(std::move(input)),
        context_(std::move(context)),
        next_{0, epoch_key} {}

  // Goes as far towards `row` as the blocks' counts allow, and returns how many rows are left.
  Result<int64_t> Seek(int64_t row) {
    for (; next_.row < row && group_ < list_->groups_.size(); ++group_) {
      RT_ASSIGN(const ListingPtr listing, list_->ListGroup(group_));
      const std::vector<int64_t> firsts = FirstRows(listing->blocks);
      if (firsts.empty()) break;
      if (next_.row + firsts.back() > row || !listing->failure.ok()) {
        RT_TRY(OpenGroup(row - next_.row));
        return 0;
      }
      next_.row += firsts.back();
    }
    return row - next_.row;
  }

  Status Next(int64_t max_rows, Rows* out) override {
    while (reader_ || (failure_.ok() && group_ < list_->groups_.size())) {
      if (!reader_) RT_TRY(OpenGroup(0));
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
    RT_ASSIGN(reader_, ReadInOrder(std::make_shared<View>(list_, input_, listing, next_.row),
                                   context_, next_.epoch_key, first));
    failure_ = listing->failure;
    next_.row += first;
    ++group_;
    return {};
  }

  std::shared_ptr<const ArrowBlockList> list_;
  std::shared_ptr<const ArrowInput> input_;
  Context context_;
  RowId next_;
  size_t group_ = 0;  // The next to open.
  ReaderPtr reader_;
  Status failure_;  // It follows the rows of `reader_`.
};

ArrowBlockList::ArrowBlockList(std::shared_ptr<const ArrowTable> table)
    : table_(std::move(table)),
      groups_((table_->traits().files_of_blocks + kFilesOfGroup - 1) / kFilesOfGroup) {}

BlocksPtr ArrowBlockList::ForShuffle(std::shared_ptr<const ArrowInput> input) const {
  return std::make_shared<View>(shared_from_this(), std::move(input));
}

Result<ReaderPtr> ArrowBlockList::OpenInOrder(std::shared_ptr<const ArrowInput> input,
                                              const Context& context, uint64_t epoch_key,
                                              int64_t first) const {
  auto reader = std::make_unique<InOrder>(shared_from_this(), std::move(input), context, epoch_key);
  RT_ASSIGN(const int64_t left, reader->Seek(first));
  return Replay(std::move(reader), left, context);
}

RowLocation ArrowBlockList::Locate(int64_t row) const {
  const std::optional<BlockRow> packed = BlockRow::Unpack(row);
  const ListingPtr* const all = all_.Get();
  if (!packed || all == nullptr) return starts_.Locate(row);
  const ArrowBlock& block = (*all)->details[packed->block];
  return {Message(LabelOf(block), " ", RecordNumber{block.first_row.value_or(0) + packed->row})};
}

Result<ArrowBlockList::ListingPtr> ArrowBlockList::ListFiles(size_t first, size_t end) const {
  auto listing = std::make_shared<Listing>();
  listing->failure = table_->ListBlocks(first, end, &listing->details).At(table_->name());
  if (listing->failure.interrupted()) return listing->failure;
  listing->blocks.assign(listing->details.begin(), listing->details.end());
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
  all->blocks.assign(all->details.begin(), all->details.end());
  return *all_.Set(all);
}

}  // namespace rowtree
