// Parquet's hybrid of run lengths and bit packing, which holds levels and a dictionary's indices.
#pragma once

#include <algorithm>

#include "rowtree/base/bytes.h"
#include "rowtree/formats/tfrecord/varint.h"

namespace rowtree::parquet {

class Runs {
 public:
  static constexpr int kMostWidth = 32;
  // This many bytes after the runs must be readable.
  static constexpr size_t kSlack = 8;

  Runs() = default;
  // Each number has `width` bits.
  Runs(std::string_view bytes, int width) : rest_(bytes), width_(width) {}

  // Writes `map(number)` for each of the next `count` numbers, and returns false if there are
  // fewer.
  template <typename T>
  bool Read(int64_t count, T* out, auto map) {
    const uint64_t width = width_;
    const uint64_t mask = (uint64_t{1} << width) - 1;
    for (int64_t some = 0; count > 0; count -= some, left_ -= some, out += some) {
      if (left_ == 0 && !StartRun()) return false;
      some = std::min(count, left_);
      if (packed_ == nullptr) {
        std::fill_n(out, some, map(repeated_));
        continue;
      }
      const char* const packed = packed_;
      uint64_t bit = bit_;
      for (int64_t i = 0; i < some; ++i, bit += width) {
        out[i] = map((Load<uint64_t>(packed + (bit / 8)) >> (bit % 8)) & mask);
      }
      bit_ = bit;
    }
    return true;
  }

 private:
  // A run starts with a varint. If that is odd, the rest of it counts groups of eight packed
  // numbers. Otherwise it counts the repeats of one number, which follows in whole bytes.
  bool StartRun() {
    const char* const end = rest_.data() + rest_.size();
    uint64_t header = 0;
    const char* const data = ReadVarint(rest_.data(), end, &header);
    if (data == nullptr || header < 2 || header > UINT32_MAX) return false;
    const auto count = static_cast<int64_t>(header / 2);
    const bool is_packed = header % 2 == 1;
    const int64_t size = is_packed ? count * width_ : (width_ + 7) / 8;
    if (size > end - data) return false;
    rest_ = {data + size, end};
    packed_ = is_packed ? data : nullptr;
    left_ = is_packed ? 8 * count : count;
    bit_ = 0;
    if (!is_packed) repeated_ = Load<uint64_t>(data) & ((uint64_t{1} << (8 * size)) - 1);
    return is_packed || repeated_ >> width_ == 0;
  }

  std::string_view rest_;
  int width_ = 0;
  int64_t left_ = 0;              // In this run.
  const char* packed_ = nullptr;  // It is null in a run of repeats.
  uint64_t bit_ = 0;
  uint64_t repeated_ = 0;
};

}  // namespace rowtree::parquet
