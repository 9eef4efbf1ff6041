#include "rowtree/data/lineage.h"

namespace rowtree {
namespace {

using LineageKind = Lineage::Kind;

template <typename Derived, typename... Args>
Origins MakeOrigins(Args&&... args) {
  return {std::make_shared<const Derived>(std::forward<Args>(args)...), 0};
}

bool IsKind(const LineagePtr& lineage, LineageKind kind) {
  return lineage && lineage->kind() == kind;
}

class MemoryLocator final : public Locator {
 public:
  Location Locate(const RecordRef& ref) const override { return {.record = ref.row}; }
};

// It is made before any thread or fork, and has no owner whose count threads would contend for.
const Lineage* const memory_locator = new MemoryLocator;

class PinnedLineage final : public Lineage {
 public:
  PinnedLineage(Origins by_id, Array<RowId> ids) : by_id_(std::move(by_id)), ids_(std::move(ids)) {}

  RowOrigin Resolve(const LineagePtr& /*self*/, int64_t row) const override {
    return OriginOf(by_id_, row, ids_[row]);
  }

 private:
  Origins by_id_;
  Array<RowId> ids_;
};

class SelectedLineage final : public Lineage {
 public:
  SelectedLineage(Origins all, Array<int64_t> rows)
      : all_(std::move(all)), rows_(std::move(rows)) {}

  RowOrigin Resolve(const LineagePtr& /*self*/, int64_t row) const override {
    return OriginOf(all_, rows_[row]);
  }

 private:
  Origins all_;
  Array<int64_t> rows_;
};

class ConcatenatedLineage final : public Lineage {
 public:
  explicit ConcatenatedLineage(std::span<const Chunk> chunks) {
    parts_.reserve(chunks.size());
    for (int64_t first = 0; const Chunk& chunk : chunks) {
      parts_.push_back({first, chunk.origins, chunk.origins.by_id() ? chunk.ids : Array<RowId>()});
      first += chunk.size();
    }
  }

  RowOrigin Resolve(const LineagePtr& /*self*/, int64_t row) const override {
    const Part& part = *std::prev(std::ranges::upper_bound(parts_, row, {}, &Part::first));
    row -= part.first;
    return OriginOf(part.origins, row, part.origins.by_id() ? part.ids[row] : RowId());
  }

 private:
  struct Part {
    int64_t first;
    Origins origins;
    Array<RowId> ids;  // Only if the origins depend on them.
  };

  std::vector<Part> parts_;
};

class ZippedLineage final : public Lineage {
 public:
  explicit ZippedLineage(std::vector<Origins> sides) : sides_(std::move(sides)) {}

  bool Split(int64_t row, std::vector<RowOrigin>* parts) const override {
    for (const Origins& side : sides_) parts->push_back(OriginOf(side, row));
    return true;
  }

 private:
  std::vector<Origins> sides_;
};

class MergedLineage final : public Lineage {
 public:
  MergedLineage(Origins pieces, Array<int64_t> ends)
      : pieces_(std::move(pieces)), ends_(std::move(ends)) {}

  bool Split(int64_t row, std::vector<RowOrigin>* parts) const override {
    for (int64_t i = row == 0 ? 0 : ends_[row - 1]; i < ends_[row]; ++i) {
      parts->push_back(OriginOf(pieces_, i));
    }
    return false;
  }

 private:
  Origins pieces_;
  Array<int64_t> ends_;
};

class BatchedLineage final : public Lineage {
 public:
  BatchedLineage(Origins rows, int64_t size)
      : Lineage(Kind::kBatches), rows_(std::move(rows)), size_(size) {}

  // Returns null if `lineage` is of another class.
  static const BatchedLineage* Of(const LineagePtr& lineage) {
    return IsKind(lineage, Kind::kBatches) ? static_cast<const BatchedLineage*>(lineage.get())
                                           : nullptr;
  }

  int64_t size() const { return size_; }
  Origins RowsFrom(int64_t batch) const { return rows_.From(batch * size_); }
  RowOrigin RowOf(int64_t batch, int64_t i) const { return OriginOf(rows_, (batch * size_) + i); }

  bool Split(int64_t row, std::vector<RowOrigin>* parts) const override {
    for (int64_t i = 0; i < size_; ++i) parts->push_back(RowOf(row, i));
    return false;
  }

