#include "rowtree/data/gather.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/lineage.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/object.h"
#include "rowtree/data/row_names.h"

namespace rowtree {
namespace {

// Returns the first row that has an element that is not null, or size() if none does.
int64_t FindNonEmpty(const Column& column) {
  for (int64_t row = 0; row < column.size(); ++row) {
    for (int64_t i = column.start(row); i < column.start(row + 1); ++i) {
      if (!column.IsNullElement(i)) return row;
    }
  }
  return column.size();
}

// Adds the rows of a column that has no elements but nulls, and so fits any dtype.
void AddNulls(const Column& column, ColumnBuilder* out) {
  for (int64_t row = 0; row < column.size(); ++row) {
    if (column.IsNull(row)) {
      out->AddNullRow();
      continue;
    }
    for (int64_t left = column.elements(row); left > 0; --left) out->AddNull();
    out->EndRows(column.shape(row));
  }
}

// Returns the chunk whose column shows most of the type. Objects come first, since they can hold
// the other values. An empty array shows only its rank, and Python's None shows nothing.
const Chunk& FindModel(std::span<const Chunk> chunks, size_t index) {
  return *std::ranges::max_element(chunks, {}, [&](const Chunk& chunk) {
    const Column& column = chunk.columns[index];
    const bool objects = column.dtype() == DType::kObject;
    if (FindNonEmpty(column) < column.size()) return objects ? 3 : 2;
    return objects && AllNull(column) ? 0 : 1;
  });
}

Result<Column> ConcatenateColumn(std::span<const Chunk> chunks, size_t index) {
  const Chunk& first = FindModel(chunks, index);
  const Column& model = first.columns[index];
  ColumnBuilder builder(model.dtype(), model.rank());
  int64_t bytes = 0;
  for (const Chunk& chunk : chunks)
    bytes += std::ssize(chunk.columns[index].bytes(0, chunk.size()));
  builder.ReserveBytes(bytes);
  for (const Chunk& chunk : chunks) {
    const Column& column = chunk.columns[index];
    const int64_t row = FindNonEmpty(column);
    if (column.dtype() == model.dtype() && column.rank() == model.rank()) {
      builder.AddRows(column, 0, column.size());
    } else if (column.rank() == model.rank() ? row == column.size() : AllNull(column)) {
      AddNulls(column, &builder);
    } else if (model.dtype() == DType::kObject && column.rank() >= model.rank()) {
      builder.AddRows(object::FromColumn(column, model.rank()), 0, column.size());
    } else if (column.rank() != model.rank()) {
      return Status::Invalid(NameRow(chunk, 0), " has shape ", ShapeText(column.shape(0)), " and ",
                             NameRow(first, 0), " has shape ", ShapeText(model.shape(0)),
                             ": give them one rank, or cast them to ", "'object'");
    } else {
      return Status::Invalid(NameRow(chunk, row), " is ", column.dtype(), " and earlier rows are ",
                             model.dtype(), ": cast them to one dtype");
    }
  }
  return std::move(builder).Finish();
}

}  // namespace

Column Gatherer::Copy(std::span<const Run> runs, size_t index, int64_t rows) {
  const Column& head = runs[0].table->columns[index];
  const auto has_same_shape = [&](const Run& run) {
    const Column& column = run.table->columns[index];
    return !column.ragged() && !column.nullable() && SameShape(column.shape(0), head.shape(0));
  };
  if (!IsVariable(head.dtype()) && std::ranges::all_of(runs, has_same_shape)) {
    const int64_t row_bytes = std::ssize(head.bytes(0));
    const Array<char> data(rows * row_bytes);
    char* to = data.data();
    for (const Run& run : runs) {
      const char* from = run.table->columns[index].data() + (run.first * row_bytes);
      to = CopyBytes({from, static_cast<size_t>(run.count * row_bytes)}, to);
    }
    return {head.dtype(), rows, Shape(head.shape(0).begin(), head.shape(0).end()), data};
  }

  const auto bytes_of = [index](const Run& run) {
    return run.table->columns[index].bytes(run.first, run.count);
  };
  ColumnBuilder builder(head.dtype(), head.rank());
  int64_t bytes = 0;
  for (const Run& run : runs) bytes += std::ssize(bytes_of(run));
  builder.ReserveBytes(bytes);
  for (size_t i = 0; i < runs.size(); ++i) {
    constexpr size_t kRunsAhead = 4;
    constexpr size_t kBytesAhead = 1024;
    const std::string_view later =
        bytes_of(runs[std::min(i + kRunsAhead, runs.size() - 1)]).substr(0, kBytesAhead);
    for (size_t at = 0; at < later.size(); at += 64) __builtin_prefetch(&later[at]);
    builder.AddRows(runs[i].table->columns[index], runs[i].first, runs[i].count);
  }
  return std::move(builder).Finish();
}

Origins Gatherer::CopyOrigins(std::span<const Run> runs, const Array<RowId>& ids) {
  OriginsBuilder origins;
  origins.Reserve(ids.size());
  for (const RowId* id = ids.data(); const Run& run : runs) {
    for (int64_t row = run.first; row < run.end(); ++row) {
      origins.Add(OriginOf(run.table->origins, row, *id++));
    }
  }
  return std::move(origins).FinishUnmerged();
}

Rows Gatherer::Finish() {
  const Array<RowId> ids = std::exchange(ids_, {}).Finish();
  Rows rows;
  for (auto first = runs_.begin(), last = first; first != runs_.end(); first = last) {
    const Chunk& head = *first->table;
    bool by_id = head.origins.by_id();
    const auto joins = [&](const Chunk& next) {
      if (&next == &head) return !head.skipped_rows;
      if (head.skipped_rows || next.skipped_rows || !SameLayout(next, head)) return false;
      by_id &= next.origins.SharesIds(head.origins);
      return true;
    };
    int64_t count = first->count;
    for (++last; last != runs_.end() && joins(*last->table); ++last) count += last->count;
    Chunk copy{{head.names, {}}, ids.Slice(rows.size(), count), head.skipped_rows, head.hole};
    copy.origins = by_id ? head.origins : CopyOrigins({first, last}, copy.ids);
    for (size_t index = 0; index < head.columns.size(); ++index) {
      copy.columns.push_back(Copy({first, last}, index, count));
    }
    rows.Append(std::move(copy));
  }
  runs_.clear();
  return rows;
}

Result<Chunk> Concatenate(const Rows& rows) {
  const Chunk& first = rows.chunks()[0];
  if (rows.chunks().size() == 1) return first;
  std::vector<Chunk> aligned;
  ArrayBuilder<RowId> ids;
  for (const Chunk& chunk : rows.chunks()) {
    RT_TRY(AlignColumns(first.names, &aligned.emplace_back(chunk)));
    ids.Append(chunk.ids);
  }
  Chunk whole{{first.names, {}}, std::move(ids).Finish()};
  whole.origins = ConcatenatedOrigins(rows.chunks());
  for (size_t index = 0; index < first.columns.size(); ++index) {
    Result<Column> column = ConcatenateColumn(aligned, index);
    RT_TRY(column.status().At("column ", Quote(first.names[index])));
    whole.columns.push_back(std::move(*column));
  }
  return whole;
}

}  // namespace rowtree
