#include "rowtree/transforms/array/buckets.h"

#include <cmath>
#include <limits>

#include "rowtree/base/xxh64.h"
#include "rowtree/data/cast.h"

namespace rowtree::transforms {
namespace {

// Returns a column with the shapes of `model`, whose elements are `buckets`.
Column ShapedLike(const Column& model, const Array<int64_t>& buckets) {
  const Column flat(DType::kInt64, buckets.size(), {}, buckets.AsBytes());
  if (!model.ragged()) {
    return flat.Reshaped(model.size(), {model.shape(0).begin(), model.shape(0).end()});
  }
  ArrayBuilder<int64_t> shapes;
  for (int64_t row = 0; row < model.size(); ++row) shapes.Append(model.shape(row));
  return flat.Reshaped(model.size(), model.rank(), std::move(shapes).Finish());
}

// Gives the result for a column of a dtype that is refused. An empty list may come with any dtype,
// so the fault is at the first row that has an element.
Status RefuseElements(const Column& input, const Status& fault, Column* out) {
  int64_t rows = 0;
  while (rows < input.size() && input.elements(rows) == 0) ++rows;
  *out = ShapedLike(input.Slice(0, rows), Array<int64_t>(0));
  return rows < input.size() ? fault : Status();
}

// Casts numbers to the 64-bit dtype of their kind, which loses nothing.
Column Widest(const Column& numbers) {
  const DType dtype = numbers.dtype();
  const DType widest = IsFloat(dtype)            ? DType::kFloat64
                       : dtype == DType::kUInt64 ? DType::kUInt64
                                                 : DType::kInt64;
  Column wide;
  std::ignore = CastColumn(numbers, widest, &wide);
  return wide;
}

// Computes `number % divisor` by Barrett reduction, which is several times faster than dividing.
class Modulus {
 public:
  explicit Modulus(int64_t divisor) : divisor_(divisor), inverse_(UINT64_MAX / divisor_) {}

  int64_t operator()(uint64_t number) const {
    // This quotient is right, or too small by one.
    const auto quotient = static_cast<uint64_t>((__uint128_t{number} * inverse_) >> 64);
    const uint64_t rest = number - (quotient * divisor_);
    return static_cast<int64_t>(std::min(rest, rest - divisor_));
  }

 private:
  uint64_t divisor_;
  uint64_t inverse_;
};

class HashTransform : public Transform {
 public:
  HashTransform(int64_t buckets, uint64_t seed) : buckets_(buckets), seed_(seed) {}

  std::string Identify() const override {
    return Cat("Hash(", buckets_, seed_ == 0 ? "" : Cat(", seed=", seed_), ")");
  }
  bool elementwise() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(Check(input.dtype));
    return ValueType{DType::kInt64, input.shape};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    if (const Status fault = Check(input.dtype()); !fault.ok()) {
      return RefuseElements(input, fault, out);
    }
    const Array<int64_t> buckets(input.elements(0, input.size()));
    const Modulus bucket_of(buckets_);
    const uint64_t seed = seed_;
    if (IsText(input.dtype())) {
      const char* const text = input.memory().data();
      const int64_t* start = input.text_starts() + input.start(0);
      for (int64_t& bucket : buckets) {
        bucket = bucket_of(Xxh64({text + start[0], text + start[1]}, seed));
        ++start;
      }
    } else {
      const Column wide = Widest(input);
      const char* word = wide.data();
      for (int64_t& bucket : buckets) {
        bucket = bucket_of(Xxh64({word, sizeof(int64_t)}, seed));
        word += sizeof(int64_t);
      }
    }
    *out = ShapedLike(input, buckets);
    return {};
  }

 private:
  static Status Check(DType dtype) {
    if (IsText(dtype) || IsInteger(dtype)) return {};
    return Status::Unsupported(
        "Hash takes text and integers, not ", dtype, ": convert the values ",
        dtype == DType::kObject ? "in a Python function" : "with Cast('int64')", " first");
  }

  int64_t buckets_;
  uint64_t seed_;
};

// Holds any int64, uint64 or double, as the nearest double and what that leaves of an integer.
struct Exact {
  explicit Exact(double number) : nearest(number) {}
  explicit Exact(std::integral auto number)
      : nearest(static_cast<double>(number)), rest(number - static_cast<__int128_t>(nearest)) {}
  auto operator<=>(const Exact&) const = default;

  double nearest;
  __int128_t rest = 0;
};

// Returns the least `T` that reaches each boundary. It leaves out those that no `T` reaches.
template <typename T>
std::vector<T> Thresholds(std::span<const Exact> boundaries) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> thresholds;
  for (const auto& [nearest, rest] : boundaries) {
    if constexpr (std::is_floating_point_v<T>) {
      thresholds.push_back(rest > 0 ? std::nextafter(nearest, Limits::max()) : nearest);
    } else {
      const auto whole = static_cast<__int128_t>(std::clamp(std::ceil(nearest), -0x1p65, 0x1p65));
      if (whole + rest > Limits::max()) break;
      thresholds.push_back(static_cast<T>(std::max<__int128_t>(whole + rest, Limits::min())));
    }
  }
  return thresholds;
}

