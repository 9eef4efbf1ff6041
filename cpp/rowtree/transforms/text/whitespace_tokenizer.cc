// Splitting at white space, 64 bytes at a time: a mask marks the bytes of words, and each run of
// bits is copied out.
#include <array>

#include "rowtree/base/byte_vector.h"
#include "rowtree/transforms/text/text.h"

namespace rowtree::transforms {
namespace {

constexpr int64_t kBlock = kMaskBytes;
constexpr int64_t kStride = kVectorBytes;

// Returns the length of the character at `at` if it is non-ASCII white space, or else 0.
int WideSpaceBytes(const char* at) {
  const auto byte = [&](int i) { return static_cast<uint8_t>(at[i]); };
  if (byte(0) == 0xc2) return byte(1) == 0x85 || byte(1) == 0xa0 ? 2 : 0;
  const int code = ((byte(0) & 0x0f) << 12) | ((byte(1) & 0x3f) << 6) | (byte(2) & 0x3f);
  const bool space = code == 0x1680 || (code >= 0x2000 && code <= 0x200a) || code == 0x2028 ||
                     code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x3000;
  return space ? 3 : 0;
}

// Returns a mask of the block's white space. `*spill` carries the bits of a character that crosses
// from one block into the next.
uint64_t SpacesOf(const char* block, uint64_t* spill) {
  const uint64_t ascii =
      MaskOf(block, [](ByteVector b) { return (b - 0x09 <= 4) | (b - 0x1c <= 4); });
  if (MaskOf(block, [](ByteVector b) { return b > 0x7f; }) == 0) return ascii;
  __uint128_t wide = *spill;
  uint64_t leads = MaskOf(block, [](ByteVector b) { return (b == 0xc2) | (b - 0xe1 <= 2); });
  for (; leads != 0; leads &= leads - 1) {
    const int at = std::countr_zero(leads);
    if (const int bytes = WideSpaceBytes(block + at)) wide |= __uint128_t{(1U << bytes) - 1} << at;
  }
  *spill = static_cast<uint64_t>(wide >> kBlock);
  return ascii | static_cast<uint64_t>(wide);
}

// Gathers the words of texts that lie within `all`.
class Splitter {
 public:
  explicit Splitter(std::string_view all)
      : readable_end_(all.data() + all.size()), data_(std::ssize(all) + kBlock) {
    starts_.Reserve((std::ssize(all) / 4) + kBlock);
    starts_.Append(0);
  }

  // Adds the words of `text`, and returns how many there are.
  [[gnu::noinline]] int64_t Add(std::string_view text) {
    const int64_t before = starts_.size();
    uint64_t spill = 0;
    uint64_t words = 0;
    const char* const end = text.data() + text.size();
    for (int64_t left = std::ssize(text); left > 0; left -= kBlock) {
      const char* block = Readable(end - left);
      const bool in_word = words >> (kBlock - 1) != 0;
      words = ~SpacesOf(block, &spill) & (~uint64_t{0} >> std::max<int64_t>(kBlock - left, 0));
      AddWords(block, words, in_word && (words & 1) != 0);
    }
    return starts_.size() - before;
  }

  // One row for each word.
  Column Finish() && { return {DType::kStr, std::move(data_), std::move(starts_).Finish()}; }

 private:
  // Returns `block`, or near the end of the input a copy from which two blocks can safely be read.
  const char* Readable(const char* block) {
    if (readable_end_ - block >= std::ssize(last_block_)) [[likely]] {
      return block;
    }
    CopyBytes({block, readable_end_}, last_block_.data());
    return last_block_.data();
  }

  // A word is copied with what follows it, since a copy of fixed size is far cheaper.
  void AddWords(const char* block, uint64_t words, bool continues) {
    int64_t* const room = starts_.Peek(kBlock / 2);
    int64_t size = room[-1];
    int64_t* ends = continues ? room - 1 : room;
    char* const data = data_.data();
    const auto copy_each = [&](auto stride) {
      uint64_t firsts = words & ~(words << 1);
      for (uint64_t lasts = words & ~(words >> 1); lasts != 0; lasts &= lasts - 1) {
        const uint32_t first = __builtin_ctzll(firsts);
        std::memcpy(data + size, block + first, stride);
        size += __builtin_ctzll(lasts) + 1 - first;
        *ends++ = size;
        firsts &= firsts - 1;
      }
    };
    uint64_t long_runs = words;
#pragma GCC unroll 4
    for (int shift = 1; shift < kStride; shift *= 2) long_runs &= long_runs >> shift;
    if (long_runs == 0) {
      copy_each(std::integral_constant<size_t, kStride>());
    } else {
      copy_each(std::integral_constant<size_t, kBlock>());
    }
    starts_.Extend(ends - room);
  }

  const char* readable_end_;
  std::array<char, 2 * kBlock> last_block_{};
  Array<char> data_;
  ArrayBuilder<int64_t> starts_;
};

class WhitespaceTransform : public Transform {
 public:
  std::string Identify() const override { return "WhitespaceTokenizer()"; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(CheckOneStr(input.dtype, input.shape.size()));
    return ValueType{DType::kStr, {kVaries}};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    *out = {};
    RT_TRY(CheckOneStr(input.dtype(), input.rank()));
    const int64_t rows = input.size();
    Splitter splitter(input.bytes(0, rows));
    Array<int64_t> lengths(rows);
    for (int64_t row = 0; row < rows; ++row) lengths[row] = splitter.Add(input.bytes(row));
    *out = std::move(splitter).Finish().Reshaped(rows, 1, std::move(lengths));
    return {};
  }
};

}  // namespace

Result<TransformPtr> WhitespaceTokenizer() { return std::make_shared<WhitespaceTransform>(); }

}  // namespace rowtree::transforms
