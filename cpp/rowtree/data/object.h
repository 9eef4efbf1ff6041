// The encoding of objects: values that nest, such as the messages of a chat.
//
// An object is a string of bytes, so operators move it as they move text. It never reaches a file.
// Each value is a Kind, an 8-byte word and a payload. The word is the number itself for the kinds
// before kBigInt, which have no payload, and is otherwise the payload's size. No bytes at all are
// a null.
#pragma once

#include "rowtree/base/bytes.h"
#include "rowtree/data/column.h"

namespace rowtree::object {

// Whoever writes an object must refuse one that has more levels of lists and dicts.
inline constexpr int kMaxDepth = 64;

enum class Kind : uint8_t {
  kNull,
  kBool,
  kInt,
  kUInt,  // It is above the largest int64.
  kFloat,
  kBigInt,  // The payload is the decimal digits of an integer past 64 bits, and perhaps a minus.
  kStr,
  kBytes,
  kArray,   // A dtype, a rank, the lengths, and numbers or times. Of rank 0, it is a NumPy scalar.
  kList,    // The payload is the items.
  kDict,    // The payload is each key and then its value. A key is a kStr or a kInt.
  kRagged,  // The payload is the values of a ragged batch, and then its offsets.
};

inline constexpr size_t kHeaderBytes = 1 + sizeof(int64_t);

// Reads one value. The bytes must outlive it.
class View {
 public:
  explicit View(std::string_view encoded) : encoded_(encoded) {}

  Kind kind() const { return encoded_.empty() ? Kind::kNull : static_cast<Kind>(encoded_[0]); }
  std::string_view encoded() const { return encoded_; }

  // `T` is int64_t for kBool and kInt, uint64_t for kUInt, and double for kFloat.
  template <typename T>
  T number() const {
    return Load<T>(&encoded_[1]);
  }
  std::string_view payload() const { return encoded_.substr(kHeaderBytes); }
  // Returns a copy of a kArray, as a column of one row.
  Column ToArray() const;

  // A range-based for loop visits the values in the payload of a kList, kDict or kRagged.
  class Iterator {
   public:
    explicit Iterator(const char* at) : at_(at) {}
    View operator*() const { return View({at_, size()}); }
    Iterator& operator++() {
      at_ += size();
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    size_t size() const {
      return kHeaderBytes + (static_cast<Kind>(*at_) < Kind::kBigInt ? 0 : Load<size_t>(at_ + 1));
    }

    const char* at_;
  };
  Iterator begin() const { return Iterator(std::to_address(encoded_.begin() + kHeaderBytes)); }
  Iterator end() const { return Iterator(std::to_address(encoded_.end())); }
  int64_t CountItems() const;

 private:
  std::string_view encoded_;
};

// Encodes one value. To write a list, call `Begin`, add its items, and pass the result to `End`.
class Writer {
 public:
  void AddNull() { AddHeader(Kind::kNull, int64_t{0}); }
  void AddBool(bool flag) { AddHeader(Kind::kBool, int64_t{flag ? 1 : 0}); }
  void AddInt(int64_t number) { AddHeader(Kind::kInt, number); }
  void AddUInt(uint64_t number) {
    AddHeader(std::in_range<int64_t>(number) ? Kind::kInt : Kind::kUInt, number);
  }
  void AddFloat(double number) { AddHeader(Kind::kFloat, number); }
  // `kind` is kStr, kBytes or kBigInt.
  void AddText(Kind kind, std::string_view text) {
    AddHeader(kind, text.size());
    bytes_.Append(text);
  }
  void AddArray(DType dtype, ShapeView shape, std::string_view numbers);
  void Add(View value);
  // Adds one element of a column as a plain value. Only a time stays a kArray.
  void AddElement(const Column& column, int64_t element);
  // Adds the elements from `first` on, as lists within lists of `shape`.
  void AddLists(const Column& column, int64_t first, ShapeView shape);

  // `kind` is kList, kDict or kRagged.
  int64_t Begin(Kind kind) {
    AddHeader(kind, int64_t{0});
    return bytes_.size();
  }
  void End(int64_t begun) { Store(bytes_.data() + begun - sizeof begun, bytes_.size() - begun); }

  // The view is valid until the writer next changes.
  std::string_view encoded() const { return {bytes_.data(), static_cast<size_t>(bytes_.size())}; }
  void Clear() { bytes_.Extend(-bytes_.size()); }

 private:
  void AddHeader(Kind kind, auto word) {
    static_assert(1 + sizeof word == kHeaderBytes);
    char* const header = bytes_.Extend(kHeaderBytes);
    header[0] = static_cast<char>(kind);
    Store(header + 1, word);
  }

  ArrayBuilder<char> bytes_;
};

// Returns the column as objects. It keeps the first `rank` dimensions, and the rest become lists.
Column FromColumn(const Column& column, size_t rank = 0);

}  // namespace rowtree::object
