#include "rowtree/core/gather.h"

#include "rowtree/core/column_builder.h"

namespace rowtree {
namespace {

// The first row with any element, or size().
int64_t FindFilled(const Column& column) {
  int64_t row = 0;
  while (row < column.size() && column.elements(row) == 0) ++row;
  return row;
}

Result<Column> ConcatenateColumn(std::span<const Chunk> chunks, size_t place) {
  const auto filled = std::ranges::find_if(
      chunks, [&](const Chunk& chunk) { return chunk.columns[place].elements(0, chunk.size()); });
  const DType dtype = (filled == chunks.end() ? chunks[0] : *filled).columns[place].dtype();
  ColumnBuilder builder(dtype, chunks[0].columns[place].rank());
  int64_t bytes = 0;
  for (const Chunk& chunk : chunks)
    bytes += std::ssize(chunk.columns[place].bytes(0, chunk.size()));
  builder.ReserveBytes(bytes);
  for (const Chunk& chunk : chunks) {
    const Column& column = chunk.columns[place];
    if (column.rank() != builder.rank()) {
      return Status::Invalid("row ", chunk.ids[0].row, " has shape ", ShapeText(column.shape(0)),
                             " and row ", chunks[0].ids[0].row, " has shape ",
                             ShapeText(chunks[0].columns[place].shape(0)), ": give them one rank");
    }
    if (column.dtype() != dtype && column.elements(0, column.size()) > 0) {
      return Status::Invalid("row ", chunk.ids[FindFilled(column)].row, " is ", column.dtype(),
                             " and earlier rows are ", dtype, ": cast them to one dtype");
    }
    builder.AddRows(column, 0, column.size());
  }
  return std::move(builder).Finish();
}

}  // namespace

Chunk Gatherer::Copy(std::span<const Run> runs) {
  const Chunk& model = *runs[0].chunk;
  int64_t rows = 0;
  for (const Run& run : runs) rows += run.count;
  Chunk copy{{model.names, {}}, Array<RowId>(rows)};
  RowId* id = copy.ids.data();
  for (const Run& run : runs) {
    for (int64_t row = run.first; row < run.end(); ++row) *id++ = run.chunk->ids[row];
  }
  for (size_t place = 0; place < model.columns.size(); ++place) {
    ColumnBuilder builder(model.columns[place].dtype(), model.columns[place].rank());
    int64_t bytes = 0;
    for (const Run& run : runs) {
      const std::string_view source = run.chunk->columns[place].bytes(run.first, run.count);
      __builtin_prefetch(source.data());
      bytes += std::ssize(source);
    }
    builder.ReserveBytes(bytes);
    for (const Run& run : runs) builder.AddRows(run.chunk->columns[place], run.first, run.count);
    copy.columns.push_back(std::move(builder).Finish());
  }
  return copy;
}

Rows Gatherer::Finish() {
  Rows rows;
  for (auto first = runs_.begin(); first != runs_.end();) {
    const auto last = std::find_if(first, runs_.end(), [&](const Run& run) {
      return run.chunk != first->chunk && !run.chunk->SameLayout(*first->chunk);
    });
    rows.Append(Copy({first, last}));
    first = last;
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
  for (size_t place = 0; place < first.columns.size(); ++place) {
    Result<Column> column = ConcatenateColumn(aligned, place);
    RT_TRY(column.status().At("column ", Quote(first.names[place])));
    whole.columns.push_back(std::move(*column));
  }
  return whole;
}

}  // namespace rowtree
