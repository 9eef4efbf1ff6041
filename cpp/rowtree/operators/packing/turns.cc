#include "rowtree/operators/packing/turns.h"

#include <algorithm>
#include <numeric>

#include "rowtree/base/random.h"
#include "rowtree/engine/plan/count.h"

namespace rowtree {

Turns::Turns(std::vector<Stretch> stretches, uint64_t key, bool by_length, State state)
    : stretches_(std::move(stretches)), key_(key), by_length_(by_length), state_(std::move(state)) {
  while (stretches_[stretch_].end < state_.position) ++stretch_;
  total_length_ =
      std::accumulate(state_.lengths.begin(), state_.lengths.end(), int64_t{0}, AddCounts);
  Weigh();
}

std::optional<size_t> Turns::Next() {
  while (stretch_ + 1 < stretches_.size() && state_.position >= stretches_[stretch_].end) {
    ++stretch_;
    Restart();
  }
  if (total_weight_ == 0) return std::nullopt;
  const double draw = UniformReal(DeriveKey(key_, state_.position));
  if (by_length_) return DrawAmongThoseBehind(draw);
  return std::ranges::upper_bound(sums_, draw) - sums_.begin();
}

void Turns::Give(size_t input, int64_t length) {
  ++state_.position;
  ++state_.given[input];
  if (!by_length_) return;
  length = std::max<int64_t>(length, 1);
  state_.lengths[input] = AddCounts(state_.lengths[input], length);
  total_length_ = AddCounts(total_length_, length);
}

void Turns::Drop(size_t input) {
  state_.dropped[input] = 1;
  Restart();
}

void Turns::Weigh() {
  weights_ = stretches_[stretch_].weights;
  for (size_t i = 0; i < weights_.size(); ++i) {
    if (state_.dropped[i] != 0) weights_[i] = 0;
  }
  sums_.resize(weights_.size());
  std::partial_sum(weights_.begin(), weights_.end(), sums_.begin());
  total_weight_ = sums_.back();
  if (total_weight_ == 0) return;
  for (double& sum : sums_) sum /= total_weight_;
}

// New shares hold from here on, and make up for nothing before.
void Turns::Restart() {
  std::ranges::fill(state_.lengths, 0);
  total_length_ = 0;
  Weigh();
}

size_t Turns::DrawAmongThoseBehind(double draw) const {
  const auto weight_if_behind = [&](size_t i) {
    const double share = weights_[i] / total_weight_ * static_cast<double>(total_length_);
    return static_cast<double>(state_.lengths[i]) <= share ? weights_[i] : 0;
  };
  double total = 0;
  for (size_t i = 0; i < weights_.size(); ++i) total += weight_if_behind(i);
  double sum = 0;
  for (size_t i = 0; i < weights_.size() && total > 0; ++i) {
    sum += weight_if_behind(i);
    if (draw < sum / total) return i;
  }
  // Rounding has put all just ahead.
  return std::ranges::upper_bound(sums_, draw) - sums_.begin();
}

}  // namespace rowtree
