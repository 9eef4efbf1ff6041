#include "rowtree/data/chunk.h"

#include "rowtree/data/row_names.h"

namespace rowtree {

Array<RowId> ConsecutiveIds(RowId first, int64_t count) {
  const Array<RowId> ids(count);
  for (int64_t i = 0; i < count; ++i) ids[i] = {first.row + i, first.epoch_key};
  return ids;
}

Chunk Chunk::Slice(int64_t first, int64_t count) const {
  Chunk slice{{names, {}}, ids.Slice(first, count), skipped_rows, hole, origins.From(first)};
  slice.columns.reserve(columns.size());
  for (const Column& column : columns) slice.columns.push_back(column.Slice(first, count));
  return slice;
}

Result<Chunk> Chunk::SelectColumns(const std::optional<Names>& wanted) const {
  if (!wanted || hole) return *this;
  RT_ASSIGN(Table<Column> selected, Select(*wanted));
  return Chunk{std::move(selected), ids, skipped_rows, hole, origins};
}

bool SameLayout(const Table<Column>& a, const Table<Column>& b) {
  const auto alike = [](const Column& x, const Column& y) {
    return x.dtype() == y.dtype() && x.rank() == y.rank();
  };
  return a.names == b.names && std::ranges::equal(a.columns, b.columns, alike);
}

Status AlignColumns(const Names& names, Chunk* chunk) {
  if (chunk->names == names || chunk->hole) return {};
  Result<Chunk> aligned = chunk->SelectColumns(names);
  if (!aligned.ok() || names.size() != chunk->names.size()) {
    return Status::Invalid(NameRow(*chunk, 0), " has the columns ", NamesText(chunk->names.list()),
                           " and earlier rows have ", NamesText(names.list()),
                           ": give every row the same columns");
  }
  *chunk = std::move(*aligned);
  return {};
}

int64_t Rows::ByteSize() const {
  int64_t bytes = size_ * int64_t{sizeof(RowId)};
  for (const Chunk& chunk : chunks()) {
    for (const Column& column : chunk.columns) bytes += column.ByteSize();
  }
  return bytes;
}

void Rows::Append(Chunk chunk) {
  if (chunk.size() == 0) return;
  size_ += chunk.size();
  chunks_.push_back(std::move(chunk));
}

void Rows::Append(Rows rows) {
  if (empty()) {
    *this = std::move(rows);
    return;
  }
  for (Chunk& chunk : rows.chunks()) Append(std::move(chunk));
}

Rows Rows::TakeFront(int64_t count) {
  if (count >= size_) return std::exchange(*this, {});
  Rows front;
  while (front.size() < count) {
    Chunk& next = chunks_[first_];
    const int64_t wanted = count - front.size();
    if (next.size() <= wanted) {
      front.Append(std::move(next));
      ++first_;
    } else {
      front.Append(next.Slice(0, wanted));
      next = next.Slice(wanted, next.size() - wanted);
    }
  }
  size_ -= count;
  if (first_ > chunks_.size() / 2) {
    chunks_.erase(chunks_.begin(),
                  chunks_.begin() + static_cast<ptrdiff_t>(std::exchange(first_, 0)));
  }
  return front;
}

}  // namespace rowtree
