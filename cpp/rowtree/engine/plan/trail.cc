#include "rowtree/engine/plan/trail.h"

#include <array>
#include <atomic>
#include <charconv>
#include <deque>
#include <map>
#include <mutex>
#include <ranges>

#include "rowtree/base/crc32c.h"
#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {
namespace {

// A cursor's text is its checkpoints, with spaces between them. Each is a list of numbers in base
// 36, with commas between them: the key, the row, the first input, the inputs and the state.
constexpr int kCursorBase = 36;
constexpr int64_t kCursorNumberLimit = int64_t{1} << 62;

using SavedNumbers = std::vector<int64_t>;

Result<SavedNumbers> ParseCheckpoint(std::string_view text) {
  SavedNumbers numbers;
  for (const auto part : std::views::split(text, ',')) {
    const char* const end = part.data() + part.size();
    int64_t& number = numbers.emplace_back(-1);
    const bool whole = std::from_chars(part.data(), end, number, kCursorBase).ptr == end;
    if (!whole || number < 0 || number >= kCursorNumberLimit) return DamagedCursor();
  }
  if (numbers.size() < 3) return DamagedCursor();
  return numbers;
}

void WriteCheckpoint(int64_t key, const Checkpoint& checkpoint, std::string* text) {
  const auto write = [text](int64_t number) {
    std::array<char, 16> digits{};
    text->append(digits.data(),
                 std::to_chars(digits.begin(), digits.end(), number, kCursorBase).ptr);
    text->push_back(',');
  };
  std::ranges::for_each(std::array{key, checkpoint.row, checkpoint.first_input}, write);
  std::ranges::for_each(checkpoint.inputs, write);
  std::ranges::for_each(checkpoint.state, write);
  text->back() = ' ';
}

}  // namespace

std::string StepName(const DatasetNode& node) {
  return Cat(node.operation().Identify(), " ", node.depth(), " ", node.properties().rank_key);
}

Status DamagedCursor() {
  return Status::Invalid("the state is damaged, as its cursor does not fit the pipeline: pass ",
                         "what state_dict() gave, unchanged");
}

// One reader's part of the tree. It outlives the reader, whose rows may have yet to be delivered.
struct Trail::Track {
  // Calls `visit(track, checkpoint)` for this track and those below it, with the checkpoint from
  // which each would resume if this one were opened at `row`. Unless the walk is `exact`, some
  // checkpoints may be earlier ones.
  void Walk(int64_t row, bool exact, const auto& visit) {
    const Checkpoint* at = nullptr;
    if (!checkpoints.empty()) {
      const auto later = std::ranges::lower_bound(checkpoints, row, {}, &Checkpoint::row);
      if (later == checkpoints.begin()) return;
      at = &*std::prev(later);
      visit(this, *at);
    }
    for (const auto& [number, input] : inputs) {
      if (input->map) {
        const RowMap& to_input = exact || !input->bound ? input->map : input->bound;
        input->Walk(to_input(at == nullptr ? row : at->row), exact, visit);
      } else if (at != nullptr) {
        const int64_t index = number - at->first_input;
        if (index >= std::ssize(at->inputs)) break;
        if (index >= 0) input->Walk(at->inputs[index], exact, visit);
      }
    }
  }

  void DropBefore(const Checkpoint& checkpoint) {
    while (&checkpoints.front() != &checkpoint) checkpoints.pop_front();
    inputs.erase(inputs.begin(), inputs.lower_bound(checkpoint.first_input));
  }

  uint64_t path;  // Derived from the epoch, and from the inputs that lead here from the root.
  RowMap map = nullptr;
  RowMap bound = nullptr;
  int64_t key = 0;  // Derived from the path and the step.
  std::deque<Checkpoint> checkpoints = {};
  std::map<int64_t, std::shared_ptr<Track>> inputs = {};
};

struct Trail::Tree {
  // A walk visits every track, so walks are spaced by the checkpoints that are left.
  void DropReleased() {
    constexpr int64_t kLeastNotes = 1024;
    constexpr int64_t kNotesForEachKept = 4;
    int64_t kept = 0;
    root->Walk(released, /*exact=*/false, [&](Track* track, const Checkpoint& checkpoint) {
      track->DropBefore(checkpoint);
      kept += std::ssize(track->checkpoints);
    });
    notes_until_drop = std::max(kLeastNotes, kNotesForEachKept * kept);
  }

