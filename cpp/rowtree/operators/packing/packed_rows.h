// Laying pieces of sequences side by side in rows of one length.
#pragma once

#include "rowtree/data/column_builder.h"
#include "rowtree/data/lineage.h"
#include "rowtree/transforms/transform.h"

namespace rowtree {

// The label that a loss leaves out, as torch's cross entropy does.
inline constexpr int64_t kIgnoredLabel = -100;

// What a packed row holds.
struct PackedLayout {
  Names inputs;
  Names outputs;  // The inputs, and then `segment_ids` and `positions` unless neither is used.
  int64_t length;
  std::vector<TransformPtr> pads;  // One for each input, which pads it to `length`.
  std::optional<size_t> labels;    // In this input, each piece begins with kIgnoredLabel.

  // Fails unless this input can be packed if it has this type.
  Status CheckType(size_t input, DType dtype, ShapeView shape) const;
  // Returns the error for a row in which this input is not as long as the first.
  Status OtherLength(size_t input, int64_t own, int64_t first) const;
};

class PackedRows {
 public:
  // `layout` must outlive it.
  explicit PackedRows(const PackedLayout* layout) : layout_(*layout) {}

  // Sets the dtypes of the inputs, and makes room for so many rows.
  void Begin(std::span<const DType> dtypes, int64_t rows = 0);

  // Returns how many rows are full, and how many elements fit in the next.
  int64_t size() const { return columns_.empty() ? 0 : columns_[0].size(); }
  int64_t room() const { return layout_.length - filled_; }
  bool mid_row() const { return filled_ > 0; }
  int64_t ByteSize() const;

  // Adds `count` elements from `first` of the row `id`. There must be room for them.
  // `copy(input, first, count, ColumnBuilder*)` adds the elements, and returns a Status.
  Status Add(RowId id, const RowOrigin& origin, int64_t first, int64_t count, const auto& copy) {
    for (size_t input = 0; input < layout_.inputs.size(); ++input) {
      const int64_t masked = layout_.labels == input ? 1 : 0;
      if (masked > 0) AddIgnoredLabel(&columns_[input]);
      RT_TRY(copy(input, first + masked, count - masked, &columns_[input]));
    }
    if (filled_ == 0) ids_.Append(id.Child(first));
    origins_.Add(origin);
    EndPiece(count);
    return {};
  }

  // Returns the length of a row of a chunk that has just the inputs, if that row can be packed.
  // The first row that has elements sets the dtypes.
  Result<int64_t> Admit(const Chunk& chunk, int64_t row);
  // As Add, for a row that was admitted.
  void AddFrom(const Chunk& chunk, int64_t row, int64_t first, int64_t count);

  // Fills the rest of a row that has been begun.
  Status Pad();

  // Takes the full rows.
  Rows Take();

 private:
  static void AddIgnoredLabel(ColumnBuilder* labels);
  Status Check(const Chunk& chunk, int64_t row) const;
  void EndPiece(int64_t count);
  void EndRow();

  const PackedLayout& layout_;
  std::vector<ColumnBuilder> columns_;  // None until the dtypes are known.
  std::vector<Column> paddings_;        // A whole row of each input's, once one is needed.
  ArrayBuilder<RowId> ids_;
  OriginsBuilder origins_;
  int64_t filled_ = 0;  // Elements in the row that is being filled.
  int32_t pieces_ = 0;
};

}  // namespace rowtree
