// Which input of a mix gives each row. Saved states depend on all of this.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace rowtree {

// The weights that hold up to a row of the mix.
struct Stretch {
  int64_t end;
  std::vector<double> weights;
};

class Turns {
 public:
  // The lists have one number for each input.
  struct State {
    explicit State(size_t inputs) : given(inputs), lengths(inputs), dropped(inputs) {}

    int64_t position = 0;
    std::vector<int64_t> given;
    std::vector<int64_t> lengths;  // The sum of what it gave since the weights last changed.
    std::vector<int64_t> dropped;  // 1 once it has run out.
  };

  // The last stretch must have no end. If `by_length`, the weights are shares of the rows' lengths,
  // and the draw is among the inputs that have not had more than their share.
  Turns(std::vector<Stretch> stretches, uint64_t key, bool by_length, State state);

  const State& state() const { return state_; }

  // Returns the input that gives the next row, or nothing if none is left.
  std::optional<size_t> Next();

  // Takes the row. An empty one counts as 1, or an input of empty rows would keep the turn.
  void Give(size_t input, int64_t length);

  // Gives an input no more turns.
  void Drop(size_t input);

 private:
  void Weigh();
  void Restart();
  size_t DrawAmongThoseBehind(double draw) const;

  std::vector<Stretch> stretches_;
  uint64_t key_;
  bool by_length_;
  State state_;

  size_t stretch_ = 0;
  std::vector<double> weights_;  // Those of dropped inputs are 0.
  double total_weight_ = 0;
  std::vector<double> sums_;  // Of the weights up to each input, as a share.
  int64_t total_length_ = 0;
};

}  // namespace rowtree
