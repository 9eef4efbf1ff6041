#include "rowtree/transforms/image/vision.h"

#include <gtest/gtest.h>

#include "rowtree/base/crc32c.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/formats/image/exif.h"
#include "rowtree/io/file.h"
#include "rowtree/transforms/image/augment.h"
#include "rowtree/transforms/image/blend.h"

namespace rowtree::vision {
namespace {

std::vector<uint8_t> Noise(int64_t size, uint64_t key) {
  std::vector<uint8_t> bytes(size);
  for (uint8_t& byte : bytes) byte = key = DeriveKey(key, 0);
  return bytes;
}

std::string Sample(const std::string& name) {
  return *ReadHead(**FindLocalFile(ROWTREE_SAMPLES "/images/" + name), SIZE_MAX);
}

TEST(Blend, VectorsEqualTheScalarCode) {
  for (int64_t count = 1; count < 100; ++count) {
    std::vector<int32_t> weights(1 + (count % 5));
    for (size_t i = 0; i < weights.size(); ++i) {
      weights[i] =
          (UniformInt(DeriveKey(count, i), 3 << kWeightBits) / 2 - (1 << (kWeightBits - 2))) /
          std::ssize(weights);
    }
    const std::vector<uint8_t> lines = Noise(count * std::ssize(weights), count);
    std::vector<uint8_t> plain(count);
    std::vector<uint8_t> best(count);
    BlendBytesAt(Simd::kScalar)(lines.data(), count, weights, plain.data(), count);
    BlendBytesAt(BestSimd())(lines.data(), count, weights, best.data(), count);
    EXPECT_EQ(best, plain) << count;
  }
}

TEST(Blend, Transposes) {
  for (const int64_t rows : {1, 15, 16, 17, 40}) {
    for (const int64_t columns : {1, 15, 16, 33}) {
      const std::vector<uint8_t> from = Noise(rows * columns, rows);
      std::vector<uint8_t> to(from.size());
      Transpose(from.data(), columns, rows, columns, to.data(), rows);
      for (int64_t i = 0; i < rows * columns; ++i) {
        ASSERT_EQ(to[(i % columns * rows) + (i / columns)], from[i]);
      }
    }
  }
}

// Mostly for the sanitizers, which the Python tests do not have.
TEST(Vision, FusedStepsEqualSingleOnesOnWholeAndDamagedImages) {
  const std::vector<TransformPtr> steps = {
      *Decode({.max_pixels = 1 << 16}, /*apply_orientation=*/true),
      *RandomResizedCrop({35, 41}),
      *RandomCrop({33, 37}, {.left = 1, .bottom = 1}),
      *RandomHorizontalFlip(),
      *Normalize({1, 2, 3}, {4, 5, 6}),
      HwcToChw()};
  TransformPtr fused = steps[0];
  for (size_t i = 1; i < steps.size(); ++i) fused = fused->Fuse(0, *steps[i], i);

  for (const char* name : {"baseline.jpg", "progressive_cmyk_turned.jpg", "palette.png"}) {
    const std::string whole = Sample(name);
    int refused = 0;
    for (int64_t trial = 0; trial < 200; ++trial) {
      std::string bytes = whole;
      if (trial % 2 == 1) bytes[UniformInt(DeriveKey(trial, 0), std::ssize(bytes))] ^= 0x55;
      const RowId id{trial, 0};
      Column single = TextScalar(DType::kBytes, bytes);
      Column at_once;
      const Status fused_status = fused->Apply(single, {{&id, 1}}, &at_once);
      Status status;
      for (size_t i = 0; i < steps.size() && status.ok(); ++i) {
        status = steps[i]->Apply(std::exchange(single, {}), {{&id, 1}, i}, &single);
      }
      ASSERT_EQ(fused_status.code(), status.code()) << name << trial;
      ASSERT_TRUE(status.ok() || trial % 2 == 1) << status.message();
      refused += status.ok() ? 0 : 1;
      EXPECT_TRUE(!status.ok() || at_once.bytes(0) == single.bytes(0)) << name << trial;
    }
    EXPECT_GT(refused, 0);
  }
}

// These values were made on x86-64, and every other CPU must give them too.
TEST(Vision, DrawsAndPixelsNeverChange) {
  const auto fused = [](const TransformPtr& a, const TransformPtr& b) { return a->Fuse(0, *b, 1); };
  const TransformPtr normalize = *Normalize({120, 110, 100}, {58, 57, 59});
  const Bounds factors = {0.5, 1.5};
  const std::vector<std::pair<TransformPtr, uint32_t>> steps = {
      {*RandomResizedCrop({35, 41}), 0x1c68e88e},
      {*RandomResizedCrop({9, 70}, {0.5, 1}, {0.5, 2}, {Interpolation::kBicubic}), 0x7644e920},
      {fused(*RandomHorizontalFlip(), normalize), 0x1ed235ed},
      {fused(fused(*RandomHorizontalFlip(), normalize), HwcToChw()), 0x278977ae},
      {fused(normalize, *RandomResizedCrop({20, 20})), 0x5b122464},
      {*RandAugment(2, 9, {}), 0xbfed9959},
      {*TrivialAugmentWide({.interpolation = Interpolation::kBicubic}), 0x48071961},
      {*ColorJitter({factors, factors, factors, Bounds{-0.5, 0.5}}), 0x8475f61c},
      {*GaussianBlur({5, 9}, {0.1, 2}), 0x29e1c7ec},
      {fused(normalize, *RandomErasing({.value = {}})), 0x69d7ed1b},
  };
  for (const auto& [step, expected] : steps) {
    uint32_t checksum = 0;
    for (RowId id{0, 0}; id.row < 100; ++id.row) {
      const std::string file = Sample(id.row % 2 == 0 ? "luma_4x2.jpg" : "palette.png");
      Column image;
      ASSERT_TRUE((*Decode())->Apply(TextScalar(DType::kBytes, file), {{&id, 1}}, &image).ok());
      ASSERT_TRUE(step->Apply(std::exchange(image, {}), {{&id, 1}}, &image).ok());
      checksum = Crc32c(image.bytes(0), checksum);
    }
    EXPECT_EQ(checksum, expected) << step->Identify();
  }
}

TEST(Exif, NoiseMeansUpright) {
  for (int64_t size = 0; size < 200; ++size) {
    const std::vector<uint8_t> noise = Noise(size, size);
    const std::string exif =
        std::string("II*\0\x08\0\0\0", 8) + std::string(noise.begin(), noise.end());
    EXPECT_EQ(OrientationOf(exif), kUpright);
  }
}

}  // namespace
}  // namespace rowtree::vision
