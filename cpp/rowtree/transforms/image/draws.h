// The successive random draws of one step for one row.
#pragma once

#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "rowtree/base/random.h"

namespace rowtree::vision {

using Bounds = std::pair<double, double>;

// Saved states depend on the values and the order of the draws.
class RandomSequence {
 public:
  explicit RandomSequence(uint64_t key) : key_(key) {}

  uint64_t NextKey() { return DeriveKey(key_, count_++); }
  // Returns an integer in [low, high].
  int64_t Between(int64_t low, int64_t high) { return low + UniformInt(NextKey(), high - low + 1); }
  double Uniform(double low, double high) { return low + ((high - low) * UniformReal(NextKey())); }
  double Uniform(Bounds bounds) { return Uniform(bounds.first, bounds.second); }
  double LogUniform(Bounds bounds) {
    return std::exp(Uniform(std::log(bounds.first), std::log(bounds.second)));
  }
  bool Chance(double probability) { return Uniform(0, 1) < probability; }

  // Returns an index, with a chance in proportion to its weight.
  size_t Pick(std::span<const double> weights) {
    double left = Uniform(0, std::accumulate(weights.begin(), weights.end(), 0.0));
    size_t index = 0;
    while (index + 1 < weights.size() && (left -= weights[index]) >= 0) ++index;
    return index;
  }

  // This is the method of Box and Muller.
  double Normal() {
    const double radius = std::sqrt(-2 * LogOfUniform());
    return radius * std::cos(Uniform(0, 2 * std::numbers::pi));
  }

  // Draws from Beta(alpha, alpha), as the share of one of two gamma variates in their sum.
  double SymmetricBeta(double alpha) {
    const double first = LogOfGamma(alpha);
    return 1 / (1 + std::exp(LogOfGamma(alpha) - first));
  }

 private:
  double LogOfUniform() { return std::log(1 - Uniform(0, 1)); }

  // This is the method of Marsaglia and Tsang for shape + 1, which a uniform draw then scales down.
  // For a small shape, the variate itself would round to 0.
  double LogOfGamma(double shape) {
    const double d = shape + (2.0 / 3);
    while (true) {
      const double x = Normal();
      const double root = 1 + (x / std::sqrt(9 * d));
      const double v = root * root * root;
      if (v > 0 && LogOfUniform() < (x * x / 2) + (d * (1 - v + std::log(v)))) {
        return std::log(d * v) + (LogOfUniform() / shape);
      }
    }
  }

  uint64_t key_;
  uint64_t count_ = 0;
};

}  // namespace rowtree::vision
