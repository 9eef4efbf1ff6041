#include "rowtree/operators/packing/mix_watch.h"

#include "rowtree/engine/execution/lower.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/io/mapping.h"

namespace rowtree {

void MixWatch::Note(int64_t lane, RowId end) {
  const std::scoped_lock lock(mutex_);
  seen_.epoch_key = end.epoch_key;
  if (lane >= std::ssize(seen_.rows)) seen_.rows.resize(lane + 1);
  seen_.rows[lane] = std::max(seen_.rows[lane], end.row);
}

MixWatch::Seen MixWatch::Take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(seen_, {});
}

Status MakeRowAlone(const NodePtr& root, int64_t epoch, int64_t row, std::string_view cursor) {
  Mapping::CatchFaults();
  Context context{Purpose::kDeliver, std::make_shared<Profile>()};
  context.serial = true;
  RT_ASSIGN(context.trail, Trail::OfTree(cursor, KeyOfEpoch(epoch)));
  RT_ASSIGN(const NodePtr plan, Optimize(root, Purpose::kDeliver));
  RT_ASSIGN(const ReaderPtr reader, OpenReader(plan, context, KeyOfEpoch(epoch), row));
  Rows rows;
  return reader->Next(1, &rows);
}

}  // namespace rowtree