// Is std::upper_bound without the branches, which the CPU could not predict.
template <typename T>
int64_t CountAtMost(std::span<const T> sorted, T number) {
  if (sorted.empty()) return 0;
  int64_t first = 0;
  for (int64_t left = std::ssize(sorted); left > 1; left -= left / 2) {
    first += sorted[first + (left / 2)] <= number ? left / 2 : 0;
  }
  return first + (sorted[first] <= number ? 1 : 0);
}

class BucketizeTransform : public Transform {
 public:
  BucketizeTransform(std::span<const Exact> boundaries, std::vector<std::string> texts)
      : texts_(std::move(texts)),
        signed_(Thresholds<int64_t>(boundaries)),
        unsigned_(Thresholds<uint64_t>(boundaries)),
        floats_(Thresholds<double>(boundaries)) {}

  std::string Identify() const override {
    return Cat("Bucketize([", Join(texts_, std::identity()), "])");
  }
  std::string Describe() const override {
    constexpr size_t kMaxShown = 8;
    if (texts_.size() <= kMaxShown) return Identify();
    return Cat("Bucketize([", texts_[0], ", ", texts_[1], ", ..., ", texts_.back(), "])");
  }
  bool elementwise() const override { return true; }

  Result<ValueType> Infer(const ValueType& input) const override {
    RT_TRY(Check(input.dtype));
    return ValueType{DType::kInt64, input.shape};
  }

  Status Apply(const Column& input, const Draws& /*draws*/, Column* out) const override {
    if (const Status fault = Check(input.dtype()); !fault.ok()) {
      return RefuseElements(input, fault, out);
    }
    const Column wide = Widest(input);
    *out = wide.dtype() == DType::kInt64    ? Search(wide, signed_)
           : wide.dtype() == DType::kUInt64 ? Search(wide, unsigned_)
                                            : Search(wide, floats_);
    return {};
  }

 private:
  template <typename T>
  static Column Search(const Column& column, const std::vector<T>& thresholds) {
    const Array<int64_t> buckets(column.elements(0, column.size()));
    const auto at = [data = column.data()](int64_t i) { return Load<T>(data + (i * sizeof(T))); };
    bool has_nan = false;
    for (int64_t i = 0; i < buckets.size(); ++i) {
      buckets[i] = CountAtMost<T>(thresholds, at(i));
      has_nan |= std::isnan(at(i));
    }
    Column result = ShapedLike(column, buckets);
    if (has_nan) {
      const Array<char> nulls(buckets.size());
      for (int64_t i = 0; i < nulls.size(); ++i) nulls[i] = std::isnan(at(i)) ? 1 : 0;
      result.SetNulls(nulls);
    }
    return result;
  }

  static Status Check(DType dtype) {
    if (IsInteger(dtype) || IsFloat(dtype)) return {};
    return Status::Unsupported(
        "Bucketize takes integers and floats, not ", dtype, ": convert the values ",
        IsVariable(dtype) ? "in a Python function" : "with Cast('int64')", " first");
  }

  std::vector<std::string> texts_;  // Of each boundary.
  std::vector<int64_t> signed_;
  std::vector<uint64_t> unsigned_;
  std::vector<double> floats_;
};

}  // namespace

Result<TransformPtr> Hash(int64_t buckets, uint64_t seed) {
  if (buckets < 1) return Status::Invalid("buckets must be at least 1, not ", buckets);
  return std::make_shared<HashTransform>(buckets, seed);
}

Result<TransformPtr> Bucketize(std::span<const Boundary> boundaries) {
  if (boundaries.empty()) return Status::Invalid("boundaries must hold at least one number");
  std::vector<Exact> exact;
  std::vector<std::string> texts;
  for (const Boundary& boundary : boundaries) {
    exact.push_back(std::visit([](auto number) { return Exact(number); }, boundary));
    texts.push_back(std::visit([](auto number) { return ToText(number); }, boundary));
    if (std::isnan(exact.back().nearest)) return Status::Invalid("boundaries must not hold NaN");
  }
  if (const auto fall = std::ranges::is_sorted_until(exact); fall != exact.end()) {
    const size_t index = fall - exact.begin();
    return Status::Invalid("boundaries must be in ascending order, but ", texts[index], " follows ",
                           texts[index - 1]);
  }
  return std::make_shared<BucketizeTransform>(exact, std::move(texts));
}

}  // namespace rowtree::transforms
