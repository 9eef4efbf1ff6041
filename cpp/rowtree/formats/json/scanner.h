// Finding the rows of a JSON file: its lines that are not blank, or the elements of its one array.
#pragma once

#include <variant>

#include "rowtree/formats/text/lines.h"

namespace rowtree::json {

// Returns whether text that starts with `head` is an array of rows. A first line such as [1] is
// only a bad row.
bool StartsAsArray(std::string_view head);

// Returns the JSON value in a record. That may run on to where the next record starts.
Result<std::string_view> ValueOf(std::string_view record, bool in_array);

// Adds the file and the row's place to `fault`. `number` counts lines or elements from 0.
Status Locate(const Status& fault, const File& file, int64_t number, bool in_array);

// Steps through the elements of an array, in bounded memory. It does not check them.
class ArrayScanner {
 public:
  static Result<ArrayScanner> Open(FilePtr file, std::optional<Codec> codec,
                                   const lines::Encoding& encoding);

  // Makes `Next` go on with a row that another scanner of the file has described. Call it first.
  Status Seek(int64_t offset, int64_t number);
  // Sets `*element` to the next one with its comma or bracket, or to an empty view at the end.
  Status Next(std::string_view* element);
  int64_t number() const { return number_; }
  int64_t offset() const { return window_.offset(); }
  bool mapped() const { return window_.mapped(); }

 private:
  ArrayScanner(FilePtr file, ByteWindow window)
      : file_(std::move(file)), window_(std::move(window)) {}

  Status FindElement();
  // Moves to the next byte that is not a space, and returns whether there is one.
  Result<bool> SkipSpaces();
  // Returns whether it could make the window any wider.
  Result<bool> Widen();

  FilePtr file_;
  ByteWindow window_;
  Status failure_;  // The stream's failure is returned after the elements before it.
  int64_t number_ = -1;
  size_t size_ = 0;
  bool closed_ = false;
};

// The scanner of either form, for ScannedFiles. A record's number is that of its line or element.
class Scanner {
 public:
  explicit Scanner(lines::Scanner lines);
  explicit Scanner(ArrayScanner array) : form_(std::move(array)) {}

  Status Seek(int64_t offset, int64_t number) {
    return std::visit([&](auto& form) { return form.Seek(offset, number); }, form_);
  }
  Status Next(std::string_view* record);
  int64_t number() const {
    return std::visit([](const auto& form) { return form.number(); }, form_);
  }
  int64_t offset() const {
    return std::visit([](const auto& form) { return form.offset(); }, form_);
  }
  bool mapped() const {
    return std::visit([](const auto& form) { return form.mapped(); }, form_);
  }
  static int64_t rows() { return 1; }

 private:
  std::variant<lines::Scanner, ArrayScanner> form_;
};

}  // namespace rowtree::json
