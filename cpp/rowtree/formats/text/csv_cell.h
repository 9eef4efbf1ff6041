// The cells of a CSV file: numbers, bools and times as people type them.
#pragma once

#include <span>

#include "rowtree/data/column.h"

namespace rowtree {

struct CellForm {
  DType dtype = DType::kStr;
  char decimal = '.';
  // Whether the user gave the dtype. A guessed one refuses a cell that it would change, such as
  // 007.
  bool stated = false;
};

// Whether the cell stands for no value, in a column that is not text: "", "NA", "null" and such.
bool IsNullCell(std::string_view cell);

// Whether the cell is a number, with either decimal mark.
bool IsNumberCell(std::string_view cell);

// Writes one number or time of `form.dtype`. The error names the `types` that would take the cell.
Status ParseCell(std::string_view cell, const CellForm& form, std::string_view column, char* out);

// Returns the first of bool, int64 and float64 that holds every cell that is not null, or else str.
DType GuessDType(std::span<const std::string_view> cells, char decimal);

// Makes a column of cells, a run of them at a time.
class CsvDecoder {
 public:
  // It takes `rows` cells at most. Empty text is null only if `empty_is_null`.
  CsvDecoder(std::string_view name, CellForm form, bool empty_is_null, int64_t rows);

  // Adds the cells before the first bad one. It may read 16 bytes past the end of a cell.
  Status Add(std::span<const std::string_view> cells, char decimal);
  int64_t size() const { return size_; }
  Column Finish() &&;

 private:
  Status AddTexts(std::span<const std::string_view> cells);
  template <typename T>
  Status AddNumbers(std::span<const std::string_view> cells);
  Status AddAny(std::string_view cell);

  std::string_view name_;
  CellForm form_;
  bool empty_is_null_;
  int64_t size_ = 0;
  Array<char> numbers_;
  ArrayBuilder<char> text_;
  Array<int64_t> text_starts_;
  Array<char> nulls_;
};

}  // namespace rowtree