 private:
  Origins rows_;
  int64_t size_;
};

// Returns the sides of a zipped row, and nothing for another row.
std::vector<RowOrigin> SidesOf(const RowOrigin& origin) {
  const LineagePtr& lineage = *origin.lineage;
  std::vector<RowOrigin> sides;
  if (IsKind(lineage, LineageKind::kOther) && !lineage->Split(origin.ref.row, &sides)) return {};
  return sides;
}

// Returns how many rows were batched to make this one, or 0 if it is no batch.
int64_t BatchSizeOf(const RowOrigin& origin) {
  if (const BatchedLineage* batches = BatchedLineage::Of(*origin.lineage)) return batches->size();
  for (const RowOrigin& side : SidesOf(origin)) {
    if (const int64_t size = BatchSizeOf(side)) return size;
  }
  return 0;
}

// Appends the origins of item `i` of a row that has `size` items. If a function has changed the
// size of a batch, any of its rows may be in the item. The result is then false.
bool FindItem(const RowOrigin& origin, int64_t i, int64_t size, std::vector<RowOrigin>* out) {
  const BatchedLineage* batches = BatchedLineage::Of(*origin.lineage);
  if (batches != nullptr && batches->size() == size) {
    out->push_back(batches->RowOf(origin.ref.row, i));
    return true;
  }
  const std::vector<RowOrigin> sides = SidesOf(origin);
  if (sides.empty()) out->push_back(origin);
  bool exact = batches == nullptr;
  for (const RowOrigin& side : sides) exact &= FindItem(side, i, size, out);
  return exact;
}

class UnbatchedLineage final : public Lineage {
 public:
  UnbatchedLineage(Origins batches, std::vector<int64_t> ends)
      : batches_(std::move(batches)), ends_(std::move(ends)) {}

  RowOrigin Resolve(const LineagePtr& self, int64_t row) const override {
    const auto [batch, i, size] = Find(row);
    if (IsKind(*batch.lineage, Kind::kRecords)) return batch;
    const BatchedLineage* batches = BatchedLineage::Of(*batch.lineage);
    if (batches != nullptr && batches->size() == size) return batches->RowOf(batch.ref.row, i);
    return {&self, {row}};
  }

  bool Split(int64_t row, std::vector<RowOrigin>* parts) const override {
    const auto [batch, i, size] = Find(row);
    return FindItem(batch, i, size, parts);
  }

 private:
  struct Item {
    RowOrigin batch;
    int64_t index;
    int64_t batch_size;
  };

  Item Find(int64_t row) const {
    const auto end = std::ranges::upper_bound(ends_, row);
    const int64_t first = end == ends_.begin() ? 0 : *std::prev(end);
    return {OriginOf(batches_, end - ends_.begin()), row - first, *end - first};
  }

