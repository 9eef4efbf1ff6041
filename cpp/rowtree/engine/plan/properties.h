// Properties hold what is known of a dataset without running it.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "rowtree/base/random.h"
#include "rowtree/data/schema.h"

namespace rowtree {

// Access says what it costs to fetch a row by its number, from worst to best.
enum class Access : uint8_t {
  kStreamed,  // Rows can only be read in order.
  kGrouped,   // A fetch computes the row's neighbours too, so it suits only single rows.
  kSlow,      // Fetching is slower than reading in order, and is used only where needed.
  kIndexed,
};

// A Variation says what may differ between two readings of a dataset.
struct Variation {
  bool order = false;
  bool values = false;  // Which rows there are, or what they hold.
  bool count = false;
  bool skipped = false;  // Which rows are skipped as bad.

  void Merge(const Variation& other) {
    order |= other.order;
    values |= other.values;
    count |= other.count;
    skipped |= other.skipped;
  }
};

inline constexpr int kMostEmptyEpochs = 1000;

using ClassIndexing = std::map<std::string, int32_t>;

struct Properties {
  std::optional<Schema> schema;  // Unknown if a user's function names the columns.
  Access access = Access::kStreamed;
  bool endless = false;
  bool references = false;     // The rows only say where the data is, so they are cheap to move.
  bool may_skip = false;       // Bad rows may have been skipped; see data/skipped_rows.h.
  bool numbers_recur = false;  // Different rows may have one number in their ids.
  int workers = 0;             // The most threads that any user's function here or below may have.
  NameList stored_lengths;     // The columns whose lengths are known; see stored_lengths.h.

  Variation by_epoch;
  Variation by_process;  // Processes differ where the user stated no seed.

  // Operators refuse what these would turn into a silent leak or a wrong label.
  bool reshuffle_unstated = false;  // The order changes by epoch, and the user may not know it.
  bool duplicates = false;          // One epoch may hold several copies of a row.
  bool labels_unstated = false;     // `label` numbers the classes as they happened to be found.

  bool sharded = false;   // The rows are one part of a dataset that several workers divide.
  NameList filler_masks;  // The columns in which `distribute` has marked its filler rows.
  uint64_t rank_key = 0;  // After `distribute`, it differs by world size and by rank.

  int batch_depth = 0;  // How many times the rows were batched, and not taken apart again.
  int64_t batch_size = 1;
  bool batch_sizes_differ = false;  // If true, `batch_size` holds only for the last input.
  int64_t repeat_count = 1;
  std::shared_ptr<const ClassIndexing> classes;  // Empty if the sources disagree.

  // Returns how many empty epochs in a row end an endless repeat or iterator.
  int EmptyEpochsToEnd() const { return by_epoch.count && !endless ? kMostEmptyEpochs : 1; }

  void LimitAccess(Access most) { access = std::min(access, most); }

  // An operation's `Infer` calls each of the following methods that is true of it.

  // The operation draws `what` at random.
  void NoteRandom(bool Variation::* what, const Seed& seed) {
    by_epoch.*what = true;
    by_process.*what |= !seed.stated;
  }

  // The operation draws the order of its rows at random.
  void NoteShuffled(const Seed& seed) {
    by_process.order |= !seed.stated;
    if (seed.reshuffle == false) return;
    by_epoch.order = true;
    reshuffle_unstated = !seed.reshuffle.has_value();
  }

  // What the operation does with a row depends on the row's position.
  void NotePositional() {
    for (Variation* variation : {&by_epoch, &by_process}) variation->values |= variation->order;
  }

  // The number of rows that the operation makes of a row depends on the row's values.
  void NoteSelective() {
    access = Access::kStreamed;
    for (Variation* variation : {&by_epoch, &by_process}) {
      variation->order |= variation->values;
      variation->count |= variation->values;
    }
  }

  // The operation also reads `other`. The caller must work out the schema and `endless` itself.
  void Join(const Properties& other) {
    LimitAccess(other.access);
    references = false;
    may_skip |= other.may_skip;
    workers = std::max(workers, other.workers);
    by_epoch.Merge(other.by_epoch);
    by_process.Merge(other.by_process);
    reshuffle_unstated |= other.reshuffle_unstated;
    duplicates |= other.duplicates;
    labels_unstated |= other.labels_unstated;
    sharded |= other.sharded;
    if (other.rank_key != 0) rank_key = DeriveKey(rank_key, other.rank_key);
    if (filler_masks.empty()) filler_masks = other.filler_masks;
    numbers_recur = true;
    batch_sizes_differ |= other.batch_sizes_differ || batch_size != other.batch_size;
    batch_size = other.batch_size;
    repeat_count = other.repeat_count;
    if (!classes) classes = other.classes;
    if (other.classes && other.classes != classes && *other.classes != *classes) {
      classes = std::make_shared<ClassIndexing>();
    }
  }
};

}  // namespace rowtree