  std::multimap<int64_t, SavedNumbers> saved;  // By key.
  std::shared_ptr<Track> root;
  std::atomic<int64_t> released = 0;
  uint64_t generation = ForkGeneration();

  std::mutex mutex;  // Guards the count, and all the tracks.
  int64_t notes_until_drop = 0;
};

Result<Trail> Trail::OfTree(std::string_view cursor, uint64_t epoch_key) {
  const auto tree = std::make_shared<Tree>();
  for (const auto part : std::views::split(cursor, ' ')) {
    if (part.empty()) continue;
    RT_ASSIGN(const SavedNumbers numbers, ParseCheckpoint({part.data(), part.size()}));
    tree->saved.emplace(numbers[0], numbers);
  }
  tree->root = std::make_shared<Track>(Track{epoch_key});
  return Trail(tree, tree->root);
}

Result<Checkpoint> Trail::Start(const DatasetNode& node, int64_t first,
                                Checkpoint beginning) const {
  return tree_ ? Start(StepName(node), first, std::move(beginning)) : beginning;
}

Result<Checkpoint> Trail::Start(std::string_view name, int64_t first, Checkpoint beginning) const {
  if (!tree_) return beginning;
  const auto key = static_cast<int64_t>(DeriveKey(track_->path, Crc32c(name)) >> 2);

  const SavedNumbers* last = nullptr;
  for (auto [entry, end] = tree_->saved.equal_range(key); entry != end; ++entry) {
    const int64_t row = entry->second[1];
    if (row < first && (last == nullptr || row > (*last)[1])) last = &entry->second;
  }
  if (last != nullptr) {
    if (last->size() < 3 + beginning.inputs.size() + beginning.state.size()) return DamagedCursor();
    const auto state = last->begin() + 3 + std::ssize(beginning.inputs);
    beginning = {
        (*last)[1], {last->begin() + 3, state}, {state, last->end()}, (*last)[2], /*saved=*/true};
  }
  const std::scoped_lock lock(tree_->mutex);
  track_->key = key;
  track_->checkpoints = {beginning};
  return beginning;
}

void Trail::Note(Checkpoint checkpoint) const {
  if (!tree_ || checkpoint.row >= kCursorNumberLimit) return;  // Only a seek gets that far.
  const std::scoped_lock lock(tree_->mutex);
  std::deque<Checkpoint>& checkpoints = track_->checkpoints;
  if (!checkpoints.empty() && checkpoints.back().row == checkpoint.row) checkpoints.pop_back();
  checkpoints.push_back(std::move(checkpoint));
  if (--tree_->notes_until_drop < 0) tree_->DropReleased();
}

Trail Trail::Input(int64_t input, RowMap map, RowMap bound) const {
  if (!tree_) return {};
  return Branch(input, {DeriveKey(~track_->path, input), std::move(map), std::move(bound)});
}

Trail Trail::Through(RowMap map) const {
  return tree_ ? Branch(0, {track_->path, std::move(map)}) : Trail();
}

Trail Trail::Branch(int64_t input, Track track) const {
  const std::scoped_lock lock(tree_->mutex);
  return {tree_, track_->inputs[input] = std::make_shared<Track>(std::move(track))};
}

void Trail::Release(int64_t row) const {
  if (tree_) tree_->released.store(std::max<int64_t>(row, 0), std::memory_order_relaxed);
}

std::string Trail::CursorAt(int64_t row) const {
  // After a fork, the lock may be held for ever.
  if (!tree_ || row <= 0 || tree_->generation != ForkGeneration()) return "";
  std::string text;
  const std::scoped_lock lock(tree_->mutex);
  tree_->root->Walk(row, /*exact=*/true, [&](const Track* track, const Checkpoint& checkpoint) {
    WriteCheckpoint(track->key, checkpoint, &text);
  });
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace rowtree
