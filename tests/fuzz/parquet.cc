// An input is a codec, a dtype, two flags, a count of levels, and the pages of a column of lists.
#include "harness.h"
#include "rowtree/formats/parquet/lists.h"
#include "targets.h"

namespace rowtree::fuzz {

void FuzzParquet(std::string_view input) {
  constexpr std::array<std::optional<Codec>, 4> kCodecs = {std::nullopt, Codec::kSnappy,
                                                           Codec::kDeflate, Codec::kZstd};
  constexpr std::array kDTypes = {DType::kInt8, DType::kUInt16, DType::kFloat32, DType::kInt64};
  Choices choices(input);
  parquet::ListChunk chunk{.codec = kCodecs[choices.UniformInt(kCodecs.size())],
                           .dtype = kDTypes[choices.UniformInt(kDTypes.size())],
                           .levels = choices.UniformInt(256),
                           .lists_optional = choices.Flag(),
                           .values_optional = choices.Flag()};
  const InputFile pages(choices.rest());
  chunk.range.end = pages.file()->size();

  // The lists are the same however many are read at once.
  parquet::ListReader singly(pages.file(), chunk);
  parquet::ListReader in_threes(pages.file(), chunk);
  while (const std::optional<Column> three = in_threes.Read(3)) {
    for (int64_t row = 0; row < 3; ++row) {
      const std::optional<Column> one = singly.Read(1);
      Expect(one && Digest(*one, 0) == Digest(*three, row), "a list changes");
    }
  }
}

}  // namespace rowtree::fuzz
