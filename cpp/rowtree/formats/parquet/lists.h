// A quick way to decode the commonest column of a training set: lists of numbers without nulls.
//
// pyarrow works out each value's place from its levels one by one, whereas this goes by their runs.
// It explains no failure. The caller then has pyarrow read the column, or say what is wrong with
// it.
#pragma once

#include "rowtree/data/column.h"
#include "rowtree/formats/parquet/pages.h"
#include "rowtree/formats/parquet/runs.h"

namespace rowtree::parquet {

// What the footer says of one column of a row group.
struct ListChunk {
  ByteRange range;
  std::optional<Codec> codec;
  DType dtype = DType::kInt64;  // It is stored in four bytes, unless it has eight.
  int64_t levels = 0;           // There is one for each value, and for each empty list.
  bool lists_optional = true;
  bool values_optional = true;
};

class ListReader {
 public:
  ListReader(FilePtr file, const ListChunk& chunk);

  // Returns the next `rows` lists, or else nothing. It must not be called again after that.
  std::optional<Column> Read(int64_t rows);

 private:
  template <typename T>
  std::optional<Column> ReadAs(int64_t rows);
  template <typename T>
  bool ReadValues(int64_t count, T* out);
  bool ReadLevels();
  bool StartPage();

  ListChunk chunk_;
  ByteWindow window_;
  std::optional<Page> dictionary_;
  Page page_;  // Its count and its values are those that are left.
  Runs repetitions_;
  Runs definitions_;
  Runs indices_;

  // The next levels, from `level_` on. Each is 1 if it goes on with a list, or if it has a value.
  std::vector<char> continues_;
  std::vector<char> has_value_;
  size_t level_ = 0;
};

}  // namespace rowtree::parquet
