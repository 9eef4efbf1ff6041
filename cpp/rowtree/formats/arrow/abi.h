// The structs of Arrow's C data and stream interfaces, whose layout its specification fixes.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "rowtree/data/dtype.h"

namespace rowtree::arrow {

struct CSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  CSchema** children;
  CSchema* dictionary;
  void (*release)(CSchema*);
  void* private_data;
};

struct CArray {
  int64_t length;
  int64_t null_count;  // -1 if it is unknown.
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;  // The first is a bit for each value that is not null, or is itself null.
  CArray** children;
  CArray* dictionary;
  void (*release)(CArray*);
  void* private_data;
};

// The calls return 0 or an errno. A released array ends the stream.
struct CStream {
  int (*get_schema)(CStream*, CSchema* out);
  int (*get_next)(CStream*, CArray* out);
  const char* (*get_last_error)(CStream*);
  void (*release)(CStream*);
  void* private_data;
};

inline constexpr int64_t kNullable = 2;  // Of `CSchema::flags`.

// Releases one of the above.
template <typename T>
class Owned {
 public:
  Owned() = default;
  // Moves it out of `*from`, which is left released.
  explicit Owned(T* from) : raw_(*from) { from->release = nullptr; }
  Owned(Owned&& other) noexcept : Owned(&other.raw_) {}
  Owned& operator=(Owned&& other) noexcept {
    Owned taken(std::move(other));
    std::swap(raw_, taken.raw_);
    return *this;
  }
  ~Owned() {
    if (raw_.release != nullptr) raw_.release(&raw_);
  }

  explicit operator bool() const { return raw_.release != nullptr; }
  T* get() { return &raw_; }
  T* operator->() { return &raw_; }
  const T& operator*() const { return raw_; }
  void MoveTo(T* out) { *out = std::exchange(raw_, {}); }

 private:
  T raw_{};
};

// The format of each dtype, in the order of DType. A time zone may follow a colon.
inline constexpr std::array<std::string_view, kNumDTypes> kFormats = {
    "b",   "c",    "s",    "i",    "l",    "C",   "S",   "I",   "L",   "e", "f", "g",
    "tdD", "tss:", "tsm:", "tsu:", "tsn:", "tDs", "tDm", "tDu", "tDn", "u", "z"};

// A key in the metadata of a time: the dtype that it was written from, since Parquet has no
// seconds. Its nulls were NaT, unless kNullTimes follows.
inline constexpr std::string_view kTimeKey = "rowtree.time";
inline constexpr std::string_view kNullTimes = " with nulls";

}  // namespace rowtree::arrow