  Origins batches_;
  std::vector<int64_t> ends_;
};

}  // namespace

Origins InMemory() { return {LineagePtr(LineagePtr(), memory_locator)}; }

Origins PinnedOrigins(const Chunk& chunk) {
  if (!chunk.origins.lineage || !chunk.origins.by_id()) return chunk.origins;
  return MakeOrigins<PinnedLineage>(chunk.origins, chunk.ids);
}

void SetOrigins(const Origins& origins, Rows* rows, size_t first_chunk) {
  for (int64_t first = 0; Chunk& chunk : rows->chunks().subspan(first_chunk)) {
    chunk.origins = origins.From(first);
    first += chunk.size();
  }
}

Origins ConcatenatedOrigins(std::span<const Chunk> chunks) {
  if (chunks.empty()) return {};
  const auto follows = [&](const Chunk& chunk) {
    return chunk.origins.SharesIds(chunks[0].origins);
  };
  if (std::ranges::all_of(chunks.subspan(1), follows)) return chunks[0].origins;
  return MakeOrigins<ConcatenatedLineage>(chunks);
}

Origins NumberedOrigins(std::span<const Chunk> chunks) {
  // A zip of one side changes no answer, and spares each copy of a row the search for its chunk.
  return {std::make_shared<ZippedLineage>(std::vector{MakeOrigins<ConcatenatedLineage>(chunks)})};
}

Origins ZippedOrigins(std::span<const Chunk> chunks) {
  std::vector<Origins> sides;
  sides.reserve(chunks.size());
  for (const Chunk& chunk : chunks) sides.push_back(PinnedOrigins(chunk));
  return MakeOrigins<ZippedLineage>(std::move(sides));
}

Origins BatchedOrigins(const Chunk& rows, int64_t size) {
  return MakeOrigins<BatchedLineage>(PinnedOrigins(rows), size);
}

Origins UnbatchedOrigins(const Chunk& batches, std::vector<int64_t> ends) {
  const Origins& origins = batches.origins;
  // An item has its row's number in its id.
  if (!origins.lineage || (origins.by_id() && IsKind(origins.lineage, LineageKind::kRecords))) {
    return origins;
  }
  const BatchedLineage* batched = BatchedLineage::Of(origins.lineage);
  for (int64_t i = 0; batched != nullptr && i < std::ssize(ends); ++i) {
    if (ends[i] != (i + 1) * batched->size()) batched = nullptr;
  }
  if (batched != nullptr) return batched->RowsFrom(origins.first);
  return MakeOrigins<UnbatchedLineage>(PinnedOrigins(batches), std::move(ends));
}

Origins SelectedOrigins(Origins all, Array<int64_t> rows) {
  return MakeOrigins<SelectedLineage>(std::move(all), std::move(rows));
}

OriginsOfInput::OriginsOfInput(const Rows& input) {
  const auto known = [](const Chunk& chunk) { return !!chunk.origins.lineage; };
  if (std::ranges::none_of(input.chunks(), known)) return;
  input_.reserve(input.chunks().size());
  for (const Chunk& chunk : input.chunks()) {
    input_.emplace_back(Chunk{{}, chunk.ids}).origins = chunk.origins;
  }
}

void OriginsOfInput::GiveTo(Rows* made, size_t first_chunk) const {
  auto front = input_.begin();
  int64_t passed = 0;  // Of the rows of `front`.
  for (Chunk& chunk : made->chunks().subspan(first_chunk)) {
    if (front == input_.end()) return;
    auto back = front;
    int64_t end = passed + chunk.size();
    for (; end > back->size() && back + 1 != input_.end(); ++back) end -= back->size();
    if (!chunk.origins.lineage) chunk.origins = ConcatenatedOrigins({front, back + 1}).From(passed);
    const bool spent = end >= back->size();
    front = spent ? back + 1 : back;
    passed = spent ? 0 : end;
  }
}

class OriginsBuilder::List final : public Lineage {
 public:
  List(Array<Entry> entries, std::vector<LineagePtr> lineages)
      : entries_(std::move(entries)), lineages_(std::move(lineages)) {}

  RowOrigin Resolve(const LineagePtr& /*self*/, int64_t row) const override {
    const Entry& entry = entries_[row];
    return {&lineages_[entry.lineage], {entry.row, entry.offset, entry.file}};
  }

 private:
  Array<Entry> entries_;
  std::vector<LineagePtr> lineages_;
};

Origins OriginsBuilder::FinishUnmerged() && {
  return MakeOrigins<List>(std::move(entries_).Finish(), std::move(lineages_));
}

Origins OriginsBuilder::Finish() {
  if (ends_.size() == 0) return {};
  const int64_t added = entries_.size();
  Array<int64_t> ends = std::move(ends_).Finish();
  Origins pieces = std::exchange(*this, {}).FinishUnmerged();
  for (int64_t i = ends[ends.size() - 1]; i < added; ++i) Add(OriginOf(pieces, i));
  return MakeOrigins<MergedLineage>(std::move(pieces), std::move(ends));
}

void FindRecords(const RowOrigin& origin, std::vector<TracedRecord>* out) {
  const LineagePtr& lineage = *origin.lineage;
  if (!lineage) return;
  if (lineage->kind() == LineageKind::kRecords) {
    return out->push_back({std::static_pointer_cast<const Locator>(lineage), origin.ref});
  }
  std::vector<RowOrigin> parts;
  lineage->Split(origin.ref.row, &parts);
  for (const RowOrigin& part : parts) FindRecords(part, out);
}

std::vector<std::vector<TracedRecord>> TraceBatch(const RowOrigin& batch) {
  const int64_t size = std::max<int64_t>(BatchSizeOf(batch), 1);
  std::vector<std::vector<TracedRecord>> rows(size);
  for (int64_t i = 0; i < size; ++i) {
    std::vector<RowOrigin> parts;
    FindItem(batch, i, size, &parts);
    for (const RowOrigin& part : parts) FindRecords(part, &rows[i]);
  }
  return rows;
}

}  // namespace rowtree
