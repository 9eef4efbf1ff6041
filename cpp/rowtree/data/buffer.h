// The reference-counted memory that columns are made of.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

namespace rowtree {

// Returns uninitialised memory aligned to 64 bytes. Any thread may allocate or free. Large blocks
// are recycled, which avoids page faults and keeps writes in the cache.
std::shared_ptr<char> Allocate(int64_t bytes);

// Gives malloc's free memory back to the system, unless that was done in the last few seconds.
// Otherwise each thread's arena would keep the most that it ever held.
void TrimHeap();

// A fixed-size array of trivially copyable values. Copies and slices share the memory and keep it
// alive, so a write through one is seen by all. New arrays are uninitialised.
template <typename T>
class Array {
 public:
  Array() = default;
  Array(std::shared_ptr<T> data, int64_t size) : data_(std::move(data)), size_(size) {}
  explicit Array(int64_t size)
      : Array(std::reinterpret_pointer_cast<T>(Allocate(size * int64_t{sizeof(T)})), size) {}

  static Array CopyOf(std::span<const T> values) {
    Array copy(std::ssize(values));
    std::ranges::copy(values, copy.data());
    return copy;
  }

  int64_t size() const { return size_; }
  T* data() const { return data_.get(); }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& operator[](int64_t i) const { return data()[i]; }

  Array<char> AsBytes() const {
    return {std::reinterpret_pointer_cast<char>(data_), size_ * int64_t{sizeof(T)}};
  }
  Array Slice(int64_t first, int64_t count) const { return {{data_, data() + first}, count}; }

 private:
  std::shared_ptr<T> data_;
  int64_t size_ = 0;
};

// Builds an Array by appending. Pointers into it are valid only until it next grows.
template <typename T>
class ArrayBuilder {
 public:
  int64_t size() const { return size_; }
  T* data() const { return storage_.data(); }

  void Reserve(int64_t capacity) {
    if (capacity <= storage_.size()) return;
    Array<T> larger(capacity);
    std::copy_n(storage_.data(), size_, larger.data());
    storage_ = std::move(larger);
  }

  // Returns room for `count` more values, without adding them to the size.
  T* Peek(int64_t count) {
    if (size_ + count > storage_.size()) [[unlikely]] {
      Reserve(std::max({size_ + count, 2 * storage_.size(), int64_t{16}}));
    }
    return data() + size_;
  }
  // Adds `count` uninitialised values, and returns the first.
  T* Extend(int64_t count) {
    T* room = Peek(count);
    size_ += count;
    return room;
  }

  // Like `Extend`, but the result keeps its memory alive even if the builder grows or is destroyed.
  Array<T> ExtendShared(int64_t count) {
    Extend(count);
    return storage_.Slice(size_ - count, count);
  }

  void Append(const T& value) { *Extend(1) = value; }
  // GCC 12 compiles std::copy_n to a memmove, but ranges::copy to a loop.
  void Append(std::span<const T> values) {
    std::copy_n(values.data(), values.size(), Extend(std::ssize(values)));
  }

  Array<T> Finish() && { return data() == nullptr ? Array<T>(0) : storage_.Slice(0, size_); }

 private:
  Array<T> storage_;
  int64_t size_ = 0;
};

}  // namespace rowtree
